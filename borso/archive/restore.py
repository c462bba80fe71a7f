"""Restoring a backup into an empty archive, on either database and either kind of file store."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from borso.archive import duplicates
from borso.archive.archive import Archive
from borso.archive.backup import (
    BACKED_UP,
    CATALOGUE,
    CHECKSUMS,
    Manifest,
    is_plain,
    read_manifest,
    side_by_side,
)
from borso.archive.originals import file_hash
from borso.catalog.dump import load_dump, refuse_if_used
from borso.catalog.indexer_lock import IndexerLock
from borso.catalog.migration import schema_version
from borso.catalog.store import original_key
from borso.errors import Conflict, InvalidInput, Unavailable
from borso.progress import Progress


def restore(archive: Archive, folder: Path, progress: Progress) -> Manifest:
    """`archive` need not have been migrated.

    The whole backup is verified before anything is written, and the catalogue appears in one
    commit, after its files.
    """
    manifest = read_manifest(folder)
    with archive.database.read() as connection:
        refuse_if_used(connection)
    with ExitStack() as stack:
        lock = IndexerLock(archive.database)
        stack.callback(lock.release)
        if schema_version(archive.database) and not lock.try_acquire():
            raise Conflict("Borso is running on this archive. Stop it, then restore.")
        count = _verify(folder, manifest, progress)
        added: list[str] = []
        copies = side_by_side(partial(_copy_in, archive, folder, added), _store_keys(folder))
        try:
            for done, _ in enumerate(copies, 1):
                progress("Copying files", done, count)
            os.sync()
            # A store that outlived its database knows pictures by ids that may be given again.
            for key in list(archive.store.keys(duplicates.FOLDER)):
                archive.store.delete(key)
            with archive.database.write() as connection:
                load_dump(connection, folder / CATALOGUE, manifest.schema_version, progress)
        except BaseException:
            copies.close()
            _take_back(archive, added)
            raise
    return manifest


def _listed(folder: Path) -> Iterator[tuple[str, str]]:
    with (folder / CHECKSUMS).open(encoding="utf-8", newline="\n") as lines:
        for line in lines:
            sha256, _, name = line.removesuffix("\n").partition("  ")
            yield name, sha256


def _store_keys(folder: Path) -> Iterator[str]:
    return (name for name, _ in _listed(folder) if name != CATALOGUE)


def _verify(folder: Path, manifest: Manifest, progress: Progress) -> int:
    """Return how many files there are for the store."""

    def verify(entry: tuple[str, str]) -> None:
        name, sha256 = entry
        try:
            fault = "" if file_hash(folder / name) == sha256 else "has changed since it was made"
        except OSError as error:
            fault = f"cannot be read ({error.strerror})"
        if fault:
            raise InvalidInput(f"The backup is damaged: {name} {fault}. Nothing was restored.")

    verify((CHECKSUMS, manifest.checksums_sha256))
    count = 0
    for key in _store_keys(folder):
        if not is_plain(key) or key.partition("/")[0] not in BACKED_UP:
            raise InvalidInput(f"The backup lists {key}, which is no file of an archive.")
        count += 1
    for done, _ in enumerate(side_by_side(verify, _listed(folder))):
        progress("Verifying the backup", done, count)
    return count


def _copy_in(archive: Archive, folder: Path, added: list[str], key: str) -> None:
    if not archive.store.exists(key):
        added.append(key)
    elif key.startswith("originals/") and key != original_key(file_hash(folder / key)):
        return  # it was damaged when it was backed up, and the store's may be sound
    archive.store.put(key, folder / key, durable=False)


def _take_back(archive: Archive, added: list[str]) -> None:
    """Unless the commit went through after all, or there is no telling."""
    with suppress(Conflict, Unavailable):
        with archive.database.read() as connection:
            refuse_if_used(connection)
        for key in added:
            archive.store.delete(key)
