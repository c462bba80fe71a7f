import os
import shutil
from dataclasses import replace

import pytest
import sqlalchemy as sa

from borso.archive.descriptors import choose_descriptor
from borso.archive.encodings import load_vectors
from borso.archive.imports import ImportRequest, start_import
from borso.archive.isolation import Isolation
from borso.archive.pictures import query_preview
from borso.catalog.tables import encodings, pictures, vectors
from borso.descriptors import presets
from indexer import pipeline
from indexer.backlog import next_tasks
from indexer.encoding import encode_picture
from indexer.importing import run_import
from indexer.worker import Worker
from tests.client import Client
from tests.pictures import encoded, jpeg, picture

pytestmark = pytest.mark.both_databases


class UnwatchedJob:
    """Lets a test run an import without the encoders that a worker brings."""

    def __init__(self, job):
        self.id, self.parameters, self.author = job.id, job.parameters, job.author

    def __getattr__(self, _):
        return lambda *_, **__: None


def folder_of(folder, count):
    folder.mkdir()
    for seed in range(count):
        (folder / f"{seed}.jpg").write_bytes(jpeg(seed=seed))
    return str(folder)


def catalogue_folder(archive, folder, count):
    job = start_import(archive, ImportRequest(source=folder_of(folder, count)), author="test")
    run_import(archive, UnwatchedJob(job))
    Client(archive).post(f"/jobs/{job.id}/cancel").raise_for_status()


def count_rows(archive, table):
    with archive.database.read() as connection:
        return connection.scalar(sa.select(sa.func.count()).select_from(table))


def test_equal_bytes_are_encoded_once_but_stay_two_images(client, archive):
    client.upload(jpeg(), "a.jpg")
    client.upload(jpeg(), "b.jpg", collection="loans")
    assert client.settle()["images"]["ready"] == 2
    assert (count_rows(archive, pictures), count_rows(archive, vectors)) == (1, 1)


def test_import_later_encoding_and_query_give_the_same_vector(client, archive):
    content = encoded(picture(width=1400, height=500), ".png")
    image_id = client.upload(content, "large.png")
    client.settle()
    client.put("/descriptors/mgd-sift").raise_for_status()
    client.settle()
    pixels = query_preview(archive, content).pixels
    for name in ("mgd", "mgd-sift"):
        with archive.database.read() as connection:
            descriptor = choose_descriptor(archive, connection, name)
            _, (stored,) = load_vectors(connection, descriptor, [image_id])
        queried = presets.load(presets.Recipe(name)).encode(pixels).vector
        assert stored == pytest.approx(queried, abs=2e-3)


def test_a_fresh_upload_goes_ahead_of_a_backlog(client_without_worker, archive, tmp_path):
    catalogue_folder(archive, tmp_path / "scans", 3)
    client_without_worker.upload(jpeg("dots"))
    assert [task.picture.stored for task in next_tasks(archive, 2, ())] == [True, False]


def crash_on_the_second_picture(task):
    if task.picture.id == 2:
        os._exit(139)
    return encode_picture(task)


def test_a_file_that_kills_its_process_is_recorded_and_the_rest_go_on(
    client_without_worker, archive, monkeypatch
):
    client = client_without_worker
    monkeypatch.setattr(pipeline, "encode_picture", crash_on_the_second_picture)
    monkeypatch.setattr(archive, "new_isolation", lambda: Isolation(1, 120, 2**30))
    ids = [client.upload(jpeg(seed=seed)) for seed in range(4)]
    with Worker(archive):
        assert client.settle()["images"] == {"pending": 0, "ready": 3, "failed": 1}
    assert "save it again" in client.json(f"/images/{ids[1]}")["error"]


def test_files_that_vanish_or_change_before_encoding_are_never_given_wrong_vectors(
    client_without_worker, archive, tmp_path
):
    client, folder = client_without_worker, tmp_path / "scans"
    catalogue_folder(archive, folder, 3)
    (folder / "0.jpg").unlink()
    (folder / "1.jpg").write_bytes(jpeg("dots"))
    os.utime(folder / "2.jpg", (0, 0))  # touched, but the same bytes
    with Worker(archive):
        client.settle()
        errors = {image["name"]: image["error"] for image in client.json("/images")["items"]}
        assert "cannot be read" in errors["0.jpg"]
        assert "has changed" in errors["1.jpg"]
        assert errors["2.jpg"] is None

        (folder / "0.jpg").write_bytes(jpeg(seed=0))
        start_import(archive, ImportRequest(source=str(folder)), author="test")
        assert client.settle()["images"] == {"pending": 0, "ready": 3, "failed": 0}


def test_a_descriptor_is_filled_in_from_previews_when_the_folder_is_gone(client, archive, tmp_path):
    start_import(archive, ImportRequest(source=folder_of(tmp_path / "scans", 2)), author="test")
    client.settle()
    shutil.rmtree(tmp_path / "scans")
    client.put("/descriptors/mgd-sift")
    client.settle()
    added = {each["name"]: each for each in client.json("/descriptors")["items"]}
    assert (added["mgd-sift"]["ready"], added["mgd-sift"]["complete"]) == (2, True)
    assert added["mgd"]["default"]

    assert client.delete("/descriptors/mgd").status_code == 409
    assert client.delete("/descriptors/mgd-sift").status_code == 204
    assert (count_rows(archive, encodings), count_rows(archive, vectors)) == (2, 2)


def test_a_new_version_of_a_descriptor_is_encoded_again(client, open_with, monkeypatch):
    client.upload(jpeg())
    client.settle()
    current = presets.PRESETS["mgd"]
    monkeypatch.setitem(presets.PRESETS, "mgd", replace(current, version=current.version + 1))
    upgraded = open_with()
    with upgraded.database.read() as connection:
        assert f"-v{current.version + 1}-" in choose_descriptor(upgraded, connection).identity
    assert client.settle()["images"]["ready"] == count_rows(upgraded, vectors) == 1
