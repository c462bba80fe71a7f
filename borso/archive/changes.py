"""The feed of changes, for a system that mirrors the archive."""

from dataclasses import dataclass

import sqlalchemy as sa

from borso.archive.archive import Archive
from borso.archive.images import Image, load_images
from borso.archive.paging import cursor_numbers
from borso.archive.scope import EVERYTHING
from borso.catalog.tables import collections, images, purged


@dataclass(frozen=True)
class Change:
    id: int
    collection: str
    external_id: str
    deleted: bool
    image: Image | None
    """As it is now; null once it has been deleted."""


@dataclass(frozen=True)
class Changes:
    items: list[Change]
    next: str | None
    """Null when nothing more has changed so far."""
    cursor: str
    """Keep it, and ask with it next time."""


def list_changes(archive: Archive, *, limit: int = 100, cursor: str | None = None) -> Changes:
    """Each image that has changed since the cursor, once, in the order of its last change."""
    cursor = cursor or "0-0"
    revision, last_id = cursor_numbers(cursor, 2)
    with archive.database.read() as connection:
        rows: list[tuple[int, int, str, str]] = []
        for table, id_ in ((images, images.c.id), (purged, purged.c.image_id)):
            query = (
                sa.select(table.c.revision, id_, collections.c.name, table.c.external_id)
                .join_from(table, collections)
                .where(sa.tuple_(table.c.revision, id_) > (revision, last_id))
                .order_by(table.c.revision, id_)
            )
            rows += map(tuple, connection.execute(query.limit(limit + 1)))
        shown = sorted(rows)[:limit]
        live = load_images(connection, archive, EVERYTHING, (row[1] for row in shown))
    by_id = {image.id: image for image in live}
    items = [
        Change(id_, collection, external_id, id_ not in by_id, by_id.get(id_))
        for _, id_, collection, external_id in shown
    ]
    if shown:
        cursor = f"{shown[-1][0]}-{shown[-1][1]}"
    return Changes(items, cursor if len(rows) > limit else None, cursor)
