"""Deleting images, bringing them back, and purging them. Nothing is purged unless someone asks."""

from collections.abc import Collection, Sequence

import sqlalchemy as sa

from borso.archive.archive import Archive
from borso.archive.images import Image, load_images
from borso.archive.jobs import RETRAIN_SECONDS, request_upkeep
from borso.archive.paging import batched
from borso.archive.scope import EVERYTHING, visible_row
from borso.catalog.columns import among, now
from borso.catalog.concept_tables import decisions
from borso.catalog.database import next_revision
from borso.catalog.store import original_key, preview_key
from borso.catalog.tables import files, images, pictures, purged, records
from borso.catalog.terms import index_metadata
from borso.errors import Conflict


def _and_regions(image_ids: Collection[int]) -> sa.ColumnElement[bool]:
    return among(images.c.id, image_ids) | among(images.c.parent_id, image_ids)


def _set_deleted(
    connection: sa.Connection, which: sa.ColumnElement[bool], **values: object
) -> None:
    revision = next_revision(connection)
    statement = images.update().where(which).values(revision=revision, pixel_revision=revision)
    ids = connection.scalars(statement.values(values).returning(images.c.id)).all()
    request_upkeep(connection, "index")
    if connection.scalar(sa.select(sa.exists().where(among(decisions.c.image_id, ids)))):
        request_upkeep(connection, "train", delay=RETRAIN_SECONDS)


def put_in_trash(connection: sa.Connection, image_ids: Collection[int], author: str | None) -> None:
    """Their regions go with them, and their tags are kept. No author means an import's pruning."""
    live = _and_regions(image_ids) & images.c.deleted_at.is_(None)
    _set_deleted(connection, live, deleted_at=now(), deleted_by=author)


def bring_back(connection: sa.Connection, image_ids: Collection[int]) -> None:
    """With the regions that went with them, but not those that had been removed before."""
    page = images.alias("page")
    went_with_page = sa.exists().where(
        page.c.id == images.c.parent_id, page.c.deleted_at == images.c.deleted_at
    )
    regions = among(images.c.parent_id, image_ids) & went_with_page
    ids = [*image_ids, *connection.scalars(sa.select(images.c.id).where(regions))]
    _set_deleted(connection, among(images.c.id, ids), deleted_at=None, deleted_by=None)


def delete_image(archive: Archive, image_id: int, *, author: str) -> None:
    with archive.database.write() as connection:
        visible_row(connection, EVERYTHING, image_id)
        put_in_trash(connection, [image_id], author)


def restore_image(archive: Archive, image_id: int) -> Image:
    anywhere = EVERYTHING.with_trash()
    with archive.database.write() as connection:
        row = visible_row(connection, anywhere, image_id)
        if row.parent_id and visible_row(connection, anywhere, row.parent_id).deleted_at:
            raise Conflict(f"Restore image {row.parent_id}, which this region lies on, first.")
        if row.deleted_at:
            bring_back(connection, [image_id])
        return load_images(connection, archive, EVERYTHING, [image_id])[0]


def purge(archive: Archive, image_id: int | None = None) -> int:
    """Remove one deleted image, or all of them, for good. Imported originals are not touched."""
    in_trash = sa.select(images.c.id).where(images.c.deleted_at.is_not(None))
    with archive.database.read() as connection:
        if image_id is None:
            ids: Sequence[int] = connection.scalars(in_trash).all()
        elif visible_row(connection, EVERYTHING.with_trash(), image_id).deleted_at:
            ids = [image_id]
        else:
            raise Conflict(f"Image {image_id} is not in the trash. Delete it first.")
    count = 0
    for batch in batched(ids, 200):
        with archive.database.write() as connection:
            doomed = connection.scalars(in_trash.where(_and_regions(batch))).all()
            leftovers = _drop_unused_files(connection, _drop_images(connection, doomed))
        count += len(doomed)
        # After the commit, so that a crash leaves orphans rather than rows without files; and
        # under the lock again, because the same bytes may have been uploaded meanwhile.
        with archive.database.write() as connection:
            returned = sa.select(files.c.sha256).where(among(files.c.sha256, leftovers))
            for sha256 in leftovers.keys() - connection.scalars(returned).all():
                for key in leftovers[sha256]:
                    archive.store.delete(key)
    return count


def _drop_images(connection: sa.Connection, image_ids: Sequence[int]) -> Sequence[int]:
    """Leave a note of each for the feed of changes, and return the ids of their files."""
    chosen = images.join(pictures)
    these = among(images.c.id, image_ids)
    kept = images.c["collection_id", "external_id", "parent_id", "deleted_by"]
    notes = sa.select(images.c.id, pictures.c.box, sa.literal(next_revision(connection)), *kept)
    columns = ["image_id", "box", "revision", *(column.name for column in kept)]
    connection.execute(purged.insert().from_select(columns, notes.select_from(chosen).where(these)))
    owners = connection.execute(
        sa.select(pictures.c.file_id, images.c.record_id).select_from(chosen).where(these)
    ).all()
    index_metadata(connection, {image_id: {} for image_id in image_ids})
    connection.execute(images.delete().where(these))
    viewless = ~sa.exists().where(images.c.record_id == records.c.id)
    record_ids = {row.record_id for row in owners if row.record_id}
    connection.execute(records.delete().where(among(records.c.id, record_ids), viewless))
    return [row.file_id for row in owners]


def _drop_unused_files(connection: sa.Connection, file_ids: Sequence[int]) -> dict[str, set[str]]:
    """Return, by hash, the keys in the file store that nothing needs any more."""
    shown = sa.select(pictures.c.file_id).join_from(pictures, images)
    unused = set(file_ids) - set(
        connection.scalars(shown.where(among(pictures.c.file_id, file_ids)))
    )
    query = sa.select(files.c.sha256, pictures.c.page, pictures.c.box).join_from(files, pictures)
    keys: dict[str, set[str]] = {}
    for sha256, page, box in connection.execute(query.where(among(files.c.id, unused))):
        keys.setdefault(sha256, {original_key(sha256)}).add(preview_key(sha256, page, box))
    connection.execute(files.delete().where(among(files.c.id, unused)))
    return keys
