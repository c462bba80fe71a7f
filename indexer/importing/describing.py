"""Writes what a source says of images, beneath whatever curators have said."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from borso.archive import metadata
from borso.archive.metadata import Metadata, describe, set_records
from borso.archive.tagging import import_decisions
from borso.catalog.columns import among
from borso.catalog.tables import images, records
from borso.catalog.terms import field_key
from indexer.importing.context import Import
from indexer.sources.entries import Description

_SILENT = Description()


@dataclass(frozen=True, slots=True)
class Subject:
    image_id: int
    name: str
    description: Description


def apply_descriptions(
    run: Import,
    connection: sa.Connection,
    collection_id: int,
    subjects: Sequence[Subject],
    *,
    partial: bool = False,
) -> set[int]:
    """Returns the ids of the images that changed.

    Fields that a description does not mention came from another sheet. They stay, unless the
    import prunes and the descriptions are not `partial`.
    """
    afresh = run.request.prune and not partial
    said = {it.image_id: it.description for it in subjects if it.description != _SILENT}
    if not said:
        return set()
    names = {subject.image_id: subject.name for subject in subjects}
    record_ids = write_records(connection, collection_id, list(said.values()), afresh)
    query = sa.select(images.c.id, images.c.metadata).where(among(images.c.id, said))
    before: dict[int, Metadata | None] = {} if afresh else dict(connection.execute(query).all())
    changed, overruled = describe(
        connection,
        {
            image_id: metadata.Description(
                _merged(before.get(image_id) or {}, each.metadata) if each.metadata else None,
                record_ids[each.record] if each.record else None,
                each.public,
            )
            for image_id, each in said.items()
        },
    )
    for kept in overruled:
        reason = f"{kept.author or 'a curator'} has set its {kept.field}, and that stays"
        run.note("conflict", names[kept.image_id], reason)
    return set(changed) | _write_tags(run, connection, subjects)


def complete_new(run: Import, connection: sa.Connection, subjects: Sequence[Subject]) -> None:
    """For images just entered with their metadata and record, which need not be indexed twice."""
    for public in (True, False):
        if ids := [it.image_id for it in subjects if it.description.public is public]:
            connection.execute(
                images.update().where(among(images.c.id, ids)).values(imported_public=public)
            )
    _write_tags(run, connection, subjects)


def _write_tags(run: Import, connection: sa.Connection, subjects: Sequence[Subject]) -> set[int]:
    by_origin: dict[str, dict[int, Sequence[str]]] = defaultdict(dict)
    for subject in subjects:
        for origin, tags in subject.description.tags.items():
            by_origin[origin][subject.image_id] = tags
    names = {subject.image_id: subject.name for subject in subjects}
    changed = set()
    for origin, tagged in by_origin.items():
        decisions = [(image_id, tag, True) for image_id, tags in tagged.items() for tag in tags]
        retagged, refusals = import_decisions(
            connection, decisions, author=f"import: {origin}", complete_for=tagged
        )
        changed.update(retagged)
        for refusal in refusals:
            run.note("conflict", names[refusal.image_id], refusal.reason)
    return changed


def write_records(
    connection: sa.Connection, collection_id: int, said: Sequence[Description], afresh: bool
) -> dict[str, int]:
    """A record keeps its own metadata too, for the views that are uploaded later."""
    keys: dict[str, Metadata | None] = {each.record: None for each in said if each.record}
    if not keys:
        return {}
    query = sa.select(records.c.key, records.c.metadata).where(
        records.c.collection_id == collection_id, among(records.c.key, keys)
    )
    before: dict[str, Metadata] = {} if afresh else dict(connection.execute(query).all())
    for each in said:
        if each.record and each.of_record:
            keys[each.record] = _merged(before.get(each.record, {}), each.metadata)
        elif each.record and before.get(each.record):
            # A field that is now empty must not show through from an earlier sheet.
            cleared = {field: None for field, value in each.metadata.items() if value is None}
            before[each.record] = keys[each.record] = _merged(before[each.record], cleared)
    return set_records(connection, collection_id, keys)


def _merged(before: Metadata, stated: Mapping[str, Any]) -> Metadata:
    if not before.keys() <= stated.keys():  # a column that changed case is still the same field
        spelling = {field_key(field): field for field in before}
        stated = before | {spelling.get(field_key(f), f): value for f, value in stated.items()}
    return {field: value for field, value in stated.items() if value is not None}
