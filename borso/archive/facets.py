"""How many of a scope's images have each collection, tag and value."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from borso.archive.archive import Archive
from borso.archive.collections import count_by_collection
from borso.archive.metadata import FILE_NAME
from borso.archive.scope import Scope, condition
from borso.catalog.columns import among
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

    def within(image_id: sa.ColumnElement[int]) -> sa.ColumnElement[bool]:
        # Leaving out the few deleted images is far quicker than listing all the others.
        return image_id.not_in(deleted) if scope.is_everything else image_id.in_(members)

    wanted = fields or _fields_of_few_values(connection, scope)
    keys = [field_key(field) for field in wanted if scope.shows(field)]
    # "+ 0" has SQLite start from the scope's images alone, not from every pair of term and image.
    term_id = image_terms.c.term_id if scope.is_everything else image_terms.c.term_id + 0
    of_fields = term_id.in_(sa.select(terms.c.id).where(among(terms.c.field_key, keys)))
    values = _commonest_values(connection, of_fields & within(image_terms.c.image_id), limit)
    by_field = {field: values[field_key(field)] for field in wanted}
    if not fields:
        recurring = [
            (f, counts) for f, counts in by_field.items() if counts and counts[0].count > 1
        ]
        by_field = dict(recurring[:_SUGGESTED_FIELDS])

    tagged = (
        sa.select(concepts.c.name, sa.func.count())
        .join(decisions)
        .where(decisions.c.present == sa.true(), within(decisions.c.image_id + 0))
        .group_by(concepts.c.id)
        .order_by(sa.func.count().desc(), concepts.c.name)
    )
    homes = [Count(c.name, c.images) for c in count_by_collection(connection, archive, scope)]
    return Facets(
        total=sum(home.count for home in homes),
        collections=sorted((home for home in homes if home.count), key=lambda home: -home.count),
        tags=[Count(*row) for row in connection.execute(tagged.limit(limit))],
        fields=by_field,
    )


def _commonest_values(
    connection: sa.Connection, pairs: sa.ColumnElement[bool], limit: int
) -> defaultdict[str, list[Count]]:
    """By field key, from one pass over the rows of `image_terms` that meet `pairs`."""
    counting = sa.select(image_terms.c.term_id, sa.func.count().label("images")).where(pairs)
    counted = counting.group_by(image_terms.c.term_id).subquery()
    place = sa.func.row_number().over(
        partition_by=terms.c.field_key, order_by=(counted.c.images.desc(), terms.c.value)
    )
    ranked = (
        sa.select(terms.c.field_key, terms.c.value, counted.c.images, place.label("place"))
        .join_from(counted, terms, terms.c.id == counted.c.term_id)
        .subquery()
    )
    found = defaultdict(list)
    for row in connection.execute(ranked.select().where(ranked.c.place <= limit).order_by("place")):
        found[row.field_key].append(Count(row.value, row.images))
    return found


def _fields_of_few_values(connection: sa.Connection, scope: Scope) -> list[str]:
    """Fewest first, then those with a single value, which narrow nothing down."""
    size = sa.func.count()
    keys = sa.select(sa.func.min(terms.c.id).label("first"), size.label("size"))
    sizes = keys.group_by(terms.c.field_key).having(size <= _MOST_VALUES_TO_SUGGEST).subquery()
    query = sa.select(terms.c.field).join(sizes, sizes.c.first == terms.c.id)
    found = connection.scalars(query.order_by(sizes.c.size == 1, sizes.c.size, terms.c.id))
    shown = [field for field in found if field != FILE_NAME and scope.shows(field)]
    return shown[: 3 * _SUGGESTED_FIELDS]
