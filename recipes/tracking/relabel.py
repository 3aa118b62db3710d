"""Carrying a verdict out on the pixels: pieces are joined, and a shared mask is split by its predecessors."""

from typing import NamedTuple

import numpy as np

from phasewatch.recipes.tracking.cells import Bodies, Cells
from phasewatch.recipes.tracking.repair import Verdict
from phasewatch.recipes.tracking.table import NONE, Array, Rows

SPLIT_ROUNDS = 2


class Relabelled(NamedTuple):
    cells: Cells
    track_of: Rows
    origin: Rows
    """The cell that each one was made from."""
    shared: Array
    """Whether it is a part of a shared mask."""


def relabel(cells: Cells, track_of: Rows, verdict: Verdict, before: Bodies, expected: Array) -> Relabelled:
    count = len(cells)
    origin = np.append(np.arange(count), verdict.host)
    track_of, shared = np.append(track_of, verdict.hidden), np.isin(origin, verdict.host)
    whole = verdict.whole
    remains = np.append(whole == np.arange(count), np.zeros(len(verdict.hidden), bool))
    if remains.all():
        return Relabelled(cells, track_of, origin, shared)

    parts = np.flatnonzero(shared)
    parts = parts[np.argsort(origin[parts], kind="stable")]
    x, y, part = _split(cells, whole, origin[parts], before.take(track_of[parts]), expected[track_of[parts]])
    remains[parts] = np.bincount(part, minlength=len(parts)) > 0
    numbers = np.cumsum(remains, dtype=np.int32)
    labels = np.append(np.int32(0), numbers[whole] * (whole != NONE)).take(cells.labels)
    labels[y, x] = numbers[parts[part]]

    group = np.where(whole == NONE, np.arange(count), whole)
    intensity, wholeness = _pooled(cells.intensity, group)[origin], np.bincount(group, cells.wholeness, count)[origin]
    intensity[shared] = np.nan  # only that of the whole mask was kept
    relabelled = cells.relabelled(labels, cells.bodies.look[origin[remains]], intensity[remains], wholeness[remains])
    return Relabelled(relabelled, track_of[remains], origin[remains], shared[remains])


def _pooled(intensity: Array, row_of: Rows) -> Array:
    pixels, mean, sd = intensity.T
    total = np.bincount(row_of, pixels, len(row_of))
    pooled = np.bincount(row_of, pixels * mean, len(row_of)) / np.maximum(total, 1)
    squares = np.bincount(row_of, pixels * (sd**2 + (mean - pooled[row_of]) ** 2), len(row_of))
    return np.stack([total, pooled, np.sqrt(squares / np.maximum(total, 1))], axis=1)


def _split(cells: Cells, whole: Rows, host: Rows, before: Bodies, expected: Array) -> tuple[Rows, Rows, Rows]:
    """x and y of each pixel of the hosts, and which of their predecessors gets it. `host` is sorted.

    Each predecessor keeps its size and shape, as an ellipse, and moves to the middle of the pixels that it explains.
    """
    runs = cells.runs._replace(cell=whole[cells.runs.cell])
    chosen = np.flatnonzero(np.isin(runs.cell, host))
    run = chosen.repeat(runs.length[chosen])
    x, y = runs.x[run] + np.arange(len(run)) - np.searchsorted(run, run), runs.y[run]
    if not len(run):
        return x, y, x
    place_x, place_y = cells.position_of(np.stack([x, y], axis=1)).T
    claims = np.bincount(host)
    end = np.cumsum(claims)[runs.cell[run]]
    first = end - claims[runs.cell[run]]

    def middles(groups: Rows, weights: Array | None, *columns: Array) -> Array:
        sums = np.stack([np.bincount(groups, column if weights is None else column * weights) for column in columns], 1)
        return np.asarray(sums / np.maximum(np.bincount(groups, weights), 1e-9)[:, None])

    centres = expected + cells.bodies.position[host] - middles(host, before.area, *expected.T)[host]
    for _ in range(SPLIT_ROUNDS):
        part, least = np.full(len(x), NONE), np.full(len(x), np.inf)
        for rank in range(int((end - first).max())):
            rival = np.minimum(first + rank, end - 1)
            sds = before.squared_sds(rival, place_x - centres[rival, 0], place_y - centres[rival, 1])
            part, least = np.where(sds < least, rival, part), np.minimum(sds, least)
        won = np.flatnonzero(np.bincount(part))
        centres[won] = middles(part, None, place_x, place_y)[won]
    return x, y, part
