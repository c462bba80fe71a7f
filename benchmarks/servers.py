"""Processes that a trial starts, kills and starts again, all on loopback."""

import json
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import httpx

from benchmarks.service import BORSO, environment


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def until(condition, seconds=300, pause=0.05):
    """Return the first true value. A server that does not listen yet counts as false."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError, ConnectionError):
            if result := condition():
                return result
        time.sleep(pause)
    raise TimeoutError("it never happened")


class Process:
    """Its output is appended to the file `log`."""

    def __init__(self, command, log, env=None, **options):
        self.command, self.log, self.options = list(map(str, command)), log, {"env": env, **options}
        self.running = None

    def start(self):
        if self.running is None or self.running.poll() is not None:
            with self.log.open("ab") as log:
                self.running = subprocess.Popen(
                    self.command, stdout=log, stderr=log, **self.options
                )
        return self

    def kill(self):
        self.running.kill()
        self.running.wait()

    def stop(self):
        """Return the exit status after SIGTERM."""
        self.running.terminate()
        return self.running.wait(120)

    def said(self, text):
        return self.log.read_text().count(text)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()


class Api(Process):
    def __init__(self, data, log, **settings):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        command = [*BORSO, "serve", "--no-worker", "--port", port]
        super().__init__(command, log, environment(data, **settings))

    def is_ready(self):
        assert self.running.poll() is None, self.log.read_text()
        return httpx.get(f"{self.url}/readyz", timeout=120).is_success


class Indexer(Process):
    def __init__(self, data, log, **settings):
        super().__init__([*BORSO, "worker"], log, environment(data, log_format="json", **settings))

    def terms(self):
        """How often it has become the active one."""
        return self.said("This indexer is the active one.")


def check_findings(data, **settings):
    command = [*BORSO, "check", "--no-mend", "--json"]
    printed = subprocess.run(command, env=environment(data, **settings), stdout=subprocess.PIPE)
    return json.loads(printed.stdout)["findings"]


def run_trial(parser, trial):
    """The command line of `trial(folder, options)`, which returns the faults that it found."""
    parser.add_argument("--database", help="The URL of an empty PostgreSQL database.")
    parser.add_argument("--keep", type=Path, help="A folder for the archive and the logs.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        faults = trial(folder, options)
    print(*faults, f"{len(faults)} faults", sep="\n")
    sys.exit(bool(faults))
