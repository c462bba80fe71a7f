"""Choosing a few images: for their visual variety, or by lot."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from borso.arrays import Ids
from borso.search.exact import unit

_CANDIDATES = 10_000
_MOST_VALUES = 512
_ONE_AT_A_TIME = 128  # later rows are drawn several at once, which spares passes over the rest


def candidates_among(total: int, count: int, rng: np.random.Generator) -> Ids:
    """The positions that a sample of `count` is chosen from."""
    return rng.permutation(total)[: max(_CANDIDATES, count)]


def compared_values(dimension: int, rng: np.random.Generator) -> Ids:
    """The few of a vector's values that are enough to tell near from far."""
    return np.sort(rng.permutation(dimension)[:_MOST_VALUES])


def varied_sample(vectors: NDArray[Any], count: int, seed: int = 0) -> Ids:
    """The positions of up to `count` different rows of `vectors`, (n, dimension).

    This is k-means++ seeding: a row's chance grows with its squared distance from the rows already
    chosen, so rare looks are included and copies come last. Every prefix is itself a varied sample.
    """
    rng = np.random.default_rng(seed)
    candidates = candidates_among(len(vectors), count, rng)
    chosen = np.zeros(max(0, min(count, len(candidates))), np.int64)
    if not len(chosen):
        return chosen
    points = unit(vectors[np.ix_(candidates, compared_values(vectors.shape[1], rng))])
    squares = np.vecdot(points, points)
    gaps = np.full(len(points), np.inf)
    last, drawn = chosen[:1], 1
    while drawn < len(chosen):
        distances = squares + (squares[last, None] - 2 * (points[last] @ points.T)).min(axis=0)
        gaps = np.minimum(gaps, np.maximum(distances, 1e-9))  # a copy can still be drawn, last
        gaps[last] = 0
        last = chosen[drawn : drawn + max(1, drawn // _ONE_AT_A_TIME)]
        last[:] = rng.choice(len(gaps), len(last), replace=False, p=gaps / gaps.sum())
        drawn += len(last)
    return candidates[chosen]


def steady_lots(ids: Ids) -> NDArray[np.float64]:
    """From 0 to 1, evenly, by the id alone: a sample drawn by lot hardly changes as ids come."""
    return (ids.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(11)) / 2.0**53
