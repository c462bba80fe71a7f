"""Which descriptors the archive has."""

from fastapi import APIRouter

from app.api.dependencies import Admin, TheArchive, Viewer
from borso.archive import descriptors
from borso.archive.jobs import Job
from borso.archive.paging import Page

router = APIRouter(tags=["descriptors"])


@router.get("/descriptors")
def list_descriptors(archive: TheArchive, _: Viewer) -> Page[descriptors.DescriptorSummary]:
    return Page(descriptors.list_descriptors(archive), None)


@router.put("/descriptors/{name}", status_code=202)
def add_descriptor(archive: TheArchive, caller: Admin, name: str) -> Job:
    """Download or learn what it needs, then fill it in in the background."""
    return descriptors.request_descriptor(archive, name, author=caller.name)


@router.delete("/descriptors/{name}", status_code=204)
def remove_descriptor(archive: TheArchive, _: Admin, name: str) -> None:
    descriptors.remove_descriptor(archive, name)
