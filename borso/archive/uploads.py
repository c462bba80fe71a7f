"""Adding one file. It is on disk, then in SQL, and only then acknowledged."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import sqlalchemy as sa

from borso.archive.archive import Archive
from borso.archive.collections import DEFAULT_COLLECTION, ensure_collection
from borso.archive.descriptors import UPLOADED
from borso.archive.encodings import retry_failed
from borso.archive.entries import Entry, File, enter, page_suffix
from borso.archive.images import Image, load_images
from borso.archive.metadata import Description, Metadata, checked_metadata, describe, set_records
from borso.archive.names import checked_name
from borso.archive.originals import file_hash
from borso.archive.scope import EVERYTHING
from borso.archive.trash import bring_back
from borso.catalog.columns import among
from borso.catalog.store import disk_fault, original_key, scratch_file
from borso.catalog.tables import encodings, files, images, pictures
from borso.errors import Busy, TooLarge
from borso.imaging.decoding import page_count


@dataclass(frozen=True)
class Upload:
    name: str
    collection: str | None = None
    external_id: str | None = None
    record: str | None = None
    metadata: Metadata | None = None


@contextmanager
def spooled(archive: Archive, content: BinaryIO) -> Iterator[Path]:
    """The content as a file, which another process can read."""
    try:
        with scratch_file(archive.scratch) as path:
            with path.open("wb") as file:
                shutil.copyfileobj(content, file, 1 << 20)
            yield path
    except OSError as error:
        raise disk_fault(error) from error


def checked_size(archive: Archive, size: int, name: str = "The file") -> int:
    if size > (most := archive.settings.max_file_bytes):
        raise TooLarge(f"{name} has {size:,} bytes; the limit is {most:,}.")
    return size


def store_file(archive: Archive, path: Path) -> File:
    """Copy a file into the file store, durably."""
    size = checked_size(archive, path.stat().st_size)
    file = File(file_hash(path), size, stored=True)
    archive.store.put(original_key(file.sha256), path)
    return file


def add_upload(archive: Archive, content: BinaryIO, upload: Upload) -> list[Image]:
    """One image for each page of the file."""
    name = checked_name(upload.name, "The file's name")
    collection = checked_name(upload.collection or DEFAULT_COLLECTION, "A collection's name", 200)
    external_id = upload.external_id and checked_name(upload.external_id, "The external_id")
    record = upload.record and checked_name(upload.record, "The record's key")
    metadata = upload.metadata and checked_metadata(upload.metadata)
    _refuse_if_behind(archive)
    with spooled(archive, content) as path:
        pages = archive.decoder.run(page_count, path, archive.limits)
        file = store_file(archive, path)
        with archive.database.write() as connection:
            if not archive.store.exists(original_key(file.sha256)):
                store_file(archive, path)  # a purge of the same bytes came in between
            collection_id = ensure_collection(connection, collection)
            key = external_id or _free_external_id(connection, collection_id, name, file, pages)
            entries = [
                Entry(key + page_suffix(page), name + page_suffix(page), file, "upload", page)
                for page in range(pages)
            ]
            ids = _enter_uploaded(connection, collection_id, entries)
            record_id = None
            if record:
                record_id = set_records(connection, collection_id, {record: None})[record]
            describe(connection, dict.fromkeys(ids, Description(metadata, record_id)))
            return load_images(connection, archive, EVERYTHING, ids)


def _enter_uploaded(
    connection: sa.Connection, collection_id: int, entries: list[Entry]
) -> list[int]:
    entered = enter(connection, collection_id, entries, UPLOADED)
    if deleted := [each.id for each in entered if each.outcome == "deleted"]:
        bring_back(connection, deleted)  # unlike an import, an upload is a curator's own word
        enter(connection, collection_id, entries, UPLOADED)
    ids = [each.id for each in entered]
    retry_failed(connection, ids, transient_only=True)
    return ids


def _free_external_id(
    connection: sa.Connection, collection_id: int, name: str, file: File, pages: int
) -> str:
    """The name, unless a page of another file has it: only an explicit id may replace pixels."""
    candidates = [name, f"{name}~{file.sha256[:12]}", f"{name}~{file.sha256}"]
    keys = {key + page_suffix(page): key for key in candidates for page in range(pages)}
    query = (
        sa.select(images.c.external_id, files.c.sha256)
        .select_from(images.join(pictures).join(files))
        .where(images.c.collection_id + 0 == collection_id, among(images.c.external_id, keys))
    )
    holders: dict[str, set[str]] = {key: set() for key in candidates}
    for external_id, sha256 in connection.execute(query):
        holders[keys[external_id]].add(sha256)
    repeated = [key for key in candidates if holders[key] == {file.sha256}]
    return (repeated or [key for key in candidates if not holders[key]] or candidates[-1:])[0]


def _refuse_if_behind(archive: Archive) -> None:
    waiting = sa.select(sa.func.count(encodings.c.picture_id.distinct())).where(
        encodings.c.state == "pending", encodings.c.priority == UPLOADED
    )
    with archive.database.read() as connection:
        count = connection.execute(waiting).scalar_one()
    if count >= archive.settings.max_pending_uploads:
        raise Busy(f"{count:,} uploads are waiting to be encoded. Try again shortly.")
