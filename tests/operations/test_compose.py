"""No Docker engine is needed: each service's own command and environment run as a process.

Only what Docker would provide is replaced: the volumes by folders, and the network by loopback.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from benchmarks.curators import admin_client
from benchmarks.servers import Process, free_port, until
from benchmarks.service import KEY, settle
from borso.errors import UnreadableImage
from tests.operations.services import postgres, program
from tests.pictures import jpeg

ROOT = Path(__file__).resolve().parents[2]
PASSWORD = "p@ss:w/rd%41#"
SECRETS = f"POSTGRES_PASSWORD='{PASSWORD}'\nBORSO_ADMIN_KEY={KEY}\n"


def configuration(folder, variables):
    shutil.copy(ROOT / "docker-compose.yml", folder)
    (folder / ".env").write_text((ROOT / ".env.example").read_text() + variables)
    command = [program("docker-compose"), "config", "--format", "json"]
    ended = subprocess.run(command, cwd=folder, env={}, capture_output=True, text=True)
    return json.loads(ended.stdout)["services"] if ended.returncode == 0 else ended.stderr


def test_nothing_starts_without_secrets_and_only_the_api_is_published(tmp_path):
    assert "POSTGRES_PASSWORD" in configuration(tmp_path, "BORSO_ADMIN_KEY=x")
    assert "BORSO_ADMIN_KEY" in configuration(tmp_path, "POSTGRES_PASSWORD=x")
    plain = configuration(tmp_path, SECRETS + "BORSO_VISITORS=true")
    assert set(plain) == {"postgres", "api", "indexer"}
    assert plain["api"]["environment"]["BORSO_VISITORS"] == "true"
    assert not plain["indexer"]["environment"]["BORSO_DASK_SCHEDULER"]
    services = configuration(tmp_path, SECRETS + "COMPOSE_PROFILES=cluster")
    published = [(name, p["host_ip"]) for name, s in services.items() for p in s.get("ports", ())]
    assert published == [("api", "127.0.0.1")]
    mounts = [mount for service in services.values() for mount in service.get("volumes", ())]
    assert {(m["target"], m["read_only"]) for m in mounts if m["type"] == "bind"} == {
        ("/import", True)
    }
    reaching = {name for name, service in services.items() if "cluster" in service["networks"]}
    assert reaching == {"indexer", "scheduler", "encoder"}
    assert KEY not in json.dumps([services["scheduler"], services["encoder"]])


@pytest.fixture
def stack(tmp_path):
    """`stack(name)` starts a service of the cluster profile; `stack.url` is the API's."""
    services = configuration(tmp_path, SECRETS + "COMPOSE_PROFILES=cluster")
    database = services["postgres"]["environment"]
    api_port, scheduler_port = free_port(), free_port()
    with ExitStack() as running:
        user, password = database["POSTGRES_USER"], database["POSTGRES_PASSWORD"]
        server = running.enter_context(postgres(user, password))
        server.command += services["postgres"]["command"][1:]
        running.enter_context(server).execute(f"CREATE DATABASE {user}")
        local = {
            "/data": tmp_path / "data",
            "/import": tmp_path / "import",
            "0.0.0.0": "127.0.0.1",
            "postgres:5432": f"127.0.0.1:{server.port}",
            "scheduler:8786": f"127.0.0.1:{scheduler_port}",
            "8786": scheduler_port,
            "8000": api_port,
        }

        def here(text):
            return re.sub("|".join(map(re.escape, local)), lambda m: str(local[m[0]]), text)

        def start(name, number=0):
            own = {k: here(v) for k, v in services[name].get("environment", {}).items() if v}
            command = list(map(here, services[name]["command"]))
            if name == "encoder":
                command += ["--host", "127.0.0.1"]
            variables = own | {"PATH": str(Path(sys.executable).parent), "PYTHONPATH": str(ROOT)}
            log = tmp_path / f"{name}{number}.log"
            return running.enter_context(Process(command, log, variables, cwd=tmp_path))

        start.url, start.scheduler = f"http://127.0.0.1:{api_port}", f"127.0.0.1:{scheduler_port}"
        yield start


def test_the_services_encode_on_a_cluster_that_loses_a_worker_and_its_scheduler(stack, tmp_path):
    (scans := tmp_path / "import" / "scans").mkdir(parents=True)
    for seed in range(60):
        (scans / f"{seed}.jpg").write_bytes(jpeg(seed=seed))
    (scans / "broken.jpg").write_bytes(jpeg()[:300])
    api, indexer, scheduler = map(stack, ("api", "indexer", "scheduler"))
    doomed, survivor = (stack("encoder", number) for number in range(2))
    with admin_client(stack.url) as client:

        def counts():
            return client.get("/status").json()["images"]

        until(lambda: client.get(f"{stack.url}/readyz").is_success)
        until(lambda: doomed.said("Registered to") and survivor.said("Registered to"))
        client.post("/imports", json={"source": str(scans)}).raise_for_status()
        until(lambda: counts()["ready"])
        doomed.kill()
        assert counts()["pending"]
        assert settle(client, 300)["images"] == {"pending": 0, "ready": 60, "failed": 1}
        assert "JPEG" in client.get("/images?status=failed").json()["items"][0]["error"]

        scheduler.kill()
        survivor.kill()
        late = client.post("/images", files={"file": ("late.jpg", jpeg("dots"))}).json()
        until(lambda: indexer.said("Encoding waits for the Dask scheduler"))
        assert counts()["pending"] == 1  # so nothing is encoded by the indexer itself
        scheduler.start()
        survivor.start()
        assert settle(client, 300)["images"]["ready"] == 61
        found = client.post("/search", files={"file": jpeg("dots")}).json()["results"]
        assert found[0]["id"] == late["id"]

    a_crash_or_a_hang_costs_one_call(stack.scheduler)
    assert survivor.running.poll() is None
    assert (api.stop(), indexer.stop()) == (0, 0)
    for line in map(json.loads, indexer.log.read_text().splitlines()):
        assert line["level"] != "error" or line["logger"].startswith("distributed"), line
    assert api.said('"path": "/api/v1/search"') == 1
    assert not any(process.said(secret) for process in (api, indexer) for secret in (KEY, PASSWORD))


def a_crash_or_a_hang_costs_one_call(address):
    from indexer.cluster import Cluster

    cluster = Cluster(address, seconds=1)
    try:
        with pytest.raises(UnreadableImage, match="crashed"):
            cluster.run(os._exit, 1)
        with pytest.raises(UnreadableImage, match="took over 1 seconds"):
            cluster.run(time.sleep, 600)
        assert cluster.run(abs, -3) == 3
    finally:
        cluster.close()
