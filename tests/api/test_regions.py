import cv2
import numpy as np
import pytest

from borso.archive.regions import Marked, import_regions
from borso.imaging.previews import read_preview
from borso.imaging.source import overlap
from tests.client import Client
from tests.imaging.pages import composed, miniature, printed
from tests.pictures import encoded, jpeg, picture


def illustrated(count=2, seed=0):
    return composed(printed(seed), [miniature(seed + n) for n in range(count)], seed, drawn=0)


def draw(client, page, box):
    answer = client.post(f"/images/{page}/regions", json={"box": box})
    assert answer.status_code == 202, answer.text
    return answer.json()


def regions(client, page):
    return {image["id"]: image["box"] for image in client.json(f"/images/{page}/regions")["items"]}


def find(client, path="/collections/default"):
    answer = client.post(f"{path}/illustrations")
    assert answer.status_code == 202, answer.text
    client.settle()
    job = client.json(f"/jobs/{answer.json()['id']}")
    assert job["state"] == "done", job
    return job["result"]


def shown(client, image):
    return read_preview(client.get(f"/images/{image}/thumbnail", params={"size": 1024}).content)


def difference(first, second):
    """In brightness, since thumbnails halve the resolution of colour."""
    return np.abs((first.astype(int) - second) @ [0.3, 0.59, 0.11]).mean()


@pytest.mark.both_databases
def test_a_region_is_cut_at_full_resolution_and_is_searched_like_any_image(client):
    page_pixels, detail = np.full((2400, 3000, 3), 220, np.uint8), picture("dots")
    page_pixels[1000:1144, 2000:2192] = detail
    page = client.upload(encoded(page_pixels, ".png"), "f1.png", {"shelfmark": "Lat. 422"})
    client.upload(jpeg("checks"))
    region = draw(client, page, [2000, 1000, 192, 144])
    client.settle()

    assert (region["parent"], region["name"]) == (page, "f1.png#xywh=2000,1000,192,144")
    assert difference(shown(client, region["id"]), detail) < 5
    query = {"file": encoded(detail)}
    best = client.post("/search", files=query).json()["results"][0]
    assert (best["id"], best["parent"], best["box"]) == (region["id"], page, [2000, 1000, 192, 144])
    whole = client.post("/search?kind=whole", files=query).json()["results"]
    assert region["id"] not in [result["id"] for result in whole]
    assert client.ids(kind="region", q="422") == [region["id"]]


def test_a_region_follows_its_pages_metadata_and_visibility(client_without_worker, archive):
    client, visitor = client_without_worker, Client(archive, key=None)
    page = client.upload(jpeg(), metadata={"folio": "1r"})
    region = draw(client, page, [10, 10, 50, 50])["id"]
    assert visitor.get(f"/images/{page}/regions").status_code in (401, 404)

    client.patch(f"/images/{page}", json={"metadata": {"folio": "2v"}, "public": True})

    image = client.json(f"/images/{region}")
    assert (image["metadata"], image["public"]) == ({"folio": "2v"}, True)
    assert visitor.post(f"/images/{page}/regions", json={"box": [0, 0, 9, 9]}).status_code == 401


def test_an_overhang_is_clipped_and_the_same_box_is_the_same_region(client_without_worker):
    client = client_without_worker
    page = client.upload(jpeg())
    first = draw(client, page, [-8, 100, 58, 900])
    assert first["box"] == [0, 100, 50, 44]
    assert draw(client, page, [0, 100, 50, 44])["id"] == first["id"]


def test_wrong_boxes_and_wrong_images_are_refused(client_without_worker):
    client = client_without_worker
    page = client.upload(jpeg())
    region = draw(client, page, [0, 0, 50, 50])["id"]
    for box in ([192, 0, 5, 5], [0, 0, 0, 5], [0, 0, 5], [0, 0, 5, 2**40], "0,0,5,5"):
        assert client.post(f"/images/{page}/regions", json={"box": box}).status_code in (400, 422)
    body = {"box": [0, 0, 5, 5]}
    assert "is a region" in client.post(f"/images/{region}/regions", json=body).text
    assert "is a region" in client.post(f"/images/{region}/illustrations").text
    assert "not a region" in client.put(f"/images/{page}/box", json=body).text
    assert client.post("/images/999/regions", json=body).status_code == 404
    assert client.post("/collections/none/illustrations").status_code == 404
    assert regions(client, page) == {region: [0, 0, 50, 50]}


def test_an_adjusted_region_keeps_its_identity_and_frees_its_place(client):
    pixels = picture()
    page = client.upload(encoded(pixels, ".png"))
    region = draw(client, page, [0, 0, 60, 60])["id"]
    client.put(f"/images/{region}/tags/lion", json={"present": True}).raise_for_status()

    moved = client.put(f"/images/{region}/box", json={"box": [100, 40, 80, 90]}).json()
    another = draw(client, page, [0, 0, 60, 60])["id"]
    client.settle()

    assert [tag["concept"] for tag in moved["tags"]] == ["lion"]
    assert regions(client, page) == {region: [100, 40, 80, 90], another: [0, 0, 60, 60]}
    assert difference(shown(client, region), pixels[40:130, 100:180]) < 5


@pytest.mark.both_databases
def test_illustrations_become_regions_in_the_originals_pixels(client):
    pixels, boxes = illustrated()
    page = client.upload(encoded(cv2.resize(pixels, None, None, 2, 2)))
    text = client.upload(encoded(printed(5)))

    assert find(client)["added"] == 2

    found = sorted(regions(client, page).values())
    for box, true in zip(found, sorted(boxes), strict=True):
        assert overlap(box, [2 * value for value in true]) > 0.85
    assert regions(client, text) == {}
    find(client)
    again = find(client)
    assert (again["pages"], again["unchanged"], again["added"]) == (0, 2, 0)


@pytest.mark.both_databases
def test_finding_again_keeps_what_curators_did(client):
    page = client.upload(encoded(illustrated(4)[0]))
    find(client)
    moved, removed, purged, tagged = regions(client, page)
    client.put(f"/images/{moved}/box", json={"box": [0, 0, 30, 30]})
    client.delete(f"/images/{removed}")
    client.delete(f"/images/{purged}")
    client.delete(f"/trash/{purged}").raise_for_status()
    client.put(f"/images/{tagged}/tags/lion", json={"present": True}).raise_for_status()
    drawn = draw(client, page, [600, 900, 100, 100])["id"]
    before = regions(client, page)

    result = find(client, f"/images/{page}")

    assert (result["pages"], result["added"], result["withdrawn"]) == (1, 0, 0)
    assert regions(client, page) == before
    assert list(before) == [moved, tagged, drawn]


@pytest.mark.both_databases
def test_regions_follow_a_rescan_and_only_untouched_findings_are_withdrawn(client):
    pixels = illustrated(3)[0]
    page = client.upload(encoded(pixels), external_id="f1")
    find(client)
    before = regions(client, page)
    tagged, removed, untouched = before
    client.put(f"/images/{tagged}/tags/lion", json={"present": True}).raise_for_status()
    client.delete(f"/images/{removed}")

    client.upload(encoded(cv2.resize(pixels, None, None, 2, 2)), external_id="f1")
    client.settle()

    doubled = {region: [2 * value for value in before[region]] for region in (tagged, untouched)}
    assert regions(client, page) == doubled
    assert client.json(f"/images/{tagged}")["width"] == doubled[tagged][2]
    assert find(client)["added"] == 0

    client.upload(encoded(printed(0)), external_id="f1")
    assert find(client)["withdrawn"] == 1
    assert regions(client, page) == {tagged: before[tagged]}


def test_a_page_that_cannot_be_read_is_reported_and_the_rest_go_on(borso, tmp_path):
    folder = tmp_path / "codex"
    folder.mkdir()
    whole = encoded(illustrated(1)[0])
    (folder / "1.jpg").write_bytes(whole[: len(whole) // 2])
    (folder / "2.jpg").write_bytes(whole)
    borso("import", folder)

    _, printed_text, _ = borso("illustrations", "codex")

    assert "Pages looked at: 1. New illustrations: 1." in printed_text
    assert "could not be read: 1" in printed_text


def test_imported_regions_are_scaled_from_their_canvas_and_yield_to_curators(
    client_without_worker, archive
):
    client = client_without_worker
    page = client.upload(jpeg())
    boxes = [(0, 0, 400, 400), (960, 720, 2000, 100), (500, 0, 100, 100), (5000, 0, 9, 9)]
    marks, canvas = [Marked(box) for box in boxes], (1920, 1440)
    moved, kept, removed, outside = import_regions(archive, page, marks, canvas)
    client.put(f"/images/{moved}/box", json={"box": [100, 100, 20, 20]})
    client.delete(f"/images/{removed}")

    assert import_regions(archive, page, marks, canvas) == [moved, kept, None, None]
    assert outside is None
    assert regions(client, page) == {moved: [100, 100, 20, 20], kept: [96, 72, 96, 10]}
