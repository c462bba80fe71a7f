"""When a page gets new pixels, its regions are cut anew from them, at the same relative place."""

from collections.abc import Sequence

import sqlalchemy as sa

from borso.archive.descriptors import IMPORTED
from borso.archive.entries import picture_ids
from borso.archive.jobs import request_upkeep
from borso.archive.metadata import refresh
from borso.archive.originals import box_from_text, box_text
from borso.archive.regions import Folio, Marked, entry_of
from borso.catalog.columns import update_rows
from borso.catalog.database import next_revision
from borso.catalog.tables import images, pictures, purged
from borso.imaging.source import Box, scale_box

_page, _old_scan = images.alias("page"), pictures.alias("old_scan")
_LEFT_BEHIND = (
    sa.select(images.c.id, images.c.parent_id, pictures.c.box, *_old_scan.c["width", "height"])
    .join_from(images, pictures)
    .join(_page, _page.c.id == images.c.parent_id)
    .join(
        _old_scan,
        (_old_scan.c.file_id == pictures.c.file_id)
        & (_old_scan.c.page == pictures.c.page)
        & (_old_scan.c.box == ""),
    )
    .where(images.c.parent_id.is_not(None), _old_scan.c.id != _page.c.picture_id)
)


def rescanned_pages(connection: sa.Connection) -> Sequence[int]:
    """The pages that have regions which still show an earlier scan."""
    pages = _LEFT_BEHIND.with_only_columns(images.c.parent_id).where(_page.c.deleted_at.is_(None))
    return connection.scalars(pages.distinct().order_by(images.c.parent_id)).all()


def follow_page(connection: sa.Connection, folio: Folio) -> None:
    """Removed regions follow too, so that they can be restored and are not found again."""
    rows = connection.execute(_LEFT_BEHIND.where(images.c.parent_id == folio.id)).all()
    if not rows:
        return
    entries = [entry_of(folio, Marked(_rescaled(row.box, row[-2:], folio))) for row in rows]
    revision = next_revision(connection)
    cuts = zip(rows, entries, picture_ids(connection, entries, IMPORTED), strict=True)
    changes = {
        row.id: {"picture_id": picture_id, "name": entry.name, "pixel_revision": revision}
        for row, entry, picture_id in cuts
    }
    update_rows(connection, images, changes)
    refresh(connection, changes)
    request_upkeep(connection, "index")
    for gone in connection.execute(purged.select().where(purged.c.parent_id == folio.id)).all():
        box = box_text(_rescaled(gone.box, rows[0][-2:], folio))
        connection.execute(
            purged.update().where(purged.c.image_id == gone.image_id).values(box=box)
        )


def _rescaled(text: str, old_size: Sequence[int | None], folio: Folio) -> Box:
    x, y, w, h = box = box_from_text(text) or (0, 0, *folio.size)
    # The earlier scan has no size if it was replaced before the indexer came to it.
    width, height = old_size[0] or folio.size[0], old_size[1] or folio.size[1]
    return scale_box(box, (max(width, x + w), max(height, y + h)), folio.size)
