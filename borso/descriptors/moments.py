"""The sums that a mean and a covariance are made of.

The sum of outer products is most of an MGD's arithmetic. Processors multiply 16-bit integers
twice as fast as floats, and the sums are then exact, so a covariance is never indefinite. The
rounding adds a variance of 2e-8, far below any ridge.
"""

import numpy as np
from numpy import float32, float64, int32
from numpy.typing import NDArray

from borso.descriptors.gaussian import Gaussian
from borso.descriptors.grid import regions
from borso.descriptors.lanes import LANES, as_floats, dot_pairs, kernel, load, pair, spread, store

_SCALE = 2048
_PAIRS = 128  # descriptors are taken two at a time; 256 products of 2^22 fit in an int32
_PANEL = 2 * LANES


class Moments:
    """Counts, sums and sums of outer products, by cell and channel, of values within -1 to 1."""

    def __init__(self, cells: int, channels: int, dimension: int) -> None:
        self._dimension = dimension
        padded = -(-dimension // _PANEL) * _PANEL
        self._counts = np.zeros(cells)
        self._sums = np.zeros((cells, channels, padded))
        self._products = np.zeros((cells, channels, padded, padded))

    def add(
        self, descriptors: NDArray[float32], cell: int = 0, weights: NDArray[float32] | None = None
    ) -> None:
        """Take in (channels, count, dimension) descriptors, and (count,) weights from 0 to 1."""
        count = descriptors.shape[1]
        roots = np.zeros(count + count % 2, "<i2")
        roots[:count] = _SCALE if weights is None else np.sqrt(weights) * _SCALE
        if missing := self._sums.shape[2] - self._dimension:
            descriptors = np.pad(descriptors, ((0, 0), (0, 0), (0, missing)))
        self._counts[cell] += np.square(roots, dtype=float64).sum()
        descriptors = np.ascontiguousarray(descriptors, float32)
        _accumulate(descriptors, roots, roots.view("<i4"), self._sums[cell], self._products[cell])

    def fade(self, share: float) -> None:
        """Let all that has been added so far count for only this much."""
        for totals in (self._counts, self._sums, self._products):
            totals *= share

    def gaussians(self, ridge: float) -> list[Gaussian]:
        """Return one for each channel of each region, region after region."""
        size = self._dimension
        upper = regions(self._products[..., :size, :size]) / _SCALE**2
        products = np.where(np.tri(size, dtype=bool), upper.swapaxes(2, 3), upper)
        counts, sums = (
            regions(each) / _SCALE**2 for each in (self._counts, self._sums[..., :size])
        )
        return [
            _fit(counts.item(region), sums[region, channel], products[region, channel], ridge)
            for region, channel in np.ndindex(sums.shape[:2])
        ]


def _fit(
    count: float, sums: NDArray[float64], products: NDArray[float64], ridge: float
) -> Gaussian:
    mean = sums / max(count, 1)
    covariance = (products - np.outer(sums, mean)) / max(count - 1, 1)
    return Gaussian(mean, covariance + ridge * np.eye(len(mean)))


@kernel
def _accumulate(
    descriptors: NDArray[float32],
    roots: NDArray[np.int16],
    paired_roots: NDArray[int32],
    sums: NDArray[float64],
    products: NDArray[float64],
) -> None:
    """Add to the sums, and to the upper triangles of the products."""
    channels, count, size = descriptors.shape
    pairs = np.empty(size * _PAIRS, int32)  # (panels, _PAIRS, _PANEL)
    for channel in range(channels):
        for start in range(0, count, 2 * _PAIRS):
            rows = count - start if count - start < 2 * _PAIRS else 2 * _PAIRS
            for row in range(0, rows, 2):
                at = (channel * count + start + row) * size
                # An odd one out is paired with itself at no weight.
                partner = at + size if row + 1 < rows else at
                scale, partner_scale = float32(roots[start + row]), float32(roots[start + row + 1])
                for j in range(0, size, LANES):
                    first = load(descriptors, at + j) * spread(scale)
                    second = load(descriptors, partner + j) * spread(partner_scale)
                    store(pairs, _column(j) + row * LANES, pair(first, second))
            end = (rows + 1) // 2 * _PANEL
            for j in range(0, size, _PANEL):
                right = _column(j)
                a0 = a1 = spread(int32(0))
                for k in range(0, end, _PANEL):
                    a = spread(paired_roots[start // 2 + k // _PANEL])
                    a0 = a0 + dot_pairs(a, load(pairs, right + k))
                    a1 = a1 + dot_pairs(a, load(pairs, right + k + LANES))
                _add_panel(sums, channel * size + j, a0, a1)
                # Four rows of one panel fill the registers.
                for i in range(0, j + _PANEL, 4):
                    left = _column(i)
                    a0 = a1 = b0 = b1 = c0 = c1 = d0 = d1 = spread(int32(0))
                    for k in range(0, end, _PANEL):
                        low, high = load(pairs, right + k), load(pairs, right + k + LANES)
                        a, b = (
                            spread(pairs[np.uintp(left + k)]),
                            spread(pairs[np.uintp(left + k + 1)]),
                        )
                        c, d = (
                            spread(pairs[np.uintp(left + k + 2)]),
                            spread(pairs[np.uintp(left + k + 3)]),
                        )
                        a0, a1 = a0 + dot_pairs(a, low), a1 + dot_pairs(a, high)
                        b0, b1 = b0 + dot_pairs(b, low), b1 + dot_pairs(b, high)
                        c0, c1 = c0 + dot_pairs(c, low), c1 + dot_pairs(c, high)
                        d0, d1 = d0 + dot_pairs(d, low), d1 + dot_pairs(d, high)
                    at = (channel * size + i) * size + j
                    _add_panel(products, at, a0, a1)
                    _add_panel(products, at + size, b0, b1)
                    _add_panel(products, at + 2 * size, c0, c1)
                    _add_panel(products, at + 3 * size, d0, d1)


@kernel
def _column(j: int) -> int:
    return j // _PANEL * _PANEL * _PAIRS + j % _PANEL


@kernel
def _add_panel(totals: NDArray[float64], at: int, low: object, high: object) -> None:
    store(totals, at, load(totals, at) + as_floats(low, float64))
    store(totals, at + LANES, load(totals, at + LANES) + as_floats(high, float64))
