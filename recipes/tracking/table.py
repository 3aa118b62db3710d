"""Columns of equal length, and the few things that the tracker does with them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Rows = NDArray[np.intp]
NONE = -1
"""In place of a row."""


@dataclass
class Table:
    """Each field of a subclass is an array with one row for each cell or track."""

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def take(self, rows: Array | slice) -> Self:
        return type(self)(**{name: column[rows] for name, column in vars(self).items()})

    def put(self, rows: Array, other: Self) -> None:
        for name, column in vars(self).items():
            column[rows] = getattr(other, name)

    def followed_by(self, other: Self) -> Self:
        columns = vars(self).items()
        return type(self)(**{name: np.concatenate([column, getattr(other, name)]) for name, column in columns})


def length(vectors: Array) -> Array:
    """Of vectors whose last axis is x, y."""
    return np.asarray(np.sqrt(vectors[..., 0] ** 2 + vectors[..., 1] ** 2))


def ratio(above: Array, below: Array) -> Array:
    """NaN where `below` is not positive."""
    return np.asarray(above / np.where(below > 0, below, np.nan))


def best_of_each(groups: Array, scores: Array) -> Rows:
    """The index of each group's highest score, in the order of the groups."""
    order = np.lexsort((-scores, groups))
    return order[np.flatnonzero(np.diff(groups[order], prepend=NONE))]
