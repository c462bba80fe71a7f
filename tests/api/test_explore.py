import json

import numpy as np
import pytest

from benchmarks.scale_archives import stock
from borso.archive import duplicates
from borso.archive.scope import EVERYTHING
from indexer.worker import Worker
from tests.client import Client
from tests.pictures import encoded, jpeg, picture
from tests.vectors import clustered


def groups(answer):
    return [[image["name"] for image in group["images"]] for group in answer["groups"]]


@pytest.mark.both_databases
def test_duplicates_are_grouped_and_follow_the_archive(client, borso):
    scribble = picture("scribbles", 0, 384, 288)
    first = client.upload(encoded(scribble), "original")
    client.upload(encoded(scribble[::2, ::2], ".png"), "halved")
    client.upload(encoded(scribble[12:, :-20]), "cropped")
    client.upload(jpeg("dots", 1), "dots", external_id="a")
    client.upload(jpeg("dots", 1), "dots again", external_id="b")
    for seed in range(2, 6):
        client.upload(jpeg("dots", seed), "other dots")
        paper = np.random.default_rng(seed // 2).normal(230, 2, (300, 200, 3)).astype(np.uint8)
        client.upload(encoded(paper), "blank", external_id=f"blank {seed}")
    client.settle()
    found = client.json("/duplicates")
    assert groups(found) == [["original", "halved", "cropped"], ["dots", "dots again"]]
    assert (found["total"], found["unexamined"]) == (2, 0)
    assert client.json("/duplicates", limit=1)["next_offset"] == 1
    assert groups(client.json("/duplicates", offset=1)) == [["dots", "dots again"]]
    assert json.loads(borso("duplicates", "--json")[1]) == found

    client.delete(f"/images/{first}")
    client.upload(encoded(scribble // 2 + 60), "faded", external_id="b")
    client.settle()
    assert groups(client.json("/duplicates")) == [["halved", "cropped", "faded"]]
    assert "cropped" in borso("duplicates")[1]


def test_examining_is_resumed_by_another_process_and_survives_damage(
    client, archive, open_with, monkeypatch
):
    monkeypatch.setattr(duplicates, "_BATCH", 2)
    for seed in range(3):
        for suffix in (".jpg", ".png"):
            client.upload(encoded(picture("scribbles", seed), suffix))
    client.settle()
    steps = [duplicates.find_duplicates(open_with(), EVERYTHING, seconds=0) for _ in range(3)]
    assert [(step.total, step.unexamined) for step in steps] == [(1, 4), (2, 2), (3, 0)]
    (key,) = archive.store.keys(duplicates.FOLDER)
    archive.store.put(key, b"damaged")
    assert duplicates.find_duplicates(open_with(), EVERYTHING, seconds=600).total == 3


def test_what_was_found_for_another_database_is_not_believed(client, open_with, tmp_path):
    for suffix in (".jpg", ".png"):
        client.upload(encoded(picture(), suffix))
    client.settle()
    assert client.json("/duplicates")["total"] == 1
    fresh = open_with(database_url=f"sqlite:///{tmp_path / 'fresh.db'}")
    with Client(fresh) as other, Worker(fresh):
        for seed in (1, 2):
            other.upload(jpeg(seed=seed))
        other.settle()
        assert other.json("/duplicates")["total"] == 0


def test_the_map_shows_a_steady_sample_or_the_images_asked_for(archive):
    rows, labels = clustered(301, 60, clusters=3, noise=0.3)
    names = [str(number) for number in range(301)]
    with Client(archive) as client:
        assert client.json("/map") == {"descriptor": "mgd", "total": 0, "points": []}
        ids = stock(archive, names[:300], rows[:300], [{"kind": str(n)} for n in labels[:300]])
        drawn = client.json("/map", limit=100)
        assert (drawn["total"], len(drawn["points"])) == (300, 100)
        places = np.array([(point["x"], point["y"]) for point in drawn["points"]])
        kinds = labels[[ids.index(point["id"]) for point in drawn["points"]]]
        nearest = np.argsort(np.linalg.norm(places[:, None] - places, axis=2), axis=1)[:, 1]
        assert (kinds[nearest] == kinds).all()

        stock(archive, names[300:], rows[300:])
        again = client.json("/map", limit=100)["points"]
        assert len({p["id"] for p in again} - {p["id"] for p in drawn["points"]}) <= 1
        chosen = client.json("/map", id=[*ids[:4], 999], filter="kind=0")["points"]
        assert [point["id"] for point in chosen] == [ids[0], ids[3]]
