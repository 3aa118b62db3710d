"""The `[settings]` table of a motility recipe."""

from pydantic import Field

from phasewatch.settings import Settings

FRAMES_TOO_FAR_APART = "frames_too_far_apart"
FRAME_BRIDGED = "frame_bridged"
TRACKS_RESTARTED = "tracks_restarted"
DRIFT_FROM_CELLS = "drift_from_cells"


class Tracking(Settings):
    max_speed_um_per_min: float = Field(default=5.0, gt=0, le=1000)
    """A cell is looked for as far as this takes it, plus its own radius."""
    max_step_diameters: float = Field(default=2.0, gt=0, le=20)
    """The same for each frame, where the pixel size or the time is unknown."""
    max_gap_frames: int = Field(default=3, ge=0, le=20)
    """A cell that is not found keeps its track for this long."""
    max_merged_frames: int = Field(default=30, ge=0, le=1000)
    """Cells that share a mask are kept apart for this long at most."""
    max_broken_frames: int = Field(default=2, ge=0, le=100)
    """The touching pieces of a cell are joined for this long; then they are cells."""
    min_wholeness: float = Field(default=0.4, ge=0, le=0.75)
    """A mask with less of its cell's predicted area can continue a track, but starts none."""
    max_drift_um: float = Field(default=150.0, ge=0, le=1000)
    """The longest jump of the plate between frames that is looked for. 0 turns drift correction off."""
    moving_average_frames: int = Field(default=5, ge=2, le=30)
