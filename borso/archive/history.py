"""Every change to a decision is written here, so that each can be traced and undone."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

import sqlalchemy as sa

from borso.archive.archive import Archive
from borso.archive.jobs import RETRAIN_SECONDS, request_upkeep
from borso.archive.metadata import touch
from borso.archive.paging import Page, cursor_numbers, page_of
from borso.archive.scope import EVERYTHING, visible_row
from borso.catalog.columns import among, insert_rows, now
from borso.catalog.concept_tables import concepts, decisions, tag_changes, tag_history

Action = Literal["yes", "no", "withdraw", "decide", "import", "merge", "delete", "undo"]
Pair = tuple[int, int]
"""An image's id and a concept's."""


class State(NamedTuple):
    """What is said of one image and concept, and by whom. A withdrawal has only the latter."""

    present: bool | None = None
    source: str | None = None
    author: str | None = None
    decided_at: datetime | None = None


BLANK = State()


@dataclass(frozen=True)
class Outcome:
    change: int | None
    """What to undo; null if nothing had to change."""
    changed: int
    """How many decisions."""


@dataclass(frozen=True)
class TagChange:
    id: int
    action: Action
    author: str
    made_at: datetime
    decisions: int
    concept: str | None
    """Null if it concerned several."""
    undone: bool


@dataclass(frozen=True)
class HistoryEntry:
    change: int
    action: Action
    author: str
    made_at: datetime
    concept: str
    present: bool | None
    """The decision as the change left it; null for none."""


def states_in_history(
    connection: sa.Connection, *conditions: sa.ColumnElement[bool]
) -> dict[Pair, State]:
    """Each pair's last state among the history's rows that meet the conditions."""
    query = sa.select(*tag_history.c["image_id", "concept_id", *State._fields]).where(*conditions)
    rows = connection.execute(query.order_by(tag_history.c.change_id))
    return {(row[0], row[1]): State._make(row[2:]) for row in rows}


def current_states(
    connection: sa.Connection,
    *,
    image_ids: Iterable[int] | None = None,
    concept_ids: Iterable[int] | None = None,
) -> dict[Pair, State]:
    """The decisions and withdrawals that stand."""
    wanted = {"image_id": image_ids, "concept_id": concept_ids}
    chosen = {column: list(ids) for column, ids in wanted.items() if ids is not None}

    def within(table: sa.Table) -> list[sa.ColumnElement[bool]]:
        return [among(table.c[column], ids) for column, ids in chosen.items()]

    emptied = states_in_history(connection, tag_history.c.present.is_(None), *within(tag_history))
    states = {pair: state for pair, state in emptied.items() if state != BLANK}
    query = sa.select(*decisions.c["image_id", "concept_id", *State._fields])
    rows = connection.execute(query.where(*within(decisions)))
    return states | {(row[0], row[1]): State._make(row[2:]) for row in rows}


def record(
    connection: sa.Connection,
    action: Action,
    author: str,
    states: Mapping[Pair, State],
    concept_id: int | None = None,
) -> Outcome:
    """Make `states` the decisions. With a `concept_id`, even no states are a change to undo."""
    if not states and concept_id is None:
        return Outcome(None, 0)
    touched = {concept for _, concept in states}
    statement = tag_changes.insert().values(
        action=action,
        author=author,
        made_at=now(),
        decisions=len(states),
        concept_id=touched.pop() if concept_id is None and len(touched) == 1 else concept_id,
    )
    change = connection.execute(statement.returning(tag_changes.c.id)).scalar_one()
    dialect = connection.dialect
    as_stored = tag_history.c.decided_at.type.dialect_impl(dialect).bind_processor(dialect)
    moments = {state.decided_at for state in states.values()}
    stored = {moment: as_stored(moment) if as_stored else moment for moment in moments}
    columns = ["image_id", "concept_id", *State._fields]
    rows = [(*pair, *said[:3], stored[said.decided_at], change) for pair, said in states.items()]
    insert_rows(connection, tag_history, [*columns, "change_id"], rows)

    written = sa.select(*tag_history.c[*columns]).where(tag_history.c.change_id == change)
    pairs = written.with_only_columns(tag_history.c.image_id, tag_history.c.concept_id)
    replaced = sa.tuple_(decisions.c.image_id, decisions.c.concept_id).in_(pairs)
    connection.execute(decisions.delete().where(replaced))
    decided = written.where(tag_history.c.present.is_not(None))
    connection.execute(decisions.insert().from_select(columns, decided))
    touch(connection, {image_id for image_id, _ in states})
    request_upkeep(connection, "train", delay=RETRAIN_SECONDS)
    return Outcome(change, len(states))


def list_tag_changes(
    archive: Archive, *, limit: int = 100, cursor: str | None = None
) -> Page[TagChange]:
    """Newest first."""
    query = (
        sa.select(*tag_changes.c["id", "action", "author", "made_at", "decisions"])
        .add_columns(concepts.c.name, tag_changes.c.undone)
        .outerjoin(concepts, concepts.c.id == tag_changes.c.concept_id)
        .order_by(tag_changes.c.id.desc())
        .limit(limit + 1)
    )
    if cursor:
        query = query.where(tag_changes.c.id < cursor_numbers(cursor)[0])
    with archive.database.read() as connection:
        found = [TagChange(*row) for row in connection.execute(query)]
    return page_of(found, limit, lambda change: change.id)


def image_history(archive: Archive, image_id: int) -> list[HistoryEntry]:
    """Newest first."""
    query = (
        sa.select(*tag_changes.c["id", "action", "author", "made_at"])
        .add_columns(concepts.c.name, tag_history.c.present)
        .select_from(tag_history.join(tag_changes).join(concepts))
        .where(tag_history.c.image_id == image_id)
        .order_by(tag_changes.c.id.desc(), concepts.c.key)
    )
    with archive.database.read() as connection:
        visible_row(connection, EVERYTHING.with_trash(), image_id)
        return [HistoryEntry(*row) for row in connection.execute(query)]
