"""The persistent random walk, MSD = 2S²P[τ - P(1 - exp(-τ/P))] + 4 noise², fitted to many curves at once."""

from typing import NamedTuple

import numpy as np

from phasewatch.recipes.tracking.table import Array

TRIAL_PERSISTENCES, HALVINGS = 32, 4
MIN_LAGS_FOR_DIFFUSION, MIN_LAGS_FOR_WALK = 3, 4
MIN_PERSISTENCE_LAGS = 0.5
"""Of the shortest lag. Below it a cell turns unseen between frames, and only its diffusion constant shows."""
CLEAR_OF_NOISE_LAGS = 3
MIN_RISE = 2.5
MAX_PERSISTENCE_LAGS = 1.5
"""Of the longest lag. Above it a cell hardly turns in the time seen, and only its speed shows."""
CLEAR_OF_NOISE_RATIO = 10


class Walk(NamedTuple):
    """NaN where the curve does not show it."""

    speed: Array
    persistence: Array
    diffusion: Array
    noise: Array


def fit_walks(lags: Array, squares: Array, pairs: Array) -> Walk:
    """A fit to each row of summed squared displacements. Lags with no `pairs` take no part."""
    walks = Walk(*np.full((4, len(squares)), np.nan))
    rows = np.flatnonzero(np.count_nonzero(pairs, axis=1) >= MIN_LAGS_FOR_DIFFUSION)
    if len(rows):
        for column, values in zip(walks, _fit(lags, squares[rows].astype(float), pairs[rows]), strict=True):
            column[rows] = values
    return walks


def fit_pooled_walk(lags: Array, squares: Array, pairs: Array) -> Walk:
    """The fit to one curve of very many pairs, as a `Walk` of one row.

    A mask's centre errs with the cell's shape, which changes slowly, so the noise term is not quite constant. With
    little chance error to hide that, lags where noise matters would shorten the persistence, and are left out.
    """
    walk = fit_walks(lags, squares[None], pairs[None])
    clear = squares >= CLEAR_OF_NOISE_RATIO * 4 * walk.noise[0] ** 2 * pairs
    clear |= lags >= walk.persistence[0] / CLEAR_OF_NOISE_LAGS  # these show the bend itself
    refined = fit_walks(lags, (squares * clear)[None], (pairs * clear)[None])
    return refined if np.isfinite(walk.persistence[0] + refined.persistence[0]) else walk


def _shape(lags: Array, persistence: Array) -> Array:
    """The MSD at unit speed."""
    return np.asarray(2 * persistence * (lags + persistence * np.expm1(-lags / persistence)))


def _fit(lags: Array, squares: Array, pairs: Array) -> Walk:
    used = pairs > 0
    msd = squares / np.maximum(pairs, 1)
    # The error of a mean square goes with its size, and long lags have fewer independent pairs.
    weights = pairs / lags / (np.maximum.accumulate(msd, axis=1) + 1e-6) ** 2
    weights /= weights.sum(axis=1, keepdims=True)

    # Given the persistence the model is linear, so try many, and then close in on the best.
    trials = np.linspace(np.log(lags[0] / 8), np.log(lags[-1] * 8), TRIAL_PERSISTENCES)
    shapes = _shape(lags[:, None], np.exp(trials))
    mean_msd = (weights * msd).sum(axis=1, keepdims=True)
    # einsum, unlike BLAS, adds up in the same order on any number of threads.
    sums = [np.einsum("tl,lp->tp", w, f) for w, f in [(weights, shapes), (weights, shapes**2), (weights * msd, shapes)]]
    best = trials[_line(mean_msd, *sums)[2].argmax(axis=1)]
    for halving in range(1, HALVINGS + 1):
        near = best + np.array([[-1], [0], [1]]) * (trials[1] - trials[0]) / 2**halving
        shape = _shape(lags, np.exp(near)[..., None])
        sums = [
            np.einsum("tl,ntl->nt", w, f) for w, f in [(weights, shape), (weights, shape**2), (weights * msd, shape)]
        ]
        slopes, floors, explained = _line(mean_msd.T, *sums)
        chosen = explained.argmax(axis=0), np.arange(len(best))
        best, squared_speed, floor = near[chosen], slopes[chosen], floors[chosen]
    persistence = np.exp(best)

    shortest, longest = np.where(used, lags, np.inf).min(axis=1), (used * lags).max(axis=1)
    travel = squared_speed * _shape(longest, persistence)
    # Jitter alone gives a flat curve, which chance can tilt a little.
    moves = travel + floor > MIN_RISE * (squared_speed * _shape(shortest, persistence) + floor)
    enough = moves & (used.sum(axis=1) >= MIN_LAGS_FOR_WALK)
    resolved, turns = persistence >= MIN_PERSISTENCE_LAGS * shortest, persistence <= MAX_PERSISTENCE_LAGS * longest
    # Noise and quick turns both lift the shortest lags, so either must be small for the other to show.
    resolved &= (floor < squared_speed * _shape(shortest, persistence)) | (
        persistence >= CLEAR_OF_NOISE_LAGS * shortest
    )
    return Walk(
        speed=np.where(enough & resolved, np.sqrt(squared_speed), np.nan),
        persistence=np.where(enough & resolved & turns, persistence, np.nan),
        diffusion=np.where(moves, np.where(turns, squared_speed * persistence / 2, np.nan), travel / (4 * longest)),
        noise=np.sqrt(floor / 4),
    )


def _line(y: Array, x: Array, xx: Array, xy: Array) -> tuple[Array, Array, Array]:
    """From weighted means: slope and offset, neither below zero, and how much of y² they explain."""
    slope = np.maximum(xy - x * y, 0) / np.maximum(xx - x * x, 1e-12 * xx)
    offset = y - slope * x
    slope, offset = np.where(offset < 0, xy / xx, slope), np.maximum(offset, 0)
    return slope, offset, slope * xy + offset * y
