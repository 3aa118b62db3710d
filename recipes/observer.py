"""The heavy, stateless step: from an image to one observation per recipe."""

import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from phasewatch.recipes import flags
from phasewatch.recipes.network import predict
from phasewatch.recipes.observation import Observation
from phasewatch.recipes.partition import partition
from phasewatch.recipes.recipe import Recipe
from phasewatch.recipes.working import WORKING_UM_PER_PX, normalise, to_working_scale


def observe(
    image: NDArray[Any],
    recipes: Sequence[Recipe],
    *,
    um_per_px: float | None,
    estimated_um_per_px: float | None = None,
) -> list[Observation]:
    cv2.setNumThreads(1)
    frame = normalise(to_working_scale(image, um_per_px or estimated_um_per_px or WORKING_UM_PER_PX))
    blank = image.min() == image.max()
    found = (*([flags.NO_PIXEL_SIZE] if um_per_px is None else []), *([flags.BLANK] if blank else []))
    maps_of = {model: predict(model, frame) for model in {recipe.teaching.model for recipe in recipes}}
    observations = []
    for recipe in recipes:
        maps, threshold = maps_of[recipe.teaching.model], recipe.segmentation.threshold
        measurable = np.full(maps.logit.shape, not blank)
        mask = (maps.logit > math.log(threshold / (1 - threshold))) & measurable
        cells = partition(maps, mask, recipe.partition) if recipe.assay.needs_cells else mask.astype(np.int32)
        observations.append(Observation(image.shape, um_per_px, cells, measurable, found))
    return observations


def estimate_um_per_px(image: NDArray[Any]) -> float | None:
    """The pixel size at which the frame's cells have a usual size, or None if it shows too few."""
    maps = predict("patterns", normalise(to_working_scale(image[:512, :512], WORKING_UM_PER_PX)))
    sizes = maps.log_size[maps.logit > 0]
    if sizes.size < 500:
        return None
    return float(WORKING_UM_PER_PX * 2 ** (round(-2 * float(np.median(sizes)) / math.log(2)) / 2))
