"""Deleted images: bringing them back, or removing them for good."""

from dataclasses import dataclass

from fastapi import APIRouter

from app.api.dependencies import Admin, Curator, Id, TheArchive
from borso.archive import trash
from borso.archive.images import Image

router = APIRouter(tags=["trash"])


@dataclass(frozen=True)
class Purged:
    purged: int


@router.post("/images/{image_id}/restore")
def restore_image(archive: TheArchive, _: Curator, image_id: Id) -> Image:
    return trash.restore_image(archive, image_id)


@router.delete("/trash")
def purge_trash(archive: TheArchive, _: Admin) -> Purged:
    """Every deleted image goes for good, with its tags and its uploaded file."""
    return Purged(trash.purge(archive))


@router.delete("/trash/{image_id}")
def purge_image(archive: TheArchive, _: Admin, image_id: Id) -> Purged:
    return Purged(trash.purge(archive, image_id))
