"""Archives, workers and clients made of real parts.

A test that takes `archive` runs on SQLite. Marked `both_databases`, it also runs on the PostgreSQL
server at TEST_POSTGRES_URL, in a database of its own.
"""

import os
import uuid
from contextlib import ExitStack

# Tests run side by side, one on each core.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

import pytest
import sqlalchemy as sa

from borso.archive.archive import Archive
from borso.archive.isolation import Isolation
from borso.archive.opening import open_archive
from borso.archive.settings import Settings
from indexer.worker import Worker
from tests import iiif_server
from tests.client import ADMIN_KEY, Client


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("both_databases"):
        metafunc.parametrize("database", ["sqlite", "postgresql"], indirect=True)


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch):
    for name in [name for name in os.environ if name.startswith("BORSO_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def new_postgres_database():
    """A function that returns the URL of an empty database."""
    if not (url := os.environ.get("TEST_POSTGRES_URL")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("TEST_POSTGRES_URL is not set")
    address = sa.make_url(url).set(drivername="postgresql+psycopg")
    server = sa.create_engine(address, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool)
    names = []

    def create():
        names.append(f"borso_test_{uuid.uuid4().hex}")
        with server.connect() as connection:
            connection.exec_driver_sql(f"CREATE DATABASE {names[-1]}")
        return address.set(database=names[-1]).render_as_string(hide_password=False)

    yield create
    with server.connect() as connection:
        for name in names:
            connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def database(request):
    """The value of BORSO_DATABASE_URL: None for SQLite."""
    if getattr(request, "param", "sqlite") == "postgresql":
        return request.getfixturevalue("new_postgres_database")()
    return None


@pytest.fixture(scope="session")
def warm_processes():
    isolation = Isolation(slots=2, seconds=300, memory=2**31)
    yield isolation
    isolation.close()


class Borrowed:
    """The session's processes, which an archive may use but not end: they are slow to start."""

    def __init__(self, isolation):
        self.slots, self.run = isolation.slots, isolation.run

    def close(self):
        pass


@pytest.fixture
def open_with(tmp_path, database, warm_processes, monkeypatch):
    """`open_with(**settings)` opens the test's archive, again if it is already open."""
    monkeypatch.setattr(Archive, "new_isolation", lambda _: Borrowed(warm_processes))
    defaults = {"data": tmp_path / "data", "database_url": database, "admin_key": ADMIN_KEY}
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(open_archive(Settings(**defaults | settings)))


@pytest.fixture
def archive(open_with):
    return open_with()


@pytest.fixture
def worker(archive):
    with Worker(archive) as running:
        yield running


@pytest.fixture
def client_without_worker(archive):
    with Client(archive) as client:
        yield client


@pytest.fixture
def client(client_without_worker, worker):
    """An admin's client, with paths under /api/v1, and an indexer at work."""
    return client_without_worker


@pytest.fixture
def borso(open_with, tmp_path, database, monkeypatch, capsys):
    """`borso(*arguments)` runs a command on the test's archive: (status, output, errors)."""
    from app.cli.main import main

    monkeypatch.setenv("BORSO_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("BORSO_DATABASE_URL", database or "")

    def run(*arguments):
        with pytest.raises(SystemExit) as ending:
            main([str(argument) for argument in arguments])
        return ending.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def site():
    """A IIIF server. The pages' tests have a `site` of their own."""
    with iiif_server.serving() as site:
        yield site
