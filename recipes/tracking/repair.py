"""Where masks and tracks are not one to one: cells that share a mask, cells in pieces, divisions and debris."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from phasewatch.recipes.tracking.cells import Bodies, Cells
from phasewatch.recipes.tracking.linking import Links
from phasewatch.recipes.tracking.settings import Tracking
from phasewatch.recipes.tracking.state import Tracks
from phasewatch.recipes.tracking.table import NONE, Array, Rows, best_of_each, length

MIN_SHARE_IN_HOST = 0.5
BURIED_SHARE = 0.75
"""A cell whose place is this much covered is still there, even if the mask on it has not grown."""
MIN_ROOM = 0.35
"""Of the smaller cell's area, what a shared mask must have beyond that of the cell that it is linked to."""

MITOTIC_CONTRAST = 0.4
"""Log of the contrast over that of the usual cell."""
MIN_DAUGHTER_RATIO = 0.45
NEWBORN_POINTS = 6
SURE_WHOLENESS = 0.8
POINTS_PER_PATIENCE = 4
"""The longer a cell has been seen as one, the longer its pieces are taken for one."""


class Verdict(NamedTuple):
    """What becomes of the tracks and cells that the assignment left over."""

    hidden: Rows
    """Tracks that share the mask of a `host`."""
    host: Rows
    mother: Rows
    """Tracks that have divided, into their linked cell and a `daughter`."""
    daughter: Rows
    source: Rows
    """By cell: the track that it came out of, or `NONE`."""
    whole: Rows
    """By cell: the cell that it is a piece of, itself, or `NONE` for debris."""
    broken: Array
    """By track: how much this frame suggests that it is two cells, from 0 to 1."""


def rounding(bodies: Bodies) -> Array:
    """Above 1 for a cell that looks as in mitosis: compact, and of much more contrast than the others."""
    compactness = bodies.area / (2 * np.pi * (bodies.moments[:, 0] + bodies.moments[:, 1]))
    return np.asarray(bodies.look[:, 1] / MITOTIC_CONTRAST * np.clip((compactness - 0.5) / 0.3, 0, 1))


def unaided(tracks: Tracks, cells: Cells, track_of: Rows, settings: Tracking) -> Verdict:
    """The verdict where the frame before is of no help."""
    none = np.zeros(0, np.intp)
    whole = _wholes(cells, track_of != NONE, np.arange(len(cells)), settings.min_wholeness)
    return Verdict(none, none, none, none, np.full(len(cells), NONE), whole, np.zeros(len(tracks)))


def judge(tracks: Tracks, before: Bodies, expected: Array, cells: Cells, links: Links, settings: Tracking) -> Verdict:
    hidden, host = _hidden(tracks, before, cells, links)
    now = cells.bodies
    extra, source = _sources(tracks, before, expected, cells, links)
    kept = links.cell_of[source]
    smaller, larger = np.sort([now.area[extra], now.area[kept]], axis=0)

    round_now = rounding(now)
    mitotic = (tracks.rounded[source] > 1) & (np.minimum(now.look[extra, 1], now.look[kept, 1]) > 0)
    mitotic |= np.minimum(round_now[extra], round_now[kept]) > 1
    mitotic &= ~((tracks.parent[source] > 0) & (tracks.points[source] <= NEWBORN_POINTS)) & ~np.isin(kept, host)
    divides = np.flatnonzero(mitotic & (smaller > MIN_DAUGHTER_RATIO * larger))
    divides = divides[best_of_each(source[divides], (smaller / larger)[divides])]

    low = settings.min_wholeness
    suggestion = np.clip(
        (np.minimum(cells.wholeness[extra], cells.wholeness[kept]) - low) / (SURE_WHOLENESS - low), 0, 1
    )
    suggestion *= np.clip(cells.wholeness[extra] + cells.wholeness[kept] - 1, 0.25, 1)
    patience = np.minimum(settings.max_broken_frames, (2 + tracks.points[source]) / POINTS_PER_PATIENCE)
    fits = np.abs(np.log((smaller + larger) / before.area[source])) < np.abs(np.log(larger / before.area[source])) + 0.2
    joins = cells.touch(extra, kept) & fits & (tracks.broken[source] + suggestion <= patience)
    joins &= ~np.isin(source, source[divides])
    broken = np.zeros(len(tracks))
    np.maximum.at(broken, source[joins], suggestion[joins])

    whole, tracked = np.arange(len(cells)), links.track_of != NONE
    whole[extra[joins]], tracked[extra[divides]] = kept[joins], True
    source_of = np.full(len(cells), NONE)
    source_of[extra] = source
    return Verdict(
        hidden, host, source[divides], extra[divides], source_of, _wholes(cells, tracked, whole, low), broken
    )


def _wholes(cells: Cells, tracked: Array, whole: Rows, min_wholeness: float) -> Rows:
    """A piece too slight to start a track joins the neighbour that it shares most border with, or else is debris."""
    rank = np.where(tracked, np.inf, cells.wholeness)
    one, other, seam = cells.contacts()
    may_join = np.flatnonzero((rank[one] < min_wholeness) & (rank[one] < rank[other]) & (whole[one] == one))
    joins = may_join[best_of_each(one[may_join], seam[may_join])]
    whole[one[joins]] = other[joins]
    while (whole[whole] != whole).any():
        whole = whole[whole]
    return np.where(np.bincount(whole, rank)[whole] >= min_wholeness, whole, NONE)


def _hidden(tracks: Tracks, before: Bodies, cells: Cells, links: Links) -> tuple[Rows, Rows]:
    """Tracks with no cell of their own that lie under another's, and that cell."""
    old, new, share = links.overlaps
    best = best_of_each(old, share)
    covered = np.bincount(old, share, len(tracks))
    old, new = old[best], new[best]
    owner = links.track_of[new]
    hides = (links.cell_of[old] == NONE) & (owner != NONE) & (tracks.support[old] > 0) & (tracks.missed[old] <= 1)
    hides &= ~links.rejoined[old] & (covered[old] >= MIN_SHARE_IN_HOST) & (share[best] >= MIN_SHARE_IN_HOST / 2)
    smaller, larger = np.sort([before.area[old], before.area[owner]], axis=0)
    room = cells.bodies.area[new] > np.minimum(before.area[owner] + MIN_ROOM * smaller, 0.75 * (smaller + larger))
    hides &= room | ((covered[old] >= BURIED_SHARE) & ~before.at_border[old])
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
