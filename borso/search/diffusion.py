"""Spreading a query's likeness along chains of mutual neighbours.

With W the neighbours' weights and S = D^-1/2 W D^-1/2, the result f nears f = seeds + reach S f
(Zhou et al., "Ranking on Data Manifolds"; Iscen et al., "Efficient Diffusion on Region Manifolds").
"""

from dataclasses import dataclass
from math import isqrt
from typing import Self

import numpy as np
from numba import njit
from numpy.typing import NDArray

from borso.arrays import Floats

_NEIGHBOURS = 18
_REACH = 0.98
_ROUNDS = 30
_SHARPNESS = 2
_RANK_DECAY = 0.7
_GROUPS = 64
_ONE_SIDED = 0.2  # the weight of a neighbour that does not return the choice; a mutual one has 1


@dataclass(frozen=True)
class Graph:
    neighbours: NDArray[np.uint32]
    """(n, k). A link counts in both directions."""
    weights: Floats
    """(n, k), the links' entries in reach S."""

    @classmethod
    def of(cls, points: Floats) -> Self:
        """For at least two unit vectors, (n, d). Few points get few neighbours each."""
        size = len(points)
        count = min(_NEIGHBOURS, size - 1, max(2, isqrt(size // 2)))
        everything = points @ points.T
        floors = np.sort(_peaks(everything))[:, -count - 1].copy()
        neighbours, cosines = _nearest(everything, floors, count)
        mutual = cosines >= cosines[:, -1][neighbours]
        weights = np.maximum(cosines, 0) ** _SHARPNESS / np.arange(1, count + 1) ** _RANK_DECAY
        weights *= np.where(mutual, 0.5, _ONE_SIDED)  # a mutual link is listed from both ends
        degrees = weights.sum(axis=1) + np.bincount(neighbours.ravel(), weights.ravel(), size)
        roots = np.sqrt(degrees + 1e-12)
        weights *= _REACH / (roots[:, None] * roots[neighbours])
        return cls(neighbours, weights.astype(np.float32))

    def diffuse(self, seeds: Floats) -> Floats:
        """For what is put in at each point, (n,), what settles at each."""
        return _spread(self.neighbours, self.weights, seeds, _ROUNDS)


@njit(cache=True, nogil=True)
def _peaks(cosines: Floats) -> Floats:
    """(n, _GROUPS): each row's highest entry in every group of columns, for a symmetric matrix.

    The k-th highest peak is a floor for the row's k highest entries, which spares most sorting.
    """
    peaks = np.full((_GROUPS, len(cosines)), -np.inf, np.float32)
    for j in range(len(cosines)):
        group, column = peaks[j % _GROUPS], cosines[j]
        for i in range(len(column)):
            group[i] = column[i] if column[i] > group[i] else group[i]
    return peaks.T


@njit(cache=True, nogil=True)
def _nearest(cosines: Floats, floors: Floats, count: int) -> tuple[NDArray[np.uint32], Floats]:
    """Each row's `count` highest entries off the diagonal, falling, and their columns."""
    columns = np.zeros((len(cosines), count), np.uint32)
    highest = np.full((len(cosines), count), -np.inf, np.float32)
    for i, row in enumerate(cosines):
        lowest = floors[i] - np.float32(1e-6)
        for j in range(len(row)):
            cosine = row[j]
            if cosine > lowest and j != i:
                place = count - 1
                while place > 0 and highest[i, place - 1] < cosine:
                    highest[i, place] = highest[i, place - 1]
                    columns[i, place] = columns[i, place - 1]
                    place -= 1
                highest[i, place], columns[i, place] = cosine, j
                lowest = max(lowest, highest[i, -1])
    return columns, highest


@njit(cache=True, nogil=True, fastmath=True)
def _spread(neighbours: NDArray[np.uint32], weights: Floats, seeds: Floats, rounds: int) -> Floats:
    settled = seeds
    for _ in range(rounds):
        after = seeds.copy()
        for i in range(len(seeds)):
            gathered = np.float32(0)
            for rank in range(neighbours.shape[1]):
                j = neighbours[i, rank]
                gathered += weights[i, rank] * settled[j]
                after[j] += weights[i, rank] * settled[i]
            after[i] += gathered
        settled = after
    return settled
