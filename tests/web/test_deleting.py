"""What the pages show once an image has gone to the trash."""

from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from benchmarks.service import KEY, serving, settle
from tests.pictures import encoded, jpeg, picture
from tests.web.steps import choose_files, click, jpeg_file, select, tile, titles

BEYOND_THE_FIRST_PAGE = 130


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("deleting"), workers=1) as client:
        yield client


def add(api, collection: str, name: str, content: bytes) -> None:
    fields = {"collection": collection}
    api.post("/images", files={"file": (name, content)}, data=fields).raise_for_status()


def test_back_shows_the_duplicates_and_the_map_without_it(new_page, api):
    tapestry = picture(seed=4, width=480, height=360)
    for suffix in (".jpg", ".png", ".bmp"):
        add(api, "copies", f"tapestry{suffix}", encoded(tapestry, suffix))
    settle(api, seconds=300)

    page = new_page(f"{api.url}/#/map?collection=copies", KEY)
    click(page, "Select all in view")
    page.locator(".chosen .tile > a").first.click()
    click(page, "Move to the trash")
    expect(page.get_by_role("heading", name="2 selected")).to_be_visible()
    expect(page.get_by_text("2 results.")).to_be_visible()

    click(page, "Duplicates", "link")
    page.locator(".groups .tile > a").first.click()
    expect(page.get_by_role("heading", name="Details")).to_be_visible()
    click(page, "Move to the trash")
    expect(page.get_by_role("heading", name="No duplicates")).to_be_visible()


def test_the_duplicates_page_opens_before_the_comparing_ends(new_page, api):
    page = new_page(f"{api.url}/#/concepts", KEY)
    held = []
    page.route("**/api/v1/duplicates?*", lambda route: held.append(route))
    click(page, "Duplicates", "link")
    expect(page.get_by_text("Comparing the images…")).to_be_visible()
    held[0].continue_()
    expect(page.get_by_text("Comparing the images…")).to_have_count(0)


def test_it_is_found_once_it_is_uploaded_again(new_page, api):
    for seed in range(2):
        add(api, "default", f"again{seed}.jpg", jpeg(seed=500 + seed))
    page = new_page(f"{api.url}/#/?collection=default", KEY)
    select(page, "again1.jpg")
    click(page, "Delete")
    expect(titles(page)).to_have_text(["again0.jpg"])
    click(page, "Add", "link")
    with page.expect_response("**/api/v1/images"):
        choose_files(page, "Choose files", jpeg_file(jpeg(seed=501), "again1.jpg"))
    page.goto(f"{api.url}/#/?collection=default")
    expect(titles(page)).to_have_text(["again0.jpg", "again1.jpg"])
    click(page, "Add", "link")
    expect(titles(page)).to_have_count(0)
    page.go_back()
    expect(titles(page)).to_have_text(["again0.jpg", "again1.jpg"])


@pytest.fixture(scope="module")
def long_collection(api):
    for seed in range(BEYOND_THE_FIRST_PAGE):
        add(api, "long", f"{seed}.jpg", jpeg(seed=1000 + seed))
    settle(api, seconds=300)


def test_a_ranking_goes_on_without_a_gap(new_page, api, long_collection):
    asked = {"collection": "long", "metric": "cosine"}
    example = api.get("/images", params=asked).json()["items"][0]["id"]
    nearest = api.get(f"/images/{example}/similar", params=asked).json()["results"][0]
    page = new_page(f"{api.url}/#/?{urlencode(asked | {'image': example})}", KEY)
    select(page, nearest["name"])
    click(page, "Delete")
    expect(tile(page, nearest["name"])).to_have_count(0)
    with page.expect_request("**/similar?*offset=*") as following:
        page.mouse.wheel(0, 20_000)
    assert "offset=79&" in following.value.url
    api.post(f"/images/{nearest['id']}/restore").raise_for_status()


def test_a_long_grid_keeps_its_place(new_page, api, long_collection):
    last, before = (f"{BEYOND_THE_FIRST_PAGE - n}.jpg" for n in (1, 2))
    page = new_page(f"{api.url}/#/?collection=long", KEY)
    expect(tile(page, "0.jpg")).to_be_visible()
    while not tile(page, last).count():
        page.mouse.wheel(0, 2000)
        page.wait_for_timeout(100)
    select(page, last)
    click(page, "Delete")
    expect(page.get_by_role("heading", name=f"{BEYOND_THE_FIRST_PAGE - 1} images")).to_be_attached()
    expect(tile(page, last)).to_have_count(0)
    expect(tile(page, before)).to_be_in_viewport()
    tile(page, before).locator(".frame").click()  # opens it, since nothing is selected any more
    expect(page.get_by_role("heading", name=before)).to_be_visible()
