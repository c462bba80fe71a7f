"""Brings a database up to this version's schema."""

from importlib.resources import files

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from borso.catalog.database import Database
from borso.errors import Conflict


def alembic_config() -> Config:
    config = Config()
    config.set_main_option("script_location", str(files("migrations")).replace("%", "%%"))
    return config


def schema_version(database: Database) -> str | None:
    with database.read() as connection:
        return MigrationContext.configure(connection).get_current_revision()


def refuse_unknown(version: str | None) -> None:
    scripts = ScriptDirectory.from_config(alembic_config())
    if version and version not in {script.revision for script in scripts.walk_revisions()}:
        raise Conflict(
            f"This archive was written by a newer Borso (schema {version}). "
            "Upgrade Borso to open it; nothing has been changed."
        )


def upgrade(connection: sa.Connection, target: str = "head") -> None:
    config = alembic_config()
    config.attributes["connection"] = connection
    command.upgrade(config, target)


def migrate(database: Database, target: str = "head") -> None:
    version = schema_version(database)
    if version == ScriptDirectory.from_config(alembic_config()).get_current_head():
        return
    refuse_unknown(version)
    with database.write() as connection:
        upgrade(connection, target)
