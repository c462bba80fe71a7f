"""Whether a query's first result is the work that it shows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from borso.archive.same_picture import verify_likeliest
from borso.descriptors import presets
from borso.descriptors.keypoints import KeypointEncoder, Keypoints, unpack_points
from borso.descriptors.presets import Recipe
from borso.evaluation.dataset import Dataset
from borso.evaluation.describer import Encoded
from borso.evaluation.retrieval import SHOWN, Example
from borso.evaluation.scoring import closeness
from borso.search.exact import best
from borso.search.geometry import Overlap, verify
from borso.search.keypoint_index import Candidate, KeypointIndex

_MISSES_SHOWN = 6


@dataclass(frozen=True)
class SamePicture:
    descriptor: str
    size: int | None
    metric: str
    queries: int
    """Those whose work is in the gallery."""
    accuracy: float
    strangers: int
    """The queries whose work is not."""
    false_matches: int | None
    """How many of them got a result. None for a ranking, which always has one."""
    examples: list[Example]
    """The first few misses."""


def has_answers(dataset: Dataset) -> bool:
    gallery = {item.name for item in dataset.items if item.matches is None}
    return any(gallery.intersection(item.matches or ()) for item in dataset.items)


def by_ranking(dataset: Dataset, encoded: Encoded, metric: str) -> SamePicture:
    queries, gallery = np.flatnonzero(dataset.is_query), np.flatnonzero(~dataset.is_query)
    scores = closeness(encoded, metric, queries, gallery, np.arange(len(dataset)))
    found = [gallery[best(row, SHOWN)].tolist() for row in scores]
    return _judge(dataset, encoded, metric, found)


def by_keypoints(dataset: Dataset, encoded: Encoded, recipe: Recipe) -> SamePicture:
    """As `match=same` searches."""
    encoder = cast(KeypointEncoder, presets.load(recipe))
    gallery = np.flatnonzero(~dataset.is_query)
    index = KeypointIndex.empty(encoder.vocabulary)
    index.add({at: unpack_points(encoded.details[at]) for at in gallery.tolist()})

    def matches(position: int) -> list[int]:
        query = Keypoints.unpack(encoded.details[position])
        mirrored = encoder.mirror(query)

        def check(candidate: Candidate) -> Overlap | None:
            image = Keypoints.unpack(encoded.details[candidate.picture_id])
            return verify(mirrored if candidate.mirrored else query, image)

        verified = verify_likeliest(index.candidates(query.points, mirrored.points, gallery), check)
        return sorted(verified, key=lambda at: (-verified[at][0].inliers, at))[:SHOWN]

    found = [matches(position) for position in np.flatnonzero(dataset.is_query).tolist()]
    return _judge(dataset, encoded, "inliers", found)


def _judge(
    dataset: Dataset, encoded: Encoded, metric: str, found: Sequence[Sequence[int]]
) -> SamePicture:
    queries = [item for item in dataset.items if item.matches is not None]
    gallery = {item.name for item in dataset.items if item.matches is None}
    answered, strangers = [], []
    for query, positions in zip(queries, found, strict=True):
        names = [dataset.items[at].name for at in positions]
        if not query.matches:
            strangers.append(bool(names))
        elif gallery.intersection(query.matches):
            answered.append(Example(query.name, names, [name in query.matches for name in names]))
    misses = [example for example in answered if not any(example.relevant[:1])]
    return SamePicture(
        encoded.method.descriptor,
        encoded.method.size,
        metric,
        len(answered),
        1 - len(misses) / len(answered),
        len(strangers),
        sum(strangers) if encoded.method.kind == "local" else None,
        misses[:_MISSES_SHOWN],
    )
