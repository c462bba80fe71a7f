"""Vectors set aside in a file, for training sets that should not be held in memory."""

from typing import IO

import numpy as np
from numpy.typing import NDArray

from borso.concepts.examples import Rows


class Spool:
    """Rows of float16 in an open file. They are read, not mapped: mapped pages count as ours."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.shape = (0, 0)

    def append(self, vectors: NDArray[np.float16]) -> None:
        """Add (count, dimension) rows. All are appended before any is read."""
        self._file.write(np.ascontiguousarray(vectors, np.float16).data)
        self.shape = (self.shape[0] + len(vectors), vectors.shape[1])

    def __getitem__(self, rows: Rows) -> NDArray[np.float16]:
        vectors = np.empty((len(rows), self.shape[1]), np.float16)
        for row, vector in zip(rows.tolist(), vectors, strict=True):
            self._file.seek(row * vector.nbytes)
            self._file.readinto(vector.data)  # type: ignore[attr-defined]
        return vectors
