"""The server's life: listen, start the indexer beside it, say how to begin, and stop cleanly."""

import ctypes
import logging
import os
import platform
import shlex
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import uvicorn

from app.logs import configure_logging
from borso.archive.archive import Archive
from borso.archive.keys import COMMAND_LINE, admin_ticket, create_first_key
from borso.errors import BorsoError, Conflict
from borso.imaging.decoding import IMAGE_SUFFIXES, format_of

log = logging.getLogger(__name__)

_GRACE_SECONDS = 20
_IDLE_SECONDS = 75  # outlasts clients and proxies, or a request could meet a closing connection
_M_ARENA_MAX = -8


def run_server(
    archive: Archive, folder: Path | None, *, worker_environment: dict[str, str] | None
) -> None:
    settings = archive.settings
    configure_logging(settings.log_format)
    tempfile.tempdir = str(archive.scratch)  # a master scan may not fit in /tmp
    if platform.libc_ver()[0] == "glibc":
        # Otherwise each thread keeps the memory that it has freed, and the process seems to leak.
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, settings.workers)
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(settings.host, settings.port))
        if worker_environment is not None:
            stack.enter_context(_indexer_process(worker_environment))
        job_id = _import_folder(archive, folder) if folder else None
        from app.api.application import create_app  # slow, so the indexer starts meanwhile

        config = uvicorn.Config(
            create_app(archive),
            log_config=None,
            access_log=False,
            server_header=False,
            forwarded_allow_ips=list(settings.trusted_proxies),
            timeout_keep_alive=_IDLE_SECONDS,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        print(_welcome(archive, listener, folder), flush=True)
        warming = threading.Thread(target=_warm_up, args=[archive], daemon=True)
        warming.start()
        stack.callback(warming.join, _GRACE_SECONDS / 2)  # to exit within its native code aborts
        if job_id:
            threading.Thread(target=_report_import, args=[archive, job_id], daemon=True).start()
        # Uvicorn raises the signal again once it has stopped, which would skip our own tidying.
        for signal_number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(signal_number, lambda *_: sys.exit(0))
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise Conflict(f"Cannot listen on {host}:{port} ({reason}). Try another --port.") from None


@contextmanager
def _indexer_process(environment: dict[str, str]) -> Iterator[None]:
    """In a process of its own, so that it never holds the interpreter's lock against a search."""
    command = [sys.executable, "-P", "-m", "app.cli.main", "worker", "--attached"]
    stopping = threading.Event()

    def keep_running() -> None:
        while not stopping.is_set():
            # Leaving the block closes its input, which asks it to stop, and waits for it.
            with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment) as process:
                while not stopping.wait(0.2) and process.poll() is None:
                    pass
            if not stopping.wait(1):
                log.warning("The indexer ended (status %d) and starts again.", process.returncode)

    supervisor = threading.Thread(target=keep_running)
    supervisor.start()
    try:
        yield
    finally:
        stopping.set()
        supervisor.join()


def _import_folder(archive: Archive, folder: Path) -> int:
    from borso.archive.imports import ImportRequest, start_import

    return start_import(archive, ImportRequest(source=str(folder)), author=COMMAND_LINE.name).id


def _report_import(archive: Archive, job_id: int) -> None:
    from app.cli.progress import follow
    from borso.archive.status import archive_status

    job = follow(archive, job_id)
    counts = archive_status(archive).images
    outcome = f"{counts.ready:,} images can be searched; {counts.failed:,} failed."
    print(f"The import stopped. {job.error}" if job.error else outcome, flush=True)


def _warm_up(archive: Archive) -> None:
    from borso.archive.warming import warm_up

    warm_up(archive)


def _welcome(archive: Archive, listener: socket.socket, folder: Path | None) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    lines = [f"Borso is at {url}, and its API is described at {url}/docs"]
    first = create_first_key(archive)
    if first:
        lines.append(f"Your admin key, shown this once: {first.key}")
    # Structured logs are collected and kept, which is no place for a way in.
    if archive.settings.log_format == "text" and (ticket := admin_ticket(archive)):
        lines.append(f"Sign in (the link works once): {url}/#signin={ticket}")
    key = first.key if first else "$BORSO_ADMIN_KEY" if archive.settings.admin_key else "$KEY"
    curl = f'curl -H "Authorization: Bearer {key}"'
    example = _some_picture(folder) if folder else None
    if example:
        # curl reads ; and , in a name as its own syntax unless the name is in double quotes.
        quoted = str(example).replace("\\", "\\\\").replace('"', '\\"')
        field = shlex.quote(f'file=@"{quoted}"')
        lines.append(f"Search by example:\n{curl} -F {field} {url}/api/v1/search")
    else:
        lines.append(f"Ask how it is doing:\n{curl} {url}/api/v1/status")
    return "\n".join(lines)


def _some_picture(folder: Path) -> Path | None:
    for path in folder.rglob("*"):
        if path.suffix.lower() in IMAGE_SUFFIXES and str(path).isprintable() and path.is_file():
            with suppress(BorsoError):
                format_of(path)
                return path
    return None
