"""The `[settings]` table of a wound recipe."""

from pydantic import Field

from phasewatch.recipes.assay import Assay


class WoundSettings(Assay):
    min_evidence: float = Field(default=15.0, gt=0)
    """How unlikely by chance an empty band must be to count as a scratch, as a log likelihood ratio."""
    min_width_um: float = Field(default=20.0, gt=0)
    """A narrower band is no scratch. Once found, a wound is followed to any width."""
    max_loose_um2: float = Field(default=5000.0, ge=0)
    """Isolated cells and debris up to this size count as wound."""
    colonised_spacing_um: float = Field(default=100.0, ge=0, le=1000)
    """Where many scattered cells stand closer than this, the substrate between them counts as closed."""
    min_gap_um2: float = Field(default=1500.0, ge=0)
    """Smaller bare regions count as closed."""
    max_drift_pct: float = Field(default=25.0, ge=0, le=50)
    """How far a move of the stage between frames is searched, as a share of the frame's longer side."""
    widening_pct: float = Field(default=10.0, gt=0)
    """The growth that is flagged, as a share of the first area."""
    lost_cover_pct: float = Field(default=40.0, ge=0, le=100)
    """The monolayer is lost when a flank keeps less than this share of its cover."""
