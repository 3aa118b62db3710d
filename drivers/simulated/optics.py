"""Outlines to a phase-contrast picture: how thick things are, and what a microscope makes of that."""

import math
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from phasewatch.drivers.simulated.outlines import Outlines, Plane, View, traits

TEXTURE_PX = 512
TEXTURE_UM_PER_PX = 0.4
NUCLEUS_RADIUS_UM = 7.5
SPECKS_PER_MM2 = 120
BAND_PIXELS = 2**15  # bands that fit the processor's cache are faster than whole frames


@dataclass(frozen=True, slots=True)
class Optics:
    """A microscope and its camera."""

    background_grey: float = 112.0
    noise_grey: float = 1.6
    halo_um: float = 4.5
    """Wider detail than this leaks through the phase ring, which gives halos and pale cell bodies."""
    resolution_um: float = 0.4
    vignetting: float = 0.1
    defocus_um: float = 0.0
    """The radius of the extra blur."""


@dataclass(frozen=True, slots=True)
class Substrate:
    """What stays the same at one site: debris on the plastic, and how the meniscus tilts the light."""

    specks: NDArray[np.float64]
    """Rows of x, y and radius in µm, and phase delay in radians."""
    tilt: tuple[float, float]

    @classmethod
    def random(cls, side_um: float, rng: np.random.Generator) -> "Substrate":
        count = rng.poisson(SPECKS_PER_MM2 * (side_um / 1000) ** 2)
        radius_um = 0.5 + 2 * rng.random(count) ** 4
        specks = np.column_stack([rng.uniform(0, side_um, (count, 2)), radius_um, rng.uniform(0.2, 0.9, count)])
        return cls(specks, (rng.normal(0, 0.03), rng.normal(0, 0.03)))


def photograph(outlines: Outlines, substrate: Substrate, optics: Optics, rng: np.random.Generator) -> NDArray[np.uint8]:
    """The 8-bit frame. `rng` gives only the camera's noise and the lamp's flicker."""
    view = outlines.view
    delay_rad, glow = _cells(outlines)
    delay_rad += _debris(substrate, view)
    phase_rad = delay_rad - 0.93 * _blur(delay_rad, max(optics.halo_um / view.um_per_px, 1.1))
    light = 1 - 1.1 * np.sin(phase_rad) + 0.9 * (1 - np.cos(phase_rad)) + glow
    light = _blur(light, max(math.hypot(optics.resolution_um, optics.defocus_um) / view.um_per_px, 0.5))
    across = np.linspace(-1, 1, view.size_px, dtype=np.float32)
    for tilt, ramp in zip(substrate.tilt, (across[None], across[:, None]), strict=True):
        light *= 1 + tilt * ramp - optics.vignetting / 2 * ramp**2
    light *= optics.background_grey * rng.normal(1, 0.01)
    light += optics.noise_grey * rng.standard_normal(light.shape, np.float32) + 0.5
    return np.clip(light, 0, 255).astype(np.uint8)


def _cells(outlines: Outlines) -> tuple[Plane, Plane]:
    """The phase delay through the cells, and the light that rounded ones refract past the phase ring."""
    cells, labels, view = outlines.cells, outlines.labels, outlines.view
    trait = traits(cells)[:, -4:].T
    roundness = 1 - cells["spread"]
    columns = [
        *outlines.centres_px.T,
        np.cos(cells["axis_rad"]) * view.um_per_px,
        np.sin(cells["axis_rad"]) * view.um_per_px,
        *(TEXTURE_PX * (0.25 + trait[:2] / 2)),
        (0.65 + 0.7 * trait[2]) * (1 + 0.15 * cells["crowding"] + 0.7 * roundness),
        (1 + 0.5 * trait[3]) * roundness**2,
    ]
    by_label = np.pad(np.array(columns, np.float32), ((0, 0), (1, 0)))

    square = np.ones((3, 3), np.uint8)
    interior = (cv2.erode(labels, square) == cv2.dilate(labels, square)) & (labels > 0)
    depth_px = np.asarray(cv2.distanceTransform(interior.astype(np.uint8), cv2.DIST_L2, 3), np.float32)
    pixels = np.arange(view.size_px, dtype=np.float32)
    delay_rad, glow = np.empty((2, *labels.shape), np.float32)
    band_px = max(BAND_PIXELS // view.size_px, 1)
    for top in range(0, view.size_px, band_px):
        rows = slice(top, top + band_px)
        centre_x, centre_y, cos, sin, tile_x, tile_y, thickness, shine = by_label.take(labels[rows], axis=1)
        # Coordinates along and across each cell, so that its insides move and turn with it.
        x_px, y_px = pixels - centre_x, pixels[rows, None] - centre_y
        along_um, across_um = x_px * cos + y_px * sin, y_px * cos - x_px * sin
        tile_x, tile_y = tile_x + along_um / TEXTURE_UM_PER_PX, tile_y + across_um / TEXTURE_UM_PER_PX
        texture = cv2.remap(_texture(view.um_per_px), tile_x, tile_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
        oval = (along_um**2 / 1.3 + across_um**2 * 1.3) / NUCLEUS_RADIUS_UM**2
        body, lens = _anatomy((depth_px[rows] + 0.5) * view.um_per_px, outlines.reach[rows], oval, np.asarray(texture))
        delay_rad[rows], glow[rows] = body * thickness, lens * shine
    return delay_rad, glow


def _anatomy(depth_um: Plane, reach: Plane, oval: Plane, texture: Plane) -> tuple[Plane, Plane]:
    """The relative thickness of a flat cell and brightness of a round one. `oval` is 1 at the edge of the nucleus."""
    grains, nucleoli, rim = np.moveaxis(texture, 2, 0)
    edge = depth_um / (depth_um + 2.5)
    core = np.clip(1 - reach, 0, 1) * edge
    nucleus = np.clip(5 * (1 - oval), 0, 1) * edge
    mound = edge / (1 + 0.12 * oval**2)  # organelles gather round the nucleus and leave the rim thin
    cytoplasm = rim + 0.2 * edge + 0.35 * core + 0.6 * mound + grains * (0.05 + 0.24 * mound) * (1 - 0.85 * nucleus)
    return cytoplasm + nucleus * (nucleoli - 0.42), 1.3 * (1 - core) + 0.06 * grains


@cache
def _texture(um_per_px: float) -> Plane:
    """A tile of granules, nucleoli and rim thickness, without the detail that pixels of this size would alias."""
    rng = np.random.default_rng(0)

    def noise(grain_um: float) -> Plane:
        smooth = _blur(rng.standard_normal((TEXTURE_PX, TEXTURE_PX), np.float32), grain_um / TEXTURE_UM_PER_PX)
        return np.asarray(smooth / smooth.std())

    grains = 0.65 * noise(0.5) + 0.35 * noise(1.6) + 2.2 * np.maximum(noise(0.6) - 1.5, 0)
    nucleoli = np.clip(2.5 * (noise(1.3) - 1.1), 0, 0.9)
    rim = 0.3 + 0.13 * np.clip(noise(5), -1.5, 2)  # taut and thick in places, in others too flat to see
    pixel = 0.3 * um_per_px / TEXTURE_UM_PER_PX
    return _blur(np.dstack([grains, nucleoli, rim]), pixel)


def _debris(substrate: Substrate, view: View) -> Plane:
    plane = np.zeros((view.size_px, view.size_px), np.uint8)
    shift = 4  # bits of sub-pixel position
    for x_um, y_um, radius_um, delay_rad in substrate.specks.tolist():
        centre = [
            round((um - at) / view.um_per_px * 2**shift) for um, at in zip((x_um, y_um), view.origin_um, strict=True)
        ]
        radius_px = radius_um / view.um_per_px
        level = 255 * delay_rad * min(radius_px, 1) ** 2
        cv2.circle(plane, centre, round(radius_px * 2**shift), (level,), cv2.FILLED, cv2.LINE_AA, shift)
    return np.divide(plane, 255, dtype=np.float32)


def _blur(plane: Plane, sigma_px: float) -> Plane:
    width_px = 2 * math.ceil(3 * sigma_px) + 1
    return np.asarray(cv2.GaussianBlur(plane, (width_px, width_px), sigma_px), np.float32)
