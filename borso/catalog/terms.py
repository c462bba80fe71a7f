"""The index of metadata behind keywords, filters and facets.

A term is one value of one field. Words are indexed per term, not per image, so a value that a
thousand images share is tokenized once, and a search can be kept to the public fields.
"""

import hashlib
import json
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import TSQUERY

from borso.catalog.columns import among, insert_rows
from borso.catalog.database import advance
from borso.catalog.tables import image_terms, terms
from borso.catalog.words import comparable, words

field_key = lru_cache(maxsize=1024)(comparable)

_MOST_WORDS = 20_000  # PostgreSQL's tsvector holds a megabyte


def digest(field: str, value: str) -> int:
    pair = f"{field_key(field)}\n{comparable(value)}".encode()
    return int.from_bytes(hashlib.blake2b(pair, digest_size=8).digest(), signed=True)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
    elif value is not None:
        yield json.dumps(value)


def index_metadata(connection: sa.Connection, metadata: Mapping[int, Mapping[str, Any]]) -> None:
    """Make these the terms of these images, writing only what differs."""
    holders: dict[tuple[str, str], list[int]] = {}
    for image_id, fields in metadata.items():
        for field, value in fields.items():
            for text in (value,) if isinstance(value, str) else _texts(value):
                if text:
                    holders.setdefault((field, text.replace("\0", " ")), []).append(image_id)
    term_ids = _term_ids(connection, list(holders))
    wanted = {
        (image_id, term_id)
        for term_id, image_ids in zip(term_ids, holders.values(), strict=True)
        for image_id in image_ids
    }
    present = connection.execute(
        image_terms.select().where(among(image_terms.c.image_id, metadata))
    )
    existing = set(map(tuple, present.all()))
    insert_rows(connection, image_terms, ["image_id", "term_id"], sorted(wanted - existing))
    if stale := existing - wanted:
        connection.execute(
            image_terms.delete().where(
                image_terms.c.image_id == sa.bindparam("image"),
                image_terms.c.term_id == sa.bindparam("term"),
            ),
            [{"image": image_id, "term": term_id} for image_id, term_id in stale],
        )
        unused = ~sa.exists().where(image_terms.c.term_id == terms.c.id)
        connection.execute(terms.delete().where(among(terms.c.id, {t for _, t in stale}), unused))


def _term_ids(connection: sa.Connection, pairs: list[tuple[str, str]]) -> list[int]:
    digests = [digest(field, value) for field, value in pairs]
    lookup = sa.select(terms.c.digest, terms.c.id).where(among(terms.c.digest, digests))
    known: dict[int, int] = dict(connection.execute(lookup).all())
    new = {each: pair for each, pair in zip(digests, pairs, strict=True) if each not in known}
    if new:
        first = advance(connection, "term", len(new)) - len(new) + 1
        known.update(zip(new, range(first, first + len(new)), strict=True))
        rows = [
            (known[each], each, field_key(field), field, value, _distinct_words(value))
            for each, (field, value) in new.items()
        ]
        insert_rows(connection, terms, list(terms.c.keys()), rows)
        if connection.dialect.name == "sqlite":
            # One statement, because a trigger makes FTS5 flush its buffer after every row.
            connection.exec_driver_sql(
                "INSERT INTO term_words (rowid, words) SELECT id, words FROM terms WHERE id >= ?",
                (first,),
            )
    return [known[each] for each in digests]


def _distinct_words(value: str) -> str:
    return " ".join(list(dict.fromkeys(words(value)))[:_MOST_WORDS])


def rebuild_words(connection: sa.Connection) -> None:
    """Bring the full-text index in line with `terms`, after their rows were copied in."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("INSERT INTO term_words (term_words) VALUES ('rebuild')")


def with_value(field: str, values: Collection[str]) -> sa.Select[int]:
    """The ids of the images whose `field` has one of `values`."""
    return _images_with(among(terms.c.digest, [digest(field, value) for value in values]))


def with_keyword(dialect: str, keyword: str, fields: Collection[str] | None) -> sa.Select[int]:
    """The ids of the images with one value, in `fields` or in any, that holds all of `keyword`.

    A keyword such as 67.265.9 is several words. One that ends in * matches words that begin so.
    """
    tokens = words(keyword, query=True)
    is_prefix = keyword.endswith("*")
    matches: sa.ColumnElement[bool]
    if dialect == "sqlite":
        query = " ".join(f'"{token}"' for token in tokens) + "*" * is_prefix
        index = sa.table("term_words", sa.column("rowid"), sa.column("term_words"))
        matches = terms.c.id.in_(sa.select(index.c.rowid).where(index.c.term_words.match(query)))
    else:
        query = " & ".join(f"'{token}'" for token in tokens) + ":*" * is_prefix
        vector = sa.func.array_to_tsvector(
            sa.func.string_to_array(terms.c.words, sa.literal_column("' '"))
        )
        matches = vector.bool_op("@@")(sa.cast(query, TSQUERY))
    if fields is not None:
        matches &= among(terms.c.field_key, fields)
    return _images_with(matches)


def _images_with(condition: sa.ColumnElement[bool]) -> sa.Select[int]:
    matching = sa.select(terms.c.id).where(condition)
    return sa.select(image_terms.c.image_id).where(image_terms.c.term_id.in_(matching))
