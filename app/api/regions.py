"""Regions of pages: drawing and adjusting them, and having the illustrations found."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from app.api.dependencies import Curator, Cursor, Id, Limit, TheArchive, Visible
from borso.archive import illustrations, regions
from borso.archive.images import Image
from borso.archive.jobs import Job
from borso.archive.paging import Page

router = APIRouter(tags=["regions"])

Position = Annotated[int, Field(gt=-(2**31), lt=2**31)]
Length = Annotated[int, Field(ge=1, lt=2**31)]


class Placement(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    box: tuple[Position, Position, Length, Length]
    """x, y, width and height in the pixels of the upright page. An overhang is clipped."""


@router.get("/images/{image_id}/regions")
def list_regions(
    archive: TheArchive, scope: Visible, image_id: Id, limit: Limit = 100, cursor: Cursor = None
) -> Page[Image]:
    return regions.list_regions(archive, scope, image_id, limit=limit, cursor=cursor)


@router.post("/images/{image_id}/regions", status_code=202)
def draw_region(archive: TheArchive, _: Curator, image_id: Id, placement: Placement) -> Image:
    """The region is an image of its own. Remove it with `DELETE /images/{id}`."""
    return regions.draw_region(archive, image_id, placement.box)


@router.put("/images/{image_id}/box")
def adjust_region(archive: TheArchive, _: Curator, image_id: Id, placement: Placement) -> Image:
    """Move or resize a region. It keeps its id, tags and metadata, and is encoded again."""
    return regions.adjust_region(archive, image_id, placement.box)


@router.post("/images/{image_id}/illustrations", status_code=202)
def find_illustrations_on_page(archive: TheArchive, caller: Curator, image_id: Id) -> Job:
    return illustrations.request_for_image(archive, image_id, author=caller.name)


@router.post("/collections/{name:path}/illustrations", status_code=202)
def find_illustrations_in_collection(archive: TheArchive, caller: Curator, name: str) -> Job:
    """Each one becomes a region. What curators drew, moved, removed or tagged stays as it is."""
    return illustrations.request_for_collection(archive, name, author=caller.name)
