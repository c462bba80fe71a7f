"""VLFeat, the papers' own library, as the oracle of tests and the peer of benchmarks."""

import ctypes
import ctypes.util
import time
from functools import cache
from types import ModuleType

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.service import COLLECTIONS, labels

INSTALLED = ctypes.util.find_library("vl") is not None

_FLOAT, _L2, _IMPROVED = 1, 1, 3


@cache
def reference():
    """The MGD on VLFeat and NumPy, which is kept beside the collections."""
    path = COLLECTIONS.parent / "reference" / "vlfeat_mgd.py"
    module = ModuleType(path.stem)
    exec(path.read_text(encoding="utf-8"), vars(module))
    return module


@cache
def _library():
    library = ctypes.CDLL("libvl.so.1")
    library.vl_kmeans_new.restype = ctypes.c_void_p
    return library


def _address(array):
    return array.ctypes.data_as(ctypes.c_void_p)


def fisher_encode(points, mixture):
    points = np.ascontiguousarray(points, np.float32)
    gaussians, dimension = mixture.means.shape
    vector = np.empty(2 * gaussians * dimension, np.float32)
    _library().vl_fisher_encode(
        _address(vector),
        _FLOAT,
        _address(mixture.means),
        ctypes.c_uint64(dimension),
        ctypes.c_uint64(gaussians),
        _address(mixture.variances),
        _address(mixture.priors),
        _address(points),
        ctypes.c_uint64(len(points)),
        _IMPROVED,
    )
    return vector


def quantise(points, words):
    points = np.ascontiguousarray(points, np.float32)
    library = _library()
    kmeans = ctypes.c_void_p(library.vl_kmeans_new(_FLOAT, _L2))
    library.vl_kmeans_set_centers(kmeans, _address(words), *map(ctypes.c_uint64, words.shape[::-1]))
    nearest, distances = np.empty(len(points), np.uint32), np.empty(len(points), np.float32)
    library.vl_kmeans_quantize(
        kmeans,
        _address(nearest),
        _address(distances),
        _address(points),
        ctypes.c_uint64(len(points)),
    )
    library.vl_kmeans_delete(kmeans)
    return nearest


def photographs(count):
    """Real pictures at 640x480, from two collections in turn."""
    names = ("monuments", "objects")
    paths = [COLLECTIONS / names[i % 2] / labels(names[i % 2])[i]["file"] for i in range(count)]
    return [cv2.resize(cv2.imread(str(path), cv2.IMREAD_COLOR_RGB), (640, 480)) for path in paths]


def race(peer, ours, inputs, rounds=3):
    """Return milliseconds an input on one core, in turns: the peer's best and our median."""
    _library()
    cv2.setNumThreads(1)
    times = np.empty((2, len(inputs), rounds))
    with threadpool_limits(1):
        ours(inputs[0])
        for turn, which, index in np.ndindex(rounds, 2, len(inputs)):
            start = time.process_time()
            (peer, ours)[which](inputs[index])
            times[which, index, turn] = 1000 * (time.process_time() - start)
    return times[0].min(axis=1).mean(), np.median(times[1], axis=1).mean()


def cosine(a, b):
    a, b = a.astype(np.float64), b.astype(np.float64)
    return a @ b / np.sqrt((a @ a) * (b @ b))
