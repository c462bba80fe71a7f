"""Exporting metadata, tags and suggestions."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import StreamingResponse
from pydantic import Field

from app.api.dependencies import LARGEST_ID, Filtered, TheArchive, Viewer
from app.api.gate import PREFIX
from borso.archive.exports import Format, export

router = APIRouter(tags=["exports"])

_MEDIA_TYPES = ("text/csv", "application/x-ndjson", "application/ld+json")


@router.get(
    "/export",
    response_class=StreamingResponse,
    responses={200: {"content": {media_type: {} for media_type in _MEDIA_TYPES}}},
)
def export_images(
    archive: TheArchive,
    _: Viewer,
    scope: Filtered,
    request: Request,
    form: Annotated[Format, Query(alias="format")] = "csv",
    ids: Annotated[
        list[Annotated[int, Field(ge=0, le=LARGEST_ID)]] | None,
        Query(alias="id", max_length=1000, description="A search's results, in order. Repeatable."),
    ] = None,
) -> StreamingResponse:
    """`csv` and `jsonl` can be imported again. `iiif` is a manifest; `annotations` are W3C's."""
    api = str(request.base_url).rstrip("/") + PREFIX
    result = export(archive, scope, form, ids=ids or (), api=api)
    headers = {"Content-Disposition": f'attachment; filename="{result.file_name}"'}
    return StreamingResponse(result.chunks, media_type=result.media_type, headers=headers)
