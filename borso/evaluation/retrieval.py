"""Every image queries the others. Relevant means that they share a label."""

from dataclasses import dataclass

import numpy as np

from borso.arrays import Ids, Mask
from borso.concepts.quality import average_precision
from borso.evaluation.dataset import Dataset, evenly, sorted_by_concept
from borso.evaluation.describer import Encoded
from borso.evaluation.scoring import closeness, indexed
from borso.search import shortlists
from borso.search.exact import best

MOST_QUERIES = 2000
DEPTHS = (1, 5, 10, 20)
RECALL_DEPTH = 10
SHOWN = 7
_EXAMPLES = 6
_RECALL_QUERIES = 200


@dataclass(frozen=True)
class Example:
    query: str
    results: list[str]
    relevant: list[bool]


@dataclass(frozen=True)
class Retrieval:
    descriptor: str
    size: int | None
    metric: str
    queries: int
    mean_average_precision: float
    standard_error: float
    precision_at: dict[int, float]
    examples: list[Example]
    """From the best query to the worst, at even steps."""


@dataclass(frozen=True)
class IndexRecall:
    descriptor: str
    size: int | None
    queries: int
    shortlist: int
    recall: float
    """The share of the exact ten best by cosine that a search returns."""


@dataclass(frozen=True)
class Relevance:
    queries: Ids
    judged: Mask
    """(queries, images): whether it is known if the image has one of the query's labels."""
    relevant: Mask

    @classmethod
    def of(cls, dataset: Dataset) -> "Relevance":
        yes = (dataset.labels > 0).astype(np.float32)
        tagged = sorted_by_concept(dataset, np.flatnonzero(yes.any(axis=1)))
        queries = np.sort(evenly(tagged, MOST_QUERIES))
        others = dataset.records[queries, None] != dataset.records
        relevant = others & (yes[queries] @ yes.T > 0)
        judged = others & (yes[queries] @ dataset.judged.T > 0)
        telling = relevant.any(axis=1) & (judged & ~relevant).any(axis=1)
        return cls(queries[telling], judged[telling], relevant[telling])


def retrieve(dataset: Dataset, relevance: Relevance, encoded: Encoded, metric: str) -> Retrieval:
    queries = relevance.queries
    scores = closeness(encoded, metric, queries, np.arange(len(dataset)), dataset.records)
    averages, firsts = np.empty(len(queries)), []
    for row, judged in enumerate(map(np.flatnonzero, relevance.judged)):
        averages[row] = average_precision(scores[row, judged], relevance.relevant[row, judged])
        firsts.append(judged[best(scores[row, judged], max(DEPTHS))])
    hits = [relevant[first] for relevant, first in zip(relevance.relevant, firsts, strict=True)]
    examples = [
        Example(
            dataset.items[queries[row]].name,
            [dataset.items[at].name for at in firsts[row][:SHOWN]],
            hits[row][:SHOWN].tolist(),
        )
        for row in evenly(best(averages, len(averages)), _EXAMPLES)
    ]
    return Retrieval(
        encoded.method.descriptor,
        encoded.method.size,
        metric,
        len(queries),
        float(averages.mean()),
        float(averages.std() / np.sqrt(max(len(queries) - 1, 1))),
        {depth: float(np.mean([hit[:depth].mean() for hit in hits])) for depth in DEPTHS},
        examples,
    )


def index_recall(encoded: Encoded) -> IndexRecall:
    """A search scores its shortlist exactly, so it misses only what the shortlist lacks."""
    everything = np.arange(len(encoded.vectors))
    queries = evenly(everything, _RECALL_QUERIES)
    selection = indexed(encoded.vectors, everything)
    depth = min(RECALL_DEPTH, len(everything) - 1)
    usual = shortlists.shortlist_size(selection.size, depth, encoded.vectors.shape[1])
    size = min(usual, len(everything) - 1)
    exact = closeness(encoded, "cosine", queries, everything, everything)
    found = []
    for query, scores in zip(queries, exact, strict=True):
        others = selection.without(query[None])
        shortlist = shortlists.near_picture(others, encoded.vectors[query], "cosine", size)
        least = scores[best(scores, depth)[-1]]  # by score, since copies tie
        found.append(min((scores[shortlist] >= least).sum(), depth) / depth)
    method = encoded.method
    return IndexRecall(method.descriptor, method.size, len(queries), size, float(np.mean(found)))
