"""Which pictures share keypoints with a query: an inverted file in FAISS, and votes.

Each keypoint is filed under its word, as its code and a label. The label is its picture's
id, 4 bits of its scale and 4 of its angle: true matches all turn and grow alike, and others do
not (Jégou, Douze and Schmid's weak geometric consistency, 2008).
"""

import threading
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from typing import IO, Any, Self

import faiss
import numpy as np
from numpy.typing import NDArray

from borso.arrays import Floats, Ids, noticing_damage
from borso.descriptors.keypoint_words import WORDS, Vocabulary, words_of
from borso.descriptors.keypoints import STEPS_PER_OCTAVE, Records

_faiss: Any = faiss  # for what its type stubs leave out

_PROBES = 3
_NEIGHBOURS = 16
_RADIUS = 90  # between looks, whose length is about 140
_SIGMA = 45
_MOST_COMPARISONS = 4_000_000
_MOST_CANDIDATES = 500
_POSE_BITS = 8


@dataclass(frozen=True)
class Candidate:
    picture_id: int
    mirrored: bool
    votes: float


class KeypointIndex:
    """It only grows: a picture's keypoints never change, and a search says which may be found."""

    def __init__(self, lists: Any, lengths: NDArray[np.int64], pictures: Ids) -> None:
        self._lists = lists
        self._lengths = lengths
        self.pictures = pictures
        self._lock = threading.Lock()  # FAISS cannot be searched during a write

    @classmethod
    def empty(cls, vocabulary: Vocabulary) -> Self:
        return cls(vocabulary.new_index(), np.zeros(WORDS, np.int64), np.empty(0, np.int64))

    @classmethod
    def read(cls, file: IO[bytes]) -> Self:
        with noticing_damage(), zipfile.ZipFile(file) as parts:
            if parts.testzip():  # beforehand, since FAISS trusts the sizes that it reads
                raise ValueError("its checksum is wrong")
            lengths, pictures = (np.load(parts.open(name)) for name in ("lengths", "pictures"))
            with parts.open("lists") as part:
                lists = faiss.read_index(_faiss.PyCallbackIOReader(part.read))
        return cls(lists, lengths, pictures)

    def write(self, file: IO[bytes]) -> None:
        with self._lock, zipfile.ZipFile(file, "w") as parts:
            for name, array in (("lengths", self._lengths), ("pictures", self.pictures)):
                with parts.open(name, "w") as part:
                    np.save(part, array)
            with parts.open("lists", "w", force_zip64=True) as part:
                faiss.write_index(self._lists, _faiss.PyCallbackIOWriter(part.write))

    def add(self, pictures: Mapping[int, Records]) -> None:
        """Add the keypoints of pictures, by id, that it does not hold yet."""
        if not pictures:
            return
        ids = np.fromiter(pictures, np.int64)
        points = np.concatenate(list(pictures.values()))
        scales, angles = _poses(points)
        owners = ids.repeat([len(each) for each in pictures.values()])
        labels = owners << _POSE_BITS | scales << 4 | angles
        with self._lock:
            self._lists.add_sa_codes(np.ascontiguousarray(points["code"]), labels)
            np.add.at(self._lengths, words_of(points["code"]), 1)
            self.pictures = np.concatenate([self.pictures, ids])

    def candidates(self, query: Records, mirrored: Records, allowed: Ids) -> list[Candidate]:
        """The `allowed` pictures that resemble the query or its mirror image, likeliest first."""
        if not len(query) or not len(allowed):
            return []
        points = np.concatenate([query, mirrored])
        distances, labels = self._neighbours(points["look"].astype(np.float32), allowed)
        near = distances < _RADIUS**2
        askers, distances, labels = near.nonzero()[0], distances[near], labels[near]
        pictures = labels >> _POSE_BITS

        # A keypoint that matches many others, in one picture or in many, says little of each:
        # letters, hatching, the archive's watermark (Jégou, Douze and Schmid's burstiness, 2009).
        weights = np.exp(-distances.astype(np.float64) / _SIGMA**2)
        _, burst = np.unique(pictures * len(points) + askers, return_inverse=True)
        weights /= np.bincount(burst)[burst]
        weights *= np.sqrt(weights / np.bincount(askers, weights)[askers])

        scales, angles = _poses(points)
        growths = (labels >> 4 & 15) - scales[askers] + 16
        turns = (labels - angles[askers]) & 15
        views = 2 * pictures + (askers >= len(query))
        views, votes = _consistent_votes(views, growths, turns, weights)
        return [
            Candidate(view // 2, view % 2 == 1, vote)
            for view, vote in zip(views.tolist(), votes.tolist(), strict=True)
        ]

    def _neighbours(self, looks: Floats, allowed: Ids) -> tuple[Floats, Ids]:
        """Squared distances and labels, (keypoints, neighbours); the missing are very far."""
        distances = np.empty((len(looks), _NEIGHBOURS), np.float32)
        labels = np.empty(distances.shape, np.int64)
        bitmap = np.zeros((allowed.max() + 1, 2**_POSE_BITS // 8), np.uint8)
        bitmap[allowed] = 255
        selector = faiss.IDSelectorBitmap(bitmap.size, faiss.swig_ptr(bitmap))
        parameters = _faiss.SearchParametersIVF(nprobe=_PROBES, sel=selector)
        to_words, words = self._lists.quantizer.search(looks, _PROBES)
        with self._lock:
            probed = _affordable(words.ravel(), self._lengths)
            self._lists.search_preassigned_c(
                len(looks),
                faiss.swig_ptr(looks),
                _NEIGHBOURS,
                *map(faiss.swig_ptr, (probed, to_words, distances, labels)),
                False,
                parameters,
            )
        return distances, labels


def _poses(points: Records) -> tuple[Ids, Ids]:
    """Scales in half octaves and angles in sixteenths of a turn, both from 0 to 15."""
    scales = points["scale"].astype(np.int64) // (STEPS_PER_OCTAVE // 2) - 1
    return scales.clip(0, 15), points["angle"].astype(np.int64) >> 4


def _affordable(words: NDArray[np.int64], lengths: NDArray[np.int64]) -> NDArray[np.int64]:
    """Replace the commonest words, which say least, by -1, so that a search's cost is bounded."""
    order = np.argsort(lengths[words], kind="stable")
    kept = words.copy()
    kept[order[lengths[words[order]].cumsum() > _MOST_COMPARISONS]] = -1
    return kept


def _consistent_votes(
    views: Ids, growths: Ids, turns: Ids, weights: NDArray[np.float64]
) -> tuple[Ids, NDArray[np.float64]]:
    """The best views, best first, and the most weight that each has near one growth and turn."""
    views, owners = np.unique(views, return_inverse=True)
    leaders = np.argsort(-np.bincount(owners, weights))[:_MOST_CANDIDATES]
    rows = np.full(len(views), len(leaders))  # the others share a last row, which is dropped
    rows[leaders] = np.arange(len(leaders))
    table = np.zeros((len(leaders) + 1, 32, 16), np.float32)
    np.add.at(table, (rows[owners], growths, turns), weights.astype(np.float32))
    table = table[:-1, 1:] + table[:-1, :-1]
    votes = (table + np.roll(table, 1, axis=2)).max(axis=(1, 2))
    order = np.argsort(-votes, kind="stable")
    return views[leaders[order]], votes[order].astype(np.float64)
