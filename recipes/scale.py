"""The working scale of a frame that has no pixel size, from the size of its cells."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from phasewatch.recipes.detection import Teaching
from phasewatch.recipes.network import predict
from phasewatch.recipes.working import MIN_SIDE_PX, to_working_frame, working_shape

TRIAL_UM_PER_PX = (0.25, 0.5, 1.0, 2.0, 4.0)
CROP_SIDE_PX = 288
"""At the working scale."""
USUAL_LOG_SIZE = 0.2
"""A cell of about 900 µm²."""
MIN_CLARITY = 0.3
MIN_CLEAR_CELLS = 6
"""Cells times clarity, over all probes: a few clear cells are enough, and so are twenty vague ones."""
AMPLE_CELLS = 25
STEPS_PER_DOUBLING = 2


class Probe(NamedTuple):
    um_per_px: float
    """Halfway from the trial to the pixel size that would give the cells the usual size.

    The network loses sheets of small cells that are enlarged all the way, and reads clumps as one large cell.
    """
    cells: float
    clarity: float
    """Mean log odds times mean flow. Both fall off within a factor of two or three of the right scale."""


def estimate_um_per_px(image: NDArray[Any]) -> float | None:
    """The pixel size at which to measure the image, in steps of √2, or None if it shows too few cells.

    This is no calibration: large cells give less than the true pixel size, and small cells more.
    """
    probes = [probe for trial in TRIAL_UM_PER_PX if (probe := _probe(image, trial))]
    if sum(probe.cells * probe.clarity for probe in probes) < MIN_CLEAR_CELLS:
        return None
    sizes, cells, clarities = np.array(probes).T
    # A monolayer that is shrunk too far looks like a few very clear cells, so their number counts too.
    doublings = float(np.average(np.log2(sizes), weights=clarities**4 * np.minimum(cells, AMPLE_CELLS) ** 1.5))
    return round(math.pow(2, round(doublings * STEPS_PER_DOUBLING) / STEPS_PER_DOUBLING), 3)


def _probe(image: NDArray[Any], um_per_px: float) -> Probe | None:
    teaching = Teaching()
    crop = _busiest_crop(image, round(CROP_SIDE_PX * teaching.working_um_per_px / um_per_px))
    if min(crop.shape) * um_per_px < MIN_SIDE_PX * teaching.working_um_per_px:
        return None
    frame = to_working_frame(crop, working_shape(crop.shape, um_per_px, teaching.working_um_per_px))
    maps = predict(teaching.model, frame.normalised())
    mask = (maps.logit > 0) & frame.field
    log_size = maps.log_size[mask & (maps.logit > 2) & (maps.membership > 0.6)]
    if not log_size.size:
        return None
    cells = float(np.exp(-2 * log_size).sum()) / 100
    clarity = float(maps.logit[mask].mean() * np.hypot(maps.flow_x[mask], maps.flow_y[mask]).mean())
    if clarity < MIN_CLARITY:
        return None
    return Probe(um_per_px * math.exp((USUAL_LOG_SIZE - float(np.median(log_size))) / 2), cells, clarity)


def _busiest_crop(image: NDArray[Any], side: int) -> NDArray[Any]:
    """Of up to 16 places, the one with most contrast between nearby pixels."""
    tops, lefts = (np.unique(np.linspace(0, max(length - side, 0), 4).astype(int)) for length in image.shape)
    step = max(side // 48, 1)

    def contrast(crop: NDArray[Any]) -> float:
        return float(np.abs(np.diff(crop[::step, ::step].astype(np.float64))).mean())

    return max((image[top : top + side, left : left + side] for top in tops for left in lefts), key=contrast)
