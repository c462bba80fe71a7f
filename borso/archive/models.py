"""Trained models in SQL: which one is in use, putting one back, and how many are kept."""

from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from typing import Any, Literal

import sqlalchemy as sa

from borso.archive.archive import Archive
from borso.archive.concept_names import IS_LIVE, live_names
from borso.archive.descriptors import Descriptor, choose_descriptor
from borso.archive.jobs import RETRAIN_SECONDS, request_upkeep
from borso.catalog.columns import now
from borso.catalog.concept_tables import model_parts, models
from borso.catalog.tables import descriptors, images
from borso.concepts.quality import Quality
from borso.errors import NotFound

Basis = Literal["examples", "name"]

GROWTH = 1.25
"""An archive that has grown by this factor is worth training on again."""
REVIEW_HOLD = timedelta(hours=1)
_KEPT_NEWEST, _KEPT_DAYS, _KEPT_IN_REVIEW = 5, 7, 5


@dataclass(frozen=True)
class LearntConcept:
    concept: str
    basis: Basis
    examples: int
    chosen_lambda: float | None
    quality: Quality | None
    """On held-out images; null for a concept that is known by its name."""


@dataclass(frozen=True)
class Model:
    version: int
    descriptor: str
    created_at: datetime
    seconds: float
    in_use: bool
    concepts: list[LearntConcept]


@dataclass(frozen=True)
class Column:
    """Where in a model a concept is."""

    part: int
    number: int
    learnt: LearntConcept


@dataclass(frozen=True)
class OpenModel:
    row: sa.Row[Any]
    descriptor: Descriptor
    columns: dict[int, Column]
    """By concept id; concepts that have since been retired are left out."""


@dataclass(frozen=True)
class NewPart:
    basis: Basis
    chosen_lambda: float | None
    concepts: list[tuple[int, int, Quality | None]]
    """For each column, the concept's id, its examples and its quality."""
    arrays: bytes


_MODELS = (
    sa.select(models, descriptors.c.name.label("descriptor"))
    .join(descriptors)
    .order_by(models.c.chosen_at.desc(), models.c.id.desc())
)


def open_model(
    archive: Archive,
    connection: sa.Connection,
    *,
    descriptor: str | None = None,
    version: int | None = None,
) -> OpenModel | None:
    """The one in use, the last one of a descriptor, or a given version."""
    query = _MODELS
    if descriptor is not None:
        chosen = choose_descriptor(archive, connection, descriptor)
        query = query.where(models.c.descriptor_id == chosen.id)
    if version is not None:
        query = query.where(models.c.id == version)
    row = connection.execute(query.limit(1)).first()
    if row is None:
        return None
    chosen = choose_descriptor(archive, connection, row.descriptor)
    return OpenModel(row, chosen, _columns(connection, row.id))


def _columns(connection: sa.Connection, version: int) -> dict[int, Column]:
    names = live_names(connection)
    query = sa.select(*model_parts.c["id", "basis", "chosen_lambda", "concepts"])
    columns = {}
    for part in connection.execute(query.where(model_parts.c.model_id == version)):
        for number, entry in enumerate(part.concepts):
            if name := names.get(entry["id"]):
                quality = entry["quality"] and Quality(**entry["quality"])
                learnt = (name, part.basis, entry["examples"], part.chosen_lambda, quality)
                columns[entry["id"]] = Column(part.id, number, LearntConcept(*learnt))
    return columns


def list_models(archive: Archive) -> list[Model]:
    """Newest first."""
    with archive.database.read() as connection:
        found = [
            _model(connection, row, in_use=place == 0)
            for place, row in enumerate(connection.execute(_MODELS).all())
        ]
    return sorted(found, key=lambda model: -model.version)


def _model(connection: sa.Connection, row: sa.Row[Any], *, in_use: bool) -> Model:
    learnt = [column.learnt for column in _columns(connection, row.id).values()]
    learnt.sort(key=lambda each: each.concept.casefold())
    return Model(row.id, row.descriptor, row.created_at, row.seconds, in_use, learnt)


def restore_model(archive: Archive, version: int) -> Model:
    """It serves until the next training."""
    with archive.database.write() as connection:
        row = connection.execute(_MODELS.where(models.c.id == version)).first()
        if row is None:
            raise NotFound(f"There is no model {version}; only some earlier ones are kept.")
        chosen = models.update().where(models.c.id == version)
        connection.execute(chosen.values(chosen_at=_after_all_choices(connection)))
        return _model(connection, row, in_use=True)


def _after_all_choices(connection: sa.Connection) -> datetime:
    """The API's clock and the worker's may differ."""
    last = connection.scalar(sa.select(sa.func.max(models.c.chosen_at)))
    return max(now(), last + timedelta(microseconds=1)) if last else now()


def store_model(connection: sa.Connection, parts: list[NewPart], **values: Any) -> int:
    """Put a new version in use, and drop those that are no longer worth their space."""
    statement = models.insert().values(
        **values, created_at=now(), chosen_at=_after_all_choices(connection)
    )
    version: int = connection.execute(statement.returning(models.c.id)).scalar_one()
    for part in parts:
        entries = [
            {"id": id_, "examples": examples, "quality": quality and asdict(quality)}
            for id_, examples, quality in part.concepts
        ]
        row = {**vars(part), "concepts": entries, "model_id": version}
        connection.execute(model_parts.insert().values(row))
    kept = _worth_keeping(list(connection.execute(_MODELS)))
    connection.execute(models.delete().where(models.c.id.not_in(kept)))
    return version


def _worth_keeping(rows: list[sa.Row[Any]]) -> set[int]:
    """A review makes a version every few seconds, which must not push out yesterday's."""
    last_of_day = {row.chosen_at.date(): row.id for row in reversed(rows)}
    last_of_descriptor = {row.descriptor_id: row.id for row in reversed(rows)}
    reviewed = [row for row in rows if row.reviewed_at and now() - row.reviewed_at < REVIEW_HOLD]
    reviewed.sort(key=lambda row: row.reviewed_at)
    return {
        *(row.id for row in rows[:_KEPT_NEWEST] + reviewed[-_KEPT_IN_REVIEW:]),
        *list(last_of_day.values())[-_KEPT_DAYS:],
        *last_of_descriptor.values(),
    }


def retrain_if_grown(connection: sa.Connection) -> None:
    """Call it when images have been encoded: untagged ones are evidence too."""
    if connection.scalar(sa.select(sa.exists().where(IS_LIVE))):
        seen = connection.scalar(sa.select(sa.func.max(models.c.last_image_id))) or 0
        if (connection.scalar(sa.select(sa.func.max(images.c.id))) or 0) > seen * GROWTH:
            request_upkeep(connection, "train", delay=RETRAIN_SECONDS)
