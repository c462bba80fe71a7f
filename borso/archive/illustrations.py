"""Turning the illustrations found on pages into regions."""

from collections.abc import Sequence

import sqlalchemy as sa

from borso.archive.archive import Archive
from borso.archive.collections import find_collection
from borso.archive.jobs import Job, enqueue, find_job
from borso.archive.regions import Folio, Marked, add_region, known_regions
from borso.archive.scope import EVERYTHING, visible_row
from borso.archive.trash import put_in_trash
from borso.catalog.concept_tables import decisions
from borso.catalog.tables import images
from borso.errors import InvalidInput
from borso.imaging.source import Box, overlap, shared_area

_SAME_FINDING = 0.8


def queue_illustrations(connection: sa.Connection, collection: str, author: str) -> int:
    """The job's id. It waits for pages that are still to be decoded."""
    find_collection(connection, collection)
    return enqueue(connection, "illustrations", {"collection": collection}, author)


def request_for_collection(archive: Archive, collection: str, *, author: str) -> Job:
    with archive.database.write() as connection:
        return find_job(connection, queue_illustrations(connection, collection, author))


def request_for_image(archive: Archive, image_id: int, *, author: str) -> Job:
    with archive.database.write() as connection:
        if visible_row(connection, EVERYTHING, image_id).parent_id:
            raise InvalidInput(f"Image {image_id} is a region; illustrations are found on pages.")
        job_id = enqueue(connection, "illustrations", {"image": image_id}, author)
        return find_job(connection, job_id)


def record_findings(connection: sa.Connection, folio: Folio, found: Sequence[Box]) -> None:
    """Add what is new, and withdraw earlier findings that are gone and that nobody has touched."""
    known = [region for region in known_regions(connection, folio) if region.state != "withdrawn"]
    untouched = _untouched_findings(connection, folio) if known else set()
    outdated = [
        region.id
        for region in known
        if region.id in untouched and all(overlap(region.box, box) < _SAME_FINDING for box in found)
    ]
    if outdated:
        put_in_trash(connection, outdated, None)
    settled = [box for region in known if region.id not in outdated for box in region.boxes]
    for box in found:
        if not any(_same_place(box, other) for other in settled):
            add_region(connection, folio, Marked(box, source="detector"))


def _same_place(found: Box, settled: Box) -> bool:
    """A detail drawn inside a miniature does not stand for it, but a looser or tighter box does."""
    return overlap(found, settled) > 0.4 or shared_area(found, settled) > 0.8 * found[2] * found[3]


def _untouched_findings(connection: sa.Connection, folio: Folio) -> set[int]:
    query = sa.select(images.c.id, images.c.edits).where(
        images.c.parent_id == folio.id,
        images.c.source == "detector",
        *(column.is_(None) for column in images.c["deleted_at", "public", "record_id"]),
        ~sa.exists().where(decisions.c.image_id == images.c.id),
    )
    return {row.id for row in connection.execute(query) if not row.edits}
