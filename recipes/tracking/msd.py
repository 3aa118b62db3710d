"""Mean squared displacement from running sums of a bounded size."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from phasewatch.recipes.tracking.table import Array

if TYPE_CHECKING:
    from phasewatch.recipes.tracking.state import Tracks

LEVELS, SLOTS_PER_LEVEL = 6, 4
"""Level k holds the last four of every 2^k-th frame, which gives lags of 1, 2, 3, 4, 6, 8, 12 ... 128 frames."""
HISTORY_SLOTS = LEVELS * SLOTS_PER_LEVEL
BINS_PER_DOUBLING = 3
LAG_RANGE_MIN = (1 / 256, 8192)


@dataclass
class Lags:
    """What all tracks share: the times of their histories, the bins of time lags, and the sums of every track so far.

    Lags are binned by true time, so intervals may be uneven.
    """

    frames: Array
    times: Array
    bins: Array
    """Those that have occurred, rising."""
    lag_sums: Array
    squares: Array
    pairs: Array

    @classmethod
    def new(cls) -> Self:
        sums = (np.zeros(0) for _ in range(3))
        return cls(np.zeros((), np.int64), np.full(HISTORY_SLOTS, np.nan), np.zeros(0, np.int64), *sums)

    def add(self, tracks: "Tracks", positions: Array, time: float) -> None:
        """Take in a frame. `positions` is NaN for the tracks that give none in it."""
        for level in range(LEVELS):
            if self.frames % 2**level:
                break
            first, end = level * SLOTS_PER_LEVEL, (level + 1) * SLOTS_PER_LEVEL
            # The level below has already given the two shorter lags.
            for slot in range(first + 2 * bool(level), end):
                if (lag := time - self.times[slot]) > 0:
                    self._count(tracks, positions - tracks.history[:, slot], lag)
            self.times[first:end] = time, *self.times[first : end - 1]
            tracks.history[:, first + 1 : end] = tracks.history[:, first : end - 1]
            tracks.history[:, first] = positions
        self.frames = self.frames + 1

    def _count(self, tracks: "Tracks", moves: Array, lag: float) -> None:
        squares = moves[:, 0] ** 2 + moves[:, 1] ** 2
        known = np.isfinite(squares)
        if not (count := np.count_nonzero(known)) or not LAG_RANGE_MIN[0] <= lag <= LAG_RANGE_MIN[1]:
            return
        number = round(BINS_PER_DOUBLING * np.log2(lag))
        column = int(np.searchsorted(self.bins, number))
        if number not in self.bins:
            self.bins = np.insert(self.bins, column, number)
            self.lag_sums, self.squares, self.pairs, tracks.squares, tracks.pairs = (
                np.insert(sums, column, 0, axis=-1)
                for sums in (self.lag_sums, self.squares, self.pairs, tracks.squares, tracks.pairs)
            )
        squares[~known] = 0
        tracks.squares[:, column] += squares
        tracks.pairs[:, column] += known
        self.lag_sums[column] += lag * count
        self.squares[column] += squares.sum()
        self.pairs[column] += count

    @property
    def mean_lags(self) -> Array:
        return np.asarray(self.lag_sums / self.pairs)
