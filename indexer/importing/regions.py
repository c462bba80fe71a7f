"""Regions that a source marks. Once entered they are the curators' to move or remove."""

from collections.abc import Sequence

import sqlalchemy as sa

from borso.archive.originals import box_text
from borso.archive.regions import Marked, import_regions
from borso.catalog.columns import among
from borso.catalog.import_tables import origins
from borso.catalog.tables import images
from borso.errors import BorsoError, Unavailable
from indexer.importing.context import Import
from indexer.importing.describing import Subject, apply_descriptions
from indexer.importing.identity import Source
from indexer.sources import entries


def enter_regions(
    run: Import, page_id: int, name: str, marks: Sequence[Marked], frame: tuple[int, int] | None
) -> list[int | None]:
    """Each region's id, or None if it is left out."""
    if run.request.dry_run:  # placing them takes the page's pixels
        return [None] * len(marks)
    run.check_in()
    try:
        ids = import_regions(run.archive, page_id, marks, frame)
    except Unavailable:
        raise
    except BorsoError as error:
        run.note("skipped", f"the regions of {name}", str(error))
        return [None] * len(marks)
    for mark, region_id in zip(marks, ids, strict=True):
        if region_id is None:
            reason = "a curator has removed this region, or it does not lie on the image"
            run.note("conflict", f"{name}#xywh={box_text(mark.box)}", reason)
    run.counts["regions"] += sum(map(bool, ids))
    return ids


def enter_marked(run: Import, source: Source, marked: Sequence[entries.Entry]) -> None:
    """The regions that annotations mark on these canvases."""
    by_key = {entry.key: entry for entry in marked if entry.regions}
    if not by_key or source.collection_id is None:
        return
    query = (
        sa.select(images.c.id, origins.c.key)
        .join_from(origins, images, images.c.external_id == origins.c.external_id)
        .where(origins.c.source_id == source.id, among(origins.c.key, by_key))
        .where(images.c.collection_id == source.collection_id, images.c.deleted_at.is_(None))
    )
    with run.archive.database.read() as connection:
        pages = connection.execute(query).all()
    for page in pages:
        entry = by_key[page.key]
        left, top, width, height = (entry.canvas or {})["area"]
        marks = [Marked((x - left, y - top, w, h)) for x, y, w, h in (r.box for r in entry.regions)]
        ids = enter_regions(run, page.id, entry.name, marks, (width, height))
        subjects = [
            Subject(region_id, entry.name, _description(region))
            for region, region_id in zip(entry.regions, ids, strict=True)
            if region_id
        ]
        with run.write() as connection:
            apply_descriptions(run, connection, source.collection_id, subjects)


def _description(region: entries.Region) -> entries.Description:
    return entries.Description({"annotation": region.note or None}, tags={"IIIF": region.tags})
