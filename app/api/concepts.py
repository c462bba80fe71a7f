"""Concepts, their training, and their review queues."""

from typing import Annotated

from fastapi import APIRouter, Body, Query
from pydantic import BaseModel, ConfigDict

from app.api.dependencies import (
    LARGEST_ID,
    Curator,
    Cursor,
    Filtered,
    Id,
    Limit,
    TheArchive,
    Viewer,
)
from borso.archive import concepts, models
from borso.archive.concepts import Concept, Merged
from borso.archive.history import Outcome
from borso.archive.jobs import Job
from borso.archive.models import Model
from borso.archive.paging import Page
from borso.archive.review import Queue, review_queue
from borso.archive.training import request_training
from borso.concepts.queues import Order

router = APIRouter(tags=["concepts"])


class ConceptEdit(BaseModel):
    """Fields that are left out stay as they are."""

    model_config = ConfigDict(extra="forbid")

    name: str | None = None
    description: str | None = None
    authority: str | None = None


class NewConcept(ConceptEdit):
    name: str


@router.get("/concepts")
def list_concepts(archive: TheArchive, _: Viewer, name: str | None = None) -> Page[Concept]:
    """All of them, by name, or the one of that `name`."""
    return Page(concepts.list_concepts(archive, name), None)


@router.post("/concepts", status_code=201)
def create_concept(archive: TheArchive, _: Curator, concept: NewConcept) -> Concept:
    return concepts.create_concept(archive, **concept.model_dump(exclude_none=True))


@router.post("/concepts/train", status_code=202)
def train_concepts(
    archive: TheArchive,
    caller: Curator,
    descriptor: Annotated[str | None, Query(description="Later trainings keep to it.")] = None,
) -> Job:
    """Train now. Borso also does so by itself shortly after decisions change."""
    return request_training(archive, descriptor=descriptor, author=caller.name)


@router.get("/concepts/{concept_id}")
def get_concept(archive: TheArchive, _: Viewer, concept_id: Id) -> Concept:
    return concepts.get_concept(archive, concept_id)


@router.patch("/concepts/{concept_id}")
def edit_concept(archive: TheArchive, _: Curator, concept_id: Id, edit: ConceptEdit) -> Concept:
    return concepts.edit_concept(archive, concept_id, **edit.model_dump(exclude_unset=True))


@router.delete("/concepts/{concept_id}")
def delete_concept(archive: TheArchive, caller: Curator, concept_id: Id) -> Outcome:
    """Undoing the change brings it back with all its decisions."""
    return concepts.delete_concept(archive, concept_id, author=caller.name)


@router.post("/concepts/{concept_id}/merge")
def merge_concept(
    archive: TheArchive,
    caller: Curator,
    concept_id: Id,
    into: Annotated[int, Body(embed=True, ge=0, le=LARGEST_ID)],
) -> Merged:
    """Move its decisions to another concept. The change can be undone."""
    return concepts.merge_concepts(archive, concept_id, into, author=caller.name)


@router.get("/concepts/{concept_id}/review")
def review_concept(
    archive: TheArchive,
    _: Viewer,
    scope: Filtered,
    concept_id: Id,
    order: Order = "likely",
    limit: Limit = 50,
    cursor: Cursor = None,
) -> Queue:
    """The undecided images. A cursor keeps its model; ask without one to use the newest."""
    return review_queue(archive, scope, concept_id, order=order, limit=limit, cursor=cursor)


@router.get("/models")
def list_models(archive: TheArchive, _: Viewer) -> Page[Model]:
    """The versions that are kept, newest first."""
    return Page(models.list_models(archive), None)


@router.post("/models/{version}/restore")
def restore_model(archive: TheArchive, _: Curator, version: Id) -> Model:
    """Put it back in use until the next training."""
    return models.restore_model(archive, version)
