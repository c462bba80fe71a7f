"""Dense SIFT as VLFeat's vl_phow computes it, a tile at a time.

Each pixel's gradient is shared between the nearest two of eight orientations. A bin is those
eight values under a triangular window, and a descriptor is 4x4 bins.
"""

from collections.abc import Iterator, Sequence
from functools import cache

import cv2
import numpy as np
from numpy import float32, int32
from numpy.typing import NDArray

from borso.descriptors.grid import SIDE, Grid, Tile
from borso.descriptors.lanes import (
    LANES,
    aligned,
    as_floats,
    kernel,
    lesser,
    load,
    spread,
    store,
    total,
)

ORIENTATIONS = LANES
DIMENSION = SIDE * SIDE * ORIENTATIONS

_MAGNIFICATION = 6  # bin size over blur
_WINDOW = 1.5  # the Gaussian that fades a patch's outer bins, in bins
_MIN_CONTRAST = 0.005
_CLAMP = 0.2
_EPSILON = float(np.finfo(float32).eps)


def dense_sift(
    planes: Sequence[NDArray[float32]], grid: Grid
) -> Iterator[tuple[Tile, NDArray[float32]]]:
    """Yield tiles and their descriptors, (planes, patches, 128), of planes valued 0 to 1.

    Descriptors have unit length, or are zero where the planes' mean contrast is too low.
    """
    height, width = planes[0].shape
    smooth = np.zeros((height + 2, width + 2), float32)
    bins = np.empty((len(planes), height, width), np.uint8)
    shares = np.empty((len(planes), 2, height, width), int32)
    kept_rows = (SIDE - 1) * max(grid.bin_sizes) + grid.tile_rows(width) * grid.step
    pooled = aligned((len(planes), kept_rows, width, ORIENTATIONS), float32)
    for size in grid.bin_sizes:
        # Running sums of integers never drift. This is the finest unit that cannot overflow.
        unit = size**4 / 2e9
        for index, plane in enumerate(planes):
            _blur(plane, size / _MAGNIFICATION, smooth)
            _orient(smooth, float32(1 / unit), bins[index], shares[index])

        span = (SIDE - 1) * size
        sums = aligned((len(planes), 2, (width + 4 * size) * ORIENTATIONS), int32)
        sums[:] = 0
        weights = _bin_weights(size) * float32(unit / size**2)
        least_mass = _MIN_CONTRAST * (span + 1) ** 2 * len(planes)
        done = 2 - 2 * size
        for tile in grid.tiles(height, width, size):
            needed = int(tile.rows[-1]) + span + 1
            _pool(bins, shares, size, done, needed, sums, pooled)
            done = needed
            count = len(tile.rows) * len(tile.columns)
            descriptors = aligned((len(planes), count, DIMENSION), float32)
            _gather(pooled, tile.rows, tile.columns, size, weights, least_mass, descriptors)
            yield tile, descriptors


def _blur(plane: NDArray[float32], sigma: float, smooth: NDArray[float32]) -> None:
    """Blur into a frame that continues the slope, which makes edge differences one-sided."""
    taps = (2 * int(np.ceil(4 * sigma)) + 1,) * 2
    cv2.GaussianBlur(plane, taps, sigma, smooth[1:-1, 1:-1], borderType=cv2.BORDER_REPLICATE)
    for view in (smooth, smooth.T):
        view[0], view[-1] = 2 * view[1] - view[2], 2 * view[-2] - view[-3]


@cache
def _bin_weights(size: int) -> NDArray[float32]:
    """Return the mean of the Gaussian window over each of a patch's bins."""
    distances = np.arange(1 - size, size) / size - (np.arange(SIDE) - (SIDE - 1) / 2)[:, None]
    means = np.exp(-0.5 * (distances / _WINDOW) ** 2).mean(axis=1)
    return np.outer(means, means).astype(float32).ravel()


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
                    store(row, x * LANES, as_floats(level, float32))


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
    masses = np.empty(len(columns), float32)
    squares = np.empty((planes, len(columns)), float32)
    starts = np.empty(SIDE, np.intp)
    zero = spread(float32(0))
    for row in range(len(rows)):
        for i in range(SIDE):
            starts[i] = (rows[row] + i * size) % kept_rows * width
        masses[:] = 0
        for plane in range(planes):
            for column in range(len(columns)):
                corner = plane * kept_rows * width + columns[column]
                at = ((plane * len(rows) + row) * len(columns) + column) * DIMENSION
                mass = square = zero
                for i in range(SIDE * SIDE):
                    source = corner + starts[i // SIDE] + i % SIDE * size
                    values = load(pooled, source * LANES) * spread(weights[i])
                    store(descriptors, at + i * LANES, values)
                    mass, square = mass + values, square + values * values
                masses[column] += total(mass)
                squares[plane, column] = total(square)
        for plane in range(planes):
            for column in range(len(columns)):
                at = ((plane * len(rows) + row) * len(columns) + column) * DIMENSION
                ceiling = spread(float32(_CLAMP) * np.sqrt(squares[plane, column]))
                square = zero
                for i in range(0, DIMENSION, LANES):
                    values = lesser(load(descriptors, at + i), ceiling)
                    square = square + values * values
                length = np.sqrt(total(square)) + float32(_EPSILON)
                scale = spread(float32(1) / length) if masses[column] >= least_mass else zero
                for i in range(0, DIMENSION, LANES):
                    store(descriptors, at + i, lesser(load(descriptors, at + i), ceiling) * scale)
