"""The `index` job: publishes a new snapshot when enough has changed, refitted when that is due.

Searches never wait for it. They add what is newer than their snapshot by themselves.
"""

import time
from dataclasses import dataclass, field, replace
from typing import Literal

from borso.archive import keypoint_indexes, snapshots
from borso.archive.archive import Archive
from borso.archive.descriptors import Descriptor, added_descriptors, has_backlog
from borso.archive.snapshots import Edition
from borso.search.snapshot import Snapshot
from indexer.running import RunningJob

Step = Literal["refit", "merge"]

_SECONDS_BETWEEN_LOOKS = 5  # during a backlog, when every committed batch asks for upkeep
_UNWRITTEN = Edition(revision=0, size=0, size_at_fit=0, added_since_fit=0)


@dataclass
class _Memory:
    verified: set[str] = field(default_factory=set)
    next_look: dict[int, float] = field(default_factory=dict)
    swept_for: object = None


def _memory(_: Archive) -> _Memory:
    return _Memory()


def due_step(edition: Edition, changes: int, added: int, *, backlog: bool) -> Step | None:
    """Each threshold is a share of the size, so upkeep costs a constant amount an image.

    While a backlog is being encoded, the cores are better spent on that.
    """
    growth = edition.added_since_fit + added
    if growth > (max(edition.size_at_fit, 4000) if backlog else edition.size_at_fit // 5):
        return "refit"
    if changes > (max(edition.size // 32, 4000) if backlog else max(edition.size // 500, 250)):
        return "merge"
    return None


def run_upkeep(archive: Archive, job: RunningJob) -> None:
    memory = archive.state(_memory)
    with archive.database.read() as connection:
        indexed = added_descriptors(connection)
        backlogs = [has_backlog(connection, descriptor) for descriptor in indexed]
    keys = []
    for descriptor, backlog in zip(indexed, backlogs, strict=True):
        key = descriptor.snapshot
        started = time.monotonic()
        if not backlog or started > memory.next_look.get(descriptor.id, 0):
            key = _keep_up(archive, job, descriptor, backlog)
            in_vain = (time.monotonic() - started) * (key == descriptor.snapshot)
            memory.next_look[descriptor.id] = started + max(_SECONDS_BETWEEN_LOOKS, 20 * in_vain)
        keys.append(key)
    if keys != memory.swept_for:
        snapshots.sweep(archive)
        memory.swept_for = keys


def _keep_up(
    archive: Archive, job: RunningJob, descriptor: Descriptor, backlog: bool
) -> str | None:
    """Return the key of the descriptor's snapshot, new or old."""
    if descriptor.preset.kind == "local":
        return keypoint_indexes.keep_up(archive, descriptor, backlog, job.progress, job.confirm)
    key = descriptor.snapshot if _is_sound(archive, descriptor.snapshot) else None
    edition = Edition.of(key) if key else _UNWRITTEN
    changes = snapshots.changes_since(archive, descriptor, edition.revision)
    count = len(changes.encoded if backlog or not key else changes.touched)
    step = due_step(edition, count, len(changes.encoded), backlog=backlog)
    if step is None:
        return key
    if step == "merge" and key and (snapshot := snapshots.load(archive, key, Snapshot.read)):
        projection = snapshot.projection
        rows = snapshots.encode_rows(archive, descriptor, projection, changes.encoded, job.progress)
        snapshot = snapshot.merged(changes.touched, rows)
        edition = replace(edition.after(changes), size=len(snapshot.rows))
    else:
        snapshot, edition = snapshots.build(archive, descriptor, job.progress)
    key = snapshots.publish(archive, descriptor, snapshot.write, edition, job.confirm)
    archive.state(_memory).verified.add(key)
    return key


def _is_sound(archive: Archive, key: str | None) -> bool:
    """A snapshot that this process did not write is read through once."""
    verified = archive.state(_memory).verified
    if key is None or (key in verified and archive.store.exists(key)):
        return key is not None
    sound = snapshots.load(archive, key, Snapshot.read) is not None
    if sound:
        verified.add(key)
    return sound
