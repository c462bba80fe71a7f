"""A backup is a folder: the catalogue, the file store, their checksums and, last, a manifest."""

import os
import shutil
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field
from datetime import datetime
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import TextIO, TypeVar

import sqlalchemy as sa
from pydantic import BaseModel, ValidationError

from borso.archive.archive import Archive
from borso.archive.originals import file_hash
from borso.archive.paging import batched
from borso.catalog.columns import among, now
from borso.catalog.dump import read_only, write_dump
from borso.catalog.migration import refuse_unknown, schema_version
from borso.catalog.store import FolderStore, original_key
from borso.catalog.tables import files
from borso.errors import Conflict, InvalidInput, NotFound, Unavailable
from borso.progress import Progress

Item = TypeVar("Item")
Result = TypeVar("Result")

FORMAT = 1
MANIFEST, CHECKSUMS, CATALOGUE = "backup.json", "SHA256SUMS", "catalogue.db"
BACKED_UP = ("originals", "previews", "imports", "indexes")
"""The file store's folders. Of the indexes, only those that the catalogue names are taken."""

_THREADS = 8
_ATTEMPTS = 3


class Manifest(BaseModel):
    format: int
    borso_version: str
    schema_version: str
    made_at: datetime
    images: int
    imported_files: int
    """Those that stay in imported folders, and so are not in the backup."""
    checksums_sha256: str


@dataclass(frozen=True)
class Backup:
    manifest: Manifest
    faults: list[str]
    """The originals that were already missing or damaged in the archive."""


def side_by_side(work: Callable[[Item], Result], items: Iterable[Item]) -> Generator[Result]:
    """`map` in threads and in bounded memory, for work that waits on a disk or a bucket."""
    with ThreadPoolExecutor(_THREADS) as threads:
        for batch in batched(items, 32 * _THREADS):
            yield from threads.map(work, batch)


def read_manifest(folder: Path) -> Manifest:
    try:
        manifest = Manifest.model_validate_json((folder / MANIFEST).read_bytes())
    except OSError as error:
        raise InvalidInput(
            f"{folder} is not a finished backup: its {MANIFEST} cannot be read ({error.strerror})."
        ) from None
    except ValidationError:
        raise InvalidInput(f"The backup's {MANIFEST} is damaged.") from None
    if manifest.format > FORMAT:
        raise Conflict(f"Borso {manifest.borso_version} made this backup. Upgrade to read it.")
    refuse_unknown(manifest.schema_version)
    return manifest


def back_up(
    archive: Archive, folder: Path, progress: Progress, previous: Path | None = None
) -> Backup:
    """Originals that a `previous` backup holds are hard-linked, and take no more space.

    The archive need not have been migrated, and is not changed.
    """
    if schema_version(archive.database) is None:
        raise NotFound(
            f"There is no archive in {archive.folder} to back up. "
            "Set BORSO_DATA and BORSO_DATABASE_URL as they are set for the server."
        )
    if previous:
        read_manifest(previous)
    own = (archive.scratch, *(archive.folder / name for name in BACKED_UP))
    if any(map(folder.resolve().is_relative_to, own)):
        raise InvalidInput(f"{folder} lies among the archive's own files. Choose another folder.")
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise Conflict(f"{folder} is not empty. Each backup goes into a new folder.")
        with (folder / CHECKSUMS).open("x", encoding="utf-8") as checksums:
            try:
                return _Copier(archive, folder, previous, checksums, progress).run()
            except BaseException:
                _empty(folder)
                raise
    except OSError as error:
        raise Unavailable(f"The backup in {folder} failed: {error.strerror}.") from error


def _empty(folder: Path) -> None:
    for name in (MANIFEST, CHECKSUMS, CATALOGUE):
        (folder / name).unlink(missing_ok=True)
    for name in BACKED_UP:
        shutil.rmtree(folder / name, ignore_errors=True)


@dataclass
class _Copier:
    archive: Archive
    folder: Path
    previous: Path | None
    checksums: TextIO
    progress: Progress
    copied: int = 0
    damaged: set[str] = field(default_factory=set)

    def run(self) -> Backup:
        self._copy_all(self._stored_keys())  # first, so that the catalogue's moment is a late one
        for _ in range(_ATTEMPTS):
            made_at = now()
            schema, lacking = self._copy_catalogue()
            if self._are_still_catalogued(lacking):  # or else one was purged before it was copied
                break
        with closing(read_only(self.folder / CATALOGUE)) as catalogue:
            images, imported = catalogue.execute(
                "SELECT count(*), count(DISTINCT location) FROM images WHERE deleted_at IS NULL"
            ).fetchone()
        self.checksums.write(f"{file_hash(self.folder / CATALOGUE)}  {CATALOGUE}\n")
        self.checksums.flush()
        manifest = Manifest(
            format=FORMAT,
            borso_version=version("borso"),
            schema_version=schema,
            made_at=made_at,
            images=images,
            imported_files=imported,
            checksums_sha256=file_hash(self.folder / CHECKSUMS),
        )
        os.sync()  # once, rather than for each of a million files
        FolderStore(self.folder).put(MANIFEST, manifest.model_dump_json(indent=2).encode())
        return Backup(manifest, list(map(original_key, lacking)))

    def _copy_catalogue(self) -> tuple[str, list[str]]:
        """With the files that came since; return its version, and the originals that it lacks."""
        path = self.folder / CATALOGUE
        path.unlink(missing_ok=True)
        schema = write_dump(self.archive.database, path, self.progress)
        with closing(read_only(path)) as catalogue:
            indexes = catalogue.execute("SELECT snapshot FROM descriptors WHERE snapshot NOT NULL")
            self._copy_all(chain([key for (key,) in indexes], self._stored_keys()))
            return schema, [
                sha256
                for (sha256,) in catalogue.execute("SELECT sha256 FROM files WHERE stored")
                if (key := original_key(sha256)) in self.damaged or not (self.folder / key).exists()
            ]

    def _are_still_catalogued(self, hashes: list[str]) -> bool:
        query = sa.select(sa.func.count()).where(among(files.c.sha256, hashes))
        with self.archive.database.read() as connection:
            return connection.scalar(query) == len(hashes)

    def _stored_keys(self) -> Iterator[str]:
        for prefix in set(BACKED_UP) - {"indexes"}:
            yield from filter(is_plain, self.archive.store.keys(prefix))

    def _copy_all(self, keys: Iterable[str]) -> None:
        new = (key for key in keys if not (self.folder / key).exists())
        for key, sha256 in side_by_side(lambda key: (key, self._copy(key)), new):
            if sha256:
                self.checksums.write(f"{sha256}  {key}\n")
                self.copied += 1
                self.progress("Copying files", self.copied, 0)
                if key.startswith("originals/") and key != original_key(sha256):
                    self.damaged.add(key)

    def _copy(self, key: str) -> str | None:
        """Return the copy's hash, or None if the file has just been deleted."""
        target = self.folder / key
        target.parent.mkdir(parents=True, exist_ok=True)
        if self.previous and key.startswith("originals/"):
            with suppress(OSError):  # it is new, or this disk has no hard links
                if key == original_key(sha256 := file_hash(self.previous / key)):
                    target.hardlink_to(self.previous / key)
                    return sha256
        with suppress(FileNotFoundError), self.archive.store.local(key) as source:
            shutil.copyfile(source, target)
            return file_hash(target)
        return None


def is_plain(key: str) -> bool:
    """It names no draft or hidden file, and cannot lead out of its folder."""
    parts = key.split("/")
    return "\\" not in key and "\n" not in key and all(p and p[0] != "." for p in parts)
