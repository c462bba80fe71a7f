"""The indexer. One is active; any others stand by and take over when it goes."""

import logging
import threading

import sqlalchemy as sa

from borso.archive.archive import Archive
from borso.archive.jobs import request_upkeep
from borso.catalog.indexer_lock import IndexerLock, LockLost
from borso.errors import Unavailable
from indexer.lanes import Lanes
from indexer.pipeline import Pipeline, Runner

log = logging.getLogger(__name__)

_STANDBY_SECONDS = 0.5
_RECOVERY_SECONDS = 2.0
_GRACE_SECONDS = 5


class Worker:
    """`run` blocks until `stop`. As a context manager, it runs in a thread."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._stopped = threading.Event()
        self._term_over = threading.Event()
        self._thread = threading.Thread(target=self.run, name="indexer", daemon=True)

    def run(self) -> None:
        lock = IndexerLock(self._archive.database)
        while not self._stopped.is_set():
            pause = _RECOVERY_SECONDS
            try:
                if lock.try_acquire():
                    self._lead(lock)
                else:
                    pause = _STANDBY_SECONDS
            except LockLost:
                log.warning("Another indexer has taken over.")
            except (Unavailable, sa.exc.OperationalError) as error:
                log.warning("The indexer waits. %s", str(error).partition("\n")[0])
            except Exception:
                log.exception("The indexer starts again after an unexpected error")
            finally:
                lock.release()
            self._stopped.wait(pause)

    def _lead(self, lock: IndexerLock) -> None:
        self._term_over = threading.Event()
        if self._stopped.is_set():
            return
        log.info("This indexer is the active one.")
        with self._archive.database.write() as connection:
            request_upkeep(connection, "index")  # its snapshots may have been lost meanwhile
            request_upkeep(connection, "train")  # another descriptor may have been pinned
        runner = self._runner()
        lanes = threading.Thread(
            target=Lanes(self._archive, lock, self._term_over).run, daemon=True
        )
        lanes.start()
        try:
            Pipeline(self._archive, lock, runner).run(self._term_over)
        finally:
            self._term_over.set()
            runner.close()
            # A job that does not stop in time is found interrupted, and run again.
            while lanes.is_alive() and not self._stopped.is_set():
                lanes.join(_STANDBY_SECONDS)
            lanes.join(_GRACE_SECONDS)

    def _runner(self) -> Runner:
        settings = self._archive.settings
        if settings.dask_scheduler is None:
            return self._archive.new_isolation()
        from indexer.cluster import Cluster  # Dask is an extra

        return Cluster(settings.dask_scheduler, settings.decode_seconds)

    def stop(self) -> None:
        self._stopped.set()
        self._term_over.set()

    def __enter__(self) -> "Worker":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._thread.join()
