"""The wound assay's own flags."""

LATE_BASELINE = "late_baseline"
WOUND_WIDENED = "wound_widened"

NO_WOUND_FOUND = "no_wound_found"
MONOLAYER_LOST = "monolayer_lost"
MONOLAYER_SPARSE = "monolayer_sparse"
WOUND_CLIPPED = "wound_clipped"
WOUND_OUT_OF_VIEW = "wound_out_of_view"
WOUND_DISPLACED = "wound_displaced"
FRAME_SIZE_CHANGED = "frame_size_changed"
FRAME_FADED = "frame_faded"

DOUBTFUL = frozenset(
    {
        NO_WOUND_FOUND,
        MONOLAYER_LOST,
        MONOLAYER_SPARSE,
        WOUND_CLIPPED,
        WOUND_OUT_OF_VIEW,
        WOUND_DISPLACED,
        FRAME_SIZE_CHANGED,
        FRAME_FADED,
    }
)
