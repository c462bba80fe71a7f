"""Choosing the images to train on, so that a million cost no more than ten thousand."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from borso.archive.concept_names import decided_ids
from borso.arrays import Ids
from borso.catalog.columns import among
from borso.catalog.concept_tables import decisions
from borso.catalog.tables import images
from borso.concepts.evidence import Labels, Reals
from borso.search.sampling import steady_lots

MOST_DECIDED = 10_000
MOST_AT_RANDOM = 2_000
_MOST_VIEWS = 12  # a record of more images may be a volume, whose pages are pictures of their own

Decided = dict[tuple[int, bool], Ids]
"""The sorted ids of images, by concept id and answer."""


@dataclass(frozen=True)
class TrainingSet:
    ids: Ids
    labels: Labels
    records: NDArray[Any]
    represents: Reals


def decided_images(connection: sa.Connection, concept_ids: Iterable[int], encoded: Ids) -> Decided:
    decided = {}
    for concept_id, present in product(concept_ids, (True, False)):
        ids = decided_ids(connection, concept_id, decisions.c.present == present)
        if len(ids := ids[contains(encoded, ids)]):
            decided[concept_id, present] = ids
    return decided


def contains(ascending: Ids, ids: Ids) -> NDArray[np.bool_]:
    """`np.isin` in a time that hardly depends on the length of `ascending`."""
    found: NDArray[np.bool_] = ascending.searchsorted(ids, "right") > ascending.searchsorted(ids)
    return found


def draw(encoded: Ids, decided: Decided) -> tuple[Ids, Reals]:
    """Sorted ids, and how many images each stands for.

    Each concept's yeses, and its noes, get an equal quota, so rare ones are all taken.
    """
    chances = np.full(len(encoded), min(1, MOST_AT_RANDOM / max(len(encoded), 1)))
    places = [encoded.searchsorted(ids) for ids in decided.values()]

    def with_quota(quota: float) -> Reals:
        raised = np.zeros(len(encoded))
        for rows in places:
            raised[rows] = np.maximum(raised[rows], min(1, quota / len(rows)))
        return raised

    quota = float(MOST_DECIDED)
    while (raised := with_quota(quota)).sum() > MOST_DECIDED:
        quota *= min(0.9, MOST_DECIDED / raised.sum())
    chances = np.maximum(chances, raised)
    taken = steady_lots(encoded) < chances
    return encoded[taken], 1 / chances[taken]


def training_set(
    connection: sa.Connection,
    encoded: Ids,
    decided: Decided,
    concept_ids: Sequence[int],
    fewest: int,
) -> TrainingSet:
    """For these concepts, each of which should have `fewest` examples on distinct records."""
    column_of = {concept_id: column for column, concept_id in enumerate(concept_ids)}
    own = {key: ids for key, ids in decided.items() if key[0] in column_of}
    ids, represents = draw(encoded, own)
    labels = np.zeros((len(ids), len(concept_ids)), np.int8)
    for (concept_id, present), members in own.items():
        labels[contains(members, ids), column_of[concept_id]] = 1 if present else -1

    query = sa.select(*images.c["id", "picture_id", "record_id", "parent_id"])
    rows = {row.id: row for row in connection.execute(query.where(among(images.c.id, ids)))}
    pictures = np.array([rows[id_].picture_id for id_ in ids.tolist()])
    # Negative for an image without a record. A region then stays with its page.
    records = np.array([rows[i].record_id or -(rows[i].parent_id or i) for i in ids.tolist()])
    for yes in labels.T > 0:
        if len(few := np.unique(records[yes])) < fewest:
            for record in few:
                if len(members := np.flatnonzero(records == record)) > _MOST_VIEWS:
                    records[members] = -ids[members]
    return TrainingSet(ids, labels, joined_groups(records, pictures), represents)


def joined_groups(records: Ids, pictures: Ids) -> NDArray[Any]:
    """Number the groups of images that share a record or a picture."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    count = len(records)
    firsts = []
    for keys in (records, pictures):
        _, first, which = np.unique(keys, return_index=True, return_inverse=True)
        firsts.append(first[which])
    links = coo_array((np.ones(count), tuple(firsts)), shape=(count, count))
    return np.asarray(connected_components(links, directed=False)[1][firsts[0]])
