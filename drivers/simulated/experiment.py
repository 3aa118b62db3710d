"""The settings of a simulated experiment."""

from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from phasewatch.settings import DurationS, Settings, suggest

HOUR_S = 3600.0
DAY_S = 24 * HOUR_S
MAGNIFICATIONS = (2, 4, 10, 20)
MAX_FRAMES = 1_000_000
MAX_PX_PER_MAGNIFICATION = 600  # a wider field could hold more cells than a 16-bit image can number
MAX_RACK_FIELDS = 100  # of that widest field; every cell in the rack is held in memory


class Mishap(StrEnum):
    """A way in which instruments misbehave."""

    SLOW = "slow"
    HALF_WRITTEN = "half-written"
    LATE = "late"
    LOST_FOCUS = "lost-focus"
    OUTAGE = "outage"


class Experiment(Settings):
    """What is grown and how it is imaged. The same settings give the same files, whatever `speed_up` is."""

    vessels: int = Field(2, ge=1, le=30)
    wells: int = Field(3, ge=1, le=96)
    """In each vessel."""
    sites: int = Field(1, ge=1, le=25)
    """In each well."""
    magnification: int = 10
    size_px: int = Field(512, ge=64, le=2048)
    duration_s: Annotated[DurationS, Field(alias="duration")] = 96 * HOUR_S
    interval_s: Annotated[DurationS, Field(alias="interval")] = 2 * HOUR_S
    doubling_time_s: Annotated[DurationS, Field(alias="doubling_time")] = 22 * HOUR_S
    """Of cells with room to grow."""
    seeding_pct: float = Field(15, ge=0, le=100)
    """Roughly the area that the seeded cells cover once they have spread."""
    speed_up: float = Field(3600, ge=0, le=1e9)
    """Simulated seconds per real second; 0 for no waiting."""
    start_time: datetime | None = None
    """In the instrument's time zone unless it has an offset; None for now."""
    seed: int = Field(0, ge=0, lt=2**32)
    replay: Path | None = None
    """A folder of real images to play back instead of growing cells."""
    mishaps: tuple[Mishap, ...] = ()
    truth_masks: bool = False

    @property
    def round_count(self) -> int:
        """Rounds of imaging, the first at seeding. A replay has one per image instead."""
        return int(self.duration_s // self.interval_s) + 1

    @field_validator("magnification")
    @classmethod
    def _check_magnification(cls, value: int) -> int:
        if value not in MAGNIFICATIONS:
            raise ValueError(f"must be one of {', '.join(map(str, MAGNIFICATIONS))}")
        return value

    @field_validator("duration_s", "interval_s")
    @classmethod
    def _check_span(cls, value_s: float) -> float:
        if not 1 <= value_s <= 60 * DAY_S:
            raise ValueError("must be between 1s and 60d")
        return float(round(value_s))  # time stamps hold whole seconds

    @field_validator("doubling_time_s")
    @classmethod
    def _check_doubling_time(cls, value_s: float) -> float:
        if value_s < 4 * HOUR_S:
            raise ValueError("must be at least 4h")
        return value_s

    @field_validator("speed_up")
    @classmethod
    def _check_speed_up(cls, value: float) -> float:
        if 0 < value < 1:
            raise ValueError("must be 0 (no waiting) or at least 1 (real time)")
        return value

    @field_validator("start_time")
    @classmethod
    def _check_start_time(cls, value: datetime | None) -> datetime | None:
        if value and not 2000 <= value.year <= 2098:  # file names hold two digits of the year
            raise ValueError("must be in the years 2000 to 2098")
        return value

    @field_validator("mishaps", mode="before")
    @classmethod
    def _check_mishaps(cls, value: object) -> object:
        names = [value] if isinstance(value, str) else value
        if not isinstance(names, list | tuple):
            return value
        known = [mishap.value for mishap in Mishap]
        for name in names:
            if name not in known:
                raise ValueError(f"unknown mishap {name!r}; {suggest(str(name), known)}")
        return [name for name in known if name in names]

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.replay:
            if Mishap.LOST_FOCUS in self.mishaps:
                raise ValueError("a replay never changes pixels, so it cannot have the mishap 'lost-focus'")
            return self
        widest_px = MAX_PX_PER_MAGNIFICATION * self.magnification
        site_count = self.vessels * self.wells * self.sites
        most_sites = int(MAX_RACK_FIELDS * (widest_px / self.size_px) ** 2)
        if self.size_px > widest_px:
            raise ValueError(f"size_px is limited to {widest_px} at {self.magnification}x")
        if site_count > most_sites:
            raise ValueError(f"vessels x wells x sites is limited to {most_sites} at this size and magnification")
        if site_count * self.round_count > MAX_FRAMES:
            raise ValueError(f"this makes {site_count * self.round_count:,} frames; the limit is {MAX_FRAMES:,}")
        return self
