import errno
import hashlib
import json
import shutil
import subprocess

import pytest
import sqlalchemy as sa

from borso.archive.archive import Archive
from borso.archive.backup import back_up
from borso.archive.check import Inspection, check
from borso.archive.restore import restore
from borso.archive.settings import Settings
from borso.catalog.indexer_lock import IndexerLock
from borso.catalog.migration import migrate, schema_version
from borso.catalog.store import original_key
from borso.catalog.tables import schema
from borso.errors import Conflict, InvalidInput, Unavailable
from tests.client import ADMIN_KEY, Client
from tests.pictures import jpeg


def quietly(*_):
    pass


def rows(archive):
    with archive.database.read() as connection:
        return {
            name: sorted(map(repr, connection.execute(table.select())))
            for name, table in schema.tables.items()
        }


def stored(archive):
    store = archive.store
    return {
        key: store.get(key) for f in ("originals", "previews", "indexes") for key in store.keys(f)
    }


@pytest.fixture
def unopened(open_with, tmp_path):
    """`unopened(name, url)` is an archive whose database has no tables yet."""
    made = []

    def make(name, url=None):
        made.append(Archive(Settings(data=tmp_path / name, database_url=url, admin_key=ADMIN_KEY)))
        return made[-1]

    yield make
    for archive in made:
        archive.close()


@pytest.fixture
def empty(unopened, database, request):
    return unopened("empty", database and request.getfixturevalue("new_postgres_database")())


@pytest.fixture
def backup(client_without_worker, archive, tmp_path):
    client_without_worker.upload(jpeg(), "one.jpg")
    back_up(archive, tmp_path / "backup", quietly)
    return tmp_path / "backup"


def test_an_archive_goes_from_sqlite_to_postgresql_and_back_unchanged(
    stocked, archive, unopened, new_postgres_database, tmp_path, monkeypatch
):
    monkeypatch.setenv("PGTZ", "Asia/Kolkata")
    questions = ("/images?q=獅 dots", "/images/1/similar", "/images/2/predictions", "/changes")
    answers = [stocked.get(question).raise_for_status().json() for question in questions]
    assert len(answers[0]["items"]) == 4
    source = archive
    for number, url in enumerate((new_postgres_database(), None)):
        folder, target = tmp_path / f"backup é? {number}", unopened(f"copy{number}", url)
        assert back_up(source, folder, quietly).faults == []
        subprocess.run(["sha256sum", "--quiet", "-c", "SHA256SUMS"], cwd=folder, check=True)
        assert restore(target, folder, quietly).images == 8
        assert rows(target) == rows(source)
        assert stored(target) == stored(source)
        assert list(check(Inspection(target, quietly))) == []
        with Client(target) as client:
            if not number:
                assert [client.get(question).json() for question in questions] == answers
            assert len(client.ids(q="獅 dots")) == 4
            # The highest id has been purged, and must not be given again.
            newest = client.upload(jpeg("checks", 9))
            assert newest == 11 + number
            client.delete(f"/images/{newest}")
            client.delete(f"/trash/{newest}").raise_for_status()
        source = target


@pytest.mark.both_databases
def test_a_backup_is_of_one_moment_and_has_every_file_while_others_write(
    client_without_worker, archive, empty, tmp_path
):
    client, seeds = client_without_worker, iter(range(1000))
    newest = [client.upload(jpeg(seed=next(seeds)))]

    def write_meanwhile(activity, done, _):
        # Image 2 comes after the first files are copied, and is purged after the tables' moment.
        # Then the tables are copied again, with image 3, and image 4 comes too late.
        if done == 1 and len(newest) < 4 and ("catalogue" in activity or len(newest) == 1):
            client.delete(f"/images/{newest[-1]}")
            client.delete("/trash").raise_for_status()
            newest.append(client.upload(jpeg(seed=next(seeds))))
            client.put(f"/images/{newest[-1]}/tags/lion", json={"present": True})

    assert back_up(archive, tmp_path / "backup", write_meanwhile).faults == []
    restore(empty, tmp_path / "backup", quietly)
    with Client(empty) as restored:
        assert (restored.ids(tag="lion"), restored.ids(), client.ids()) == ([3], [3], [4])
    assert [f for f in check(Inspection(empty, quietly)) if not f.harmless] == []


@pytest.mark.both_databases
def test_a_backup_of_an_earlier_schema_is_restored_and_migrated(unopened, empty, archive, tmp_path):
    old = unopened("old")
    migrate(old.database, "0001")
    with old.database.write() as connection:
        connection.exec_driver_sql("INSERT INTO collections VALUES (7, 'Prints', 0)")
    assert back_up(old, tmp_path / "backup", quietly).manifest.schema_version == "0001"
    assert schema_version(old.database) == "0001"
    restore(empty, tmp_path / "backup", quietly)
    assert schema_version(empty.database) == schema_version(archive.database) != "0001"
    assert rows(empty)["collections"] == ["(7, 'Prints', False)"]


@pytest.mark.both_databases
def test_a_restore_fills_a_started_archive_but_never_a_running_or_used_one(backup, archive, empty):
    migrate(empty.database)
    lock = IndexerLock(empty.database)
    assert lock.try_acquire()
    with pytest.raises(Conflict, match="is running"):
        restore(empty, backup, quietly)
    lock.release()
    restore(empty, backup, quietly)
    assert rows(empty) == rows(archive)
    with Client(empty) as client:
        client.put("/images/1/tags/lion", json={"present": True}).raise_for_status()
    before = rows(empty)
    with pytest.raises(Conflict, match="already holds data"):
        restore(empty, backup, quietly)
    assert rows(empty) == before


@pytest.mark.both_databases
def test_an_interrupted_restore_leaves_nothing_and_can_be_repeated(backup, archive, empty):
    def interrupt(activity, done, total):
        if activity.startswith("Loading") and done == total - 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        restore(empty, backup, interrupt)
    assert (sa.inspect(empty.database.engine).get_table_names(), stored(empty)) == ([], {})
    restore(empty, backup, quietly)
    assert rows(empty) == rows(archive)


def test_any_lost_or_damaged_file_of_a_backup_stops_the_restore_before_it_writes(backup, empty):
    paths = [path for path in backup.rglob("*") if path.is_file()]
    assert len(paths) == 4
    for path in paths:
        whole = path.read_bytes()
        for damage in (path.unlink, lambda: path.write_bytes(whole[:-2] + b"??")):  # noqa: B023
            damage()
            with pytest.raises(InvalidInput, match=path.name):
                restore(empty, backup, quietly)
        path.write_bytes(whole)
    assert (schema_version(empty.database), stored(empty)) == (None, {})


def test_a_backup_from_a_newer_version_or_with_a_foreign_path_is_refused(backup, empty):
    manifest = json.loads((backup / "backup.json").read_text())
    for change in ({"format": 2}, {"schema_version": "9999"}):
        (backup / "backup.json").write_text(json.dumps(manifest | change))
        with pytest.raises(Conflict, match="Upgrade"):
            restore(empty, backup, quietly)
    listed = f"{'0' * 64}  originals/../../outside\n".encode()
    (backup / "SHA256SUMS").write_bytes(listed)
    manifest["checksums_sha256"] = hashlib.sha256(listed).hexdigest()
    (backup / "backup.json").write_text(json.dumps(manifest))
    with pytest.raises(InvalidInput, match="no file of an archive"):
        restore(empty, backup, quietly)


def test_a_failed_backup_is_cleared_away(backup, archive, tmp_path):
    def fill_the_disk(activity, *_):
        if "catalogue" in activity:
            raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(Unavailable, match="No space left"):
        back_up(archive, tmp_path / "second", fill_the_disk)
    assert list((tmp_path / "second").iterdir()) == []


def test_sound_originals_are_shared_with_the_previous_backup(backup, archive, tmp_path):
    key = original_key(hashlib.sha256(jpeg()).hexdigest())
    back_up(archive, tmp_path / "second", quietly, previous=backup)
    assert (tmp_path / "second" / key).samefile(backup / key)
    (backup / key).write_bytes(b"decayed")
    back_up(archive, tmp_path / "third", quietly, previous=backup)
    assert (tmp_path / "third" / key).read_bytes() == jpeg()


def test_a_damaged_original_is_reported_and_never_replaces_a_sound_one(
    backup, archive, empty, tmp_path
):
    key = original_key(hashlib.sha256(jpeg()).hexdigest())
    archive.store.put(key, b"decayed")
    assert back_up(archive, tmp_path / "second", quietly).faults == [key]
    empty.store.put(key, jpeg())
    restore(empty, tmp_path / "second", quietly)
    assert empty.store.get(key) == jpeg()


def test_the_commands(backup, archive, borso, tmp_path, monkeypatch):
    assert "is not empty" in borso("backup", backup)[2]
    assert "archive's own files" in borso("backup", archive.folder / "originals" / "copy")[2]
    assert "not a finished backup" in borso("restore", tmp_path)[2]
    shutil.rmtree(archive.folder / "originals")
    status, output, errors = borso("backup", tmp_path / "second")
    assert (status, "Backed up 1 images" in output, "1 originals were" in errors) == (1, True, True)
    monkeypatch.setenv("BORSO_DATA", str(tmp_path / "elsewhere"))
    assert "There is no archive" in borso("backup", tmp_path / "third")[2]
    status, output, _ = borso("restore", backup)
    assert (status, output[:17]) == (0, "Restored 1 images")
    assert borso("check")[0] == 0
