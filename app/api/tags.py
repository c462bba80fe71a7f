"""Curators' decisions, their history, and undo."""

from typing import Annotated

from fastapi import APIRouter, Body, Query
from pydantic import BaseModel, ConfigDict, Field, StrictBool

from app.api.dependencies import LARGEST_ID, Curator, Cursor, Id, Limit, TheArchive, Viewer
from borso.archive import history, tagging
from borso.archive.history import HistoryEntry, Outcome, TagChange
from borso.archive.paging import Page
from borso.archive.tagging import MOST_DECISIONS, Decision, Undone

router = APIRouter(tags=["tags"])

WholeRecord = Annotated[bool, Query(description="Also for the other views of the image's record.")]


class OneDecision(BaseModel):
    model_config = ConfigDict(extra="forbid")

    image: int = Field(ge=0, le=LARGEST_ID)
    concept: str
    present: StrictBool | None = Field(description="Null withdraws the decision.")


@router.put("/images/{image_id}/tags/{concept:path}")
def set_tag(
    archive: TheArchive,
    caller: Curator,
    image_id: Id,
    concept: str,
    present: Annotated[StrictBool, Body(embed=True)],
    whole_record: WholeRecord = False,
) -> Outcome:
    """Say yes or no. The concept is created if it is new."""
    wanted = [Decision(image_id, concept, present)]
    return tagging.decide(archive, wanted, author=caller.name, whole_record=whole_record)


@router.delete("/images/{image_id}/tags/{concept:path}")
def withdraw_tag(
    archive: TheArchive,
    caller: Curator,
    image_id: Id,
    concept: str,
    whole_record: WholeRecord = False,
) -> Outcome:
    """An import will not bring it back."""
    wanted = [Decision(image_id, concept, None)]
    return tagging.decide(archive, wanted, author=caller.name, whole_record=whole_record)


@router.post("/tags")
def set_tags(
    archive: TheArchive,
    caller: Curator,
    decisions: Annotated[list[OneDecision], Body(embed=True, max_length=MOST_DECISIONS)],
    whole_record: WholeRecord = False,
) -> Outcome:
    """All of them or none, as one change."""
    wanted = [Decision(each.image, each.concept, each.present) for each in decisions]
    return tagging.decide(archive, wanted, author=caller.name, whole_record=whole_record)


@router.get("/images/{image_id}/history")
def get_image_history(archive: TheArchive, _: Viewer, image_id: Id) -> Page[HistoryEntry]:
    """Every change to its tags, newest first."""
    return Page(history.image_history(archive, image_id), None)


@router.get("/tags/changes")
def list_tag_changes(
    archive: TheArchive, _: Viewer, limit: Limit = 100, cursor: Cursor = None
) -> Page[TagChange]:
    """Newest first."""
    return history.list_tag_changes(archive, limit=limit, cursor=cursor)


@router.post("/tags/changes/{change_id}/undo")
def undo_change(archive: TheArchive, caller: Curator, change_id: Id) -> Undone:
    """Also brings back a concept that was deleted or merged."""
    return tagging.undo(archive, change_id, author=caller.name)


@router.post("/tags/undo")
def undo_last_change(archive: TheArchive, caller: Curator) -> Undone:
    """The caller's last change that has not been undone."""
    return tagging.undo(archive, author=caller.name)
