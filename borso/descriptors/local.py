"""The local descriptors of Grana et al.'s table, on the dense grid.

The colour variants are those of van de Sande, Gevers and Snoek, "Evaluating Color Descriptors for
Object and Scene Recognition".
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import cv2
import numpy as np
from numpy import float32

from borso.arrays import Floats
from borso.descriptors.contract import Pixels
from borso.descriptors.grid import SIDE, Grid, Tile
from borso.descriptors.sift import dense_sift
from borso.errors import InvalidInput

Described = Iterable[tuple[Tile, Floats]]
"""Tiles with their descriptors, (channels, patches, dimension), each value within -1 to 1."""

_OPPONENT = (np.array([[1, 1, 1], [1, -1, 0], [1, 1, -2]]) / np.sqrt([[3], [2], [6]])).astype(
    float32
)
_DARK = float32(0.02)  # added to a divisor, since the hue of black is noise
_LATTICE = 8  # a colour descriptor reads this many points across and down its patch
_LEVELS = 15


def scaled(pixels: Pixels, grid: Grid) -> Floats:
    """Return the picture at the grid's size, valued 0 to 1."""
    return np.asarray(np.multiply(grid.resize(pixels), float32(1 / 255)), float32)


def planes(image: Floats) -> list[Floats]:
    return [np.asarray(plane, float32) for plane in cv2.split(image)]


def _grey(image: Floats) -> Floats:
    return np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), float32)


def opponent(image: Floats) -> Floats:
    """Rotate RGB into intensity, red against green, and yellow against blue."""
    return np.asarray(cv2.transform(image, _OPPONENT), float32)


def _chromaticity(image: Floats) -> Floats:
    light = image.sum(axis=2, keepdims=True)
    return np.dstack([image[..., :2] / (light + _DARK), light / 3])


def _hsv(image: Floats) -> Floats:
    hsv = np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2HSV), float32)
    hsv[..., 0] /= 360
    return hsv


def _colour_invariant(image: Floats) -> Floats:
    light, colour = np.split(opponent(image), [1], axis=2)
    return np.dstack([light, colour / (light + _DARK)])


def _sift(space: Callable[[Floats], Floats], image: Floats, grid: Grid) -> Described:
    return dense_sift(planes(space(image)), grid)


def _colour(
    summary: Callable[[Floats], Floats], image: Floats, grid: Grid
) -> Iterator[tuple[Tile, Floats]]:
    """Summarise the colours of each patch, given as (patches, points, 3)."""
    height, width = image.shape[:2]
    for size in grid.bin_sizes:
        spacing = SIDE * size / _LATTICE
        smooth = cv2.GaussianBlur(image, (0, 0), spacing / 3).reshape(-1, 3)
        offsets = np.rint((np.arange(_LATTICE) + 0.5) * spacing - size / 2).astype(int)
        for tile in grid.tiles(height, width, size):
            rows = (tile.rows[:, None] + offsets).clip(0, height - 1)
            columns = (tile.columns[:, None] + offsets).clip(0, width - 1)
            points = rows[:, None, :, None] * width + columns[:, None]
            yield tile, summary(smooth.take(points.reshape(-1, _LATTICE**2), axis=0))[None]


def _histogram(colours: Floats) -> Floats:
    levels = (colours * _LEVELS).astype(np.intp).clip(0, _LEVELS - 1)
    levels += _LEVELS * np.arange(3 * len(colours)).reshape(-1, 1, 3)
    counts = np.bincount(levels.ravel(), minlength=3 * _LEVELS * len(colours))
    return (counts.reshape(-1, 3 * _LEVELS) / _LATTICE**2).astype(float32)


def _transformed_histogram(colours: Floats) -> Floats:
    """Of each channel's standard scores within the patch, from -2.5 to 2.5."""
    mean, deviation = colours.mean(axis=1, keepdims=True), colours.std(axis=1, keepdims=True)
    return _histogram((colours - mean) / (5 * deviation + _DARK) + float32(0.5))


def _colour_moments(colours: Floats) -> Floats:
    """The means of 1, x and y times each product of one or two channels: 27 values."""
    first, second = np.triu_indices(3)
    products = np.concatenate([colours, colours[..., first] * colours[..., second]], axis=2)
    x, y = np.meshgrid(*[np.linspace(-1, 1, _LATTICE)] * 2)
    places = np.stack([np.ones_like(x), x, y]).reshape(3, -1) / _LATTICE**2
    return np.asarray(places.astype(float32) @ products).reshape(len(colours), -1)


LOCAL_DESCRIPTORS: dict[str, Callable[[Floats, Grid], Described]] = {
    "sift": partial(_sift, _grey),
    "rgbsift": partial(_sift, lambda image: image),
    "rgsift": partial(_sift, _chromaticity),
    "hsvsift": partial(_sift, _hsv),
    "opponent-sift": partial(_sift, opponent),
    "c-sift": partial(_sift, _colour_invariant),
    "rgb-histogram": partial(_colour, _histogram),
    "transformed-histogram": partial(_colour, _transformed_histogram),
    "colour-moments": partial(_colour, _colour_moments),
}


def describe(pixels: Pixels, local: str, grid: Grid) -> Described:
    """Scale the picture and describe it lazily. Make a list of the result to use it twice."""
    if local not in LOCAL_DESCRIPTORS:
        choices = ", ".join(LOCAL_DESCRIPTORS)
        raise InvalidInput(f"There is no local descriptor {local!r}. Choose from {choices}.")
    return LOCAL_DESCRIPTORS[local](scaled(pixels, grid), grid)
