"""How many of a scope's images have each collection, tag and value."""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from borso.archive.archive import Archive
from borso.archive.collections import count_by_collection
from borso.archive.metadata import FILE_NAME
from borso.archive.scope import Scope, condition
from borso.catalog.concept_tables import concepts, decisions
from borso.catalog.tables import image_terms, images, terms
from borso.catalog.terms import field_key

_SUGGESTED_FIELDS = 12
_MOST_VALUES_TO_SUGGEST = 20_000


@dataclass(frozen=True)
class Count:
    value: str
    count: int


@dataclass(frozen=True)
class Facets:
    total: int
    collections: list[Count]
    tags: list[Count]
    fields: dict[str, list[Count]]


def count_facets(
    archive: Archive, scope: Scope, fields: Sequence[str] = (), *, limit: int = 20
) -> Facets:
    """The commonest values of `fields` or, given none, of the fields whose values recur."""
    with archive.database.read() as connection:
        return archive.remember(
            connection,
            ("facets", scope, tuple(fields), limit),
            lambda: _count(connection, archive, scope, fields, limit),
        )


def _count(
    connection: sa.Connection, archive: Archive, scope: Scope, fields: Sequence[str], limit: int
) -> Facets:
    members = sa.select(images.c.id).where(condition(connection, archive, scope))
    deleted = sa.select(images.c.id).where(images.c.deleted_at.is_not(None))

    def commonest(query: sa.Select[str], image_id: sa.Column[int]) -> list[Count]:
        (value,), count = query.selected_columns, sa.func.count()
        # Leaving out the few deleted images is far quicker than listing all the others.
        within = image_id.not_in(deleted) if scope.is_everything else image_id.in_(members)
        counted = query.add_columns(count).where(within).order_by(count.desc(), value).limit(limit)
        return [Count(*row) for row in connection.execute(counted)]

    def values(field: str) -> list[Count]:
        query = sa.select(terms.c.value).join(image_terms, image_terms.c.term_id == terms.c.id)
        query = query.where(terms.c.field_key == field_key(field)).group_by(terms.c.id)
        return commonest(query, image_terms.c.image_id) if scope.shows(field) else []

    by_field = {field: values(field) for field in fields}
    for field in [] if fields else _fields_of_few_values(connection, scope):
        counts = values(field)
        if counts and counts[0].count > 1:
            by_field[field] = counts
        if len(by_field) == _SUGGESTED_FIELDS:
            break
    tagged = sa.select(concepts.c.name).join(decisions).where(decisions.c.present == sa.true())
    homes = [Count(c.name, c.images) for c in count_by_collection(connection, archive, scope)]
    return Facets(
        total=sum(home.count for home in homes),
        collections=sorted((home for home in homes if home.count), key=lambda home: -home.count),
        tags=commonest(tagged.group_by(concepts.c.id), decisions.c.image_id),
        fields=by_field,
    )


def _fields_of_few_values(connection: sa.Connection, scope: Scope) -> list[str]:
    """Fewest first, then those with a single value, which narrow nothing down."""
    size = sa.func.count()
    keys = sa.select(sa.func.min(terms.c.id).label("first"), size.label("size"))
    sizes = keys.group_by(terms.c.field_key).having(size <= _MOST_VALUES_TO_SUGGEST).subquery()
    query = sa.select(terms.c.field).join(sizes, sizes.c.first == terms.c.id)
    found = connection.scalars(query.order_by(sizes.c.size == 1, sizes.c.size, terms.c.id))
    return [field for field in found if field != FILE_NAME and scope.shows(field)]
