"""How well tracks agree with true ones."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from phasewatch.recipes.cell_table import Runs, Shapes
from phasewatch.recipes.tracking.table import Array, best_of_each

MIN_OVERLAP = 0.1

Found = Mapping[int, int]
"""For each true cell of a frame, the track that it was found in, or 0."""


class TrackScores(NamedTuple):
    """Means over the true tracks, each against the one track that follows it longest."""

    error_pct: float
    """Time points at which the cell is found in another track, or in none."""
    sensitivity_pct: float
    """Time points at which that track covers a tenth of the cell or more."""
    tracks: int


def markers_on(markers: Array, shape: tuple[int, int]) -> Array:
    """Numbered markers as one pixel each, at their centres, on a grid of another shape."""
    shapes, points = Shapes.of(Runs.of(markers)), np.zeros(shape, np.int32)
    y, x = ((np.stack([shapes.y, shapes.x], axis=1) + 0.5) * shape / markers.shape).astype(int).T
    points[y, x] = np.unique(markers[markers > 0])
    return points


def overlaps(truth: Array, mask: Array) -> dict[int, dict[int, float]]:
    """For each true cell, the tracks that cover at least a tenth of it, and how much. Both are label images."""
    inside = truth > 0
    pairs, pixels = np.unique(truth[inside].astype(np.int64) << 32 | mask[inside], return_counts=True)
    cell, track = pairs >> 32, pairs & 0xFFFFFFFF
    share = pixels / np.bincount(cell, pixels)[cell]
    covering: dict[int, dict[int, float]] = {int(number): {} for number in cell}
    for row in np.flatnonzero((track > 0) & (share >= MIN_OVERLAP)):
        covering[int(cell[row])][int(track[row])] = float(share[row])
    return covering


def found_in(covering: Mapping[int, Mapping[int, float]], *, one_to_one: bool = False) -> dict[int, int]:
    """The track that covers most of each cell. If `one_to_one`, a track counts only for the cell it covers best."""
    found = {cell: max(tracks, key=tracks.__getitem__, default=0) for cell, tracks in covering.items()}
    if one_to_one and found:
        shares = np.array([covering[cell].get(track, 0) for cell, track in found.items()])
        best = set(best_of_each(np.array(list(found.values())), shares).tolist())
        found = {cell: track * (row in best) for row, (cell, track) in enumerate(found.items())}
    return found


def links_reproduced_pct(frames: Iterable[Found]) -> float:
    """Of the links from a true cell to itself in the next frame, those that one track makes too."""
    made = [
        track > 0 and track == now[cell] for was, now in pairwise(frames) for cell, track in was.items() if cell in now
    ]
    return 100 * sum(made) / len(made)


def score_tracks(frames: Sequence[Mapping[int, Mapping[int, float]]], cells: Iterable[int]) -> TrackScores:
    """`frames` are `overlaps`, and `cells` the true tracks to score."""
    found = defaultdict(list)
    for covering in frames:
        for cell, track in found_in(covering, one_to_one=True).items():
            found[cell].append((track, covering[cell]))
    errors, sensitivities = [], []
    for cell in cells:
        votes = Counter(track for track, _ in found[cell] if track)
        longest = max(votes, key=votes.__getitem__, default=None)
        errors.append(np.mean([track != longest for track, _ in found[cell]]))
        sensitivities.append(np.mean([longest in tracks for _, tracks in found[cell]]))
    return TrackScores(100 * float(np.mean(errors)), 100 * float(np.mean(sensitivities)), len(errors))
