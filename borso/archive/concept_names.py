"""Concepts' names, and what becomes of a name that has been given up."""

from typing import Any

import sqlalchemy as sa

from borso.archive.jobs import RETRAIN_SECONDS, request_upkeep
from borso.archive.metadata import touch
from borso.archive.names import checked_name
from borso.arrays import Ids
from borso.catalog.columns import now
from borso.catalog.concept_tables import concepts, decisions
from borso.catalog.id_arrays import fetch_ids
from borso.catalog.words import comparable
from borso.errors import Conflict, InvalidInput, NotFound

LONGEST_NAME = 300

IS_LIVE = concepts.c.retired_at.is_(None)


def concept_name(text: str) -> str:
    name = checked_name(" ".join(text.split()), "A concept's name", LONGEST_NAME)
    checked_name(comparable(name), "A concept's name")
    if name in (".", ".."):
        raise InvalidInput(f"A concept cannot be named {name!r}, which no URL can hold.")
    return name


def live_concept(connection: sa.Connection, which: int | str) -> sa.Row[Any]:
    """By id or by name."""
    same = concepts.c.id == which if isinstance(which, int) else concepts.c.key == comparable(which)
    if row := connection.execute(concepts.select().where(same, IS_LIVE)).first():
        return row
    raise NotFound(f"There is no concept {which!r}.")


def live_names(connection: sa.Connection) -> dict[int, str]:
    """By id, in the order of the names."""
    query = sa.select(concepts.c.id, concepts.c.name).where(IS_LIVE).order_by(concepts.c.key)
    return dict(connection.execute(query).all())


def decided_ids(connection: sa.Connection, concept_id: int, *where: sa.ColumnElement[bool]) -> Ids:
    """The images with a decision on the concept, sorted."""
    query = sa.select(decisions.c.image_id).where(decisions.c.concept_id == concept_id, *where)
    return fetch_ids(connection, query)


def ensure_concept(connection: sa.Connection, text: str) -> int:
    """The id of the concept of this name, which is created if there is none."""
    name = concept_name(text)
    key = comparable(name)
    if found := connection.scalar(sa.select(concepts.c.id).where(concepts.c.key == key, IS_LIVE)):
        return int(found)
    _claim(connection, name)
    request_upkeep(connection, "train", delay=RETRAIN_SECONDS)
    statement = concepts.insert().values(key=key, name=name).returning(concepts.c.id)
    return int(connection.execute(statement).scalar_one())


def rename(connection: sa.Connection, concept: sa.Row[Any], text: str) -> None:
    name = concept_name(text)
    is_new = comparable(name) != concept.key
    if is_new:
        _claim(connection, name)
    _update(connection, concept.id, key=comparable(name), name=name)
    if name != concept.name:
        touch(connection, decided_ids(connection, concept.id))
    if is_new:
        former = {"key": concept.key, "name": concept.name, "successor_id": concept.id}
        connection.execute(concepts.insert().values(**former, retired_at=now()))
        request_upkeep(connection, "train", delay=RETRAIN_SECONDS)


def retire(connection: sa.Connection, concept_id: int, successor_id: int | None = None) -> None:
    _update(connection, concept_id, retired_at=now(), successor_id=successor_id)


def revive(connection: sa.Connection, concept_id: int) -> None:
    name = connection.execute(sa.select(concepts.c.name).where(concepts.c.id == concept_id)).one()[
        0
    ]
    _claim(connection, name)
    _update(connection, concept_id, key=comparable(name), retired_at=None, successor_id=None)


def heir_of(connection: sa.Connection, concept: sa.Row[Any]) -> int | None:
    """The live concept that this one is now, through renames and merges; None if it was deleted."""
    while concept.retired_at and concept.successor_id:
        concept = connection.execute(
            concepts.select().where(concepts.c.id == concept.successor_id)
        ).one()
    return None if concept.retired_at else int(concept.id)


def _claim(connection: sa.Connection, name: str) -> None:
    """Take the name from the retired concept that has it, or refuse if a live one does."""
    holder = connection.execute(concepts.select().where(concepts.c.key == comparable(name))).first()
    if holder and not holder.retired_at:
        raise Conflict(f"There is already a concept {holder.name!r}. Rename it, or merge the two.")
    if holder:
        _update(connection, holder.id, key=f" {holder.id}")  # no name begins with a space


def _update(connection: sa.Connection, concept_id: int, **values: Any) -> None:
    connection.execute(concepts.update().where(concepts.c.id == concept_id).values(values))
