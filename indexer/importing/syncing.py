"""Brings a source's files into the catalogue a batch at a time, so that encoding starts at once."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

import sqlalchemy as sa

from borso.archive.entries import File
from borso.archive.imports import is_url
from borso.archive.paging import batched
from borso.catalog.columns import among
from borso.catalog.import_tables import origins, sources
from borso.imaging.decoding import PAGED_SUFFIXES
from indexer.importing.context import Import
from indexer.importing.entering import Arrival, enter_arrivals
from indexer.importing.identity import Source
from indexer.importing.reading import (
    Content,
    assumed_content,
    location_of,
    read_content,
    stamp_of,
)
from indexer.sources.entries import Description, Entry, suffix_of

BATCH = 2000
_READERS = 4
_LONGEST_WAIT = 2.0  # seconds from reading a file to committing it
_SMALL_FILE = 20_000  # bytes; handing a smaller one to a thread takes longer than hashing it

Described = tuple[Entry, Description]


class Sync:
    """`listed` holds every key of the source, where that is known beforehand."""

    def __init__(self, run: Import, source: Source, listed: Collection[str] | None) -> None:
        self.run, self.source = run, source
        self.seen: set[str] = set()
        # By hash, the files that are no longer at their place, and may turn up at another.
        self.vanished: dict[str, list[sa.Row[Any]]] = defaultdict(list)
        if listed is not None:
            with run.archive.database.read() as connection:
                for row in connection.execute(
                    origins.select().where(origins.c.source_id == source.id)
                ):
                    if row.key not in listed:
                        self.vanished[row.sha256].append(row)
        self._patience = 0.05  # the first images are committed almost at once

    def take(self, described: Iterable[Described]) -> None:
        with ThreadPoolExecutor(_READERS, "import") as readers:
            try:
                for batch in batched(described, BATCH):
                    self._take_batch(batch, readers)
            except BaseException:
                self.run.ending.set()
                readers.shutdown(cancel_futures=True)
                raise

    def _take_batch(self, batch: Sequence[Described], readers: ThreadPoolExecutor) -> None:
        run = self.run
        self.seen.update(entry.key for entry, _ in batch)
        known = self._origins([entry for entry, _ in batch])
        contents = [self._content(entry, known.get(entry.key), readers) for entry, _ in batch]
        arrivals: list[Arrival] = []
        due = time.monotonic() + self._patience
        try:
            for (entry, description), pending in zip(batch, contents, strict=True):
                while True:
                    if time.monotonic() > due:
                        self._commit(arrivals)
                        run.check_in()
                        due = time.monotonic() + self._patience
                    if not isinstance(pending, Future):
                        break
                    run.check_in()
                    if wait([pending], 0.05).done:
                        break
                content = pending.result() if isinstance(pending, Future) else pending
                content = content or read_content(run, entry)
                run.done += 1
                if isinstance(content, str):
                    run.note("skipped", entry.key, content)
                else:
                    origin = known.get(entry.key) or self._moved(entry, content)
                    arrivals.append(Arrival(entry, description, content, origin))
        finally:
            self._commit(arrivals)  # even when cancelled: what was downloaded is not lost
        run.check_in()

    def _commit(self, arrivals: list[Arrival]) -> None:
        if arrivals:
            batch, arrivals[:] = arrivals[:], []
            with self.run.write() as connection:
                enter_arrivals(self.run, connection, self.source, batch)
            self._patience = min(2 * self._patience, _LONGEST_WAIT)

    def _origins(self, entries: list[Entry]) -> dict[str, sa.Row[Any]]:
        """What another source of the collection has downloaded is not downloaded again."""
        stamps = {entry.key: entry.stamp for entry in entries}
        query = sa.select(origins).join(sources).where(among(origins.c.key, stamps))
        query = query.where(sources.c.collection_id + 0 == self.source.collection_id)
        with self.run.archive.database.read() as connection:
            rows = connection.execute(query).all()
        shared = {row.key: row for row in rows if is_url(row.key) and row.stamp == stamps[row.key]}
        return shared | {row.key: row for row in rows if row.source_id == self.source.id}

    def _content(
        self, entry: Entry, origin: sa.Row[Any] | None, readers: ThreadPoolExecutor
    ) -> Content | Future[Content | str] | None:
        """None for a file that is quicker to read when its turn comes."""
        request, stamp = self.run.request, stamp_of(entry)
        if origin and origin.stamp == stamp and not request.recheck:
            stored = location_of(entry) is None
            return Content(File(origin.sha256, origin.size, stored), origin.pages, stamp)
        is_paged = suffix_of(entry.name) in PAGED_SUFFIXES
        if request.dry_run and not (entry.path and (self.source.collection_id or is_paged)):
            return assumed_content(entry)
        if entry.path and not is_paged and int(stamp.partition(":")[0] or 0) < _SMALL_FILE:
            return None
        return readers.submit(read_content, self.run, entry)

    def _moved(self, entry: Entry, content: Content) -> sa.Row[Any] | None:
        candidates = self.vanished.get(content.file.sha256)
        if not candidates:
            return None
        # Among identical files, the one that kept its name, or the most of its path.
        ending = entry.key.split("/")[::-1]
        best = max(
            candidates[-50:],
            key=lambda row: [
                a == b for a, b in zip(row.key.split("/")[::-1], ending, strict=False)
            ],
        )
        candidates.remove(best)
        self.seen.add(best.key)
        return best
