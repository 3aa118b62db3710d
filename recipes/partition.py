"""From a mask to single cells."""

import cv2
import numpy as np
from numpy.typing import NDArray

from phasewatch.recipes.detection import Partition
from phasewatch.recipes.network import Maps


def partition(maps: Maps, mask: NDArray[np.bool_], settings: Partition) -> NDArray[np.int32]:
    """Let cell pixels drift along the flow; those that meet are one cell."""
    h, w = mask.shape
    y, x = np.nonzero(mask)
    labels = np.zeros((h, w), np.int32)
    if not len(y):
        return labels
    flow = np.dstack([maps.flow_x, maps.flow_y])
    flow /= np.maximum(np.hypot(maps.flow_x, maps.flow_y), 0.3)[..., None]
    points = np.resize(np.stack([x, y], 1).astype("f4"), (-(-len(y) // 1024), 1024, 2))
    for _ in range(24):
        points += cv2.remap(flow, points, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    end_x, end_y = np.clip(np.rint(points.reshape(-1, 2)[: len(y)]), 0, (w - 1, h - 1)).astype("i4").T
    arrivals = np.bincount(end_y * w + end_x, minlength=h * w).reshape(h, w)
    _, sinks = cv2.connectedComponents((arrivals >= 3).astype("u1"))
    sinks = np.where(sinks > 0, sinks, cv2.dilate(sinks.astype("f4"), np.ones((3, 3))).astype("i4"))
    owner = sinks[end_y, end_x]
    share = np.bincount(owner, np.exp(-2 * maps.log_size[y, x]) / 100 / (1 + np.exp(-maps.logit[y, x])))
    keep = share >= settings.min_cell_share
    keep[0] = False
    labels[y, x] = (np.cumsum(keep) * keep)[owner]
    return labels
