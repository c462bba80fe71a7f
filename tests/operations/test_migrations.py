import importlib
import pkgutil

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

import borso.catalog
import migrations
from borso.catalog.database import Database
from borso.catalog.migration import VERSIONS
from borso.catalog.tables import schema

for module in pkgutil.iter_modules(borso.catalog.__path__):
    importlib.import_module(f"borso.catalog.{module.name}")


def described(connection):
    """All that the database tells of its tables, but the full-text index, which no model has."""
    inspector = sa.inspect(connection)
    aspects = ("columns", "pk_constraint", "foreign_keys", "indexes", "unique_constraints")
    found = {}
    for table in inspector.get_table_names():
        if table != "alembic_version" and not table.startswith("term_words"):
            for aspect in aspects:
                parts = getattr(inspector, f"get_{aspect}")(table)
                parts = parts if isinstance(parts, list) else [parts]
                found[table, aspect] = sorted(plain(p) for p in parts if p["name"] != "term_words")
            if connection.dialect.name == "sqlite":
                query = sa.text("SELECT sql FROM sqlite_master WHERE name = :name")
                text = connection.scalar(query, {"name": table})
                found[table, "options"] = "AUTOINCREMENT" in text, "WITHOUT ROWID" in text
    return found


def plain(part):
    options = {name: str(value) for name, value in part.get("dialect_options", {}).items()}
    return repr(part | {"dialect_options": options})


@pytest.mark.both_databases
@pytest.mark.filterwarnings("ignore:Skipped unsupported reflection")
def test_the_migrations_produce_exactly_the_models_schema(archive, database, request, tmp_path):
    url = request.getfixturevalue("new_postgres_database")() if database else None
    from_models = Database(url or f"sqlite:///{tmp_path}/models.db")
    with from_models.write() as connection:
        schema.create_all(connection)
        expected = described(connection)
    from_models.close()
    with archive.database.read() as connection:
        assert described(connection) == expected
        options = {"include_name": lambda name, *_: not (name or "").startswith("term_words")}
        assert compare_metadata(MigrationContext.configure(connection, opts=options), schema) == []


def test_the_files_names_give_the_versions_in_order():
    newest_first = ScriptDirectory(migrations.__path__[0]).walk_revisions()
    assert [script.revision for script in newest_first] == VERSIONS[::-1]


@pytest.mark.both_databases
def test_data_from_a_newer_version_is_refused_untouched(archive, borso, tmp_path):
    def everything():
        with archive.database.read() as connection:
            tables = sa.inspect(connection).get_table_names()
            return {t: connection.exec_driver_sql(f"SELECT * FROM {t}").all() for t in tables}

    assert borso("backup", tmp_path / "backup")[0] == 0
    with archive.database.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    before = everything()
    commands = ["serve", "--port", 0], ["worker"], ["check"], ["keys", "list"]
    for command in (*commands, ["backup", tmp_path / "new"], ["restore", tmp_path / "backup"]):
        status, _, errors = borso(*command)
        assert (status, "a newer Borso" in errors) == (1, True), command
    assert everything() == before
