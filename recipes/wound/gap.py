"""Open substrate, as against the spaces that a culture has between its own cells."""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from phasewatch.recipes.wound.band import Band
from phasewatch.recipes.wound.masks import Mask, Picture, distance_px, regions_of, where_in
from phasewatch.recipes.wound.settings import WoundSettings

LOOSE_WINDOW_WIDTHS = 0.5
LOOSE_COVER, LOOSE_SHARE_OF_FLANKS = 0.1, 0.2
"""Where single cells cover more than either, they are colonising the wound."""
SPACE_QUANTILE = 0.97
MAX_SPACE_WIDTHS = 0.25
SCATTER_WINDOW_SPACINGS = 3
SCATTER_CROSSINGS = 3.5
"""Of cell outlines by a line across the scratch, within the window. Two fronts, however ragged, give about 2."""
LANE_NARROWINGS = (2, 4, 8)
LANE_RADII = 2.5
"""A lane that is n times narrower than the disc must be n times this many of the disc's radii long."""
MAX_LANE_SHARE = 0.8
"""Of the scratch's length in view."""


class Gap(NamedTuple):
    mask: Mask
    space_px: float
    """The radius of the flanks' own spaces."""


def find_gap(
    cells: Mask,
    field: Mask,
    scratch: Mask,
    settings: WoundSettings,
    *,
    um_per_px: float,
    band: Band,
    flank_cover: float,
    max_space_px: float = np.inf,
) -> Gap:
    """What a disc can reach that is too large for the culture's own spaces, in the scratch or not.

    Between two full sheets the disc is a point, so a wound is followed down to a slit. Between sparse ones, a gap
    that is too narrow for the disc still counts if it is a long lane in the scratch. The keywords describe the first
    wound.
    """
    width_px = band.width_px
    cells = _without_loose_cells(cells, scratch, width_px, flank_cover, settings.max_loose_um2 / um_per_px**2)
    clearance_px = distance_px(cells)
    in_flanks = clearance_px[::2, ::2][(field & ~scratch)[::2, ::2]]
    space_px = float(np.quantile(in_flanks, SPACE_QUANTILE)) if in_flanks.size else max_space_px
    space_px = min(space_px, max_space_px, MAX_SPACE_WIDTHS * width_px)

    def reached(centres: Mask, radius_px: float) -> Mask:
        centres = centres & (clearance_px > radius_px)
        return centres if radius_px < 1 else distance_px(centres) <= radius_px

    spacing_px = settings.colonised_spacing_um / um_per_px
    scatter_px = min(spacing_px / 2, MAX_SPACE_WIDTHS * width_px)
    if scatter_px > space_px:
        scattered = _crossings(cells, band, SCATTER_WINDOW_SPACINGS * spacing_px) > SCATTER_CROSSINGS
        mask = reached(field, scatter_px) | reached(field & ~scattered, space_px)
    else:
        mask = reached(field, space_px)
    disc_px, in_view = max(space_px, scatter_px), scratch & field
    longest_px = MAX_LANE_SHARE * np.count_nonzero(in_view) / width_px
    for narrowing in LANE_NARROWINGS:
        if (radius_px := disc_px / narrowing) >= 1:
            length_px = min(LANE_RADII * narrowing * disc_px, longest_px)
            mask |= reached(_runs(in_view & (clearance_px > radius_px), band, length_px, radius_px), radius_px)
    return Gap(mask & field & ~cells, space_px)


def without_specks(gap: Mask, min_area_px: float, anchor: Mask | None = None, free_area_px: float = 0) -> Mask:
    """Regions of at least `min_area_px`. Those under `free_area_px` must also overlap the `anchor`."""
    region, area_px = regions_of(gap, connectivity=4)
    keep = area_px >= min_area_px
    if anchor is not None:
        keep &= (area_px >= free_area_px) | (np.bincount(region[anchor[gap]], minlength=len(area_px)) > 0)
    return where_in(gap, keep[region])


def _runs(mask: Mask, band: Band, length_px: float, step_px: float) -> Mask:
    """Where the mask goes on along the band for `length_px`, tested at every `step_px`."""
    line = band.line(length_px, int(length_px / step_px) + 2)
    runs = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, line, borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
    return (runs > 0) & mask


def _without_loose_cells(cells: Mask, scratch: Mask, width_px: float, flank_cover: float, max_area_px: float) -> Mask:
    """Drop small groups of cells, and debris, that lie in the scratch with few others around them."""
    region, area_px = regions_of(cells)
    small = (area_px <= max_area_px) & (2 * np.bincount(region[scratch[cells]], minlength=len(area_px)) > area_px)
    is_small = small[region]
    candidates = where_in(cells, is_small)
    side_px = max(LOOSE_WINDOW_WIDTHS * width_px, 2 * max_area_px**0.5)
    others, room = (_local_mean(mask.view(np.uint8), side_px)[candidates] for mask in (candidates, candidates | ~cells))
    crowding = np.bincount(region[is_small], others / room, len(area_px))
    loose = small & (crowding < min(LOOSE_COVER, LOOSE_SHARE_OF_FLANKS * flank_cover) * area_px)
    return where_in(cells, ~loose[region])


def _crossings(cells: Mask, band: Band, side_px: float) -> Picture:
    x, y = band.normal_xy / 2
    slope = cv2.filter2D(cells.view(np.uint8), cv2.CV_32F, np.array([[-x - y, x - y], [y - x, x + y]]))
    return _local_mean(np.abs(slope), side_px) * side_px


def _local_mean(values: NDArray[Any], side_px: float) -> Picture:
    return np.asarray(cv2.boxFilter(values, cv2.CV_32F, (int(side_px) | 1,) * 2), np.float32)
