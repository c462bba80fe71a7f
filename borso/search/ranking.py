"""The default ranking: centred, slightly whitened codes, and diffusion among the nearest.

The pool that is diffused over has one size, whatever the archive's size and however many results
are wanted. So the time is bounded, and every page is a slice of the same list.
"""

import numpy as np

from borso.arrays import Floats, Ids
from borso.search.diffusion import Graph
from borso.search.exact import TINY, best, lengths, unit
from borso.search.index import Scan, Selection
from borso.search.projection import AXES, Projection, toward

POOL = 1000

_LEADING_AXES = 128  # the rest cost time, and add more noise than meaning to the neighbours
_WHITENING = 0.25
_SEEDED_NEIGHBOURS = 3
_DIFFUSION_WEIGHT = 2.5
_DISLIKE_WEIGHT = 0.4
_COPY_COSINE = 0.9


def by_examples(
    selection: Selection, liked: Floats, disliked: Floats, count: int
) -> tuple[Ids, Floats]:
    """The best `count` ids and their falling scores. Examples are codes; at least one is liked."""
    index = selection.index
    pool = nearest(selection, liked.mean(axis=0), POOL)[0]
    if not len(pool):
        return pool, np.empty(0, np.float32)
    codes = np.concatenate([liked, disliked, index.codes(pool)])
    points = _points(index.projection, codes, _LEADING_AXES)
    graph = Graph.of(points)
    likeness = _likeness(graph, points, points[: len(liked)])
    blend = _blend(points, likeness)
    if len(disliked):
        dislike = _likeness(graph, points, points[len(liked) : len(liked) + len(disliked)])
        blend -= _DISLIKE_WEIGHT * _blend(points, dislike)
    scores = (blend[-len(pool) :] / (1 + _DIFFUSION_WEIGHT)).astype(np.float32)
    if len(liked) == 1 and not len(disliked):
        scores = _with_copies_first(index.projection, codes, scores)
    order = best(scores, count)
    if count <= POOL or len(pool) < POOL:
        return pool[order], scores[order]
    neighbourhood = np.average(codes, axis=0, weights=likeness + TINY)
    rest, cosines = nearest(selection.without(pool), neighbourhood, count - POOL)
    lower = scores.min() - (1 - cosines) / np.float32(1 + _DIFFUSION_WEIGHT)
    return np.concatenate([pool[order], rest]), np.concatenate([scores[order], lower])


def by_words_and_examples(
    selection: Selection, words: Floats, liked: Floats, disliked: Floats, count: int
) -> tuple[Ids, Floats]:
    """The words and the liked examples have an equal say; diffusion would drown the words.

    Each is a direction among the codes, scaled so that the archive's images vary along it by 1.
    """
    projection = selection.index.projection
    examples = (unit(codes[:, :AXES]).sum(axis=0) for codes in (liked, disliked))
    directions = np.stack([projection.linear(words)[0][:AXES], *examples])
    directions /= np.maximum(lengths(directions * projection.spreads), TINY)[:, None]
    probe = unit(np.append(np.array([1, 1, -_DISLIKE_WEIGHT]) @ directions, 0))
    scan = selection.scan(probe, budget=selection.size)
    return _best_cosines(scan, scan.products, count)


def nearest(
    selection: Selection, code: Floats, count: int, budget: int | None = None
) -> tuple[Ids, Floats]:
    """By the cosine between offsets from the mean."""
    scan = selection.scan(toward(code), budget)
    along = (scan.products + scan.squares / 2) / np.maximum(lengths(code[:AXES]), TINY)
    return _best_cosines(scan, along.astype(np.float32), count)


def _best_cosines(scan: Scan, along: Floats, count: int) -> tuple[Ids, Floats]:
    cosines: Floats = np.clip(along / np.maximum(np.sqrt(scan.squares), TINY), -1, 1)
    order = best(cosines, count)
    return scan.ids[order], cosines[order]


def _points(projection: Projection, codes: Floats, axes: int) -> Floats:
    return unit(codes[:, :axes] / (projection.spreads[:axes] + TINY) ** _WHITENING)


def _likeness(graph: Graph, points: Floats, examples: Floats) -> Floats:
    """From 0 to 1 for each point.

    An example's nearest few are seeded too, so that one that is nobody's neighbour still spreads.
    """
    seeds = np.zeros(len(points), np.float32)
    for cosines in examples @ points.T:
        near = best(cosines, 1 + _SEEDED_NEIGHBOURS)
        seeds[near] += np.maximum(cosines[near], 0) ** 3
    settled = graph.diffuse(seeds)
    settled /= max(settled.max(), TINY)
    return settled


def _blend(points: Floats, likeness: Floats) -> Floats:
    """The cosine with the middle of what diffusion reached orders what it hardly reached."""
    blend: Floats = points @ unit(likeness @ points) + _DIFFUSION_WEIGHT * np.cbrt(likeness)
    return blend


def _with_copies_first(projection: Projection, codes: Floats, scores: Floats) -> Floats:
    """Diffusion favours the middle of a cluster; the picture itself must not lose to that.

    `codes` are the query's and then the pool's. The nearest image is raised even if it is no copy:
    it may be the work that the query is a photograph of.
    """
    points = _points(projection, codes, AXES)
    # Distances tell pictures apart where cosines cannot: along a tiny archive's few axes.
    gaps = lengths(codes[1:] - codes[0]) / max(np.sqrt(codes[0, AXES]), np.float32(1e-3))
    cosines = np.minimum(np.where(gaps < 0.01, 1, points[1:] @ points[0]), 1 - gaps / 10)
    first = np.union1d(np.flatnonzero(cosines >= _COPY_COSINE), cosines.argmax())
    top = min(scores.max(), np.float32(0.99))
    raised: Floats = np.minimum(scores, top)
    raised[first] = top + (1 - top) * np.clip(cosines[first], 0.01, 1) ** 2
    return raised
