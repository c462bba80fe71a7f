"""The job that finds the illustrations on pages, and keeps regions on pages that are re-scanned."""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import sqlalchemy as sa

from borso.archive.archive import Archive
from borso.archive.collections import find_collection
from borso.archive.illustrations import record_findings
from borso.archive.originals import Picture, obtain_preview
from borso.archive.paging import batched
from borso.archive.pictures import load_pictures
from borso.archive.regions import load_folio
from borso.archive.rescans import follow_page, rescanned_pages
from borso.catalog.columns import among
from borso.catalog.database import current_revision
from borso.catalog.tables import encodings, images, jobs
from borso.errors import Conflict, InvalidInput, NotFound, TooLarge
from borso.imaging.source import Box, scale_box
from indexer.running import RunningJob

_VERSION = 1  # raise it when the method changes, so that pages are looked at again
_BATCH = 16
_POLL_SECONDS = 0.1

_Page = tuple[int, str, Picture, tuple[int, int]]
"""An image's id and name, its picture, and that picture's size."""


def run_illustrations(archive: Archive, job: RunningJob) -> dict[str, Any] | None:
    """With no parameters, it only brings regions over to their pages' new scans."""
    with archive.database.read() as connection:
        rescanned = rescanned_pages(connection)
    for batch in _decoded(archive, job, rescanned, "Cutting regions from new scans"):
        with archive.database.write() as connection:
            job.confirm(connection)
            for image_id, _, picture, size in batch:
                with suppress(NotFound, Conflict):  # deleted or replaced since
                    follow_page(
                        connection, load_folio(connection, image_id, (picture.sha256, size))
                    )
    return _find(archive, job) if job.parameters else None


def _find(archive: Archive, job: RunningJob) -> dict[str, Any]:
    with archive.database.read() as connection:
        revision = current_revision(connection)
        image_ids, unchanged = _chosen_pages(connection, job.parameters)

    def look(page: _Page) -> list[Box] | Exception:
        try:
            return archive.decoder.run(illustrations_on, page[2])
        except (InvalidInput, Conflict, TooLarge) as error:
            return error

    pages, complete = 0, True
    with ThreadPoolExecutor(archive.decoder.slots) as threads:
        for batch in _decoded(archive, job, image_ids, "Finding illustrations"):
            findings = list(threads.map(look, batch))
            with archive.database.write() as connection:
                job.confirm(connection)
                for (image_id, name, picture, size), found in zip(batch, findings, strict=True):
                    if isinstance(found, Exception):
                        job.note("skipped", name, str(found))
                        complete = False
                        continue
                    with suppress(NotFound, Conflict):
                        folio = load_folio(connection, image_id, (picture.sha256, size))
                        follow_page(connection, folio)
                        record_findings(connection, folio, found)
                        pages += 1
    return {
        "pages": pages,
        "unchanged": unchanged,
        "skipped": len(image_ids) - pages,
        **_changes(archive, job, image_ids),
        "detector": _VERSION,
        "revision": revision if complete else 0,
    }


def _changes(archive: Archive, job: RunningJob, image_ids: Sequence[int]) -> dict[str, Any]:
    """Counted in the catalogue, since the job may have been interrupted and begun again."""
    asked_at = sa.select(jobs.c.created_at).where(jobs.c.id == job.id).scalar_subquery()
    found = sa.select(sa.func.count()).where(
        among(images.c.parent_id, image_ids), images.c.source == "detector"
    )
    withdrawn = found.where(images.c.deleted_at >= asked_at, images.c.deleted_by.is_(None))
    with archive.database.read() as connection:
        return {
            "added": connection.scalar(found.where(images.c.created_at >= asked_at)),
            "withdrawn": connection.scalar(withdrawn),
        }


def illustrations_on(picture: Picture) -> list[Box]:
    """In the pixels of the original. It runs in an isolated process."""
    from borso.imaging.illustrations import find_illustrations  # only that process needs OpenCV

    preview = obtain_preview(picture)
    rows, columns = preview.pixels.shape[:2]
    found = find_illustrations(preview.pixels)
    return [scale_box(box, (columns, rows), (preview.width, preview.height)) for box in found]


def _chosen_pages(connection: sa.Connection, parameters: dict[str, Any]) -> tuple[list[int], int]:
    """The pages to look at, and how many others have not changed since they were looked at."""
    if "image" in parameters:
        return [parameters["image"]], 0
    query = sa.select(images.c.id, images.c.revision).where(
        images.c.collection_id == find_collection(connection, parameters["collection"]),
        images.c.parent_id.is_(None),
        images.c.deleted_at.is_(None),
    )
    pages = connection.execute(query.order_by(images.c.picture_id)).all()
    seen = _last_revision_seen(connection, parameters["collection"])
    changed = [image_id for image_id, revision in pages if revision > seen]
    return changed, len(pages) - len(changed)


def _last_revision_seen(connection: sa.Connection, collection: str) -> int:
    same = jobs.c.parameters["collection"].as_string() == collection
    earlier = sa.select(jobs.c.result).where(
        jobs.c.kind == "illustrations", jobs.c.state == "done", same
    )
    result = connection.scalar(earlier.order_by(jobs.c.id.desc()).limit(1))
    return int(result["revision"]) if result and result["detector"] == _VERSION else 0


def _decoded(
    archive: Archive, job: RunningJob, image_ids: Sequence[int], activity: str
) -> Iterator[list[_Page]]:
    """The pages in batches, each once the indexer has decoded it, so that none is decoded twice."""
    for number, batch in enumerate(batched(image_ids, _BATCH)):
        while True:
            job.progress(activity, number * _BATCH, len(image_ids))
            with archive.database.read() as connection:
                query = sa.select(*images.c["id", "name", "picture_id"])
                rows = connection.execute(query.where(among(images.c.id, batch))).all()
                pictures = load_pictures(archive, connection, [row.picture_id for row in rows])
                undecoded = [picture.id for picture in pictures.values() if not picture.size]
                query = encodings.select().where(among(encodings.c.picture_id, undecoded))
                attempts = connection.execute(query).all()
            if all(attempt.state != "pending" for attempt in attempts):
                break
            time.sleep(_POLL_SECONDS)
        errors = {attempt.picture_id: attempt.error for attempt in attempts}
        pages = []
        for image_id, name, picture_id in sorted(rows):
            if size := pictures[picture_id].size:
                pages.append((image_id, name, pictures[picture_id], size))
            else:
                job.note("skipped", name, errors.get(picture_id) or "It has not been decoded.")
        yield pages
