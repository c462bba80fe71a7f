"""Gaussians of local descriptors: as a vector, as stored bytes, and their divergence."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Gaussian:
    mean: NDArray[np.float64]
    covariance: NDArray[np.float64]


def embed(gaussian: Gaussian) -> NDArray[np.float32]:
    values, vectors = np.linalg.eigh(gaussian.covariance)
    log = (vectors * np.log(values)) @ vectors.T
    rows, columns = np.triu_indices(len(log))
    flat = np.concatenate(
        [gaussian.mean, log[rows, columns] * np.where(rows == columns, 1, 2**0.5)]
    )
    return np.asarray(np.sign(flat) * np.sqrt(np.abs(flat)), np.float32)


def pack(gaussians: Sequence[Gaussian]) -> bytes:
    sizes = [len(gaussian.mean) for gaussian in gaussians]
    means = np.concatenate([gaussian.mean for gaussian in gaussians])
    factors = [np.linalg.cholesky(g.covariance)[np.tril_indices(len(g.mean))] for g in gaussians]
    return b"".join(
        [
            np.array([len(sizes), *sizes], "<i4").tobytes(),
            means.astype("<f4").tobytes(),
            np.concatenate(factors).astype("<f2").tobytes(),
        ]
    )


def unpack(detail: bytes) -> list[Gaussian]:
    count = int(np.frombuffer(detail, "<i4", 1)[0])
    sizes = np.frombuffer(detail, "<i4", count, 4)
    means = np.frombuffer(detail, "<f4", sizes.sum(), 4 + 4 * count).astype(np.float64)
    factors = np.frombuffer(detail, "<f2", offset=4 * (1 + count + len(means)))
    gaussians = []
    for size in sizes:
        factor = np.zeros((size, size))
        factor[np.tri(size, dtype=bool)] = factors[: size * (size + 1) // 2]
        gaussians.append(Gaussian(means[:size], factor @ factor.T))
        means, factors = means[size:], factors[size * (size + 1) // 2 :]
    return gaussians


def symmetric_kl(query: bytes, others: Sequence[bytes]) -> NDArray[np.float64]:
    total = np.zeros(len(others))
    for index, other in enumerate(others):
        for a, b in zip(unpack(query), unpack(other), strict=True):
            u = a.mean - b.mean
            p, q = np.linalg.inv(a.covariance), np.linalg.inv(b.covariance)
            total[index] += (
                u @ (p + q) @ u + np.sum(p * b.covariance + q * a.covariance)
            ) / 2 - len(u)
    return np.maximum(total, 0)
