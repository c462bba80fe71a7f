"""Adding, reading, editing and deleting images."""

import json
from dataclasses import dataclass, replace
from typing import Annotated

from fastapi import APIRouter, Form, Query, UploadFile

from app.api.dependencies import Curator, Cursor, Filtered, Id, Limit, TheArchive, Visible
from borso.archive import editing, encodings, images, trash, uploads
from borso.archive.images import Image
from borso.archive.metadata import Metadata
from borso.archive.paging import Page
from borso.errors import InvalidInput

router = APIRouter(tags=["images"])


@dataclass(frozen=True)
class Uploaded(Image):
    pages: list[int]
    """The ids of the images of all the file's pages, this one first."""


@dataclass(frozen=True)
class Retried:
    retried: int


@router.post("/images", status_code=202)
def upload_image(
    archive: TheArchive,
    _: Curator,
    file: UploadFile,
    metadata: Annotated[str | None, Form(description="A JSON object.")] = None,
    collection: Annotated[str | None, Form()] = None,
    external_id: Annotated[str | None, Form(description="Repeat it to replace pixels.")] = None,
    record: Annotated[str | None, Form(description="The record that this is a view of.")] = None,
) -> Uploaded:
    """Repeating an upload returns the same image."""
    fields = _json_object(metadata) if metadata else None
    upload = uploads.Upload(file.filename or "upload", collection, external_id, record, fields)
    pages = uploads.add_upload(archive, file.file, upload)
    return Uploaded(**vars(pages[0]), pages=[page.id for page in pages])


def _json_object(text: str) -> Metadata:
    try:
        parsed = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"The metadata is not JSON: {error}.") from None
    if not isinstance(parsed, dict):
        raise InvalidInput('The metadata must be a JSON object, such as {"title": "Lion"}.')
    return parsed


@router.get("/images")
def list_images(
    archive: TheArchive,
    scope: Filtered,
    limit: Limit = 100,
    cursor: Cursor = None,
    deleted: Annotated[bool, Query(description="List the trash instead.")] = False,
) -> Page[Image]:
    return images.list_images(archive, replace(scope, deleted=deleted), limit=limit, cursor=cursor)


@router.post("/images/retry", status_code=202)
def retry_failed_images(archive: TheArchive, _: Curator) -> Retried:
    return Retried(encodings.retry_images(archive))


@router.get("/images/{image_id}")
def get_image(archive: TheArchive, scope: Visible, image_id: Id) -> Image:
    return images.get_image(archive, scope, image_id)


@router.patch("/images/{image_id}")
def edit_image(
    archive: TheArchive, caller: Curator, image_id: Id, changes: editing.ImageChanges
) -> Image:
    """No later import overrides these changes."""
    return editing.edit_image(archive, image_id, changes, author=caller.name)


@router.delete("/images/{image_id}", status_code=204)
def delete_image(archive: TheArchive, caller: Curator, image_id: Id) -> None:
    """It goes to the trash, with its regions and tags, until it is purged."""
    trash.delete_image(archive, image_id, author=caller.name)


@router.post("/images/{image_id}/retry", status_code=202)
def retry_image(archive: TheArchive, _: Curator, image_id: Id) -> Retried:
    return Retried(encodings.retry_images(archive, image_id))


@router.get("/images/{image_id}/views")
def list_other_views(archive: TheArchive, scope: Visible, image_id: Id) -> Page[Image]:
    """The other images of its record."""
    return Page(images.list_views(archive, scope, image_id), None)
