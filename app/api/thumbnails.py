"""Pictures as JPEG, for a browser."""

from typing import Annotated, Any

from fastapi import APIRouter, Header, Query, Response, UploadFile

from app.api.dependencies import Anyone, Id, TheArchive, Visible
from app.api.search import Region
from borso.archive import pictures
from borso.archive.query import parse_region
from borso.archive.uploads import spooled
from borso.errors import Unauthenticated
from borso.imaging.previews import PREVIEW_SIZE, thumbnail

router = APIRouter(tags=["images"], default_response_class=Response)

_JPEG: dict[int | str, dict[str, Any]] = {200: {"content": {"image/jpeg": {}}}}


@router.get("/images/{image_id}/thumbnail", responses=_JPEG | {304: {"description": "Unchanged."}})
def get_thumbnail(
    archive: TheArchive,
    scope: Visible,
    image_id: Id,
    size: Annotated[int, Query(ge=16, le=4096, description="The longest side.")] = 320,
    region: Region = None,
    deleted: Annotated[bool, Query(description="It may be in the trash.")] = False,
    if_none_match: Annotated[str | None, Header(include_in_schema=False)] = None,
) -> Response:
    """Never cropped to a shape, and never enlarged."""
    picture = pictures.picture_of(archive, scope.with_trash() if deleted else scope, image_id)
    headers = {"Cache-Control": "private, max-age=300"}
    if scope.for_visitor:
        if region:  # details would add up to the master scan
            raise Unauthenticated("A region of a picture needs a key.")
        size = min(size, archive.settings.public_size)
        headers = {"Cache-Control": "public, max-age=300", "Vary": "Authorization, Cookie"}
    headers["ETag"] = f'"{picture.sha256[:16]}-{picture.id}-{size}"'
    if if_none_match == headers["ETag"]:
        return Response(status_code=304, headers=headers)
    jpeg = pictures.picture_jpeg(archive, picture, size, parse_region(region))
    return Response(jpeg, headers=headers, media_type="image/jpeg")


@router.post("/preview", responses=_JPEG)
def preview_upload(archive: TheArchive, _: Anyone, file: UploadFile) -> Response:
    """The file as Borso sees it; `X-Width` and `X-Height` are its upright size. It is not kept."""
    with spooled(archive, file.file) as path:
        preview = pictures.query_preview(archive, path)
    headers = {"X-Width": str(preview.width), "X-Height": str(preview.height)}
    return Response(thumbnail(preview.jpeg, PREVIEW_SIZE), 200, headers, "image/jpeg")
