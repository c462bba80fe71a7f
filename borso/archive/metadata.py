"""An image's metadata, in layers: its record's, its page's, its own, then curators' edits."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from borso.archive.names import checked_name
from borso.archive.paging import batched
from borso.catalog.columns import Row, among, update_rows
from borso.catalog.database import next_revision
from borso.catalog.tables import images, records
from borso.catalog.terms import field_key, index_metadata
from borso.errors import InvalidInput, TooLarge

Metadata = dict[str, Any]

FILE_NAME = "file_name"
"""The field under which an image's name is searched."""

MOST_METADATA_BYTES = 1 << 20

_page = images.alias("page")
_page_record = records.alias("page_record")
LAYERS = (
    _page_record.c.metadata.label("page_record_metadata"),
    _page.c.metadata.label("page_metadata"),
    _page.c.edits.label("page_edits"),
    records.c.metadata.label("record_metadata"),
    images.c.metadata,
    images.c.edits,
)
WITH_LAYERS = (
    images.outerjoin(records, records.c.id == images.c.record_id)
    .outerjoin(_page, _page.c.id == images.c.parent_id)
    .outerjoin(_page_record, _page_record.c.id == _page.c.record_id)
)


def merged(row: Row) -> Metadata:
    """The metadata that counts, from a row with the `LAYERS`."""
    fields: Metadata = {**(row.page_record_metadata or {}), **(row.page_metadata or {})}
    _apply_edits(fields, row.page_edits)
    fields.update({**(row.record_metadata or {}), **(row.metadata or {})})
    _apply_edits(fields, row.edits)
    return fields


def _apply_edits(fields: Metadata, edits: Metadata | None) -> None:
    for field, edit in (edits or {}).items():
        # An edit of "Title" also outlasts a later sheet that spells it "title".
        for other in [f for f in fields if f != field and field_key(f) == field_key(field)]:
            del fields[other]
        if edit["value"] is None:
            fields.pop(field, None)
        else:
            fields[field] = edit["value"]


def checked_metadata(metadata: Mapping[str, Any]) -> Metadata:
    """Metadata from a request, or an error that says what cannot be stored."""
    try:
        text = json.dumps(metadata, ensure_ascii=False, allow_nan=False).encode()
    except (ValueError, RecursionError):
        raise InvalidInput("Metadata must be plain JSON, with finite numbers.") from None
    if len(text) > MOST_METADATA_BYTES:
        raise TooLarge(f"An image's metadata may take at most {MOST_METADATA_BYTES:,} bytes.")
    return {checked_name(field, "A field's name", 200): value for field, value in metadata.items()}


def touch(connection: sa.Connection, image_ids: Iterable[int]) -> None:
    """Put the images on the feed of changes, and outdate whatever was remembered of them."""
    changed = images.update().where(among(images.c.id, image_ids))
    connection.execute(changed.values(revision=next_revision(connection)))


def refresh(connection: sa.Connection, image_ids: Iterable[int]) -> None:
    """Call after changing the name or any layer of these images. Their regions follow."""
    for batch in batched(image_ids, 10_000):
        regions = connection.scalars(sa.select(images.c.id).where(among(images.c.parent_id, batch)))
        affected = [*batch, *regions]
        query = sa.select(images.c.id, images.c.name, *LAYERS).select_from(WITH_LAYERS)
        rows = connection.execute(query.where(among(images.c.id, affected)))
        index_metadata(connection, {row.id: {FILE_NAME: row.name, **merged(row)} for row in rows})
        touch(connection, affected)


def set_records(
    connection: sa.Connection, collection_id: int, wanted: Mapping[str, Metadata | None]
) -> dict[str, int]:
    """Create or update records by key, and return their ids. None keeps a record's metadata."""
    chosen = (records.c.collection_id == collection_id) & among(records.c.key, wanted)
    known = {row.key: row for row in connection.execute(records.select().where(chosen))}
    changed = {
        row.id: {"metadata": wanted[key]}
        for key, row in known.items()
        if wanted[key] not in (None, row.metadata)
    }
    update_rows(connection, records, changed)
    views = sa.select(images.c.id).where(among(images.c.record_id, changed))
    refresh(connection, connection.scalars(views).all())
    if new := wanted.keys() - known.keys():
        rows = [{"key": key, "metadata": wanted[key] or {}} for key in wanted if key in new]
        connection.execute(records.insert().values(collection_id=collection_id), rows)
    return dict(connection.execute(sa.select(records.c.key, records.c.id).where(chosen)).all())


@dataclass(frozen=True)
class Description:
    """What a source says of an image. None leaves that part as it is."""

    metadata: Metadata | None = None
    record_id: int | None = None
    public: bool | None = None


@dataclass(frozen=True)
class Overruled:
    """A curator's edit that differs from what the source says, and stays."""

    image_id: int
    field: str
    author: str | None


def describe(
    connection: sa.Connection, descriptions: Mapping[int, Description]
) -> tuple[list[int], list[Overruled]]:
    """Replace what was imported before. Return the ids that changed, and the conflicts."""
    columns = images.c["id", "record_id", "record_edited", "public", "imported_public"]
    query = sa.select(*columns, images.c.metadata, images.c.edits)
    changed, overruled = {}, []
    for row in connection.execute(query.where(among(images.c.id, descriptions))):
        said = descriptions[row.id]
        before = {c: getattr(row, c) for c in ("metadata", "record_id", "imported_public")}
        after = {
            "metadata": row.metadata if said.metadata is None else said.metadata or None,
            "record_id": row.record_id if row.record_edited else said.record_id or row.record_id,
            "imported_public": row.imported_public if said.public is None else said.public,
        }
        if after != before:
            changed[row.id] = after
        if row.edits or row.record_edited or row.public is not None:
            overruled += _overruled(connection, row, said)
    update_rows(connection, images, changed)
    refresh(connection, changed)
    return list(changed), overruled


def _overruled(connection: sa.Connection, row: Row, said: Description) -> list[Overruled]:
    of_record = connection.scalar(
        sa.select(records.c.metadata).where(records.c.id == said.record_id)
    )
    source = {field_key(f): v for f, v in {**(of_record or {}), **(said.metadata or {})}.items()}
    found = [
        Overruled(row.id, field, edit["by"])
        for field, edit in (row.edits or {}).items()
        if source.get(field_key(field), edit["value"]) != edit["value"]
    ]
    if row.record_edited and said.record_id not in (None, row.record_id):
        found.append(Overruled(row.id, "record", None))
    if row.public is not None and said.public not in (None, row.public):
        found.append(Overruled(row.id, "public", None))
    return found
