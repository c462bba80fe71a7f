"""Applies one of Borso's own exports to its images, in this archive or another."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import sqlalchemy as sa

from borso.archive.concept_names import live_concept
from borso.archive.concepts import describe_concept
from borso.archive.exports.rows import Exported, ExportedTag
from borso.archive.images import Image, Tag, load_images
from borso.archive.metadata import Metadata, checked_metadata, refresh, set_records
from borso.archive.paging import batched
from borso.archive.regions import Marked, Origin
from borso.archive.scope import EVERYTHING
from borso.archive.tagging import restore_decisions
from borso.catalog.columns import among, update_rows
from borso.catalog.tables import collections, files, images, pictures
from borso.catalog.terms import field_key
from borso.errors import InvalidInput, NotFound
from borso.imaging.source import Box
from indexer.importing.context import Import
from indexer.importing.describing import Subject, apply_descriptions
from indexer.importing.regions import enter_regions
from indexer.sources.entries import Description, identifier

_BATCH = 1000


def restore(run: Import, exported: Sequence[Exported]) -> None:
    pages = [each for each in exported if each.box is None]
    regions = [each for each in exported if each.box is not None]
    # A search's export may hold a region without its page, whose pixels and name it shares.
    bare = [each.model_copy(update={"external_id": each.parent or ""}) for each in regions]
    found = find_images(run, [*bare, *pages])
    is_all_there_is = not run.done
    if exported and not found and not run.request.dry_run:
        raise InvalidInput(
            "None of the export's images is in the archive. An export holds no pixels: "
            "import the images first, or give their folder with the export as --metadata."
        )
    run.activity, run.done, run.total = "Restoring", 0, len(exported)
    targets: list[tuple[int, int, Exported]] = []
    on_page = defaultdict(list)
    for each in (*pages, *regions):
        row = found.get((each.collection, each.parent or each.external_id))
        if row is None:
            run.note("unpaired row", each.name, "no image in the archive is certainly this one")
        elif row.deleted_at:
            run.note("conflict", each.name, "it is in the trash, and stays there")
        elif each.box:
            on_page[row].append((each, _mark(row.external_id, each, each.box)))
        else:
            targets.append((row.collection_id, row.id, each))
    _restore_all(run, targets, is_all_there_is)
    targets = []  # the regions come second, since they inherit from their pages
    for row, marked in on_page.items():
        ids = enter_regions(run, row.id, row.name, [mark for _, mark in marked], None)
        entered = zip(ids, marked, strict=True)
        targets += [(row.collection_id, id_, each) for id_, (each, _) in entered if id_]
    _restore_all(run, targets, is_all_there_is)


def _restore_all(run: Import, targets: list[tuple[int, int, Exported]], count_all: bool) -> None:
    for batch in batched(targets, _BATCH):
        run.check_in()
        by_collection: dict[int, dict[int, Exported]] = defaultdict(dict)
        for collection_id, image_id, each in batch:
            by_collection[collection_id][image_id] = each
        with run.write() as connection:
            changed = sum(len(_restore_batch(run, connection, *it)) for it in by_collection.items())
        run.counts.update(updated=changed, unchanged=len(batch) - changed if count_all else 0)
        run.done += len(batch)


def find_images(run: Import, exported: Sequence[Exported]) -> dict[tuple[str, str], sa.Row[Any]]:
    """By exported collection and external id. A name alone is no proof: any archive has 001.jpg."""
    query = (
        sa.select(*images.c["id", "collection_id", "external_id", "name", "created_at"])
        .add_columns(images.c.deleted_at, files.c.sha256, pictures.c.page)
        .add_columns(collections.c.name.label("collection"))
        .select_from(images.join(pictures).join(files).join(collections))
        .where(images.c.parent_id.is_(None))
    )
    if run.collection:
        query = query.where(collections.c.name == run.collection)
    trusts_ids = run.request.key_column == "external_id"
    claims: dict[tuple[str, str], tuple[int, sa.Row[Any]]] = {}
    for batch in batched(exported, _BATCH):
        run.check_in()
        by_pixels, by_id = defaultdict(list), defaultdict(list)
        with run.archive.database.read() as connection:
            for row in connection.execute(
                query.where(among(files.c.sha256, {e.sha256 for e in batch}))
            ):
                by_pixels[row.sha256, row.page + 1].append(row)
            ids = {each.external_id for each in batch}
            for row in connection.execute(query.where(among(images.c.external_id, ids))):
                by_id[row.external_id].append(row)
        for each in batch:
            alike = by_pixels[each.sha256, each.page]
            namesakes = by_id[each.external_id]
            itself = [row for row in namesakes if row.created_at == each.created_at]
            named = [
                r
                for r in namesakes
                if trusts_ids or (r.sha256, r.page + 1) == (each.sha256, each.page)
            ]
            choices = (
                [row for row in itself + named if row.collection == each.collection][:1],
                named,
                [row for row in alike[:100] if row.name == each.name],
                alike,
            )
            if certain := [(rank, rows[0]) for rank, rows in enumerate(choices) if len(rows) == 1]:
                claims[each.collection, each.external_id] = certain[0]
    # The export may hold duplicates of which this archive has one: the surest row describes it.
    owners: dict[int, tuple[str, str]] = {}
    for key in sorted(claims, key=lambda key: claims[key][0]):
        owners.setdefault(claims[key][1].id, key)
    return {key: claims[key][1] for key in owners.values()}


def _mark(page_external_id: str, region: Exported, box: Box) -> Marked:
    ending = region.external_id.removeprefix(region.parent or "")
    external_id = page_external_id + identifier(ending) if ending.startswith("#") else None
    origins: dict[str | None, Origin] = {"curator": "curator", "detector": "detector"}
    return Marked(box, None, external_id, origins.get(region.source, "import"))


def _restore_batch(
    run: Import, connection: sa.Connection, collection_id: int, wanted: dict[int, Exported]
) -> set[int]:
    """Only what differs is written, so what an image inherits does not become its own."""
    current = load_images(connection, run.archive, EVERYTHING, wanted)
    changed = _restore_edits(connection, collection_id, current, wanted)
    if changed:
        current = load_images(connection, run.archive, EVERYTHING, wanted)
    subjects = [Subject(it.id, it.name, _difference(it, wanted[it.id])) for it in current]
    changed |= apply_descriptions(run, connection, collection_id, subjects, partial=True)
    tags = [
        (image_id, Tag(tag.concept, tag.present, tag.source, tag.author, tag.decided_at))
        for image_id, each in wanted.items()
        for tag in each.tags
    ]
    tagged, refusals = restore_decisions(connection, tags, author="import: export")
    _restore_concepts(connection, [tag for each in wanted.values() for tag in each.tags])
    for refusal in refusals:
        run.note("conflict", wanted[refusal.image_id].name, refusal.reason)
    return changed | set(tagged)


def _restore_concepts(connection: sa.Connection, tags: list[ExportedTag]) -> None:
    """Fills in only what a concept lacks."""
    for name, text, authority in {(tag.concept, tag.description, tag.authority) for tag in tags}:
        if text or authority:
            with suppress(NotFound, InvalidInput):
                concept = live_concept(connection, name)
                text, authority = concept.description or text, concept.authority or authority
                describe_concept(connection, concept.id, description=text, authority=authority)


def _field(metadata: Metadata, field: str) -> Any:
    """Whatever case a spreadsheet has given its name."""
    if field in metadata:
        return metadata[field]
    return next(
        (value for name, value in metadata.items() if field_key(name) == field_key(field)), None
    )


def _difference(image: Image, wanted: Exported) -> Description:
    return Description(
        {k: value for k, value in wanted.metadata.items() if _field(image.metadata, k) != value},
        identifier(wanted.record) if wanted.record and wanted.record != image.record else None,
        None if wanted.public == image.public else wanted.public,
    )


def _restore_edits(
    connection: sa.Connection, collection_id: int, current: list[Image], wanted: dict[int, Exported]
) -> set[int]:
    """What curators set there stays theirs here, unless one has already set it here."""
    edited = [it.id for it in current if wanted[it.id].edits or wanted[it.id].curated]
    columns = images.c["edits", "public", "record_edited", "record_id"]
    changes = {}
    for row in connection.execute(
        sa.select(images.c.id, *columns).where(among(images.c.id, edited))
    ).all():
        said, before = (
            wanted[row.id],
            {column.name: getattr(row, column.name) for column in columns},
        )
        own = set(map(field_key, row.edits or {}))
        edits = {
            edit.field: {
                "value": _field(said.metadata, edit.field),
                "by": edit.author,
                "at": edit.edited_at.isoformat(),
            }
            for edit in said.edits
            if field_key(edit.field) not in own
        }
        after = before | {"edits": (row.edits or {}) | checked_metadata(edits) or None}
        if "public" in said.curated and row.public is None:
            after["public"] = said.public
        if "record" in said.curated and not row.record_edited:
            keys = {identifier(said.record): None} if said.record else {}
            record_ids = set_records(connection, collection_id, keys).values()
            after |= {"record_edited": True, "record_id": next(iter(record_ids), None)}
        if after != before:
            changes[row.id] = after
    update_rows(connection, images, changes)
    refresh(connection, changes)
    return set(changes)
