"""Runs jobs, one at a time for each kind, so that training does not hold up an import."""

import logging
import threading
from collections.abc import Callable
from datetime import timedelta
from pkgutil import resolve_name
from typing import Any

import sqlalchemy as sa

from borso.archive.archive import Archive
from borso.archive.jobs import Job, JobKind, find_job
from borso.catalog.columns import now
from borso.catalog.indexer_lock import IndexerLock, LockLost
from borso.catalog.store import disk_fault, disk_is_full
from borso.catalog.tables import job_notes, jobs
from borso.errors import BorsoError, Unavailable
from indexer.running import Cancelled, Postponed, RunningJob, storable

log = logging.getLogger(__name__)

Handler = Callable[[Archive, RunningJob], dict[str, Any] | None]

# By name, so that the worker starts without importing what it may never need.
HANDLERS: dict[JobKind, str] = {
    "import": "indexer.importing:run_import",
    "illustrations": "indexer.illustrations:run_illustrations",
    "descriptor": "indexer.preparing:run_preparation",
    "train": "indexer.training:run_training",
    "index": "indexer.upkeep:run_upkeep",
}

_POLL_SECONDS = 0.05
_MOST_ATTEMPTS = 10
_DUE = (
    sa.select(jobs.c.kind, sa.func.min(jobs.c.id))
    .where(jobs.c.state == "queued", jobs.c.not_before <= sa.bindparam("now"))
    .group_by(jobs.c.kind)
)


class Lanes:
    def __init__(self, archive: Archive, lock: IndexerLock, stopping: threading.Event) -> None:
        self._archive, self._lock, self._stopping = archive, lock, stopping
        self._threads: dict[str, threading.Thread] = {}

    def run(self) -> None:
        """Until `stopping` is set. It also sets it, when the database or the lock is lost."""
        try:
            self._requeue_interrupted()
            while not self._stopping.wait(_POLL_SECONDS):
                for job in self._claim():
                    thread = threading.Thread(target=self._run_job, args=[job], daemon=True)
                    self._threads[job.kind] = thread
                    thread.start()
        except (Unavailable, LockLost) as error:
            log.warning("Jobs are paused. %s", error)
        finally:
            self._stopping.set()
            for thread in self._threads.values():
                thread.join()

    def _requeue_interrupted(self) -> None:
        interrupted = jobs.update().where(jobs.c.state == "running")
        hopeless = interrupted.where(jobs.c.attempts >= _MOST_ATTEMPTS).values(
            state="failed",
            finished_at=now(),
            error=f"The worker died {_MOST_ATTEMPTS} times during this job; it may lack memory.",
        )
        with self._archive.database.write() as connection:
            connection.execute(
                interrupted.where(jobs.c.cancelling).values(state="cancelled", finished_at=now())
            )
            connection.execute(hopeless)
            connection.execute(interrupted.values(state="queued"))

    def _claim(self) -> list[Job]:
        busy = {kind for kind, thread in self._threads.items() if thread.is_alive()}
        with self._archive.database.read() as connection:
            self._lock.confirm(connection)
            due = connection.execute(_DUE, {"now": now()})
            ids = [job_id for kind, job_id in due if kind not in busy]
        if not ids:
            return []
        start = jobs.update().where(jobs.c.id.in_(ids), jobs.c.state == "queued")
        start = start.values(state="running", attempts=jobs.c.attempts + 1, done=0, total=0)
        with self._archive.database.write() as connection:
            self._lock.confirm(connection)
            started = connection.scalars(start.returning(jobs.c.id)).all()
            connection.execute(job_notes.delete().where(job_notes.c.job_id.in_(started)))
            return [find_job(connection, job_id) for job_id in started]

    def _run_job(self, job: Job) -> None:
        running = RunningJob(self._archive, job, self._lock, self._stopping)
        try:
            ending = self._outcome(job, running)
            with self._archive.database.write() as connection:
                running.report(connection, **ending)
                if job.author is None and ending["state"] != "queued":
                    earlier = jobs.c.author.is_(None) & jobs.c.finished_at.is_not(None)
                    same_kind = (jobs.c.kind == job.kind) & (jobs.c.id != job.id)
                    connection.execute(jobs.delete().where(earlier, same_kind))
        except (Unavailable, LockLost) as error:
            log.warning("Job %d will be run again. %s", job.id, error)
            self._stopping.set()

    def _outcome(self, job: Job, running: RunningJob) -> dict[str, Any]:
        try:
            handler: Handler = resolve_name(HANDLERS[job.kind])
            ending = {"state": "done", "result": handler(self._archive, running), "error": None}
        except Postponed as postponed:
            return _again(postponed.seconds, None)
        except Unavailable as error:
            log.warning("Job %d will be run again. %s", job.id, error)
            return _again(5, str(error))
        except LockLost:
            raise
        except Cancelled:
            ending = {"state": "cancelled"}
        except BorsoError as error:
            ending = {"state": "failed", "error": storable(str(error))}
        except Exception as error:
            if disk_is_full(error):
                return _again(5, str(disk_fault(error)))
            log.exception("Job %d (%s) failed", job.id, job.kind)
            reason = f"The job failed unexpectedly ({type(error).__name__}); see the worker's log."
            ending = {"state": "failed", "error": reason}
        return {**ending, "finished_at": now()}


def _again(seconds: float, error: str | None) -> dict[str, Any]:
    due = now() + timedelta(seconds=seconds)
    return {"state": "queued", "attempts": 0, "not_before": due, "error": error}
