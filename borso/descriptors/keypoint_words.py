"""Shortening SIFT descriptors, and filing them under words.

A *look* is a RootSIFT descriptor (Arandjelović and Zisserman, 2012) reduced by PCA to bytes. Its
*code* is a word, which is a pair of centres, one for each half of the look, and 8 bytes that say
where it lies from that word (Babenko and Lempitsky's inverted multi-index, 2012).
"""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

import cv2
import faiss
import numpy as np
from numpy.typing import NDArray

from borso.arrays import pack_arrays, read_arrays

DIMENSION = 48
WORDS = 512**2
CODE_BYTES = 3 + 8
_STEPS_PER_UNIT = 220

# Mirroring a patch reverses SIFT's 4 rows of cells, and the sense of its 8 directions.
_MIRROR = np.arange(128).reshape(4, 4, 8)[::-1, :, -np.arange(8)].ravel()


@dataclass(frozen=True)
class Vocabulary:
    mean: NDArray[np.float32]
    """(128,)"""
    axes: NDArray[np.float32]
    """(128, DIMENSION)"""
    parities: NDArray[np.int8]
    """(DIMENSION,): 1 or -1, what mirroring multiplies a look by."""
    empty_index: NDArray[np.uint8]
    """A trained FAISS index, serialised."""

    def pack(self) -> bytes:
        return pack_arrays(asdict(self))

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        return cls(*read_arrays(packed).values())

    def looks(self, descriptors: NDArray[np.uint8]) -> NDArray[np.int8]:
        """From (count, 128) to (count, DIMENSION)."""
        projected = (_root(descriptors) - self.mean) @ self.axes
        return np.asarray(np.rint(projected).clip(-127, 127), np.int8)

    def codes(self, looks: NDArray[np.int8]) -> NDArray[np.uint8]:
        """From (count, DIMENSION) to (count, CODE_BYTES)."""
        return np.asarray(self._coder.sa_encode(looks.astype(np.float32)), np.uint8)

    def new_index(self) -> Any:
        return faiss.deserialize_index(self.empty_index)

    @cached_property
    def _coder(self) -> Any:
        return self.new_index()


def words_of(codes: NDArray[np.uint8]) -> NDArray[np.int64]:
    """FAISS begins each code with its word, lowest byte first."""
    return np.asarray(codes[:, :3] @ np.array([1, 1 << 8, 1 << 16]))


def learn_vocabulary(descriptors: NDArray[np.uint8]) -> Vocabulary:
    """From (count, 128) SIFT descriptors, taken together with their mirror images."""
    roots = _root(np.concatenate([descriptors, descriptors[:, _MIRROR]]))
    mean = roots.mean(axis=0, dtype=np.float64).astype(np.float32)
    # Adding the mirror's own matrix parts the axes that it keeps from those that it negates.
    values, vectors = np.linalg.eigh(np.cov(roots.T) + np.eye(128)[_MIRROR])
    parities = np.sign(values)
    strongest = np.argsort(parities - values)[:DIMENSION]
    # Dealt round like cards, so that each eighth of a look varies about as much as the others.
    dealt = strongest.reshape(-1, 8).T[[0, 3, 5, 6, 1, 2, 4, 7]].ravel()
    axes = (vectors[:, dealt] * _STEPS_PER_UNIT).astype(np.float32)

    index: Any = faiss.index_factory(DIMENSION, "IMI2x9,PQ8np")
    words: Any = faiss.downcast_index(index.quantizer)
    words.pq.cp.niter = index.pq.cp.niter = 8
    index.pq.cp.max_points_per_centroid = 100
    index.train((roots - mean) @ axes)
    return Vocabulary(mean, axes, parities[dealt].astype(np.int8), faiss.serialize_index(index))


def dead_leaves(seed: int, side: int = 256) -> NDArray[np.uint8]:
    """Draw shapes of every size over one another, which has the statistics of real pictures."""
    rng = np.random.default_rng(seed)
    canvas = np.full((2 * side, 2 * side), 128, np.uint8)
    for radius in 3 / np.sqrt(rng.uniform(1e-3, 1, 2500)):
        corners = rng.uniform(0, 2 * side, 2) + rng.normal(0, radius, (rng.integers(3, 9), 2))
        outline = cv2.convexHull(corners.astype(np.int32))
        shade = (int(rng.integers(256)),)
        if rng.random() < 0.15:
            cv2.polylines(canvas, [outline], False, shade, 2)
        else:
            cv2.fillConvexPoly(canvas, outline, shade)
    soft = cv2.GaussianBlur(canvas, (0, 0), rng.uniform(0.5, 2))
    return np.asarray(cv2.resize(soft, (side, side), interpolation=cv2.INTER_AREA), np.uint8)


def _root(descriptors: NDArray[np.uint8]) -> NDArray[np.float32]:
    totals = descriptors.sum(axis=1, keepdims=True, dtype=np.float32)
    return np.asarray(np.sqrt(descriptors / np.maximum(totals, 1)), np.float32)
