import io

import numpy as np
import pytest
from PIL import Image

from tests.pictures import encoded, jpeg, picture

pytestmark = pytest.mark.both_databases


def test_an_upload_is_pending_until_the_worker_has_encoded_it(client_without_worker, request):
    client = client_without_worker
    answer = client.post("/images", files={"file": ("lion.jpg", jpeg())})
    assert answer.status_code == 202
    assert (answer.json()["name"], answer.json()["status"]) == ("lion.jpg", "pending")
    status = client.json("/status")
    assert (status["images"], status["idle"]) == ({"pending": 1, "ready": 0, "failed": 0}, False)

    request.getfixturevalue("worker")
    assert client.settle()["images"] == {"pending": 0, "ready": 1, "failed": 0}
    image = client.json(f"/images/{answer.json()['id']}")
    assert (image["status"], image["width"], image["height"]) == ("ready", 192, 144)


def test_only_an_explicit_external_id_replaces_pixels(client):
    first = client.upload(jpeg(seed=1), "scan.jpg")
    namesake = client.upload(jpeg(seed=2), "scan.jpg")
    assert namesake != first
    assert client.upload(jpeg(seed=1), "scan.jpg") == first
    assert client.upload(jpeg(seed=2), "scan.jpg") == namesake
    assert client.upload(jpeg(seed=1), "copy.jpg") not in (first, namesake)

    vase = client.upload(jpeg(seed=3), external_id="0012", metadata={"title": "Vase"})
    assert client.upload(jpeg(seed=4, width=300), "rescan.jpg", external_id="0012") == vase
    client.settle()
    image = client.json(f"/images/{vase}")
    assert (image["width"], image["metadata"]) == (300, {"title": "Vase"})
    assert client.ids(external_id="0012") == [vase]


def test_what_is_not_an_image_is_refused_with_its_cause(client_without_worker):
    for content, cause in [(b"", "empty"), (b"Dear colleague,\n" * 9, "not an image")]:
        answer = client_without_worker.post("/images", files={"file": ("a.jpg", content)})
        assert answer.status_code == 422
        assert answer.headers["content-type"] == "application/problem+json"
        assert cause in answer.json()["detail"]
    assert client_without_worker.ids() == []


def test_a_truncated_file_fails_with_a_reason_and_the_rest_go_on(client):
    whole = jpeg(seed=1, width=400, height=300)
    broken, sound = client.upload(whole[: len(whole) // 2], "cut.jpg"), client.upload(whole)
    assert client.settle()["images"] == {"pending": 0, "ready": 1, "failed": 1}
    assert "truncated" in client.json(f"/images/{broken}")["error"]
    assert (client.ids(status="failed"), client.ids(status="ready")) == ([broken], [sound])
    assert client.get(f"/images/{broken}/thumbnail").status_code == 422
    assert client.post(f"/images/{broken}/retry").json() == {"retried": 1}
    assert client.settle()["images"]["failed"] == 1


def test_each_page_of_a_tiff_is_an_image(client_without_worker):
    first, *others = (Image.fromarray(picture(seed=seed)) for seed in range(3))
    first.save(file := io.BytesIO(), "TIFF", save_all=True, append_images=others)
    answer = client_without_worker.post("/images", files={"file": ("book.tif", file.getvalue())})
    listed = client_without_worker.json("/images")["items"]
    assert answer.json()["pages"] == [image["id"] for image in listed]
    assert [image["page"] for image in listed] == [1, 2, 3]


def test_thumbnails_keep_their_shape_and_can_be_cached(client_without_worker):
    client = client_without_worker
    image_id = client.upload(encoded(picture(width=1600, height=400), ".png"), "wide.png")
    answer = client.get(f"/images/{image_id}/thumbnail", params={"size": 200})
    assert Image.open(io.BytesIO(answer.content)).size == (200, 50)
    again = {"If-None-Match": answer.headers["etag"]}
    assert client.get(f"/images/{image_id}/thumbnail?size=200", headers=again).status_code == 304
    client.upload(jpeg(), external_id="wide.png")
    assert client.get(f"/images/{image_id}/thumbnail?size=200", headers=again).status_code == 200


def test_a_large_view_comes_from_the_original(client):
    image_id = client.upload(jpeg(width=1600, height=400))
    client.settle()
    answer = client.get(f"/images/{image_id}/thumbnail", params={"size": 4096})
    assert Image.open(io.BytesIO(answer.content)).size == (1600, 400)
    detail = client.get(f"/images/{image_id}/thumbnail?size=4096&region=1300,100,500,200")
    shown = np.asarray(Image.open(io.BytesIO(detail.content)), float)
    assert np.abs(shown - picture(width=1600, height=400)[100:300, 1300:]).mean() < 10


def test_a_picture_that_a_browser_cannot_show_gets_a_preview(client_without_worker):
    tiff = encoded(picture(width=2048, height=512), ".tif")
    answer = client_without_worker.post("/preview", files={"file": tiff})
    assert (answer.headers["x-width"], answer.headers["x-height"]) == ("2048", "512")
    assert Image.open(io.BytesIO(answer.content)).size == (1024, 256)


def test_a_list_pages_to_its_end(client_without_worker):
    client = client_without_worker
    expected = [client.upload(jpeg(), f"{number}.jpg") for number in range(5)]
    seen, page = [], {"next": "0"}
    while page["next"]:
        page = client.json("/images", limit=2, cursor=page["next"])
        seen += [image["id"] for image in page["items"]]
    assert seen == expected


def test_a_curators_edit_outlasts_new_metadata_until_it_is_reverted(client_without_worker):
    client = client_without_worker
    image_id = client.upload(jpeg(), metadata={"Title": "Lino", "date": "1455", "note": "x"})
    client.patch(f"/images/{image_id}", json={"metadata": {"Title": "Lion", "note": None}})
    client.upload(jpeg(), metadata={"title": "Loin", "date": "1461", "note": "y"})
    image = client.json(f"/images/{image_id}")
    assert image["metadata"] == {"Title": "Lion", "date": "1461"}
    assert {(edit["field"], edit["author"]) for edit in image["edits"]} == {
        ("Title", "admin"),
        ("note", "admin"),
    }
    assert (client.ids(q="lion"), client.ids(q="loin")) == ([image_id], [])
    reverted = client.patch(f"/images/{image_id}", json={"revert": ["title"]}).json()
    assert reverted["metadata"] == {"title": "Loin", "date": "1461"}


def test_views_of_a_record_find_each_other(client_without_worker):
    client = client_without_worker
    front, back = (client.upload(jpeg(), name, record="67.265.9") for name in ("a.jpg", "b.jpg"))
    alone = client.upload(jpeg(), "c.jpg")
    assert [view["id"] for view in client.json(f"/images/{front}/views")["items"]] == [back]
    assert client.json(f"/images/{alone}/views")["items"] == []
    client.patch(f"/images/{back}", json={"record": None})
    client.upload(jpeg(), "b.jpg", record="67.265.9")
    assert client.ids(record="67.265.9") == [front]


def test_wrong_parameters_get_a_clear_answer(client_without_worker):
    client = client_without_worker
    for path, named in [
        ("/images?limit=0", "limit"),
        ("/images?cursor=abc", "cursor"),
        ("/images?filter=era", "FIELD=VALUE"),
        ("/images?collection=a%00b", "NUL"),
        (f"/images/{10**30}", "image_id"),
    ]:
        answer = client.get(path)
        assert (answer.status_code, named in answer.json()["detail"]) == (422, True), path
    for metadata in ("{", "[1]", '{"a": NaN}', '{"": 1}', '{"a": "\\ud800"}'):
        answer = client.post("/images", files={"file": jpeg()}, data={"metadata": metadata})
        assert answer.status_code == 422, metadata
    assert client.get("/images/7").status_code == 404
