"""Keys, and signing in to the pages."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Body, Request, Response

from app.api.dependencies import Admin, Anyone, Id, TheArchive
from app.api.gate import PAGE_HEADER, SESSION_COOKIE
from borso.archive import keys
from borso.archive.archive import Archive
from borso.archive.descriptors import abilities
from borso.archive.keys import Caller, Key, KeyRole, NewKey, Role
from borso.archive.paging import Page
from borso.errors import Forbidden

router = APIRouter(tags=["access"])


@dataclass(frozen=True)
class Session:
    name: str
    role: Role
    descriptors: list[str]
    """Those that a search may name."""
    text_search: bool
    same_picture: bool
    public_fields: list[str] | None
    """The metadata that visitors see; null while the archive is closed to them."""


def _session(archive: Archive, caller: Caller) -> Session:
    public_fields = list(archive.settings.public_fields) if archive.settings.visitors else None
    return Session(caller.name, caller.role, *abilities(archive), public_fields)


@router.get("/keys")
def list_keys(archive: TheArchive, _: Admin) -> Page[Key]:
    return Page(keys.list_keys(archive), None)


@router.post("/keys", status_code=201)
def create_key(
    archive: TheArchive, _: Admin, name: Annotated[str, Body()], role: Annotated[KeyRole, Body()]
) -> NewKey:
    """The key is shown this once."""
    return keys.create_key(archive, name, role)


@router.delete("/keys/{key_id}", status_code=204)
def revoke_key(archive: TheArchive, _: Admin, key_id: Id) -> None:
    keys.revoke_key(archive, key_id)


@router.get("/session")
def get_session(archive: TheArchive, caller: Anyone) -> Session:
    """Who is calling, and what they can search by."""
    return _session(archive, caller)


@router.post("/session")
def sign_in(
    archive: TheArchive, request: Request, response: Response, key: Annotated[str, Body(embed=True)]
) -> Session:
    """Trade a key, or the ticket in a sign-in link, for a cookie."""
    _refuse_other_sites(request)
    caller, token = keys.start_session(archive, key.strip())
    response.set_cookie(
        SESSION_COOKIE,
        token,
        max_age=int(keys.SESSION_LIFE.total_seconds()),
        secure=request.url.scheme == "https",
        httponly=True,
        samesite="strict",
    )
    return _session(archive, caller)


@router.delete("/session", status_code=204)
def sign_out(archive: TheArchive, request: Request, response: Response) -> None:
    _refuse_other_sites(request)
    keys.end_session(archive, request.cookies.get(SESSION_COOKIE, ""))
    response.delete_cookie(SESSION_COOKIE, httponly=True, samesite="strict")


def _refuse_other_sites(request: Request) -> None:
    if PAGE_HEADER not in request.headers:
        raise Forbidden(f"Signing in and out needs the {PAGE_HEADER} header.")
