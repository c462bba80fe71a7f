"""Starting imports. Their progress, report, cancelling and retrying are under /jobs."""

from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter, Request, UploadFile
from fastapi.exceptions import RequestValidationError
from pydantic import Field, ValidationError
from starlette.concurrency import run_in_threadpool

from app.api.dependencies import Curator, TheArchive
from borso.archive.archive import Archive
from borso.archive.imports import (
    ImportOptions,
    ImportRequest,
    drop_uploads,
    keep_upload,
    start_import,
)
from borso.archive.jobs import Job
from borso.errors import BorsoError, InvalidInput

router = APIRouter(tags=["imports"])


class ImportForm(ImportOptions):
    file: UploadFile | None = None
    """A ZIP file, a spreadsheet, a IIIF document or an export."""
    source: str | None = None
    """In place of `file`: a URL, or a path on the server."""
    metadata: list[UploadFile] = Field([], max_length=20)
    """Spreadsheets that describe the images."""


@dataclass(frozen=True)
class Roots:
    roots: list[str]


# FastAPI reads a body as JSON or as a form, never as either, so this route reads its own.
_BODY = {
    "required": True,
    "content": {
        "application/json": {"schema": ImportRequest.model_json_schema()},
        "multipart/form-data": {"schema": ImportForm.model_json_schema()},
    },
}


@router.post("/imports", status_code=202, openapi_extra={"requestBody": _BODY})
async def create_import(archive: TheArchive, caller: Curator, request: Request) -> Job:
    """Server paths must lie in BORSO_IMPORT_ROOTS; URLs must be public or in BORSO_IMPORT_HOSTS."""
    try:
        if "form" not in request.headers.get("Content-Type", "").partition(";")[0]:
            asked = ImportRequest.model_validate_json(await request.body())
            return await run_in_threadpool(
                start_import, archive, asked, author=caller.name, confined=True
            )
        async with request.form() as form:
            fields: dict[str, Any] = {name: value for name, value in form.items() if value != ""}
            fields |= {n: form.getlist(n) for n in ("metadata", "tag_columns") if n in fields}
            uploaded = ImportForm.model_validate(fields)
            return await run_in_threadpool(_start_uploaded, archive, uploaded, caller.name)
    except ValidationError as error:
        faults = error.errors(include_input=False)
        raise RequestValidationError([e | {"loc": ("body", *e["loc"])} for e in faults]) from None


def _start_uploaded(archive: Archive, form: ImportForm, author: str) -> Job:
    if form.file and form.source:
        raise InvalidInput("Send a `file` or name a `source`, not both.")
    files = [each for each in (form.file, *form.metadata) if each]
    if not (files or form.source):
        raise InvalidInput("Send a `file` or name a `source`.")
    uploads = [keep_upload(archive, each.filename or "upload", each.file) for each in files]
    source, *metadata = [form.source, *uploads] if form.source else uploads
    options = form.model_dump(include=set(ImportOptions.model_fields))
    asked = ImportRequest(source=source, metadata=metadata, **options)
    try:
        return start_import(archive, asked, author=author, confined=True, uploads=uploads)
    except BorsoError:
        drop_uploads(archive, uploads)
        raise


@router.get("/imports/roots")
def list_import_roots(archive: TheArchive, _: Curator) -> Roots:
    """The server's folders that may be imported."""
    return Roots([str(root) for root in archive.settings.import_roots])
