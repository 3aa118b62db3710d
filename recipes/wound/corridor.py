"""The two edges of a scratch, traced along its band."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from phasewatch.recipes.wound.band import Band, read_lines
from phasewatch.recipes.wound.masks import Mask, Picture, share

ROWS = 96
REACH_WIDTHS = 1.25
"""How far from the centre line an edge may lie."""
TURN_COST_BY_COVER = (0.0, 0.7, 0.95), (0.45, 0.4, 0.1)
"""The log likelihood that an edge pays for each pixel that it moves sideways, per pixel of the band's width."""
STRAY_COVER = 0.08
"""Of the flanks' cover: what loose cells and debris leave in a scratch."""


def trace_corridor(band: Band, cells: Mask, field: Mask) -> Mask:
    """What lies between the likeliest edges.

    Beside a full monolayer, bare substrate is strong evidence of the scratch, and the edges follow every bay. Beside
    a sparse one it is weak evidence, and they run straight past the gaps.
    """
    outer = float(np.clip(share(cells, field & (np.abs(band.across_px(cells.shape)) > band.width_px / 2)), 0.02, 0.95))
    inner = STRAY_COVER * outer
    if_cell, if_bare = math.log(inner / outer), math.log((1 - inner) / (1 - outer))
    support = (np.where(cells, if_cell, if_bare) * field).astype(np.float32)

    row_px, reach_px = math.hypot(*cells.shape) / ROWS, math.ceil(REACH_WIDTHS * band.width_px)
    smooth = cv2.GaussianBlur(support, (0, 0), row_px / 3)
    turn_cost = float(np.interp(outer, *TURN_COST_BY_COVER))
    edges = []
    for outwards in (-1, 1):
        to_frame = band.to_frame(cells.shape, ROWS, 0, outwards)
        gain = read_lines(smooth, to_frame, ROWS, reach_px).cumsum(axis=1)
        step_cost = turn_cost * band.width_px / row_px
        # Both ends are tied to the band, or a bay at the frame's edge would pay for only one of its two turns.
        gain[[0, -1]] -= step_cost * np.abs(np.arange(reach_px) - band.width_px / 2)
        edge_px = _best_path(gain, step_cost)
        edges.append(np.column_stack([edge_px, np.arange(ROWS), np.ones(ROWS)]) @ to_frame.T)
    outline = np.concatenate([edges[0], edges[1][::-1]]).round().astype(np.int32)
    return cv2.fillPoly(np.zeros(cells.shape, np.uint8), [outline], (1,)) > 0


def _best_path(gain: Picture, step_cost: float) -> NDArray[np.intp]:
    """The column in each row that gives the highest total, less `step_cost` for each column moved (Viterbi)."""
    slope = step_cost * np.arange(gain.shape[1])
    totals = gain.astype(float)
    for row in range(1, len(gain)):
        from_left = np.maximum.accumulate(totals[row - 1] + slope) - slope
        from_right = np.maximum.accumulate((totals[row - 1] - slope)[::-1])[::-1] + slope
        totals[row] += np.maximum(from_left, from_right)
    path = [int(totals[-1].argmax())]
    for before in totals[-2::-1]:
        path.append(int(np.argmax(before - np.abs(slope - slope[path[-1]]))))
    return np.array(path[::-1], np.intp)
