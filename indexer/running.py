"""A job while it runs: its progress, its report, and being told to stop."""

import threading
import time
from typing import Any

import sqlalchemy as sa

from borso.archive.archive import Archive
from borso.archive.jobs import Job
from borso.catalog.indexer_lock import IndexerLock
from borso.catalog.tables import job_notes, jobs

_REPORT_SECONDS = 0.5


class Cancelled(Exception):
    """Someone cancelled the job."""


class Postponed(Exception):
    """The job goes back in the queue: the worker is stopping, or it is too early for the job."""

    def __init__(self, seconds: float = 0) -> None:
        self.seconds = seconds


class RunningJob:
    """A job may be run again from its start after a crash, so it must pass over what is done."""

    def __init__(
        self, archive: Archive, job: Job, lock: IndexerLock, stopping: threading.Event
    ) -> None:
        self.id, self.parameters, self.author = job.id, job.parameters, job.author
        self._archive, self._lock, self._stopping = archive, lock, stopping
        self._progress: dict[str, Any] = {}
        self._notes: list[dict[str, Any]] = []
        self._reported_at = time.monotonic()

    def progress(self, activity: str, done: int = 0, total: int = 0) -> None:
        """Call it often, outside any write. It raises when the job should stop."""
        self._progress = {"activity": activity, "done": done, "total": total}
        if self._stopping.is_set():
            raise Postponed
        if time.monotonic() - self._reported_at >= _REPORT_SECONDS:
            with self._archive.database.write() as connection:
                cancelling = self.report(connection)
            if cancelling:
                raise Cancelled

    def note(self, kind: str, subject: str, reason: str) -> None:
        """Add a line to the report."""
        texts = {"kind": kind, "subject": subject, "reason": reason}
        self._notes.append({key: storable(text) for key, text in texts.items()})

    def confirm(self, connection: sa.Connection) -> None:
        """Raises, within a write, if another indexer has taken over."""
        self._lock.confirm(connection)

    def report(self, connection: sa.Connection, **values: Any) -> bool:
        """Store progress, notes and `values`; return whether the job is being cancelled."""
        self.confirm(connection)
        notes, self._notes = self._notes, []
        if notes:
            connection.execute(job_notes.insert().values(job_id=self.id), notes)
        self._reported_at = time.monotonic()
        statement = jobs.update().where(jobs.c.id == self.id).values(self._progress | values)
        return bool(connection.scalar(statement.returning(jobs.c.cancelling)))


def storable(text: str) -> str:
    """A report must be able to quote any name, however it is broken."""
    return text.replace("\0", "\\0").encode(errors="backslashreplace").decode()
