"""Brings a database up to this version's schema."""

from importlib.resources import files

import sqlalchemy as sa

from borso.catalog.database import Database
from borso.errors import Conflict

_SCRIPTS = files("migrations")
# From the files' names, because importing Alembic would add a fifth to every command's start.
VERSIONS = sorted(
    script.name.partition("_")[0]
    for script in (_SCRIPTS / "versions").iterdir()
    if script.name[0].isdigit() and script.name.endswith(".py")
)
VERSION_TABLE = "alembic_version"


def version_of(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table(VERSION_TABLE):
        return None
    version: str | None = connection.scalar(sa.text(f"SELECT version_num FROM {VERSION_TABLE}"))
    return version


def schema_version(database: Database) -> str | None:
    with database.read() as connection:
        return version_of(connection)


def refuse_unknown(version: str | None) -> None:
    if version and version not in VERSIONS:
        raise Conflict(
            f"This archive was written by a newer Borso (schema {version}). "
            "Upgrade Borso to open it; nothing has been changed."
        )


def upgrade(connection: sa.Connection, target: str = "head") -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_SCRIPTS).replace("%", "%%"))
    command.upgrade(config, target)


def migrate(database: Database, target: str = "head") -> None:
    version = schema_version(database)
    if version == VERSIONS[-1]:
        return
    refuse_unknown(version)
    with database.write() as connection:
        upgrade(connection, target)
