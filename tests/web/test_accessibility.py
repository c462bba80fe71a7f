import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from benchmarks.browser import DESKTOP, PHONE
from tests.web.steps import click, decisions, select, tab_to, titles


def tour(page, site):
    """Yields a name at each page, and at each state that adds controls."""
    ids = site.ids
    concept = site.api.get("/concepts?name=dotted").json()["items"][0]["id"]
    for address, awaited in (
        (f"?image={ids['dots 0']}&region=9,9,90,90&like={ids['dots 1']}&q=dots", ".tile"),
        ("map", "canvas"),
        ("concepts", ".examples img"),
        (f"review?id={concept}", ".candidate"),
        ("duplicates", ".groups .tile"),
        ("add", "#browse"),
        ("manage", ".badge"),
        ("signin", ".signin"),
        (f"image?id={ids['dots 0']}", ".similar .tile"),
    ):
        page.goto(f"{site.url}/#/{address}")
        expect(page.locator(f"main:not([aria-busy]) {awaited}").first).to_be_attached()
        yield address
    click(page, "Select a detail")
    click(page, "Edit")
    yield "editing"
    click(page, "Search", "link")
    select(page, "stripes 0")
    yield "selection"
    click(page, "Tag…")
    yield "dialog"


@pytest.mark.parametrize(("viewport", "scheme"), [(DESKTOP, "light"), (PHONE, "dark")])
def test_no_page_has_a_serious_finding_or_scrolls_sideways(visit, site, viewport, scheme):
    page = visit("signin", viewport=viewport, color_scheme=scheme, reduced_motion="reduce")
    page.evaluate(Axe().axe_script)
    faults = []
    for name in tour(page, site):
        found = page.evaluate(
            "() => axe.run({ resultTypes: ['violations'] }).then((r) => r.violations)"
        )
        faults += [
            (name, violation["id"], node["html"][:120])
            for violation in found
            for node in violation["nodes"]
            if violation["impact"] in ("serious", "critical")
        ]
        if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
            faults.append((name, "wider than the window"))
    assert faults == []


def test_search_select_tag_and_draw_a_box_by_keyboard_alone(visit, site):
    page = visit()
    press = page.keyboard.press
    tab_to(page, page.get_by_role("searchbox"))
    page.keyboard.type("checks\n")
    expect(titles(page).first).to_have_text("checks 0")
    expect(page.get_by_role("searchbox")).to_be_focused()

    tab_to(page, page.locator(".tile > a").first)
    for key in ("Space", "ArrowRight", "ArrowRight", "Shift+Space", "t"):
        press(key)
    expect(page.get_by_role("dialog").get_by_label("Concept")).to_be_focused()
    page.keyboard.type("chequered\n")
    expect(page.locator(".notice")).to_contain_text("3 images tagged")
    assert set(decisions(site, "chequered")) == {"checks 0", "checks 1", "checks 2"}

    press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("checks 2")
    press("ArrowLeft")
    expect(page.get_by_role("heading", level=1)).to_have_text("checks 1")
    tab_to(page, page.get_by_role("button", name="Select a detail"))
    for key in ("Enter", "ArrowRight", "Shift+ArrowDown", "Enter"):
        press(key)
    # The middle half of 144 × 192, moved right and made taller by a fiftieth of the longer side.
    expect(page).to_have_url(re.compile("region=40%2C48%2C72%2C100"))
    expect(titles(page).first).to_contain_text("checks")

    tab_to(page, page.get_by_role("link", name="Map", exact=True))
    press("Enter")
    tab_to(page, page.get_by_role("application"))
    for key in ("+", "+", "ArrowLeft", "0", "Shift+Tab", "Enter"):
        press(key)
    total = site.api.get("/map").json()["total"]
    expect(page.get_by_role("heading", name=f"{total} selected")).to_be_visible()
