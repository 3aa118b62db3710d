"""What the tracker keeps of a frame's pixels: a few figures for each cell, and where the specks of debris lie."""

import cv2
import numpy as np

from phasewatch.recipes.assay import Scene
from phasewatch.recipes.cell_table import cell_table
from phasewatch.recipes.observation import Observation
from phasewatch.recipes.partition import wholeness
from phasewatch.recipes.tracking.table import Array

MAX_SPECKS = 64
SPECK_SIGMAS_PX = (1.2, 3.0)
"""At the working scale."""
SPECK_NOISES = 7
HALO_REACH_PX = 9
"""On the grid, both ways: a cell's halo and thin edges move with it."""
MAX_SPECK_STRETCH = 4


def layers_of(observation: Observation, scene: Scene) -> dict[str, Array]:
    """All but `specks` have a row for each cell. `intensity` is its pixels in the image, their mean and their SD."""
    count = int(observation.cells.max())
    table = cell_table(observation, scene.image)
    intensity = np.full((count, 3), np.nan, np.float32)
    intensity[table["cell"] - 1] = np.stack([table["area_px"], table["mean_intensity"], table["sd_intensity"]], axis=1)
    return {
        "intensity": intensity,
        "look": _looks(observation, scene),
        "wholeness": _wholeness(observation, scene),
        "specks": _specks(observation, scene),
    }


def _wholeness(observation: Observation, scene: Scene) -> Array:
    inside = observation.cells > 0
    return np.minimum(wholeness(scene.maps, inside, observation.cells[inside] - 1), 99).astype(np.float16)


def _looks(observation: Observation, scene: Scene) -> Array:
    """In units of the usual cell's contrast, so that neither the lamp nor the camera's gain matters."""
    inside = observation.cells > 0
    if not inside.any():
        return np.zeros((0, 2), np.float16)
    cell, detail = observation.cells[inside] - 1, scene.frame.detail
    mean, square = (
        np.bincount(cell, cv2.resize(values, inside.shape[::-1], interpolation=cv2.INTER_AREA)[inside])
        / np.bincount(cell)
        for values in (detail, np.square(detail))
    )
    contrast = np.sqrt(square) + 1e-9
    usual = np.median(contrast)
    return np.stack([np.clip(mean / usual, -99, 99), np.log(contrast / usual)], axis=1).astype(np.float16)


def _specks(observation: Observation, scene: Scene) -> Array:
    """The clearest round spots away from cells, as x, y in the image's pixels."""
    taken = ((observation.cells > 0) | ~observation.measurable).view(np.uint8)
    free = cv2.dilate(taken, np.ones((HALO_REACH_PX, HALO_REACH_PX), np.uint8), borderValue=(1,)) == 0
    if not free.any():
        return np.zeros((0, 2), np.float32)
    fine, coarse = (cv2.GaussianBlur(scene.frame.detail, (0, 0), sigma) for sigma in SPECK_SIGMAS_PX)
    height = cv2.absdiff(fine, coarse)
    floor = max(SPECK_NOISES * 1.48 * float(np.median(height[::2, ::2][free])), 0.05 * scene.frame.spread)
    y, x = np.nonzero((height > floor) & (height == cv2.dilate(height, np.ones((9, 9), np.uint8))))
    y, x = (along[free[y // 2, x // 2]] for along in (y, x))

    peak, left, right, up, down = height[y, x], height[y, x - 1], height[y, x + 1], height[y - 1, x], height[y + 1, x]
    xx, yy = 2 * peak - left - right, 2 * peak - up - down
    xy = (height[y + 1, x + 1] + height[y - 1, x - 1] - height[y + 1, x - 1] - height[y - 1, x + 1]) / 4
    # A point on a fibre or a scratch could lie anywhere along it.
    rounds = np.flatnonzero((xx + yy) ** 2 * MAX_SPECK_STRETCH < (xx * yy - xy**2) * (MAX_SPECK_STRETCH + 1) ** 2)
    kept = rounds[np.argsort(-peak[rounds], kind="stable")[:MAX_SPECKS]]
    centres = np.stack([x[kept] + (right - left)[kept] / xx[kept] / 2, y[kept] + (down - up)[kept] / yy[kept] / 2], 1)
    zoom = np.divide(observation.image_shape, height.shape)[::-1]
    return np.asarray((centres + 0.5) * zoom - 0.5, np.float32)
