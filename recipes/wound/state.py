"""What a wound series carries from frame to frame."""

from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from phasewatch.errors import UserError
from phasewatch.recipes.packing import pack, unpack
from phasewatch.recipes.wound.baseline import Baseline
from phasewatch.recipes.wound.masks import Mask, from_bits

FORMAT = 1
MASKS = ("landmarks", "recent_wounds")


@dataclass(frozen=True)
class State:
    """Only trusted frames change it, but for `last_grain`. Of its lasting records, each needs two frames in a row."""

    baseline: Baseline | None = None
    provisional: bool = False
    """The baseline is from a doubtful frame, and gives way to the first trusted one."""
    late: bool = False
    """The baseline is not from the first frame of the series."""
    drift_xy: NDArray[np.float64] = field(default_factory=lambda: np.zeros(2))
    landmarks: Mask = field(default_factory=lambda: np.zeros((0, 0), bool))
    recent_wounds: Mask = field(default_factory=lambda: np.zeros((0, 0, 0), bool))
    """The last few, on the baseline's grid."""
    last_open: float = 1.0
    least_open: float = 1.0
    """Both as shares of the first area."""
    last_covers: NDArray[np.float64] = field(default_factory=lambda: np.zeros(2))
    best_covers: NDArray[np.float64] = field(default_factory=lambda: np.zeros(2))
    """Both of the two flanks."""
    grain: NDArray[np.float64] = field(default_factory=lambda: np.zeros(2))
    faded_frames: int = 0
    followed_frames: int = 0
    """Since the baseline, which is the first of them."""

    def to_bytes(self) -> bytes:
        arrays: dict[str, Any] = {"format": FORMAT}
        for name, value in ((part.name, getattr(self, part.name)) for part in fields(self)):
            if name == "baseline":
                arrays[name] = np.frombuffer(value.packed if value else b"", np.uint8)
            elif name in MASKS:
                arrays |= {name: np.packbits(value), f"{name}_shape": value.shape}
            else:
                arrays[name] = value
        return pack(arrays)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        arrays = unpack(data)
        if (version := int(arrays.pop("format"))) != FORMAT:
            raise UserError(f"a stored wound state has format {version}, and this Phasewatch reads {FORMAT}; upgrade")
        for name in MASKS:
            arrays[name] = from_bits(arrays[name], arrays.pop(f"{name}_shape").tolist())
        packed = arrays.pop("baseline").tobytes()
        values: dict[str, Any] = {name: array if array.ndim else array.item() for name, array in arrays.items()}
        return cls(Baseline.from_packed(packed) if packed else None, **values)
