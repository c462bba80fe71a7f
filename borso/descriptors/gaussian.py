"""Gaussians of local descriptors: as a vector, as stored bytes, and their divergence."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy import float32, float64
from numpy.typing import NDArray

from borso.descriptors.lanes import LANES, from_halves, kernel, load, spread, store, total

_PANEL = 4 * LANES


@dataclass(frozen=True)
class Gaussian:
    mean: NDArray[float64]
    covariance: NDArray[float64]


def logarithm(covariance: NDArray[float64]) -> NDArray[float64]:
    """Return log C, the projection to the tangent space at the identity."""
    values, vectors = np.linalg.eigh(covariance)
    return np.asarray((vectors * np.log(values)) @ vectors.T)


def triangle(symmetric: NDArray[float64]) -> NDArray[float64]:
    """Return the upper triangle, weighted so that its length is the matrix's Frobenius norm."""
    positions, weights = _upper_triangle(len(symmetric))
    return symmetric.take(positions) * weights


def signed_root(values: NDArray[float64]) -> NDArray[float64]:
    return np.asarray(np.copysign(np.sqrt(np.abs(values)), values))


def embed(gaussian: Gaussian) -> NDArray[float64]:
    """Return the paper's vector: the mean, then log C, under a signed square root."""
    return signed_root(np.concatenate([gaussian.mean, triangle(logarithm(gaussian.covariance))]))


@cache
def _upper_triangle(size: int) -> tuple[NDArray[np.intp], NDArray[float64]]:
    rows, columns = np.triu_indices(size)
    return rows * size + columns, np.where(rows == columns, 1, np.sqrt(2))


def pack(gaussians: Sequence[Gaussian]) -> bytes:
    """Store the count and the sizes, the means, then the rows of the Cholesky factors.

    Rounding a factor to float16 moves the divergence by 0.05%; rounding a covariance can ruin it.
    """
    sizes = [len(gaussian.mean) for gaussian in gaussians]
    factors = [np.linalg.cholesky(g.covariance)[np.tri(len(g.mean), dtype=bool)] for g in gaussians]
    arrays = [
        np.array([len(sizes), *sizes], "<i4"),
        np.concatenate([gaussian.mean for gaussian in gaussians]).astype("<f4"),
        np.concatenate(factors).astype("<f2"),
    ]
    return b"".join(array.tobytes() for array in arrays)


def symmetric_kl(query: bytes, others: Sequence[bytes]) -> NDArray[float64]:
    """Return the symmetric Kullback-Leibler divergence to each other, summed over the Gaussians.

    With C = L L' and u the difference of the means, twice the divergence is
    |L1^-1 [L2 u]|^2 + |L2^-1 [L1 u]|^2 - 2d, which needs only triangular solves.
    """
    count = int(np.frombuffer(query, "<i4", 1)[0])
    sizes = np.frombuffer(query, "<i4", count, 4)
    means_start = 4 * (1 + count)
    factors_start = means_start + 4 * int(sizes.sum())
    expected = factors_start + int(sizes @ (sizes + 1))
    details = [query, *others]
    if any(len(each) != expected or not each.startswith(query[:means_start]) for each in details):
        raise ValueError("These Gaussians do not come from one descriptor.")

    # The last row of a factor is read in whole registers.
    spare = bytes(2 * LANES)
    stored = np.frombuffer(b"".join([*details, spare]), np.uint8)
    rows = stored[: -len(spare)].reshape(len(details), expected)
    means = rows[:, means_start:factors_start].copy().view("<f4")
    starts = (np.arange(len(details)) * expected + factors_start) // 2

    twice = np.zeros(len(others))
    for size, mean in zip(sizes.tolist(), np.split(means, sizes.cumsum()[:-1], 1), strict=True):
        scratch = np.zeros((3, size, -(-size // _PANEL) * _PANEL + LANES), float32)
        _add_divergences(stored.view("<i2"), starts, mean[1:] - mean[0], scratch, twice)
        starts += size * (size + 1) // 2
    return np.maximum(twice / 2, 0)


@kernel
def _add_divergences(
    halves: NDArray[np.int16],
    starts: NDArray[np.int64],
    shifts: NDArray[float32],
    scratch: NDArray[float32],
    twice: NDArray[float64],
) -> None:
    query, other, solved = scratch[0], scratch[1], scratch[2]
    size, stride = query.shape
    for index in range(len(starts)):
        factor = other if index else query
        for i in range(size):
            for j in range(0, i + 1, LANES):
                row = from_halves(load(halves, starts[index] + i * (i + 1) // 2 + j))
                store(factor, i * stride + j, row)
            store(factor, i * stride + i + 1, spread(float32(0)))
        if index:
            twice[index - 1] += (
                _solved_square(query, other, shifts[index - 1], solved)
                + _solved_square(other, query, shifts[index - 1], solved)
                - 2 * size
            )


@kernel
def _solved_square(
    left: NDArray[float32],
    right: NDArray[float32],
    shift: NDArray[float32],
    solved: NDArray[float32],
) -> float:
    """Return |left^-1 [right shift]|^2 for lower triangular matrices, by forward substitution.

    The solution is triangular too, which saves two thirds of what BLAS would compute.
    """
    size, stride = left.shape
    result = 0.0
    for start in range(0, size, _PANEL):
        squares = spread(float32(0))
        for i in range(start, size):
            at = i * stride + start
            a, b = load(right, at), load(right, at + LANES)
            c, d = load(right, at + 2 * LANES), load(right, at + 3 * LANES)
            for k in range(start, i):
                weight, known = spread(left[i, np.uintp(k)]), k * _PANEL
                a = a - weight * load(solved, known)
                b = b - weight * load(solved, known + LANES)
                c = c - weight * load(solved, known + 2 * LANES)
                d = d - weight * load(solved, known + 3 * LANES)
            scale = spread(float32(1) / left[i, i])
            a, b, c, d = a * scale, b * scale, c * scale, d * scale
            store(solved, i * _PANEL, a)
            store(solved, i * _PANEL + LANES, b)
            store(solved, i * _PANEL + 2 * LANES, c)
            store(solved, i * _PANEL + 3 * LANES, d)
            squares = squares + (a * a + b * b + c * c + d * d)
        result += total(squares)
    for i in range(size):
        value = shift[i]
        for k in range(i):
            value -= left[i, k] * solved[0, k]
        solved[0, i] = value / left[i, i]
        result += solved[0, i] * solved[0, i]
    return result
