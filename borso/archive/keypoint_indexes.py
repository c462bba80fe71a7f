"""This process's keypoint index: the worker's snapshot, and the pictures encoded since."""

import threading
from collections.abc import Callable
from typing import cast

import numpy as np
import sqlalchemy as sa

from borso.archive import snapshots
from borso.archive.archive import Archive
from borso.archive.descriptors import Descriptor, encoder_of
from borso.archive.snapshots import Edition
from borso.arrays import Ids
from borso.catalog.columns import among
from borso.catalog.database import current_revision
from borso.catalog.tables import details, encodings
from borso.descriptors.keypoints import KeypointEncoder, unpack_points
from borso.progress import Progress
from borso.search.keypoint_index import KeypointIndex

_CHUNK = 200
_FEWEST_TO_PUBLISH = 500


def keypoint_encoder(archive: Archive, descriptor: Descriptor) -> KeypointEncoder:
    return cast(KeypointEncoder, encoder_of(archive, descriptor))


def picture_details(
    connection: sa.Connection, descriptor: Descriptor, picture_ids: list[int]
) -> dict[int, bytes]:
    query = sa.select(details.c.picture_id, details.c.data).where(
        among(details.c.picture_id, picture_ids), details.c.descriptor_id == descriptor.id
    )
    return dict(connection.execute(query).all())


class _Live:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._lock = threading.Lock()
        self._index: KeypointIndex | None = None
        self._source: tuple[int, str | None] | None = None
        self._revision = 0

    def current(self, descriptor: Descriptor) -> KeypointIndex:
        source = descriptor.id, descriptor.snapshot
        with self._lock:
            if self._index is None or self._source != source:
                self._index = None  # two at once could be gigabytes
                self._index, self._revision = _open(self._archive, descriptor, descriptor.snapshot)
                self._source = source
            self._revision = _catch_up(self._archive, descriptor, self._index, self._revision)
            return self._index


def current_index(archive: Archive, descriptor: Descriptor) -> KeypointIndex:
    """It holds every picture that has been encoded, and may hold some that have gone."""
    return archive.state(_Live).current(descriptor)


def keep_up(
    archive: Archive,
    descriptor: Descriptor,
    backlog: bool,
    progress: Progress,
    confirm: Callable[[sa.Connection], None],
) -> str | None:
    """Publish a snapshot once a share of the pictures is new, and return the current one's key."""
    key = descriptor.snapshot
    if key and not archive.store.exists(key):
        key = None
    old = Edition.of(key) if key else Edition(0, 0, 0, 0)
    with archive.database.read() as connection:
        new = len(_encoded_since(connection, descriptor, old.revision))
        if new < max(old.size if backlog else old.size // 16, _FEWEST_TO_PUBLISH):
            return key
        remaining = len(_encoded_since(connection, descriptor, 0)) - new
    # Starting afresh is how the keypoints of purged pictures leave the index.
    index, revision = _open(archive, descriptor, key if remaining > 0.8 * old.size else None)
    revision = _catch_up(archive, descriptor, index, revision, progress)
    edition = Edition(revision, len(index.pictures), 0, 0)
    return snapshots.publish(archive, descriptor, index.write, edition, confirm)


def _open(archive: Archive, descriptor: Descriptor, key: str | None) -> tuple[KeypointIndex, int]:
    """The snapshot and its revision, or else an empty index."""
    if key and (index := snapshots.load(archive, key, KeypointIndex.read)):
        return index, Edition.of(key).revision
    return KeypointIndex.empty(keypoint_encoder(archive, descriptor).vocabulary), 0


def _catch_up(
    archive: Archive,
    descriptor: Descriptor,
    index: KeypointIndex,
    revision: int,
    progress: Progress = lambda activity, done, total: None,
) -> int:
    """Add what was encoded after `revision`, and return the revision that is now included."""
    with archive.database.read() as connection:
        latest = current_revision(connection)
        encoded = _encoded_since(connection, descriptor, revision)
    missing = encoded[~np.isin(encoded, index.pictures)].tolist()
    for start in range(0, len(missing), _CHUNK):
        progress(f"Indexing {descriptor.name}", start, len(missing))
        with archive.database.read() as connection:
            found = picture_details(connection, descriptor, missing[start : start + _CHUNK])
        index.add({picture_id: unpack_points(detail) for picture_id, detail in found.items()})
    return latest


def _encoded_since(connection: sa.Connection, descriptor: Descriptor, revision: int) -> Ids:
    query = sa.select(encodings.c.picture_id, encodings.c.state).where(
        encodings.c.revision > revision, encodings.c.descriptor_id == descriptor.id
    )
    # With the state in the WHERE clause, SQLite would walk every ready row by that index instead.
    ready = (picture_id for picture_id, state in connection.execute(query) if state == "ready")
    return np.sort(np.fromiter(ready, np.int64))
