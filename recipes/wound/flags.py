"""The wound assay's own flags."""

LATE_BASELINE = "late_baseline"
WOUND_WIDENED = "wound_widened"

NO_WOUND_FOUND = "no_wound_found"
MONOLAYER_LOST = "monolayer_lost"
WOUND_CLIPPED = "wound_clipped"
WOUND_OUT_OF_VIEW = "wound_out_of_view"
WOUND_DISPLACED = "wound_displaced"
FRAME_SIZE_CHANGED = "frame_size_changed"
FRAME_FADED = "frame_faded"

DOUBTFUL = frozenset(
    {
        NO_WOUND_FOUND,
        MONOLAYER_LOST,
        WOUND_CLIPPED,
        WOUND_OUT_OF_VIEW,
        WOUND_DISPLACED,
        FRAME_SIZE_CHANGED,
        FRAME_FADED,
    }
)
