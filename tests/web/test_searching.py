import base64
import re
from urllib.parse import unquote

import pytest
from playwright.sync_api import expect

from benchmarks.service import settle
from tests.pictures import encoded, jpeg, picture
from tests.web.steps import choose_files, click, drag, jpeg_file, tile, titles
from tests.web.stock import EACH, HOSTILE, diptych

GIVE_FILE = """([kind, bytes]) => {
  const data = new DataTransfer();
  data.items.add(new File([Uint8Array.from(atob(bytes), (c) => c.charCodeAt(0))], "given.jpg"));
  const options = { bubbles: true, cancelable: true, dataTransfer: data, clipboardData: data };
  document.body.dispatchEvent(new (kind === "drop" ? DragEvent : ClipboardEvent)(kind, options));
}"""


def test_a_box_searches_for_a_detail_and_back_returns(visit):
    page = visit("?collection=gallery")
    # A browser cannot show a TIFF, so this also needs the server's preview.
    choose_files(page, "Search by picture", jpeg_file(encoded(diptych(), ".tif"), "diptych.tif"))
    drag(page, page.locator(".box-editor"), (0.05, 0.1), (0.45, 0.9))
    expect(page.get_by_text("Searching for a detail")).to_be_visible()
    expect(titles(page).first).to_contain_text("stripes")
    box = re.search(r"region=([\d,]+)", unquote(page.url))[1].split(",")
    assert list(map(int, box)) == pytest.approx([24, 24, 192, 192], abs=3)

    drag(page, page.locator(".box-editor"), (0.55, 0.1), (0.95, 0.9))
    expect(titles(page).first).to_contain_text("dots")
    page.go_back()
    expect(titles(page).first).to_contain_text("stripes")


def test_a_dropped_or_pasted_picture_starts_a_search(visit):
    page = visit("concepts")
    expect(page.get_by_role("heading", name="Concepts")).to_be_visible()
    for kind, pattern in (("drop", "checks"), ("paste", "dots")):
        page.evaluate(GIVE_FILE, [kind, base64.b64encode(jpeg(pattern, 0)).decode()])
        expect(titles(page).first).to_have_text(f"{pattern} 0")


def test_words_facets_and_examples_are_in_an_address_that_can_be_shared(visit, new_page, site):
    page = visit()
    page.get_by_role("checkbox", name=f"dots {EACH}", exact=True).click()
    expect(titles(page)).to_have_text([f"dots {seed}" for seed in range(EACH)])
    page.get_by_role("searchbox").fill("5")
    page.keyboard.press("Enter")
    expect(titles(page).first).not_to_have_text("dots 0")
    expect(tile(page, "dots 5")).to_be_visible()

    page.goto(f"{site.url}/#/?collection=gallery&image={site.ids['dots 0']}")
    for title, verdict in (("stripes 1", "More like"), ("dots 1", "Less like")):
        tile(page, title).hover()
        click(tile(page, title), f"{verdict} this", "link")
        expect(page.get_by_role("heading", name=verdict)).to_be_visible()
    expect(titles(page).first).to_contain_text("stripes")
    expect(titles(new_page(page.url))).to_have_text(titles(page).all_inner_texts())


def test_the_metric_is_asked_of_the_api(visit, site):
    image = site.ids["checks 0"]
    page = visit(f"?image={image}&filter=pattern=checks")
    page.get_by_text("Options").click()
    with page.expect_response(re.compile("similar.*metric=skl")) as asked:
        page.get_by_label("Metric").select_option("skl")
    expect(titles(page)).to_have_text(
        [r["metadata"]["title"] for r in asked.value.json()["results"]]
    )


def test_the_same_work_is_shown_beside_the_query_with_the_match_drawn(visit):
    page = visit()
    detail = picture(seed=4, width=480, height=360)[90:270, 240:480]
    choose_files(page, "Search by picture", jpeg_file(encoded(detail)))
    click(page, "The same work", "link")
    expect(titles(page)).to_have_text([re.compile("tapestry")] * 2)
    titles(page).first.click()
    expect(page.locator(".comparison .box.match")).to_have_count(2)
    share = "box => [box.style.left, box.style.top].map(parseFloat)"
    assert page.locator(".box.match").last.evaluate(share) == pytest.approx([50, 25], abs=8)


def test_markup_in_a_catalogue_is_shown_as_text(visit, site):
    page = visit("?q=script")
    expect(titles(page)).to_have_text([HOSTILE])
    titles(page).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(HOSTILE)
    page.get_by_label("Add a tag").fill(HOSTILE)
    page.keyboard.press("Enter")
    expect(page.locator(".tags a")).to_have_text([HOSTILE])
    expect(page.get_by_text("javascript:alert(3)")).to_be_visible()
    injected = page.locator("body script, [onerror], a[href^='javascript']")
    assert injected.count() == 0
    click(page, "Concepts", "link")
    expect(page.get_by_role("heading", name=HOSTILE)).to_be_visible()
    assert injected.count() == 0


def test_a_long_list_scrolls_to_its_end_with_few_tiles_and_none_cropped(visit, site):
    page = visit("concepts", viewport={"width": 900, "height": 600})
    real = site.api.get("/images").json()["items"][:12]

    def many(route):
        """The real images over and over, under new ids."""
        start = int((re.search(r"cursor=(\d+)", route.request.url) or [0, 0])[1])
        items = [
            real[n % 12] | {"id": n, "metadata": {"title": f"copy {n}"}}
            for n in range(start, start + 240)
        ]
        route.fulfill(json={"items": items, "next": str(start + 240) if start < 480 else None})

    def thumbnail(route):
        number = int(re.search(r"images/(\d+)", route.request.url)[1])
        route.continue_(url=f"{site.url}/api/v1/images/{real[number % 12]['id']}/thumbnail")

    page.route(re.compile(r"/images\?limit|/images\?cursor"), many)
    page.route(re.compile("/thumbnail"), thumbnail)
    click(page, "Search", "link")
    page.wait_for_function(
        """() => {
          scrollTo(0, document.body.scrollHeight);
          const loaded = [...document.images].every((image) => image.complete);
          return loaded && document.body.innerText.includes("copy 719");
        }""",
        polling=200,
    )
    assert page.locator(".tile").count() < 60
    shapes = page.locator(".tile img").evaluate_all(
        "images => images.map((i) => i.width / i.height / (i.naturalWidth / i.naturalHeight))"
    )
    assert shapes == pytest.approx([1] * len(shapes), abs=0.02)

    scrolled = page.evaluate("scrollY")
    page.evaluate("location.hash = '#/manage'")
    expect(page.get_by_role("heading", name="Manage")).to_be_visible()
    page.go_back()
    expect(tile(page, "copy 719")).to_be_in_viewport()
    assert page.evaluate("scrollY") == scrolled


def test_a_description_is_searched_as_text_and_a_refusal_says_why(visit, site):
    page = visit(refusals=[409])
    expect(titles(page).first).to_be_visible()
    # As if siglip2 had been removed since the page was loaded.
    session = site.api.get("/session").json() | {"text_search": True}
    page.route("**/session", lambda route: route.fulfill(json=session))
    page.reload()
    expect(page.get_by_label("Where to look")).to_have_value("text")
    page.get_by_role("searchbox").fill("tapestry")
    page.keyboard.press("Enter")
    expect(page.get_by_text("borso descriptors add siglip2")).to_be_visible()
    page.get_by_label("Where to look").select_option(label="In the catalogue")
    click(page, "Search")
    expect(titles(page)).to_have_text(["tapestry", "tapestry again"])


def test_zooming_fetches_the_part_in_view_from_the_original(visit, site):
    large = encoded(picture(seed=7, width=300, height=200).repeat(8, 0).repeat(8, 1))
    image = site.api.post("/images", files={"file": large}, data={"metadata": '{"title": "plan"}'})
    settle(site.api)
    page = visit(f"image?id={image.json()['id']}")
    for _ in range(4):
        click(page, "Zoom in")
    page.wait_for_function("() => document.querySelector('.sharp')?.naturalWidth < 600")
    shown = page.locator(".sharp").evaluate("i => [parseFloat(i.style.width), i.naturalWidth]")
    assert shown[0] / 100 * 2400 == pytest.approx(shown[1], abs=1)
