"""The job that adds a descriptor. Until its last step, the archive is as it was."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from borso.archive.archive import Archive
from borso.archive.descriptors import choose_descriptor, recipe_of, register
from borso.archive.encodings import encoded_ids, retry_failed, varied_ids
from borso.archive.originals import obtain_preview
from borso.archive.pictures import load_pictures
from borso.catalog.columns import among
from borso.catalog.tables import images
from borso.descriptors import presets
from borso.descriptors.contract import Pixels, Preparation
from borso.errors import Conflict, Unavailable
from indexer.encoding import can_encode
from indexer.running import RunningJob


def run_preparation(archive: Archive, job: RunningJob) -> dict[str, Any]:
    name, weights = job.parameters["name"], job.parameters["weights"]
    if weights or not _is_ready(archive, name):
        sample = partial(_varied_pictures, archive)
        preparation = Preparation(archive.models, sample, job.progress, weights and Path(weights))
        try:
            recipe = presets.prepare(name, preparation)
        except Unavailable as error:  # a failed download ends the job, rather than being repeated
            raise Conflict(str(error)) from error
        with archive.database.write() as connection:
            job.confirm(connection)
            register(connection, recipe)
    with archive.database.write() as connection:
        retry_failed(connection, transient_only=True)
        return {"identity": choose_descriptor(archive, connection, name).identity}


def _is_ready(archive: Archive, name: str) -> bool:
    """A dictionary stays frozen once learnt, but a model's files may need fetching again."""
    try:
        with archive.database.read() as connection:
            descriptor = choose_descriptor(archive, connection, name)
    except Conflict:
        return False
    return archive.decoder.run(can_encode, recipe_of(archive, descriptor.id))


def _varied_pictures(archive: Archive, count: int) -> Iterator[Pixels]:
    with archive.database.read() as connection:
        descriptor = choose_descriptor(archive, connection, presets.DEFAULT)
        everything = encoded_ids(connection, descriptor)
    chosen = varied_ids(archive, descriptor, everything, count)
    with archive.database.read() as connection:
        shown = sa.select(images.c.picture_id).where(among(images.c.id, chosen))
        pictures = load_pictures(archive, connection, connection.scalars(shown).all())
    for picture in pictures.values():
        yield archive.decoder.run(obtain_preview, picture).pixels
