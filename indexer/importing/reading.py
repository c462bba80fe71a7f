"""Finds out what a source's file holds, reading it only if it is new or looks changed."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from borso.archive.entries import File
from borso.archive.originals import file_hash, file_stamp
from borso.archive.uploads import checked_size, store_file
from borso.catalog.store import disk_fault, scratch_file
from borso.errors import BorsoError, InvalidInput, Unavailable, UnreadableImage
from borso.imaging.decoding import PAGED_SUFFIXES, format_of, page_count
from indexer.importing.context import Import
from indexer.sources.entries import Entry, suffix_of
from indexer.sources.folder import printable


@dataclass(frozen=True, slots=True)
class Content:
    file: File
    pages: int
    stamp: str


def location_of(entry: Entry) -> str | None:
    """None if the file goes to the file store, as one must whose path SQL cannot hold."""
    path = str(entry.path or "")
    return path if path and (path.isascii() or printable(path) == path) else None


def stamp_of(entry: Entry) -> str:
    try:
        return file_stamp(entry.path.stat()) if entry.path else entry.stamp
    except OSError:
        return ""  # reading it will say why


def read_content(run: Import, entry: Entry) -> Content | str:
    """What the file holds, or why it is skipped. A failure of our own disk is raised."""
    try:
        if entry.path:
            return _read_in_place(run, entry, entry.path)
        return _copy(run, entry)
    except Unavailable:
        raise
    except BorsoError as error:
        return str(error)


def assumed_content(entry: Entry) -> Content:
    """For a dry run, which downloads nothing and need not read what can only be new."""
    stamp = stamp_of(entry)
    digest = hashlib.sha256(f"{entry.key} {stamp}".encode()).hexdigest()
    return Content(File(digest, 0), 1, stamp)


def _read_in_place(run: Import, entry: Entry, path: Path) -> Content:
    try:
        status = path.stat()  # first, so that a file still being written is read again next time
        checked_size(run.archive, status.st_size)
        if location_of(entry) or run.request.dry_run:
            file = File(file_hash(path), status.st_size)
        else:
            file = store_file(run.archive, path)
        pages = _pages(run, path) if suffix_of(entry.name) in PAGED_SUFFIXES else 1
    except OSError as error:
        raise InvalidInput(f"The file cannot be read: {error.strerror}.") from None
    return Content(file, pages, file_stamp(status))


def _copy(run: Import, entry: Entry) -> Content:
    try:
        with scratch_file(run.archive.scratch) as path:
            with path.open("w+b") as target:
                if entry.copy_to:
                    entry.copy_to(target)
            pages = _pages(run, path)
            return Content(store_file(run.archive, path), pages, entry.stamp)
    except OSError as error:
        raise disk_fault(error) from error


def _pages(run: Import, path: Path) -> int:
    """A damaged file becomes one image, which fails with its reason and can be scanned again."""
    with suppress(UnreadableImage):
        if format_of(path) in ("TIFF", "PDF"):
            return run.archive.decoder.run(page_count, path, run.archive.limits)
    return 1
