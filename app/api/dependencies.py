"""What routes receive: the archive, the caller in a role, the scope, and paging.

They are coroutines, because FastAPI would hand each plain function to a thread.
"""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

from fastapi import Depends, Path, Query, Request, Security
from fastapi.security import HTTPBearer

from borso.archive.archive import Archive
from borso.archive.keys import VISITOR, Caller, Role
from borso.archive.scope import Scope, Status, field_and_value, scope_of
from borso.errors import Forbidden, Unauthenticated

LARGEST_ID = 2**53

Id = Annotated[int, Path(ge=0, le=LARGEST_ID)]
Limit = Annotated[int, Query(ge=1, le=1000)]
Cursor = Annotated[str | None, Query(description="The `next` of the previous page.")]

_bearer = Security(HTTPBearer(auto_error=False))  # for the OpenAPI pages; the gate reads the key


async def _archive(request: Request) -> Archive:
    archive: Archive = request.app.state.archive
    return archive


TheArchive = Annotated[Archive, Depends(_archive)]


@dataclass(frozen=True)
class Requires:
    role: Role

    async def __call__(self, request: Request, _: Annotated[object, _bearer]) -> Caller:
        caller: Caller = request.state.caller
        if caller.may_act_as(self.role):
            return caller
        if caller is VISITOR:
            raise Unauthenticated("This needs a key: `Authorization: Bearer KEY`.")
        raise Forbidden(f"This needs a key with the role {self.role}; yours is a {caller.role}'s.")


Anyone = Annotated[Caller, Depends(Requires("visitor"))]
Viewer = Annotated[Caller, Depends(Requires("viewer"))]
Curator = Annotated[Caller, Depends(Requires("curator"))]
Admin = Annotated[Caller, Depends(Requires("admin"))]


async def _visible(archive: TheArchive, caller: Anyone) -> Scope:
    return scope_of(archive, caller)


Visible = Annotated[Scope, Depends(_visible)]
"""All that the caller may see. A route that takes it is open to visitors, unless it adds a role."""


async def _filtered(
    visible: Visible,
    q: Annotated[str, Query(max_length=1000, description="Keywords in the metadata.")] = "",
    collection: str | None = None,
    tag: Annotated[list[str] | None, Query(description="Has this tag. Repeatable.")] = None,
    filters: Annotated[
        list[str] | None,
        Query(alias="filter", description="`FIELD=VALUE`. Values of one field are alternatives."),
    ] = None,
    kind: Literal["region", "whole"] | None = None,
    record: str | None = None,
    external_id: str | None = None,
    status: Status | None = None,
) -> Scope:
    return replace(
        visible,
        keywords=q,
        collection=collection,
        tags=tuple(tag or ()),
        fields=tuple(map(field_and_value, filters or ())),
        kind=kind,
        record=record,
        external_id=external_id,
        status=status,
    )


Filtered = Annotated[Scope, Depends(_filtered)]
"""`Visible`, narrowed by the filters in the query string."""
