import json

import numpy as np
import pytest

from borso.archive.descriptors import choose_descriptor, encoder_of, request_descriptor
from borso.descriptors.gaussian import symmetric_kl
from borso.descriptors.presets import Recipe, load
from borso.imaging.previews import make_preview
from tests.client import Client
from tests.descriptors.tiny_models import siglip2_folder
from tests.pictures import PATTERNS, encoded, jpeg, picture
from tests.vectors import brute_force


def stock(client, seeds=3, records=True):
    """Ids by name, such as dots1. Each pattern is a record, and odd seeds are of bronze."""
    ids = {
        f"{pattern}{seed}": client.upload(
            jpeg(pattern, seed),
            f"{pattern}{seed}",
            {"material": "Bronze" if seed % 2 else "Jade"},
            record=pattern * records,
        )
        for seed in range(seeds)
        for pattern in PATTERNS
    }
    client.settle()
    return ids


def by_upload(client, content, **parameters):
    return client.post("/search", files={"file": ("query", content)}, params=parameters)


def names(answer):
    found = answer if isinstance(answer, dict) else answer.raise_for_status().json()
    return [result["name"] for result in found["results"]]


def encoding(content):
    return load(Recipe("mgd")).encode(make_preview(content).pixels)


def add_descriptor(client, archive, name, weights=None):
    request_descriptor(archive, name, author="test", weights=weights and str(weights))
    client.settle()


@pytest.mark.both_databases
def test_a_picture_finds_its_copy_and_then_its_kind(client):
    ids = stock(client)
    answer = by_upload(client, jpeg("dots", 1), limit=3).json()
    assert (answer["descriptor"], answer["next_offset"]) == ("mgd", 3)
    assert names(answer)[0] == "dots1"
    assert sorted(names(answer)) == ["dots0", "dots1", "dots2"]
    assert answer["results"][0]["metadata"] == {"material": "Bronze"}

    similar = f"/images/{ids['stripes0']}/similar"
    assert sorted(names(client.json(similar, own_views=True, limit=2))) == ["stripes1", "stripes2"]
    assert sorted(names(client.json(similar))) == sorted(n for n in ids if "stripes" not in n)
    assert sorted(names(client.json(similar, record="stripes"))) == ["stripes1", "stripes2"]

    whole = names(by_upload(client, jpeg("dots", 7)))
    pages = [by_upload(client, jpeg("dots", 7), limit=5, offset=o).json() for o in (0, 5, 10)]
    assert [name for page in pages for name in names(page)] == whole
    assert [page["next_offset"] for page in pages] == [5, 10, None]

    best_views = [next(name for name in whole if name[:-1] == pattern) for pattern in PATTERNS]
    grouped = [
        by_upload(client, jpeg("dots", 7), group="record", limit=1, offset=o) for o in range(5)
    ]
    assert [name for page in grouped for name in names(page)] == sorted(best_views, key=whole.index)


def test_metrics_return_what_numpy_computes(client):
    ids = stock(client)
    stored = [encoding(jpeg(name[:-1], int(name[-1]))) for name in ids]
    rows, query = np.stack([each.vector for each in stored]), encoding(jpeg("checks", 9))
    for metric, scores in {
        "cosine": brute_force(rows, query.vector),
        "l2": brute_force(rows, query.vector, "l2"),
        "skl": -symmetric_kl(query.detail, [each.detail for each in stored]),
    }.items():
        answer = by_upload(client, jpeg("checks", 9), metric=metric).json()
        assert names(answer) == [list(ids)[position] for position in np.argsort(-scores)]
        found = [result["score"] for result in answer["results"]]
        assert found == pytest.approx(sorted(scores, reverse=True), rel=1e-4)


def test_a_region_searches_for_a_detail_of_an_upload_or_a_stored_image(client):
    stock(client)
    halves = encoded(np.hstack([picture("dots", 8), picture("stripes", 8)]))
    halves_id = client.upload(halves, "halves")
    client.settle()
    for region, pattern in (("0,0,192,144", "dots"), ("192.2,0,500,144", "stripes")):
        stored = client.json(f"/images/{halves_id}/similar", region=region)
        uploaded = [
            name for name in names(by_upload(client, halves, region=region)) if name != "halves"
        ]
        assert names(stored)[0][:-1] == uploaded[0][:-1] == pattern


@pytest.mark.both_databases
def test_filters_come_before_ranking_and_follow_edits(client):
    ids = stock(client)

    def found(**filters):
        return sorted(names(by_upload(client, jpeg("dots", 0), limit=4, **filters)))

    bronzes = sorted(f"{pattern}1" for pattern in PATTERNS)
    for metric in ({}, {"metric": "l2"}, {"metric": "skl"}):
        assert found(filter="material=bronze", **metric) == found(q="bronze", **metric) == bronzes
    assert found(q="marble") == found(tag="lion") == []
    client.patch(f"/images/{ids['checks1']}", json={"metadata": {"material": "Marble"}})
    client.put(f"/images/{ids['checks2']}/tags/lion", json={"present": True})
    assert found(q="marble") == ["checks1"]
    assert found(q="bronze") == bronzes[1:]
    assert found(tag="lion") == ["checks2"]
    concept = client.json("/concepts")["items"][0]["id"]
    assert found(tag="leo") == []
    client.patch(f"/concepts/{concept}", json={"name": "leo"}).raise_for_status()
    assert (found(tag="leo"), found(tag="lion")) == (["checks2"], [])


def test_examples_are_liked_and_disliked_and_left_out(client):
    ids = stock(client)
    both = client.json("/search", like=[ids["dots0"], ids["stripes0"]], limit=4)
    assert sorted(names(both)) == ["dots1", "dots2", "stripes1", "stripes2"]
    one = client.json("/search", like=[ids["dots0"], ids["stripes0"]], unlike=ids["dots1"])
    assert sorted(names(one)[:2]) == ["stripes1", "stripes2"]
    assert len(names(one)) == len(ids) - 3


def test_suggested_keeps_to_a_concepts_suggestions(client):
    ids = stock(client, seeds=6, records=False)
    for name, image_id in list(ids.items())[:16]:
        client.put(f"/images/{image_id}/tags/spotted", json={"present": "dots" in name})
    client.post("/concepts/train")
    client.settle()
    queue = client.json(f"/concepts/{client.json('/concepts')['items'][0]['id']}/review")["items"]
    between = (queue[1]["probability"] + queue[2]["probability"]) / 2
    found = by_upload(client, jpeg("stripes", 0), suggested="spotted", min_probability=between)
    assert sorted(names(found)) == ["dots4", "dots5"]


def test_words_rank_by_their_cosine_with_each_picture(client, archive, tmp_path):
    ids = stock(client)
    refusal = client.get("/search", params={"text": "a ship"})
    assert refusal.status_code == 409
    assert "borso descriptors add siglip2" in refusal.json()["detail"]

    add_descriptor(client, archive, "siglip2", siglip2_folder(tmp_path / "weights"))
    with archive.database.read() as connection:
        encoder = encoder_of(archive, choose_descriptor(archive, connection))
    pixels = [make_preview(jpeg(name[:-1], int(name[-1]))).pixels for name in ids]
    rows = np.stack([encoder.encode(each).vector for each in pixels])
    cosines = dict(zip(ids, brute_force(rows, encoder.encode_text(["a ship"])[0]), strict=True))
    answer = client.json("/search", text="a ship")
    assert answer["descriptor"] == "siglip2"
    assert {r["name"]: r["score"] for r in answer["results"]} == pytest.approx(cosines, abs=2e-3)

    mixed = client.json("/search", text="a ship", like=ids["dots0"], unlike=ids["checks0"])
    assert set(names(mixed)) == set(ids) - {"dots0", "checks0"}
    assert by_upload(client, jpeg()).json()["descriptor"] == "siglip2"
    assert by_upload(client, jpeg(), metric="skl").json()["descriptor"] == "mgd"


def test_match_same_says_where_a_detail_lies(client, archive):
    works = [picture("scribbles", seed, 640, 480) for seed in range(3)]
    ids = [client.upload(encoded(work), f"work{seed}") for seed, work in enumerate(works)]
    add_descriptor(client, archive, "keypoints")
    answer = by_upload(client, encoded(works[1]), match="same", region="200,100,300,250").json()
    (found,) = answer["results"]
    assert (answer["descriptor"], found["id"], found["mirrored"]) == ("keypoints", ids[1], False)
    assert found["score"] == found["inliers"] > 10
    assert found["region"] == pytest.approx([200, 100, 300, 250], abs=10)
    assert found["query_region"] == pytest.approx([200, 100, 300, 250], abs=10)
    assert names(client.json(f"/images/{ids[1]}/similar", match="same")) == []


def test_an_empty_archive_and_an_archive_of_one_image(client):
    for metric in ({}, {"metric": "cosine"}, {"metric": "skl"}, {"group": "record"}):
        assert names(by_upload(client, jpeg(), **metric)) == []
    only = client.upload(jpeg("dots"), "only")
    client.settle()
    for metric in ({}, {"metric": "cosine"}, {"metric": "skl"}, {"group": "record"}):
        assert names(by_upload(client, jpeg(), **metric)) == ["only"]
        assert names(client.json(f"/images/{only}/similar", **metric)) == []


def test_a_pending_image_says_so(client_without_worker):
    pending = client_without_worker.upload(jpeg())
    answer = client_without_worker.get(f"/images/{pending}/similar")
    assert answer.status_code == 409
    assert "pending" in answer.json()["detail"]


def test_wrong_queries_get_answers_that_name_the_fault(client_without_worker):
    client = client_without_worker
    for content, parameters, status, cause in [
        (b"", {}, 422, "empty"),
        (jpeg()[:900], {}, 422, "truncated"),
        (b"title,artist\n", {}, 422, "not an image"),
        (jpeg(), {"region": "1,2,3"}, 422, "four numbers"),
        (jpeg(), {"region": "nan,0,inf,5"}, 422, "four numbers"),
        (jpeg(), {"region": "0,0,0,5"}, 422, "at least 1"),
        (jpeg(), {"region": "1e30,0,5,5"}, 422, "no part"),
        (jpeg(), {"limit": 1001}, 422, "limit"),
        (jpeg(), {"metric": "manhattan"}, 422, "metric"),
        (jpeg(), {"metric": "l2", "like": 1}, 422, "one example"),
        (jpeg(), {"metric": "skl", "descriptor": "dinov2"}, 422, "Gaussians"),
        (jpeg(), {"descriptor": "resnet"}, 422, "Choose from"),
        (jpeg(), {"descriptor": "keypoints"}, 422, "match=same"),
        (jpeg(), {"descriptor": "mgd", "text": "lion"}, 422, "does not read words"),
        (jpeg(), {"descriptor": "dinov2"}, 409, "borso descriptors add dinov2"),
        (jpeg(), {"match": "same"}, 409, "borso descriptors add keypoints"),
        (jpeg(), {"match": "same", "text": "lion"}, 422, "one picture"),
        (jpeg(), {"like": 3, "unlike": 3}, 422, "both liked and disliked"),
        (jpeg(), {"like": 3}, 404, "no image 3"),
    ]:
        answer = by_upload(client, content, **parameters)
        assert (answer.status_code, cause in answer.text) == (status, True), answer.text
    assert client.get("/search", params={"text": " "}).status_code == 422
    assert client.get("/images/7/similar").status_code == 404


def test_visitors_see_only_public_images_in_results_duplicates_and_the_map(client, open_with):
    ids = stock(client)
    copies = [client.upload(encoded(picture("dots", 0)[cut:]), f"copy{cut}") for cut in (3, 6)]
    client.settle()
    public = {ids["dots0"], ids["stripes0"], copies[0]}
    with Client(open_with(visitors=True), key=None) as visitor:
        assert names(by_upload(visitor, jpeg("dots"))) == []
        for image_id in public:
            client.patch(f"/images/{image_id}", json={"public": True}).raise_for_status()
        for metric in ({}, {"metric": "skl"}):
            found = by_upload(visitor, jpeg("dots"), **metric).json()
            assert {result["id"] for result in found["results"]} == public
            assert "Jade" not in json.dumps(found)
        drawn = visitor.json("/map", id=list(ids.values()) + copies)
        assert ({point["id"] for point in drawn["points"]}, drawn["total"]) == (public, 3)
        (group,) = visitor.json("/duplicates")["groups"]
        assert [image["id"] for image in group["images"]] == [ids["dots0"], copies[0]]
        assert visitor.get(f"/images/{ids['dots1']}/similar").status_code == 404
        assert visitor.get("/search", params={"like": ids["dots1"]}).status_code == 404
        assert by_upload(visitor, jpeg(), suggested="lion").status_code == 403
        assert by_upload(visitor, jpeg(), metric="skl", shortlist=1001).status_code == 403
        client.patch(f"/images/{copies[0]}", json={"public": False})
        assert visitor.json("/duplicates")["total"] == 0
        assert visitor.json("/map")["total"] == 2


def test_the_command_prints_what_the_api_answers(client, borso, tmp_path):
    ids = stock(client)
    (query := tmp_path / "query.jpg").write_bytes(jpeg("dots", 1))
    status, printed, _ = borso("search", query, "--json", "--filter", "material=jade")
    assert status == 0
    assert json.loads(printed) == by_upload(client, jpeg("dots", 1), filter="material=jade").json()
    table = borso("search", "--like", ids["dots0"], "--like", ids["dots1"], "--limit", 1)[1]
    assert table.split()[-1] == "dots2"
    assert borso("search", "--similar", 99)[::2] == (1, "Error: There is no image 99.\n")
    assert borso("search")[0] == 2
