"""SIFT keypoints (Lowe, 2004), for finding the same picture."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from borso.descriptors.contract import Encoding, Pixels, Preparation
from borso.descriptors.keypoint_words import (
    CODE_BYTES,
    DIMENSION,
    Vocabulary,
    dead_leaves,
    learn_vocabulary,
)

AREA = 170_000
"""Pictures are reduced to this many pixels. SIFT itself starts by doubling them."""
MOST = 800
STEPS_PER_OCTAVE = 16
_GRID = 6
_HEADER_BYTES = 12
_LIFTED = np.rint(np.sqrt(np.arange(4, 260) / 259) * 255).astype(np.uint8)
"""Each grey level with the shadows lifted, or highlights would take a dark work's keypoints."""

POINT = np.dtype(
    [
        ("xy", "<f2", 2),  # in the reduced picture's pixels, from its centre
        ("scale", "u1"),  # the logarithm of its diameter, in STEPS_PER_OCTAVE
        ("angle", "u1"),  # 256 to a turn, clockwise
        ("code", "u1", CODE_BYTES),
        ("look", "i1", DIMENSION),
    ]
)
Records = NDArray[Any]
"""(count,) of POINT."""


@dataclass(frozen=True)
class Keypoints:
    size: tuple[int, int]
    """The reduced picture's width and height."""
    points: Records
    sketch: NDArray[np.uint8]
    """The reduced picture in grey at half that size, to check a match against."""

    def pack(self) -> bytes:
        header = np.array([*self.size, len(self.points)], "<u4")
        _, jpeg = cv2.imencode(".jpg", self.sketch, [cv2.IMWRITE_JPEG_QUALITY, 80])
        return header.tobytes() + self.points.tobytes() + jpeg.tobytes()

    @classmethod
    def unpack(cls, detail: bytes) -> Self:
        width, height, _ = np.frombuffer(detail, "<u4", 3).tolist()
        points = unpack_points(detail)
        jpeg = np.frombuffer(detail, np.uint8, offset=_HEADER_BYTES + points.nbytes)
        return cls((width, height), points, np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE)))


def unpack_points(detail: bytes) -> Records:
    return np.frombuffer(detail, POINT, np.frombuffer(detail, "<u4", 3)[2], _HEADER_BYTES)


@dataclass(frozen=True)
class KeypointEncoder:
    vocabulary: Vocabulary

    def encode(self, pixels: Pixels) -> Encoding:
        keypoints = self.detect(pixels)
        keypoints.points["code"] = self.vocabulary.codes(keypoints.points["look"])
        return Encoding(np.empty(0, np.float16), keypoints.pack())

    def detect(self, pixels: Pixels) -> Keypoints:
        """Without codes, which a query has no use for."""
        grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
        grey = _shrink(grey, min((AREA / grey.size) ** 0.5, 1))
        frames, descriptors = _sift(grey)
        size = grey.shape[1], grey.shape[0]
        points = np.zeros(len(frames), POINT)
        points["xy"] = frames[:, :2] - (np.array(size) - 1) / 2
        points["scale"] = np.rint(np.log2(frames[:, 2]) * STEPS_PER_OCTAVE)
        points["angle"] = np.rint(frames[:, 3] * 256 / 360) % 256
        points["look"] = self.vocabulary.looks(descriptors)
        return Keypoints(size, points, _shrink(grey, 0.5))

    def mirror(self, keypoints: Keypoints) -> Keypoints:
        """What `detect` would give for the picture turned left to right."""
        points = keypoints.points.copy()
        points["xy"][:, 0] *= -1
        points["angle"] = np.uint8(128) - points["angle"]
        points["look"] *= self.vocabulary.parities
        return Keypoints(keypoints.size, points, keypoints.sketch[:, ::-1].copy())


def _shrink(grey: NDArray[Any], factor: float) -> NDArray[Any]:
    height, width = (max(1, round(side * factor)) for side in grey.shape)
    return cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA)


def _sift(grey: NDArray[Any]) -> tuple[NDArray[np.float32], NDArray[np.uint8]]:
    """Return (count, 5) of x, y, diameter, degrees and contrast, and (count, 128) descriptors."""
    # A tenth of the usual least contrast: dark varnish and faded ink have little.
    sift = cv2.SIFT.create(4000, 3, 0.004, 10, 1.6, cv2.CV_8U, enable_precise_upscale=True)
    grey = _LIFTED[grey]
    found = sift.detect(grey)
    if not found:
        return np.empty((0, 5), np.float32), np.empty((0, 128), np.uint8)
    frames = np.array([(*each.pt, each.size, each.angle, each.response) for each in found], "f4")
    chosen = _spread(frames, grey.shape)
    _, descriptors = sift.compute(grey, [found[position] for position in chosen])
    return frames[chosen], np.asarray(descriptors, np.uint8)


def _spread(frames: NDArray[np.float32], shape: tuple[int, ...]) -> NDArray[np.intp]:
    """Choose strong keypoints, but some from every part, for any part may be the query."""
    cells = (frames[:, 1::-1] * _GRID // shape) @ (_GRID, 1)
    contrast = frames[:, 4]
    order = np.lexsort((-contrast, cells))
    rank = np.arange(1, len(order) + 1) - np.searchsorted(cells[order], cells[order])
    return order[np.argsort(-contrast[order] / rank, kind="stable")[:MOST]]


@cache
def _packed_vocabulary() -> bytes:
    descriptors = np.concatenate([_sift(dead_leaves(seed))[1] for seed in range(32)])
    return learn_vocabulary(descriptors).pack()


def prepare(name: str, preparation: Preparation) -> bytes:
    """The vocabulary comes from drawn pictures, so it suits an empty archive and never ages."""
    preparation.progress("Learning the vocabulary", 0, 1)
    return _packed_vocabulary()


def load(name: str, parameters: bytes, models: Path) -> KeypointEncoder:
    return KeypointEncoder(Vocabulary.unpack(parameters))
