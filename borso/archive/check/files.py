"""Files that the catalogue needs, and that are missing or damaged."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import sqlalchemy as sa

from borso.archive.archive import Archive
from borso.archive.backup import side_by_side
from borso.archive.check.faults import Fault, Inspection
from borso.archive.check.leftovers import set_aside_key
from borso.archive.check.rows import retry_after_mending
from borso.archive.originals import (
    OriginalMissing,
    Picture,
    file_hash,
    memory_to_decode,
    obtain_preview,
    original,
)
from borso.archive.pictures import load_pictures
from borso.catalog.columns import among
from borso.catalog.store import FolderStore, Store, original_key, preview_key
from borso.catalog.tables import files, images, pictures
from borso.errors import UnreadableImage
from borso.imaging.previews import read_preview

_BATCH = 256
_SHOWN = images.join(pictures)


def file_faults(inspection: Inspection) -> Iterator[Fault]:
    archive, done, last_file = inspection.archive, 0, 0
    while True:
        with archive.database.read() as connection:
            following = sa.select(files.c.id).where(files.c.id > last_file).order_by(files.c.id)
            file_ids = connection.scalars(following.limit(_BATCH)).all()
            if not file_ids:
                return
            shown = sa.select(pictures.c.file_id, pictures.c.id).select_from(_SHOWN)
            # A folder's file that has gone is what moves its image to the trash.
            matters = images.c.deleted_at.is_(None) | files.c.stored
            shown = shown.join(files).where(among(pictures.c.file_id, file_ids), matters)
            pairs = connection.execute(shown).all()
            found = load_pictures(archive, connection, {picture_id for _, picture_id in pairs})
        one_per_file = [found[picture_id] for picture_id in dict(pairs).values()]
        for look, batch in ((_original_fault, one_per_file), (_preview_fault, found.values())):
            yield from filter(None, side_by_side(partial(look, inspection), batch))
        done, last_file = done + len(file_ids), file_ids[-1]
        inspection.progress("Checking files", done, 0)


def _first_image(archive: Archive, picture: Picture) -> str | None:
    """None if it has been purged or replaced since the check began, and so needs no file."""
    query = sa.select(images.c.id, images.c.name).where(images.c.picture_id == picture.id)
    with archive.database.read() as connection:
        row = connection.execute(query.order_by(images.c.id).limit(1)).first()
    return f"image {row.id}, {row.name}" if row else None


def _holds(store: Store, key: str, sha256: str) -> bool:
    with suppress(OSError), store.local(key) as path:
        return file_hash(path) == sha256
    return False


def _original_fault(inspection: Inspection, picture: Picture) -> Fault | None:
    if not picture.stored:
        return _imported_fault(inspection, picture)
    archive, key = inspection.archive, original_key(picture.sha256)
    store = archive.store
    if store.exists(key) if inspection.quick else _holds(store, key, picture.sha256):
        return None
    if not (subject := _first_image(archive, picture)):
        return None
    kind = "damaged original" if store.exists(key) else "missing original"
    for place, source, source_key in _possible_copies(inspection, picture):
        if _holds(source, source_key, picture.sha256):
            mend = partial(_put_back, archive, key, source, source_key)
            return Fault(kind, subject, f"Put back from {place}.", mend)
    return Fault(kind, subject, "Upload it again, or run `borso check --backup FOLDER`.")


def _possible_copies(inspection: Inspection, picture: Picture) -> Iterator[tuple[str, Store, str]]:
    store, sha256 = inspection.archive.store, picture.sha256
    yield "the files set aside", store, set_aside_key(sha256)
    yield "its preview, which has the same bytes", store, preview_key(sha256, 0, "")
    if inspection.backup:
        yield "the backup", FolderStore(inspection.backup), original_key(sha256)


def _put_back(archive: Archive, key: str, source: Store, source_key: str) -> None:
    with source.local(source_key) as path:
        archive.store.put(key, path)
    retry_after_mending(archive)


def _imported_fault(inspection: Inspection, picture: Picture) -> Fault | None:
    """Borso never writes to an imported folder, so there is nothing that it can mend."""
    try:
        with original(picture) as path:
            if inspection.quick or _holds(FolderStore(Path()), str(path), picture.sha256):
                return None
        kind = "damaged original"
        remedy = "Its bytes have changed, though not its date. Get it from your own backup."
    except OriginalMissing as error:
        kind, remedy = "missing original", str(error)
    subject = _first_image(inspection.archive, picture)
    place = f" at {picture.locations[0][0]}" if picture.locations else ""
    return Fault(kind, subject + place, remedy) if subject else None


def _preview_fault(inspection: Inspection, picture: Picture) -> Fault | None:
    archive, key = inspection.archive, picture.preview_key
    if picture.size is None or (inspection.quick and archive.store.exists(key)):
        return None
    try:
        read_preview(archive.store.get(key))
    except (FileNotFoundError, UnreadableImage) as error:
        kind = "missing preview" if isinstance(error, FileNotFoundError) else "damaged preview"
        if subject := _first_image(archive, picture):
            return Fault(kind, subject, "Made again.", partial(_make_preview, archive, picture))
    return None


def _make_preview(archive: Archive, picture: Picture) -> None:
    archive.decoder.run(obtain_preview, picture, memory=memory_to_decode(picture))
