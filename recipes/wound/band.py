"""Whether a frame shows a scratch: a straight band, at any angle, that is too empty to be chance."""

import math
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from phasewatch.recipes.wound.masks import Mask, Picture, averaged, shape_within, share

SEARCH_PIXELS = 112**2
COARSE_STEP_DEG, FINE_STEP_DEG = 3.0, 0.5
EMPTY_SHARE = 0.5
"""A line belongs to the band if it has less than this share of the frame's cover."""
MIN_FLANK_SHARE = 0.02
"""Of the field, on each side. With one edge in view, a scratch cannot be told from the rim of a colony."""
MIN_FLANK_COVER = 0.02
MAX_COVER_RATIO = 0.4
"""The band's cover over that of its sparser flank."""
MIN_PATCH_PX = 4.0
FULL_COVER, MAX_PATCH_SHARE = 0.75, 1 / 12
"""Of the frame's side. A hole in a full monolayer, or a bay of the wound itself, does not make the monolayer patchy."""
CORE_SHARE, CLEAN_COVER_RATIO = 0.9, 0.02
"""A band is clean if this share of its width has less than this share of its sparser flank's cover."""
MIN_SPAN = 0.9
"""Of the frame's shorter side. Cutting off a corner is no feat."""
MIN_CLEAN_FLANK_COVER = 0.25
"""A sparser culture has clean lanes of its own, as its cells keep together."""
MIN_CLEAN_FLANK_SHARE = 0.25
"""Of the field. In a smaller flank, one group of cells passes for a monolayer."""


class Band(NamedTuple):
    """In pixels of the observation's grid, from its centre."""

    normal_rad: float
    """The direction across the band, from the x axis towards the y axis."""
    offset_px: float
    width_px: float
    evidence: float
    """The log likelihood ratio against a culture with no scratch, counting each patch of it as one sample."""

    @property
    def normal_xy(self) -> NDArray[np.float64]:
        return np.array([math.cos(self.normal_rad), math.sin(self.normal_rad)])

    def across_px(self, shape: tuple[int, ...]) -> Picture:
        """Each pixel's signed distance from the centre line."""
        y, x = (np.arange(side, dtype=np.float32) - (side - 1) / 2 for side in shape)
        return np.add.outer(y * math.sin(self.normal_rad), x * math.cos(self.normal_rad) - self.offset_px)

    def line(self, length_px: float, points: int) -> NDArray[np.uint8]:
        """A kernel of evenly spread points along the band."""
        steps_px = np.linspace(-length_px / 2, length_px / 2, points)
        x, y = np.outer(self.normal_xy[::-1] * [-1, 1], steps_px).round().astype(int)
        half_x, half_y = abs(x[0]), abs(y[0])
        line = np.zeros((2 * half_y + 1, 2 * half_x + 1), np.uint8)
        line[half_y + y, half_x + x] = line[half_y - y, half_x - x] = 1
        return line

    def to_frame(self, shape: tuple[int, ...], lines: int, start_px: float, outwards: int = 1) -> NDArray[np.float64]:
        """The affine map from (pixels across the band, line) to the frame, for lines spread over the band's length."""
        along_xy = self.normal_xy[::-1] * [-1, 1] * math.hypot(*shape) / lines
        middle_xy = (np.array(shape[::-1]) - 1) / 2 + (self.offset_px + start_px) * self.normal_xy
        return np.column_stack([outwards * self.normal_xy, along_xy, middle_xy - (lines - 1) / 2 * along_xy])


def read_lines(values: NDArray[Any], to_frame: NDArray[np.float64], lines: int, length_px: int) -> Picture:
    """A row for each of the lines of `Band.to_frame`; 0 outside the frame."""
    rows = cv2.warpAffine(values, to_frame, (length_px, lines), flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP)
    return np.asarray(rows, np.float32)


def find_band(cells: Mask, field: Mask) -> Band | None:
    """The emptiest band, if it has cells on both sides."""
    shape = shape_within(cells.shape, SEARCH_PIXELS)
    step_y, step_x = np.divide(cells.shape, shape)
    y, x = np.indices(shape).reshape(2, -1)
    # Jitter, or the pixels' lattice would favour the angles at which it lines up.
    jitter = np.random.default_rng(0).uniform(-0.5, 0.5, (2, y.size))
    points = np.stack([x + jitter[0] - (shape[1] - 1) / 2, (y + jitter[1] - (shape[0] - 1) / 2) * step_y / step_x])
    lack = (EMPTY_SHARE * share(cells, field) * averaged(field, shape) - averaged(cells, shape)).ravel()
    reach = math.ceil(np.hypot(*points).max())

    def best_at(angle_deg: float) -> tuple[float, Band]:
        angle = math.radians(angle_deg)
        line = (points[0] * math.cos(angle) + points[1] * math.sin(angle) + reach).astype(np.intp)
        total = np.concatenate([[0], np.bincount(line, lack).cumsum()])
        end = int(np.argmax(total - np.minimum.accumulate(total)))
        start = int(np.argmin(total[: end + 1]))
        return total[end] - total[start], Band(angle, ((start + end) / 2 - reach) * step_x, (end - start) * step_x, 0)

    _, band = max(map(best_at, np.arange(0, 180, COARSE_STEP_DEG).tolist()))
    nearby = math.degrees(band.normal_rad) + np.arange(-COARSE_STEP_DEG, COARSE_STEP_DEG, FINE_STEP_DEG)
    _, band = max(map(best_at, nearby.tolist()))
    evidence = _evidence(band, cells, field)
    return band._replace(evidence=evidence) if evidence else None


def _evidence(band: Band, cells: Mask, field: Mask) -> float:
    across, half = band.across_px(cells.shape), band.width_px / 2
    inside, flanks = field & (np.abs(across) < half), [field & (across <= -half), field & (across >= half)]
    if min(share(flank, field) for flank in flanks) < MIN_FLANK_SHARE:
        return 0.0
    inner, sparser = share(cells, inside), min(share(cells, flank) for flank in flanks)
    if sparser < MIN_FLANK_COVER or inner > MAX_COVER_RATIO * sparser:
        return 0.0
    p, q = max(inner, 1e-3), min(sparser, 0.98)
    divergence = p * math.log(p / q) + (1 - p) * math.log((1 - p) / (1 - q))
    patch_px = _patch_px(cells, field & ~inside)
    if sparser >= FULL_COVER:
        patch_px = min(patch_px, MAX_PATCH_SHARE * math.sqrt(cells.size))
    evidence = float(divergence * np.count_nonzero(inside) / patch_px**2)
    core, core_px = field & (np.abs(across) < CORE_SHARE * half), CORE_SHARE * band.width_px
    length_px = int(np.count_nonzero(core)) / core_px
    clean = sparser >= MIN_CLEAN_FLANK_COVER and share(cells, core) < CLEAN_COVER_RATIO * sparser
    flanked = min(share(flank, field) for flank in flanks) >= MIN_CLEAN_FLANK_SHARE
    if clean and flanked and length_px >= MIN_SPAN * min(cells.shape):
        evidence = max(evidence, _missing_patches(length_px, core_px, q, patch_px))
    return evidence


def _missing_patches(length_px: float, width_px: float, cover: float, patch_px: float) -> float:
    """How many discs, strewn to give this cover and length of outline, would touch a strip (a Boolean model).

    It is also minus the log of the chance that none does. A clean strip must be missed by the patches that are
    centred beside it too, which counting its area alone overlooks.
    """
    depth = -math.log(1 - cover)
    radius_px = depth * patch_px / (math.pi * cover)
    return depth * length_px * (width_px + 2 * radius_px) / (math.pi * radius_px**2)


def _patch_px(cells: Mask, where: Mask) -> float:
    """The side of a patch that is covered or bare independently of the next, from how often a line meets an edge."""
    edges = share(cells[1:] ^ cells[:-1], where[1:]) + share(cells[:, 1:] ^ cells[:, :-1], where[:, 1:])
    cover = share(cells, where)
    return max(8 * cover * (1 - cover) / max(edges, 1e-9), MIN_PATCH_PX)
