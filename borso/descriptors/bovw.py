"""The bag of visual words: k-means, hard assignment, average pooling."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from borso.arrays import Floats, pack_arrays, read_arrays
from borso.descriptors import dictionary
from borso.descriptors.contract import Encoding, Pixels, Preparation
from borso.descriptors.grid import Grid, regions
from borso.descriptors.local import Described, describe

WORDS = 1024


@dataclass(frozen=True)
class Vocabulary:
    axes: Floats
    """(local dimension, components), or empty without PCA."""
    words: Floats
    """(words, components)."""


def learn(sample: Floats, words: int, components: int | None = None, seed: int = 0) -> Vocabulary:
    axes = dictionary.principal_axes(sample, components)
    return Vocabulary(axes, dictionary.cluster(dictionary.project(sample, axes), words, seed))


def histogram(described: Described, grid: Grid, vocabulary: Vocabulary) -> Floats:
    """Return each word's share of the patches, region after region. Each region sums to 1."""
    words = vocabulary.words
    half_squares = (words * words).sum(axis=1) / 2
    counts = np.zeros((grid.cells, len(words)))
    for tile, descriptors in described:
        closeness = dictionary.project(dictionary.joined(descriptors), vocabulary.axes) @ words.T
        closeness -= half_squares
        counts[tile.cell] += np.bincount(closeness.argmax(axis=1), minlength=len(words))
    counts = regions(counts)
    return np.asarray(counts / counts.sum(axis=1, keepdims=True).clip(1), np.float32).ravel()


def intersections(queries: Floats, histograms: Floats) -> NDArray[np.float64]:
    """Return the sum of the smaller shares, (queries, histograms)."""
    from scipy.spatial.distance import cdist

    # min(a, b) = (a + b - |a - b|) / 2
    sums = queries.sum(axis=1)[:, None] + histograms.sum(axis=1)
    return np.asarray((sums - cdist(queries, histograms, "cityblock")) / 2)


@dataclass(frozen=True)
class BagOfWords:
    vocabulary: Vocabulary
    grid: Grid

    def encode(self, pixels: Pixels) -> Encoding:
        shares = histogram(
            describe(pixels, dictionary.LOCAL, self.grid), self.grid, self.vocabulary
        )
        # The cosine of the roots is the Hellinger kernel, a close relative of intersection.
        return Encoding(np.sqrt(shares / shares.sum()).astype(np.float16))


def prepare(name: str, preparation: Preparation) -> bytes:
    sample = dictionary.archive_sample(name, preparation)
    return pack_arrays(vars(learn(sample, WORDS, dictionary.COMPONENTS)))


def load(name: str, parameters: bytes, models: Path) -> BagOfWords:
    return BagOfWords(Vocabulary(**read_arrays(parameters)), dictionary.grid_of(name))
