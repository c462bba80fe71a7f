"""Every route that the OpenAPI document lists: its role, and its answers to odd requests."""

import re
import subprocess
import sys

from benchmarks.service import KEY, serving, settle
from borso.archive.keys import create_key
from tests.client import Client
from tests.manual import documented_roles
from tests.pictures import PATTERNS, jpeg

ROLES = ["anyone", "visitor", "viewer", "curator", "admin"]


def routes(client):
    paths = client.app.openapi()["paths"]
    return {
        (method.upper(), path.removeprefix("/api/v1"))
        for path, methods in paths.items()
        for method in methods
        if path.startswith("/api/v1/")
    }


def test_every_route_admits_exactly_the_roles_that_the_manual_names(open_with):
    closed, opened = open_with(), open_with(visitors=True, visitor_requests_per_minute=10_000)
    callers = {"anyone": Client(closed, key=None), "visitor": Client(opened, key=None)}
    callers |= {role: Client(closed, create_key(closed, role, role).key) for role in ROLES[2:]}
    lowest = documented_roles()
    assert routes(callers["admin"]) == lowest.keys()
    for (method, path), needed in lowest.items():
        for role, client in callers.items():
            url = re.sub(r"\{\w+\}", "999", path)
            status = client.request(method, url, headers={"X-Borso-Page": "1"}).status_code
            refused = ROLES.index(role) < ROLES.index(needed)
            assert status < 500
            assert (status in (401, 403)) == refused, (method, path, role, status)


def test_schemathesis_finds_no_server_error_or_schema_violation(tmp_path):
    with serving(tmp_path / "data") as client:
        for number, pattern in enumerate(PATTERNS * 3):
            image = client.post("/images", files={"file": jpeg(pattern, number)}).json()
            client.put(f"/images/{image['id']}/tags/{pattern}", json={"present": True})
        settle(client)
        checks = "not_a_server_error,status_code_conformance,content_type_conformance"
        run = subprocess.run(
            [
                *(sys.executable, "-m", "schemathesis.cli", "run", f"{client.url}/openapi.json"),
                *("--header", f"Authorization: Bearer {KEY}"),
                *("--checks", f"{checks},response_schema_conformance"),
                *("--phases", "fuzzing", "--max-examples", "12", "--seed", "1"),
                # These two would reach for the network: a model by name, and a generated address.
                *("--exclude-operation-id", "add_descriptor"),
                *("--exclude-operation-id", "create_import"),
            ],
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
    assert run.returncode == 0, run.stdout + run.stderr
    assert int(re.search(r"(\d+) generated", run.stdout).group(1)) > 300
