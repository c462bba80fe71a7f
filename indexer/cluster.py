"""Encoding on a Dask cluster. Its workers see the same file store, import folders and models."""

import logging
import multiprocessing
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from functools import cache, partial
from typing import Any, TypeVar

from distributed import Client, get_worker

from borso.archive.isolation import Isolation
from borso.archive.settings import read_settings
from borso.errors import Unavailable

log = logging.getLogger(__name__)

Result = TypeVar("Result")

_CALLS_PER_THREAD = 2  # one at work and one on its way
_CONNECT_SECONDS = 3
_FETCH_SECONDS = 60
_POLL_SECONDS = 0.5

_starting = threading.Lock()


@cache
def _processes(threads: int, seconds: float) -> Isolation:
    # A nanny's worker is a daemon, which may have no children; ours end when it does.
    multiprocessing.current_process().daemon = False
    return Isolation(threads, seconds, read_settings().decode_memory)


def _on_worker(call: Callable[[], Result], seconds: float, memory: int) -> Result | Exception:
    """Isolated as on one machine, because Dask cannot stop a thread that hangs.

    The call's own errors are returned, so any that Dask raises is the cluster's.
    """
    try:
        with _starting:
            processes = _processes(get_worker().state.nthreads, seconds)
        return processes.run(call, memory=memory)
    except Exception as error:
        return error


class Cluster:
    """A `Runner`. While the scheduler or all workers are away, calls wait and none fails."""

    def __init__(self, scheduler_address: str, seconds: float) -> None:
        self.slots = 0
        self._address, self._seconds = scheduler_address, seconds
        self._client: Client | None = None
        self._closed = threading.Event()
        self._complaints: set[str] = set()
        self._watcher = threading.Thread(target=self._stay_connected, daemon=True)
        self._watcher.start()

    def run(self, function: Callable[..., Result], *arguments: Any, memory: int = 0) -> Result:
        work = partial(_on_worker, partial(function, *arguments), self._seconds, memory)
        while not self._closed.is_set():
            try:
                outcome: Result | Exception = self._send(work)
            except (Exception, CancelledError) as error:
                self._complain("A picture will be sent to the Dask cluster again", error)
                self._closed.wait(_POLL_SECONDS)
                continue
            if isinstance(outcome, Exception):
                raise outcome
            return outcome
        raise Unavailable("Borso is stopping.")

    def _send(self, work: Callable[[], Any]) -> Any:
        if client := self._client:
            future, ended = client.submit(work, pure=False), threading.Event()
            future.add_done_callback(lambda _: ended.set())
            while self._client is client:
                if ended.wait(_POLL_SECONDS):
                    return future.result(self._seconds + _FETCH_SECONDS)
        raise ConnectionError("the scheduler is not connected")

    def _stay_connected(self) -> None:
        while not self._closed.is_set():
            try:
                with Client(
                    self._address, timeout=_CONNECT_SECONDS, set_as_default=False
                ) as client:
                    self._client = client
                    self._follow_size(client)
            except (Exception, CancelledError) as error:
                self._complain(f"Encoding waits for the Dask scheduler at {self._address}", error)
            self._client, self.slots = None, 0
            self._closed.wait(_POLL_SECONDS)

    def _follow_size(self, client: Client) -> None:
        while not self._closed.is_set():
            if client.status != "running":
                raise ConnectionError("the connection was lost")
            threads = sum(client.nthreads().values())
            if not threads:
                self._complain("Encoding waits", "the Dask cluster has no workers")
            elif not self.slots:
                log.info("Encoding on the Dask cluster at %s.", self._address)
                self._complaints.clear()
            self.slots = threads * _CALLS_PER_THREAD
            self._closed.wait(_POLL_SECONDS)

    def _complain(self, message: str, cause: object) -> None:
        """Once for each outage."""
        if message not in self._complaints and not self._closed.is_set():
            self._complaints.add(message)
            log.warning("%s: %s", message, cause)

    def close(self) -> None:
        self._closed.set()
        self._watcher.join(2 * _CONNECT_SECONDS)
