"""A spreadsheet by itself describes images that are already in the archive."""

from collections import defaultdict
from typing import Any

import sqlalchemy as sa

from borso.archive.entries import page_suffix
from borso.archive.imports import is_url
from borso.archive.paging import batched
from borso.catalog.import_tables import origins, sources
from borso.catalog.tables import collections, images, pictures
from borso.errors import InvalidInput
from indexer.importing.context import Import
from indexer.importing.describing import Subject, apply_descriptions
from indexer.importing.syncing import BATCH
from indexer.sources.catalogue import Catalogue
from indexer.sources.file_names import Pairing
from indexer.sources.tables import Table


def describe_existing(run: Import, catalogue: Catalogue) -> None:
    if run.request.prune:
        raise InvalidInput(
            "Pruning needs the images' own source; this spreadsheet only names them."
        )
    rows = _images(run)
    if not rows:
        where = f"the collection {run.collection!r}" if run.collection else "the archive"
        raise InvalidInput(
            f"{catalogue.tables[0].name} names no file beside it and no URL, and {where} has no "
            "images for it to describe. Import their folder, with this sheet as --metadata."
        )
    if len({row.collection for row in rows}) > 1:
        rows = _in_the_one_collection(run, catalogue, rows)
    run.collection = rows[0].collection
    settled = [(t, found) for t in catalogue.tables if (found := _pairing(run, catalogue, t, rows))]
    match = catalogue.match(_names(rows), settled)
    run.note_match(match, [row.name for row in rows])
    run.activity, run.total = "Describing", len(match.descriptions)
    for batch in batched(sorted(match.descriptions), BATCH):
        run.check_in()
        subjects = [Subject(rows[at].id, rows[at].name, match.descriptions[at]) for at in batch]
        with run.write() as connection:
            changed = apply_descriptions(run, connection, rows[0].collection_id, subjects)
            run.counts.update(updated=len(changed), unchanged=len(batch) - len(changed))
        run.done += len(batch)


def describes_local_images(run: Import, catalogue: Catalogue, table: Table) -> bool:
    """Whether a sheet with URLs is about images that reached the named collection another way."""
    if run.request.collection is None:
        return False
    fetched = sa.select(origins.c.key, origins.c.external_id).select_from(
        origins.join(sources).join(collections)
    )
    with run.archive.database.read() as connection:
        found = connection.execute(fetched.where(collections.c.name == run.collection))
        downloaded = {external_id for key, external_id in found if is_url(key)}
    rows = [
        row
        for row in _images(run)
        if row.external_id.removesuffix(page_suffix(row.page)) not in downloaded
    ]
    pairing = _pairing(run, catalogue, table, rows) if rows else None
    return bool(pairing and pairing.rows_of)


def _images(run: Import) -> list[sa.Row[Any]]:
    query = (
        sa.select(*images.c["id", "name", "external_id", "collection_id"], pictures.c.page)
        .add_columns(collections.c.name.label("collection"))
        .select_from(images.join(pictures).join(collections))
        .where(images.c.deleted_at.is_(None), images.c.parent_id.is_(None))
        .order_by(images.c.id)
    )
    if run.collection:
        query = query.where(collections.c.name == run.collection)
    with run.archive.database.read() as connection:
        return list(connection.execute(query))


def _names(rows: list[sa.Row[Any]]) -> list[str]:
    """A row that names a file describes all its pages."""
    return [row.name.removesuffix(page_suffix(row.page)) for row in rows]


def _pairing(
    run: Import, catalogue: Catalogue, table: Table, rows: list[sa.Row[Any]]
) -> Pairing | None:
    """By external id where the sheet has that column, and otherwise by name."""
    column = table.find("external_id")
    if column is not None and table.find(run.request.key_column or "external_id") == column:
        by_id = defaultdict(list)
        for position, cell in enumerate(table.cells(column)):
            by_id[cell].append(position)
        rows_of = {
            i: by_id[row.external_id] for i, row in enumerate(rows) if row.external_id in by_id
        }
        if rows_of:
            return Pairing(column, rows_of)
    return catalogue.pairing(table, _names(rows))


def _in_the_one_collection(
    run: Import, catalogue: Catalogue, rows: list[sa.Row[Any]]
) -> list[sa.Row[Any]]:
    pairings = [_pairing(run, catalogue, table, rows) for table in catalogue.tables]
    named = sorted({rows[at].collection for each in pairings if each for at in each.rows_of})
    if len(named) != 1:
        found = f"images in {', '.join(named)}" if named else "no image for certain"
        raise InvalidInput(f"The spreadsheet names {found}: choose one with --collection.")
    return [row for row in rows if row.collection == named[0]]
