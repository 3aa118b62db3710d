"""Position, shape and intensity of each counted cell."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from phasewatch.recipes.observation import Observation

PIXEL_VARIANCE = 1 / 12
"""Of position within a pixel. It gives a cell one pixel thin a width."""


def cell_table(observation: Observation, image: NDArray[Any]) -> dict[str, NDArray[Any]]:
    """Columns with a row for each cell, in the order of their numbers. Those in µm are NaN without a pixel size.

    `observation` is of `image`, under a recipe whose assay `needs_cells`. Positions count from the centre of the top
    left pixel. Length and width are the axes of the ellipse with the same second moments.
    """
    labels = observation.at_image_size(observation.cells)
    y, x = np.nonzero(labels)
    numbers, row, area_px = np.unique(labels[y, x], return_inverse=True, return_counts=True)

    def mean(values: NDArray[Any]) -> NDArray[Any]:
        return np.bincount(row, values, len(numbers)) / area_px

    centre_x, centre_y = mean(x), mean(y)
    dx, dy = x - centre_x[row], y - centre_y[row]
    xx, yy, xy = mean(dx * dx) + PIXEL_VARIANCE, mean(dy * dy) + PIXEL_VARIANCE, mean(dx * dy)
    stretch = np.hypot((xx - yy) / 2, xy)
    length_px, width_px = 4 * np.sqrt((xx + yy) / 2 + stretch), 4 * np.sqrt((xx + yy) / 2 - stretch)
    intensity = image[y, x].astype(np.float64)
    mean_intensity = mean(intensity)
    um_per_px = observation.um_per_px or np.nan
    return {
        "cell": numbers.astype(np.int32),
        "x_px": centre_x,
        "y_px": centre_y,
        "x_um": centre_x * um_per_px,
        "y_um": centre_y * um_per_px,
        "area_px": area_px,
        "area_um2": area_px * um_per_px**2,
        "length_um": length_px * um_per_px,
        "width_um": width_px * um_per_px,
        "length_per_width": length_px / width_px,
        "orientation_deg": np.degrees(np.arctan2(2 * xy, xx - yy) / 2),
        "compactness": np.minimum(area_px / (2 * np.pi * (xx + yy)), 1),
        "mean_intensity": mean_intensity,
        "sd_intensity": np.sqrt(mean((intensity - mean_intensity[row]) ** 2)),
        "total_intensity": mean_intensity * area_px,
        "cut_by_border": np.isin(numbers, observation.cut_cells()),
    }
