"""Images as callers see them. What a visitor may not see is taken out here, and only here."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from borso.archive.archive import Archive
from borso.archive.descriptors import choose_descriptor
from borso.archive.metadata import FILE_NAME, LAYERS, WITH_LAYERS, Metadata, merged
from borso.archive.originals import box_from_text
from borso.archive.paging import Page, cursor_numbers, page_of
from borso.archive.scope import Scope, Status, condition, is_public, visibility, visible_row
from borso.catalog.columns import Row, among
from borso.catalog.concept_tables import concepts, decisions
from borso.catalog.tables import collections, encodings, images, pictures, records
from borso.imaging.source import Box


@dataclass(frozen=True)
class Tag:
    """A decision, never a prediction. `present` is false for a curator's "no"."""

    concept: str
    present: bool
    source: str | None
    author: str | None
    decided_at: datetime | None


@dataclass(frozen=True)
class Edit:
    field: str
    author: str
    edited_at: datetime


@dataclass(frozen=True)
class Image:
    id: int
    name: str
    status: Status
    error: str | None
    collection: str
    external_id: str | None
    record: str | None
    width: int | None
    height: int | None
    page: int
    """Within its file, from 1."""
    parent: int | None
    """For a region, the image that it lies on."""
    box: Box | None
    """For a region: x, y, width and height in the pixels of its upright parent."""
    metadata: Metadata
    edits: list[Edit]
    """The fields that a curator has set or removed; the others come from the source."""
    tags: list[Tag]
    public: bool
    source: str | None
    link: dict[str, Any] | None
    created_at: datetime
    deleted_at: datetime | None


_IMAGES = sa.select(
    *images.c["id", "name", "external_id", "parent_id", "source", "link"],
    *images.c["created_at", "deleted_at"],
    *pictures.c["width", "height", "page", "box"],
    *encodings.c["state", "error"],
    *LAYERS,
    collections.c.name.label("collection"),
    records.c.key.label("record"),
    is_public.label("is_public"),
).select_from(
    WITH_LAYERS.join(pictures, pictures.c.id == images.c.picture_id)
    .join(collections, collections.c.id == images.c.collection_id)
    .outerjoin(
        encodings,
        (encodings.c.picture_id == images.c.picture_id)
        & (encodings.c.descriptor_id == sa.bindparam("descriptor")),
    )
)
_TAGS = (
    sa.select(decisions.c.image_id, concepts.c.name)
    .add_columns(*decisions.c["present", "source", "author", "decided_at"])
    .join_from(decisions, concepts)
    .order_by(concepts.c.key)
)


def load_images(
    connection: sa.Connection, archive: Archive, scope: Scope, image_ids: Iterable[int]
) -> list[Image]:
    """In the order asked, less those that the scope's visibility hides."""
    wanted = [int(image_id) for image_id in image_ids]
    tags = defaultdict(list)
    for image_id, *tag in connection.execute(_TAGS.where(among(decisions.c.image_id, wanted))):
        tags[image_id].append(Tag(*tag))
    rows = connection.execute(
        _IMAGES.where(among(images.c.id, wanted), visibility(scope)),
        {"descriptor": choose_descriptor(archive, connection).id},
    )
    found = {row.id: _image(row, tags[row.id]) for row in rows}
    ordered = [found[image_id] for image_id in wanted if image_id in found]
    return [_for_visitor(image, scope) for image in ordered] if scope.for_visitor else ordered


def _image(row: Row, tags: list[Tag]) -> Image:
    return Image(
        id=row.id,
        name=row.name,
        status=row.state or "pending",
        error=row.error,
        collection=row.collection,
        external_id=row.external_id,
        record=row.record,
        width=row.width,
        height=row.height,
        page=row.page + 1,
        parent=row.parent_id,
        box=box_from_text(row.box),
        metadata=merged(row),
        edits=[
            Edit(field, edit["by"], datetime.fromisoformat(edit["at"]))
            for field, edit in (row.edits or {}).items()
        ],
        tags=tags,
        public=bool(row.is_public),
        source=row.source,
        link=row.link,
        created_at=row.created_at,
        deleted_at=row.deleted_at,
    )


def _for_visitor(image: Image, scope: Scope) -> Image:
    return replace(
        image,
        name=image.name if scope.shows(FILE_NAME) else f"Image {image.id}",
        error=None,
        external_id=image.external_id if scope.shows("external_id") else None,
        record=image.record if scope.shows("record") else None,
        metadata={field: value for field, value in image.metadata.items() if scope.shows(field)},
        edits=[],
        tags=[Tag(tag.concept, True, None, None, None) for tag in image.tags if tag.present],
        source=None,
        link=image.link if scope.shows("link") else None,
    )


def get_image(archive: Archive, scope: Scope, image_id: int) -> Image:
    with archive.database.read() as connection:
        visible_row(connection, scope, image_id, images.c.id)
        return load_images(connection, archive, scope, [image_id])[0]


def list_images(
    archive: Archive, scope: Scope, *, limit: int = 100, cursor: str | None = None
) -> Page[Image]:
    """In the order in which they were added."""
    query = sa.select(images.c.id).where(images.c.id > cursor_numbers(cursor or "0")[0])
    with archive.database.read() as connection:
        query = query.where(condition(connection, archive, scope)).order_by(images.c.id)
        ids = connection.scalars(query.limit(limit + 1))
        return page_of(load_images(connection, archive, scope, ids), limit, lambda image: image.id)


def each_image(archive: Archive, scope: Scope) -> Iterator[Image]:
    """All of the scope, in bounded memory."""
    cursor: str | None = "0"
    while cursor:
        page = list_images(archive, scope, limit=1000, cursor=cursor)
        yield from page.items
        cursor = page.next


def list_views(archive: Archive, scope: Scope, image_id: int) -> list[Image]:
    """The other views of the image's record."""
    with archive.database.read() as connection:
        record_id = visible_row(connection, scope, image_id, images.c.record_id).record_id
        if record_id is None:
            return []
        others = sa.select(images.c.id).where(
            images.c.record_id == record_id, images.c.id != image_id
        )
        ids = connection.scalars(others.order_by(images.c.id))
        return load_images(connection, archive, scope, ids)
