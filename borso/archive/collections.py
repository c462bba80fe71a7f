"""Collections, which group images and say whether visitors see them."""

from dataclasses import dataclass

import sqlalchemy as sa

from borso.archive.archive import Archive
from borso.archive.names import checked_name
from borso.archive.scope import EVERYTHING, Scope, condition
from borso.catalog.database import next_revision
from borso.catalog.tables import collections, images
from borso.errors import NotFound

DEFAULT_COLLECTION = "default"


@dataclass(frozen=True)
class Collection:
    name: str
    public: bool
    images: int


def find_collection(connection: sa.Connection, name: str) -> int:
    found: int | None = connection.scalar(
        sa.select(collections.c.id).where(collections.c.name == name)
    )
    if found is None:
        raise NotFound(f"There is no collection {name!r}.")
    return found


def ensure_collection(connection: sa.Connection, name: str) -> int:
    name = checked_name(name, "A collection's name", 200)
    try:
        return find_collection(connection, name)
    except NotFound:
        connection.execute(collections.insert().values(name=name, public=False))
        next_revision(connection)
        return find_collection(connection, name)


def count_by_collection(
    connection: sa.Connection, archive: Archive, scope: Scope
) -> list[Collection]:
    """Every collection, with the number of its images that are in the scope."""
    query = sa.select(images.c.collection_id, sa.func.count()).group_by(images.c.collection_id)
    query = query.where(condition(connection, archive, scope))
    counts: dict[int, int] = archive.remember(
        connection, ("collections", scope), lambda: dict(connection.execute(query).all())
    )
    rows = connection.execute(collections.select().order_by(collections.c.name))
    return [Collection(row.name, row.public, counts.get(row.id, 0)) for row in rows]


def list_collections(archive: Archive, scope: Scope) -> list[Collection]:
    with archive.database.read() as connection:
        found = count_by_collection(connection, archive, scope)
    return [collection for collection in found if collection.images or not scope.for_visitor]


def publish_collection(archive: Archive, name: str, *, public: bool) -> Collection:
    """Images with a visibility of their own keep it."""
    with archive.database.write() as connection:
        collection_id = find_collection(connection, name)
        chosen = collections.update().where(collections.c.id == collection_id)
        if connection.execute(
            chosen.where(collections.c.public != public).values(public=public)
        ).rowcount:
            members = images.update().where(images.c.collection_id == collection_id)
            connection.execute(members.values(revision=next_revision(connection)))
    return next(found for found in list_collections(archive, EVERYTHING) if found.name == name)
