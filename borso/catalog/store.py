"""The file store: uploaded originals, previews and index snapshots, in a folder or a bucket."""

import errno
import io
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeGuard

from borso.errors import Unavailable


class Store(Protocol):
    """A missing key raises FileNotFoundError; any other fault, Unavailable. Stores pickle."""

    def put(self, key: str, content: bytes | Path, *, durable: bool = True) -> None:
        """Write all of it or none. What can be made again need not be `durable`."""

    def get(self, key: str) -> bytes: ...

    def local(self, key: str) -> AbstractContextManager[Path]:
        """A path at which the content can be read until the block ends."""

    def path(self, key: str) -> Path | None:
        """Where the content lies, if it is on this machine."""

    def exists(self, key: str) -> bool: ...

    def delete(self, key: str) -> None:
        """Does nothing if the key is already gone."""

    def keys(self, prefix: str) -> Iterator[str]:
        """Every key under the folder `prefix`."""


def original_key(sha256: str) -> str:
    return f"originals/{sha256[:2]}/{sha256}"


def preview_key(sha256: str, page: int, box: str) -> str:
    return f"previews/{sha256[:2]}/{sha256}-{page}{'-' * bool(box)}{box.replace(',', '-')}.jpg"


def disk_is_full(error: BaseException | None) -> TypeGuard[OSError]:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def disk_fault(error: OSError) -> Unavailable:
    if disk_is_full(error):
        return Unavailable("The disk is full. Free some space, and Borso carries on.")
    return Unavailable(f"The file store failed: {error.strerror or type(error).__name__}.")


@dataclass(frozen=True)
class FolderStore:
    root: Path

    def put(self, key: str, content: bytes | Path, *, durable: bool = True) -> None:
        target = self.root / key
        draft = target.with_name(f".{uuid.uuid4().hex}.draft")
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            source = content.open("rb") if isinstance(content, Path) else io.BytesIO(content)
            with source, draft.open("wb") as file:
                shutil.copyfileobj(source, file, 1 << 20)
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            draft.replace(target)
            if durable:
                for folder in Path(key).parents:
                    _sync_folder(self.root / folder)
        except OSError as error:
            draft.unlink(missing_ok=True)
            raise disk_fault(error) from error

    def get(self, key: str) -> bytes:
        return (self.root / key).read_bytes()

    @contextmanager
    def local(self, key: str) -> Iterator[Path]:
        if not self.exists(key):
            raise FileNotFoundError(key)
        yield self.root / key

    def path(self, key: str) -> Path | None:
        return self.root / key

    def exists(self, key: str) -> bool:
        return (self.root / key).is_file()

    def delete(self, key: str) -> None:
        (self.root / key).unlink(missing_ok=True)

    def keys(self, prefix: str) -> Iterator[str]:
        for folder, _, names in os.walk(self.root / prefix):
            within = Path(folder).relative_to(self.root).as_posix()
            yield from (f"{within}/{name}" for name in names)


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def scratch_file(folder: Path | None = None) -> Iterator[Path]:
    """A path to write to, gone when the block ends."""
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        yield Path(scratch) / "file"
