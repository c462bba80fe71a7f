"""Who is calling: keys with roles, and the browser sessions that stand for them.

Only hashes are stored. Keys are 256 random bits, so a plain SHA-256 is enough.
"""

import hashlib
import hmac
import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal, get_args

import sqlalchemy as sa

from borso.archive.archive import Archive
from borso.archive.names import checked_name
from borso.catalog.columns import now
from borso.catalog.tables import keys, sessions
from borso.errors import Conflict, NotFound, Unauthenticated

KeyRole = Literal["viewer", "curator", "admin"]
Role = Literal["visitor", KeyRole]

SESSION_LIFE = timedelta(days=30)
_TICKET_LIFE = timedelta(hours=12)


@dataclass(frozen=True)
class Caller:
    name: str
    role: Role

    def may_act_as(self, role: Role) -> bool:
        return get_args(Role).index(self.role) >= get_args(Role).index(role)


VISITOR = Caller("visitor", "visitor")
COMMAND_LINE = Caller("command line", "admin")


@dataclass(frozen=True)
class Key:
    id: int
    name: str
    role: KeyRole
    created_at: datetime


@dataclass(frozen=True)
class NewKey(Key):
    key: str
    """Shown this once."""


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _configured_hash(archive: Archive) -> str | None:
    key = archive.settings.admin_key
    return _hash(key.get_secret_value()) if key else None


def _insert_key(connection: sa.Connection, name: str, role: KeyRole) -> NewKey:
    if connection.scalar(sa.select(keys.c.id).where(keys.c.name == name)):
        raise Conflict(f"There is already a key named {name!r}. Revoke it or choose another name.")
    secret, moment = f"borso_{secrets.token_urlsafe(32)}", now()
    statement = keys.insert().values(name=name, role=role, hash=_hash(secret), created_at=moment)
    key_id = connection.execute(statement.returning(keys.c.id)).scalar_one()
    return NewKey(key_id, name, role, moment, secret)


def create_key(archive: Archive, name: str, role: KeyRole) -> NewKey:
    """The name is the author of whatever is done with the key."""
    with archive.database.write() as connection:
        return _insert_key(connection, checked_name(name, "A key's name", 100), role)


def create_first_key(archive: Archive) -> NewKey | None:
    """An admin key, if nobody could otherwise administer the archive."""
    with archive.database.write() as connection:
        taken = sa.select(keys.c.id).where((keys.c.role == "admin") | (keys.c.name == "admin"))
        if archive.settings.admin_key or connection.scalar(taken):
            return None
        return _insert_key(connection, "admin", "admin")


def list_keys(archive: Archive) -> list[Key]:
    query = sa.select(keys.c.id, keys.c.name, keys.c.role, keys.c.created_at).order_by(keys.c.id)
    with archive.database.read() as connection:
        return [Key(*row) for row in connection.execute(query)]


def revoke_key(archive: Archive, which: int | str) -> None:
    """By id or by name. Its sessions end with it."""
    column = keys.c.id if isinstance(which, int) else keys.c.name
    with archive.database.write() as connection:
        if not connection.execute(keys.delete().where(column == which)).rowcount:
            raise NotFound(f"There is no key {which!r}.")


def _holder(archive: Archive, key_hash: str | None) -> Caller:
    if key_hash and hmac.compare_digest(key_hash, _configured_hash(archive) or ""):
        return Caller("admin", "admin")
    with archive.database.read() as connection:
        query = sa.select(keys.c.name, keys.c.role).where(keys.c.hash == key_hash)
        if row := connection.execute(query).first():
            return Caller(*row)
    raise Unauthenticated("This key or sign-in is unknown, has expired or was revoked.")


def caller_with_key(archive: Archive, key: str) -> Caller:
    return _holder(archive, _hash(key))


def _live(token: str, *, is_ticket: bool) -> sa.ColumnElement[bool]:
    same = (sessions.c.hash == _hash(token)) & (sessions.c.is_ticket == is_ticket)
    return same & (sessions.c.expires_at > now())


def caller_in_session(archive: Archive, token: str) -> Caller:
    with archive.database.read() as connection:
        query = sa.select(sessions.c.key_hash).where(_live(token, is_ticket=False))
        key_hash = connection.scalar(query)
    return _holder(archive, key_hash)


def _issue(archive: Archive, key_hash: str, *, is_ticket: bool) -> str:
    token, life = secrets.token_urlsafe(32), _TICKET_LIFE if is_ticket else SESSION_LIFE
    with archive.database.write() as connection:
        connection.execute(sessions.delete().where(sessions.c.expires_at < now()))
        connection.execute(
            sessions.insert().values(
                hash=_hash(token), key_hash=key_hash, is_ticket=is_ticket, expires_at=now() + life
            )
        )
    return token


def admin_ticket(archive: Archive) -> str | None:
    """A secret that starts one admin session, for the link that `borso serve` prints."""
    with archive.database.read() as connection:
        oldest = sa.select(keys.c.hash).where(keys.c.role == "admin").order_by(keys.c.id)
        key_hash = _configured_hash(archive) or connection.scalar(oldest)
    return _issue(archive, key_hash, is_ticket=True) if key_hash else None


def start_session(archive: Archive, secret: str) -> tuple[Caller, str]:
    """Trade a key or a ticket for a session's token."""
    with archive.database.write() as connection:
        redeem = sessions.delete().where(_live(secret, is_ticket=True))
        key_hash = connection.scalar(redeem.returning(sessions.c.key_hash)) or _hash(secret)
    return _holder(archive, key_hash), _issue(archive, key_hash, is_ticket=False)


def end_session(archive: Archive, token: str) -> None:
    with archive.database.write() as connection:
        connection.execute(sessions.delete().where(sessions.c.hash == _hash(token)))
