"""How far the archive has got with its work."""

from dataclasses import dataclass

import sqlalchemy as sa

from borso.archive.archive import Archive
from borso.archive.descriptors import choose_descriptor
from borso.archive.jobs import Job, unfinished_jobs
from borso.catalog.tables import encodings, images


@dataclass(frozen=True)
class ImageCounts:
    pending: int
    ready: int
    failed: int


@dataclass(frozen=True)
class ArchiveStatus:
    images: ImageCounts
    idle: bool
    """No import, encoding or training is waiting or running, and all of it can be searched."""
    descriptor: str
    """The one that serves requests that name none, and that `images` is counted for."""
    pending_encodings: int
    """For all descriptors together."""
    jobs: list[Job]
    """Those that are waiting or running."""


def archive_status(archive: Archive) -> ArchiveStatus:
    with archive.database.read() as connection:
        descriptor = choose_descriptor(archive, connection)
        counts, waiting = archive.remember(
            connection, "status", lambda: _count(connection, descriptor.id)
        )
        jobs = unfinished_jobs(connection)
    return ArchiveStatus(counts, not waiting and not jobs, descriptor.name, waiting, jobs)


def _count(connection: sa.Connection, descriptor_id: int) -> tuple[ImageCounts, int]:
    def count(table: sa.Table, *conditions: sa.ColumnElement[bool]) -> int:
        query = sa.select(sa.func.count()).select_from(table).where(*conditions)
        return connection.execute(query).scalar_one()

    def in_state(state: str) -> int:
        chosen = sa.select(encodings.c.picture_id).where(
            encodings.c.state == state, encodings.c.descriptor_id == descriptor_id
        )
        return count(images, images.c.picture_id.in_(chosen), images.c.deleted_at.is_(None))

    # By subtraction, so that only the few images that are not ready are visited.
    live = count(images) - count(images, images.c.deleted_at.is_not(None))
    pending, failed = in_state("pending"), in_state("failed")
    waiting = count(encodings, encodings.c.state == "pending")
    return ImageCounts(pending, live - pending - failed, failed), waiting
