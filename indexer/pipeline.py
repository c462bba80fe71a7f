"""Keeps every encoder busy, and commits their results in batches."""

import queue
import threading
import time
from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from borso.archive.archive import Archive
from borso.archive.descriptors import UPLOADED
from borso.archive.originals import memory_to_decode
from borso.catalog.indexer_lock import IndexerLock
from borso.catalog.store import disk_fault, disk_is_full
from borso.errors import Conflict, Unavailable
from indexer.backlog import next_tasks, record
from indexer.encoding import Outcome, Task, encode_picture, failed

Result = TypeVar("Result")

_AHEAD_PER_SLOT = 32
_COMMIT_SECONDS = 0.25
_POLL_SECONDS = 0.05


class Runner(Protocol):
    """Calls a function elsewhere: in local processes, or on a cluster."""

    @property
    def slots(self) -> int:
        """How many calls are worth making at once, for now."""

    def run(self, function: Callable[..., Result], *arguments: Any, memory: int = 0) -> Result:
        """Raises UnreadableImage if the call kills its process or never ends."""

    def close(self) -> None: ...


class Pipeline:
    def __init__(self, archive: Archive, lock: IndexerLock, runner: Runner) -> None:
        self._archive, self._lock, self._runner = archive, lock, runner
        self._waiting: queue.PriorityQueue[tuple[int, int, Task]] = queue.PriorityQueue()
        # Not a SimpleQueue, whose get() never times out if a signal arrives at the deadline.
        self._finished: queue.Queue[tuple[Task, Outcome | Unavailable]] = queue.Queue()
        self._taken: set[int] = set()
        self._threads = 0

    def run(self, stopping: threading.Event) -> None:
        """Until `stopping` is set or an error is raised; what is then in hand stays pending."""
        while not stopping.is_set():
            self._take_tasks(stopping)
            batch = self._collect()
            outcomes = [(task, end) for task, end in batch if isinstance(end, Outcome)]
            if outcomes:
                with self._archive.database.write() as connection:
                    self._lock.confirm(connection)
                    record(connection, outcomes)
            for task, end in batch:
                if isinstance(end, Unavailable):
                    raise end
                self._taken.discard(task.picture.id)

    def _take_tasks(self, stopping: threading.Event) -> None:
        slots = self._runner.slots
        room = max(slots * _AHEAD_PER_SLOT - len(self._taken), 0)
        try:
            tasks = next_tasks(self._archive, room + slots, self._taken)
        except Conflict:  # a descriptor was removed just now
            return
        for position, task in enumerate(tasks):
            overtakes = task.priority == UPLOADED and self._uploads_in_hand() < 2 * slots
            if position < room or overtakes:
                self._taken.add(task.picture.id)
                self._waiting.put((task.priority, task.picture.id, task))
        for _ in range(self._threads, slots if self._taken else 0):
            threading.Thread(target=self._feed, args=[stopping], daemon=True).start()
            self._threads += 1

    def _uploads_in_hand(self) -> int:
        with self._waiting.mutex:
            return sum(priority == UPLOADED for priority, *_ in self._waiting.queue)

    def _collect(self) -> list[tuple[Task, Outcome | Unavailable]]:
        """Wait for a batch: one commit for many pictures, but no waiting when nothing follows."""
        batch: list[tuple[Task, Outcome | Unavailable]] = []
        deadline = time.monotonic() + (_COMMIT_SECONDS if self._taken else _POLL_SECONDS)
        while (left := deadline - time.monotonic()) > 0:
            try:
                batch.append(self._finished.get(timeout=left))
            except queue.Empty:
                break
            if self._finished.empty() and self._waiting.qsize() < self._runner.slots:
                break
        return batch

    def _feed(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            try:
                *_, task = self._waiting.get(timeout=1)
            except queue.Empty:
                continue
            self._finished.put((task, self._encode(task)))

    def _encode(self, task: Task) -> Outcome | Unavailable:
        try:
            memory = 0 if task.picture.size else memory_to_decode(task.picture)
            return self._runner.run(encode_picture, task, memory=memory)
        except Unavailable as error:  # a full disk is not the picture's fault
            return error
        except Exception as error:
            return disk_fault(error) if disk_is_full(error) else failed(task, error)
