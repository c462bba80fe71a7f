"""A concept's undecided images, in the order in which a curator should see them.

Up to a few thousand are all scored exactly. Of more, the index gives rough scores, which cut them
into tiers; each tier is scored exactly when its turn comes. A cursor holds the model, the tier's
bounds and the last place within it, so neither answers nor retraining disturb the paging.
"""

from contextlib import suppress
from dataclasses import astuple, dataclass, replace
from functools import cached_property

import numpy as np
import sqlalchemy as sa

from borso.archive import indexes
from borso.archive.archive import Archive
from borso.archive.concept_names import decided_ids, live_concept
from borso.archive.concepts import get_concept
from borso.archive.images import Image, load_images
from borso.archive.models import REVIEW_HOLD, Basis, open_model
from borso.archive.paging import cursor_numbers
from borso.archive.scope import Scope
from borso.archive.suggestions import open_part, stored_probabilities
from borso.arrays import Floats, Ids
from borso.catalog.columns import among, now
from borso.catalog.concept_tables import decisions, models
from borso.concepts import queues
from borso.concepts.evidence import Reals
from borso.concepts.quality import LIKELY
from borso.concepts.queues import Order
from borso.errors import Conflict, Forbidden, Unavailable

EXACT_BYTES = 300 * 2**20
MOST_EXACT = 20_000
TIER = 1000


@dataclass(frozen=True)
class Suggestion(Image):
    probability: float


@dataclass(frozen=True)
class Queue:
    items: list[Suggestion]
    next: str | None
    model: int
    descriptor: str
    basis: Basis
    undecided: int
    remaining: int
    """The matches that the model expects among the undecided images. It cannot count kinds of
    match that it has not been shown, so there may be ten times as many."""


@dataclass(frozen=True)
class _Cursor:
    model: int
    pivot: int
    """The rough score from which the tiers spread."""
    start: int = 0
    end: int = 0
    """The tier holds the distances from the pivot in [start, end); 0 until it has been cut."""
    place: int = 0
    image: int = 0


class _Candidates:
    """The images of a scope on which nobody has decided a concept, by falling rough score."""

    def __init__(
        self, archive: Archive, scope: Scope, which: int | str, version: int | None
    ) -> None:
        if scope.for_visitor:
            raise Forbidden("Suggestions need a key.")
        with archive.database.read() as connection:
            concept = live_concept(connection, which)
            model = open_model(archive, connection, version=version)
            decided = decided_ids(connection, concept.id)
        if model is None or concept.id not in model.columns:
            if version is not None:
                raise Conflict("This queue's model is no longer kept. Ask again without a cursor.")
            needs = get_concept(archive, concept.id).needs or "Try again."
            raise Conflict(f"There are no suggestions for {concept.name!r} yet. {needs}")
        self.archive, self.model, self.column = archive, model, model.columns[concept.id]
        self.classifier = open_part(archive, model, self.column.part).classifier
        weights = self.classifier.weights[self.column.number]
        ids, scores = indexes.linear_scores(archive, model.descriptor, weights, scope)
        undecided = ~np.isin(ids, decided)
        ids, rough = ids[undecided], queues.rough_keys(scores[undecided], ids[undecided])
        order = np.argsort(-rough)
        self.ids, self.rough = ids[order], rough[order]
        self.exact_count = max(TIER, min(MOST_EXACT, EXACT_BYTES // (2 * len(weights))))
        self.are_few = len(ids) <= self.exact_count

    def chances(self, ids: Ids) -> Floats:
        found = stored_probabilities(self.archive, self.model, self.column.part, ids)
        return np.nan_to_num(found[:, self.column.number])

    @cached_property
    def probes(self) -> tuple[Ids, Reals, Floats]:
        """Some ranks, how many images each stands for, and their exact probabilities."""
        ranks, widths = queues.probe_ranks(len(self.ids), everything=self.are_few)
        return ranks, widths, self.chances(self.ids[ranks])

    def count_from(self, probability: float) -> int:
        _, widths, chances = self.probes
        return round(float(widths @ (chances >= probability)))

    def remaining(self) -> int:
        ranks, widths, chances = self.probes
        ids = self.ids[ranks]
        query = sa.select(decisions.c.image_id).where(among(decisions.c.image_id, ids))
        with self.archive.database.read() as connection:
            tagged = np.isin(ids, list(connection.scalars(query.where(decisions.c.present))))
        share = self.classifier.calibration.tagged_share[self.column.number]
        return round(float(widths @ queues.missed_chances(chances, share * tagged)))


def review_queue(
    archive: Archive,
    scope: Scope,
    concept: int | str,
    *,
    order: Order = "likely",
    limit: int = 50,
    cursor: str | None = None,
) -> Queue:
    at = _Cursor(*cursor_numbers(cursor, 6)) if cursor else None
    found = _Candidates(archive, scope, concept, at.model if at else None)
    shown, following = _page(found, order, at or _first_cursor(found, order), limit)
    model = found.model.row
    if following and (not model.reviewed_at or now() - model.reviewed_at > REVIEW_HOLD / 10):
        with suppress(Unavailable), archive.database.write() as connection:
            held = models.update().where(models.c.id == model.id).values(reviewed_at=now())
            connection.execute(held)
    with archive.database.read() as connection:
        images = load_images(connection, archive, scope, shown)
    return Queue(
        [Suggestion(**vars(image), probability=shown[image.id]) for image in images],
        "-".join(map(str, astuple(following))) if following else None,
        model.id,
        model.descriptor,
        found.column.learnt.basis,
        len(found.ids),
        found.remaining(),
    )


def _first_cursor(found: _Candidates, order: Order) -> _Cursor:
    if found.are_few:
        return _Cursor(found.model.row.id, 0, 0, queues.BEYOND)
    if order == "likely":
        return _Cursor(found.model.row.id, queues.BEYOND - 1)
    doubtful = min(found.count_from(LIKELY), len(found.ids) - 1)
    return _Cursor(found.model.row.id, int(found.rough[doubtful]))


def _page(
    found: _Candidates, order: Order, at: _Cursor, limit: int
) -> tuple[dict[int, float], _Cursor | None]:
    """Probabilities by image id, in order, and the next page's cursor."""
    distances = np.abs(found.rough - at.pivot)
    shown: dict[int, float] = {}
    last = at
    while len(ahead := distances[distances >= at.start]):
        if at.end <= at.start:
            end = np.partition(ahead, TIER)[TIER] + 1 if len(ahead) > TIER else queues.BEYOND
            at = replace(at, end=int(end))
        ids = found.ids[(distances >= at.start) & (distances < at.end)]
        if len(ids) > 4 * found.exact_count:
            raise Conflict("The archive has outgrown this cursor. Ask again without it.")
        chances = found.chances(ids)
        places = queues.places(chances, order)
        later = np.flatnonzero((places > at.place) | ((places == at.place) & (ids > at.image)))
        for row in later[np.lexsort((ids[later], places[later]))]:
            if len(shown) == limit:
                return shown, last
            shown[int(ids[row])] = float(chances[row])
            last = replace(at, place=int(places[row]), image=int(ids[row]))
        at = _Cursor(at.model, at.pivot, at.end)
    return shown, None


def suggested_ids(
    archive: Archive, scope: Scope, concept: str, min_probability: float = LIKELY
) -> Ids:
    """The scope's undecided images that are at least so likely to show the concept, sorted."""
    found = _Candidates(archive, scope, concept, None)
    # Where they are too many to score, those far above the threshold are taken on the index's word.
    sure = (
        0 if found.are_few else max(0, found.count_from(min_probability) - found.exact_count // 2)
    )
    scored = found.ids[sure : sure + found.exact_count]
    likely = scored[found.chances(scored) >= min_probability]
    return np.sort(np.concatenate([found.ids[:sure], likely]))
