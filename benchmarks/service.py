"""A real `borso serve`, and the real collections, for benchmarks and end-to-end tests."""

import csv
import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx

COLLECTIONS = Path(__file__).resolve().parents[2] / "shared" / "collections"
KEY = "the-benchmarks-admin-key"
BORSO = [sys.executable, "-m", "app.cli.main"]


def labels(collection):
    with (COLLECTIONS / collection / "labels.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def environment(data, **settings):
    own = {f"BORSO_{name.upper()}": str(value) for name, value in settings.items() if value}
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("BORSO_")}
    return inherited | {"BORSO_DATA": str(data), "BORSO_ADMIN_KEY": KEY} | own


def borso(data, *arguments, **settings):
    """Run a command to its end and return what it printed."""
    command = [*BORSO, *map(str, arguments)]
    return subprocess.check_output(command, env=environment(data, **settings), text=True)


@contextmanager
def serving(data, *arguments, **settings):
    """Yield an admin's client, with paths under /api/v1. The server is its `process`."""
    command = [*BORSO, "serve", "--port", "0", *map(str, arguments)]
    with subprocess.Popen(
        command, env=environment(data, **settings), stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            url = re.search(r"http://[\d.]+:\d+", process.stdout.readline()).group()
            headers = {"Authorization": f"Bearer {KEY}"}
            with httpx.Client(base_url=f"{url}/api/v1", headers=headers, timeout=600) as client:
                client.process, client.url = process, url
                client.get(f"{url}/healthz").raise_for_status()
                yield client
        finally:
            process.terminate()


def settle(client, seconds=3600):
    """Wait until the archive is idle, and return its status."""
    deadline = time.monotonic() + seconds
    while not (status := client.get("/status").raise_for_status().json())["idle"]:
        if time.monotonic() > deadline:
            raise TimeoutError(status)
        time.sleep(0.2)
    return status


def all_images(client, **filters):
    cursor = "0"
    while cursor:
        parameters = {"limit": 1000, "cursor": cursor, **filters}
        page = client.get("/images", params=parameters).raise_for_status().json()
        yield from page["items"]
        cursor = page["next"]
