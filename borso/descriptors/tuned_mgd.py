"""The default descriptor: the MGD, rearranged for quality per millisecond.

Three Gaussians of dense SIFT describe fine texture, form and coloured edges. Blank patches are
left out, the middle of the picture counts more, and a picture and its mirror image are pooled.
Three short parts add what normalised gradients cannot see: tones, palette and layout.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy import float32, float64
from numpy.typing import NDArray

from borso.arrays import Floats
from borso.descriptors.contract import Encoding, Pixels
from borso.descriptors.gaussian import Gaussian, embed, logarithm, pack, signed_root, triangle
from borso.descriptors.grid import SIDE, Grid
from borso.descriptors.local import opponent, planes, scaled
from borso.descriptors.moments import Moments
from borso.descriptors.sift import DIMENSION, ORIENTATIONS, dense_sift

_PICTURE = Grid(area=49_000)
_TEXTURE = Grid(bin_sizes=(2,), step=4)
_FORM = Grid(bin_sizes=(4, 8), step=4)
_COLOUR = Grid(bin_sizes=(2, 4), step=3)  # at half size
_LAYOUT = Grid(bin_sizes=(8,), step=16)
_LAYOUT_SIZE = 57  # three patches across
_COLOUR_GAIN = 4  # colour varies less than light, and would count as blank
_FORM_IN_COLOUR = 0.02
_RIDGE = 1e-5
_CENTRE = 0.35  # the weights' standard deviation, as a share of the width or height


class TunedMgd:
    def encode(self, pixels: Pixels) -> Encoding:
        image = opponent(scaled(pixels, _PICTURE))
        light, half = image[..., 0].copy(), _halved(image)
        quarter = _halved(half)

        texture = _add_patches(Moments(1, 1, DIMENSION), [light], _TEXTURE)
        moments = Moments(1, 1, DIMENSION)
        form = _add_patches(moments, [light], _FORM)
        # A grey picture has no coloured edges. Its form stands in, or all such would look alike.
        moments.fade(_FORM_IN_COLOUR)
        colour = _add_patches(moments, planes(half * float32(_COLOUR_GAIN))[1:], _COLOUR)
        tones = _tones(quarter)

        # Across a collection, the parts then make about 18, 35, 34, 2, 6 and 5% of the variance.
        parts = [
            0.06 * _embed_halves(*texture),
            0.07 * _embed_halves(*form),
            0.08 * _embed_halves(*colour),
            0.1 * embed(tones),
            0.48 * _palette(quarter),
            0.12 * _layout(half),
        ]
        vector = np.concatenate(parts).astype(np.float16)
        return Encoding(vector, pack([*texture, *form, *colour, tones]))


def _halved(image: Floats) -> Floats:
    return np.asarray(
        cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), float32
    )


def _centre_weights(rows: NDArray[float64], columns: NDArray[float64]) -> Floats:
    """Take positions as shares of the height and width; return a weight for each pair."""
    down, across = (np.exp(-0.5 * ((each - 0.5) / _CENTRE) ** 2) for each in (rows, columns))
    return np.outer(down, across).astype(float32).ravel()


def _add_patches(
    moments: Moments, channels: Sequence[Floats], grid: Grid
) -> tuple[Gaussian, Gaussian]:
    """Pool all the channels' patches that are not blank, and return the Gaussian so far."""
    height, width = channels[0].shape
    for tile, descriptors in dense_sift(channels, grid):
        rows, columns = (grid.centres(each, tile.bin_size) for each in (tile.rows, tile.columns))
        marked = descriptors @ np.ones(DIMENSION, float32) > 0
        weights = marked * _centre_weights(rows / height, columns / width)
        moments.add(descriptors.reshape(1, -1, DIMENSION), weights=weights.ravel())
    return _mirrored_halves(moments.gaussians(_RIDGE)[0])


def _mirror_pairs(shape: tuple[int, ...], axes: tuple[int, ...]) -> NDArray[np.intp]:
    """Return the positions of a histogram's left half, and of what a mirror swaps them with."""
    positions = np.arange(np.prod(shape)).reshape(shape)
    mirrored = np.flip(positions, axes)[..., (ORIENTATIONS // 2 - np.arange(ORIENTATIONS))]
    return np.stack([positions, mirrored])[:, positions < mirrored]


_LEFT, _RIGHT = _mirror_pairs((SIDE, SIDE, ORIENTATIONS), (1,))


def _mirrored_halves(gaussian: Gaussian) -> tuple[Gaussian, Gaussian]:
    """Pool with the mirror image. Sums and differences of swapped values are then independent."""
    mean, rows = gaussian.mean, gaussian.covariance
    sums, differences = rows[_LEFT] + rows[_RIGHT], rows[_LEFT] - rows[_RIGHT]
    lean = mean[_LEFT] - mean[_RIGHT]
    even = Gaussian((mean[_LEFT] + mean[_RIGHT]) / 2**0.5, (sums[:, _LEFT] + sums[:, _RIGHT]) / 2)
    odd = differences[:, _LEFT] - differences[:, _RIGHT] + np.outer(lean, lean)
    return even, Gaussian(np.zeros_like(lean), odd / 2)


def _embed_halves(even: Gaussian, odd: Gaussian) -> NDArray[float64]:
    """Return the distinct entries of log C, back among the SIFT bins, where the root works best."""
    first, second = logarithm(even.covariance), logarithm(odd.covariance)
    same_side = first + second
    # Large and much the same for every picture, the diagonal would swamp a plain cosine.
    np.fill_diagonal(same_side, 0)
    return signed_root(np.concatenate([triangle(same_side), triangle(first - second)]))


def _places(image: Floats) -> tuple[NDArray[float64], NDArray[float64]]:
    rows, columns = ((np.arange(length) + 0.5) / length for length in image.shape[:2])
    return rows, columns


def _tones(image: Floats) -> Gaussian:
    """Fit a Gaussian to each pixel's colour, place and slopes."""
    light, *colours = planes(image)
    rows, columns = _places(image)
    slopes = [cv2.Sobel(light, -1, *order, ksize=1) for order in ((1, 0), (0, 1), (2, 0), (0, 2))]
    places = np.meshgrid(np.abs(columns - 0.5), rows - 0.5)
    values = np.dstack([light / 2, *colours, *places, *np.sqrt(np.abs(slopes)) / 2])
    moments = Moments(1, 1, values.shape[2])
    moments.add(values.reshape(1, light.size, -1), weights=_centre_weights(rows, columns))
    return moments.gaussians(_RIDGE)[0]


def _palette(image: Floats) -> NDArray[float64]:
    """Return the root of a colour histogram, 6 x 9 x 9, whose bins are narrowest around grey."""
    light, *colours = image.reshape(-1, 3).T
    by_light = _between_bins(light * (5 / 3**0.5), 6) * _centre_weights(*_places(image))
    by_red, by_yellow = (_between_bins(np.copysign(abs(c) ** 0.7, c) * 10 + 4, 9) for c in colours)
    shares = ((by_light[:, None] * by_red).reshape(-1, len(light)) @ by_yellow.T).ravel()
    return np.asarray(np.sqrt(shares / shares.sum()), float64)


def _between_bins(values: Floats, bins: int) -> Floats:
    """Share each value between its two bins, (bins, values), or a tint would move a whole wall."""
    distances = np.abs(values.clip(0, bins - 1) - np.arange(bins, dtype=float32)[:, None])
    return np.asarray(np.maximum(1 - distances, 0), float32)


def _layout(image: Floats) -> NDArray[float64]:
    """Return where the edges run, on a coarse grid over the whole picture."""
    square = cv2.resize(image[..., 0], (_LAYOUT_SIZE,) * 2, interpolation=cv2.INTER_AREA)
    ((tile, descriptors),) = dense_sift([np.asarray(square, float32)], _LAYOUT)
    shape = (len(tile.rows), len(tile.columns), SIDE, SIDE, ORIENTATIONS)
    return np.asarray(descriptors.ravel()[_mirror_pairs(shape, (1, 3))].sum(axis=0), float64)
