import json
import logging
import threading
from concurrent.futures import ThreadPoolExecutor

from prometheus_client.parser import text_string_to_metric_families

from app.api import images
from app.logs import Formatter
from tests.client import ADMIN_KEY, Client
from tests.pictures import jpeg

ROOT = "http://testserver"


def test_metrics_need_a_key_and_count_by_route(client_without_worker, archive):
    client = client_without_worker
    client.upload(jpeg())
    for path in ("/images/1", "/images/2", "/images/3", "/no/such/path"):
        client.get(path)
    client.request("BREW", "/images")
    samples = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(client.get(f"{ROOT}/metrics").text)
        for sample in family.samples
    }
    answers = {key[1:]: count for key, count in samples.items() if key[0] == "borso_requests_total"}
    assert answers["GET", "get_image", "404"] == 2
    assert answers["GET", "none", "404"] == answers["POST", "upload_image", "202"] == 1
    assert {method for method, *_ in answers} == {"GET", "POST", "other"}
    assert samples["borso_images", "pending"] == samples["borso_pending_encodings",] == 1
    assert samples["borso_jobs", "index", "queued"] == samples["borso_database_up",] == 1
    for key in (None, "wrong"):
        with Client(archive, key) as stranger:
            assert stranger.get(f"{ROOT}/metrics").status_code == 401
            assert stranger.get(f"{ROOT}/readyz").json() == {"status": "ready"}


def test_past_the_limit_requests_are_told_to_wait_and_probes_still_answer(open_with, monkeypatch):
    entered, released = threading.Semaphore(0), threading.Event()
    add_upload = images.uploads.add_upload

    def slowly(*arguments):
        entered.release()
        released.wait(120)
        return add_upload(*arguments)

    monkeypatch.setattr(images.uploads, "add_upload", slowly)
    with Client(open_with(max_requests=2)) as client, ThreadPoolExecutor() as threads:
        held = [threads.submit(client.upload, jpeg(seed=seed)) for seed in range(2)]
        assert all(entered.acquire(timeout=120) for _ in held)
        refused, ready = client.get("/status"), client.get(f"{ROOT}/readyz")
        released.set()
        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "5")
        assert ready.status_code == 200
        assert sorted(upload.result() for upload in held) == client.ids() == [1, 2]


def test_logs_are_one_object_a_line_and_hold_no_secret(client_without_worker, caplog, monkeypatch):
    monkeypatch.setenv("BORSO_ADMIN_KEY", ADMIN_KEY)
    client = client_without_worker
    key = client.post("/keys", json={"name": "site", "role": "viewer"}).json()["key"]
    with caplog.at_level(logging.INFO, "app.requests"):
        client.get("/images", params={"q": "private words"})
        client.get(f"/images/{key}%0A{ADMIN_KEY}")
        try:
            raise OSError(f"postgresql://borso:hunter2@postgres refused Bearer {key[::-1]}")
        except OSError:
            logging.getLogger("app").exception("It failed")
    lines = [Formatter("json").format(record) for record in caplog.records]
    listing, mistake, failure = map(json.loads, lines)
    assert (listing["path"], listing["status"], listing["caller"]) == (
        "/api/v1/images",
        200,
        "admin",
    )
    assert mistake["path"] == "/api/v1/images/[hidden]\n[hidden]"
    assert failure["exception"].endswith("postgresql://[hidden]@postgres refused Bearer [hidden]")
    assert not any("\n" in line or "private" in line for line in lines)
    assert key[::-1] not in Formatter("text").format(caplog.records[-1])
