"""Searching the archive by picture, by words or by examples."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import sqlalchemy as sa

from borso.archive import indexes, same_picture
from borso.archive.archive import Archive
from borso.archive.images import Image, load_images
from borso.archive.query import MOST_RESULTS, Metric, Query, descriptor_for
from borso.archive.rankers import pictured, ranker
from borso.archive.review import suggested_ids
from borso.archive.scope import Scope
from borso.arrays import Ids
from borso.catalog.columns import among
from borso.catalog.tables import images
from borso.errors import Forbidden
from borso.imaging.source import Box

Hit = tuple[int, dict[str, Any]]
"""An image's id, and what its result adds to the image."""

_GROUPING_GROWTH = 4
_MOST_RANKED = 50_000


@dataclass(frozen=True)
class Result(Image):
    score: float
    """Higher is closer. Scores compare within one search only."""


@dataclass(frozen=True)
class SameResult(Result):
    inliers: int
    """How many keypoints agree on one view of the work; it is also the score."""
    mirrored: bool
    region: Box
    """What matched, in this image's upright original."""
    query_region: Box


@dataclass(frozen=True)
class Results:
    descriptor: str
    metric: Metric | None
    results: list[SameResult | Result]
    next_offset: int | None
    """The `offset` of the following page; null on the last."""


def search(archive: Archive, scope: Scope, query: Query) -> Results:
    """A page of the scope's images, best first."""
    scored = max(query.shortlist or 0, query.offset + query.limit) if query.metric else 0
    if scope.for_visitor and scored > MOST_RESULTS:
        raise Forbidden(f"Scoring over {MOST_RESULTS:,} images by a metric needs a key.")
    among_ids = None
    if query.suggested is not None:
        among_ids = suggested_ids(archive, scope, query.suggested, query.min_probability)
    with archive.database.read() as connection:
        descriptor = descriptor_for(archive, connection, query)
        left_out = _left_out(connection, scope, query)
    if query.match == "same":
        matches = list(_same(archive, scope, query, among_ids, left_out))
        page = _page(archive, scope, query, lambda count: matches[:count], SameResult)
        return Results(descriptor.name, None, *page)
    rank = ranker(archive, scope, descriptor, query)
    selection = indexes.select(archive, descriptor, scope, among_ids).without(left_out)

    def hits(count: int) -> list[Hit]:
        if not selection.size:
            return []
        ids, scores = rank(selection, count)
        return [(i, {"score": s}) for i, s in zip(ids.tolist(), scores.tolist(), strict=True)]

    return Results(descriptor.name, query.metric, *_page(archive, scope, query, hits, Result))


def _same(
    archive: Archive, scope: Scope, query: Query, among_ids: Ids | None, left_out: Ids
) -> Iterator[Hit]:
    preview = pictured(archive, scope.unfiltered(), query)
    x, y = (max(0, start) for start in query.region[:2]) if query.region else (0, 0)
    box = x, y, preview.width, preview.height
    for match in same_picture.find_same(archive, scope, preview.pixels, box, among_ids, left_out):
        fields = asdict(match)
        yield fields.pop("image_id"), {"score": match.inliers, **fields}


def _left_out(connection: sa.Connection, scope: Scope, query: Query) -> Ids:
    """The examples themselves and, unless they are asked for, the picture's other views."""
    ids = [*query.like, *query.unlike]
    if isinstance(query.picture, int):
        ids.append(query.picture)
        if not query.own_views and scope.record is None:
            record = sa.select(images.c.record_id).where(images.c.id == query.picture)
            views = images.c.record_id == record.correlate(None).scalar_subquery()
            ids += connection.scalars(sa.select(images.c.id).where(views))
    return np.array(ids, np.int64)


def _page(
    archive: Archive,
    scope: Scope,
    query: Query,
    hits: Callable[[int], list[Hit]],
    kind: type[Result],
) -> tuple[list[Result], int | None]:
    end = query.offset + query.limit
    found = _one_per_record(archive, hits, end + 1) if query.group else hits(end + 1)
    shown = dict(found[query.offset : end])
    with archive.database.read() as connection:  # which also drops what has just been deleted
        loaded = load_images(connection, archive, scope, shown)
    results = [kind(**vars(image), **shown[image.id]) for image in loaded]
    return results, end if len(found) > end else None


def _one_per_record(archive: Archive, hits: Callable[[int], list[Hit]], wanted: int) -> list[Hit]:
    """Each record's best view. More are ranked until there are enough records."""
    count = wanted
    while True:
        count = min(count * _GROUPING_GROWTH, _MOST_RANKED)
        found = hits(count)
        query = sa.select(images.c.id, images.c.record_id).where(
            among(images.c.id, (image_id for image_id, _ in found))
        )
        with archive.database.read() as connection:
            records: dict[int, int | None] = dict(connection.execute(query).all())
        firsts: dict[int, Hit] = {}
        for hit in found:
            firsts.setdefault(records.get(hit[0]) or -hit[0], hit)
        if len(firsts) >= wanted or len(found) < count or count == _MOST_RANKED:
            return list(firsts.values())
