import re

from playwright.sync_api import expect

from benchmarks.service import KEY, serving
from tests import iiif_server
from tests.pictures import PATTERNS, jpeg
from tests.web.steps import choose_files, click, jpeg_file, titles


def write_folder(folder):
    (folder / "room 2").mkdir(parents=True)
    rows = ["file,title,subject"]
    for pattern in PATTERNS:
        (folder / "room 2" / f"{pattern}.jpg").write_bytes(jpeg(pattern))
        rows.append(f"room 2/{pattern}.jpg,Study of {pattern},ornament")
    (folder / "catalogue.csv").write_text("\n".join(rows))
    (folder / "letter.jpg").write_text("Dear colleague")
    (folder / ".DS_Store").write_text("clutter")


def test_from_the_printed_link_to_the_first_result(new_page, tmp_path):
    write_folder(tmp_path / "Bequest")
    with serving(tmp_path / "data", workers=1) as api:
        link = re.search(r"http\S+", api.process.stdout.readline()).group()
        page = new_page(link, refusals=[422])
        expect(page.get_by_role("heading", name="Welcome to Borso")).to_be_visible()
        assert "signin" not in page.url
        (cookie,) = page.context.cookies()
        assert (cookie["httpOnly"], cookie["sameSite"]) == (True, "Strict")

        page.get_by_text("Options for spreadsheets").click()
        page.get_by_label("Columns to turn into tags").fill("subject")
        choose_files(page, "Choose a folder", tmp_path / "Bequest")
        refused = page.locator("section", has_text="1 file not added")
        expect(refused).to_contain_text(re.compile("letter.jpg.*not an image"))
        expect(page.get_by_text("Finished in “Bequest”: 4 updated")).to_be_visible()
        expect(page.get_by_text("4 images ready to search")).to_be_visible()
        with page.expect_request("**/api/v1/images"):
            click(refused, "Retry")

        click(page, "Browse the images", "link")
        expect(page.get_by_role("checkbox", name="ornament 4")).to_be_visible()
        choose_files(page, "Search by picture", jpeg_file(jpeg("dots", 9)))
        expect(page.get_by_role("heading", name="Closest first")).to_be_visible()
        expect(titles(page).first).to_have_text("Study of dots")
        click(page, "Sign out")
        expect(page.get_by_role("heading", name="Sign in")).to_be_visible()

        # The link works once; a key works again, and leads where the address pointed.
        page = new_page(link, refusals=[401])
        expect(page.get_by_text("That link has been used")).to_be_visible()
        page.goto(f"{api.url}/#/?q=checks")
        page.get_by_label("Your key").fill("not a key")
        click(page, "Sign in")
        expect(page.get_by_role("alert")).to_contain_text("unknown")
        page.get_by_label("Your key").fill(KEY)
        click(page, "Sign in")
        expect(titles(page)).to_have_text(["Study of checks"])
        page.close()


def test_an_address_a_later_spreadsheet_a_failure_and_a_descriptor(new_page, tmp_path):
    with (
        iiif_server.serving() as library,
        serving(tmp_path, workers=1, import_hosts=library.host) as api,
    ):
        page = new_page(api.url, KEY)
        page.get_by_label("Or paste a IIIF address").fill(f"{library.url}/manifest")
        click(page, "Import")
        job = page.locator("li.card", has_text="/manifest")
        expect(job).to_contain_text("404")
        library.manifest("/manifest", [1])
        click(job, "Retry")
        expect(job).to_contain_text("Finished in “Bestiary”: 1 added")

        files = [jpeg_file(jpeg(), "whole.jpg"), jpeg_file(jpeg(seed=1)[:3000], "cut.jpg")]
        choose_files(page, "Choose files", files)
        failed = page.locator("section", has_text="1 image could not be indexed")
        expect(failed).to_contain_text(re.compile("cut.jpg.*truncated"))
        with page.expect_response("**/retry") as retried:
            click(failed, "Retry")
        assert retried.value.json() == {"retried": 1}

        rows = b"file,title\nwhole.jpg,Whole\nlost.jpg,Lost\n"
        choose_files(
            page, "Add a spreadsheet", {"name": "a.csv", "mimeType": "text/csv", "buffer": rows}
        )
        job = page.locator("li.card", has_text="a.csv")
        expect(job).to_contain_text("1 updated")
        job.get_by_text("Report").click()
        expect(job).to_contain_text("lost.jpg")

        click(page, "Manage", "link")
        page.get_by_text("Methods from the papers").click()
        click(page, "Add mgd-sift")
        click(page, "Remove mgd-sift")
        click(page, "Remove")
        expect(page.get_by_role("button", name="Add mgd-sift")).to_be_visible()
        page.close()
