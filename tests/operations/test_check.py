import hashlib
import json
import os
import time

import pytest
import sqlalchemy as sa

from borso.archive import keypoint_indexes, uploads
from borso.archive.backup import back_up
from borso.archive.check import Inspection, check
from borso.archive.descriptors import request_descriptor
from borso.archive.jobs import enqueue
from borso.archive.snapshots import Edition
from borso.catalog.store import original_key, preview_key
from borso.catalog.tables import descriptors, details, encodings, jobs, vectors
from indexer.worker import Worker
from tests.pictures import encoded, jpeg, picture


def found(archive, mend=True, **options):
    findings = check(Inspection(archive, lambda *_: None, **options), mend=mend)
    return sorted((finding.kind, finding.mended) for finding in findings)


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def halve(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


@pytest.mark.both_databases
def test_previews_and_rows_are_mended(stocked, archive, worker):
    ranking = stocked.json("/images/1/similar")
    assert found(archive) == []
    lost, cut = (archive.folder / preview_key(sha256(content), 0, "") for content in PNGS)
    previews = lost.read_bytes(), cut.read_bytes()
    lost.unlink()
    halve(cut)
    with archive.database.write() as connection:
        connection.execute(vectors.delete().where(vectors.c.picture_id == 1))
        connection.execute(encodings.delete().where(encodings.c.picture_id == 2))
    assert ("stuck rows", False) in found(archive, mend=False)
    assert not lost.exists()
    worker.stop()
    kinds = ["damaged preview", "missing preview", "stuck rows"]
    assert found(archive) == [(kind, True) for kind in kinds]
    assert (lost.read_bytes(), cut.read_bytes()) == previews
    assert stocked.ids(status="pending") == [1, 2]
    with type(worker)(archive):
        stocked.settle()
    assert found(archive) == []
    assert stocked.json("/images/1/similar")["results"][0]["id"] == ranking["results"][0]["id"]


PNGS = [encoded(picture("dots", seed), ".png") for seed in (2, 3)]


def test_originals_come_back_from_a_backup_or_an_equal_preview(stocked, archive, borso, tmp_path):
    back_up(archive, tmp_path / "backup", lambda *_: None)
    contents = [*PNGS, jpeg("checks", 0)]
    lost, cut, small = paths = [archive.folder / original_key(sha256(c)) for c in contents]
    lost.unlink()
    small.unlink()
    halve(cut)
    assert found(archive, mend=False, quick=True) == [("missing original", False)] * 2
    status, output, _ = borso("check")
    assert status == 1
    assert "Missing original: image 6, dots2.png. Upload it again" in output
    assert "Damaged original: image 8, dots3.png" in output
    assert "Checked 8 images: 3 found, 1 mended." in output
    status, output, _ = borso("check", "--backup", tmp_path / "backup", "--json")
    assert (status, len(json.loads(output)["findings"])) == (0, 2)
    assert [path.read_bytes() for path in paths] == contents
    assert borso("check")[:2] == (0, "Checked 8 images: nothing is wrong.\n")


def test_imported_originals_are_verified_and_never_touched(borso, archive, tmp_path):
    (folder := tmp_path / "scans").mkdir()
    for seed in range(3):
        (folder / f"{seed}.jpg").write_bytes(jpeg(seed=seed))
    assert borso("import", folder)[0] == 0
    (folder / "0.jpg").unlink()
    before, decayed = (folder / "1.jpg").stat(), jpeg(seed=1)[:-1] + b"?"
    (folder / "1.jpg").write_bytes(decayed)
    os.utime(folder / "1.jpg", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert found(archive) == [("damaged original", False), ("missing original", False)]
    assert (folder / "1.jpg").read_bytes() == decayed


def test_damaged_missing_and_wrong_indexes_are_rebuilt(stocked, archive, worker):
    worker.stop()

    def snapshot():
        with archive.database.read() as connection:
            return connection.scalar(sa.select(descriptors.c.snapshot))

    halve(archive.folder / snapshot())
    assert found(archive) == [("damaged index", True)]
    archive.store.delete(snapshot())
    assert found(archive) == [("missing index", True)]
    stale = archive.store.get(snapshot())
    stocked.delete("/images/1").raise_for_status()
    assert found(archive) == []  # it is merely behind
    archive.store.delete(snapshot())
    found(archive)
    archive.store.put(snapshot(), stale)
    with archive.database.write() as connection:
        connection.exec_driver_sql("INSERT INTO term_words (term_words) VALUES ('delete-all')")
    assert found(archive) == [("damaged index", True)] * 2
    assert (found(archive), Edition.of(snapshot()).size) == ([], 7)
    assert stocked.ids(q="dots") == [2, 4, 6, 8]


def test_keypoints_are_checked_as_keypoints(client_without_worker, archive, monkeypatch):
    def snapshot():
        with Worker(archive):
            client_without_worker.settle()
        with archive.database.read() as connection:
            query = sa.select(descriptors.c.snapshot).where(descriptors.c.name == "keypoints")
            return connection.scalar(query)

    monkeypatch.setattr(keypoint_indexes, "_FEWEST_TO_PUBLISH", 1)
    request_descriptor(archive, "keypoints", author="a test")
    client_without_worker.upload(jpeg())
    first = snapshot()
    assert found(archive) == []
    halve(archive.folder / first)
    assert found(archive) == [("damaged index", True)]
    assert snapshot() not in (first, None)
    assert found(archive) == []
    with archive.database.write() as connection:
        keypoints = sa.select(descriptors.c.id).where(descriptors.c.name == "keypoints")
        connection.execute(details.delete().where(details.c.descriptor_id.in_(keypoints)))
    assert found(archive) == [("stuck rows", True)]


def test_orphans_are_set_aside_and_stale_scratch_files_go(client_without_worker, archive):
    client_without_worker.upload(jpeg())
    store, orphan = archive.store, sha256(b"orphan")
    store.put(original_key(orphan), b"orphan")
    store.put(preview_key(orphan, 0, "1,2,3,4"), b"preview")
    old = ["originals/aa/.old.draft", "scratch/old/file", "scratch/old", "scratch/long-job"]
    kept = ["originals/aa/.new.draft", "scratch/long-job/file", "originals/README"]
    for key in (*old[:2], *kept):
        store.put(key, b"")
    for key in old:
        os.utime(archive.folder / key, (time.time() - 2 * 86400,) * 2)
    with archive.database.write() as connection:
        enqueue(connection, "import", {}, "someone")
        connection.execute(jobs.update().values(state="running"))
    assert found(archive) == []  # they may be that import's
    with archive.database.write() as connection:
        connection.execute(jobs.delete())
    assert found(archive) == [("orphan", True)] * 2 + [("stale scratch file", True)] * 2
    assert store.get(f"orphans/{orphan}") == b"orphan"
    assert all(map(store.exists, kept))
    assert found(archive) == []


def test_an_upload_in_progress_survives_a_check(client_without_worker, archive, monkeypatch):
    client_without_worker.upload(jpeg(seed=0))
    store_file, checks = uploads.store_file, []

    def store_then_check(*arguments):
        file = store_file(*arguments)
        if not checks:
            checks.append(found(archive))
        return file

    monkeypatch.setattr(uploads, "store_file", store_then_check)
    client_without_worker.upload(jpeg(seed=1))
    assert (checks, found(archive)) == ([[("orphan", True)]], [])


def test_the_wrong_database_does_not_empty_the_store(
    client_without_worker, archive, open_with, tmp_path
):
    client_without_worker.upload(jpeg())
    assert found(open_with(database_url=f"sqlite:///{tmp_path}/other.db")) == [("orphans", False)]
    assert archive.store.exists(original_key(sha256(jpeg())))


def test_a_damaged_database_is_reported_and_nothing_is_mended(
    client_without_worker, archive, borso
):
    client_without_worker.upload(jpeg())
    with archive.database.read() as connection:
        query = sa.text("SELECT rootpage FROM sqlite_master WHERE name = 'files'")
        page = connection.scalar(query)
    archive.database.close()
    with (archive.folder / "borso.db").open("r+b") as file:
        file.seek((page - 1) * 16384)
        file.write(bytes(16384))
    status, output, errors = borso("check")
    assert (status, "damaged" in (output + errors).lower()) == (1, True)
    assert archive.store.exists(original_key(sha256(jpeg())))
