"""The first wound of a series, which every later frame is measured against."""

from dataclasses import dataclass, fields
from enum import IntFlag
from functools import cached_property
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from phasewatch.recipes.observation import Observation
from phasewatch.recipes.packing import pack, unpack
from phasewatch.recipes.wound.band import Band
from phasewatch.recipes.wound.corridor import trace_corridor
from phasewatch.recipes.wound.gap import find_gap, without_specks
from phasewatch.recipes.wound.masks import Mask, distance_px, share
from phasewatch.recipes.wound.settings import WoundSettings
from phasewatch.recipes.wound.view import View

MARGIN_SHARE = 0.25
"""Of the longer side: how far the zones go on past the frame, for what drift brings into view."""
SLACK_WIDTHS = 0.05
"""The traced edges are smooth, and a full monolayer's outline may lie this much further out."""
RIM_WIDTHS = 0.3
WIDTH_SAMPLES = 33
MIN_OPEN_SHARE = 0.4
"""Of the band. With less, it is a thin part of the culture and no scratch."""


class Zone(IntFlag):
    SEEN = 1
    WOUND = 2
    SCRATCH = 4
    """The corridor between the edges, which holds the wound."""
    RIM = 8
    """The scratch and what borders on it, where a widening shows."""
    NEAR_FLANK = 16
    FAR_FLANK = 32

    def within(self, zones: NDArray[np.uint8]) -> Mask:
        return (zones & self.value) > 0


@dataclass(frozen=True)
class Baseline:
    """Lengths in pixels are on the grid of the frame that showed the wound."""

    zones: NDArray[np.uint8]
    """A `Zone` for each pixel of the grid and of a margin around it."""
    shape: tuple[int, int]
    image_shape: tuple[int, int]
    um_per_px: float
    """Of the image; 0 where it is unknown."""
    nominal_um_per_px: float
    band: Band
    area_px: int
    field_px: int
    flank_cover: float
    wound_cover: float
    space_px: float
    """The radius of the monolayer's own spaces."""
    spill_px: int
    """Open substrate in the rim that is not wound."""
    width_by_area_px: NDArray[np.float64]
    """Areas and widths of straight bands in this field. Unlike one length, it holds where a band cuts a corner."""

    @classmethod
    def find(cls, observation: Observation, view: View, settings: WoundSettings) -> Self | None:
        band, px_um = view.band, view.nominal_um_per_px
        if band is None or band.evidence < settings.min_evidence or band.width_px * px_um < settings.min_width_um:
            return None
        across_px = band.across_px(view.cells.shape)
        corridor = trace_corridor(band, view.cells, view.field)
        outside_px = distance_px(corridor)
        slack_px = (1 + SLACK_WIDTHS * band.width_px) * share(view.cells, view.field & ~corridor) ** 2
        scratch, rim = outside_px <= slack_px, outside_px <= slack_px + RIM_WIDTHS * band.width_px
        flank_cover = share(view.cells, view.field & ~scratch)
        gap, space_px = find_gap(
            view.cells, view.field, scratch, settings, um_per_px=px_um, band=band, flank_cover=flank_cover
        )
        # A hole beside the scratch is not part of it, and might never close.
        in_band = view.field & (np.abs(across_px) < band.width_px / 2)
        wound = without_specks(gap & scratch, settings.min_gap_um2 / px_um**2, in_band, np.inf)
        if share(wound, in_band) < MIN_OPEN_SHARE:
            return None
        return cls(
            zones=_zones(band, view.field, {Zone.WOUND: wound, Zone.SCRATCH: scratch, Zone.RIM: rim}),
            shape=(view.cells.shape[0], view.cells.shape[1]),
            image_shape=observation.image_shape,
            um_per_px=observation.um_per_px or 0.0,
            nominal_um_per_px=px_um,
            band=band,
            area_px=int(np.count_nonzero(wound)),
            field_px=int(np.count_nonzero(view.field)),
            flank_cover=flank_cover,
            wound_cover=share(view.cells, wound),
            space_px=space_px,
            spill_px=int(np.count_nonzero(gap & rim & ~wound)),
            width_by_area_px=_width_by_area_px(np.abs(across_px[view.field]), 2 * band.width_px),
        )

    def zones_at(self, shape: tuple[int, ...], drift_xy: NDArray[np.float64]) -> NDArray[np.uint8]:
        """The zones as they lie in a frame of this pixel size, whose content has drifted from centre to centre."""
        offset_xy = (np.subtract(shape, self.zones.shape)[::-1] / 2 + drift_xy).round()
        moved = cv2.warpAffine(
            self.zones, np.column_stack([np.eye(2), offset_xy]), shape[::-1], flags=cv2.INTER_NEAREST
        )
        return np.asarray(moved, np.uint8)

    def width_px(self, area_px: float) -> float:
        return float(np.interp(area_px, *self.width_by_area_px))

    @cached_property
    def packed(self) -> bytes:
        return pack({field.name: getattr(self, field.name) for field in fields(self)})

    @classmethod
    def from_packed(cls, data: bytes) -> Self:
        arrays = unpack(data)
        values: dict[str, Any] = {name: array if array.ndim > 1 else array.tolist() for name, array in arrays.items()}
        values |= {name: tuple(arrays[name].tolist()) for name in ("shape", "image_shape")}
        values["band"] = Band(*values["band"])
        baseline = cls(**values)
        baseline.__dict__["packed"] = data  # it never changes, so it is compressed once
        return baseline


def _zones(band: Band, field: Mask, parts: dict[Zone, Mask]) -> NDArray[np.uint8]:
    """Where the frame showed nothing, the band is taken to go straight on."""
    margin_px = round(MARGIN_SHARE * max(field.shape))
    seen = np.pad(field, margin_px)
    across_px = band.across_px(seen.shape)
    half_widths = {Zone.WOUND: 0.5, Zone.SCRATCH: 0.5, Zone.RIM: 0.5 + RIM_WIDTHS}
    padded = {
        zone: np.where(seen, np.pad(part, margin_px), np.abs(across_px) < half_widths[zone] * band.width_px)
        for zone, part in parts.items()
    }
    flanks = ~padded[Zone.SCRATCH]
    padded |= {Zone.SEEN: seen, Zone.NEAR_FLANK: flanks & (across_px < 0), Zone.FAR_FLANK: flanks & (across_px >= 0)}
    return np.asarray(sum(part * np.uint8(zone.value) for zone, part in padded.items()), np.uint8)


def _width_by_area_px(from_centre_px: NDArray[np.float32], widest_px: float) -> NDArray[np.float64]:
    widths_px = np.linspace(0, widest_px, WIDTH_SAMPLES)
    nearby_px = from_centre_px[from_centre_px < widest_px / 2 + 1]
    # A pixel counts by the part of it that lies in the band.
    areas_px = [(np.minimum(width / 2 - nearby_px + 0.5, min(width, 1))).clip(0).sum() for width in widths_px.tolist()]
    return np.array([areas_px, widths_px])
