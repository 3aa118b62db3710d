"""The best one-to-one choice among possible links."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from phasewatch.recipes.tracking.table import NONE, Array, Rows, best_of_each


def assign(old: Rows, new: Rows, gain: Array, tracks: int, cells: int) -> Rows:
    """The cell of each track, or `NONE`, such that the chosen links gain most. Each link gains more than nothing."""
    cell_of = np.full(tracks, NONE)
    # A link that gains more than the best other links of both its ends together is in every best assignment.
    rivals = np.zeros(len(gain))
    for ends, count in (old, tracks), (new, cells):
        best = best_of_each(ends, gain)
        top, second, others = np.zeros(count), np.zeros(count), gain.copy()
        top[ends[best]], others[best] = gain[best], 0
        np.maximum.at(second, ends, others)
        rivals += np.where(others == 0, second[ends], top[ends])
    sure = gain > rivals
    cell_of[old[sure]] = new[sure]
    rest = (cell_of[old] == NONE) & ~np.isin(new, new[sure])
    if rest.any():
        rows, row = np.unique(old[rest], return_inverse=True)
        columns, column = np.unique(new[rest], return_inverse=True)
        # Each track has a column of its own for no link. Whole numbers keep the solver from circling on rounding.
        spare = np.arange(len(rows))
        weights = np.rint(1000 * (gain.max() - np.append(gain[rest], np.zeros(len(rows))))) + 1
        graph = csr_array((weights, (np.append(row, spare), np.append(column, len(columns) + spare))))
        matched, to = min_weight_full_bipartite_matching(graph)
        cell_of[rows[matched]] = np.append(columns, np.full(len(rows), NONE))[to]
    return cell_of
