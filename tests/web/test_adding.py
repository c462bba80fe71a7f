"""ZIP files, and what is dropped on the page."""

import zipfile
from pathlib import Path

import pytest
from playwright.sync_api import Page, expect

from benchmarks.service import KEY, all_images, serving, settle
from tests.pictures import jpeg
from tests.web.steps import choose_files
from tests.web.stock import HOSTILE


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("adding"), workers=1) as client:
        yield client


def write_zip(path: Path, members: dict[str, bytes]) -> Path:
    with zipfile.ZipFile(path, "w") as zipped:
        for name, content in members.items():
            zipped.writestr(name, content)
    return path


def drop(page: Page, *paths: Path) -> None:
    """As from a file manager; a script in the page could not drop a folder."""
    expect(page.get_by_role("heading", name="Drop files or a folder here")).to_be_visible()
    browser = page.context.new_cdp_session(page)
    data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        browser.send("Input.dispatchDragEvent", {"type": step, "x": 400, "y": 300, "data": data})


def titles_in(api, collection: str) -> dict[str, str | None]:
    settle(api, seconds=300)
    images = all_images(api, collection=collection)
    return {image["name"]: image["metadata"].get("title") for image in images}


def test_a_zip_file_comes_with_its_spreadsheet(new_page, api, tmp_path):
    members = {"a.jpg": jpeg(seed=1), "b/c.jpg": jpeg(seed=2), "<img src=x>.doc": b"notes"}
    (sheet := tmp_path / "list.csv").write_text(f"file,title\na.jpg,Amphora\nb/c.jpg,{HOSTILE}\n")
    page = new_page(f"{api.url}/#/add", KEY)
    choose_files(page, "Choose files", [write_zip(tmp_path / "Loan.zip", members), sheet])
    job = page.locator("li.card", has_text="Loan.zip")
    expect(job).to_contain_text("Finished in “Loan”: 2 added, 1 skipped")
    job.get_by_text("Report").click()
    expect(job).to_contain_text("<img src=x>.doc")
    assert titles_in(api, "Loan") == {"a.jpg": "Amphora", "b/c.jpg": HOSTILE}


def test_a_folder_and_a_zip_file_are_dropped_together(new_page, api, tmp_path):
    (room := tmp_path / "Gift" / "room 1").mkdir(parents=True)
    (room / "d.jpg").write_bytes(jpeg(seed=3))
    (room.parent / "e.jpg").write_bytes(jpeg(seed=4))
    (room.parent / "gift.csv").write_text("file,title\nroom 1/d.jpg,Dish\ne.jpg,Ewer\n")
    page = new_page(f"{api.url}/#/add", KEY)
    drop(page, room.parent, write_zip(tmp_path / "Dig.zip", {"f.jpg": jpeg(seed=5)}))
    expect(page.get_by_text("Finished in “Gift”: 2 updated")).to_be_visible()
    expect(page.get_by_text("Finished in “Dig”: 1 added")).to_be_visible()
    assert titles_in(api, "Gift") == {"room 1/d.jpg": "Dish", "e.jpg": "Ewer"}
    assert titles_in(api, "Dig") == {"f.jpg": None}
