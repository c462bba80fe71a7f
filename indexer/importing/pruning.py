"""What a source no longer has is reported; only when asked does it go to the trash."""

from collections.abc import Collection, Iterator

import sqlalchemy as sa

from borso.archive.entries import page_suffix
from borso.archive.paging import batched
from borso.archive.trash import put_in_trash
from borso.catalog.import_tables import origins
from borso.catalog.tables import images, pictures
from borso.errors import InvalidInput
from indexer.importing.context import Import
from indexer.importing.identity import Source

_MAY_BE_UNMOUNTED = "its folder is empty or cannot be read, as if it were not mounted"


def settle_missing(
    run: Import,
    source: Source,
    seen: Collection[str],
    unseen: Collection[str] = (),
    doubt: str | None = None,
) -> None:
    """`unseen` are the paths that could not be looked into; `doubt` is why more may be missing."""
    missing = list(_missing(run, source, seen))
    if missing and not seen:
        emptiness = f"{source.location} holds no images now. Is its disk mounted?"
        if run.request.prune:
            raise InvalidInput(f"{emptiness} Nothing was pruned.")
        run.counts["missing"] += len(missing)
        run.note("notice", source.location, f"{emptiness} Its {len(missing):,} images are kept.")
        return
    hidden = {path.rstrip("/") for path in unseen}
    doomed = []
    for image_id, name, key in missing:
        parts = key.split("/")
        is_hidden = any("/".join(parts[:end]) in hidden for end in range(1, len(parts) + 1))
        reason = doubt or (_MAY_BE_UNMOUNTED if is_hidden else None)
        if run.request.prune and not reason:
            doomed.append((image_id, name))
        else:
            run.counts["missing"] += 1
            run.note("missing", name, f"not found, and kept: {reason or 'only --prune removes it'}")
    for batch in batched(doomed, 2000):
        run.check_in()
        with run.write() as connection:
            put_in_trash(connection, [image_id for image_id, _ in batch], None)
        run.counts["pruned"] += len(batch)
        for _, name in batch:
            run.note("pruned", name, "the source no longer has it, so it is in the trash")


def _missing(run: Import, source: Source, seen: Collection[str]) -> Iterator[tuple[int, str, str]]:
    """The id, name and key of each image whose file, or whose page of it, is gone."""
    known = sa.select(*origins.c["external_id", "key", "pages"])
    live = (
        sa.select(*images.c["id", "name", "external_id"], pictures.c.page)
        .join_from(images, pictures)
        .where(images.c.collection_id == source.collection_id, images.c.deleted_at.is_(None))
    )
    with run.archive.database.read() as connection:
        rows = connection.execute(known.where(origins.c.source_id == source.id))
        files = {row.external_id: (row.key, row.pages) for row in rows}
        for row in connection.execute(live):
            key, pages = files.get(row.external_id.removesuffix(page_suffix(row.page)), (None, 0))
            if key is not None and (key not in seen or row.page >= pages):
                yield row.id, row.name, key
