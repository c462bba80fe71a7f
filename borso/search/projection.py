"""Short codes that stand in for stored vectors while a shortlist is drawn up.

A vector x has a length |x| and a direction u = x / |x|. With m the mean direction of a sample and P
its principal axes, a = u - m is the offset and P a its coordinates. A code is those coordinates
followed by |a|^2, which includes the squared residual that the axes miss. For two images

    |u - v|^2 = |a|^2 + |b|^2 - 2 a'b,   a'b ~ (P a)'(P b),

so nearness by cosine is one inner product between a code and `toward(other code)`, and

    |x - y|^2 = (|x| - |y|)^2 + |x| |y| |u - v|^2

gives Euclidean distances from the same codes and the lengths.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from borso.arrays import Floats, Halves
from borso.search.exact import TINY, lengths, products, widen

CODE_SIZE = 256
AXES = CODE_SIZE - 1

_LARGEST_SAMPLE = 2048
_SAMPLE_BYTES = 256 * 2**20
_COLUMNS = 2048  # widened at a time, so that no float32 copy of a sample or of the axes exists


@dataclass(frozen=True)
class Projection:
    mean: Floats
    """(dimension,), the sample's mean direction."""
    axes: Halves
    """(at most AXES, dimension), orthonormal, by falling variance."""
    spreads: Floats
    """(AXES,), the sample's standard deviation along each axis; 0 past the last axis."""

    def encode(self, vectors: NDArray[Any]) -> tuple[Floats, Floats]:
        """The codes, (n, CODE_SIZE), and the lengths, (n,), of vectors (n, dimension)."""
        offsets = widen(vectors)
        sizes = lengths(offsets)
        offsets /= np.maximum(sizes, TINY)[:, None]
        offsets -= self.mean
        codes = self._coordinates(offsets)
        # 1 - 2 m'u + |m|^2 is |a|^2 for a direction, and gives a vector of zeros cosine 0.
        codes[:, AXES] = np.vecdot(offsets, offsets) + (sizes == 0)
        return codes, sizes

    def linear(self, weights: NDArray[Any]) -> tuple[Floats, float]:
        """A probe and a constant such that weights'u ~ probe'code + constant.

        The weights are not centred: words and models lie far from the pictures' mean.
        """
        wide = widen(weights)
        return self._coordinates(wide[None])[0], float(wide @ self.mean)

    def _coordinates(self, rows: Floats) -> Floats:
        codes = np.zeros((len(rows), CODE_SIZE), np.float32)
        found = codes[:, : len(self.axes)]
        if len(rows) == 1:
            found[0] = products(self.axes, rows[0])
        else:
            for columns in _blocks(len(self.mean)):
                found += rows[:, columns] @ widen(self.axes[:, columns]).T
        return codes


def toward(codes: Floats) -> Floats:
    """Probes whose product with another code is (|a|^2 - |u - v|^2) / 2: higher is closer."""
    probes = codes.copy()
    probes[..., AXES] = -0.5
    return probes


def sample_size(dimension: int) -> int:
    """How many vectors a projection is worth fitting on."""
    return max(2 * CODE_SIZE, min(_LARGEST_SAMPLE, _SAMPLE_BYTES // (2 * dimension)))


def fit(sample: Halves) -> Projection:
    """Principal axes of the directions in `sample`, (n, dimension)."""
    count, dimension = sample.shape
    if not count:
        return Projection(np.empty(0, np.float32), sample, np.zeros(AXES, np.float32))
    sizes = np.array([lengths(widen(row)) for row in sample])
    scales = np.where(sizes > 0, 1 / np.maximum(sizes, TINY), 0).astype(np.float32)[:, None]
    mean = np.empty(dimension, np.float32)

    def offsets(columns: slice) -> Floats:
        block = widen(sample[:, columns])
        block *= scales
        mean[columns] = block.mean(axis=0)
        block -= mean[columns]
        return block

    if dimension <= count:
        whole = offsets(slice(None))
        variances, vectors = _leading(whole.T @ whole)
        axes = vectors.T.astype(np.float16, order="C")
    else:  # the Gram matrix has the same eigenvalues and is the smaller
        gram = np.zeros((count, count), np.float32)
        for block in map(offsets, _blocks(dimension)):
            gram += block @ block.T
        variances, vectors = _leading(gram)
        mixtures = np.ascontiguousarray((vectors / np.sqrt(variances)).T)
        axes = np.empty((len(mixtures), dimension), np.float16)
        for columns in _blocks(dimension):
            axes[:, columns] = mixtures @ offsets(columns)
    spreads = np.zeros(AXES, np.float32)
    spreads[: len(variances)] = np.sqrt(variances / count)
    return Projection(mean, axes, spreads)


def _leading(scatter: Floats) -> tuple[Floats, Floats]:
    """The largest eigenvalues that stand clear of rounding, and their vectors as columns."""
    values, vectors = np.linalg.eigh(scatter)
    kept = np.flatnonzero(values > max(values[-1] * 1e-5, 1e-9))[::-1][:AXES]
    return values[kept], vectors[:, kept]


def _blocks(dimension: int) -> Iterator[slice]:
    return (slice(start, start + _COLUMNS) for start in range(0, dimension, _COLUMNS))
