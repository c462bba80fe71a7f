"""A whole catalogue, from either database, as one SQLite file; and back into either database.

The tables are those that the migrations create at the catalogue's schema version, not today's
models, so a later Borso can load an earlier one's dump.
"""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from borso.catalog.database import Database
from borso.catalog.migration import VERSION_TABLE, refuse_unknown, upgrade, version_of
from borso.catalog.terms import rebuild_words
from borso.errors import Conflict, Unavailable
from borso.progress import Progress

_FULL_TEXT = "term_words"
_HOUSEKEEPING = {"counters", "descriptors", "jobs", "job_notes", "keys", "sessions"}
"""Tables that gain rows merely because Borso was started."""


@contextmanager
def _migrated(path: Path | str, version: str) -> Iterator[sa.Connection]:
    """A new SQLite database. It needs no journal: a dump that fails is thrown away."""
    with closing(sqlite3.connect(path)) as file:
        file.executescript("PRAGMA page_size=16384; PRAGMA journal_mode=OFF")
        with sa.create_engine("sqlite://", creator=lambda: file).begin() as connection:
            upgrade(connection, version)
            yield connection


def _tables_at(version: str) -> list[sa.Table]:
    """Each comes after the tables that it refers to."""
    refuse_unknown(version)
    schema = sa.MetaData()
    with _migrated(":memory:", version) as connection:
        schema.reflect(connection, only=lambda name, _: not name.startswith(_FULL_TEXT))
    return [table for table in schema.sorted_tables if table.name != VERSION_TABLE]


def write_dump(database: Database, path: Path, progress: Progress) -> str:
    """Copy the catalogue as it is at one moment, while others write. Return its schema version."""
    try:
        with database.read() as source:
            version = version_of(source) or "base"
            tables = _tables_at(version)
            with _migrated(path, version) as target:
                for done, table in enumerate(tables):
                    progress("Copying the catalogue's tables", done, len(tables))
                    _replace_rows(target, table, _portable_rows(source, table))
                _set_last_ids(target, _last_ids(source, tables))
    except sqlite3.OperationalError as error:
        raise Unavailable(f"The catalogue could not be copied: {error}.") from error
    return version


def load_dump(connection: sa.Connection, path: Path, version: str, progress: Progress) -> None:
    """Within the caller's write, fill an unused database and bring it up to today's schema."""
    tables = _tables_at(version)
    refuse_if_used(connection)
    if present := version_of(connection):
        for name in (VERSION_TABLE, *(table.name for table in reversed(_tables_at(present)))):
            connection.exec_driver_sql(f'DROP TABLE "{name}"')
        connection.exec_driver_sql(f"DROP TABLE IF EXISTS {_FULL_TEXT}")
    upgrade(connection, version)
    with closing(read_only(path)) as dump:
        for done, table in enumerate(tables):
            progress("Loading the catalogue's tables", done, len(tables))
            rows = dump.execute(f'SELECT {_column_list(table)} FROM "{table.name}"')
            _replace_rows(connection, table, rows)
        _set_last_ids(connection, dict(dump.execute("SELECT name, seq FROM sqlite_sequence")))
    rebuild_words(connection)
    upgrade(connection, "head")
    connection.exec_driver_sql("ANALYZE")


def read_only(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)


def refuse_if_used(connection: sa.Connection) -> None:
    version = version_of(connection)
    for table in _tables_at(version) if version else ():
        if table.name not in _HOUSEKEEPING and connection.scalar(sa.exists(table).select()):
            raise Conflict(
                "This archive already holds data, and a restore never overwrites any. "
                "Point BORSO_DATA, and BORSO_DATABASE_URL if you use it, at an empty one."
            )


def _column_list(table: sa.Table) -> str:
    return ", ".join(f'"{column.name}"' for column in table.c)


def _portable_rows(connection: sa.Connection, table: sa.Table) -> Iterator[Sequence[Any]]:
    """Values as SQLite stores them: JSON as its text, and times as text in UTC."""

    def portable(column: sa.Column[Any]) -> str:
        name = f'"{column.name}"'
        if connection.dialect.name == "postgresql":
            if isinstance(column.type, sa.JSON):
                return f"{name}::text"
            if isinstance(column.type, sa.DateTime):
                return f"to_char({name} AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS.US')"
        return name

    query = f'SELECT {", ".join(map(portable, table.c))} FROM "{table.name}"'
    has_blobs = any(isinstance(column.type, sa.LargeBinary) for column in table.c)
    options = {"yield_per": 50 if has_blobs else 2000}
    with connection.exec_driver_sql(query, execution_options=options) as rows:
        yield from map(tuple, rows)


def _replace_rows(
    connection: sa.Connection, table: sa.Table, rows: Iterable[Sequence[Any]]
) -> None:
    """A migration may have put rows there. Rows may refer to later rows of their own table."""
    connection.execute(table.delete())
    target = f'"{table.name}" ({_column_list(table)})'
    driver_error = connection.dialect.loaded_dbapi.Error
    with closing(connection.connection.cursor()) as cursor:
        try:
            if connection.dialect.name == "sqlite":
                cursor.execute("PRAGMA defer_foreign_keys=ON")
                marks = ", ".join("?" * len(table.c))
                cursor.executemany(f"INSERT INTO {target} VALUES ({marks})", rows)  # type: ignore[arg-type]
            else:
                cursor.execute("SET LOCAL timezone='UTC'")
                with cursor.copy(f"COPY {target} FROM STDIN") as copy:
                    for row in rows:
                        copy.write_row(row)
        except driver_error as error:
            cause = str(error).partition("\n")[0]
            raise Unavailable(f"The table {table.name} could not be copied: {cause}.") from error


def _last_ids(connection: sa.Connection, tables: Sequence[sa.Table]) -> dict[str, int]:
    """The highest id that each table has ever given, which may since have been deleted."""
    if connection.dialect.name == "sqlite":
        return dict(connection.execute(sa.text("SELECT name, seq FROM sqlite_sequence")).all())
    last = sa.text("SELECT pg_sequence_last_value(pg_get_serial_sequence(:table, 'id'))")
    numbered = (table.name for table in tables if "id" in table.c)
    return {name: id_ for name in numbered if (id_ := connection.scalar(last, {"table": name}))}


def _set_last_ids(connection: sa.Connection, last_ids: dict[str, int]) -> None:
    statement = "SELECT setval(pg_get_serial_sequence(:table, 'id'), :id)"
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("DELETE FROM sqlite_sequence")
        statement = "INSERT INTO sqlite_sequence VALUES (:table, :id)"
    for table, last_id in last_ids.items():
        if last_id:
            connection.execute(sa.text(statement), {"table": table, "id": last_id})
