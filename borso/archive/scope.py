"""Which images a request may see and asks for. One scope goes through every query."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from borso.archive.archive import Archive
from borso.archive.descriptors import choose_descriptor
from borso.archive.keys import Caller
from borso.catalog import terms
from borso.catalog.columns import Row
from borso.catalog.concept_tables import concepts, decisions
from borso.catalog.id_arrays import fetch_ids
from borso.catalog.tables import collections, encodings, images, records
from borso.catalog.words import comparable, words
from borso.errors import InvalidInput, NotFound

Status = Literal["pending", "ready", "failed"]

_MOST_CONDITIONS = 100


@dataclass(frozen=True)
class Scope:
    public_fields: frozenset[str] | None = None
    """For a visitor, the keys of the fields that may be seen; only public images are then."""
    deleted: bool | None = False
    """True for the trash, None for both."""
    collection: str | None = None
    tags: tuple[str, ...] = ()
    fields: tuple[tuple[str, str], ...] = ()
    """Field and value. Values of one field are alternatives."""
    keywords: str = ""
    kind: Literal["region", "whole"] | None = None
    record: str | None = None
    parent: int | None = None
    external_id: str | None = None
    status: Status | None = None

    @property
    def for_visitor(self) -> bool:
        return self.public_fields is not None

    @property
    def is_everything(self) -> bool:
        return self == EVERYTHING

    def unfiltered(self) -> "Scope":
        """All that the same caller may see."""
        return Scope(self.public_fields)

    def with_trash(self) -> "Scope":
        return self if self.for_visitor else replace(self, deleted=None)

    def shows(self, field: str) -> bool:
        return self.public_fields is None or terms.field_key(field) in self.public_fields


EVERYTHING = Scope()


def scope_of(archive: Archive, caller: Caller) -> Scope:
    if caller.may_act_as("viewer"):
        return EVERYTHING
    return Scope(frozenset(map(terms.field_key, archive.settings.public_fields)))


def field_and_value(text: str) -> tuple[str, str]:
    field, equals, value = text.partition("=")
    if not equals:
        raise InvalidInput(f"The filter {text!r} must look like FIELD=VALUE.")
    return field, value


def _own_visibility(table: sa.FromClause) -> sa.ColumnElement[bool]:
    return sa.func.coalesce(table.c.public, table.c.imported_public)


_parent, _home = images.alias("parent_page"), collections.alias("home")
is_public = sa.func.coalesce(
    _own_visibility(images),
    sa.select(_own_visibility(_parent)).where(_parent.c.id == images.c.parent_id).scalar_subquery(),
    sa.select(_home.c.public).where(_home.c.id == images.c.collection_id).scalar_subquery(),
)
"""An image's own word decides, then its page's, then its collection's."""


def condition(connection: sa.Connection, archive: Archive, scope: Scope) -> sa.ColumnElement[bool]:
    """The scope as a WHERE clause on `images`."""
    clauses = [images.c.id.in_(ids) for ids in _id_filters(connection.dialect.name, scope)]
    if scope.status is not None:
        in_state = sa.select(encodings.c.picture_id).where(
            encodings.c.descriptor_id == choose_descriptor(archive, connection).id,
            encodings.c.state == scope.status,
        )
        clauses.append(images.c.picture_id.in_(in_state))
    return sa.and_(visibility(scope), *clauses, *_column_filters(scope))


def visibility(scope: Scope) -> sa.ColumnElement[bool]:
    if scope.for_visitor:
        return images.c.deleted_at.is_(None) & is_public
    if scope.deleted is None:
        return sa.true()
    return images.c.deleted_at.is_not(None) if scope.deleted else images.c.deleted_at.is_(None)


def _column_filters(scope: Scope) -> list[sa.ColumnElement[bool]]:
    clauses: list[sa.ColumnElement[bool]] = []
    if scope.collection is not None:
        named = sa.select(collections.c.id).where(collections.c.name == scope.collection)
        clauses.append(images.c.collection_id == named.scalar_subquery())
    if scope.kind is not None:
        parent = images.c.parent_id
        clauses.append(parent.is_not(None) if scope.kind == "region" else parent.is_(None))
    if scope.parent is not None:
        clauses.append(images.c.parent_id == scope.parent)
    # Identifiers are as private as any other field.
    if scope.record is not None:
        keyed = sa.select(records.c.id).where(records.c.key == scope.record)
        clauses.append(images.c.record_id.in_(keyed) if scope.shows("record") else sa.false())
    if scope.external_id is not None:
        same = images.c.external_id == scope.external_id
        clauses.append(same if scope.shows("external_id") else sa.false())
    return clauses


def _id_filters(dialect: str, scope: Scope) -> list[sa.Select[int]]:
    values: dict[str, list[str]] = {}
    for field, value in scope.fields:
        values.setdefault(terms.field_key(field), []).append(value)
    keywords = [keyword for keyword in dict.fromkeys(scope.keywords.split()) if words(keyword)]
    if len(values) + len(keywords) + len(scope.tags) > _MOST_CONDITIONS:
        raise InvalidInput(f"A query may have at most {_MOST_CONDITIONS} keywords and filters.")
    if scope.keywords.strip() and not keywords:
        raise InvalidInput("The keywords hold no letter or digit to search for.")
    tagged = sa.select(decisions.c.image_id).join(concepts).where(decisions.c.present == sa.true())
    return [
        *(
            terms.with_value(key, found if scope.shows(key) else [])
            for key, found in values.items()
        ),
        *(terms.with_keyword(dialect, keyword, scope.public_fields) for keyword in keywords),
        *(tagged.where(concepts.c.key == comparable(tag)) for tag in scope.tags),
    ]


def scope_ids(connection: sa.Connection, archive: Archive, scope: Scope) -> NDArray[np.int64]:
    """The sorted ids of the scope's images. The array is shared: do not change it."""
    query = sa.select(images.c.id).where(condition(connection, archive, scope))
    return archive.remember(connection, ("ids", scope), lambda: fetch_ids(connection, query))


def visible_row(
    connection: sa.Connection, scope: Scope, image_id: int, *columns: sa.ColumnElement[Any]
) -> Row:
    """Those columns of one image, or all. The scope's filters do not apply, only its visibility."""
    query = sa.select(*(columns or images.c)).where(images.c.id == image_id, visibility(scope))
    if row := connection.execute(query).first():
        return row
    raise NotFound(f"There is no image {image_id}.")
