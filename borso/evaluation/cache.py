"""Arrays on disk, by key. An entry that is damaged counts as missing."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from borso.arrays import Arrays, pack_arrays, read_arrays
from borso.catalog.store import FolderStore
from borso.errors import Damaged


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


@dataclass(frozen=True)
class Cache:
    folder: Path

    def get(self, key: str) -> Arrays | None:
        try:
            with (self.folder / key).open("rb") as file:
                return read_arrays(file)
        except (OSError, Damaged):
            return None

    def put(self, key: str, arrays: Arrays) -> None:
        FolderStore(self.folder).put(key, pack_arrays(arrays), durable=False)
