"""Search indexes that cannot be read, or that disagree with the catalogue."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from borso.archive import snapshots
from borso.archive.archive import Archive
from borso.archive.check.faults import Fault, Inspection
from borso.archive.descriptors import Descriptor, added_descriptors
from borso.archive.encodings import changed_ids, encoded_ids
from borso.catalog.database import next_revision
from borso.errors import Damaged
from borso.search.keypoint_index import KeypointIndex
from borso.search.snapshot import Snapshot


def index_faults(inspection: Inspection) -> Iterator[Fault]:
    archive = inspection.archive
    for descriptor in _current(archive):
        inspection.progress(f"Reading the index of {descriptor.name}", 0, 0)
        key = descriptor.snapshot
        kind = key and _fault_in(archive, descriptor, key)
        if not (key and kind) or descriptor not in _current(archive):  # it has just been replaced
            continue
        if descriptor.preset.kind == "local":
            give_up = partial(snapshots.load, archive, key, KeypointIndex.read)
            yield Fault(kind, descriptor.name, "Given up; the indexer makes another.", give_up)
        else:
            mend = partial(_rebuild, inspection, descriptor)
            yield Fault(kind, descriptor.name, "Rebuilt from the stored vectors.", mend)


def _current(archive: Archive) -> list[Descriptor]:
    with archive.database.read() as connection:
        return added_descriptors(connection)


def _fault_in(archive: Archive, descriptor: Descriptor, key: str) -> str | None:
    try:
        with archive.store.local(key) as path, path.open("rb") as file:
            if descriptor.preset.kind == "local":
                KeypointIndex.read(file)  # it keeps purged pictures, so only its checksums tell
                return None
            held = Snapshot.read(file).rows.ids
    except FileNotFoundError:
        return "missing index"
    except Damaged:
        return "damaged index"
    with archive.database.read() as connection:
        differing = np.setxor1d(held, encoded_ids(connection, descriptor))
        newer = changed_ids(connection, descriptor, snapshots.Edition.of(key).revision)
    return None if np.isin(differing, newer).all() else "damaged index"


def _rebuild(inspection: Inspection, descriptor: Descriptor) -> None:
    archive = inspection.archive
    with archive.database.write() as connection:
        next_revision(connection)  # running servers load only a snapshot that is newer than theirs
    snapshot, edition = snapshots.build(archive, descriptor, inspection.progress)
    snapshots.publish(archive, descriptor, snapshot.write, edition)
