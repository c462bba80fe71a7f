"""Pixels on request: of stored images, for thumbnails, and of uploaded queries."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

import sqlalchemy as sa

from borso.archive.archive import Archive
from borso.archive.originals import (
    OriginalMissing,
    Picture,
    box_from_text,
    cut_preview,
    memory_to_decode,
    obtain_preview,
    render_original,
)
from borso.archive.scope import Scope, visible_row
from borso.catalog.columns import among
from borso.catalog.tables import files, images, pictures
from borso.errors import UnreadableImage
from borso.imaging.decoding import decoding_memory
from borso.imaging.previews import PREVIEW_SIZE, Preview, make_preview, thumbnail
from borso.imaging.source import Box, Source, clip_box, scale_box

Read = TypeVar("Read")


def load_pictures(
    archive: Archive, connection: sa.Connection, picture_ids: Iterable[int]
) -> dict[int, Picture]:
    rows = connection.execute(
        sa.select(pictures, files.c.sha256, files.c.stored)
        .join(files)
        .where(among(pictures.c.id, picture_ids))
    ).all()
    # Through the page's own picture, so that a region finds its parent's file.
    places = connection.execute(
        sa.select(pictures.c.file_id, images.c.location, images.c.stamp)
        .join_from(pictures, images)
        .where(among(pictures.c.file_id, {row.file_id for row in rows if not row.stored}))
        .where(images.c.location.is_not(None))
        .distinct()
    )
    locations = defaultdict(list)
    for file_id, location, stamp in places:
        locations[file_id].append((location, stamp))
    return {
        row.id: Picture(
            id=row.id,
            store=archive.store,
            limits=archive.limits,
            sha256=row.sha256,
            page=row.page,
            box=box_from_text(row.box),
            size=(row.width, row.height) if row.width else None,
            stored=row.stored,
            locations=tuple(locations[row.file_id]),
        )
        for row in rows
    }


def picture_of(archive: Archive, scope: Scope, image_id: int) -> Picture:
    with archive.database.read() as connection:
        picture_id = visible_row(connection, scope, image_id, images.c.picture_id).picture_id
        return load_pictures(archive, connection, [picture_id])[picture_id]


def stored_preview(archive: Archive, picture: Picture, region: Box | None = None) -> Preview:
    """The picture's preview, or one of `region` (in its own pixels) cut from the original."""
    memory = memory_to_decode(picture) if region or not picture.size else 0
    if region is None:
        return archive.decoder.run(obtain_preview, picture, memory=memory)
    whole = stored_preview(archive, picture)
    region = clip_box(region, whole.width, whole.height)
    with suppress(OriginalMissing):
        return archive.decoder.run(cut_preview, picture, _on_page(picture, region), memory=memory)
    rows, columns = whole.pixels.shape[:2]
    on_preview = scale_box(region, (whole.width, whole.height), (columns, rows))
    cut = query_preview(archive, whole.jpeg, on_preview)
    return Preview(cut.jpeg, cut.pixels, *region[2:])


def _on_page(picture: Picture, region: Box) -> Box:
    x, y, width, height = region
    left, top = picture.box[:2] if picture.box else (0, 0)
    return x + left, y + top, width, height


def query_preview(archive: Archive, source: Source, region: Box | None = None) -> Preview:
    """An uploaded query, by the same path as an imported picture."""
    decode = partial(make_preview, source, box=region, limits=archive.limits)
    memory = decoding_memory(source) if isinstance(source, Path) else 0
    return archive.decoder.run(decode, memory=memory)


def picture_jpeg(archive: Archive, picture: Picture, size: int, region: Box | None = None) -> bytes:
    """A JPEG of at most `size` pixels a side, without the original's embedded metadata."""
    if picture.size and (region or min(size, max(picture.size)) > PREVIEW_SIZE):
        box = _on_page(picture, clip_box(region, *picture.size)) if region else picture.box
        with suppress(OriginalMissing):
            memory = memory_to_decode(picture)
            return archive.decoder.run(render_original, picture, box, size, memory=memory)
    if region is None:
        return from_preview(archive, picture, partial(thumbnail, size=size))
    return thumbnail(stored_preview(archive, picture, region).jpeg, size)


def from_preview(archive: Archive, picture: Picture, read: Callable[[bytes], Read]) -> Read:
    """`read` of the preview's JPEG. That was decoded safely once, so it needs no isolation."""
    with suppress(FileNotFoundError, UnreadableImage):
        return read(archive.store.get(picture.preview_key))
    return read(stored_preview(archive, picture).jpeg)
