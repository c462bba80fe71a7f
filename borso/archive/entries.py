"""Entering images in the catalogue, many at a time: the step that uploads and imports share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import sqlalchemy as sa

from borso.archive.descriptors import IMPORTED
from borso.archive.encodings import retry_failed
from borso.archive.jobs import request_upkeep
from borso.archive.metadata import Metadata, refresh
from borso.archive.originals import box_text
from borso.catalog.columns import Row, among, insert_rows, now, update_rows, upsert
from borso.catalog.database import next_revision
from borso.catalog.tables import descriptors, encodings, files, images, pictures
from borso.imaging.source import Box


@dataclass(frozen=True)
class File:
    sha256: str
    size: int
    stored: bool = False
    """It is in the file store, under `original_key(sha256)`."""


@dataclass(frozen=True)
class Entry:
    external_id: str
    name: str
    file: File
    source: Literal["upload", "import", "detector", "curator"]
    page: int = 0
    box: Box | None = None
    parent_id: int | None = None
    location: str | None = None
    stamp: str | None = None
    link: dict[str, Any] | None = None
    metadata: Metadata | None = None
    record_id: int | None = None
    """This and `metadata` are for a new image; `describe` changes those of an existing one."""


@dataclass(frozen=True)
class Entered:
    id: int
    outcome: Literal["added", "replaced", "unchanged", "deleted"]
    """`replaced`: new pixels under the same id. `deleted`: in the trash, and left alone."""


def enter(
    connection: sa.Connection,
    collection_id: int,
    entries: Sequence[Entry],
    priority: int = IMPORTED,
) -> list[Entered]:
    """Add or update images by their distinct `external_id`s, and queue what is not yet encoded."""
    if not entries:
        return []
    revision = next_revision(connection)
    known = _by_external_id(connection, collection_id, entries)
    live = [e for e in entries if e.external_id not in known or not known[e.external_id].deleted_at]
    new, changed, replaced = [], {}, set()
    for entry, picture_id in zip(live, picture_ids(connection, live, priority), strict=True):
        values = {
            "picture_id": picture_id,
            "name": entry.name,
            "location": entry.location,
            "stamp": entry.stamp,
            "link": entry.link,
        }
        row = known.get(entry.external_id)
        if row is None:
            first = ("external_id", "source", "parent_id", "metadata", "record_id")
            new.append(values | {column: getattr(entry, column) for column in first})
        elif any(getattr(row, column) != value for column, value in values.items()):
            if picture_id != row.picture_id:
                replaced.add(row.id)
            pixel_revision = revision if row.id in replaced else row.pixel_revision
            changed[row.id] = values | {"pixel_revision": pixel_revision}
    if new:
        statement = images.insert().values(
            collection_id=collection_id,
            revision=revision,
            pixel_revision=revision,
            created_at=now(),
        )
        connection.execute(statement, new)
    update_rows(connection, images, changed)
    rows = _by_external_id(connection, collection_id, entries)
    touched = [*changed, *(row.id for key, row in rows.items() if key not in known)]
    refresh(connection, touched)
    retry_failed(connection, touched, transient_only=True)
    if new or replaced:
        request_upkeep(connection, "index")
    if connection.scalar(sa.select(sa.exists().where(among(images.c.parent_id, replaced)))):
        request_upkeep(connection, "illustrations")  # which cuts their regions from the new scans

    def outcome(row: Row) -> Entered:
        if row.external_id not in known:
            return Entered(row.id, "added")
        if row.deleted_at:
            return Entered(row.id, "deleted")
        return Entered(row.id, "replaced" if row.id in replaced else "unchanged")

    return [outcome(rows[entry.external_id]) for entry in entries]


def _by_external_id(
    connection: sa.Connection, collection_id: int, entries: Sequence[Entry]
) -> dict[str, Row]:
    columns = images.c[
        "id", "external_id", "deleted_at", "pixel_revision", "picture_id", "name", "location"
    ]
    query = sa.select(*columns, images.c.stamp, images.c.link).where(
        images.c.collection_id + 0 == collection_id,  # "+ 0" steers SQLite to the better index
        among(images.c.external_id, (entry.external_id for entry in entries)),
    )
    return {row.external_id: row for row in connection.execute(query)}


def picture_ids(connection: sa.Connection, entries: Sequence[Entry], priority: int) -> list[int]:
    """Each entry's picture, created if it is new and queued for every descriptor that it lacks."""
    if not entries:
        return []
    file_ids = _file_ids(connection, [entry.file for entry in entries])
    wanted = [(file_ids[entry.file.sha256], entry.page, box_text(entry.box)) for entry in entries]
    query = pictures.select().where(among(pictures.c.file_id, file_ids.values()))

    def existing() -> dict[tuple[int, int, str], int]:
        return {(row.file_id, row.page, row.box): row.id for row in connection.execute(query)}

    before = existing()
    missing = [key for key in dict.fromkeys(wanted) if key not in before]
    insert_rows(connection, pictures, ["file_id", "page", "box"], missing)
    after = existing()
    ids = [after[key] for key in wanted]
    constants = {"state": "pending", "priority": priority, "revision": next_revision(connection)}
    every_pair = (
        sa.select(pictures.c.id, descriptors.c.id, *map(sa.literal, constants.values()))
        .join_from(pictures, descriptors, sa.true())
        .where(among(pictures.c.id, ids))
    )
    connection.execute(
        upsert(connection, encodings)
        .from_select(["picture_id", "descriptor_id", *constants], every_pair)
        .on_conflict_do_update(
            index_elements=["picture_id", "descriptor_id"],
            set_={"priority": priority},
            where=(encodings.c.state == "pending") & (encodings.c.priority > priority),
        )
    )
    return ids


def _file_ids(connection: sa.Connection, wanted: Sequence[File]) -> dict[str, int]:
    statement = upsert(connection, files)
    # Stored ones last, so that they win where the same bytes come both ways.
    distinct = {file.sha256: vars(file) for file in sorted(wanted, key=lambda file: file.stored)}
    connection.execute(
        statement.on_conflict_do_update(
            index_elements=["sha256"], set_={"stored": True}, where=statement.excluded.stored
        ),
        list(distinct.values()),
    )
    query = sa.select(files.c.sha256, files.c.id).where(among(files.c.sha256, distinct))
    return dict(connection.execute(query).all())


def page_suffix(page: int) -> str:
    """What sets a later page's name and external id apart from its file's."""
    return f"#page={page + 1}" if page else ""
