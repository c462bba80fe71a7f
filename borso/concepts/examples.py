"""Stored float16 vectors, seen as the centred unit vectors that the SVMs learn from."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Protocol

import numpy as np
from numba import njit
from numpy.typing import NDArray

from borso.arrays import Floats, Halves
from borso.search.exact import unit, widen

Rows = NDArray[np.intp]

CHUNK_BYTES = 32 * 2**20
GRAM_ROWS = 12_000  # 576 MB
_ROUNDING = 1e-10  # a squared distance from the centre that is only noise


class Vectors(Protocol):
    """A (count, dimension) table of float16 whose rows can be fetched: an array or a `Spool`."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, rows: Rows, /) -> Halves: ...


def centred_units(vectors: Halves, centre: Floats) -> Floats:
    """For each row's direction u, return (u - centre) / |u - centre|; zeros at the centre."""
    units = widen(vectors)
    _centre_and_scale(units, centre)
    return units


@njit(cache=True, nogil=True, fastmath=True)
def _centre_and_scale(rows: Floats, centre: Floats) -> None:
    for number in range(len(rows)):
        row, before, after = rows[number], np.float32(0), np.float32(0)
        for i in range(len(row)):
            before += row[i] * row[i]
        scale = np.float32(1 / np.sqrt(before) if before > 0 else 0)
        for i in range(len(row)):
            row[i] = row[i] * scale - centre[i]
            after += row[i] * row[i]
        scale = np.float32(1 / np.sqrt(after) if after > _ROUNDING else 0)
        for i in range(len(row)):
            row[i] *= scale


class Examples:
    """The rows of `vectors`, as `centred_units` about their mean. Read a chunk at a time."""

    def __init__(self, vectors: Vectors, pulse: Callable[[], None] = lambda: None) -> None:
        self._vectors, self._pulse = vectors, pulse
        self.count, self.dimension = vectors.shape
        self.gram: Floats | None = None
        """(count, count) products of the rows, once `plan_for` has found them worth keeping."""

    @cached_property
    def centre(self) -> Floats:
        total = np.zeros(self.dimension)
        for rows in self._chunks(CHUNK_BYTES):
            total += unit(self._vectors[rows]).sum(axis=0)
        return (total / self.count).astype(np.float32)

    def read(self, rows: Rows) -> Floats:
        self._pulse()
        return centred_units(self._vectors[rows], self.centre)

    def combine(self, coefficients: Floats) -> Floats:
        """Turn (columns, count) coefficients into (columns, dimension) sums of rows."""
        sums = np.zeros((len(coefficients), self.dimension), np.float32)
        for rows in self._chunks(CHUNK_BYTES, np.flatnonzero(coefficients.any(axis=0))):
            sums += coefficients[:, rows] @ self.read(rows)
        return sums

    def products(self, coefficients: Floats) -> Floats:
        """Return every row's product with `combine(coefficients)`, (count, columns)."""
        if self.gram is not None:
            return self.gram @ coefficients.T
        sums = self.combine(coefficients)
        return np.concatenate([self.read(rows) @ sums.T for rows in self._chunks(CHUNK_BYTES)])

    def plan_for(self, column_epochs: int) -> None:
        """Keep the Gram matrix if that is cheaper than so many epochs of one SVM on the vectors."""
        # Measured: one SVM's visit to a vector costs as much as three entries of the Gram matrix.
        with_gram = self.count * (self.dimension + column_epochs)
        if self.count <= GRAM_ROWS and with_gram < 3 * self.dimension * column_epochs:
            self.keep_gram()

    def keep_gram(self) -> None:
        gram = np.empty((self.count, self.count), np.float32)
        for rows in self._chunks(8 * CHUNK_BYTES):
            units, here = self.read(rows), slice(rows[0], rows[-1] + 1)
            gram[here, here] = units @ units.T
            for earlier in self._chunks(2 * CHUNK_BYTES, np.arange(rows[0])):
                there = slice(earlier[0], earlier[-1] + 1)
                gram[here, there] = units @ self.read(earlier).T
                gram[there, here] = gram[here, there].T
            del units  # or two of these chunks would be held at once
        self.gram = gram

    def _chunks(self, size: int, rows: Rows | None = None) -> Iterator[Rows]:
        rows = np.arange(self.count) if rows is None else rows
        step = max(1, size // (4 * self.dimension))
        return (rows[start : start + step] for start in range(0, len(rows), step))
