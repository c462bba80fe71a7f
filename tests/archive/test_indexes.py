import threading
from contextlib import suppress

import numpy as np
import pytest

from benchmarks.scale_archives import stock
from borso.archive import indexes, snapshots, trash
from borso.archive.descriptors import choose_descriptor
from borso.archive.jobs import request_upkeep
from borso.archive.query import Query
from borso.archive.scope import EVERYTHING, Scope
from borso.archive.search import search
from borso.archive.snapshots import Edition
from borso.archive.status import archive_status
from borso.errors import Busy
from indexer.upkeep import due_step
from indexer.worker import Worker
from tests.client import wait_for
from tests.vectors import brute_force, clustered

ROWS = clustered(2000, 64)[0]


def add(archive, start, stop, rows=None):
    rows = ROWS[start:stop] if rows is None else rows
    return stock(archive, [str(number) for number in range(start, stop)], rows)


def keep_up(archive):
    """Run the index job, and return the published snapshot's key."""
    with archive.database.write() as connection:
        request_upkeep(connection, "index")
    with Worker(archive):
        wait_for(lambda: archive_status(archive).idle)
    return descriptor_of(archive).snapshot


def descriptor_of(archive):
    with archive.database.read() as connection:
        return choose_descriptor(archive, connection)


def nearest(archive, image_id, scope=EVERYTHING, **options):
    found = search(archive, scope, Query(picture=image_id, limit=10, **options))
    return [result.id for result in found.results]


def exact(rows, position):
    return (np.argsort(-brute_force(rows, rows[position]))[1:11] + 1).tolist()


@pytest.mark.both_databases
def test_another_process_sees_each_change_at_once_and_without_a_rebuild(
    archive, open_with, monkeypatch
):
    add(archive, 0, 400)
    keep_up(archive)
    monkeypatch.delattr(snapshots, "build")
    reader = open_with()
    for scope in (EVERYTHING, Scope(collection="stock")):
        assert nearest(reader, 1, scope, metric="cosine") == exact(ROWS[:400], 0)

    def first():
        (found,) = {nearest(reader, 1, s)[0] for s in (EVERYTHING, Scope(collection="stock"))}
        return found

    usual = first()
    (added,) = add(archive, 400, 401, ROWS[:1] * 1.25)
    assert first() == added
    trash.delete_image(archive, added, author="test")
    assert first() == usual
    trash.restore_image(archive, added)
    assert first() == added
    add(archive, 400, 401, ROWS[401:402])
    assert first() == usual
    add(archive, 1, 2, ROWS[:1] * 1.5)
    assert first() == 2
    trash.delete_image(archive, 2, author="test")
    trash.purge(archive)
    assert 2 not in indexes.select(reader, descriptor_of(reader), EVERYTHING).ids()


def test_searching_needs_no_snapshot_however_the_archive_grows(archive):
    for start, stop in [(0, 1), (1, 12), (12, 13), (13, 300), (300, 2000)]:
        add(archive, start, stop)
        assert nearest(archive, stop, metric="cosine") == exact(ROWS[:stop], stop - 1)
    assert descriptor_of(archive).snapshot is None


def test_the_axes_are_fitted_on_a_sample_that_has_every_rare_look(archive):
    rows = np.ones((4200, 64), np.float16)
    rows[::350] += 8 * np.eye(12, 64, dtype=np.float16)  # a sample at random would have half
    add(archive, 0, len(rows), rows)
    snapshot, _ = snapshots.build(archive, descriptor_of(archive))
    assert len(snapshot.projection.axes) == 12


def test_the_worker_merges_refits_and_sweeps(archive, open_with):
    add(archive, 0, 1500)
    first = keep_up(archive)
    add(archive, 1500, 1510)
    assert keep_up(archive) == first
    add(archive, 1510, 1790)
    trash.delete_image(archive, 1500, author="test")
    merged = Edition.of(keep_up(archive))
    assert (merged.size, merged.size_at_fit, merged.added_since_fit) == (1789, 1500, 290)
    assert nearest(open_with(), 1790, metric="cosine") == exact(ROWS[:1790], 1789)
    add(archive, 1790, 2000)
    refitted = keep_up(archive)
    assert Edition.of(refitted).size_at_fit == 1999
    assert list(archive.store.keys(snapshots.FOLDER)) == [refitted]


@pytest.mark.parametrize("harm", ["missing", "truncated", "one bit"])
@pytest.mark.parametrize("noticed_by", ["reader", "worker"])
def test_a_harmed_snapshot_is_rebuilt(archive, open_with, harm, noticed_by):
    add(archive, 0, 300)
    key = keep_up(archive)
    content = bytearray(archive.store.get(key))
    content[len(content) // 2] ^= 1
    archive.store.put(key, bytes(content[:1000] if harm == "truncated" else content))
    if harm == "missing":
        archive.store.delete(key)
    restarted = open_with()
    if noticed_by == "reader":
        assert nearest(restarted, 1, metric="cosine") == exact(ROWS[:300], 0)
    rebuilt = keep_up(restarted)
    assert list(archive.store.keys(snapshots.FOLDER)) == [rebuilt] != [key]


def test_search_goes_on_while_a_large_snapshot_is_loading(archive, open_with, monkeypatch):
    add(archive, 0, 300)
    keep_up(archive)
    reader, loading = open_with(), threading.Event()
    nearest(reader, 1)
    add(archive, 300, 400)
    keep_up(archive)
    load = snapshots.load
    monkeypatch.setattr(indexes, "_QUICK_TO_LOAD", 200)
    monkeypatch.setattr(snapshots, "load", lambda *given: loading.wait() and load(*given))
    assert nearest(reader, 400, metric="cosine") == exact(ROWS[:400], 399)
    (late,) = add(archive, 400, 401, ROWS[:1] * 1.25)
    loading.set()
    wait_for(
        lambda: len(indexes.select(reader, descriptor_of(reader), EVERYTHING).index.ids) == 400
    )
    assert nearest(reader, 1)[0] == late


def test_a_long_rebuild_is_answered_with_busy_and_then_serves(archive, monkeypatch):
    add(archive, 0, 300)
    build, building = snapshots.build, threading.Event()
    monkeypatch.setattr(indexes, "_PATIENCE_SECONDS", 0)
    monkeypatch.setattr(snapshots, "build", lambda *given: building.wait() and build(*given))
    with pytest.raises(Busy, match="rebuilt"):
        nearest(archive, 1)
    building.set()

    def answer():
        with suppress(Busy):
            return nearest(archive, 1, metric="cosine")

    assert wait_for(answer) == exact(ROWS[:300], 0)


def test_upkeep_while_an_archive_grows_to_a_million_costs_a_constant_an_image():
    edition, encoded, written = Edition(0, 0, 0, 0), 0, 0
    for size in range(500, 10**6 + 1, 500):
        newer = size - edition.size
        step = due_step(edition, newer, newer, backlog=True)
        if step == "refit":
            edition, encoded = Edition(0, size, size, 0), encoded + size
        elif step == "merge":
            edition = Edition(0, size, edition.size_at_fit, edition.added_since_fit + newer)
        written += size * bool(step)
        assert size - edition.size <= max(4000, size / 32)
    assert encoded < 2 * 10**6
    assert written < 40 * 10**6
