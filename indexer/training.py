"""The `train` job: at once when someone asks, and otherwise when the archive has settled."""

from dataclasses import asdict
from typing import Any

import sqlalchemy as sa

from borso.archive.archive import Archive
from borso.archive.descriptors import Descriptor, has_backlog
from borso.archive.jobs import find_job, unfinished_jobs
from borso.archive.query import vector_descriptor
from borso.archive.training import standing_choice, train_concepts
from borso.catalog.columns import now
from borso.catalog.concept_tables import models
from borso.errors import Busy
from indexer.running import Postponed, RunningJob

_RECHECK_SECONDS = 0.5
_PATIENCE_SECONDS = 30
_REST_PER_SECOND = 10  # during a long import, training takes at most a tenth of the time


def run_training(archive: Archive, job: RunningJob) -> dict[str, Any] | None:
    forced = job.author is not None
    with archive.database.read() as connection:
        named = job.parameters.get("descriptor") if forced else standing_choice(archive, connection)
        descriptor = vector_descriptor(archive, connection, named)
        if _is_too_early(connection, job, descriptor):
            raise Postponed(_RECHECK_SECONDS)
    try:
        report = train_concepts(
            archive, named, forced=forced, progress=job.progress, confirm=job.confirm
        )
    except Busy:
        raise Postponed from None
    return asdict(report) if report else None


def _is_too_early(connection: sa.Connection, job: RunningJob, descriptor: Descriptor) -> bool:
    encoding = has_backlog(connection, descriptor)
    if encoding and not descriptor.complete:
        return True
    if job.author is not None:
        return False
    # A training that someone has asked for would repeat this one.
    ahead = [
        other
        for other in unfinished_jobs(connection)
        if other.kind == "import" or (other.kind == "train" and other.author is not None)
    ]
    return bool(encoding or ahead) and not _is_overdue(connection, job)


def _is_overdue(connection: sa.Connection, job: RunningJob) -> bool:
    newest = sa.select(models.c.seconds).order_by(models.c.id.desc()).limit(1)
    patience = _PATIENCE_SECONDS + _REST_PER_SECOND * (connection.scalar(newest) or 0)
    return (now() - find_job(connection, job.id).created_at).total_seconds() > patience
