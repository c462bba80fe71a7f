"""A flat map of a collection, on which images that look alike lie together.

Each image is drawn toward its nearest neighbours and pushed from random others, under the kernel
1 / (1 + d^2). This is the negative sampling of LargeVis and UMAP, which takes linear time.
"""

import faiss
import numpy as np
from numba import njit

from borso.arrays import Floats, Ids
from borso.search.exact import TINY, unit
from borso.search.projection import AXES

_NEIGHBOURS = 8
_EPOCHS = 150
_PUSHES = 5
_LONGEST_MOVE = 4.0


def lay_out(codes: Floats) -> Floats:
    """Places (n, 2) in the unit square for codes (n, CODE_SIZE). Equal codes give equal maps."""
    if len(codes) < 2:
        return np.full((len(codes), 2), 0.5, np.float32)
    points = unit(codes[:, :AXES] - codes[:, :AXES].mean(axis=0))
    neighbours = faiss.knn(points, points, min(_NEIGHBOURS + 1, len(points)))[1]
    rng = np.random.default_rng(0)
    widest = np.linalg.eigh(points.T @ points)[1][:, -2:]
    places = (20 * points @ widest + rng.normal(0, 0.1, (len(points), 2))).astype(np.float32)
    for epoch in range(_EPOCHS):
        strangers = rng.integers(len(points), size=neighbours.size + _PUSHES * len(points))
        _settle(places, neighbours, strangers, 1 - epoch / _EPOCHS)
    return _into_square(places)


def _into_square(places: Floats) -> Floats:
    """A few far outliers are drawn in to the margin, so that they do not shrink all the rest."""
    low, high = np.quantile(places, [0.01, 0.99], axis=0)
    centred = (places - (low + high) / 2) / max((high - low).max() / 2, TINY)
    inner = np.clip(centred, -1, 1)
    square: Floats = (0.5 + 0.45 * inner + 0.05 * np.tanh(9 * (centred - inner))).astype(np.float32)
    return square


@njit(cache=True, nogil=True, fastmath=True)
def _settle(places: Floats, neighbours: Ids, strangers: Ids, step: float) -> None:
    count, width = neighbours.shape
    for i in range(count):
        for rank in range(width):
            j = neighbours[i, rank]
            dx, dy = places[j, 0] - places[i, 0], places[j, 1] - places[i, 1]
            pull = step / (1 + dx * dx + dy * dy)
            places[i, 0] += pull * dx
            places[i, 1] += pull * dy
            places[j, 0] -= pull * dx
            places[j, 1] -= pull * dy
            for turn in range(_PUSHES):
                k = strangers[i * width + rank + turn * count]
                dx, dy = places[i, 0] - places[k, 0], places[i, 1] - places[k, 1]
                square = dx * dx + dy * dy
                push = 2 / ((0.01 + square) * (1 + square))
                places[i, 0] += step * min(max(push * dx, -_LONGEST_MOVE), _LONGEST_MOVE)
                places[i, 1] += step * min(max(push * dy, -_LONGEST_MOVE), _LONGEST_MOVE)
