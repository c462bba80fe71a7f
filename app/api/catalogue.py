"""The catalogue as a whole: its status, collections, facets and changes."""

from typing import Annotated

from fastapi import APIRouter, Body, Query
from pydantic import StrictBool

from app.api.dependencies import Curator, Filtered, Limit, TheArchive, Viewer, Visible
from borso.archive import changes, collections, facets, status
from borso.archive.collections import Collection
from borso.archive.paging import Page

router = APIRouter(tags=["catalogue"])


@router.get("/status")
def get_status(archive: TheArchive, _: Viewer) -> status.ArchiveStatus:
    return status.archive_status(archive)


@router.get("/collections")
def list_collections(archive: TheArchive, scope: Visible) -> Page[Collection]:
    return Page(collections.list_collections(archive, scope), None)


@router.patch("/collections/{name:path}")
def publish_collection(
    archive: TheArchive, _: Curator, name: str, public: Annotated[StrictBool, Body(embed=True)]
) -> Collection:
    """Show the collection to visitors, or hide it. Images marked singly keep their mark."""
    return collections.publish_collection(archive, name, public=public)


@router.get("/facets")
def count_facets(
    archive: TheArchive,
    scope: Filtered,
    field: Annotated[list[str] | None, Query(max_length=50)] = None,
    limit: Limit = 20,
) -> facets.Facets:
    """The commonest values of each `field` or, given none, of the fields whose values recur."""
    return facets.count_facets(archive, scope, field or (), limit=limit)


@router.get("/changes")
def list_changes(
    archive: TheArchive,
    _: Viewer,
    limit: Limit = 100,
    cursor: Annotated[str | None, Query(description="The `cursor` of the last answer.")] = None,
) -> changes.Changes:
    """Images that were added, changed, tagged or deleted since the cursor."""
    return changes.list_changes(archive, limit=limit, cursor=cursor)
