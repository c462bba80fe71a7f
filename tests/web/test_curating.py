import csv
import re

import pytest
from playwright.sync_api import expect

from benchmarks.service import settle
from tests.client import wait_for
from tests.web.steps import click, decisions, drag, select, tag_in_dialog, tile, titles
from tests.web.stock import EACH


def test_tag_train_review_and_export(visit, site):
    page = visit("?filter=pattern=stripes")
    select(page, "stripes 0", "stripes 1", "stripes 2", "stripes 3")
    click(page, "Tag…")
    tag_in_dialog(page, "striped")

    click(page, "Concepts", "link")
    click(page, "Train now")
    expect(page.locator(".notice")).to_contain_text("trained")
    expect(page.locator("li.card", has_text="striped")).to_contain_text("4 tagged")
    click(page, "Review: striped", "link")
    expect(page.locator(".tile .candidate").first).to_be_focused()
    offered = titles(page).all_inner_texts()
    assert sorted(offered[:4]) == [f"stripes {seed}" for seed in range(4, EACH)]

    for key in "aarz":  # the rejection is a slip, and is undone
        page.keyboard.press(key)
    expect(page.locator(".verdict:not(:empty)")).to_have_text(["Accepted"] * 2)
    expect(page.locator(".candidate").nth(2)).to_be_focused()
    for key in ["ArrowRight"] * 2 + ["r"] * (len(offered) - 4) + ["Shift+A"]:
        page.keyboard.press(key)
    expect(titles(page).first).not_to_have_text(offered[0])
    expected = {f"stripes {seed}": True for seed in range(EACH)} | dict.fromkeys(offered[4:], False)
    assert decisions(site, "striped") == expected
    page.keyboard.press("z")
    expect(titles(page)).to_have_text(offered)
    assert set(expected) - set(decisions(site, "striped")) == set(offered[2:4])

    page.goto(f"{site.url}/#/?tag=striped")
    click(page, "Export…")
    with page.expect_download() as downloading:
        click(page, "Download")
    with downloading.value.path().open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert {row["title"] for row in rows} == {
        t for t, yes in decisions(site, "striped").items() if yes
    }
    assert len(rows) == EACH - 2


def test_a_review_goes_on_after_a_look_at_an_image(visit, site):
    checked = [
        {"image": site.ids[f"checks {n}"], "concept": "checked", "present": True} for n in range(4)
    ]
    site.api.post("/tags", json={"decisions": checked}).raise_for_status()
    settle(site.api, seconds=300)
    page = visit("concepts")
    expect(page.locator("li.card", has_text="checked")).to_contain_text("only 4 examples")
    click(page, "Review: checked", "link")
    tally, undecided = page.locator(".review-bar [role=status]"), len(site.ids) - 4
    expect(page.locator(".tile .candidate").first).to_be_focused()
    expect(tally).to_contain_text(f"among {undecided} images")
    page.keyboard.press("a")
    expect(tally).to_contain_text(f"among {undecided - 1} images")

    click(page.locator(".tile.current"), "Open", "link")
    expect(page.get_by_role("heading", name="Catalogue")).to_be_visible()
    page.go_back()
    expect(tally).to_contain_text("1 accepted")
    page.keyboard.press("z")
    expect(tally).to_contain_text("0 accepted")
    assert len(decisions(site, "checked")) == 4


def test_an_images_fields_tags_and_suggestions(visit, site):
    (dotted,) = site.api.get("/concepts?name=dotted").json()["items"]
    likeliest = site.api.get(f"/concepts/{dotted['id']}/review").json()["items"][0]
    page = visit(f"image?id={likeliest['id']}")
    click(page, "Accept dotted")
    expect(page.locator(".tags li", has_text="dotted")).to_contain_text("admin")
    click(page, "Undo")
    click(page, "Reject dotted")
    expect(page.get_by_text("Not dotted", exact=False).first).to_be_visible()
    assert decisions(site, "dotted")[likeliest["metadata"]["title"]] is False

    click(page, "Edit")
    page.get_by_label("Donor").fill("Anonymous")
    page.get_by_label("New field").fill("room")
    page.get_by_label("Its value").fill("IV")
    click(page, "Save")
    expect(page.get_by_text("Edited by admin")).to_have_count(2)
    image = site.api.get(f"/images/{likeliest['id']}").json()
    assert {edit["field"] for edit in image["edits"]} == {"donor", "room"}
    click(page.locator("dd", has_text="Anonymous"), "Revert")
    expect(page.get_by_text("A secret donor")).to_be_visible()


def test_a_concept_is_made_renamed_merged_and_deleted(visit, site):
    site.api.put(f"/images/{site.ids['diptych']}/tags/panel", json={"present": True})
    page = visit("concepts")
    click(page, "New concept")
    page.get_by_label("Name").fill("altar")
    click(page, "Create")
    click(page, "Edit altar")
    page.get_by_label("Name").fill("altar/retable")
    click(page, "Save")
    expect(page.get_by_role("heading", name="altar/retable")).to_be_visible()
    click(page, "Edit panel")
    page.get_by_label("Merge into").select_option(label="altar/retable")
    click(page, "Save")
    expect(page.locator("li.card", has_text="altar/retable")).to_contain_text("1 tagged")
    click(page, "Review: altar/retable", "link")
    expect(page.get_by_text("Tag at least 2 more images")).to_be_visible()
    page.go_back()
    click(page, "Edit altar/retable")
    click(page, "Delete")
    expect(page.locator("li.card", has_text="altar/retable")).to_have_count(0)
    assert decisions(site, "altar/retable") == {}


def test_a_region_is_drawn_adjusted_and_removed(visit, site):
    def boxes():
        regions = site.api.get(f"/images/{site.ids['vase, front']}/regions").json()["items"]
        return [length for region in regions for length in region["box"]]

    page = visit(f"image?id={site.ids['vase, back']}")
    click(page.locator("section", has_text="Other views"), "vase, front", "link")
    expect(page.get_by_role("heading", level=1)).to_have_text("vase, front")
    click(page, "Draw a region")
    drag(page, page.locator(".box-editor"), (0.125, 0.125), (0.625, 0.625))
    click(page, "Save as a region")
    expect(page.locator(".box.region")).to_have_count(1)
    assert boxes() == pytest.approx([24, 18, 96, 72], abs=1)

    page.locator(".strip li:has(.tools)").hover()
    click(page, "Adjust this region")
    drag(page, page.locator(".box-editor"), (0.625, 0.625), (0.875, 0.875))
    click(page, "Save the box")
    expect(page.locator(".box-editor")).to_have_count(0)
    assert boxes() == pytest.approx([24, 18, 144, 108], abs=1)

    page.locator(".strip li:has(.tools)").hover()
    click(page, "Remove this region")
    expect(page.locator(".box.region")).to_have_count(0)
    assert boxes() == []


def test_a_duplicate_group_is_tagged_at_once(visit, site):
    page = visit("duplicates")
    click(page.locator("li.card", has_text="480 × 360"), "Tag all…")
    tag_in_dialog(page, "woven")
    assert decisions(site, "woven") == {"tapestry": True, "tapestry again": True}
    click(page, "Undo")
    wait_for(lambda: decisions(site, "woven") == {})


def test_a_loop_on_the_map_selects_what_is_tagged(visit, site):
    page = visit("concepts")
    with page.expect_response(re.compile("/map\\?")) as mapped:
        click(page, "Map", "link")
    points = mapped.value.json()["points"]
    click(page, "Draw to select")
    drag(page, page.locator("canvas"), (0.5, 0.01), (0.01, 0.01), (0.01, 0.99), (0.5, 0.99))
    click(page, "Tag…")
    tag_in_dialog(page, "western")
    tagged = {image["id"] for image in site.api.get("/images?tag=western").json()["items"]}
    middle = (min(p["x"] for p in points) + max(p["x"] for p in points)) / 2
    assert {p["id"] for p in points if p["x"] < middle - 0.01} <= tagged
    assert tagged <= {p["id"] for p in points if p["x"] < middle + 0.01}
    click(page, "Undo")
    wait_for(lambda: decisions(site, "western") == {})


def test_a_deleted_image_comes_back_from_the_trash(visit, site):
    page = visit("?filter=pattern=checks")
    select(page, "checks 7")
    click(page, "Delete")
    expect(titles(page)).to_have_count(EACH - 1)
    page.goto(f"{site.url}/#/trash")
    click(page, "Restore checks 7")
    expect(tile(page, "checks 7")).to_have_count(0)
    assert site.api.get(f"/images/{site.ids['checks 7']}").status_code == 200


def test_a_viewers_key_is_made_changes_nothing_and_is_revoked(visit, site):
    page = visit("manage")
    expect(page.locator("li", has_text="siglip2")).to_contain_text("download")
    page.get_by_label("Name").fill("reading room")
    page.get_by_label("Role").select_option("viewer")
    click(page, "Make a key")
    key = page.get_by_label("The key for reading room").input_value()

    reader = visit(f"image?id={site.ids['checks 0']}", key, refusals=[401, 404])
    expect(reader.get_by_text("A secret donor")).to_be_visible()
    assert reader.get_by_role("button", name=re.compile("Edit|Add|trash|region")).count() == 0

    click(page, "Revoke reading room")
    click(page, "Revoke")
    expect(page.get_by_role("button", name="Revoke reading room")).to_have_count(0)
    click(reader, "Concepts", "link")
    expect(reader.get_by_role("heading", name="Sign in")).to_be_visible()
