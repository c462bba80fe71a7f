"""The kinds of array that modules pass each other, and arrays as bytes."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from borso.errors import Damaged

Halves = NDArray[np.float16]
Floats = NDArray[np.float32]
Ids = NDArray[np.int64]
Mask = NDArray[np.bool_]
Arrays = dict[str, NDArray[Any]]


def pack_arrays(arrays: dict[str, Any]) -> bytes:
    """A NumPy .npz file."""
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, **arrays)
    return file.getvalue()


@contextmanager
def noticing_damage() -> Iterator[None]:
    """Around a reader of stored arrays, where damage can surface as nearly any error."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        raise Damaged(f"Stored arrays are damaged ({error}).") from error


def read_arrays(saved: bytes | IO[bytes]) -> Arrays:
    """An .npz file is a ZIP file, whose checksums are verified as it is read."""
    file = io.BytesIO(saved) if isinstance(saved, bytes) else saved
    with noticing_damage(), np.load(file) as arrays:
        return dict(arrays)
