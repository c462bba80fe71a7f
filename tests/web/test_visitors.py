import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from tests.pictures import jpeg
from tests.web.steps import choose_files, click, jpeg_file, titles
from tests.web.stock import EACH, HOSTILE

EXAMPLE = Path(__file__).parents[2] / "examples" / "embed"
PUBLIC = {f"{pattern} {n}" for pattern in ("stripes", "dots") for n in range(EACH)} | {HOSTILE}


def test_a_visitor_sees_only_what_is_public(visit, site):
    page = visit(key=None, refusals=[404])
    expect(page.get_by_role("heading", name=f"{len(PUBLIC)} images")).to_be_visible()
    assert set(titles(page).all_inner_texts()) == PUBLIC
    expect(page.get_by_role("navigation", name="Pages").get_by_role("link")).to_have_text(
        ["Search", "Map"]
    )
    assert not any(word in page.content() for word in ("checks", "store", "onor", "file-"))

    choose_files(page, "Search by picture", jpeg_file(jpeg("checks", 0)))
    expect(page.get_by_role("heading", name="Closest first")).to_be_visible()
    assert set(titles(page).all_inner_texts()) == PUBLIC

    page.goto(f"{site.url}/#/image?id={site.ids['dots 0']}")
    expect(page.locator(".tags")).to_contain_text("dotted")
    expect(titles(page).first).to_be_attached()
    assert not any(word in page.content() for word in ("admin", "onor", "Suggested", "Edit"))
    page.goto(f"{site.url}/#/image?id={site.ids['checks 0']}")
    expect(page.get_by_text("There is no image")).to_be_visible()
    click(page, "Map", "link")
    expect(page.get_by_text(f"{len(PUBLIC)} images.")).to_be_visible()


@pytest.fixture
def museum(site, tmp_path):
    """The example page on a site of its own. Yields its port."""
    page = shutil.copytree(EXAMPLE, tmp_path / "museum") / "index.html"
    page.write_text(page.read_text().replace("http://127.0.0.1:8000", site.url))
    handler = partial(SimpleHTTPRequestHandler, directory=page.parent)
    with ThreadingHTTPServer(site.museum.getsockname(), handler, bind_and_activate=False) as server:
        server.socket.close()
        server.socket = site.museum.dup()
        threading.Thread(target=server.serve_forever).start()
        yield server.server_address[1]
        server.shutdown()


def test_the_example_page_searches_from_an_allowed_origin(new_page, site, museum):
    page = new_page(f"http://127.0.0.1:{museum}/")
    works = page.locator("li button")
    expect(works).to_have_count(len(PUBLIC))
    assert set(works.all_inner_texts()) == PUBLIC
    click(page, "dots 0")
    expect(page.get_by_role("status")).to_have_text("Works like dots 0")
    expect(works.first).to_contain_text("dots")
    page.get_by_label("Or a picture").set_input_files(jpeg_file(jpeg("stripes", 0)))
    expect(works.first).to_have_text("stripes 0")
    page.wait_for_function("() => document.images[0].naturalWidth === 160")

    thumbnail = httpx.get(page.locator("img").first.evaluate("image => image.currentSrc"))
    assert thumbnail.headers["Cache-Control"].startswith("public")
    again = httpx.get(thumbnail.url, headers={"If-None-Match": thumbnail.headers["ETag"]})
    assert again.status_code == 304


def test_another_origin_reads_nothing(browser, museum):
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(f"http://localhost:{museum}/")
        expect(page.get_by_role("status")).to_have_text("Failed to fetch")
