import os
import shutil
import zipfile
from io import BytesIO

import pytest
from PIL import Image

from borso.archive.images import each_image
from borso.archive.scope import EVERYTHING, Scope
from borso.archive.tagging import Decision, decide
from borso.archive.trash import delete_image, purge
from borso.archive.uploads import Upload, add_upload
from borso.catalog.database import current_revision
from borso.errors import InvalidInput
from tests.importer import tags, write
from tests.pictures import jpeg, picture

FILES = {"a.jpg": 1, "box/b.jpg": 2, "box/c.jpg": 3}


@pytest.fixture
def folder(tmp_path):
    return write(tmp_path / "scans", FILES)


def tag(run, name):
    decide(run.archive, [Decision(run.ids()[name], "lion", True)], author="curator")


def revision(archive):
    with archive.database.read() as connection:
        return current_revision(connection)


def tiff(pages):
    first, *others = (Image.fromarray(picture(seed=page)) for page in range(pages))
    first.save(content := BytesIO(), "TIFF", save_all=True, append_images=others)
    return content.getvalue()


@pytest.mark.both_databases
def test_a_second_import_reads_and_changes_nothing(run, folder, monkeypatch):
    assert run(folder) == {"added": 3}
    assert {(it.collection, it.external_id) for it in run.images().values()} == {
        ("scans", name) for name in FILES
    }
    before = revision(run.archive)
    monkeypatch.delattr("indexer.importing.reading.file_hash")
    assert run(folder) == {"unchanged": 3}
    assert revision(run.archive) == before


@pytest.mark.both_databases
def test_a_rescan_keeps_its_id_and_tags_and_a_touched_file_is_not_one(run, folder):
    run(folder)
    tag(run, "a.jpg")
    before = run.ids()
    write(folder, {"a.jpg": 9, "new.jpg": 2})
    os.utime(folder / "box/b.jpg", (1, 1))
    assert run(folder) == {"replaced": 1, "added": 1, "unchanged": 2}
    assert run.ids().items() > before.items()
    assert tags(run.images()["a.jpg"]) == {"lion": True}


@pytest.mark.parametrize("collection", [None, "both"])
@pytest.mark.parametrize("first_is_unmounted", [False, True])
def test_two_folders_with_the_same_names_keep_their_own_images(
    run, tmp_path, collection, first_is_unmounted
):
    one = write(tmp_path / "one/images", {"1.jpg": 1, "2.jpg": 2, "target.jpg": 7})
    two = write(tmp_path / "two/images", {"1.jpg": 3, "2.jpg": 4, "target.jpg": 7})
    run(one, collection=collection)
    if first_is_unmounted:
        one.rename(tmp_path / "away")
    assert run(two, collection=collection, prune=True).keys() <= {"added", "moved"}
    assert run.result["collection"] == (collection or "images (2)")
    assert len(list(each_image(run.archive, EVERYTHING))) == (5 if collection else 6)
    assert run(two, collection=collection) == {"unchanged": 3}


def test_an_upload_of_the_same_name_is_not_overwritten(run, folder):
    [uploaded] = add_upload(run.archive, BytesIO(jpeg(seed=50)), Upload("a.jpg", "scans"))
    assert run(folder, collection="scans") == {"added": 3}
    assert run.images(Scope(external_id="a.jpg"))["a.jpg"].id == uploaded.id


@pytest.mark.both_databases
def test_a_moved_folder_is_linked_again(run, folder, tmp_path):
    run(folder)
    before = run.ids()
    moved = shutil.copytree(folder, tmp_path / "new disk", copy_function=shutil.copy)
    shutil.rmtree(folder)
    write(moved, {"a.jpg": 9})
    assert run(moved, prune=True) == {"moved": 2, "replaced": 1}
    assert run.ids() == before
    assert run(moved) == {"unchanged": 3}


def test_a_copy_of_part_of_a_folder_prunes_nothing_of_the_whole(run, folder, tmp_path):
    run(folder)
    before = run.ids()
    part = write(tmp_path / "part", {"a.jpg": 1, "box/b.jpg": 2})
    assert run(part, prune=True) == {"moved": 2}
    assert run.ids() == before


def test_files_moved_within_the_folder_keep_their_images(run, folder):
    run(folder)
    before = run.ids()
    (folder / "box").rename(folder / "shelf")
    write(folder, {"box/b.jpg": 20})
    assert run(folder, prune=True) == {"unchanged": 1, "moved": 1, "replaced": 1, "added": 1}
    assert run.ids()["shelf/c.jpg"] == before["box/c.jpg"]
    write(folder, {"box/c.jpg": 30})
    assert run(folder) == {"unchanged": 4, "added": 1}


def test_an_unmounted_or_empty_folder_costs_nothing(run, folder, tmp_path):
    run(folder)
    before = run.ids()
    folder.rename(tmp_path / "away")
    with pytest.raises(InvalidInput, match="not mounted"):
        run(folder, prune=True)
    folder.mkdir()
    assert run(folder) == {"missing": 3}
    with pytest.raises(InvalidInput, match="Nothing was pruned"):
        run(folder, prune=True)
    write(folder, {"a.jpg": 1, "box/.DS_Store": b""})
    assert run(folder, prune=True) == {"unchanged": 1, "missing": 2}
    assert run.ids() == before


@pytest.mark.both_databases
def test_only_pruning_removes_and_a_file_that_returns_has_its_tags(run, folder):
    run(folder)
    tag(run, "a.jpg")
    (folder / "a.jpg").unlink()
    assert run(folder) == {"unchanged": 2, "missing": 1}
    assert run(folder, prune=True, dry_run=True) == {"unchanged": 2, "pruned": 1}
    assert "a.jpg" in run.images()
    assert run(folder, prune=True) == {"unchanged": 2, "pruned": 1}
    assert "a.jpg" not in run.images()
    write(folder, {"a.jpg": 1})
    assert run(folder) == {"unchanged": 2, "restored": 1}
    assert tags(run.images()["a.jpg"]) == {"lion": True}


@pytest.mark.both_databases
def test_a_curators_deletion_outlasts_imports_purging_and_moving(run, folder):
    run(folder)
    delete_image(run.archive, run.ids()["a.jpg"], author="curator")
    assert run(folder) == {"unchanged": 2, "conflicts": 1}
    purge(run.archive)
    (folder / "a.jpg").rename(folder / "z.jpg")
    assert run(folder) == {"unchanged": 2, "conflicts": 1}
    assert "curator deleted it" in run.notes["conflict", "z.jpg"]


def test_pixels_that_a_curator_replaced_stay_until_the_file_changes(run, folder):
    run(folder)
    add_upload(run.archive, BytesIO(jpeg(seed=50)), Upload("a.jpg", "scans", "a.jpg"))
    os.utime(folder / "a.jpg", (1, 1))
    assert run(folder) == {"unchanged": 3}


def test_each_page_is_an_image(run, tmp_path):
    folder = write(tmp_path / "books", {"book.TIF": tiff(3), "broken.pdf": b"%PDF-1.4 no more"})
    assert run(folder) == {"added": 4}
    assert run.images()["book.TIF#page=3"].page == 3
    write(folder, {"book.TIF": tiff(2)})
    assert run(folder, prune=True) == {"replaced": 2, "pruned": 1, "unchanged": 1}


def test_odd_names_import_and_the_data_folder_does_not(run, tmp_path):
    write(run.archive.folder, {"previews/x.jpg": 1})
    write(tmp_path, {os.fsdecode(b"caf\xe9.jpg"): 1, "two\nlines.jpg": 2, "notes.doc": "text"})
    assert run(tmp_path) == {"added": 2, "skipped": 1}
    assert set(run.images()) == {"caf\\xe9.jpg", "two\\nlines.jpg"}
    assert run(tmp_path) == {"unchanged": 2, "skipped": 1}


def test_folders_become_tags_that_follow_a_file(run, folder):
    run(folder, tags_from_folders=True)
    write(folder, {"vase/.keep": b""})
    (folder / "box/b.jpg").rename(folder / "vase/b.jpg")
    run(folder, tags_from_folders=True)
    assert {name: tags(image) for name, image in run.images().items()} == {
        "a.jpg": {},
        "vase/b.jpg": {"vase": True},
        "box/c.jpg": {"box": True},
    }


def test_a_zip_imports_and_its_successor_syncs(run, tmp_path):
    def pack(name, files):
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            for member, seed in files.items():
                archive.writestr(member, jpeg(seed=seed))
        return tmp_path / name

    assert run(pack("monday.zip", FILES | {"../evil.jpg": 5})) == {"added": 3, "skipped": 1}
    assert run(pack("tuesday.zip", FILES | {"a.jpg": 9})) == {"unchanged": 2, "replaced": 1}
    assert run(pack("other.zip", {"a.jpg": 20})) == {"added": 1}
    assert not (tmp_path.parent / "evil.jpg").exists()
    run(pack("whole.zip", {"scans/cat/1.jpg": 21, "scans/dog/1.jpg": 22}), tags_from_folders=True)
    assert tags(run.images()["scans/cat/1.jpg"]) == {"cat": True}


def test_batches_are_committed_as_they_are_read(run, tmp_path, monkeypatch):
    def read_until_the_fifth(path):
        if path.name == "4.jpg":
            raise KeyboardInterrupt
        return path.name

    monkeypatch.setattr("indexer.importing.syncing.BATCH", 3)
    monkeypatch.setattr("indexer.importing.reading.file_hash", read_until_the_fifth)
    with pytest.raises(KeyboardInterrupt):
        run(write(tmp_path / "many", {f"{n}.jpg": n for n in range(6)}))
    monkeypatch.undo()
    assert run(tmp_path / "many") == {"unchanged": 4, "added": 2}
