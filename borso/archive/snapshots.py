"""Building index snapshots from SQL, and keeping them in the file store."""

import logging
import uuid
from collections.abc import Callable
from dataclasses import astuple, dataclass, replace
from typing import IO, Self, TypeVar

import numpy as np
import sqlalchemy as sa

from borso.archive.archive import Archive
from borso.archive.descriptors import Descriptor, added_descriptors
from borso.archive.encodings import changed_ids, encoded_ids, varied_ids, vector_chunks
from borso.archive.jobs import request_upkeep
from borso.arrays import Halves, Ids
from borso.catalog.columns import among
from borso.catalog.database import current_revision
from borso.catalog.store import disk_fault, scratch_file
from borso.catalog.tables import descriptors, images, vectors
from borso.errors import Damaged
from borso.progress import Progress, quietly
from borso.search.projection import Projection, fit, sample_size
from borso.search.snapshot import Rows, Snapshot

log = logging.getLogger(__name__)

Saved = TypeVar("Saved")

FOLDER = "indexes"

_CHUNK_BYTES = 8 << 20


@dataclass(frozen=True)
class Edition:
    """What upkeep needs to know of a snapshot. It is spelt out in the key, so nothing is read."""

    revision: int
    """Every change up to this one is included."""
    size: int
    size_at_fit: int
    added_since_fit: int

    @classmethod
    def of(cls, key: str) -> Self:
        return cls(*map(int, key.rsplit("/", 1)[1].split("-")[:4]))

    def new_key(self, descriptor: Descriptor) -> str:
        numbers = "-".join(map(str, astuple(self)))
        return f"{FOLDER}/{descriptor.identity}/{numbers}-{uuid.uuid4().hex[:12]}.npz"

    def after(self, changes: "Changes") -> Self:
        added = self.added_since_fit + len(changes.encoded)
        return replace(self, revision=changes.revision, added_since_fit=added)


@dataclass(frozen=True)
class Changes:
    revision: int
    """The catalogue's, when they were listed."""
    touched: Ids
    """The images whose codes, if they had any, no longer hold."""
    encoded: Ids
    """Those of them that have a vector now."""


def changes_since(archive: Archive, descriptor: Descriptor, revision: int) -> Changes:
    with archive.database.read() as connection:
        touched = changed_ids(connection, descriptor, revision)
        has_vector = sa.exists().where(
            vectors.c.picture_id == images.c.picture_id, vectors.c.descriptor_id == descriptor.id
        )
        query = sa.select(images.c.id).where(
            among(images.c.id, touched), images.c.deleted_at.is_(None), has_vector
        )
        encoded = np.fromiter(connection.scalars(query) if len(touched) else (), np.int64)
        return Changes(current_revision(connection), touched, np.sort(encoded))


def encode_rows(
    archive: Archive,
    descriptor: Descriptor,
    projection: Projection,
    ids: Ids,
    progress: Progress = quietly,
) -> Rows:
    """A vector that changes meanwhile does no harm: its later revision has it read again."""
    parts, done = [], 0
    chunk_bytes = max(_CHUNK_BYTES, projection.axes.nbytes // 2)  # each chunk reads all the axes
    for found, chunk in vector_chunks(archive, descriptor, ids, chunk_bytes):
        progress(f"Indexing {descriptor.name}", done, len(ids))
        parts.append(Rows.encode(projection, found, chunk))
        done += len(found)
    return Rows.join(parts)


def build(
    archive: Archive, descriptor: Descriptor, progress: Progress = quietly
) -> tuple[Snapshot, Edition]:
    """Fit new axes and cells to the stored vectors. No image is read."""
    with archive.database.read() as connection:
        revision, ids = current_revision(connection), encoded_ids(connection, descriptor)
    sample = _sample(archive, descriptor, ids)
    projection = fit(sample)
    if len(ids) and not len(sample):
        # All went meanwhile; from revision 0, whatever returns is seen as new.
        revision, ids = 0, ids[:0]
    rows = encode_rows(archive, descriptor, projection, ids, progress)
    edition = Edition(revision, len(rows), len(rows), 0)
    return Snapshot.divide(projection, rows), edition


def _sample(archive: Archive, descriptor: Descriptor, ids: Ids) -> Halves:
    first = next(vector_chunks(archive, descriptor, ids), None)
    if first is None:
        return np.empty((0, 0), np.float16)
    dimension = first[1].shape[1]
    chosen = np.sort(varied_ids(archive, descriptor, ids, sample_size(dimension)))
    sample, filled = np.empty((len(chosen), dimension), np.float16), 0
    for _, chunk in vector_chunks(archive, descriptor, chosen, _CHUNK_BYTES):
        sample[filled : filled + len(chunk)] = chunk
        filled += len(chunk)
    return sample[:filled]


def load(archive: Archive, key: str, read: Callable[[IO[bytes]], Saved]) -> Saved | None:
    """None if it is missing or damaged; it is then given up, and the worker makes another."""
    try:
        with archive.store.local(key) as path, path.open("rb") as file:
            return read(file)
    except (FileNotFoundError, Damaged) as error:
        pointing = descriptors.update().where(descriptors.c.snapshot == key)
        with archive.database.write() as connection:
            # Nothing points to a snapshot that has merely been replaced.
            if connection.execute(pointing.values(snapshot=None)).rowcount:
                log.warning("The search index %s will be rebuilt: %r", key, error)
                request_upkeep(connection, "index")
        return None


def publish(
    archive: Archive,
    descriptor: Descriptor,
    write: Callable[[IO[bytes]], None],
    edition: Edition,
    confirm: Callable[[sa.Connection], None] = lambda _: None,
) -> str:
    """Store a snapshot and point readers to it, if `confirm` does not raise; return its key."""
    key = edition.new_key(descriptor)
    try:
        with scratch_file(archive.scratch) as path:
            with path.open("wb") as file:
                write(file)
            archive.store.put(key, path, durable=False)
    except OSError as error:
        raise disk_fault(error) from error
    with archive.database.write() as connection:
        confirm(connection)
        pointer = descriptors.update().where(descriptors.c.id == descriptor.id)
        connection.execute(pointer.values(snapshot=key))
    return key


def sweep(archive: Archive) -> None:
    """Delete the snapshots that nothing points to. Only the active indexer may."""
    stored = set(archive.store.keys(FOLDER))
    with archive.database.read() as connection:
        current = {descriptor.snapshot for descriptor in added_descriptors(connection)}
    for key in stored - current:
        archive.store.delete(key)
