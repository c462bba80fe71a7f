"""Makes each file that was read into its images: the ones that it was before, or new ones."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from borso.archive import entries
from borso.archive.encodings import retry_failed
from borso.archive.entries import enter, page_suffix
from borso.archive.trash import bring_back
from borso.catalog.columns import among, insert_rows
from borso.catalog.import_tables import origins, sources
from borso.catalog.tables import files, images, pictures, purged
from indexer.importing.context import Import
from indexer.importing.describing import Subject, apply_descriptions, complete_new, write_records
from indexer.importing.identity import Source
from indexer.importing.reading import Content, location_of
from indexer.sources.entries import Description, Entry


@dataclass(frozen=True, slots=True)
class Arrival:
    entry: Entry
    description: Description
    content: Content
    origin: sa.Row[Any] | None  # the same file at the last import


def enter_arrivals(
    run: Import, connection: sa.Connection, source: Source, arrivals: Sequence[Arrival]
) -> None:
    source_id, collection_id = source.saved(connection)
    external_ids = _external_ids(run, connection, source_id, collection_id, arrivals)
    _remember(connection, source_id, arrivals, external_ids)
    pages = [
        (external_id + page_suffix(page), page, arrival)
        for arrival, external_id in zip(arrivals, external_ids, strict=True)
        for page in range(arrival.content.pages)
    ]
    wanted = [external_id for external_id, _, _ in pages]
    present = _images(connection, collection_id, wanted)
    erased = _erased(connection, collection_id, wanted)
    fresh = [it.description for key, _, it in pages if key not in present and not erased.get(key)]
    record_ids = write_records(connection, collection_id, fresh, afresh=False)
    subjects, entering, outcomes = {}, [], {}
    for external_id, page, arrival in pages:
        row, name = present.get(external_id), arrival.entry.name + page_suffix(page)
        if deleter := row.deleted_by if row else erased.get(external_id):
            run.note("conflict", name, f"{deleter} deleted it, so it was not imported again")
            continue
        entry = _entry(external_id, name, page, arrival, row, record_ids)
        if row and row.deleted_at:
            outcomes[external_id] = "restored"
        elif row and entry and (row.name, row.location) != (name, entry.location):
            outcomes[external_id] = "moved"
        entering += [entry] if entry else []
        subjects[external_id] = name, arrival
    if returned := [present[key].id for key, outcome in outcomes.items() if outcome == "restored"]:
        bring_back(connection, returned)
    ids = {external_id: row.id for external_id, row in present.items()}
    for entry, entered in zip(entering, enter(connection, collection_id, entering), strict=True):
        ids[entry.external_id] = entered.id
        if entered.outcome != "unchanged":
            outcomes[entry.external_id] = entered.outcome
    retry_failed(connection, [row.id for row in present.values()], transient_only=True)
    described = {
        key: Subject(ids[key], name, it.description) for key, (name, it) in subjects.items()
    }
    complete_new(run, connection, [it for key, it in described.items() if key not in present])
    known = [it for key, it in described.items() if key in present]
    updated = apply_descriptions(run, connection, collection_id, known)
    run.counts.update(
        outcomes.get(key) or ("updated" if ids[key] in updated else "unchanged") for key in subjects
    )


def _entry(
    external_id: str,
    name: str,
    page: int,
    arrival: Arrival,
    row: sa.Row[Any] | None,
    record_ids: dict[str, int],
) -> entries.Entry | None:
    """None if the image is to stay as it is."""
    file, origin = arrival.content.file, arrival.origin
    location, stamp = location_of(arrival.entry), arrival.content.stamp
    link = dict(arrival.entry.canvas) if arrival.entry.canvas else None
    if row and origin and origin.sha256 == file.sha256:
        replaced_by_hand = row.sha256 != file.sha256
        same = (row.name, row.location, row.stamp, row.link) == (name, location, stamp, link)
        if replaced_by_hand or same:
            return None
    metadata = {k: v for k, v in arrival.description.metadata.items() if v is not None}
    return entries.Entry(
        external_id,
        name,
        file,
        "import",
        page,
        location=location,
        stamp=stamp,
        link=link,
        metadata=metadata or None,
        record_id=record_ids.get(arrival.description.record or ""),
    )


def _images(
    connection: sa.Connection, collection_id: int, external_ids: Collection[str]
) -> dict[str, sa.Row[Any]]:
    query = (
        sa.select(*images.c["id", "external_id", "name", "location", "stamp", "link"])
        .add_columns(images.c.deleted_at, images.c.deleted_by, files.c.sha256)
        .select_from(images.join(pictures).join(files))
        .where(images.c.collection_id + 0 == collection_id)
        .where(among(images.c.external_id, external_ids))
    )
    return {row.external_id: row for row in connection.execute(query)}


def _erased(
    connection: sa.Connection, collection_id: int, external_ids: Collection[str]
) -> dict[str, str | None]:
    """Who had deleted each of these that has been purged."""
    query = sa.select(purged.c.external_id, purged.c.deleted_by).order_by(purged.c.image_id)
    query = query.where(purged.c.collection_id == collection_id)
    return dict(connection.execute(query.where(among(purged.c.external_id, external_ids))).all())


def _external_ids(
    run: Import,
    connection: sa.Connection,
    source_id: int,
    collection_id: int,
    arrivals: Sequence[Arrival],
) -> list[str]:
    """A new file takes its name, unless that belongs to another picture."""
    choices = {it.entry.key: _choices(it) for it in arrivals if it.origin is None}
    candidates = [choice for each in choices.values() for choice in each[:2]]
    holders = _images(connection, collection_id, candidates)
    erased = _erased(connection, collection_id, candidates)
    claims = defaultdict(list)
    claimed = sa.select(origins).join(sources).where(sources.c.collection_id + 0 == collection_id)
    for claim in connection.execute(claimed.where(among(origins.c.external_id, candidates))):
        claims[claim.external_id].append(claim)
    chosen: dict[str, None] = {}

    def is_free(choice: str, arrival: Arrival) -> bool:
        holder, rivals = holders.get(choice), claims.get(choice, [])
        if choice in chosen or any(rival.source_id == source_id for rival in rivals):
            return False
        if choice == arrival.description.external_id or not (holder or rivals or choice in erased):
            return True
        same_place = holder and holder.location and holder.location == location_of(arrival.entry)
        hashes = [row.sha256 for row in (holder, *rivals) if row]
        return bool(same_place) or arrival.content.file.sha256 in hashes

    external_ids = []
    for arrival in arrivals:
        if arrival.origin:
            external_id = arrival.origin.external_id
        else:
            first, *others = choices[arrival.entry.key]
            external_id = next((it for it in (first, *others) if is_free(it, arrival)), others[-1])
            if external_id != first and not arrival.entry.copy_to:
                reason = f"another picture has this name, so this one was added as {external_id}"
                run.note("notice", arrival.entry.name, reason)
        chosen[external_id] = None
        external_ids.append(external_id)
    return external_ids


def _choices(arrival: Arrival) -> list[str]:
    entry, digest = arrival.entry, arrival.content.file.sha256[:12]
    name = arrival.description.external_id or (entry.key if entry.canvas else entry.name)
    return [name, f"{name}~{digest}", f"{entry.key}~{digest}~"]


def _remember(
    connection: sa.Connection, source_id: int, arrivals: Sequence[Arrival], external_ids: list[str]
) -> None:
    rows, stale = [], []
    for arrival, external_id in zip(arrivals, external_ids, strict=True):
        content, origin = arrival.content, arrival.origin
        file = content.file
        row = (arrival.entry.key, source_id, external_id, content.stamp, file.sha256, file.size)
        if origin is None or tuple(origin) != (*row, content.pages):
            rows.append((*row, content.pages))
            stale += [origin.key] if origin else []
    connection.execute(
        origins.delete().where(origins.c.source_id + 0 == source_id, among(origins.c.key, stale))
    )
    insert_rows(connection, origins, list(origins.c.keys()), rows)
