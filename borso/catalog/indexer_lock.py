"""The lock that makes one indexer the active one. It frees itself when its holder dies."""

from contextlib import suppress

import sqlalchemy as sa
from filelock import FileLock, Timeout

from borso.catalog.database import Database, advance, counter

_ADVISORY_LOCK = 0xB0251


class LockLost(Exception):
    """Another indexer has taken over."""


class IndexerLock:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._file = FileLock(f"{database.engine.url.database}.indexer", thread_local=False)
        self._session: sa.Connection | None = None
        self._term = 0

    def try_acquire(self) -> bool:
        if self._database.is_sqlite:
            try:
                self._file.acquire(blocking=False)
            except Timeout:
                return False
        else:
            self._session = self._database.engine.connect()
            self._session.execution_options(isolation_level="AUTOCOMMIT")
            if not self._session.scalar(sa.select(sa.func.pg_try_advisory_lock(_ADVISORY_LOCK))):
                self._session.close()
                self._session = None
                return False
        with self._database.write() as connection:
            self._term = advance(connection, "indexer")
        return True

    def confirm(self, connection: sa.Connection) -> None:
        """Call it before writing: a holder cut off from PostgreSQL loses the lock unawares."""
        if counter(connection, "indexer") != self._term:
            raise LockLost

    def release(self) -> None:
        self._file.release()
        if self._session is not None:
            with suppress(sa.exc.SQLAlchemyError):
                self._session.invalidate()
                self._session.close()
            self._session = None
