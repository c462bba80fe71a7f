"""Choosing a few images that show a collection's visual variety."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from borso.search.exact import Ids, unit

_CANDIDATES_PER_PICK = 20
_FEWEST_CANDIDATES = 10_000
_MOST_VALUES = 512


def varied_sample(vectors: NDArray[Any], count: int, seed: int = 0) -> Ids:
    """The positions of up to `count` different rows of `vectors`, (n, dimension).

    This is k-means++ seeding: a row's chance grows with its squared distance from the rows already
    chosen, so rare looks are included and copies come last. Every prefix is itself a varied sample.
    """
    rng = np.random.default_rng(seed)
    candidates = rng.permutation(len(vectors))
    candidates = candidates[: max(_CANDIDATES_PER_PICK * count, _FEWEST_CANDIDATES)]
    chosen = np.zeros(max(0, min(count, len(candidates))), np.int64)
    if not len(chosen):
        return chosen
    columns = np.sort(rng.permutation(vectors.shape[1])[:_MOST_VALUES])
    points = unit(vectors[np.ix_(candidates, columns)])
    squares = np.vecdot(points, points)
    gaps = np.full(len(points), np.inf)
    for turn in range(1, len(chosen)):
        last = chosen[turn - 1]
        distances = squares + squares[last] - 2 * (points @ points[last])
        gaps = np.minimum(gaps, np.maximum(distances, 1e-9))  # a copy can still be drawn, last
        gaps[last] = 0
        chosen[turn] = rng.choice(len(gaps), p=gaps / gaps.sum())
    return candidates[chosen]
