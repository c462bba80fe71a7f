from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sa

from borso.catalog.columns import among
from borso.catalog.database import Database, counter, current_revision, next_revision
from borso.catalog.indexer_lock import IndexerLock, LockLost
from borso.catalog.tables import counters, descriptors
from borso.errors import InvalidInput
from tests.client import wait_for


@pytest.mark.both_databases
def test_writers_that_read_first_lose_no_update(open_with):
    def count_up(archive):
        for _ in range(25):
            with archive.database.write() as connection:
                seen = counter(connection, "term")
                change = counters.update().where(counters.c.name == "term")
                connection.execute(change.values(value=seen + 1))

    archives = [open_with() for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(count_up, archives))
    with archives[0].database.read() as connection:
        assert counter(connection, "term") == 100


@pytest.mark.both_databases
def test_a_reader_keeps_its_view_and_a_failed_write_leaves_nothing(archive):
    with archive.database.read() as reader:
        before = current_revision(reader)
        with archive.database.write() as writer:
            next_revision(writer)
        assert current_revision(reader) == before
    with pytest.raises(ZeroDivisionError), archive.database.write() as writer:
        next_revision(writer) / 0
    with archive.database.read() as reader:
        assert current_revision(reader) == before + 1


@pytest.mark.both_databases
def test_among_takes_more_values_than_a_statement_has_parameters(archive):
    query = sa.select(descriptors.c.name)
    with archive.database.read() as connection:
        assert connection.scalar(query.where(among(descriptors.c.id, range(100_000)))) == "mgd"
        assert connection.scalar(query.where(among(descriptors.c.name, ["'", "mgd"]))) == "mgd"
        assert connection.scalar(query.where(among(descriptors.c.id, []))) is None


@pytest.mark.both_databases
def test_one_indexer_holds_the_lock_and_a_former_holder_cannot_commit(open_with):
    archive = open_with()
    first, second = IndexerLock(archive.database), IndexerLock(open_with().database)
    assert first.try_acquire()
    assert not second.try_acquire()
    first.release()
    wait_for(second.try_acquire)
    with pytest.raises(LockLost), archive.database.write() as connection:
        first.confirm(connection)
    second.release()


def test_the_addresss_own_options_count_but_cannot_make_a_writer_stale(new_postgres_database):
    options = r"-c search_path=museum -c default_transaction_isolation=repeatable\ read"
    address = sa.make_url(new_postgres_database()).update_query_dict({"options": options})
    with closing(Database(address)) as database, database.write() as connection:
        names = "search_path", "transaction_isolation", "jit"
        shown = [connection.exec_driver_sql(f"SHOW {name}").scalar() for name in names]
    assert shown == ["museum", "read committed", "off"]


def test_a_wrong_database_address_is_named_without_its_password():
    with pytest.raises(InvalidInput, match="BORSO_DATABASE_URL") as refusal:
        Database("mysql://user:secret@localhost/borso")
    assert "secret" not in str(refusal.value)
