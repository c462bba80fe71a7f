"""Work that the indexer does in the background. A job is a row, so it outlives any process."""

from dataclasses import dataclass, fields
from datetime import datetime, timedelta
from typing import Any, Literal

import sqlalchemy as sa

from borso.archive.archive import Archive
from borso.archive.keys import Caller
from borso.archive.paging import Page, cursor_numbers, page_of
from borso.catalog.columns import now
from borso.catalog.tables import job_notes, jobs
from borso.errors import Conflict, Forbidden, NotFound

JobKind = Literal["import", "illustrations", "descriptor", "train", "index"]
JobState = Literal["queued", "running", "done", "failed", "cancelled"]

UNFINISHED = ("queued", "running")
RETRAIN_SECONDS = 2
"""How long training waits after a change, for more of them."""


@dataclass(frozen=True)
class Job:
    id: int
    kind: JobKind
    state: JobState
    parameters: dict[str, Any]
    author: str | None
    """Null when Borso asked for it by itself."""
    created_at: datetime
    finished_at: datetime | None
    activity: str
    done: int
    total: int
    """0 while it is unknown."""
    result: dict[str, Any] | None
    error: str | None

    @property
    def finished(self) -> bool:
        return self.state not in UNFINISHED


@dataclass(frozen=True)
class Note:
    """A line of a job's report: what was skipped or in conflict, and why."""

    id: int
    kind: str
    subject: str
    reason: str


_JOBS = sa.select(*(jobs.c[field.name] for field in fields(Job)))


def enqueue(
    connection: sa.Connection,
    kind: JobKind,
    parameters: dict[str, Any],
    author: str | None,
    *,
    delay: float = 0,
) -> int:
    statement = jobs.insert().values(
        kind=kind,
        state="queued",
        parameters=parameters,
        author=author,
        created_at=now(),
        not_before=now() + timedelta(seconds=delay),
    )
    job_id: int = connection.execute(statement.returning(jobs.c.id)).scalar_one()
    return job_id


def request_upkeep(connection: sa.Connection, kind: JobKind, *, delay: float = 0) -> None:
    """Have a job of this kind start within `delay` seconds; many requests make one job."""
    waiting = (jobs.c.state == "queued") & (jobs.c.kind == kind) & jobs.c.author.is_(None)
    due = now() + timedelta(seconds=delay)
    queued = connection.execute(sa.select(jobs.c.id, jobs.c.not_before).where(waiting)).first()
    if queued is None:
        enqueue(connection, kind, {}, None, delay=delay)
    elif queued.not_before > due:
        connection.execute(jobs.update().where(jobs.c.id == queued.id).values(not_before=due))


def find_job(connection: sa.Connection, job_id: int) -> Job:
    if row := connection.execute(_JOBS.where(jobs.c.id == job_id)).first():
        return Job(*row)
    raise NotFound(f"There is no job {job_id}.")


def unfinished_jobs(connection: sa.Connection) -> list[Job]:
    query = _JOBS.where(jobs.c.state.in_(UNFINISHED)).order_by(jobs.c.id)
    return [Job(*row) for row in connection.execute(query)]


def get_job(archive: Archive, job_id: int) -> Job:
    with archive.database.read() as connection:
        return find_job(connection, job_id)


def list_jobs(
    archive: Archive, *, kind: JobKind | None = None, limit: int = 50, cursor: str | None = None
) -> Page[Job]:
    """Newest first."""
    query = _JOBS.order_by(jobs.c.id.desc()).limit(limit + 1)
    if kind:
        query = query.where(jobs.c.kind == kind)
    if cursor:
        query = query.where(jobs.c.id < cursor_numbers(cursor)[0])
    with archive.database.read() as connection:
        return page_of([Job(*row) for row in connection.execute(query)], limit, lambda j: j.id)


def list_notes(
    archive: Archive, job_id: int, *, limit: int = 100, cursor: str | None = None
) -> Page[Note]:
    query = (
        sa.select(*job_notes.c["id", "kind", "subject", "reason"])
        .where(job_notes.c.job_id == job_id, job_notes.c.id > cursor_numbers(cursor or "0")[0])
        .order_by(job_notes.c.id)
        .limit(limit + 1)
    )
    with archive.database.read() as connection:
        find_job(connection, job_id)
        return page_of([Note(*row) for row in connection.execute(query)], limit, lambda n: n.id)


def _steered(connection: sa.Connection, job_id: int, caller: Caller) -> Job:
    job = find_job(connection, job_id)
    if job.kind == "descriptor" and not caller.may_act_as("admin"):
        raise Forbidden("Only an admin adds descriptors.")
    return job


def cancel_job(archive: Archive, job_id: int, caller: Caller) -> Job:
    """A running job stops at its next step. What it has done stays."""
    with archive.database.write() as connection:
        job = _steered(connection, job_id, caller)
        if job.finished:
            raise Conflict(f"Job {job_id} has already ended.")
        ended = {"state": "cancelled", "finished_at": now()}
        change = ended if job.state == "queued" else {"cancelling": True}
        connection.execute(jobs.update().where(jobs.c.id == job_id).values(change))
        return find_job(connection, job_id)


def retry_job(archive: Archive, job_id: int, caller: Caller) -> Job:
    """Run it again; it passes over what is already done."""
    with archive.database.write() as connection:
        if not _steered(connection, job_id, caller).finished:
            raise Conflict(f"Job {job_id} has not ended yet.")
        connection.execute(
            jobs.update()
            .where(jobs.c.id == job_id)
            .values(state="queued", attempts=0, cancelling=False, finished_at=None, error=None)
        )
        return find_job(connection, job_id)
