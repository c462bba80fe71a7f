"""An image as an export holds it: all that is needed to find it, and restore it, in any archive."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, Literal

import sqlalchemy as sa
from pydantic import AwareDatetime, BaseModel, Field

from borso.archive.archive import Archive
from borso.archive.images import Image, load_images
from borso.archive.metadata import Metadata
from borso.archive.paging import batched
from borso.archive.scope import EVERYTHING
from borso.archive.suggestions import Prediction, suggestions_for
from borso.catalog.columns import among
from borso.catalog.concept_tables import concepts
from borso.catalog.tables import files, images, pictures
from borso.imaging.source import Box

BATCH = 1000


class ExportedTag(BaseModel):
    concept: str
    present: bool = True
    source: Literal["curator", "import"] = "import"
    author: str | None = None
    decided_at: AwareDatetime | None = None
    authority: str | None = None
    description: str | None = None  # of the concept, given the first time that it appears


class ExportedEdit(BaseModel):
    field: str
    author: str
    edited_at: AwareDatetime


class Suggestion(BaseModel):
    concept: str
    probability: float


class Exported(BaseModel):
    """Suggestions are a model's opinion, and are never imported."""

    id: int | None = None
    collection: str
    external_id: str
    name: str
    record: str | None = None
    public: bool = False
    metadata: Metadata = {}
    tags: list[ExportedTag] = []
    suggestions: list[Suggestion] = []
    sha256: str
    page: int = Field(1, ge=1)
    parent: str | None = None  # its external id
    box: Box | None = None
    edits: list[ExportedEdit] = []
    curated: list[Literal["public", "record"]] = []
    link: dict[str, Any] | None = None
    source: str | None = None
    created_at: datetime | None = None


def image_batches(archive: Archive, image_ids: Sequence[int]) -> Iterator[list[Image]]:
    """Each in a transaction of its own, so that a slow download holds nothing open."""
    for batch in batched(image_ids, BATCH):
        with archive.database.read() as connection:
            found = load_images(connection, archive, EVERYTHING, batch)
        yield found


def exported_batches(archive: Archive, image_ids: Sequence[int]) -> Iterator[list[Exported]]:
    parents = images.alias("parents")
    query = (
        sa.select(*images.c["id", "public", "record_edited"], files.c.sha256)
        .add_columns(parents.c.external_id.label("parent"))
        .select_from(images.join(pictures).join(files))
        .outerjoin(parents, parents.c.id == images.c.parent_id)
    )
    authorities = concept_column(archive, "authority")
    descriptions = concept_column(archive, "description")
    for batch in image_batches(archive, image_ids):
        ids = [image.id for image in batch]
        suggested = suggestions_for(archive, ids)
        with archive.database.read() as connection:
            rows = {row.id: row for row in connection.execute(query.where(among(images.c.id, ids)))}
        exported = [
            _exported(image, rows[image.id], suggested.get(image.id, []))
            for image in batch
            if image.id in rows
        ]
        for tag in (tag for image in exported for tag in image.tags):
            tag.authority = authorities.get(tag.concept)
            tag.description = descriptions.pop(tag.concept, None) or None
        yield exported


def concept_column(archive: Archive, column: str) -> dict[str, str | None]:
    with archive.database.read() as connection:
        return dict(connection.execute(sa.select(*concepts.c["name", column])).all())


def _exported(image: Image, row: sa.Row[Any], suggested: list[Prediction]) -> Exported:
    by_hand = {"public": row.public is not None, "record": row.record_edited}
    return Exported.model_validate(
        vars(image)
        | {
            "sha256": row.sha256,
            "parent": row.parent,
            "curated": [name for name, is_set in by_hand.items() if is_set],
            "suggestions": suggested,
        },
        from_attributes=True,
    )
