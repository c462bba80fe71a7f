"""Which images are worth scoring exactly."""

from math import log2
from typing import Any

import numpy as np
from numpy.typing import NDArray

from borso.arrays import Floats, Ids
from borso.search.exact import Metric, best, unit
from borso.search.index import Selection
from borso.search.projection import AXES, toward

SKL_SHORTLIST = 200


def shortlist_size(size: int, wanted: int, dimension: int) -> int:
    """How many candidates, of `size` images, hold nearly all of the exact best `wanted`."""
    per_doubling = 25 if dimension <= 8 * AXES else 140  # a code misses more of a long vector
    return wanted + max(wanted // 2, round(80 + per_doubling * log2(max(size / 5000, 1))))


def near_picture(selection: Selection, vector: NDArray[Any], metric: Metric, count: int) -> Ids:
    """The `count` images whose codes promise to be nearest to a picture's vector, best first."""
    (code,), (length,) = selection.index.projection.encode(vector[None])
    scan = selection.scan(toward(code))
    gaps = code[AXES] - 2 * scan.products
    if metric == "l2":
        gaps = (length - scan.lengths) ** 2 + length * scan.lengths * gaps
    return scan.ids[best(-gaps, count)]


def near_words(selection: Selection, vector: NDArray[Any], count: int) -> Ids:
    ids, scores = linear_scores(selection, unit(vector))
    return ids[best(scores, count)]


def linear_scores(selection: Selection, weights: NDArray[Any]) -> tuple[Ids, Floats]:
    """Every image's id and, roughly, `weights @ unit(its vector)`.

    All cells are read: words and models lie in none of them, so no cell is safe to pass over.
    """
    probe, constant = selection.index.projection.linear(weights)
    scan = selection.scan(probe, budget=selection.size)
    return scan.ids, scan.products + np.float32(constant)
