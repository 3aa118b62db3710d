"""What a frame shows by itself, and its stored form."""

import json
import struct
import zlib
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from phasewatch.errors import UserError

FORMAT = 1
PREFIX = struct.Struct("<BI")  # format, length of the JSON header


@dataclass(frozen=True, eq=False)
class Observation:
    """One frame under one recipe. Its arrays share a grid, the network's, which spans the image exactly."""

    image_shape: tuple[int, int]
    um_per_px: float | None
    """Of the image. None where it is unknown, even if it was estimated."""
    cells: NDArray[np.int32]
    """0 is no cell. Cells are numbered from 1 without gaps if the assay `needs_cells`, and are all 1 if not."""
    measurable: NDArray[np.bool_]
    """Where the culture can be seen: nowhere in a blank frame. No cell lies outside it."""
    flags: tuple[str, ...] = ()

    @property
    def grid_px_um2(self) -> float | None:
        """The area of one pixel of the grid."""
        if self.um_per_px is None:
            return None
        return self.um_per_px**2 * self.image_shape[0] * self.image_shape[1] / self.cells.size

    def cut_cells(self) -> NDArray[np.int32]:
        """The numbers of the cells that touch the edge of the image or of its measurable part."""
        interior = cv2.erode(self.measurable.view(np.uint8), np.ones((3, 3), np.uint8), borderValue=(0,))
        on_edge = self.cells[interior < self.measurable]
        return np.unique(on_edge[on_edge > 0])

    def at_image_size(self, mask: NDArray[np.integer]) -> NDArray[np.integer]:
        """A mask or labels of the grid at the image's size, with smooth outlines, in the smallest unsigned type."""
        size = self.image_shape[::-1]
        highest = int(mask.max())
        inside = (mask > 0).view(np.uint8) * np.uint8(255)
        if size[0] < mask.shape[1]:
            covered = cv2.resize(inside, size, interpolation=cv2.INTER_NEAREST_EXACT) > 127
        else:
            covered = cv2.resize(inside, size, interpolation=cv2.INTER_CUBIC) > 127
        if highest <= 1:
            return covered.view(np.uint8)
        # The smooth outline reaches a little past the blocky one, where the nearest label has to stand in.
        labels = mask.astype(np.uint16 if highest < 2**16 else np.float32)
        grown = np.where(mask > 0, labels, cv2.dilate(labels, np.ones((3, 3), np.uint8)))
        large = cv2.resize(grown.astype(np.min_scalar_type(highest)), size, interpolation=cv2.INTER_NEAREST_EXACT)
        return np.multiply(large, covered, out=large)

    def to_bytes(self) -> bytes:
        # One picture holds both arrays, as runs: a tenth of the values to compress, and far quicker to read back.
        picture = np.where(self.measurable, self.cells, -1).ravel()
        starts = np.flatnonzero(np.diff(picture, prepend=-2))
        runs = np.stack([picture[starts] + 1, np.diff(starts, append=picture.size)]).astype("<u4")
        planes = np.ascontiguousarray(runs.view(np.uint8).reshape(2, -1, 4).transpose(0, 2, 1))
        fields = [self.image_shape, self.cells.shape, self.um_per_px, self.flags]
        header = json.dumps(fields, separators=(",", ":")).encode()
        return PREFIX.pack(FORMAT, len(header)) + header + zlib.compress(planes.tobytes())

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        version, header_size = PREFIX.unpack_from(data)
        if version != FORMAT:
            raise UserError(f"a stored observation has format {version}, and this Phasewatch reads {FORMAT}; upgrade")
        end = PREFIX.size + header_size
        image_shape, grid_shape, um_per_px, flags = json.loads(data[PREFIX.size : end])
        planes = np.frombuffer(zlib.decompress(data[end:]), np.uint8).reshape(2, 4, -1)
        values, lengths = np.stack(list(planes.transpose(1, 0, 2)), axis=-1).view("<i4")[..., 0]
        cells = np.repeat(np.maximum(values - 1, 0), lengths).reshape(grid_shape)
        measurable = np.repeat(values > 0, lengths).reshape(grid_shape)
        return cls(tuple(image_shape), um_per_px, cells, measurable, tuple(flags))
