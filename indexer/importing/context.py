"""What every step of one import shares: the request, the report, and what it may reach."""

import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

import sqlalchemy as sa

from borso.archive.archive import Archive
from borso.archive.imports import ImportRequest
from indexer.running import Cancelled, RunningJob
from indexer.sources.catalogue import Match
from indexer.sources.entries import Problem
from indexer.sources.fetching import Fetcher

COUNTS = (
    "added",
    "replaced",
    "updated",
    "moved",
    "restored",
    "unchanged",
    "pruned",
    "missing",
    "regions",
)
_COUNTED_NOTES = {
    "skipped": "skipped",
    "conflict": "conflicts",
    "unpaired row": "unpaired_rows",
    "unpaired file": "unpaired_files",
}


class _Undo(Exception):
    pass


class Import:
    def __init__(self, archive: Archive, job: RunningJob, resources: ExitStack) -> None:
        parameters = dict(job.parameters)
        self.confined: bool = parameters.pop("confined", True)
        self.request = ImportRequest(**parameters)
        self.archive, self.job, self.resources = archive, job, resources
        self.collection = self.request.collection
        self.counts: Counter[str] = Counter()
        self.paired_by: list[str] = []
        self.activity, self.done, self.total = "Reading the source", 0, 0
        self.ending = threading.Event()
        self._thread = threading.get_ident()

    @property
    def roots(self) -> tuple[Path, ...] | None:
        return self.archive.settings.import_roots if self.confined else None

    @cached_property
    def fetcher(self) -> Fetcher:
        settings = self.archive.settings
        fetcher = Fetcher(
            rate=settings.import_rate,
            allowed_hosts=settings.import_hosts if self.confined else None,
            check_in=self.check_in,
        )
        self.resources.callback(fetcher.close)
        return fetcher

    def download_picture(self, url: str, target: BinaryIO) -> None:
        self.fetcher.download_picture(url, target, self.archive.settings.max_file_bytes)

    def check_in(self) -> None:
        """Reports progress, and raises if the import should stop. Not within a write."""
        if threading.get_ident() == self._thread:
            self.job.progress(self.activity, self.done, self.total)
        elif self.ending.is_set():
            raise Cancelled

    def note(self, kind: str, subject: str, reason: str) -> None:
        self.counts[_COUNTED_NOTES.get(kind, "notices")] += 1
        self.job.note(kind, subject, reason)

    def note_all(self, kind: str, problems: Iterable[Problem]) -> None:
        for problem in problems:
            self.note(kind, problem.item, problem.reason)

    def note_match(self, match: Match, names: Sequence[str]) -> None:
        self.paired_by += match.paired_by
        self.note_all("notice", match.problems)
        self.note_all("unpaired row", match.unpaired_rows)
        for position, name in enumerate(names):
            if position not in match.descriptions:
                self.note("unpaired file", name, "no row names it")

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """A dry run takes the same steps and rolls them back, so that its report is true."""
        with suppress(_Undo), self.archive.database.write() as connection:
            self.job.confirm(connection)
            yield connection
            if self.request.dry_run:
                raise _Undo

    def result(self) -> dict[str, Any]:
        return {
            "collection": self.collection,
            "dry_run": self.request.dry_run,
            **{name: self.counts[name] for name in (*COUNTS, *_COUNTED_NOTES.values())},
            "paired_by": self.paired_by,
        }
