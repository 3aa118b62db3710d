"""The frame as the network wants it: at the working scale, free of shading, gain and offset."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from phasewatch.errors import UserError

WORKING_UM_PER_PX = 1.25
MIN_SIDE_PX = 16
MAX_PIXELS = 64_000_000

Picture = NDArray[np.float32]


def to_working_scale(image: NDArray[Any], um_per_px: float) -> Picture:
    height, width = (2 * round(side * um_per_px / WORKING_UM_PER_PX / 2) for side in image.shape)
    if min(height, width) < MIN_SIDE_PX or height * width > MAX_PIXELS:
        raise UserError("check the pixel size")
    how = cv2.INTER_AREA if width < image.shape[1] else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(image.astype(np.float32), (width, height), interpolation=how), np.float32)


def normalise(frame: Picture) -> Picture:
    coarse = cv2.resize(frame, None, fx=1 / 8, fy=1 / 8, interpolation=cv2.INTER_AREA)
    detail = frame - cv2.resize(cv2.GaussianBlur(coarse, (0, 0), 3), frame.shape[::-1])
    return np.asarray(np.arcsinh(detail / max(float(detail.std()), 1e-12)), np.float32)
