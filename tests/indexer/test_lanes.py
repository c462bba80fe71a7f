import threading
import time

import pytest

from borso.archive.jobs import enqueue, request_upkeep
from borso.catalog.tables import jobs
from borso.errors import InvalidInput
from indexer import lanes
from indexer.worker import Worker
from tests.client import wait_for

pytestmark = pytest.mark.both_databases

may_finish = threading.Event()


def waiting_job(_archive, job):
    job.note("skipped", "caf\udce9.jpg", "It is empty.")
    while not may_finish.is_set():
        job.progress("Reading", 1, 2)
        time.sleep(0.01)
    if "fault" in job.parameters:
        raise InvalidInput(job.parameters["fault"])
    return {"added": 2}


@pytest.fixture
def start(archive, monkeypatch):
    may_finish.clear()
    monkeypatch.setitem(lanes.HANDLERS, "import", f"{__name__}:waiting_job")

    def start(**parameters):
        with archive.database.write() as connection:
            return f"/jobs/{enqueue(connection, 'import', parameters, 'test')}"

    return start


def test_a_job_shows_progress_is_cancelled_and_runs_again(start, client):
    job = start()
    wait_for(lambda: client.json(job)["activity"] == "Reading")
    assert not client.json("/status")["idle"]
    assert client.post(f"{job}/retry").status_code == 409
    client.post(f"{job}/cancel")
    client.settle()
    assert client.json(job)["state"] == "cancelled"

    may_finish.set()
    client.post(f"{job}/retry")
    client.settle()
    assert (client.json(job)["state"], client.json(job)["result"]) == ("done", {"added": 2})
    assert [note["subject"] for note in client.json(f"{job}/report")["items"]] == [r"caf\udce9.jpg"]


def test_a_failed_job_keeps_its_reason_and_the_next_one_runs(start, client):
    may_finish.set()
    first, second = start(fault="There is no such folder."), start()
    client.settle()
    assert (client.json(first)["state"], client.json(second)["state"]) == ("failed", "done")
    assert client.json(first)["error"] == "There is no such folder."


def test_a_job_outlives_a_stopped_or_killed_worker(start, archive, client_without_worker):
    client, job = client_without_worker, start()
    with Worker(archive):
        wait_for(lambda: client.json(job)["state"] == "running")
    assert client.json(job)["state"] == "queued"

    with archive.database.write() as connection:
        connection.execute(jobs.update().values(state="running"))  # as a kill leaves it
    may_finish.set()
    with Worker(archive):
        client.settle()
    assert client.json(job)["state"] == "done"


def test_many_requests_for_upkeep_make_one_job(archive, client_without_worker):
    with archive.database.write() as connection:
        for delay in (60, 0, 30):
            request_upkeep(connection, "train", delay=delay)
    assert len(client_without_worker.json("/jobs", kind="train")["items"]) == 1
