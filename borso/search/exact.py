"""Exact products and distances between a query and float16 rows, without widening the rows."""

from typing import Any, Literal

import numpy as np
from numba import njit
from numpy.typing import NDArray

from borso.arrays import Floats, Halves, Ids

Metric = Literal["cosine", "l2"]

TINY = np.float32(1e-12)
"""Keeps a vector of zeros from dividing by zero."""

_RUN = 2048  # values summed in float32 before they join a float64 total


def widen(rows: NDArray[Any]) -> Floats:
    """A float32 copy of `rows`, several times as fast as NumPy's cast from float16."""
    if rows.dtype != np.float16:
        return rows.astype(np.float32)
    wide = np.empty(rows.shape, np.float32)
    _widen(_bits(rows).reshape(-1), wide.reshape(-1))
    return wide


def unit(vectors: NDArray[Any]) -> Floats:
    """Each vector along the last axis at length 1; a vector of zeros stays as it is."""
    wide = widen(vectors)
    wide /= np.maximum(lengths(wide), TINY)[..., None]
    return wide


def lengths(vectors: Floats) -> Floats:
    found: Floats = np.sqrt(np.vecdot(vectors, vectors))
    return found


def products(rows: Halves, query: NDArray[Any]) -> Floats:
    """`rows @ query` for rows (n, dimension) and a query (dimension,)."""
    return np.asarray(_sums(*_operands(rows, query), 0.0)[0], np.float32)


def similarities(rows: Halves, query: NDArray[Any], metric: Metric) -> NDArray[np.float64]:
    """Each row's cosine with the query, or its negated Euclidean distance: higher is closer."""
    bits, wide = _operands(rows, query)
    if metric == "l2":
        return np.asarray(0.0 - np.sqrt(_sums(bits, wide, 1.0)[1]))
    dots, squares = _sums(bits, unit(wide), 0.0)
    cosines: NDArray[np.float64] = np.clip(dots / np.maximum(np.sqrt(squares), TINY), -1, 1)
    return cosines


def best(scores: NDArray[Any], count: int) -> Ids:
    """Where the `count` highest scores are, best first; ties go to the earlier position."""
    kept = np.arange(len(scores))
    if 0 < count < len(scores):
        kept = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
    return kept[np.argsort(-scores[kept], kind="stable")[:count]]


def _bits(rows: Halves) -> NDArray[np.uint16]:
    """Numba has no float16. Always read-only, so that each loop is compiled once."""
    bits = np.ascontiguousarray(rows, np.float16).view(np.uint16)
    bits.flags.writeable = False
    return bits


def _operands(rows: Halves, query: NDArray[Any]) -> tuple[NDArray[np.uint16], Floats]:
    if rows.ndim != 2 or query.shape != rows.shape[1:]:
        raise ValueError(f"Rows of shape {rows.shape} do not fit a query of shape {query.shape}.")
    return _bits(rows), widen(query)


@njit(cache=True, nogil=True, inline="always")
def _value(half: np.uint16) -> np.float32:
    """By integer arithmetic, which vectorises even on processors without F16C."""
    size = np.int32(half & 0x7FFF)
    normal = np.int32((size << 13) + (112 << 23))
    subnormal = np.float32(np.float32(size) * np.float32(2.0**-24)).view(np.int32)
    magnitude = normal if size >= 0x400 else subnormal
    return np.int32(magnitude | (np.int32(half & 0x8000) << 16)).view(np.float32)


@njit(cache=True, nogil=True)
def _widen(bits: NDArray[np.uint16], wide: Floats) -> None:
    for i in range(len(bits)):
        wide[i] = _value(bits[i])


@njit(cache=True, nogil=True, fastmath=True)
def _sums(bits: NDArray[np.uint16], query: Floats, shift: float) -> NDArray[np.float64]:
    """(2, n): each row x's x'query and |x - shift query|^2."""
    sums = np.zeros((2, len(bits)))
    factor = np.float32(shift)
    for row in range(len(bits)):
        for start in range(0, len(query), _RUN):
            halves, part = bits[row, start : start + _RUN], query[start : start + _RUN]
            dot, square = np.float32(0), np.float32(0)
            for i in range(len(part)):
                value = _value(halves[i])
                gap = value - factor * part[i]
                dot += value * part[i]
                square += gap * gap
            sums[0, row] += dot
            sums[1, row] += square
    return sums
