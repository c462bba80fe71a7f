"""How close each query is to each image of a gallery, by every metric."""

from collections.abc import Sequence

import numpy as np

from borso.arrays import Floats, Halves, Ids
from borso.descriptors import bovw
from borso.descriptors.gaussian import symmetric_kl
from borso.evaluation.describer import Encoded
from borso.evaluation.methods import Method
from borso.search import ranking
from borso.search.exact import unit, widen
from borso.search.index import Index, Selection
from borso.search.projection import fit, sample_size
from borso.search.sampling import varied_sample
from borso.search.snapshot import Rows, Snapshot

METRICS = ("default", "cosine", "l2", "skl", "intersection")
QUICK_METRICS = ("default", "cosine", "l2", "intersection")


def metrics_for(method: Method, wanted: Sequence[str]) -> list[str]:
    applies = {"skl": method.kind == "gaussian", "intersection": method.pooling == "bovw"}
    return [metric for metric in wanted if applies.get(metric, method.kind != "local")]


def indexed(vectors: Halves, gallery: Ids) -> Selection:
    """The service's index of the gallery, with positions for ids."""
    rows = vectors[gallery]
    size = sample_size(rows.shape[1])
    projection = fit(rows[varied_sample(rows, size)] if len(rows) > size else rows)
    snapshot = Snapshot.divide(projection, Rows.encode(projection, gallery, rows))
    return Index.of(snapshot).within(None)


def closeness(encoded: Encoded, metric: str, queries: Ids, gallery: Ids, records: Ids) -> Floats:
    """(queries, gallery), higher is closer; -inf for the query itself and its record's views."""
    vectors = encoded.vectors
    if metric == "default":
        scores = _by_default(vectors, queries, gallery, records)
    elif metric == "cosine":
        scores = unit(vectors[queries]) @ unit(vectors[gallery]).T
    elif metric == "l2":
        scores = -squared_distances(widen(vectors[queries]), widen(vectors[gallery]))
    elif metric == "skl":
        scores = -_divergences(encoded.details, queries, gallery)
    else:
        shares = widen(vectors) ** 2
        scores = bovw.intersections(shares[queries], shares[gallery]).astype(np.float32)
    scores[records[queries, None] == records[gallery]] = -np.inf
    return scores


def squared_distances(these: Floats, those: Floats) -> Floats:
    middle = those.mean(axis=0)  # far from the origin, float32 would lose the differences
    these, those = these - middle, those - middle
    squares: Floats = np.vecdot(these, these)[:, None] + np.vecdot(those, those)
    squares -= 2 * (these @ those.T)
    return squares


def _by_default(vectors: Halves, queries: Ids, gallery: Ids, records: Ids) -> Floats:
    selection = indexed(vectors, gallery)
    codes = selection.index.projection.encode(vectors[queries])[0]
    scores = np.full((len(queries), len(vectors)), -len(vectors), np.float32)
    for row, query, code in zip(scores, queries, codes, strict=True):
        others = selection.without(np.flatnonzero(records == records[query]))
        ids, _ = ranking.by_examples(others, code[None], codes[:0], len(gallery))
        row[ids] = -np.arange(len(ids))
    return scores[:, gallery]


def _divergences(details: Sequence[bytes], queries: Ids, gallery: Ids) -> Floats:
    """Each pair once, since the divergence is symmetric."""
    table = np.full((len(queries), len(details)), np.nan, np.float32)
    for row, query in enumerate(queries):
        table[row, queries[:row]] = table[:row, query]
        unknown = gallery[np.isnan(table[row, gallery])]
        table[row, unknown] = symmetric_kl(details[query], [details[at] for at in unknown])
    return table[:, gallery]
