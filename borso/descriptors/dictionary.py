"""What the bag of words and the Fisher vector share: a sample, its PCA and k-means."""

from collections.abc import Iterable

import numpy as np

from borso.arrays import Floats
from borso.descriptors.contract import Pixels, Preparation
from borso.descriptors.grid import Grid
from borso.descriptors.local import describe
from borso.errors import Conflict

LOCAL = "opponent-sift"
COMPONENTS = 64
SAMPLE_PICTURES = 50
_LEAST_PICTURES = 5
SAMPLE_DESCRIPTORS = 60_000


def grid_of(name: str) -> Grid:
    """The presets' grid: the area and step of Penatti et al."""
    return Grid(area=100_000, step=4, pyramid=name.endswith("-pyramid"))


def joined(descriptors: Floats) -> Floats:
    """Put a patch's channels side by side: (channels, n, d) to (n, channels d)."""
    return descriptors.swapaxes(0, 1).reshape(descriptors.shape[1], -1)


def draw(
    pictures: Iterable[Pixels], local: str, grid: Grid, per_picture: int, seed: int = 0
) -> Floats:
    """Draw up to that many descriptors at random from each picture, (n, channels d)."""
    random = np.random.default_rng(seed)
    drawn = []
    for pixels in pictures:
        found = np.concatenate([values for _, values in describe(pixels, local, grid)], axis=1)
        drawn.append(joined(found[:, random.permutation(found.shape[1])[:per_picture]]))
    return np.concatenate(drawn)


def archive_sample(name: str, preparation: Preparation) -> Floats:
    """Draw evenly from a varied few of the archive's pictures."""
    pictures = list(preparation.sample(SAMPLE_PICTURES))
    if len(pictures) < _LEAST_PICTURES:
        raise Conflict(
            f"{name} learns its dictionary from the archive, which needs at least "
            f"{_LEAST_PICTURES} different images and has {len(pictures)}. Import images first."
        )
    drawn = []
    for done, pixels in enumerate(pictures):
        preparation.progress("Learning the dictionary", done, len(pictures))
        drawn.append(
            draw([pixels], LOCAL, grid_of(name), SAMPLE_DESCRIPTORS // len(pictures), done)
        )
    return np.concatenate(drawn)


def principal_axes(sample: Floats, components: int | None) -> Floats:
    """Return (dimension, components), or no columns where descriptors are to stay as they are."""
    if components is None or components >= sample.shape[1]:
        return np.empty((sample.shape[1], 0), np.float32)
    _, axes = np.linalg.eigh(np.cov(sample, rowvar=False, dtype=np.float32))
    return np.ascontiguousarray(axes[:, ::-1][:, :components], np.float32)


def project(descriptors: Floats, axes: Floats) -> Floats:
    return descriptors @ axes if axes.size else descriptors


def cluster(points: Floats, count: int, seed: int) -> Floats:
    """Return the k-means centres, (count, dimension)."""
    import faiss

    # Blank patches are all one point. Seeds that fell there would never part.
    distinct = points[np.sort(np.unique(points @ np.sqrt(np.arange(points.shape[1]) + 2), True)[1])]
    if len(distinct) < count:
        raise Conflict(
            f"These images have too little detail for a dictionary of {count} entries. "
            "Add more images, or more varied ones."
        )
    means = faiss.Kmeans(points.shape[1], count, niter=15, seed=seed, min_points_per_centroid=1)
    means.train(distinct)
    return np.asarray(means.centroids, np.float32)
