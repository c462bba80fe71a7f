import pytest

from tests.pictures import jpeg

pytestmark = pytest.mark.both_databases


def test_a_deleted_image_comes_back_with_its_tags(client):
    image_id = client.upload(jpeg(), metadata={"title": "Lion"})
    client.put(f"/images/{image_id}/tags/lion", json={"present": True}).raise_for_status()
    assert client.delete(f"/images/{image_id}").status_code == 204
    assert client.get(f"/images/{image_id}").status_code == 404
    assert client.get(f"/images/{image_id}/thumbnail").status_code == 404
    assert (client.ids(), client.ids(q="lion"), client.ids(deleted=True)) == ([], [], [image_id])
    assert client.settle()["images"] == {"pending": 0, "ready": 0, "failed": 0}

    restored = client.post(f"/images/{image_id}/restore").json()
    assert [tag["concept"] for tag in restored["tags"]] == ["lion"]
    assert client.ids(q="lion", tag="LION") == [image_id]


def test_uploading_a_deleted_image_again_brings_it_back(client_without_worker):
    client = client_without_worker
    image_id = client.upload(jpeg())
    client.delete(f"/images/{image_id}")
    assert client.upload(jpeg()) == image_id
    assert client.ids() == [image_id]


def test_purging_removes_only_files_that_nothing_else_shows(client, archive):
    kept, twin = client.upload(jpeg(seed=1), "a.jpg"), client.upload(jpeg(seed=1), "b.jpg")
    last = client.upload(jpeg(seed=2), "c.jpg")
    client.settle()
    assert client.delete(f"/trash/{last}").status_code == 409
    for image_id in (twin, last):
        client.delete(f"/images/{image_id}")
    assert client.delete("/trash").json() == {"purged": 2}

    assert [archive.store.get(key) for key in archive.store.keys("originals")] == [jpeg(seed=1)]
    assert len(list(archive.store.keys("previews"))) == 1
    assert client.post(f"/images/{last}/restore").status_code == 404
    assert client.get(f"/images/{kept}/thumbnail").status_code == 200
    assert client.upload(jpeg(seed=2), "c.jpg") > last  # ids are never reused
    assert client.settle()["images"]["ready"] == 2
