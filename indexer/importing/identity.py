"""Decides whether a source is one that was imported before, perhaps from another place.

Names alone cannot tell: any two folders may hold 001.jpg. A source is known by its location, or
else by the content of a sample of its files.
"""

import hashlib
import io
import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, cast

import sqlalchemy as sa

from borso.archive.collections import ensure_collection
from borso.archive.imports import UPLOADED, is_url
from borso.archive.originals import file_hash
from borso.catalog.columns import among
from borso.catalog.import_tables import origins, sources
from borso.catalog.tables import collections
from borso.errors import BorsoError
from indexer.importing.context import Import
from indexer.sources.entries import Entry, composed, identifier, is_litter
from indexer.sources.folder import printable

_SAMPLE = 24


@dataclass(frozen=True)
class Source:
    """The ids are None for a new source that is empty, or only being tried."""

    location: str
    collection: str
    id: int | None = None
    collection_id: int | None = None

    def saved(self, connection: sa.Connection) -> tuple[int, int]:
        """The ids of the source and its collection, both created if need be."""
        collection_id = self.collection_id or ensure_collection(connection, self.collection)
        if self.id:
            return self.id, collection_id
        row = sources.insert().values(location=self.location, collection_id=collection_id)
        return connection.execute(row.returning(sources.c.id)).scalar_one(), collection_id


def identify(run: Import, location: str, title: str, entries: Sequence[Entry]) -> Source:
    location = identifier(location)
    query = sa.select(sources, collections.c.name).join(collections).order_by(sources.c.id)
    asked = run.collection
    with run.archive.database.read() as connection:
        known = connection.execute(
            query.where(collections.c.name == asked) if asked else query
        ).all()
        taken: dict[str, int] = dict(
            connection.execute(sa.select(*collections.c["name", "id"])).all()
        )
    same = next((row for row in known if row.location == location), None)
    kin = None
    if same is None and known and entries:
        kin, has_moved = _kin(run, known, entries)
        same = kin if has_moved else None
    name = asked or (row.name if (row := same or kin) else _free_name(title, taken))
    source = Source(location, name, same.id if same else None, taken.get(name))
    run.collection = name
    if same and same.location != location and not location.startswith(UPLOADED):
        run.note("notice", location, f"recognised as the source that was at {same.location}")
    if run.request.dry_run or not (entries or same):
        return source
    with run.write() as connection:
        source_id, collection_id = source.saved(connection)
        connection.execute(
            sources.update().where(sources.c.id == source_id).values(location=location)
        )
    return Source(location, name, source_id, collection_id)


def imported_folder(run: Import, entries: Sequence[Entry]) -> Path | None:
    """The nearest folder that has been imported and holds all these files."""
    if not entries or not all(entry.path for entry in entries):
        return None
    common = Path(os.path.commonpath(list({entry.path.parent for entry in entries if entry.path})))
    folders = {printable(folder): folder for folder in (common, *common.parents)}
    query = (
        sa.select(sources.c.location).join(collections).where(among(sources.c.location, folders))
    )
    if run.collection:
        query = query.where(collections.c.name == run.collection)
    with run.archive.database.read() as connection:
        return folders.get(max(connection.scalars(query), key=len, default=""))


def _kin(
    run: Import, known: Sequence[sa.Row[Any]], entries: Sequence[Entry]
) -> tuple[sa.Row[Any] | None, bool]:
    """The source with most of the same files, and whether these are that source, moved."""
    sample = entries[:: len(entries) // _SAMPLE + 1]
    urls = {entry.key for entry in sample if is_url(entry.key)}
    hashes = {entry.key: _hash(run, entry) for entry in sample if entry.key not in urls}
    wanted = set(hashes.values())
    alike = sa.select(*origins.c["source_id", "key", "sha256", "stamp"]).where(
        among(origins.c.sha256, wanted) | among(origins.c.key, urls)
    )
    stamps = {entry.key: entry.stamp for entry in sample}
    sizes = sa.select(origins.c.source_id, sa.func.count()).group_by(origins.c.source_id)
    with run.archive.database.read() as connection:
        rows = [
            row
            for row in connection.execute(alike)
            if row.sha256 in wanted or row.stamp == stamps[row.key]
        ]
        size_of = dict(connection.execute(sizes).all()) if rows else {}
    by_content = Counter(source_id for source_id, _ in {(r.source_id, r.sha256) for r in rows})
    by_name = Counter(r.source_id for r in rows if r.key in urls or hashes.get(r.key) == r.sha256)
    scale = 2 * len(entries) / len(sample)
    ranked = sorted(known, key=lambda row: -by_content[row.id])
    for row in (row for row in ranked if by_content[row.id]):
        if scale * by_content[row.id] > size_of[row.id] and not _is_still_there(row.location):
            return row, True
        if scale * by_name[row.id] > min(len(entries), size_of[row.id]):
            return row, False  # a copy, or a part: the same images, but pruned on its own
    return None, False


def _is_still_there(location: str) -> bool:
    """Not so a ZIP file or a sheet: tonight's export, under a new name, succeeds last night's."""
    files = (name for _, _, names in os.walk(location) for name in names)
    return is_url(location) or not all(map(is_litter, files))


class _Digest(io.RawIOBase):
    def __init__(self) -> None:
        self.state = hashlib.sha256()

    def write(self, chunk: Any) -> int:
        self.state.update(chunk)
        return len(chunk)


def _hash(run: Import, entry: Entry) -> str:
    run.check_in()
    with suppress(OSError, BorsoError):
        if entry.path:
            return file_hash(entry.path)
        if entry.copy_to and entry.canvas is None:
            entry.copy_to(cast(BinaryIO, digest := _Digest()))
            return digest.state.hexdigest()
    return ""


def _free_name(title: str, taken: dict[str, int]) -> str:
    title = identifier(" ".join(composed(title).split()))[:150] or "import"
    numbered = (f"{title} ({number})" for number in range(2, len(taken) + 3))
    return title if title not in taken else next(name for name in numbered if name not in taken)
