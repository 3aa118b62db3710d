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
NUCLEUS_RADIUS_UM = 6.5
SPECKS_PER_MM2 = 120


@dataclass(frozen=True, slots=True)
class Optics:
    """A microscope and its camera."""

    background_grey: float = 112.0
    noise_grey: float = 1.6
    halo_um: float = 4.5
    """Wider detail than this leaks through the phase ring, which gives halos and pale cell bodies."""
    resolution_um: float = 0.5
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
    phase_rad = delay_rad - 0.88 * _blur(delay_rad, max(optics.halo_um / view.um_per_px, 1.3))
    light = 1 - 0.95 * np.sin(phase_rad) + 0.9 * (1 - np.cos(phase_rad)) + glow
    light = _blur(light, max(math.hypot(optics.resolution_um, optics.defocus_um) / view.um_per_px, 0.5))
    across = np.linspace(-1, 1, view.size_px, dtype=np.float32)
    for tilt, ramp in zip(substrate.tilt, (across[None], across[:, None]), strict=True):
        light *= 1 + tilt * ramp - optics.vignetting / 2 * ramp**2
    light *= optics.background_grey * rng.normal(1, 0.01)
    light += optics.noise_grey * rng.standard_normal(light.shape, np.float32) + 0.5
    return np.clip(light, 0, 255).astype(np.uint8)


def _cells(outlines: Outlines) -> tuple[Plane, Plane]:
    """The phase delay through the cells, and the light that rounded ones refract past the phase ring."""
    cells, labels, um_per_px = outlines.cells, outlines.labels, outlines.view.um_per_px
    trait = traits(cells)[:, -4:]
    index = labels.astype(np.intp)

    def paint(values: NDArray[np.floating]) -> Plane:
        return np.concatenate([[0], values]).astype(np.float32).take(index)

    # Coordinates along and across each cell, so that its insides move and turn with it.
    pixels = np.arange(outlines.view.size_px, dtype=np.float32)
    x_px, y_px = pixels - paint(outlines.centres_px[:, 0]), pixels[:, None] - paint(outlines.centres_px[:, 1])
    cos, sin = paint(np.cos(cells["axis_rad"]) * um_per_px), paint(np.sin(cells["axis_rad"]) * um_per_px)
    along_um, across_um = x_px * cos + y_px * sin, y_px * cos - x_px * sin
    place = [
        offset_um / TEXTURE_UM_PER_PX + paint(TEXTURE_PX * (0.25 + start / 2))
        for offset_um, start in ((along_um, trait[:, 0]), (across_um, trait[:, 1]))
    ]
    grains, nucleoli = (
        np.asarray(cv2.remap(texture, place[0], place[1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP))
        for texture in _textures(um_per_px)
    )

    square = np.ones((3, 3), np.uint8)
    interior = (cv2.erode(labels, square) == cv2.dilate(labels, square)) & (labels > 0)
    depth_um = (cv2.distanceTransform(interior.astype(np.uint8), cv2.DIST_L2, 3) + 0.5) * um_per_px
    edge = depth_um / (depth_um + 2.5)
    core = np.clip(1 - outlines.reach, 0, 1) * edge
    oval = (along_um**2 / 1.4 + across_um**2 * 1.4) / NUCLEUS_RADIUS_UM**2
    nucleus = np.clip(4 * (1 - oval), 0, 1) * edge

    ball = (1 - cells["spread"]) ** 2
    body = 0.2 + 0.3 * edge + 1.1 * core + grains * (0.035 + 0.26 * core) * (1 - nucleus) + nucleus * (nucleoli - 0.3)
    thickness = (0.75 + 0.5 * trait[:, 2]) * (1 + 0.25 * cells["crowding"] + 1.1 * (1 - cells["spread"]))
    glow = paint(ball * (0.9 + 0.5 * trait[:, 3])) * (1.25 - 1.1 * core + 0.08 * grains)
    return body * paint(thickness), glow


@cache
def _textures(um_per_px: float) -> tuple[Plane, Plane]:
    """Tiles of cytoplasm and of nucleoli, without the detail that pixels of this size would alias."""
    rng = np.random.default_rng(0)

    def noise(grain_um: float) -> Plane:
        smooth = _blur(rng.standard_normal((TEXTURE_PX, TEXTURE_PX), np.float32), grain_um / TEXTURE_UM_PER_PX)
        return np.asarray(smooth / smooth.std())

    grains = 0.5 * noise(0.6) + 0.5 * noise(1.8) + 1.5 * np.maximum(noise(0.7) - 1.3, 0)
    nucleoli = np.clip(1.6 * (noise(1.3) - 1), 0, 0.8)
    pixel = 0.3 * um_per_px / TEXTURE_UM_PER_PX
    return _blur(grains, pixel), _blur(nucleoli, pixel)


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
    return plane.astype(np.float32) / 255


def _blur(plane: Plane, sigma_px: float) -> Plane:
    width_px = 2 * math.ceil(3 * sigma_px) + 1
    return np.asarray(cv2.GaussianBlur(plane, (width_px, width_px), sigma_px), np.float32)
