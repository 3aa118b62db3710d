"""All that the tracker carries from one frame to the next. Its size goes with the cells in view, never with time."""

from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np

from phasewatch.errors import UserError
from phasewatch.recipes.packing import pack, unpack
from phasewatch.recipes.tracking.cells import FOOTPRINT_POINTS, Bodies
from phasewatch.recipes.tracking.msd import HISTORY_SLOTS, Lags
from phasewatch.recipes.tracking.table import Array, Rows, Table

FORMAT = 1
AVERAGED = (
    *("displacement_um", "speed_um_per_min", "acceleration_um_per_min2", "compactness", "length_per_width"),
    *("mean_intensity", "total_intensity", "sd_intensity", "in_contact"),
)
"""The columns that have a moving average."""


@dataclass
class Tracks(Table):
    """A row for each track that is in view or may return. Times are in minutes, or in frames where there is none."""

    track: Array
    parent: Array
    broke_from: Array
    """The track that it came out of without a division, until the two are seen apart; else 0."""
    points: Array
    seen_at: Array
    missed: Array
    """Frames since it was last seen."""
    support: Array
    """For how many more frames it is believed in while it shares a mask, or has only a slight one."""
    broken: Array
    """For how many frames running it has looked like two cells."""
    rounded: Array
    """How much it has lately looked like a cell in mitosis."""
    velocity: Array
    """Of its last step. NaN if that is unknown."""
    step_time: Array
    heading: Array
    """Its smoothed velocity."""
    path: Array
    path_time: Array
    net: Array
    turns: Array
    """The sum of the cosines between successive steps, and their number."""
    recent: Array
    """The last few values of each of `AVERAGED`, newest first."""
    history: Array
    """Earlier positions, at `Lags.times`."""
    squares: Array
    """By bin of `Lags`: the sum of squared displacements, and their number."""
    pairs: Array

    def broken_off(self) -> tuple[Rows, Rows]:
        """The tracks that `broke_from` one that is still here, and that one."""
        younger, by_id = np.flatnonzero(np.isin(self.broke_from, self.track)), np.argsort(self.track)
        return younger, by_id[np.searchsorted(self.track, self.broke_from[younger], sorter=by_id)]

    @classmethod
    def new(cls, count: int, window: int, bins: int) -> Self:
        def filled(value: float, *shape: int) -> Array:
            return np.full((count, *shape), value, np.float32)

        return cls(
            **{name: np.zeros(count, np.int32) for name in ("track", "parent", "broke_from", "points")},
            **{name: np.zeros(count, np.int16) for name in ("missed", "support")},
            **{name: np.zeros(count) for name in ("seen_at", "path", "path_time")},
            broken=filled(0),
            rounded=filled(0),
            velocity=filled(np.nan, 2),
            step_time=filled(np.nan),
            heading=filled(0, 2),
            net=np.zeros((count, 2)),
            turns=filled(0, 2),
            recent=filled(np.nan, window, len(AVERAGED)),
            history=filled(np.nan, HISTORY_SLOTS, 2),
            squares=filled(0, bins),
            pairs=filled(0, bins),
        )


@dataclass
class State:
    tracks: Tracks
    bodies: Bodies
    """Of the tracks, row by row, as last seen. Positions are on the plate: in the image, less `drift`."""
    lags: Lags = field(default_factory=Lags.new)
    drift: Array = field(default_factory=lambda: np.zeros(2))
    specks: Array = field(default_factory=lambda: np.zeros((0, 2), np.float32))
    """In the last tracked image."""
    momentum: Array = field(default_factory=lambda: np.zeros(2))
    """Fading sums whose ratio is the share of its heading that a cell keeps for its next step."""
    unit: Array = field(default_factory=lambda: np.zeros(2, np.int64))
    """Zeros if lengths are in µm, or else the shape of the image in whose pixels they are."""
    last_track: int = 0
    frames: int = 0
    sound_masks: int = 0
    """How many the last tracked frame had, or 0 if it was doubtful."""
    bridged: int = 0
    """Doubtful frames running that were left out."""
    doubt: float = 0.0
    """A fading count of the steps whose frames were too far apart."""

    @classmethod
    def new(cls, window: int) -> Self:
        def empty(dtype: type, *shape: int) -> Array:
            return np.zeros((0, *shape), dtype)

        footprint = empty(np.int8, FOOTPRINT_POINTS, 2)
        single = np.float32
        bodies = Bodies(empty(float, 2), empty(single), empty(single, 3), footprint, empty(single, 2), empty(bool))
        return cls(Tracks.new(0, window, 0), bodies)

    def to_bytes(self) -> bytes:
        arrays: dict[str, Any] = {"format": FORMAT, **vars(self)}
        for part in "tracks", "bodies", "lags":
            arrays |= {f"{part}.{name}": column for name, column in vars(arrays.pop(part)).items()}
        return pack(arrays, compress=False)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        arrays = {name: array.copy() for name, array in unpack(data).items()}
        if (found := int(arrays["format"])) != FORMAT:
            raise UserError(f"the stored tracks have format {found}, and this Phasewatch reads {FORMAT}; upgrade")

        def part(prefix: str, kind: type) -> dict[str, Array]:
            return {column.name: arrays[f"{prefix}.{column.name}"] for column in fields(kind)}

        rest: dict[str, Any] = {name: arrays[name] for name in ("drift", "specks", "momentum", "unit")}
        rest |= {name: int(arrays[name]) for name in ("last_track", "frames", "sound_masks", "bridged")}
        rest["doubt"] = float(arrays["doubt"])
        return cls(
            Tracks(**part("tracks", Tracks)),
            Bodies(**part("bodies", Bodies)),
            Lags(**part("lags", Lags)),
            **rest,
        )
