"""A snapshot's codes in FAISS, plus the rows that are newer, less the rows that have gone.

Nothing here changes once it is made, so any number of threads can search while the next index is
being prepared.
"""

from dataclasses import dataclass, replace
from math import isqrt
from typing import Any, Self

import faiss
import numpy as np
from numpy.typing import NDArray

from borso.arrays import Floats, Halves, Ids, Mask
from borso.search.exact import products, widen
from borso.search.projection import AXES, CODE_SIZE, Projection
from borso.search.snapshot import LARGEST_FLAT, Rows, Snapshot


def scan_budget(size: int) -> int:
    """How many of the allowed codes a search compares; a scope this small is compared whole."""
    return max(LARGEST_FLAT, 60 * isqrt(size))


@dataclass(frozen=True)
class Index:
    projection: Projection
    lists: faiss.IndexIVFScalarQuantizer
    """The snapshot's codes; its labels are positions in the arrays below."""
    ids: Ids
    lengths: Floats
    squares: Halves
    cells: NDArray[np.uint16]
    live: Mask
    newer: Rows

    @classmethod
    def of(cls, snapshot: Snapshot) -> Self:
        rows = snapshot.rows
        return cls(
            snapshot.projection,
            _inverted_lists(snapshot),
            rows.ids,
            rows.lengths,
            rows.codes[:, AXES].copy(),
            snapshot.cells,
            live=np.ones(len(rows), bool),
            newer=Rows.join([]),
        )

    def updated(self, removed: Ids, added: Rows) -> Self:
        """Without the `removed` ids and with the `added` rows, which replace any of their ids."""
        gone = np.concatenate([removed, added.ids])
        if not len(gone):
            return self
        live = self.live.copy()
        positions, found = _locate(self.ids, gone)
        live[positions[found]] = False
        newer = Rows.join([self.newer[~np.isin(self.newer.ids, gone)], added])
        return replace(self, live=live, newer=newer)

    def codes(self, ids: Ids) -> Floats:
        """(len(ids), CODE_SIZE), for ids that are in the index."""
        codes = np.empty((len(ids), CODE_SIZE), np.float32)
        positions, is_newer = _locate(self.newer.ids, ids)
        codes[is_newer] = widen(self.newer.codes[positions[is_newer]])
        codes[~is_newer] = self.lists.reconstruct_batch(np.searchsorted(self.ids, ids[~is_newer]))
        return codes

    def within(self, scope: Ids | None) -> "Selection":
        """The rows whose ids are in `scope`; all of them for None."""
        allowed, newer = self.live, np.ones(len(self.newer), bool)
        if scope is not None:
            allowed, newer = allowed & np.isin(self.ids, scope), np.isin(self.newer.ids, scope)
        per_cell = np.bincount(self.cells[allowed], minlength=self.lists.nlist)
        bitmap = np.packbits(allowed, bitorder="little")
        return Selection(self, bitmap, per_cell, newer, left_out=np.empty(0, np.int64))


@dataclass(frozen=True)
class Scan:
    """The rows that a probe was compared with, in no order."""

    ids: Ids
    products: Floats
    lengths: Floats
    squares: Floats
    """Each row's squared distance from the mean direction: its code's last value."""


@dataclass(frozen=True)
class Selection:
    """The part of an index that one scope may see."""

    index: Index
    bitmap: NDArray[np.uint8]
    """Which of the snapshot's rows are allowed."""
    per_cell: Ids
    """How many of them each cell holds."""
    newer: Mask
    left_out: Ids
    """A few ids that are allowed but not wanted, such as the query's own."""

    @property
    def size(self) -> int:
        """Those left out included."""
        return int(self.per_cell.sum() + self.newer.sum())

    def without(self, ids: Ids) -> Self:
        return replace(self, left_out=np.concatenate([self.left_out, ids]))

    def ids(self) -> Ids:
        """In rising order."""
        allowed = np.unpackbits(self.bitmap, count=len(self.index.ids), bitorder="little")
        parts = [self.index.ids[allowed.view(bool)], self.index.newer.ids[self.newer]]
        ids = np.sort(np.concatenate(parts), kind="stable")
        return ids[~np.isin(ids, self.left_out)]

    def scan(self, probe: Floats, budget: int | None = None) -> Scan:
        """The probe's product with every newer code, and with the codes of its nearest cells.

        Cells are read until they have yielded `budget` allowed rows, so a narrow scope, or one
        that lies far from the probe, is searched as thoroughly as the whole archive.
        """
        index, newer = self.index, self.index.newer
        budget = (budget or scan_budget(len(index.ids))) + len(self.left_out)
        nearest_cells = index.lists.quantizer.search(probe[None], index.lists.nlist)[1][0]
        probes = np.searchsorted(np.cumsum(self.per_cell[nearest_cells]), budget) + 1
        selector = faiss.IDSelectorBitmap(len(self.bitmap), faiss.swig_ptr(self.bitmap))
        parameters = faiss.SearchParametersIVF()
        parameters.nprobe, parameters.sel = int(probes), selector
        _, found, positions = index.lists.range_search(probe[None], -np.inf, params=parameters)
        scan = Scan(
            np.concatenate([index.ids[positions], newer.ids[self.newer]]),
            np.concatenate([found, products(newer.codes, probe)[self.newer]]),
            np.concatenate([index.lengths[positions], newer.lengths[self.newer]]),
            widen(np.concatenate([index.squares[positions], newer.codes[self.newer, AXES]])),
        )
        if not len(self.left_out):
            return scan
        wanted = ~np.isin(scan.ids, self.left_out)
        return Scan(*(column[wanted] for column in vars(scan).values()))


def _locate(sorted_ids: Ids, ids: Ids) -> tuple[Ids, Mask]:
    """Where each of `ids` is or would be among `sorted_ids`, and whether it is there."""
    positions = np.searchsorted(sorted_ids, ids)
    found = positions < len(sorted_ids)
    found[found] = sorted_ids[positions[found]] == ids[found]
    return positions, found


def _inverted_lists(snapshot: Snapshot) -> Any:
    """Each list is filled once, at its final size, with the float16 codes as they are."""
    count = len(snapshot.centres)
    quantizer = faiss.IndexFlatIP(CODE_SIZE)
    quantizer.add(snapshot.centres)
    lists: Any = faiss.IndexIVFScalarQuantizer(
        quantizer, CODE_SIZE, count, faiss.ScalarQuantizer.QT_fp16, faiss.METRIC_INNER_PRODUCT
    )
    lists.by_residual, lists.is_trained, lists.ntotal = False, True, len(snapshot.rows)
    by_cell = np.argsort(snapshot.cells, kind="stable")
    ends = np.cumsum(np.bincount(snapshot.cells, minlength=count))
    for cell, members in enumerate(np.split(by_cell, ends[:-1])):
        codes = snapshot.rows.codes[members].view(np.uint8)
        lists.invlists.add_entries(
            cell, len(members), faiss.swig_ptr(members), faiss.swig_ptr(codes)
        )
    lists.make_direct_map()
    return lists
