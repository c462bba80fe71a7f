import io
import json

import numpy as np
import pytest
import sqlalchemy as sa

from borso.archive import review, training, training_sets
from borso.archive.suggestions import suggestions_for
from borso.catalog.concept_tables import model_parts
from tests.client import Client
from tests.pictures import PATTERNS, jpeg

EACH = 8


@pytest.fixture(autouse=True)
def _prompt_retraining(monkeypatch):
    for module in ("history", "concept_names", "models"):
        monkeypatch.setattr(f"borso.archive.{module}.RETRAIN_SECONDS", 0.1)


@pytest.fixture
def shown(client):
    """The ids of eight images of each pattern."""
    ids = {p: [client.upload(jpeg(p, seed)) for seed in range(EACH)] for p in PATTERNS}
    client.settle()
    return ids


def tag(client, concept, images, present=True):
    decisions = [{"image": image, "concept": concept, "present": present} for image in images]
    client.post("/tags", json={"decisions": decisions}).raise_for_status()


@pytest.fixture
def taught(client, shown):
    for pattern in ("stripes", "dots"):
        tag(client, pattern, shown[pattern][:3])
    client.settle()
    return shown


def concepts(client):
    return {concept["name"]: concept for concept in client.json("/concepts")["items"]}


def predict(client, picture, **parameters):
    return client.post("/predict", files={"file": picture}, params=parameters).json()


def queue(client, name, **parameters):
    return client.json(f"/concepts/{concepts(client)[name]['id']}/review", **parameters)


def ids(items):
    return [item["id"] for item in items]


def versions(client):
    return [model["version"] for model in client.json("/models")["items"]]


def train(client, **parameters):
    answer = client.post("/concepts/train", params=parameters)
    assert answer.status_code == 202
    client.settle()
    return client.json(f"/jobs/{answer.json()['id']}")["result"]


@pytest.mark.both_databases
def test_three_examples_are_enough_and_training_starts_by_itself(archive, client, taught):
    picture = jpeg("dots", 99)
    uploaded = predict(client, picture)
    best, other = uploaded["predictions"]
    assert (uploaded["descriptor"], best["concept"], other["concept"]) == ("mgd", "dots", "stripes")
    assert other["probability"] < 0.1 < 0.5 < best["probability"]

    new = client.upload(picture)
    client.settle()
    assert client.json(f"/images/{new}/predictions") == uploaded
    assert client.json(f"/images/{new}")["tags"] == []
    assert client.json(f"/images/{taught['dots'][0]}/predictions")["predictions"][0]["decision"]

    undecided = {*taught["dots"][3:], new}
    page = queue(client, "dots")
    assert set(ids(page["items"][:6])) == undecided
    assert page["undecided"] == 4 * EACH - 2
    assert 3 <= page["remaining"] <= 9
    likely = {item["id"] for item in page["items"] if item["probability"] >= 0.5}
    assert new in likely <= undecided
    assert (
        set(ids(client.json(f"/images/{taught['checks'][0]}/similar", suggested="dots")["results"]))
        == likely
    )
    exported = suggestions_for(archive, client.ids())
    assert {image for image, found in exported.items() if found[0].concept == "dots"} == likely

    with archive.database.read() as connection:
        packed = connection.scalars(sa.select(model_parts.c.arrays)).first()
    assert np.load(io.BytesIO(packed), allow_pickle=False)["weights"].dtype == np.float32


def test_a_concept_with_too_few_examples_says_so_and_stops_no_other(client, shown):
    assert predict(client, jpeg()) == {"model": None, "descriptor": None, "predictions": []}
    views = [client.upload(jpeg("checks", 50 + view), record="vase") for view in range(3)]
    tag(client, "dots", shown["dots"][:3])
    tag(client, "lone", shown["checks"][:1])
    tag(client, "vase", views)
    tag(client, "all", client.ids())
    client.settle()
    assert train(client)["trained"] == ["dots"]
    found = concepts(client)
    assert found["dots"]["needs"] is None
    assert found["dots"]["quality"]["average_precision"] > 0.3
    assert found["lone"]["needs"] == "Tag at least 2 more images with it."
    assert "views of one record count once" in found["vase"]["needs"]
    assert "images that do not show it" in found["all"]["needs"]
    refusal = client.get(f"/concepts/{found['lone']['id']}/review")
    assert (refusal.status_code, "2 more" in refusal.text) == (409, True)


def test_the_pages_of_one_volume_are_examples_of_their_own(client):
    pages = [client.upload(jpeg(p, seed), record="codex") for p in PATTERNS for seed in range(4)]
    tag(client, "stripes", pages[:3])
    client.settle()
    assert ids(queue(client, "stripes")["items"])[0] == pages[3]


def test_a_concept_is_learnt_once_other_images_arrive(client):
    tag(client, "dots", [client.upload(jpeg("dots", seed)) for seed in range(3)])
    client.settle()
    assert concepts(client)["dots"]["basis"] is None
    for seed in range(3):
        client.upload(jpeg("stripes", seed))
    client.settle()
    assert concepts(client)["dots"]["basis"] == "examples"


@pytest.mark.parametrize("tiers", [False, True])
@pytest.mark.parametrize("order", ["likely", "informative"])
def test_a_queue_pages_to_its_end_while_the_curator_answers(
    client, taught, monkeypatch, tiers, order
):
    if tiers:
        monkeypatch.setattr(review, "TIER", 6)
        monkeypatch.setattr(review, "MOST_EXACT", 6)
    whole = queue(client, "dots", order=order)["items"]
    keys = [-i["probability"] if order == "likely" else abs(i["probability"] - 0.5) for i in whole]
    assert keys[:6] == sorted(keys[:6]) if tiers else keys == sorted(keys)
    assert sorted(ids(whole)) == sorted(set(client.ids()) - set(taught["dots"][:3]))
    seen, following = [], {}
    while following != {"cursor": None}:
        page = queue(client, "dots", order=order, limit=4, **following)
        seen += ids(page["items"])
        following = {"cursor": page["next"]}
        for image in ids(page["items"])[:2]:
            tag(client, "dots", [image], image in taught["dots"])
        client.settle()
    assert seen[:4] == ids(whole)[:4]
    assert sorted(seen) == sorted(ids(whole))
    assert tiers or seen == ids(whole)
    assert versions(client)[0] >= page["model"] + 8
    assert len(versions(client)) <= 7


def test_a_queue_follows_filters_deletions_and_new_pixels(client, taught):
    image = client.upload(jpeg("checks", 70), external_id="a", collection="loans")
    client.settle()
    (before,) = queue(client, "dots", collection="loans")["items"]
    client.upload(jpeg("dots", 70), external_id="a", collection="loans")
    client.settle()
    (after,) = queue(client, "dots", collection="loans")["items"]
    assert before["probability"] < 0.2 < after["probability"]
    client.delete(f"/images/{image}")
    assert queue(client, "dots", collection="loans")["items"] == []


@pytest.mark.both_databases
def test_an_earlier_model_can_be_put_back(client, taught):
    picture = jpeg("dots", 99)
    good = predict(client, picture)
    tag(client, "dots", taught["dots"][:3], False)
    tag(client, "dots", taught["checks"][:3])
    client.settle()
    assert max(p["probability"] for p in predict(client, picture)["predictions"]) < 0.3
    assert client.post(f"/models/{good['model']}/restore").json()["in_use"]
    assert predict(client, picture) == good
    assert client.post("/models/999/restore").status_code == 404
    client.delete(f"/concepts/{concepts(client)['stripes']['id']}")
    assert [p["concept"] for p in predict(client, picture)["predictions"]] == ["dots"]


def test_many_concepts_are_trained_in_parts_on_samples(client, shown, monkeypatch):
    monkeypatch.setattr(training, "PART_SIZE", 3)
    monkeypatch.setattr(training, "_SPOOLED_IN_MEMORY", 1)
    monkeypatch.setattr(training_sets, "MOST_AT_RANDOM", 20)
    for pattern in PATTERNS:
        tag(client, pattern, shown[pattern][:5])
    client.settle()
    for pattern in PATTERNS:
        assert predict(client, jpeg(pattern, 99))["predictions"][0]["concept"] == pattern


def test_a_named_descriptor_is_kept_until_training_is_asked_for_without(client):
    dots = [client.upload(jpeg("dots", seed, width=200, height=24)) for seed in range(4)]
    for seed in range(2):
        client.upload(jpeg("checks", seed, width=200, height=24))
    tag(client, "dots", dots[:3])
    assert client.post("/concepts/train?descriptor=mgd-pyramid").status_code == 409
    client.put("/descriptors/mgd-pyramid")
    client.settle()
    assert train(client, descriptor="mgd-pyramid")["trained"] == ["dots"]
    tag(client, "dots", dots[3:])
    client.settle()
    path = f"/images/{dots[0]}/predictions"
    assert client.json(path)["descriptor"] == "mgd-pyramid"
    assert client.json(path, descriptor="mgd")["descriptor"] == "mgd"
    train(client)
    assert client.json(path)["descriptor"] == "mgd"


def test_with_a_model_that_reads_text_a_name_serves_until_there_are_examples(
    client, taught, borso, tmp_path
):
    from tests.descriptors.tiny_models import siglip2_folder

    client.post("/concepts", json={"name": "checks"})
    client.settle()
    assert concepts(client)["checks"]["basis"] is None
    assert (
        borso("descriptors", "add", "siglip2", "--weights", siglip2_folder(tmp_path / "w"))[0] == 0
    )
    client.settle()
    page = queue(client, "checks")
    assert (page["descriptor"], page["basis"]) == ("siglip2", "name")
    by_text = client.json("/search", text=training.caption("checks"), metric="cosine", limit=5)
    assert ids(page["items"][:5]) == ids(by_text["results"])
    tag(client, "checks", taught["checks"][:3])
    client.settle()
    assert queue(client, "checks")["basis"] == "examples"


def test_visitors_get_no_suggestions_and_no_names(open_with, client, taught):
    image, dots = taught["dots"][0], concepts(client)["dots"]["id"]
    client.patch(f"/images/{image}", json={"public": True}).raise_for_status()
    with Client(open_with(visitors=True), key=None) as visitor:
        assert visitor.json(f"/images/{image}")["tags"][0]["author"] is None
        for path in (
            *("/concepts", "/models", "/tags/changes", f"/concepts/{dots}/review"),
            *(f"/images/{image}/{part}" for part in ("predictions", "history")),
            f"/images/{image}/similar?suggested=dots",
        ):
            assert visitor.get(path).status_code in (401, 403), path
        assert visitor.post("/predict", files={"file": jpeg()}).status_code == 401


def test_the_command_line(client, shown, borso, tmp_path):
    assert "no concepts yet" in borso("train")[1]
    assert borso("concepts", "tag", "spots", *shown["dots"][:3])[0] == 0
    borso("concepts", "tag", "blobs", shown["dots"][3])
    borso("concepts", "tag", "blobs", shown["checks"][0], "--no")
    assert "Learnt 1 of 2 on mgd" in borso("train")[1]
    borso("concepts", "merge", "blobs", "spots")
    borso("concepts", "edit", "spots", "--name", "dots")
    change = borso("concepts", "delete", "dots")[1].split()[-1]
    assert "put back: 5" in borso("concepts", "undo", change)[1]
    assert "delete (undone)" in borso("concepts", "history")[1]
    (dots,) = json.loads(borso("train", "--json")[1])
    assert (dots["name"], dots["yes"], dots["no"], dots["basis"]) == ("dots", 4, 1, "examples")
    (tmp_path / "query.jpg").write_bytes(jpeg("dots", 99))
    name, probability = borso("predict", tmp_path / "query.jpg")[1].split()[-2:]
    assert (name, float(probability) > 0.5) == ("dots", True)
    oldest = versions(client)[-1]
    borso("models", "restore", oldest)
    assert borso("models", "list")[1].splitlines()[-1].split()[-2:] == ["in", "use"]
    status, _, errors = borso("train", "--descriptor", "dinov2")
    assert (status != 0, "descriptors add dinov2" in errors) == (True, True)
