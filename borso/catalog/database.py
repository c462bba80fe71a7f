"""Transactions. Every write in Borso goes through `Database.write`, one at a time."""

import json
import logging
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import sqlalchemy as sa
from filelock import FileLock

from borso.catalog.tables import counters
from borso.errors import BorsoError, InvalidInput, Unavailable

log = logging.getLogger(__name__)

_SQLITE_PRAGMAS = (
    "page_size=16384",  # descriptors are long rows
    "journal_mode=WAL",
    "synchronous=FULL",
    "foreign_keys=ON",
    "journal_size_limit=67108864",
    "analysis_limit=1000",
)
# Both ends notice a vanished peer within a minute; otherwise its locks would be held for hours.
_KEEPALIVES = {"keepalives_idle": 20, "keepalives_interval": 5, "keepalives_count": 4}
_POSTGRES_CLIENT = {**_KEEPALIVES, "tcp_user_timeout": 60_000, "connect_timeout": 5}
_POSTGRES_OPTIONS = (
    *(f"-c tcp_{name}={value}" for name, value in _KEEPALIVES.items()),
    "-c tcp_user_timeout=60000",
    "-c jit=off",  # compiling a plan takes longer than any of our queries
)
_DAMAGED = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "XX001", "XX002")
_WRITER_LOCK = 0xB0250
_POLL_SECONDS = 0.002
# Nearly every request runs these, and building a statement takes longer than running it.
_NAMED = counters.c.name == sa.bindparam("counter")
_COUNTER = sa.select(counters.c.value).where(_NAMED)
_ADVANCE = (
    counters.update()
    .where(_NAMED)
    .values(value=counters.c.value + sa.bindparam("by"))
    .returning(counters.c.value)
)


class Database:
    def __init__(self, url: str | sa.URL) -> None:
        try:
            address = sa.make_url(url)
        except (sa.exc.ArgumentError, ValueError):
            address = sa.URL.create("unknown")
        common: dict[str, Any] = {
            "json_serializer": partial(json.dumps, ensure_ascii=False, separators=(",", ":")),
            "hide_parameters": True,
            "pool_size": 8,
            "pool_use_lifo": True,
        }
        self.is_sqlite = address.get_backend_name() == "sqlite"
        self._writer = threading.Lock()
        if self.is_sqlite and address.database:
            self.engine = sa.create_engine(
                address, max_overflow=-1, connect_args={"timeout": 60}, **common
            )
            sa.event.listen(self.engine, "connect", _configure_sqlite)
            self._turnstile = FileLock(f"{address.database}.queue")
            self._file_lock = FileLock(f"{address.database}.lock")
        elif address.get_backend_name() in ("postgresql", "postgres"):
            self.engine = sa.create_engine(
                address.set(drivername="postgresql+psycopg"),
                max_overflow=32,
                pool_pre_ping=True,
                # Whatever the server's default: a writer must see what came before its lock.
                isolation_level="READ COMMITTED",
                connect_args=_postgres_arguments(address),
                **common,
            )
        else:
            raise InvalidInput(
                "BORSO_DATABASE_URL must look like postgresql://USER:PASSWORD@HOST/NAME "
                "or sqlite:///PATH."
            )

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """One consistent view of the catalogue. It never blocks a writer."""
        with _named_errors(), self.engine.connect() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection
            connection.commit()  # a rollback would make psycopg drop its prepared statements

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """The only open write transaction, durable once the block ends. Keep it short.

        Writers queue on PostgreSQL too, so reading then writing is safe and revisions commit in
        order. Do not nest it.
        """
        with _named_errors(), self._writer, ExitStack() as held:
            if self.is_sqlite:
                # SQLite before 3.51.3 can lose a commit made during another process's checkpoint.
                # The turnstile keeps a bulk writer from taking the lock back before a waiter wakes.
                with self._turnstile.acquire(poll_interval=_POLL_SECONDS):
                    held.enter_context(self._file_lock.acquire(poll_interval=_POLL_SECONDS))
            connection = held.enter_context(self.engine.begin())
            connection.exec_driver_sql(
                "BEGIN IMMEDIATE"
                if self.is_sqlite
                else f"SELECT pg_advisory_xact_lock({_WRITER_LOCK})"
            )
            yield connection

    def close(self) -> None:
        self.engine.dispose()


def _postgres_arguments(address: sa.URL) -> dict[str, Any]:
    """Our defaults, which give way to what the address says."""
    ours = {name: value for name, value in _POSTGRES_CLIENT.items() if name not in address.query}
    options = (*_POSTGRES_OPTIONS, *address.normalized_query.get("options", ()))
    return ours | {"options": " ".join(options)}


def _configure_sqlite(connection: Any, _record: Any) -> None:
    connection.isolation_level = None  # we say BEGIN ourselves
    for pragma in _SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


@contextmanager
def _named_errors() -> Iterator[None]:
    try:
        yield
    except (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.TimeoutError) as error:
        cause = str(getattr(error, "orig", error))
        log.warning("The database failed: %s", cause)
        if "disk is full" in cause or "No space left" in cause:
            raise Unavailable("The database's disk is full. Free some space.") from error
        raise Unavailable("The database cannot be used just now. Try again shortly.") from error
    except (sa.exc.DataError, OverflowError, UnicodeEncodeError) as error:
        raise InvalidInput("A number is too large, or a text is not valid Unicode.") from error
    except sa.exc.StatementError as error:
        if isinstance(error.orig, BorsoError):
            raise error.orig from None
        code = getattr(error.orig, "sqlite_errorname", None) or getattr(error.orig, "sqlstate", "")
        if code in _DAMAGED:
            raise Unavailable(
                "The database is damaged. Restore it with `borso restore`."
            ) from error
        raise


def counter(connection: sa.Connection, name: str) -> int:
    value: int = connection.execute(_COUNTER, {"counter": name}).scalar_one()
    return value


def advance(connection: sa.Connection, name: str, by: int = 1) -> int:
    value: int = connection.execute(_ADVANCE, {"counter": name, "by": by}).scalar_one()
    return value


def current_revision(connection: sa.Connection) -> int:
    """Unchanged for as long as no image, tag, encoding or descriptor changes."""
    return counter(connection, "revision")


def next_revision(connection: sa.Connection) -> int:
    return advance(connection, "revision")
