"""How far the plate has moved since the last frame. Debris on it tells best; failing that, the cells do."""

from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial import KDTree
from scipy.special import gammainc

from phasewatch.recipes.tracking.cells import Bodies
from phasewatch.recipes.tracking.table import Array, length

MAX_VOTERS = 100
MAX_VOTE_BINS = 64
"""Each way from no shift."""
MIN_VOTERS = 3
MIN_SPECKS, MIN_SPECK_SHARE = 4, 0.1
MAX_SPECK_CHANCE = 1e-5
"""How often unrelated specks may agree as well. A false shift stays in every later position."""
SPECK_TOLERANCE_PX = 0.4
"""On the grid."""
RIGID_SCATTERS = 3
CROWD = 20
"""With this many cells, taking their mean step for drift costs 2.5% of their speed at most."""


class Shift(NamedTuple):
    by: Array
    from_cells: bool


def shifts_of_specks(before: Array, now: Array, reach: float, grid_px: float) -> list[Array]:
    """Up to two shifts that many specks share: debris on the plate moves with it, and dust in the optics stays."""
    moves = (now[None] - before[:, None]).reshape(-1, 2).astype(float)
    moves = moves[length(moves) <= reach]
    needed, tolerance = max(MIN_SPECKS, MIN_SPECK_SHARE * min(len(before), len(now))), SPECK_TOLERANCE_PX * grid_px
    shifts: list[Array] = []
    while len(moves) >= needed and len(shifts) < 2:
        alike = KDTree(moves).query_pairs(tolerance, output_type="ndarray")
        agreeing = 1 + np.bincount(alike.ravel(), minlength=len(moves))
        if agreeing.max() < needed:
            break
        apart = length(moves - moves[agreeing.argmax()])
        shift, moves = np.median(moves[apart <= 1.5 * tolerance], axis=0), moves[apart > 2 * tolerance]
        if _chance_of(shift, agreeing.max(), moves, tolerance, reach) > MAX_SPECK_CHANCE:
            break
        shifts.append(shift)
    return shifts


def _chance_of(shift: Array, agreeing: int, others: Array, tolerance: float, reach: float) -> float:
    """How often so many moves would agree on a shift no longer than this, if they lay as densely as the `others` do."""
    if not len(others):
        return 0.0
    # Specks gather in parts of the image, and so do their moves. The median leaves out a second true shift.
    around = max(reach / 5, 4 * tolerance)
    sample = others[:: max(len(others) // MAX_VOTERS, 1)]
    neighbours = np.median(KDTree(others).query_ball_point(sample, around, return_length=True))
    tries = 1 + np.count_nonzero(length(others) <= length(shift))
    return float(tries * gammainc(agreeing - 1, neighbours * (tolerance / around) ** 2))


def jump_of_cells(before: Bodies, expected: Array, now: Bodies, tree: KDTree, reach: float) -> Array:
    """Roughly, the shift that brings most cells onto one of their own size; none unless it does so clearly."""
    if min(len(before), len(now)) < MIN_VOTERS:
        return np.zeros(2)
    voters = np.arange(0, len(before), -(-len(before) // MAX_VOTERS))
    near = KDTree(expected[voters]).sparse_distance_matrix(tree, reach, output_type="ndarray")
    old, new = voters[near["i"]], near["j"]
    likeness = np.exp(-0.5 * (np.log(now.area[new] / before.area[old]) / 0.25) ** 2)
    step = max(float(np.median(before.radius)) / 4, reach / MAX_VOTE_BINS)
    middle = int(reach / step) + 2
    side = 2 * middle + 1
    x, y = (np.rint((now.position[new] - expected[old]) / step).astype(np.intp) + middle).T
    votes = np.bincount(y * side + x, likeness, side**2).reshape(side, side).astype(np.float32)
    bell = np.exp(-0.5 * np.arange(-3, 4) ** 2 / 1.2**2)
    votes = np.asarray(cv2.sepFilter2D(votes, -1, bell, bell, borderType=cv2.BORDER_CONSTANT))
    # Of two shifts that fit alike, as in a regular pattern, the shorter is likelier.
    offsets = np.stack(np.meshgrid(*[np.arange(side) - middle] * 2), axis=-1)
    peak = np.unravel_index((votes * (1 - 0.2 * length(offsets) / middle)).argmax(), votes.shape)
    chance = float(votes[length(offsets) < middle - 2].mean())
    needed = max(chance + 5 * np.sqrt(chance / 2), 0.2 * len(voters), min(0.7 * len(voters), 4.5))
    clear = votes[peak] >= needed and votes[peak] - chance > 1.5 * (votes[middle, middle] - chance)
    return np.asarray(offsets[peak] * step if clear else np.zeros(2))


def first_guess(specks: list[Array], jump: Array, before: Array, tree: KDTree) -> Array:
    """Of the shifts on offer, the one that leaves the cells nearest to those of this frame."""
    offers = [*specks, jump]
    sample = before[:: max(len(before) // MAX_VOTERS, 1)]
    if len(sample) < MIN_VOTERS:
        return max(offers[: len(specks) or 1], key=lambda shift: float(length(shift)))
    return min(offers, key=lambda shift: float(np.median(tree.query(sample + shift)[0])))


def settle(specks: list[Array], moves: Array, grid_px: float) -> Shift:
    """The shift of the plate, given how the linked cells have moved in the image."""
    if len(moves) < MIN_VOTERS:
        return Shift(max(specks, key=lambda shift: float(length(shift)), default=np.zeros(2)), False)
    apart = length(moves - np.median(moves, axis=0))
    common = moves[apart <= 3 * np.median(apart)].mean(axis=0)
    scatter = max(float(np.median(apart)), 0.05 * grid_px)
    error = scatter / np.sqrt(len(moves))
    # Few cells also give a poor figure for their scatter.
    clear = (4 + 12 / (len(moves) - 2)) * error
    if specks:
        nearest = min(specks, key=lambda shift: float(length(shift - common)))
        # Specks that stay while the cells move as one rigid body are in the optics.
        tolerance = SPECK_TOLERANCE_PX * grid_px
        if length(nearest) > tolerance or length(common - nearest) <= max(RIGID_SCATTERS * scatter, clear, tolerance):
            return Shift(nearest, False)
    if len(moves) >= CROWD or length(common) > clear:
        return Shift(common, True)
    return Shift(np.zeros(2), False)
