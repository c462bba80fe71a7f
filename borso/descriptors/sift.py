"""Dense SIFT as VLFeat's vl_phow computes it, a tile at a time.

Each pixel's gradient is shared between the nearest two of eight orientations. A bin is those
eight values under a triangular window, and a descriptor is a square of bins.
"""

from collections.abc import Iterator, Sequence
from functools import cache

import cv2
import numpy as np
from numpy import float32, int32
from numpy.typing import NDArray

from borso.descriptors.grid import Grid, Tile
from borso.descriptors.lanes import LANES, as_floats, kernel, lesser, load, spread, store, total

ORIENTATIONS = LANES

_MAGNIFICATION = 6  # bin size over blur
_WINDOW = 1.5  # the Gaussian that fades a patch's outer bins, in bins
_MIN_CONTRAST = 0.005
_CLAMP = 0.2
_EPSILON = float(np.finfo(float32).eps)


def dense_sift(
    planes: Sequence[NDArray[float32]], grid: Grid
) -> Iterator[tuple[Tile, NDArray[float32]]]:
    """Yield tiles and their descriptors, (planes, patches, 8 side^2), of planes valued 0 to 1.

    Descriptors have unit length, or are zero where the planes' mean contrast is too low.
    """
    height, width = planes[0].shape
    bins = np.empty((len(planes), height, width), np.uint8)
    shares = np.empty((len(planes), 2, height, width), int32)
    for size in grid.bin_sizes:
        # Running sums of integers never drift. This is the finest unit that cannot overflow.
        unit = size**4 / 2e9
        sigma = size / _MAGNIFICATION
        taps = (2 * int(np.ceil(4 * sigma)) + 1,) * 2
        for index, plane in enumerate(planes):
            smooth = cv2.GaussianBlur(plane, taps, sigma, borderType=cv2.BORDER_REPLICATE)
            _orient(_extended(smooth), float32(1 / unit), bins[index], shares[index])

        span = (grid.side - 1) * size
        kept_rows = span + grid.tile_rows(width) * grid.step
        pooled = np.empty((len(planes), kept_rows, width, ORIENTATIONS), float32)
        sums = np.zeros((len(planes), 2, (width + 4 * size) * ORIENTATIONS), int32)
        weights = _bin_weights(size, grid.side) * float32(unit / size**2)
        least_mass = _MIN_CONTRAST * (span + 1) ** 2 * len(planes)
        done = 2 - 2 * size
        for tile in grid.tiles(height, width, size):
            needed = int(tile.rows[-1]) + span + 1
            _pool(bins, shares, size, done, needed, sums, pooled)
            done = needed
            count = len(tile.rows) * len(tile.columns)
            descriptors = np.empty((len(planes), count, weights.size * ORIENTATIONS), float32)
            _gather(pooled, tile.rows, tile.columns, size, weights, least_mass, descriptors)
            yield tile, descriptors


def _extended(plane: NDArray[np.generic]) -> NDArray[np.generic]:
    """Continue the slope by one pixel, so that central differences are one-sided at the edges."""
    wider = cv2.copyMakeBorder(plane, 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    for view in (wider, wider.T):
        view[0], view[-1] = 2 * view[1] - view[2], 2 * view[-2] - view[-3]
    return wider


@cache
def _bin_weights(size: int, side: int) -> NDArray[float32]:
    """Return the mean of the Gaussian window over each bin, (side, side)."""
    distances = np.arange(1 - size, size) / size - (np.arange(side) - (side - 1) / 2)[:, None]
    means = np.exp(-0.5 * (distances / _WINDOW) ** 2).mean(axis=1)
    return np.outer(means, means).astype(float32)


@kernel
def _orient(
    plane: NDArray[float32], scale: float32, bins: NDArray[np.uint8], shares: NDArray[int32]
) -> None:
    """Write each pixel's first orientation, and the shares of its gradient for it and the next."""
    for y in range(bins.shape[0]):
        # Slices, because an index that might be negative keeps the loop from being vectorised.
        above, below, left, right = plane[y, 1:], plane[y + 2, 1:], plane[y + 1], plane[y + 1, 2:]
        for x in range(bins.shape[1]):
            across = float32(0.5) * (right[x] - left[x])
            down = float32(0.5) * (below[x] - above[x])
            square = across * across + down * down
            square = square if square < float32(1) else float32(1)
            length = np.sqrt(square) * scale if square >= float32(1e-8) else float32(0)
            # VLFeat's cubic arctangent, in eighths of a turn.
            rise, run = abs(down) + float32(_EPSILON), abs(across)
            ratio = (run - rise) / (run + rise)
            cubic = float32(0.1821 * 4 / np.pi) * ratio * ratio - float32(0.9675 * 4 / np.pi)
            angle = float32(1) + cubic * ratio
            angle = float32(4) - angle if across < float32(0) else angle
            angle = float32(8) - angle if down < float32(0) else angle
            whole = int32(angle)
            second = (angle - float32(whole)) * length
            bins[y, x] = whole & (ORIENTATIONS - 1)
            shares[0, y, x] = int32(length - second + float32(0.5))
            shares[1, y, x] = int32(second + float32(0.5))


@kernel
def _pool(
    bins: NDArray[np.uint8],
    shares: NDArray[int32],
    size: int,
    start: int,
    stop: int,
    sums: NDArray[int32],
    pooled: NDArray[float32],
) -> None:
    """Filter rows `start` to `stop` with the triangle, into the ring of rows `pooled`.

    A triangle's second difference is 1, -2, 1 at spacing `size`, so two running sums filter at
    a cost that does not depend on size. `sums` carries the two down the columns between calls,
    with margins where the edge is repeated.
    """
    planes, height, width = bins.shape
    reach = size * LANES
    left, right = 3 * reach, 3 * reach + width * LANES
    for plane in range(planes):
        slopes, levels = sums[plane, 0], sums[plane, 1]
        for y in range(start, stop):
            for tap in range(3):
                source = y - 1 + size - tap * size
                if source > -size:
                    source = 0 if source < 0 else source if source < height else height - 1
                    factor = -2 if tap == 1 else 1
                    for x in range(width):
                        first = bins[plane, source, x]
                        second = (first + 1) & (ORIENTATIONS - 1)
                        at = left + x * LANES
                        slopes[np.uintp(at + first)] += factor * shares[plane, 0, source, x]
                        slopes[np.uintp(at + second)] += factor * shares[plane, 1, source, x]
            for at in range(left, right, LANES):
                store(levels, at, load(levels, at) + load(slopes, at))
            if y < 0:
                continue
            for at in range(0, reach, LANES):
                store(levels, left - LANES - at, load(levels, left))
                store(levels, right + at, load(levels, right - LANES))
            slope = level = load(levels, 0)
            row = pooled[plane, y % pooled.shape[1]]
            for x in range(1 - 2 * size, width):
                at = left + (x - 1) * LANES
                middle = load(levels, at)
                behind = load(levels, at - reach if at > reach else 0)
                slope = slope + (load(levels, at + reach) + behind - middle - middle)
                level = level + slope
                if x >= 0:
                    store(row, x * LANES, as_floats(level))


@kernel
def _gather(
    pooled: NDArray[float32],
    rows: NDArray[np.int64],
    columns: NDArray[np.int64],
    size: int,
    weights: NDArray[float32],
    least_mass: float,
    descriptors: NDArray[float32],
) -> None:
    """Collect each patch's bins, then normalise, clamp and normalise again."""
    planes, kept_rows, width, _ = pooled.shape
    _, count, dimension = descriptors.shape
    side = len(weights)
    offsets = np.empty(side * side, np.intp)
    masses = np.empty(len(columns), float32)
    squares = np.empty((planes, len(columns)), float32)
    for row in range(len(rows)):
        for i in range(side):
            for j in range(side):
                offsets[i * side + j] = ((rows[row] + i * size) % kept_rows * width + j * size)
        masses[:] = 0
        for plane in range(planes):
            for column in range(len(columns)):
                corner = plane * kept_rows * width + columns[column]
                at = (plane * count + row * len(columns) + column) * dimension
                mass = square = spread(0)
                for i in range(side * side):
                    values = load(pooled, (corner + offsets[i]) * LANES) * spread(weights.flat[i])
                    store(descriptors, at + i * LANES, values)
                    mass, square = mass + values, square + values * values
                masses[column] += total(mass)
                squares[plane, column] = total(square)
        for plane in range(planes):
            for column in range(len(columns)):
                at = (plane * count + row * len(columns) + column) * dimension
                ceiling = spread(float32(_CLAMP) * np.sqrt(squares[plane, column]))
                square = spread(0)
                for i in range(side * side):
                    values = lesser(load(descriptors, at + i * LANES), ceiling)
                    square = square + values * values
                length = np.sqrt(total(square)) + float32(_EPSILON)
                scale = spread(float32(1) / length if masses[column] >= least_mass else float32(0))
                for i in range(side * side):
                    values = lesser(load(descriptors, at + i * LANES), ceiling)
                    store(descriptors, at + i * LANES, values * scale)
