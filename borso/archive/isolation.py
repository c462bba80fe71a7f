"""Runs functions in other processes, so that a decoder's crash or hang costs one picture.

Each slot is a pool of one process: a shared pool would fail every pending call when one dies.
Processes are spawned, because FAISS and libvips hang after a fork.
"""

import importlib
import multiprocessing
import os
import queue
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from borso.errors import Unavailable, UnreadableImage

Result = TypeVar("Result")

ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM", "VIPS_CONCURRENCY"), "1"
)
CRASHED = (
    "Reading this file crashed the decoder or used up the memory. "
    "Open it in an image editor and save it again as TIFF or JPEG."
)


def _start_process() -> None:
    os.environ.update(ONE_THREAD)
    # Ctrl-C and a service manager signal the whole group; the parent decides when we stop.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)


class _Slot:
    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None
        self._pid = 0

    def call(self, function: Callable[..., Result], arguments: Any, seconds: float) -> Result:
        if self._pool is None:
            context = multiprocessing.get_context("spawn")
            self._pool = ProcessPoolExecutor(1, context, _start_process)
            try:
                self._pid = self._pool.submit(os.getpid).result()
            except BrokenProcessPool:
                self.kill()
                raise Unavailable("A decoding process could not start; see the log.") from None
        return self._pool.submit(function, *arguments).result(seconds)

    def kill(self) -> None:
        pool, pid, self._pool, self._pid = self._pool, self._pid, None, 0
        if pid:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        if pool:
            pool.shutdown()


class Isolation:
    def __init__(self, slots: int, seconds: float, memory: int) -> None:
        # Now, because no process can start with the sys.path that OpenCV sets while it loads.
        importlib.import_module("cv2")
        self.slots = slots
        self._seconds = seconds
        self._budget = self._memory_left = memory
        self._memory_freed = threading.Condition()
        self._all = [_Slot() for _ in range(slots)]
        self._free: queue.LifoQueue[_Slot] = queue.LifoQueue()  # so that few are ever started
        self._closed = False
        for slot in self._all:
            self._free.put(slot)

    def run(self, function: Callable[..., Result], *arguments: Any, memory: int = 0) -> Result:
        """Wait for a free process and for `memory` bytes of the budget, then call `function`."""
        with self._reserve(min(memory, self._budget)):
            slot = self._free.get()
            try:
                return self._call(slot, function, arguments)
            finally:
                self._free.put(slot)

    def _call(self, slot: _Slot, function: Callable[..., Result], arguments: Any) -> Result:
        for _ in range(2):  # the first death may not have been this file's doing
            self._refuse_if_closed()
            try:
                return slot.call(function, arguments, self._seconds)
            except BrokenProcessPool:
                slot.kill()
            except TimeoutError:
                slot.kill()
                raise UnreadableImage(
                    f"Reading this file took over {self._seconds:g} seconds. "
                    "Save a smaller copy, or raise BORSO_DECODE_SECONDS."
                ) from None
        self._refuse_if_closed()
        raise UnreadableImage(CRASHED)

    def _refuse_if_closed(self) -> None:
        if self._closed:
            raise Unavailable("Borso is stopping.")

    @contextmanager
    def _reserve(self, memory: int) -> Iterator[None]:
        with self._memory_freed:
            self._memory_freed.wait_for(lambda: self._memory_left >= memory)
            self._memory_left -= memory
        try:
            yield
        finally:
            with self._memory_freed:
                self._memory_left += memory
                self._memory_freed.notify_all()

    def close(self) -> None:
        self._closed = True
        for slot in self._all:
            slot.kill()
