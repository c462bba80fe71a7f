"""The archive's concepts: listing, describing, renaming, merging and deleting them."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from borso.archive.archive import Archive
from borso.archive.concept_names import IS_LIVE, ensure_concept, live_concept, rename, retire
from borso.archive.history import BLANK, Outcome, State, current_states, record
from borso.archive.models import Basis, Column, open_model
from borso.catalog.concept_tables import concepts, decisions
from borso.catalog.tables import images
from borso.catalog.words import comparable
from borso.concepts.quality import Quality
from borso.errors import Conflict, InvalidInput

FEWEST_EXAMPLES = 3
LONGEST_DESCRIPTION = 10_000

_WEB_OR_URN = re.compile(r"(https?://|urn:)\S{1,2000}", re.IGNORECASE)


@dataclass(frozen=True)
class Concept:
    id: int
    name: str
    description: str
    authority: str | None
    """Its URI in a vocabulary such as the Getty AAT or Iconclass."""
    yes: int
    no: int
    basis: Basis | None
    """What its suggestions rest on; null while there are none."""
    needs: str | None
    """What it takes before it can be learnt from examples."""
    quality: Quality | None
    """Of the model in use, on held-out images."""


@dataclass(frozen=True)
class Merged(Outcome):
    conflicts: int
    """Images with a yes for one of the two concepts and a no for the other."""


def more_examples(have: int, *, distinct: bool = False) -> str:
    missing = FEWEST_EXAMPLES - have
    wanted = f"Tag at least {missing} more {'image' if missing == 1 else 'images'} with it."
    return f"{wanted} Copies and views of one record count once." if distinct else wanted


def list_concepts(archive: Archive, name: str | None = None) -> list[Concept]:
    """By name."""
    named = sa.true() if name is None else concepts.c.key == comparable(name)
    with archive.database.read() as connection:
        return _described(archive, connection, named)


def get_concept(archive: Archive, which: int | str) -> Concept:
    """By id or by name."""
    with archive.database.read() as connection:
        return _one(archive, connection, live_concept(connection, which).id)


def _one(archive: Archive, connection: sa.Connection, concept_id: int) -> Concept:
    return _described(archive, connection, concepts.c.id == concept_id)[0]


def _described(
    archive: Archive, connection: sa.Connection, which: sa.ColumnElement[bool]
) -> list[Concept]:
    chosen = concepts.select().where(IS_LIVE, which).order_by(concepts.c.key)
    kinds = decisions.c.concept_id, decisions.c.present
    tally = sa.select(*kinds, sa.func.count()).group_by(*kinds)
    tally = tally.where(decisions.c.concept_id.in_(sa.select(concepts.c.id).where(which)))
    counts = Counter({(id_, present): count for id_, present, count in connection.execute(tally)})
    # By subtraction, so that only the few deleted images are visited.
    trash = sa.select(images.c.id).where(images.c.deleted_at.is_not(None))
    for id_, present, count in connection.execute(tally.where(decisions.c.image_id.in_(trash))):
        counts[id_, present] -= count
    model = open_model(archive, connection)
    columns = model.columns if model else {}
    return [
        _concept(row, counts[row.id, True], counts[row.id, False], columns.get(row.id))
        for row in connection.execute(chosen)
    ]


def _concept(row: sa.Row[Any], yes: int, no: int, column: Column | None) -> Concept:
    basis, quality = (column.learnt.basis, column.learnt.quality) if column else (None, None)
    if basis == "examples":
        needs = None
    elif yes < FEWEST_EXAMPLES:
        needs = more_examples(yes)
    else:
        needs = row.needs or "It has enough examples, and will be learnt at the next training."
    return Concept(row.id, row.name, row.description, row.authority, yes, no, basis, needs, quality)


def create_concept(
    archive: Archive, name: str, *, description: str = "", authority: str | None = None
) -> Concept:
    with archive.database.write() as connection:
        taken = sa.select(concepts.c.name).where(concepts.c.key == comparable(name), IS_LIVE)
        if holder := connection.scalar(taken):
            raise Conflict(f"There is already a concept {holder!r}.")
        concept_id = ensure_concept(connection, name)
        describe_concept(connection, concept_id, description=description, authority=authority)
    return get_concept(archive, concept_id)


def edit_concept(
    archive: Archive, which: int | str, *, name: str | None = None, **fields: Any
) -> Concept:
    """`fields` are those of `describe_concept`. Imports that use the old name follow the new."""
    with archive.database.write() as connection:
        concept = live_concept(connection, which)
        if name is not None:
            rename(connection, concept, name)
        standing = {"description": concept.description, "authority": concept.authority}
        describe_concept(connection, concept.id, **standing | fields)
    return get_concept(archive, concept.id)


def describe_concept(
    connection: sa.Connection, concept_id: int, *, description: str | None, authority: str | None
) -> None:
    authority = (authority or "").strip() or None
    if authority and not _WEB_OR_URN.fullmatch(authority):
        example = "http://vocab.getty.edu/aat/300010957"
        raise InvalidInput(f"An authority must be a web address or a URN, such as {example}.")
    if len(description or "") > LONGEST_DESCRIPTION:
        raise InvalidInput(f"A description may have at most {LONGEST_DESCRIPTION:,} characters.")
    chosen = concepts.update().where(concepts.c.id == concept_id)
    connection.execute(chosen.values(description=description or "", authority=authority))


def delete_concept(archive: Archive, which: int | str, *, author: str) -> Outcome:
    """Its decisions stay in the history, and undoing the change brings everything back."""
    with archive.database.write() as connection:
        concept = live_concept(connection, which)
        emptied = dict.fromkeys(current_states(connection, concept_ids=[concept.id]), BLANK)
        retire(connection, concept.id)
        return record(connection, "delete", author, emptied, concept.id)


def merge_concepts(archive: Archive, which: int | str, into: int | str, *, author: str) -> Merged:
    """Where both have a decision, a curator's beats an import's, and otherwise the later stays."""
    with archive.database.write() as connection:
        source, target = live_concept(connection, which), live_concept(connection, into)
        if source.id == target.id:
            raise InvalidInput("A concept cannot be merged into itself.")
        moving = current_states(connection, concept_ids=[source.id])
        standing = current_states(connection, concept_ids=[target.id])
        states, conflicts = dict.fromkeys(moving, BLANK), 0
        for (image_id, _), state in moving.items():
            other = standing.get((image_id, target.id))
            conflicts += other is not None and {state.present, other.present} == {True, False}
            if other is None or _weight(state) > _weight(other):
                states[image_id, target.id] = state
        retire(connection, source.id, target.id)
        describe_concept(
            connection,
            target.id,
            description=target.description or source.description,
            authority=target.authority or source.authority,
        )
        outcome = record(connection, "merge", author, states, source.id)
    return Merged(outcome.change, len(moving), conflicts)


def _weight(state: State) -> tuple[Any, ...]:
    return state.present is not None, state.source == "curator", state.decided_at
