import json

from tests.client import Client
from tests.pictures import jpeg


def test_keys_are_created_listed_and_revoked(borso, archive):
    _, key, _ = borso("keys", "create", "[bold]desk", "--role", "viewer")
    assert Client(archive, key.strip()).json("/session")["name"] == "[bold]desk"
    assert borso("keys", "list")[1].splitlines()[1].split()[:2] == ["[bold]desk", "viewer"]
    assert borso("keys", "revoke", "[bold]desk")[0] == 0
    assert Client(archive, key.strip()).get("/session").status_code == 401
    assert borso("keys", "revoke", "desk") == (1, "", "Error: There is no key 'desk'.\n")


def test_adding_a_descriptor_does_the_work_when_no_worker_runs(borso, client_without_worker):
    client_without_worker.upload(jpeg())
    assert borso("descriptors", "add", "mgd-sift")[1] == "mgd-sift: 1 encoded, 0 failed.\n"
    assert client_without_worker.json("/status")["idle"]
    borso("descriptors", "remove", "mgd-sift")
    listed = json.loads(borso("descriptors", "list", "--json")[1])
    assert [each["name"] for each in listed if each["added"]] == ["mgd"]
    status, _, complaint = borso("descriptors", "add", "surf")
    assert (status, "Choose from mgd," in complaint) == (2, True)


def test_the_trash_is_listed_restored_and_purged(borso, client_without_worker):
    client = client_without_worker
    kept, gone = client.upload(jpeg(seed=1), "kept.jpg"), client.upload(jpeg(seed=2), "gone.jpg")
    for image_id in (kept, gone):
        client.delete(f"/images/{image_id}")
    assert [line.split()[2] for line in borso("trash", "list")[1].splitlines()[1:]] == [
        "kept.jpg",
        "gone.jpg",
    ]
    borso("trash", "restore", kept)
    assert borso("trash", "purge", "--yes")[1] == "Purged: 1.\n"
    assert (client.ids(), client.ids(deleted=True)) == ([kept], [])


def test_a_wrong_setting_is_named(borso, monkeypatch):
    monkeypatch.setenv("BORSO_WORKERS", "many")
    status, _, complaint = borso("keys", "list")
    assert (status, complaint.startswith("Error: BORSO_WORKERS:")) == (2, True)
