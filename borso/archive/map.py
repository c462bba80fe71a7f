"""The map: a scope's images, or a sample of them, laid out by similarity."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import sqlalchemy as sa

from borso.archive import indexes
from borso.archive.archive import Archive
from borso.archive.query import vector_descriptor
from borso.archive.scope import Scope, visibility
from borso.arrays import Floats, Ids
from borso.catalog.columns import among
from borso.catalog.tables import images, pictures
from borso.search.exact import best, widen
from borso.search.layout import lay_out
from borso.search.projection import CODE_SIZE
from borso.search.sampling import steady_lots

USUAL_POINTS = 6000
MOST_POINTS = 10_000


@dataclass(frozen=True)
class Point:
    id: int
    x: float
    """From 0 to 1, like `y`."""
    y: float
    width: int
    """Of the image, in pixels, like `height`."""
    height: int


@dataclass(frozen=True)
class Map:
    descriptor: str
    total: int
    """How many images could be shown; if there are fewer points, they are a sample."""
    points: list[Point]


def draw_map(
    archive: Archive,
    scope: Scope,
    *,
    descriptor: str | None = None,
    limit: int = USUAL_POINTS,
    among_ids: Sequence[int] | Ids | None = None,
) -> Map:
    with archive.database.read() as connection:
        chosen = vector_descriptor(archive, connection, descriptor)
    kept = None if among_ids is None else np.asarray(among_ids, np.int64)
    selection = indexes.select(archive, chosen, scope, kept)
    ids = selection.ids()
    ids = np.sort(ids[best(steady_lots(ids), limit)])
    places = _laid_out(selection.index.codes(ids).astype(np.float16).tobytes())
    query = (
        sa.select(images.c.id, pictures.c.width, pictures.c.height)
        .join_from(images, pictures)
        .where(among(images.c.id, ids), visibility(scope), pictures.c.width.is_not(None))
    )
    with archive.database.read() as connection:
        sizes = {id_: size for id_, *size in connection.execute(query)}
    placed = zip(ids.tolist(), places.astype(float).round(4).tolist(), strict=True)
    points = [Point(id_, *place, *sizes[id_]) for id_, place in placed if id_ in sizes]
    return Map(chosen.name, selection.size, points)


@lru_cache(maxsize=4)
def _laid_out(codes: bytes) -> Floats:
    """Remembered by content, so that tagging on the map does not have it laid out again."""
    return lay_out(widen(np.frombuffer(codes, np.float16).reshape(-1, CODE_SIZE)))
