"""Regions: images that show a box on a page, and inherit its metadata and visibility.

A region's `external_id` ends with the box that it was given first, and stays when it is moved. That
is how a later import or detection knows which of its boxes a curator has already dealt with.
"""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import sqlalchemy as sa

from borso.archive.archive import Archive
from borso.archive.descriptors import IMPORTED, UPLOADED
from borso.archive.entries import Entry, File, enter
from borso.archive.images import Image, list_images, load_images
from borso.archive.metadata import Metadata, touch
from borso.archive.originals import box_from_text, box_text
from borso.archive.paging import Page
from borso.archive.pictures import picture_of, stored_preview
from borso.archive.scope import EVERYTHING, Scope, visible_row
from borso.archive.trash import bring_back
from borso.catalog.tables import files, images, pictures, purged
from borso.errors import Conflict, InvalidInput
from borso.imaging.source import Box, clip_box, scale_box, shared_area

Origin = Literal["import", "detector", "curator"]

_FIRST_BOX = re.compile(r"#xywh=(\d{1,10},\d{1,10},\d{1,10},\d{1,10})(~\d+)?$")


@dataclass(frozen=True)
class Folio:
    """A whole image, as regions need to know it."""

    id: int
    collection_id: int
    external_id: str
    name: str
    file: File
    page: int
    size: tuple[int, int]


@dataclass(frozen=True)
class Known:
    """A region that a page has or has had."""

    id: int
    external_id: str
    box: Box
    source: Origin | None
    """None once it has been purged."""
    state: Literal["live", "removed", "withdrawn"]
    """`removed` by a curator, or `withdrawn` by whatever had brought it."""

    @property
    def boxes(self) -> list[Box]:
        """Where it is, and where it was first."""
        may_have_moved = self.source in ("curator", None)
        match = _FIRST_BOX.search(self.external_id) if may_have_moved else None
        first = box_from_text(match[1]) if match else None
        return [self.box, first] if first else [self.box]


@dataclass(frozen=True)
class Marked:
    """A region as a source gives it."""

    box: Box
    metadata: Metadata | None = None
    external_id: str | None = None
    source: Origin = "import"


def list_regions(
    archive: Archive, scope: Scope, image_id: int, *, limit: int, cursor: str | None
) -> Page[Image]:
    with archive.database.read() as connection:
        visible_row(connection, scope, image_id, images.c.id)
    return list_images(archive, replace(scope, parent=image_id), limit=limit, cursor=cursor)


def draw_region(archive: Archive, image_id: int, box: Box) -> Image:
    """Drawing the same box again returns the same region."""
    measured = _measure(archive, image_id)
    with archive.database.write() as connection:
        folio = load_folio(connection, image_id, measured)
        box = clip_box(box, *folio.size)
        live = (region for region in known_regions(connection, folio) if region.state == "live")
        same = next((region.id for region in live if region.box == box), None)
        region_id = same or add_region(connection, folio, Marked(box, source="curator"))
        return _as_curators(connection, archive, region_id)


def adjust_region(archive: Archive, region_id: int, box: Box) -> Image:
    """It keeps its id, tags and metadata, and is encoded again."""
    with archive.database.read() as connection:
        image_id = visible_row(connection, EVERYTHING, region_id).parent_id
    if image_id is None:
        raise InvalidInput(f"Image {region_id} is a whole image, not a region, so it has no box.")
    measured = _measure(archive, image_id)
    with archive.database.write() as connection:
        folio = load_folio(connection, image_id, measured)
        external_id = visible_row(connection, EVERYTHING, region_id).external_id
        _place(connection, folio, Marked(clip_box(box, *folio.size), None, external_id, "curator"))
        return _as_curators(connection, archive, region_id)


def import_regions(
    archive: Archive, image_id: int, marked: Sequence[Marked], frame: tuple[int, int] | None = None
) -> list[int | None]:
    """Each region's id; None if a curator has removed it or it lies off the page.

    The boxes are in the page's pixels, or on a canvas of the size `frame`. A region that was
    imported before stays as it is, also where a curator has moved it.
    """
    measured = _measure(archive, image_id)
    with archive.database.write() as connection:
        folio = load_folio(connection, image_id, measured)
        return [_import_one(connection, folio, mark, frame or folio.size) for mark in marked]


def _import_one(
    connection: sa.Connection, folio: Folio, mark: Marked, frame: tuple[int, int]
) -> int | None:
    if not shared_area(mark.box, (0, 0, *frame)):
        return None
    # Named by the source's own box, which stays the same when the page comes at another size.
    external_id = entry_of(folio, mark).external_id
    box = scale_box(clip_box(mark.box, *frame), frame, folio.size)
    known = known_regions(connection, folio)
    known = [region for region in known if region.source or region.state == "removed"]
    # Only the fragment is compared, because a page that is moved gets another `external_id`.
    fragment = external_id.rpartition("#")[2]
    same = [region for region in known if region.external_id.rpartition("#")[2] == fragment]
    same = same or [region for region in known if region.box == box]
    if not same:
        return add_region(connection, folio, replace(mark, box=box, external_id=external_id))
    region = min(same, key=lambda region: region.state != "live")
    if region.state == "withdrawn":
        bring_back(connection, [region.id])
    return None if region.state == "removed" else region.id


def _measure(archive: Archive, image_id: int) -> tuple[str, tuple[int, int]]:
    """The page's file and size. One that is still waiting is decoded now, outside any write."""
    picture = picture_of(archive, EVERYTHING, image_id)
    if picture.size:
        return picture.sha256, picture.size
    preview = stored_preview(archive, picture)
    return picture.sha256, (preview.width, preview.height)


def load_folio(
    connection: sa.Connection, image_id: int, measured: tuple[str, tuple[int, int]]
) -> Folio:
    """`measured` is the hash and the size of the file that the caller's boxes were meant for."""
    image = visible_row(connection, EVERYTHING, image_id)
    if image.parent_id:
        raise InvalidInput(f"Image {image_id} is a region. Use its page, image {image.parent_id}.")
    query = sa.select(*files.c["sha256", "size", "stored"], pictures.c.page)
    query = query.join_from(pictures, files).where(pictures.c.id == image.picture_id)
    row = connection.execute(query).one()
    if row.sha256 != measured[0]:
        raise Conflict(f"Image {image_id} has just been given new pixels. Look at it again.")
    file = File(row.sha256, row.size, row.stored)
    return Folio(
        image_id, image.collection_id, image.external_id, image.name, file, row.page, measured[1]
    )


def known_regions(connection: sa.Connection, folio: Folio) -> list[Known]:
    kept = sa.select(*images.c["id", "external_id", "source", "deleted_by"], pictures.c.box)
    kept = kept.add_columns(images.c.deleted_at.is_(None)).join_from(images, pictures)
    gone = sa.select(
        *purged.c["image_id", "external_id"], sa.null(), *purged.c["deleted_by", "box"]
    )
    rows: list[Any] = [
        *connection.execute(kept.where(images.c.parent_id == folio.id)),
        *connection.execute(gone.add_columns(sa.false()).where(purged.c.parent_id == folio.id)),
    ]
    return [
        Known(id_, external_id, box, source, "live" if live else "removed" if by else "withdrawn")
        for id_, external_id, source, by, text, live in rows
        if (box := box_from_text(text))
    ]


def add_region(connection: sa.Connection, folio: Folio, mark: Marked) -> int:
    wanted = entry_of(folio, mark).external_id
    candidates = itertools.chain([wanted], (f"{wanted}~{n}" for n in itertools.count(2)))
    taken = sa.select(images.c.id).where(images.c.collection_id + 0 == folio.collection_id)
    free = next(
        c for c in candidates if not connection.scalar(taken.where(images.c.external_id == c))
    )
    return _place(connection, folio, replace(mark, external_id=free))


def _place(connection: sa.Connection, folio: Folio, mark: Marked) -> int:
    """Add the region with this `external_id`, or cut it anew from the page's present file."""
    priority = UPLOADED if mark.source == "curator" else IMPORTED
    return enter(connection, folio.collection_id, [entry_of(folio, mark)], priority)[0].id


def entry_of(folio: Folio, mark: Marked) -> Entry:
    return Entry(
        external_id=mark.external_id or folio.external_id + _fragment(mark.box),
        name=folio.name + _fragment(mark.box),
        file=folio.file,
        source=mark.source,
        page=folio.page,
        box=mark.box,
        parent_id=folio.id,
        metadata=mark.metadata,
    )


def _fragment(box: Box) -> str:
    return f"#xywh={box_text(box)}"


def _as_curators(connection: sa.Connection, archive: Archive, region_id: int) -> Image:
    connection.execute(images.update().where(images.c.id == region_id).values(source="curator"))
    touch(connection, [region_id])
    return load_images(connection, archive, EVERYTHING, [region_id])[0]
