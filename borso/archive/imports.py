"""Asking for an import. The indexer carries it out, as a job."""

import os
import re
import uuid
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path, PureWindowsPath
from typing import BinaryIO

import sqlalchemy as sa
from pydantic import BaseModel, ConfigDict, Field

from borso.archive.archive import Archive
from borso.archive.images import load_images
from borso.archive.jobs import Job, Note, enqueue, find_job
from borso.archive.names import checked_name
from borso.archive.scope import EVERYTHING, Scope, scope_ids
from borso.archive.uploads import checked_size, spooled
from borso.catalog.columns import now
from borso.catalog.tables import job_notes, jobs
from borso.errors import Forbidden, InvalidInput

UPLOADED = "upload:"
"""Starts a source that is a key in the file store."""

_UPLOADS_KEPT = timedelta(days=7)
_URL = re.compile(r"https?://", re.IGNORECASE)


class ImportOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, frozen=True)

    collection: str | None = None
    """By default, the one that this source went into before, or a new one named after it."""
    key_column: str | None = None
    """The column that names each row's files: by path, file name, URL or identifier."""
    pattern: str | None = None
    """Where the identifier is in a file's name, such as `{key}_*.tif`."""
    record_column: str | None = None
    """Rows with the same value here are views of one record."""
    join_column: str | None = None
    """The column that two tables share, as `NAME` or `NAME=OTHER_NAME`."""
    tag_columns: list[str] = []
    """Columns whose values, separated by `|` or `;`, become tags."""
    tags_from_folders: bool = False
    """Tag each image with the names of the folders that it lies in."""
    public_column: str | None = None
    """The column whose yes or no says whether visitors may see the image."""
    encoding: str | None = None
    """Of CSV files that are neither UTF-8 nor Windows-1252, such as `gb18030`."""
    illustrations: bool = False
    """Also find the illustrations on each page."""
    dry_run: bool = False
    """Report what would happen, and change nothing."""
    prune: bool = False
    """Move to the trash the images that the source no longer has."""
    recheck: bool = False
    """Read or download every file again, even those that look unchanged."""


class ImportRequest(ImportOptions):
    source: str
    """The path or URL of a folder, ZIP file, spreadsheet, IIIF document, export or image."""
    metadata: list[str] = Field([], max_length=20)
    """The paths or URLs of spreadsheets that describe the images."""


def is_url(text: str) -> bool:
    return _URL.match(text) is not None


def is_within(path: Path, roots: Sequence[Path]) -> bool:
    real = Path(os.path.realpath(path))
    return any(real.is_relative_to(os.path.realpath(root)) for root in roots)


def start_import(
    archive: Archive,
    request: ImportRequest,
    *,
    author: str,
    confined: bool = False,
    uploads: Sequence[str] = (),
) -> Job:
    """A `confined` import reads only the configured roots and public or allowed hosts.

    `uploads` are the addresses, from `keep_upload`, that the request may name.
    """
    collection = request.collection and checked_name(request.collection, "A collection's name", 200)
    source, *metadata = (
        address if address in uploads else checked_address(archive, address, confined=confined)
        for address in (request.source, *request.metadata)
    )
    checked = {"source": source, "metadata": metadata, "collection": collection or None}
    parameters = request.model_dump() | checked
    with archive.database.write() as connection:
        job_id = enqueue(connection, "import", parameters | {"confined": confined}, author)
        return find_job(connection, job_id)


def checked_address(archive: Archive, address: str, *, confined: bool) -> str:
    """A URL, or the absolute path of something that exists and may be read."""
    checked_name(address, "A path or URL", 2000)
    if is_url(address):
        return address
    if "://" in address:
        raise InvalidInput(f"{address} is neither a path nor an http or https address.")
    path = Path(os.path.realpath(address))
    if confined and not is_within(path, archive.settings.import_roots):
        raise Forbidden(f"{address} is not in a folder that BORSO_IMPORT_ROOTS lists.")
    if not os.path.exists(path):  # noqa: PTH110  Path.exists raises on a name that is too long
        raise InvalidInput(f"{path} does not exist, or its disk is not mounted.")
    return str(path)


def keep_upload(archive: Archive, name: str, content: BinaryIO) -> str:
    """Put an uploaded file where the indexer can read it, and return its address."""
    name = checked_name(PureWindowsPath(name).name.lstrip("."), "The file's name")
    key = f"imports/{uuid.uuid4().hex}/{name.encode()[-200:].decode(errors='ignore')}"
    with spooled(archive, content) as path:
        checked_size(archive, path.stat().st_size, name)
        archive.store.put(key, path)
    return UPLOADED + key


def drop_uploads(archive: Archive, addresses: Sequence[str]) -> None:
    for address in addresses:
        if address.startswith(UPLOADED):
            archive.store.delete(address.removeprefix(UPLOADED))


def drop_old_uploads(archive: Archive) -> None:
    """An upload is kept for a while, so that its job can be run again."""
    ended = sa.select(jobs.c.parameters).where(
        jobs.c.kind == "import", jobs.c.finished_at < now() - _UPLOADS_KEPT
    )
    if kept := {UPLOADED + key for key in archive.store.keys("imports")}:
        with archive.database.read() as connection:
            named = {
                a for job in connection.scalars(ended) for a in (job["source"], *job["metadata"])
            }
        drop_uploads(archive, list(kept & named))


def report_of(archive: Archive, job: Job) -> list[Note]:
    """An ended import's notes, and the images of its collection that could not be encoded."""
    notes = sa.select(*job_notes.c["id", "kind", "subject", "reason"]).order_by(job_notes.c.id)
    collection = (job.result or {}).get("collection") or ""
    with archive.database.read() as connection:
        found = [
            Note(*row) for row in connection.execute(notes.where(job_notes.c.job_id == job.id))
        ]
        failed = scope_ids(connection, archive, Scope(collection=collection, status="failed"))
        images = load_images(connection, archive, EVERYTHING, failed)
    return found + [Note(0, "failed", image.name, image.error or "") for image in images]
