"""A curator's changes to an image. They are kept apart from what was imported, and outlast it."""

from typing import Any

from pydantic import BaseModel, ConfigDict, StrictBool

from borso.archive.archive import Archive
from borso.archive.images import Image, load_images
from borso.archive.metadata import Metadata, checked_metadata, refresh, set_records
from borso.archive.names import checked_name
from borso.archive.scope import EVERYTHING, visible_row
from borso.catalog.columns import now
from borso.catalog.tables import images
from borso.catalog.terms import field_key


class ImageChanges(BaseModel):
    """What is left out stays as it is."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    metadata: Metadata = {}
    """Fields to set. Null removes a field."""
    revert: list[str] = []
    """Fields that go back to what the source says."""
    public: StrictBool | None = None
    """Null follows the catalogue's column, the page or the collection again."""
    record: str | None = None
    """The key of the record that this is a view of. Null takes it out of its record."""


def edit_image(archive: Archive, image_id: int, changes: ImageChanges, *, author: str) -> Image:
    fields = checked_metadata(changes.metadata)
    superseded = {field_key(field) for field in (*fields, *changes.revert)}
    signature = {"by": author, "at": now().isoformat()}
    with archive.database.write() as connection:
        row = visible_row(connection, EVERYTHING, image_id)
        edits = {f: edit for f, edit in (row.edits or {}).items() if field_key(f) not in superseded}
        edits |= {field: {"value": value, **signature} for field, value in fields.items()}
        values: dict[str, Any] = {"edits": checked_metadata(edits) or None}
        if "public" in changes.model_fields_set:
            values["public"] = changes.public
        if "record" in changes.model_fields_set:
            values |= {"record_edited": True, "record_id": None}
        if changes.record is not None:
            key = checked_name(changes.record, "The record's key")
            values["record_id"] = set_records(connection, row.collection_id, {key: None})[key]
        connection.execute(images.update().where(images.c.id == image_id).values(values))
        refresh(connection, [image_id])
        return load_images(connection, archive, EVERYTHING, [image_id])[0]
