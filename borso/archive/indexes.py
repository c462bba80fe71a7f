"""This process's indexes: each a published snapshot, brought up to date before every search."""

import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from borso.archive import snapshots
from borso.archive.archive import Archive
from borso.archive.descriptors import Descriptor, added_descriptors
from borso.archive.scope import EVERYTHING, Scope, condition, scope_ids
from borso.archive.snapshots import Edition
from borso.arrays import Floats, Ids
from borso.catalog.columns import among
from borso.catalog.database import current_revision
from borso.catalog.tables import images
from borso.errors import Busy, Conflict, Unavailable
from borso.search import shortlists
from borso.search.diffusion import Graph
from borso.search.exact import products
from borso.search.index import Index, Selection
from borso.search.projection import CODE_SIZE
from borso.search.snapshot import Snapshot

_PATIENCE_SECONDS = 20
_DAY_SECONDS = 86_400
_QUICK_TO_LOAD = 5000
_REMEMBERED_SCOPES = 32
_MOST_PATCHED = 5000


@dataclass(frozen=True)
class _Loaded:
    index: Index
    edition: Edition
    selections: dict[Scope, tuple[Ids | None, Selection]] = field(default_factory=dict)


@dataclass
class _Live:
    """One descriptor's index. Its successor is opened in another thread while it keeps serving."""

    archive: Archive
    patience: float
    lock: threading.Lock = field(default_factory=threading.Lock)
    loaded: _Loaded | None = None
    opening: Future[_Loaded] | None = None
    deadline: float = 0
    newest_published: int = -1

    def current(self, descriptor: Descriptor, revision: int) -> _Loaded:
        published = Edition.of(descriptor.snapshot) if descriptor.snapshot else None
        with self.lock:
            is_news = published and published.revision > self.newest_published
            if not self.opening and (is_news or not self.loaded):
                self.newest_published = published.revision if published else -1
                self._start(descriptor, refit=False)
            loaded = self.loaded or self._finish()
            if self.opening and (self.opening.done() or _worth_waiting(loaded, published)):
                with suppress(Unavailable):  # the file store is down; the old index still serves
                    loaded = self._finish()
            while loaded.edition.revision < revision:
                if newer := _caught_up(self.archive, descriptor, loaded):
                    loaded = self.loaded = newer
                else:
                    if not self.opening:
                        self._start(descriptor, refit=True)
                    loaded = self._finish()
            return loaded

    def _start(self, descriptor: Descriptor, *, refit: bool) -> None:
        opening: Future[_Loaded] = Future()

        def run() -> None:
            try:
                opening.set_result(_open(self.archive, descriptor, refit))
            except BaseException as error:
                opening.set_exception(error)

        self.opening, self.deadline = opening, time.monotonic() + self.patience
        threading.Thread(target=run, daemon=True).start()  # a long rebuild must not delay a stop

    def _finish(self) -> _Loaded:
        assert self.opening
        try:
            self.opening.exception(max(self.deadline - time.monotonic(), 0))
        except TimeoutError:
            raise Busy("The search index is being loaded or rebuilt. Try again shortly.") from None
        opening, self.opening = self.opening, None
        self.loaded = opening.result()
        return self.loaded


def _worth_waiting(loaded: _Loaded, published: Edition | None) -> bool:
    """Whether waiting for the published snapshot is no slower than going on without it."""
    size = published.size if published else 0
    held = len(loaded.index.ids) + len(loaded.index.newer)
    return published is not None and (size <= _QUICK_TO_LOAD or size - held > _QUICK_TO_LOAD)


def _open(archive: Archive, descriptor: Descriptor, refit: bool) -> _Loaded:
    """The published snapshot if there is a sound one, or else one built for this process."""
    key = None if refit else descriptor.snapshot
    while key and not (snapshot := snapshots.load(archive, key, Snapshot.read)):
        with archive.database.read() as connection:  # it may just have been replaced
            key = {d.id: d.snapshot for d in added_descriptors(connection)}.get(descriptor.id)
    if key and snapshot:
        edition = Edition.of(key)
    else:
        snapshot, edition = snapshots.build(archive, descriptor)
    loaded = _Loaded(Index.of(snapshot), edition)
    return _caught_up(archive, descriptor, loaded) or loaded


def _caught_up(archive: Archive, descriptor: Descriptor, loaded: _Loaded) -> _Loaded | None:
    """None if its axes were fitted on too few images to describe those that have come since."""
    changes = snapshots.changes_since(archive, descriptor, loaded.edition.revision)
    edition = loaded.edition.after(changes)
    if edition.size_at_fit < CODE_SIZE and edition.added_since_fit > edition.size_at_fit // 4:
        return None
    if not len(changes.touched):
        return _Loaded(loaded.index, edition, loaded.selections)
    rows = snapshots.encode_rows(archive, descriptor, loaded.index.projection, changes.encoded)
    return _Loaded(loaded.index.updated(changes.touched, rows), edition)


class _Indexes:
    def __init__(self, archive: Archive) -> None:
        self.patience: float = _PATIENCE_SECONDS
        self._archive = archive
        self._lock = threading.Lock()
        self._live: dict[int, _Live] = {}
        self._members: dict[Scope, tuple[int, Ids]] = {}

    def select(self, descriptor: Descriptor, scope: Scope, among_ids: Ids | None) -> Selection:
        with self._archive.database.read() as connection:
            revision = current_revision(connection)
            added = {d.id: d for d in added_descriptors(connection)}
            members = None if scope.is_everything else self._scope_ids(connection, scope, revision)
        if descriptor.id not in added:
            raise Conflict(f"The descriptor {descriptor.name} has just been removed.")
        with self._lock:
            self._live = {id_: live for id_, live in self._live.items() if id_ in added}
            live = self._live.setdefault(descriptor.id, _Live(self._archive, self.patience))
        loaded = live.current(added[descriptor.id], revision)
        if among_ids is not None:
            kept = among_ids if members is None else among_ids[np.isin(among_ids, members)]
            return loaded.index.within(kept)
        known = loaded.selections.get(scope)
        if known is None or known[0] is not members:
            known = members, loaded.index.within(members)
        self._remember(loaded.selections, scope, known)
        return known[1]

    def _scope_ids(self, connection: sa.Connection, scope: Scope, revision: int) -> Ids:
        """After a few changes, only the changed images are tested again.

        Purged images stay listed, but no index holds them.
        """
        known_at, ids = self._members.get(scope, (-1, None))
        if ids is not None and known_at < revision and scope.status is None:
            query = sa.select(images.c.id).where(images.c.revision > known_at)
            changed = np.fromiter(connection.scalars(query.limit(_MOST_PATCHED)), np.int64)
            if len(changed) < _MOST_PATCHED:
                known_at, ids = revision, self._patched(connection, scope, ids, changed)
        if ids is None or known_at != revision:
            ids = scope_ids(connection, self._archive, scope)
        self._remember(self._members, scope, (revision, ids))
        return ids

    def _patched(self, connection: sa.Connection, scope: Scope, ids: Ids, changed: Ids) -> Ids:
        query = sa.select(images.c.id).where(
            among(images.c.id, changed), condition(connection, self._archive, scope)
        )
        members = np.fromiter(connection.scalars(query), np.int64)
        were_members = np.isin(ids, changed)
        if np.array_equal(np.sort(ids[were_members]), np.sort(members)):
            return ids
        return np.concatenate([ids[~were_members], members])

    def _remember(self, recent: dict[Scope, Any], scope: Scope, value: Any) -> None:
        with self._lock:
            recent.pop(scope, None)
            recent[scope] = value
            if len(recent) > _REMEMBERED_SCOPES:
                del recent[next(iter(recent))]


def select(
    archive: Archive, descriptor: Descriptor, scope: Scope, among_ids: Ids | None = None
) -> Selection:
    """The codes of the scope's images, with every change that has been committed."""
    return archive.state(_Indexes).select(descriptor, scope, among_ids)


def warm(archive: Archive, descriptor: Descriptor) -> None:
    """Load the index and compile the loops, so that the first search need not."""
    select(archive, descriptor, EVERYTHING)
    points = np.eye(2, dtype=np.float32)
    Graph.of(points).diffuse(points[0])
    products(points.astype(np.float16), points[0].astype(np.float16))


def wait_for_rebuilds(archive: Archive) -> None:
    """For a command, which has no later request to be told to come back with."""
    archive.state(_Indexes).patience = _DAY_SECONDS


def linear_scores(
    archive: Archive, descriptor: Descriptor, weights: NDArray[Any], scope: Scope
) -> tuple[Ids, Floats]:
    """Every encoded image of the scope and, roughly, `weights @ unit(its vector)`, in no order."""
    selection = select(archive, descriptor, scope)
    if not selection.size:
        return np.empty(0, np.int64), np.empty(0, np.float32)
    return shortlists.linear_scores(selection, weights)
