"""Groups of near-duplicates. They are only ever shown: deleting is a curator's decision.

Each image is examined once, against its few nearest neighbours in the index. The pairs that prove
to be copies are kept in the file store, so later calls examine only what is new.
"""

import threading
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
import sqlalchemy as sa

from borso.archive import indexes
from borso.archive.archive import Archive
from borso.archive.descriptors import Descriptor, choose_descriptor
from borso.archive.images import Image, load_images
from borso.archive.originals import OriginalMissing, Picture
from borso.archive.pictures import from_preview, load_pictures
from borso.archive.scope import EVERYTHING, Scope, condition, scope_ids
from borso.archive.snapshots import changes_since
from borso.arrays import Ids, pack_arrays, read_arrays
from borso.catalog.columns import among
from borso.catalog.tables import files, images, pictures
from borso.descriptors.presets import DEFAULT
from borso.errors import Damaged, UnreadableImage
from borso.imaging.previews import read_preview
from borso.search.copies import Sketch, are_copies, sketch
from borso.search.index import Selection
from borso.search.ranking import nearest

FOLDER = "duplicates"

_NEIGHBOURS = 32
_SCAN_BUDGET = 4000  # a copy lies in the image's own cell or one beside it
_PROMISING = 0.4  # past the nearest neighbour, only those with this centred cosine are looked at
_MOST_MISSES = 3
_SKETCHES = 512
_BATCH = 64

_Trial = tuple[Picture, list[tuple[Picture, float]]]
"""A picture, and those that it may be a copy of with their cosines, nearest first."""


@dataclass(frozen=True)
class Group:
    images: list[Image]


@dataclass(frozen=True)
class Duplicates:
    groups: list[Group]
    """The largest first."""
    total: int
    next_offset: int | None
    unexamined: int
    """While it is above 0, groups may be missing; each request examines more images."""


class _Survey:
    def __init__(self, _: Archive) -> None:
        from scipy.cluster.hierarchy import DisjointSet  # slow to import, and seldom needed

        self.lock = threading.Lock()
        self._joining = threading.Lock()
        self.revision = 0
        self.waiting: Ids = np.empty(0, np.int64)
        self.copies = DisjointSet()
        """Of picture ids. One alone in its set is shown by several images."""

    def advance(self, archive: Archive, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        with archive.database.read() as connection:
            descriptor = choose_descriptor(archive, connection, DEFAULT)
        self._take_in_saved(archive, descriptor)
        changes = changes_since(archive, descriptor, self.revision)
        self.waiting = np.union1d(np.setdiff1d(self.waiting, changes.touched), changes.encoded)
        self.revision = changes.revision
        if not len(self.waiting):
            return None
        selection = indexes.select(archive, descriptor, EVERYTHING)
        self.waiting = np.intersect1d(self.waiting, selection.ids(), assume_unique=True)
        sketches = lru_cache(_SKETCHES)(partial(_sketch_of, archive))
        with ThreadPoolExecutor(archive.settings.workers) as threads:  # OpenCV lets others run
            while True:
                trials = self._trials(archive, selection, self.waiting[:_BATCH])
                list(threads.map(partial(self._link, sketches), trials))
                self.waiting = self.waiting[_BATCH:]
                if not len(self.waiting) or time.monotonic() > deadline:
                    return self._save(archive, descriptor)

    def _trials(self, archive: Archive, selection: Selection, ids: Ids) -> list[_Trial]:
        codes = selection.index.codes(ids)
        near = [nearest(selection, code, _NEIGHBOURS, _SCAN_BUDGET) for code in codes]
        query = sa.select(*images.c["id", "picture_id", "parent_id"]).where(
            among(images.c.id, np.concatenate([ids, *(others for others, _ in near)]))
        )
        with archive.database.read() as connection:
            rows = {row.id: row for row in connection.execute(query)}
            shown = load_pictures(archive, connection, {row.picture_id for row in rows.values()})
        trials = []
        for image_id, (others, cosines) in zip(ids.tolist(), near, strict=True):
            if own := rows.get(image_id):
                candidates = [
                    (shown[other.picture_id], cosine)
                    for other, cosine in zip(map(rows.get, others.tolist()), cosines, strict=True)
                    # A region that fills its page is not a second copy of it.
                    if other and own.id not in (other.id, other.parent_id)
                    if other.id != own.parent_id
                ]
                trials.append((shown[own.picture_id], candidates))
        return trials

    def _link(self, sketches: Callable[[Picture], Sketch | None], trial: _Trial) -> None:
        picture, candidates = trial
        misses = 0
        for other, cosine in candidates:
            if self._are_joined(picture.id, other.id):
                continue
            if misses == _MOST_MISSES or (misses and cosine < _PROMISING):
                return
            if (first := sketches(picture)) is None:
                return
            if (second := sketches(other)) is not None and are_copies(first, second):
                self._join(picture.id, other.id)
            else:
                misses += 1

    def _are_joined(self, picture: int, other: int) -> bool:
        with self._joining:
            known = picture in self.copies and other in self.copies
            return known and self.copies.connected(picture, other)

    def _join(self, picture: int, other: int) -> None:
        with self._joining:
            self.copies.add(picture)
            self.copies.add(other)
            self.copies.merge(picture, other)

    def _take_in_saved(self, archive: Archive, descriptor: Descriptor) -> None:
        """Another process, or an earlier one, may have got further."""
        try:
            saved = read_arrays(archive.store.get(_key(descriptor)))
        except (FileNotFoundError, Damaged):
            return
        further = (saved["revision"], -len(saved["waiting"])) > (self.revision, -len(self.waiting))
        picture_id, sha256 = saved["witness"].tolist()
        if further and _witness(archive, pictures.c.id == int(picture_id)) == [picture_id, sha256]:
            self.revision, self.waiting = int(saved["revision"]), saved["waiting"]
            for picture, other in saved["links"].tolist():
                self._join(picture, other)

    def _save(self, archive: Archive, descriptor: Descriptor) -> None:
        links = np.array([(picture, self.copies[picture]) for picture in self.copies], np.int64)
        state = {"revision": self.revision, "waiting": self.waiting, "links": links}
        packed = pack_arrays(state | {"witness": _witness(archive, sa.true())})
        archive.store.put(_key(descriptor), packed, durable=False)


def _witness(archive: Archive, which: sa.ColumnElement[bool]) -> list[str]:
    """The newest such picture's id and hash: ids saved for another database mean nothing here."""
    query = sa.select(pictures.c.id, files.c.sha256).join(files).where(which)
    with archive.database.read() as connection:
        row = connection.execute(query.order_by(pictures.c.id.desc()).limit(1)).first()
    return [str(value) for value in row or (0, "none")]


def _key(descriptor: Descriptor) -> str:
    return f"{FOLDER}/{descriptor.identity}.npz"


def _sketch_of(archive: Archive, picture: Picture) -> Sketch | None:
    try:
        return sketch(from_preview(archive, picture, partial(read_preview, grey=True)))
    except (OriginalMissing, UnreadableImage):  # neither a preview nor an original is left
        return None


def find_duplicates(
    archive: Archive, scope: Scope, *, limit: int = 50, offset: int = 0, seconds: float = 5
) -> Duplicates:
    """Examine new images for about `seconds`, then list the groups within the scope."""
    survey = archive.state(_Survey)
    asked_at = time.monotonic()
    with survey.lock:
        survey.advance(archive, seconds - (time.monotonic() - asked_at))
        labels = {picture: survey.copies[picture] for picture in survey.copies}
        waiting = survey.waiting
    members = defaultdict(list)
    with archive.database.read() as connection:
        if scope.for_visitor:
            waiting = np.intersect1d(waiting, scope_ids(connection, archive, scope.unfiltered()))
        query = sa.select(images.c.id, images.c.picture_id).where(
            among(images.c.picture_id, labels), condition(connection, archive, scope)
        )
        for image_id, picture_id in connection.execute(query.order_by(images.c.id)):
            members[labels[picture_id]].append(image_id)
        found = sorted((ids for ids in members.values() if len(ids) > 1), key=len, reverse=True)
        end = offset + limit
        groups = [Group(load_images(connection, archive, scope, ids)) for ids in found[offset:end]]
    return Duplicates(groups, len(found), end if len(found) > end else None, len(waiting))
