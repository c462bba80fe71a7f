"""Seeded vectors shaped like descriptors: far from the origin, in clusters, of unequal lengths."""

import numpy as np

from borso.search.index import Index
from borso.search.projection import fit
from borso.search.snapshot import Rows, Snapshot


def clustered(count, dimension=400, clusters=8, seed=0, noise=1.0):
    """Float16 rows, and each row's cluster. The seed draws the rows; the clusters stay the same."""
    fixed, rng = np.random.default_rng(dimension), np.random.default_rng(seed)
    spreads = np.arange(1, dimension + 1) ** -0.6
    rotation = np.linalg.qr(fixed.normal(size=(dimension, dimension)))[0]
    centres = fixed.normal(size=(clusters, dimension))
    labels = np.arange(count) % clusters
    offsets = (centres[labels] + noise * rng.normal(size=(count, dimension))) * spreads @ rotation
    return ((0.25 + offsets) * rng.uniform(0.7, 1.4, (count, 1))).astype(np.float16), labels


def snapshot_of(rows, ids=None):
    ids = np.arange(len(rows)) if ids is None else ids
    projection = fit(rows[:600])
    return Snapshot.divide(projection, Rows.encode(projection, ids, rows))


def index_of(rows, ids=None):
    return Index.of(snapshot_of(rows, ids))


def brute_force(rows, query, metric="cosine"):
    """Each row's score, in float64 and by NumPy alone."""
    rows, query = rows.astype(float), query.astype(float)
    if metric == "l2":
        return -np.linalg.norm(rows - query, axis=1)
    return rows @ query / np.linalg.norm(rows, axis=1) / np.linalg.norm(query)
