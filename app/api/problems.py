"""Errors as RFC 9457 problem documents."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from borso import errors
from borso.catalog.store import disk_fault, disk_is_full

MEDIA_TYPE = "application/problem+json"

_STATUS: dict[type, int] = {
    errors.Unauthenticated: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.TooLarge: 413,
    errors.InvalidInput: 422,
    errors.Busy: 429,
    errors.Damaged: 500,
    errors.Unavailable: 503,
    errors.BorsoError: 400,
}
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "5"},
    503: {"Retry-After": "5"},
}


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str


RESPONSES: dict[int | str, dict[str, Any]] = {
    status: {
        "description": "The `detail` says what is wrong.",
        "content": {MEDIA_TYPE: {"schema": Problem.model_json_schema()}},
    }
    for status in ("4XX", "503")
}


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    printable = detail.encode(errors="backslashreplace").decode()
    body = Problem(title=HTTPStatus(status).phrase, status=status, detail=printable).model_dump()
    return JSONResponse(body, status, {**_HEADERS.get(status, {}), **(headers or {})}, MEDIA_TYPE)


def problem_for(error: BaseException) -> JSONResponse:
    if isinstance(error, errors.BorsoError):
        return problem(next(_STATUS[k] for k in type(error).__mro__ if k in _STATUS), str(error))
    if disk_is_full(error):
        return problem_for(disk_fault(error))
    if isinstance(error, RequestValidationError):
        faults = (f"{_place(fault['loc'])}: {fault['msg']}." for fault in error.errors()[:10])
        return problem(422, " ".join(faults))
    if isinstance(error, HTTPException):
        # FastAPI wraps whatever goes wrong while it reads a body.
        if isinstance(error.__cause__, errors.BorsoError) or disk_is_full(error.__cause__):
            return problem_for(error.__cause__)
        return problem(error.status_code, str(error.detail), error.headers)
    return problem(500, "Something went wrong in Borso. The server's log has the details.")


def _place(location: tuple[str | int, ...]) -> str:
    return ".".join(map(str, location[1:] or location))


def answer_errors(app: FastAPI) -> None:
    async def handle(_request: Request, error: Exception) -> JSONResponse:
        return problem_for(error)

    for kind in (errors.BorsoError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, handle)
