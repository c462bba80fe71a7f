"""Following and steering background work."""

from fastapi import APIRouter

from app.api.dependencies import Curator, Cursor, Id, Limit, TheArchive, Viewer
from borso.archive import jobs
from borso.archive.jobs import Job, JobKind, Note
from borso.archive.paging import Page

router = APIRouter(tags=["jobs"])


@router.get("/jobs")
def list_jobs(
    archive: TheArchive,
    _: Viewer,
    kind: JobKind | None = None,
    limit: Limit = 50,
    cursor: Cursor = None,
) -> Page[Job]:
    """Newest first."""
    return jobs.list_jobs(archive, kind=kind, limit=limit, cursor=cursor)


@router.get("/jobs/{job_id}")
def get_job(archive: TheArchive, _: Viewer, job_id: Id) -> Job:
    return jobs.get_job(archive, job_id)


@router.get("/jobs/{job_id}/report")
def get_report(
    archive: TheArchive, _: Viewer, job_id: Id, limit: Limit = 100, cursor: Cursor = None
) -> Page[Note]:
    """What was skipped, found no partner or was overruled, and why."""
    return jobs.list_notes(archive, job_id, limit=limit, cursor=cursor)


@router.post("/jobs/{job_id}/cancel", status_code=202)
def cancel_job(archive: TheArchive, caller: Curator, job_id: Id) -> Job:
    return jobs.cancel_job(archive, job_id, caller)


@router.post("/jobs/{job_id}/retry", status_code=202)
def retry_job(archive: TheArchive, caller: Curator, job_id: Id) -> Job:
    return jobs.retry_job(archive, job_id, caller)
