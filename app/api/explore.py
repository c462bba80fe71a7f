"""Duplicates and the map."""

from typing import Annotated

from fastapi import APIRouter, Query

from app.api.dependencies import LARGEST_ID, Filtered, Limit, TheArchive
from app.api.search import DescriptorName, ImageIds
from borso.archive.duplicates import Duplicates, find_duplicates
from borso.archive.map import MOST_POINTS, USUAL_POINTS, Map, draw_map
from borso.archive.query import MOST_RESULTS

router = APIRouter(tags=["explore"])


@router.get("/duplicates")
def list_duplicates(
    archive: TheArchive,
    scope: Filtered,
    limit: Limit = 50,
    offset: Annotated[int, Query(ge=0, le=LARGEST_ID)] = 0,
) -> Duplicates:
    """Groups of images that are one picture. Ask again while `unexamined` is above 0."""
    return find_duplicates(archive, scope, limit=limit, offset=offset)


@router.get("/map")
def get_map(
    archive: TheArchive,
    scope: Filtered,
    descriptor: DescriptorName = None,
    limit: Annotated[int, Query(ge=1, le=MOST_POINTS)] = USUAL_POINTS,
    ids: Annotated[
        ImageIds, Query(alias="id", max_length=MOST_RESULTS, description="Only these images.")
    ] = None,
) -> Map:
    """Images that look alike lie together. Of more than `limit` images, a sample is shown."""
    return draw_map(archive, scope, descriptor=descriptor, limit=limit, among_ids=ids)
