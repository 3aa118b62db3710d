"""Where masks and tracks are not one to one: cells that share a mask, cells in pieces, and divisions."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from phasewatch.recipes.tracking.cells import Bodies, Cells
from phasewatch.recipes.tracking.linking import Links
from phasewatch.recipes.tracking.state import Tracks
from phasewatch.recipes.tracking.table import NONE, Array, Rows, best_of_each, length

MIN_SHARE_IN_HOST = 0.5
MIN_ROOM = 0.35
"""Of a hidden cell's area, what the shared mask must have beyond that of the cell that it is linked to."""
MIN_SHARE_FROM_SOURCE = 0.4
MIN_DAUGHTER_RATIO = 0.45
SCRAP_SHARE = 0.25
"""Of the usual cell's area: a smaller piece is no cell, however long it lasts."""


class Verdict(NamedTuple):
    """What becomes of the tracks and cells that the assignment left over."""

    hidden: Rows
    """Tracks that share the mask of a `host`."""
    host: Rows
    piece: Rows
    """Cells that are part of a `whole`."""
    whole: Rows
    mother: Rows
    """Tracks that have divided, into their linked cell and a `daughter`."""
    daughter: Rows


def rounding(bodies: Bodies) -> Array:
    """Above 1 for a cell that looks as in mitosis: compact, and of much more contrast than the others."""
    compactness = bodies.area / (2 * np.pi * (bodies.moments[:, 0] + bodies.moments[:, 1]))
    return np.asarray(bodies.look[:, 1] / 0.4 * np.clip((compactness - 0.5) / 0.3, 0, 1))


def judge(tracks: Tracks, before: Bodies, expected: Array, cells: Cells, links: Links, patience: int) -> Verdict:
    """`patience` is for how many frames a cell may be in touching pieces before these count as cells."""
    hidden, host = _hidden(tracks, before, cells, links)
    now = cells.bodies
    extra, source = _sources(tracks, before, expected, cells, links)
    kept = links.cell_of[source]
    extra, source, kept = (rows[~np.isin(kept, host)] for rows in (extra, source, kept))

    smaller, larger = np.sort([now.area[extra], now.area[kept]], axis=0)
    round_now = rounding(now)
    mitotic = (tracks.rounded[source] > 1) & (np.minimum(now.look[extra, 1], now.look[kept, 1]) > 0)
    mitotic |= np.minimum(round_now[extra], round_now[kept]) > 1
    newborn = (tracks.parent[source] > 0) & (tracks.points[source] <= 6)
    divides = np.flatnonzero(mitotic & ~newborn & (smaller > MIN_DAUGHTER_RATIO * larger))
    divides = divides[best_of_each(source[divides], (smaller / larger)[divides])]

    scrap = smaller < SCRAP_SHARE * np.minimum(np.median(now.area), larger)
    fits = np.abs(np.log((smaller + larger) / before.area[source])) < np.abs(np.log(larger / before.area[source])) + 0.2
    joins = (cells.seam(extra, kept) > 0) & fits & (scrap | (tracks.broken[source] < patience))
    joins &= ~np.isin(source, source[divides])
    return Verdict(hidden, host, extra[joins], kept[joins], source[divides], extra[divides])


def _hidden(tracks: Tracks, before: Bodies, cells: Cells, links: Links) -> tuple[Rows, Rows]:
    """Tracks with no cell of their own that lie under another's, and that cell."""
    old, new, share = links.overlaps
    best = best_of_each(old, share)
    covered = np.bincount(old, share, len(tracks))
    old, new = old[best], new[best]
    owner = links.track_of[new]
    hides = (links.cell_of[old] == NONE) & (owner != NONE) & (tracks.support[old] > 0) & (tracks.missed[old] <= 1)
    hides &= (covered[old] >= MIN_SHARE_IN_HOST) & (share[best] >= MIN_SHARE_IN_HOST / 2)
    smaller, larger = np.sort([before.area[old], before.area[owner]], axis=0)
    hides &= cells.bodies.area[new] > np.minimum(before.area[owner] + MIN_ROOM * smaller, 0.75 * (smaller + larger))
    return old[hides], new[hides]


def _sources(tracks: Tracks, before: Bodies, expected: Array, cells: Cells, links: Links) -> tuple[Rows, Rows]:
    """Cells with no track that have come out of a linked one, and that track."""
    extra, linked = np.flatnonzero(links.track_of == NONE), np.flatnonzero(links.cell_of != NONE)
    if not (len(extra) and len(linked)):
        return extra[:0], extra[:0]
    now = cells.bodies
    nearest = KDTree(expected[linked]).query(now.position[extra], k=list(range(1, min(4, len(linked)) + 1)))[1]
    new, old = extra.repeat(nearest.shape[1]), linked[nearest].ravel()
    kept = links.cell_of[old]
    # Two parts of a cell have their common centre where the cell was, and about its area.
    area = now.area[new] + now.area[kept]
    centre = now.position[kept] + (now.position[new] - now.position[kept]) * (now.area[new] / area)[:, None]
    off_centre = length(centre - expected[old]) / before.radius[old]
    within = before.squared_sds(old, *(now.position[new] - expected[old]).T) < 6
    beside = (tracks.rounded[old] > 1) & (length(now.position[new] - expected[old]) < 3 * before.radius[old])
    likely = np.flatnonzero((within | beside) & (off_centre < 1.5))
    misfit = off_centre + np.abs(np.log(area / before.area[old])) - 0.5 * (tracks.rounded[old] > 1)
    best = likely[best_of_each(new[likely], -misfit[likely])]
    return new[best], old[best]
