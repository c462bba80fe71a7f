import cv2
import numpy as np
import pytest

from borso.archive import keypoint_indexes
from borso.archive.descriptors import choose_descriptor, request_descriptor
from tests.client import Client
from tests.photographs import on_a_wall, work
from tests.pictures import encoded

CORNERS = [(40, 60), (330, 80), (330, 300), (40, 320)]


@pytest.fixture
def client(client, archive):
    request_descriptor(archive, "keypoints", author="a test")
    client.settle()
    return client


def add(client, *pictures, **fields):
    ids = [client.upload(encoded(pixels), **fields) for pixels in pictures]
    client.settle()
    return ids


def same(client, pixels, **parameters):
    files = {"file": ("query", encoded(pixels))}
    answer = client.post("/search", files=files, params={"match": "same", **parameters})
    assert answer.raise_for_status().json()["descriptor"] == "keypoints"
    return answer.json()["results"]


def found(client, pixels, **parameters):
    return [result["id"] for result in same(client, pixels, **parameters)]


def test_it_says_which_command_adds_the_descriptor(client_without_worker):
    answer = client_without_worker.post("/search?match=same", files={"file": encoded(work(0))})
    assert answer.status_code == 409
    assert "borso descriptors add keypoints" in answer.json()["detail"]


@pytest.mark.both_databases
def test_results_follow_an_archive_that_grows_from_nothing_and_changes(client):
    photograph = on_a_wall(work(0), CORNERS)
    assert found(client, photograph) == []
    blank = np.full((90, 90, 3), 255, np.uint8)
    add(client, work(1), blank)
    assert found(client, photograph) == found(client, blank) == []
    (image,) = add(client, work(0), external_id="the work")
    assert found(client, photograph) == [image]
    client.delete(f"/images/{image}").raise_for_status()
    assert found(client, photograph) == []
    client.post(f"/images/{image}/restore").raise_for_status()
    assert found(client, photograph) == [image]
    assert add(client, work(2), external_id="the work") == [image]
    assert (found(client, photograph), found(client, work(2))) == ([], [image])


def test_regions_are_in_each_originals_pixels(client):
    original = cv2.resize(work(0), (1600, 1200), interpolation=cv2.INTER_CUBIC)
    add(client, original)
    (detail,) = same(client, original[600:1000, 200:700][:, ::-1])
    assert detail["mirrored"]
    assert detail["score"] == detail["inliers"] > 20
    assert detail["region"] == pytest.approx([200, 600, 500, 400], abs=10)

    large = cv2.resize(on_a_wall(work(0), CORNERS)[:, ::-1], None, fx=3, fy=3)
    for parameters in ({}, {"region": "450,100,2000,1000"}):
        (whole,) = same(client, large, **parameters)
        assert whole["region"] == [0, 0, 1600, 1200]
        assert whole["query_region"] == pytest.approx([570, 180, 870, 780], abs=10)


def test_two_works_on_one_wall_are_both_found(client):
    ids = add(client, work(0), work(1), work(2))
    wall = np.hstack([on_a_wall(work(seed), CORNERS, (370, 380)) for seed in (0, 2)])
    assert sorted(found(client, wall)) == [ids[0], ids[2]]


def test_filters_and_visibility_hold_among_entries_of_one_picture(client, open_with):
    (hidden,) = add(client, work(0), collection="store")
    (shown,) = add(client, work(0), collection="hall")
    (rescan,) = add(client, on_a_wall(work(0), CORNERS), collection="store")
    client.patch(f"/images/{shown}", json={"public": True}).raise_for_status()
    assert found(client, work(0)) == [hidden, shown, rescan]
    assert found(client, work(0), collection="store", offset=1) == [rescan]
    assert found(Client(open_with(visitors=True), key=None), work(0)) == [shown]
    for image, others in ((hidden, [shown, rescan]), (rescan, [hidden, shown])):
        results = client.json(f"/images/{image}/similar", match="same")["results"]
        assert [result["id"] for result in results] == others


def test_a_new_process_starts_from_the_snapshot_and_survives_its_loss(
    client, archive, open_with, monkeypatch
):
    def snapshot():
        with archive.database.read() as connection:
            return choose_descriptor(archive, connection, "keypoints").snapshot

    def held():
        with archive.database.read() as connection:
            descriptor = choose_descriptor(archive, connection, "keypoints")
        return len(keypoint_indexes.current_index(open_with(), descriptor).pictures)

    monkeypatch.setattr(keypoint_indexes, "_FEWEST_TO_PUBLISH", 2)
    ids = add(client, work(0), work(1))
    first = snapshot()
    ids += add(client, work(2))
    assert first is not None
    assert snapshot() == first
    assert [found(Client(open_with()), work(seed)) for seed in (0, 2)] == [ids[:1], ids[2:]]

    for image in ids[:2]:
        client.delete(f"/images/{image}").raise_for_status()
    client.delete("/trash").raise_for_status()
    ids += add(client, work(3))
    assert held() == 2

    archive.store.put(damaged := snapshot(), b"damaged")
    assert found(Client(open_with()), work(3)) == ids[3:]
    client.settle()
    assert snapshot() not in (damaged, None)
