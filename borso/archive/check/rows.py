"""Faults within the database: damage, and rows that no worker would ever move on."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import sqlalchemy as sa

from borso.archive.archive import Archive
from borso.archive.check.faults import Fault, Inspection
from borso.archive.descriptors import IMPORTED, Descriptor, added_descriptors
from borso.archive.encodings import retry_failed
from borso.catalog.columns import among, upsert
from borso.catalog.database import next_revision
from borso.catalog.tables import descriptors, details, encodings, images, vectors
from borso.catalog.terms import rebuild_words

_RESTORE = "Restore a backup."


def database_faults(inspection: Inspection) -> Iterator[Fault]:
    """PostgreSQL verifies its own pages as it reads them, if it was set up with checksums."""
    archive = inspection.archive
    if not archive.database.is_sqlite or inspection.quick:
        return
    inspection.progress("Reading the database", 0, 0)
    with archive.database.read() as connection:
        lines = connection.scalars(sa.text("PRAGMA integrity_check(5)")).all()
        dangling = connection.scalars(sa.text('SELECT "table" FROM pragma_foreign_key_check')).all()
    for line in set(lines) - {"ok"}:
        yield Fault("damaged database", line, _RESTORE)
    for table in set(dangling):
        yield Fault("damaged database", f"Rows of {table} refer to rows that are gone", _RESTORE)
    if not _keywords_agree(archive):
        rebuild = partial(_in_write, archive, rebuild_words)
        yield Fault("damaged index", "keywords", "Rebuilt from the metadata.", rebuild)


def _keywords_agree(archive: Archive) -> bool:
    verify = "INSERT INTO term_words (term_words, rank) VALUES ('integrity-check', 1)"
    with archive.database.write() as connection:
        try:
            connection.exec_driver_sql(verify)
        except sa.exc.DatabaseError as error:
            if "CORRUPT" not in getattr(error.orig, "sqlite_errorname", ""):
                raise
            return False
    return True


def _in_write(archive: Archive, change: Callable[[sa.Connection], object]) -> None:
    with archive.database.write() as connection:
        change(connection)


def stuck_rows(inspection: Inspection) -> Iterator[Fault]:
    archive = inspection.archive
    inspection.progress("Looking for stuck images", 0, 0)
    with archive.database.read() as connection:
        lacking = {d: connection.scalars(_lacking(d)).all() for d in added_descriptors(connection)}
    for descriptor, picture_ids in lacking.items():
        if picture_ids:
            subject = f"{len(picture_ids):,} pictures lack {descriptor.name}, and are not queued"
            queue = partial(_queue, descriptor, picture_ids)
            yield Fault("stuck rows", subject, "Queued.", partial(_in_write, archive, queue))


def _lacking(descriptor: Descriptor) -> sa.Select[int]:
    """The pictures in use that are neither encoded, nor waiting, nor known to have failed."""

    def has_row(table: sa.Table, *conditions: sa.ColumnElement[bool]) -> sa.Exists:
        same = table.c.picture_id == images.c.picture_id, table.c.descriptor_id == descriptor.id
        return sa.exists().where(*same, *conditions)

    is_whole: sa.ColumnElement[bool] = has_row(encodings) & has_row(vectors)
    if descriptor.preset.kind != "vector":
        is_whole &= has_row(details)
    is_known = has_row(encodings, encodings.c.state != "ready")
    return sa.select(images.c.picture_id).where(~is_whole, ~is_known).distinct()


def _queue(descriptor: Descriptor, picture_ids: Sequence[int], connection: sa.Connection) -> None:
    values = {"state": "pending", "priority": IMPORTED, "revision": next_revision(connection)}
    still_lacking = (
        _lacking(descriptor)
        .where(among(images.c.picture_id, picture_ids))
        .where(sa.exists().where(descriptors.c.id == descriptor.id))
        .add_columns(sa.literal(descriptor.id), *map(sa.literal, values.values()))
    )
    connection.execute(
        upsert(connection, encodings)
        .from_select(["picture_id", "descriptor_id", *values], still_lacking)
        .on_conflict_do_update(index_elements=["picture_id", "descriptor_id"], set_=values)
    )


def retry_after_mending(archive: Archive) -> None:
    """Images that failed for want of their file can be encoded once it is back."""
    _in_write(archive, partial(retry_failed, transient_only=True))
