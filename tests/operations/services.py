"""Real servers of the tests' own, on loopback."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import httpx
import psycopg
import pytest

from benchmarks.servers import Process, free_port, until
from tests.pictures import jpeg


def program(name, *folders):
    found = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *map(str, folders)]))
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return found


class Postgres(Process):
    def __init__(self, folder, user, password):
        initdb = Path(program("initdb", *Path("/usr/lib/postgresql").glob("*/bin"))).resolve()
        self.port, self.folder = free_port(), folder
        self.login = {"host": "127.0.0.1", "port": self.port, "user": user, "password": password}
        self.url = f"postgresql://{user}:{password}@127.0.0.1:{self.port}/postgres"
        owner = {"user": "postgres", "cwd": "/"} if os.geteuid() == 0 else {}  # it refuses root
        (folder / "password").write_text(password)
        if owner:
            shutil.chown(folder, "postgres")
        options = ["-U", user, "--pwfile", folder / "password", "-A", "scram-sha-256", "-E", "UTF8"]
        create = [initdb, "-D", folder / "db", "--no-sync", "--no-locale", *options]
        subprocess.run(create, check=True, capture_output=True, **owner)
        where = ["-D", folder / "db", "-h", "127.0.0.1", "-p", self.port, "-k", ""]
        super().__init__([initdb.with_name("postgres"), *where], folder / "log", **owner)

    def start(self):
        super().start()
        until(lambda: self._answers())
        return self

    def _answers(self):
        assert self.running.poll() is None, self.log.read_text()
        try:
            self.execute("SELECT 1")
        except psycopg.OperationalError:
            return False
        return True

    def execute(self, statement):
        with psycopg.connect(**self.login, dbname="postgres", autocommit=True) as connection:
            connection.execute(statement)

    def kill(self):
        """At once and without a checkpoint, so the next start recovers as from a crash."""
        self.running.send_signal(signal.SIGQUIT)
        self.running.wait()


@contextmanager
def postgres(user="borso", password="the-tests-password"):
    with tempfile.TemporaryDirectory() as folder:  # pytest's is closed to the server's user
        yield Postgres(Path(folder), user, password)


@contextmanager
def small_disk(folder, megabytes):
    folder.mkdir(exist_ok=True)
    mount = ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "tmpfs", folder]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a small disk needs root")
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


class Seaweed(Process):
    """An S3 server with one bucket. `variables` lead a client to it, and nowhere else."""

    def __init__(self, folder):
        folder.mkdir()
        self.variables = {
            "AWS_ENDPOINT": f"http://127.0.0.1:{(port := free_port())}",
            "AWS_ALLOW_HTTP": "true",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "tests",
            "AWS_SECRET_ACCESS_KEY": "the-tests-bucket-secret",
        }
        key = {"accessKey": "tests", "secretKey": self.variables["AWS_SECRET_ACCESS_KEY"]}
        identity = {"name": "tests", "credentials": [key], "actions": ["Admin"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        ports = {f"{part}.port": free_port() for part in ("master", "volume", "filer")}
        ports["s3.port"] = port
        options = ports | {f"{name}.grpc": free_port() for name in ports}
        options |= {
            "dir": folder,
            "ip": "127.0.0.1",
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 64,
            "master.electionTimeout": "1s",
            "volume.max": 32,
            "s3": "true",
            "s3.config": folder / "s3.json",
            "s3.port.iceberg": 0,
        }
        self._filer = f"http://127.0.0.1:{ports['filer.port']}"
        command = [program("weed"), "server", *(f"-{k}={v}" for k, v in options.items())]
        super().__init__(command, folder / "log", cwd=folder)

    def start(self):
        super().start()
        marker = {"file": ("marker", b"x" * 1000)}
        until(
            lambda: httpx.post(f"{self._filer}/buckets/borso/", files=marker).is_success, 120, 0.5
        )
        until(lambda: httpx.get(self.variables["AWS_ENDPOINT"]).status_code)
        return self


def upload(client, seed):
    answer = client.post("/images", files={"file": (f"{seed}.jpg", jpeg(seed=seed))})
    assert answer.status_code == 202, answer.text
    return answer.json()["id"]
