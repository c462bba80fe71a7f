"""Arrays on disk, by key. An entry that is damaged counts as missing."""

import hashlib
import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from borso.catalog.store import FolderStore
from borso.search.snapshot import DamagedSnapshot, read_arrays

Arrays = dict[str, NDArray[Any]]


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


@dataclass(frozen=True)
class Cache:
    folder: Path

    def get(self, key: str) -> Arrays | None:
        try:
            with (self.folder / key).open("rb") as file:
                return read_arrays(file)
        except (OSError, DamagedSnapshot):
            return None

    def put(self, key: str, arrays: Arrays) -> None:
        file = io.BytesIO()
        np.savez(file, allow_pickle=False, **arrays)
        FolderStore(self.folder).put(key, file.getvalue(), durable=False)
