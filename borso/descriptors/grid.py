"""Where local descriptors are taken, and the spatial pyramid over them."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from borso.descriptors.contract import Pixels

SIDE = 4
"""A patch is this many bins wide and high."""

_CELL_ROWS = (1 / 3, 1 / 2, 2 / 3)
_CELL_COLUMNS = (1 / 2,)
CELLS = 8
"""Every region of the pyramid is made of these: four rows of two, so each is summed only once."""

_REGIONS = ((*range(CELLS),), (0, 2), (1, 3), (4, 6), (5, 7), (0, 1), (2, 3, 4, 5), (6, 7))

_PAPER_WIDTH = 640
_PAPER_MOST_AREA = 3 * _PAPER_WIDTH**2
_TILE = 1024  # patches; their descriptors stay in the processor's cache


def regions(by_cell: NDArray[np.float64]) -> NDArray[np.float64]:
    """Add sums by cell, (cells, ...), into the whole, the 2x2 blocks and the three bands."""
    if len(by_cell) == 1:
        return by_cell
    return np.stack([by_cell[list(cells)].sum(axis=0) for cells in _REGIONS])


@dataclass(frozen=True)
class Tile:
    """A rectangle of patches within one cell, by the centres of their top left bins."""

    bin_size: int
    cell: int
    rows: NDArray[np.int64]
    columns: NDArray[np.int64]


@dataclass(frozen=True)
class Grid:
    """The defaults are the paper's, which are those of VLFeat's vl_phow."""

    area: int | None = None
    """Every picture is scaled to about this many pixels, or else to the paper's width."""
    bin_sizes: tuple[int, ...] = (4, 6, 8, 10)
    step: int = 3
    pyramid: bool = False

    @property
    def cells(self) -> int:
        return CELLS if self.pyramid else 1

    def resize(self, pixels: Pixels) -> Pixels:
        """Scale for this grid. A strip is squeezed until its short side holds a few patches."""
        height, width = pixels.shape[:2]
        area = self.area or min(_PAPER_WIDTH**2 * height / width, _PAPER_MOST_AREA)
        scale = (area / (height * width)) ** 0.5
        shortest = (SIDE + 2) * max(self.bin_sizes)
        longest = (self.area or _PAPER_MOST_AREA) // shortest
        size = [max(min(round(side * scale), longest), shortest) for side in (width, height)]
        # Halving is ten times as fast as averaging by any other factor.
        while pixels.shape[1] >= 2 * size[0] and pixels.shape[0] >= 2 * size[1]:
            half = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            pixels = np.asarray(half, np.uint8)
        method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
        return np.asarray(cv2.resize(pixels, size, interpolation=method), np.uint8)

    def tiles(self, height: int, width: int, bin_size: int) -> Iterator[Tile]:
        """Yield all the patches of one size, from top to bottom."""
        bands = self._positions(height, bin_size, _CELL_ROWS)
        halves = self._positions(width, bin_size, _CELL_COLUMNS)
        tall = self.tile_rows(width)
        for band, rows in enumerate(bands):
            for start in range(0, len(rows), tall):
                for half, columns in enumerate(halves):
                    yield Tile(bin_size, 2 * band + half, rows[start : start + tall], columns)

    def centres(self, positions: NDArray[np.int64], bin_size: int) -> NDArray[np.float64]:
        return positions.astype(np.float64) + (SIDE - 1) * bin_size / 2

    def tile_rows(self, width: int) -> int:
        return max(1, _TILE * self.step // width)

    def _positions(
        self, length: int, bin_size: int, cuts: tuple[float, ...]
    ) -> list[NDArray[np.int64]]:
        span = (SIDE - 1) * bin_size
        # Patches of every size share their centres.
        first = (SIDE - 1) * (max(self.bin_sizes) - bin_size) // 2
        positions = np.arange(first, length - span, self.step)
        if not self.pyramid:
            return [positions]
        return np.split(
            positions, np.searchsorted(self.centres(positions, bin_size) / length, cuts)
        )
