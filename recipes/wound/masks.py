"""Small operations on masks."""

import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Picture = NDArray[np.float32]


def share(part: Mask, whole: Mask) -> float:
    """How much of `whole` lies in `part`; 0 if it is empty."""
    return int(np.count_nonzero(part & whole)) / max(int(np.count_nonzero(whole)), 1)


def shape_within(shape: tuple[int, ...], max_pixels: int) -> tuple[int, int]:
    zoom = min((max_pixels / (shape[0] * shape[1])) ** 0.5, 1)
    return max(round(shape[0] * zoom), 1), max(round(shape[1] * zoom), 1)


def averaged(values: NDArray[Any], shape: tuple[int, ...]) -> Picture:
    how = cv2.INTER_AREA if shape[1] < values.shape[1] else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(values.astype(np.float32, copy=False), shape[::-1], interpolation=how), np.float32)


def resized(mask: Mask, shape: tuple[int, ...]) -> Mask:
    return mask if mask.shape == shape else averaged(mask, shape) > 0.5


def from_bits(bits: NDArray[np.uint8], shape: Sequence[int]) -> Mask:
    """The inverse of `np.packbits`."""
    return np.unpackbits(bits, count=math.prod(shape)).reshape(shape).view(bool)


def distance_px(mask: Mask) -> Picture:
    """From each pixel to the nearest one of the mask."""
    return np.asarray(cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 5), np.float32)


def regions_of(mask: Mask, connectivity: int = 8) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The region's number for each pixel of the mask, in the order of `mask.nonzero()`, and the regions' areas."""
    count, labels = cv2.connectedComponents(mask.view(np.uint8), connectivity=connectivity)
    region = labels[mask].astype(np.intp)
    return region, np.bincount(region, minlength=count)


def where_in(mask: Mask, chosen: Mask) -> Mask:
    """The pixels of the mask that are `chosen`, which has an entry for each."""
    part = np.zeros_like(mask)
    part[mask] = chosen
    return part
