"""Column types and expressions that behave the same on SQLite and PostgreSQL."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any, TypeAlias

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from borso.errors import InvalidInput

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Json = sa.JSON(none_as_null=True)
Row: TypeAlias = sa.Row[*tuple[Any, ...]]


def now() -> datetime:
    return datetime.now(UTC)


class Moment(sa.TypeDecorator[datetime]):
    """A time in UTC, which SQLite would hand back without its zone."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


class Text(sa.TypeDecorator[str]):
    """Refuses NUL on SQLite too, so that any archive can move to PostgreSQL."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        if value and "\0" in value:
            raise InvalidInput("Text may not contain the NUL character.")
        return value


class _Among(FunctionElement[bool]):
    inherit_cache = True


@compiles(_Among, "sqlite")
def _among_json(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, values = (compiler.process(clause, **options) for clause in element.clauses)
    return f"({column} IN (SELECT value FROM json_each({values})))"


@compiles(_Among, "postgresql")
def _among_array(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, values = (compiler.process(clause, **options) for clause in element.clauses)
    return f"({column} = ANY({values}))"


_INTEGERS = sa.JSON().with_variant(postgresql.ARRAY(sa.BigInteger()), "postgresql")
_STRINGS = sa.JSON().with_variant(postgresql.ARRAY(Text()), "postgresql")


def among(column: sa.ColumnElement[Any], values: Iterable[Any]) -> sa.ColumnElement[bool]:
    """`column IN values` for any number of ids or strings: they travel as one parameter."""
    if isinstance(column.type, sa.Integer):
        return _Among(column, sa.literal([int(value) for value in values], _INTEGERS))
    return _Among(column, sa.literal(list(values), _STRINGS))


def upsert(connection: sa.Connection, table: sa.Table) -> sqlite.Insert | postgresql.Insert:
    """An INSERT that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


def insert_rows(
    connection: sa.Connection, table: sa.Table, columns: list[str], rows: list[tuple[Any, ...]]
) -> None:
    """Insert plain numbers and strings through the driver, several times faster than Core."""
    if not rows:
        return
    target = f"{table.name} ({', '.join(columns)})"
    if connection.dialect.name == "sqlite":
        marks = ", ".join("?" * len(columns))
        connection.exec_driver_sql(f"INSERT INTO {target} VALUES ({marks})", rows)
        return
    kinds = (table.c[name].type.compile(connection.dialect) for name in columns)
    arrays = ", ".join(f"%b::{kind}[]" for kind in kinds)
    by_column = tuple(list(values) for values in zip(*rows, strict=True))
    connection.exec_driver_sql(f"INSERT INTO {target} SELECT * FROM unnest({arrays})", by_column)


def update_rows(
    connection: sa.Connection, table: sa.Table, rows: dict[int, dict[str, Any]]
) -> None:
    """Set the same columns, each row to its own values, by id."""
    if rows:
        statement = sa.update(table).where(table.c.id == sa.bindparam("row"))
        connection.execute(statement, [{"row": id_, **values} for id_, values in rows.items()])
