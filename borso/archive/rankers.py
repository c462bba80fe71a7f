"""Turning a query into a function that ranks: by the default ranking, or exactly by a metric."""

from collections.abc import Callable
from functools import partial
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from borso.archive.archive import Archive
from borso.archive.descriptors import Descriptor, encoder_of
from borso.archive.encodings import load_details, stored_encoding, vector_chunks
from borso.archive.paging import batched
from borso.archive.pictures import picture_of, query_preview, stored_preview
from borso.archive.query import Query
from borso.archive.scope import Scope
from borso.arrays import Floats, Ids
from borso.descriptors.contract import Encoding, TextEncoder
from borso.descriptors.gaussian import symmetric_kl
from borso.imaging.previews import Preview
from borso.search import exact, ranking, shortlists
from borso.search.index import Selection

Ranked = tuple[Ids, NDArray[Any]]
"""Ids, best first, and their scores."""
Ranker = Callable[[Selection, int], Ranked]
"""Gives that many of a selection's best. Whatever is costly in the query has been done once."""

_SKL_BATCH = 256
_CACHE_BYTES = 4 << 20  # vectors are scored while they are still in the processor's cache


def ranker(archive: Archive, scope: Scope, descriptor: Descriptor, query: Query) -> Ranker:
    visible = scope.unfiltered()
    given = [query.picture] if isinstance(query.picture, int) and not query.region else []
    with archive.database.read() as connection:
        liked, disliked = (
            [stored_encoding(connection, descriptor, id_, visible) for id_ in dict.fromkeys(ids)]
            for ids in ([*given, *query.like], query.unlike)
        )
    if query.picture is not None and not given:
        pixels = pictured(archive, visible, query).pixels
        liked.insert(0, encoder_of(archive, descriptor).encode(pixels))
    words = None
    if query.text.strip():
        words = cast(TextEncoder, encoder_of(archive, descriptor)).encode_text([query.text])[0]
    if query.metric == "skl":
        return partial(_by_skl, archive, descriptor, query, liked[0])
    if words is not None and not liked and not disliked:
        return partial(_by_metric, archive, descriptor, query, words)
    if query.metric:
        return partial(_by_metric, archive, descriptor, query, liked[0].vector)
    return partial(_by_default, words, liked, disliked)


def pictured(archive: Archive, scope: Scope, query: Query) -> Preview:
    """The pixels of the query's picture, or of its region."""
    assert query.picture is not None
    if isinstance(query.picture, int):
        return stored_preview(archive, picture_of(archive, scope, query.picture), query.region)
    return query_preview(archive, query.picture, query.region)


def _by_default(
    words: Floats | None,
    liked: list[Encoding],
    disliked: list[Encoding],
    selection: Selection,
    count: int,
) -> Ranked:
    vectors = np.stack([encoding.vector for encoding in liked + disliked])
    likes, dislikes = np.split(selection.index.projection.encode(vectors)[0], [len(liked)])
    if words is None:
        return ranking.by_examples(selection, likes, dislikes, count)
    return ranking.by_words_and_examples(selection, words, likes, dislikes, count)


def _by_metric(
    archive: Archive,
    descriptor: Descriptor,
    query: Query,
    vector: NDArray[Any],
    selection: Selection,
    count: int,
) -> Ranked:
    metric: exact.Metric = "l2" if query.metric == "l2" else "cosine"
    usual = shortlists.shortlist_size(selection.size, count, len(vector))
    size = max(count, query.shortlist or usual)
    if query.text.strip():
        shortlist = shortlists.near_words(selection, vector, size)
    else:
        shortlist = shortlists.near_picture(selection, vector, metric, size)
    chunks = vector_chunks(archive, descriptor, np.sort(shortlist), _CACHE_BYTES)
    return _best([(ids, exact.similarities(rows, vector, metric)) for ids, rows in chunks], count)


def _by_skl(
    archive: Archive,
    descriptor: Descriptor,
    query: Query,
    example: Encoding,
    selection: Selection,
    count: int,
) -> Ranked:
    size = max(count, query.shortlist or shortlists.SKL_SHORTLIST)
    shortlist = shortlists.near_picture(selection, example.vector, "l2", size)
    parts = []
    for batch in batched(np.sort(shortlist), _SKL_BATCH):
        with archive.database.read() as connection:
            details = load_details(connection, descriptor, batch)
        if details:
            divergences = symmetric_kl(example.detail, list(details.values()))
            parts.append((np.fromiter(details, np.int64), 0.0 - divergences))
    return _best(parts, count)


def _best(parts: list[Ranked], count: int) -> Ranked:
    ids = np.concatenate([np.empty(0, np.int64), *(part[0] for part in parts)])
    scores = np.concatenate([np.empty(0), *(part[1] for part in parts)])
    order = exact.best(scores, count)
    return ids[order], scores[order]
