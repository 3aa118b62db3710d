"""What passes between the writer and a worker."""

from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from phasewatch.drivers.protocol import Stamp
from phasewatch.recipes.recipe import Recipe


@dataclass(frozen=True)
class Task:
    path: Path
    stamp: Stamp | None
    """What the file must still be; None where the folder is finished."""
    recipes: tuple[Recipe, ...]
    um_per_px: float | None
    estimated_um_per_px: float | None
    accepts_zero_tail: bool

    @property
    def estimates(self) -> bool:
        return self.um_per_px is None and self.estimated_um_per_px is None


@dataclass(frozen=True)
class Observed:
    digest: str
    observations: tuple[bytes, ...]
    """One for each recipe."""
    estimated_um_per_px: float | None
    """The scale that the frame suggests for its series."""


class Trouble(Enum):
    MISSING = auto()
    CHANGED = auto()
    ZERO_TAIL = auto()
    NOT_OPENED = auto()
    UNREADABLE = auto()
    NOT_MEASURABLE = auto()
    CRASHED = auto()


@dataclass(frozen=True)
class Unobserved:
    trouble: Trouble
    reason: str = ""
    digest: str | None = None


Outcome = Observed | Unobserved
