"""Real processes meet kill -9, SIGTERM, a full disk and a database that goes away."""

import contextlib
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest

from benchmarks import crashes
from benchmarks.curators import admin_client
from benchmarks.servers import Api, Indexer, check_findings, until
from benchmarks.service import settle
from tests.operations.services import postgres, small_disk, upload
from tests.pictures import jpeg


@pytest.mark.both_databases
def test_kill_9_loses_nothing_that_was_acknowledged(tmp_path, database):
    faults, tally = crashes.run(tmp_path, rounds=3, seed=1, database=database)
    assert faults == []
    assert (tally["kills of the api"], tally["kills of the indexer"]) == (2, 2)
    assert min(tally["acknowledged: upload"], tally["acknowledged: tag"]) > 3


def similar(client, image_id):
    answer = client.get(f"/images/{image_id}/similar").raise_for_status()
    return {result["id"] for result in answer.json()["results"]}


def test_two_servers_stay_in_step_through_a_takeover_and_a_database_restart(tmp_path):
    with postgres() as unstarted, unstarted as server, contextlib.ExitStack() as stack:
        data, settings = tmp_path / "data", {"database_url": server.url, "workers": 1}
        apis = [stack.enter_context(Api(data, tmp_path / f"api{n}", **settings)) for n in (0, 1)]
        indexers = [Indexer(data, tmp_path / f"indexer{n}", **settings) for n in (0, 1)]
        for indexer in indexers:
            stack.enter_context(indexer)
        one, other = (stack.enter_context(admin_client(api.url)) for api in apis)
        until(lambda: all(api.is_ready() for api in apis))
        first, second, third = (upload(one, seed) for seed in range(3))
        settle(one)
        assert similar(other, first) == {second, third}
        other.delete(f"/images/{second}").raise_for_status()
        assert similar(one, first) == {third}

        standby, active = sorted(indexers, key=Indexer.terms)
        assert (standby.terms(), active.terms()) == (0, 1)
        active.kill()
        fourth = upload(other, 3)
        settle(other)
        assert similar(one, first) == {third, fourth}

        server.kill()
        for answer in (
            one.get(f"/images/{first}/similar"),
            one.post("/images", files={"file": jpeg(seed=4)}),
            one.put(f"/images/{first}/tags/lion", json={"present": True}),
            one.get(f"{apis[0].url}/readyz"),
        ):
            assert (answer.status_code, answer.headers["Retry-After"]) == (503, "5")
            assert "database" in answer.json()["detail"]
        assert one.get(f"{apis[0].url}/healthz").is_success
        assert "borso_database_up 0" in one.get(f"{apis[0].url}/metrics").text
        until(lambda: standby.said("The indexer waits"))

        server.start()
        fifth = upload(one, 4)
        settle(one)
        assert similar(other, first) == {third, fourth, fifth}
        assert not any(process.said("Traceback") for process in (*apis, *indexers))


def test_a_full_disk_is_named_and_work_resumes_once_there_is_room(tmp_path):
    with (
        small_disk(tmp_path / "disk", 24) as data,
        Api(data, tmp_path / "api", workers=1) as api,
        admin_client(api.url) as client,
    ):
        until(api.is_ready)
        ids = [upload(client, seed) for seed in range(3)]
        with contextlib.suppress(OSError), (data / "ballast").open("wb", buffering=0) as ballast:
            while ballast.write(bytes(4096)):
                pass
        with Indexer(data, tmp_path / "indexer", workers=1) as indexer:
            for answer in (
                client.post("/images", files={"file": jpeg(seed=3)}),
                client.post("/images", files={"file": jpeg(seed=3) + os.urandom(3 << 20)}),
                client.put(f"/images/{ids[0]}/tags/lion", json={"present": True}),
            ):
                assert answer.status_code == 503, answer.text
                assert "disk is full" in answer.json()["detail"]
            assert len(client.get("/images").json()["items"]) == 3
            until(lambda: indexer.said("disk is full"))

            (data / "ballast").unlink()
            ids.append(upload(client, 3))
            assert settle(client)["images"] == {"pending": 0, "ready": 4, "failed": 0}
            assert similar(client, ids[0]) == set(ids[1:])
        assert check_findings(data) == []
        assert not api.said("Traceback") + indexer.said("Traceback")


def test_sigterm_lets_an_upload_finish_and_leaves_no_process(tmp_path):
    api = Api(tmp_path / "data", tmp_path / "log", workers=1)
    api.command.remove("--no-worker")
    request = httpx.Request("POST", api.url, files={"file": ("slow.jpg", jpeg(seed=1))})
    body, signalled = request.read(), threading.Event()

    def in_two_parts():
        yield body[:1000]
        signalled.wait(120)
        yield body[1000:]

    def no_longer_listens():
        with contextlib.suppress(httpx.ConnectError):
            return not httpx.get(f"{api.url}/healthz")
        return True

    with api, admin_client(api.url) as client, ThreadPoolExecutor() as threads:
        until(api.is_ready)
        upload(client, 0)
        settle(client)
        family = psutil.Process(api.running.pid).children(recursive=True)
        slow = threads.submit(
            client.post, "/images", content=in_two_parts(), headers=request.headers
        )
        until(lambda: "in_progress 1.0" in client.get(f"{api.url}/metrics").text)
        api.running.terminate()
        until(no_longer_listens)
        signalled.set()
        assert (slow.result().status_code, api.running.wait(120)) == (202, 0)
    assert len(family) >= 3  # the indexer, and a decoder of each
    until(lambda: not any(map(is_alive, family)), 60)
    assert not api.said("Traceback")


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False
