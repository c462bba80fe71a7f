"""Every image's code at one moment, divided into cells: what is saved, and indexes start from."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from math import isqrt
from typing import IO, Any, Self

import faiss
import numpy as np
from numpy.typing import NDArray

from borso.arrays import Floats, Halves, Ids, read_arrays
from borso.errors import Damaged
from borso.search.exact import widen
from borso.search.projection import AXES, CODE_SIZE, Projection, toward

LARGEST_FLAT = 30_000

_FORMAT = 1
_TRAINING_PER_CELL = 40
_BATCH = 8192


def cell_count(size: int) -> int:
    """One cell is a flat index. More make an inverted file, of which a search reads a part."""
    return 1 if size <= LARGEST_FLAT else isqrt(size)


@dataclass(frozen=True)
class Rows:
    """One row an image, by rising id."""

    ids: Ids
    codes: Halves
    lengths: Floats

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, which: NDArray[Any]) -> Self:
        return type(self)(*(column[which] for column in vars(self).values()))

    @classmethod
    def encode(cls, projection: Projection, ids: Ids, vectors: Halves) -> Self:
        codes, lengths = projection.encode(vectors)
        return cls(ids, codes.astype(np.float16), lengths)[np.argsort(ids)]

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        none = cls(np.empty(0, "i8"), np.empty((0, CODE_SIZE), "f2"), np.empty(0, "f4"))
        columns = zip(*(vars(part).values() for part in (none, *parts)), strict=True)
        joined = cls(*map(np.concatenate, columns))
        in_order = (np.diff(joined.ids) > 0).all()
        return joined if in_order else joined[np.argsort(joined.ids, kind="stable")]


@dataclass(frozen=True)
class Snapshot:
    projection: Projection
    rows: Rows
    centres: Floats
    """(cells, CODE_SIZE), each a code without a residual."""
    cells: NDArray[np.uint16]
    """(rows,), each row's nearest centre."""

    @classmethod
    def divide(cls, projection: Projection, rows: Rows) -> Self:
        centres = _centres(rows.codes, cell_count(len(rows)))
        return cls(projection, rows, centres, _nearest_cells(centres, rows.codes))

    def merged(self, removed: Ids, added: Rows) -> Self:
        """Without the `removed` ids and with the `added` rows, on the same axes and centres."""
        kept = ~np.isin(self.rows.ids, np.concatenate([removed, added.ids]))
        order = np.argsort(np.concatenate([self.rows.ids[kept], added.ids]), kind="stable")
        cells = np.concatenate([self.cells[kept], _nearest_cells(self.centres, added.codes)])
        rows = Rows.join([self.rows[kept], added])
        return type(self)(self.projection, rows, self.centres, cells[order])

    def write(self, file: IO[bytes]) -> None:
        arrays = vars(self.projection) | vars(self.rows)
        np.savez(file, format=_FORMAT, centres=self.centres, cells=self.cells, **arrays)

    @classmethod
    def read(cls, file: IO[bytes]) -> Self:
        saved = read_arrays(file)
        if saved.get("format") != _FORMAT:
            raise Damaged("It was written by another version.")
        try:
            projection = Projection(*(saved[field.name] for field in fields(Projection)))
            rows = Rows(*(saved[field.name] for field in fields(Rows)))
            return cls(projection, rows, saved["centres"], saved["cells"])
        except KeyError as error:
            raise Damaged(f"It lacks {error}.") from error


def _centres(codes: Halves, count: int) -> Floats:
    centres = np.zeros((count, CODE_SIZE), np.float32)
    if count > 1:
        chosen = np.random.default_rng(0).permutation(len(codes))[: count * _TRAINING_PER_CELL]
        means = faiss.Kmeans(AXES, count, niter=10, min_points_per_centroid=1)
        means.train(widen(codes[chosen, :AXES]))
        centres[:, :AXES] = means.centroids
        centres[:, AXES] = np.vecdot(centres, centres)
    return centres


def _nearest_cells(centres: Floats, codes: Halves) -> NDArray[np.uint16]:
    cells = np.empty(len(codes), np.uint16)
    for start in range(0, len(codes), _BATCH):
        batch = slice(start, start + _BATCH)
        cells[batch] = (toward(widen(codes[batch])) @ centres.T).argmax(axis=1)
    return cells
