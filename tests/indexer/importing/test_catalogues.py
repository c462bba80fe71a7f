from io import BytesIO

import pytest

from borso.archive.collections import list_collections
from borso.archive.editing import ImageChanges, edit_image
from borso.archive.scope import EVERYTHING
from borso.archive.tagging import Decision, decide
from borso.archive.uploads import Upload, add_upload
from borso.errors import InvalidInput
from tests.iiif_server import serving
from tests.importer import Importer, tags, write
from tests.pictures import jpeg

SHEET = "File,Title,Subject,Open\na.jpg,Lion,cat|beast,yes\nb.jpg,Ship,sea,no\nlost.jpg,Lost,,\n"
COLUMNS = {"tag_columns": ["subject"], "public_column": "open"}


@pytest.fixture
def folder(tmp_path):
    return write(tmp_path / "scans", {"a.jpg": 1, "b.jpg": 2, "c.jpg": 3})


@pytest.fixture
def sheet(tmp_path):
    return lambda text, name="sheet.csv": write(tmp_path / "sheets", {name: text}) / name


@pytest.mark.both_databases
def test_a_dry_run_reports_what_the_import_then_does(run, folder, sheet):
    expected = {"added": 3, "unpaired_rows": 1, "unpaired_files": 1}
    assert run(folder, [sheet(SHEET)], dry_run=True, **COLUMNS) == expected
    assert set(run.notes) == {("unpaired row", "sheet.csv row 4"), ("unpaired file", "c.jpg")}
    assert list_collections(run.archive, EVERYTHING) == []
    assert run(folder, [sheet(SHEET)], **COLUMNS) == expected
    lion, ship, _ = run.images().values()
    assert lion.metadata == {
        "File": "a.jpg",
        "Title": "Lion",
        "Subject": ["cat", "beast"],
        "Open": "yes",
    }
    assert (tags(lion), lion.public, ship.public) == ({"beast": True, "cat": True}, True, False)


@pytest.mark.both_databases
def test_a_corrected_sheet_changes_only_what_it_says(run, folder, sheet):
    run(folder, [sheet(SHEET)], **COLUMNS)
    run(folder, [sheet("file,Room\nb.jpg,4\n", "rooms.csv")])
    counts = run(folder, [sheet("file;TITLE;subject;open\nb.jpg;;boat;yes\n")], **COLUMNS)
    assert counts == {"updated": 2, "unchanged": 1, "unpaired_files": 2}
    lion, ship, _ = run.images().values()
    assert ship.metadata == {"File": "b.jpg", "Subject": "boat", "Open": "yes", "Room": "4"}
    assert (tags(ship), ship.public) == ({"boat": True}, True)
    assert (lion.metadata["Title"], lion.public) == ("Lion", False)
    assert run(folder) == {"unchanged": 3}
    run(folder, [sheet("file,Room\nb.jpg,4\n")], prune=True)
    assert run.images()["b.jpg"].metadata == {"file": "b.jpg", "Room": "4"}


@pytest.mark.both_databases
def test_curators_outlast_the_sheet_and_each_conflict_is_reported(run, folder, sheet):
    run(folder, [sheet(SHEET)], **COLUMNS)
    lion = run.ids()["a.jpg"]
    changes = ImageChanges(metadata={"Title": "Lioness"}, public=False)
    edit_image(run.archive, lion, changes, author="curator")
    decide(run.archive, [Decision(lion, "cat", False)], author="curator")
    assert run(folder, [sheet(SHEET)], **COLUMNS)["conflicts"] == 3
    image = run.images()["a.jpg"]
    assert (image.metadata["Title"], image.public) == ("Lioness", False)
    assert tags(image) == {"beast": True, "cat": False}


def test_views_make_a_record_that_a_later_upload_inherits_from(run, tmp_path, sheet):
    folder = write(tmp_path / "f", {"67.265.9_front.jpg": 1, "67.265.9_back.jpg": 2})
    run(folder, [sheet("Number,Title\n67.265.9,Coin\n")])
    add_upload(run.archive, BytesIO(jpeg()), Upload("edge.jpg", "f", record="67.265.9"))
    run(folder, [sheet("Number,Title\n67.265.9,Medal\n")])
    assert [(it.record, it.metadata["Title"]) for it in run.images().values()] == [
        ("67.265.9", "Medal")
    ] * 3


def test_a_sheet_that_fits_nothing_imports_nothing(run, folder, sheet):
    with pytest.raises(InvalidInput, match="No row"):
        run(folder, [sheet("file,title\nx.jpg,X\n")])
    assert run.images() == {}


def test_a_sheet_brings_the_files_that_it_names_and_none_outside_its_folder(run, folder, tmp_path):
    outside = write(tmp_path, {"secret.jpg": 9}) / "secret.jpg"
    rows = f"path,title\na.jpg,A\n{folder}/b.jpg,B\n../secret.jpg,C\n{outside},D\n"
    assert run(write(folder, {"list.csv": rows}) / "list.csv") == {"added": 2, "unpaired_rows": 2}
    assert {name: it.metadata["title"] for name, it in run.images().items()} == {
        "a.jpg": "A",
        "b.jpg": "B",
    }


def test_a_sheet_beside_imported_files_does_not_import_them_twice(run, folder):
    run(folder)
    assert run(write(folder, {"sheet.csv": SHEET}) / "sheet.csv") == {
        "updated": 2,
        "unpaired_rows": 1,
    }


def test_a_sheet_above_an_imported_folder_describes_and_adds_to_it(run, folder, tmp_path):
    run(folder)
    write(tmp_path, {"scans/d.jpg": 4, "list.csv": "file,title\nscans/a.jpg,A\nd.jpg,D"})
    assert run(tmp_path / "list.csv", prune=True) == {"updated": 1, "added": 1}
    assert run(folder) == {"unchanged": 4}


def test_a_sheet_alone_describes_one_collection(run, folder, sheet, tmp_path):
    with pytest.raises(InvalidInput, match="no images for it to describe"):
        run(sheet(SHEET))
    run(folder)
    assert run(sheet(SHEET))["updated"] == 2
    run(write(tmp_path / "other", {"a.jpg": 9}))
    with pytest.raises(InvalidInput, match="images in other, scans"):
        run(sheet(SHEET))
    assert run(sheet(SHEET), collection="other")["updated"] == 1


def test_an_external_id_column_names_and_upserts(run, folder, sheet, tmp_path):
    run(folder, [sheet("file,external_id\na.jpg,A1\n")])
    image = run.images()["a.jpg"]
    assert image.external_id == "A1"
    assert run(sheet("external_id,title\nA1,Lion\n"))["updated"] == 1
    delivery = write(tmp_path / "rescans", {"new.jpg": 9})
    ids = sheet("file,external_id\nnew.jpg,A1\n")
    assert run(delivery, [ids], collection="scans") == {"replaced": 1}
    assert (run.images()["new.jpg"].id, run.images()["new.jpg"].metadata["title"]) == (
        image.id,
        "Lion",
    )


def test_a_sheet_of_urls_downloads_each_once_and_resumes(open_with, sheet):
    run = Importer(open_with(import_rate=1000))
    with serving() as site:
        site.pages |= {"/x/1.jpg": jpeg(seed=1), "/y/1.jpg": jpeg(seed=2), "/2.jpg": b"<html>"}
        paths = ("/x/1.jpg", "/y/1.jpg", "/2.jpg")
        rows = "title,image\n" + "".join(f"{path[1]},{site.url}{path}\n" for path in paths)
        assert run(sheet(rows), dry_run=True) == {"added": 3}
        assert site.requests == []
        assert run(sheet(rows)) == {"added": 2, "skipped": 1}
        site.pages["/2.jpg"] = jpeg(seed=3)
        site.requests.clear()
        assert run(sheet(rows, "next night.csv")) == {"unchanged": 2, "added": 1}
        assert [path for path, _ in site.requests] == ["/2.jpg"]
        site.pages["/2.jpg"] = jpeg(seed=4)
        assert run(sheet(rows, "next night.csv"), recheck=True) == {"unchanged": 2, "replaced": 1}


def test_a_sheet_of_urls_about_a_collections_own_files_downloads_nothing(run, folder, sheet):
    run(folder)
    with serving() as site:
        assert run(sheet(f"title,image\nA,{site.url}/a.jpg\n"), collection="scans")["updated"] == 1
        assert site.requests == []
