"""Where a page's strokes are writing, in any script.

A line of writing is a long, narrow band that is crossed by short strokes all along, with emptier
bands on both sides. The long lines give the page's line spacing; strokes that repeat at that
spacing are writing too, however narrow their column. Drawings do either only by chance.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from borso.imaging.illustrations.sheet import Map, box_kernel

_BAND_HEIGHTS = (3, 5, 7, 11, 15, 21)
_SPACINGS = np.arange(6, 64)
_SQUEEZE = 4  # along a line, detail is of no use


@dataclass(frozen=True)
class Writing:
    mask: Map
    """The lines, ascenders included."""
    spacing: int
    """From one line to the next; 0 if there are too few to tell."""
    vertical: bool
    """Columns of Chinese, or a page photographed on its side."""


def find_writing(strokes: Map) -> Writing:
    crossings = _crossings(strokes)
    lines, vertical = _long_lines(crossings), False
    if (crossings * lines).sum() < 0.5 * crossings.sum():  # rows do not explain the page
        down = _crossings(cv2.transpose(strokes))
        columns = _long_lines(down)
        if cv2.countNonZero(columns) > 1.5 * cv2.countNonZero(lines):
            crossings, lines, vertical = down, columns, True
    spacing = _spacing(crossings * lines)
    if spacing:
        # Without the drawings, which would drown a narrow column beside them.
        upright = cv2.transpose(strokes) if vertical else strokes
        letters = cv2.subtract(upright, taller_than(upright, 3 * spacing))
        lines |= _repeating(_crossings(letters), spacing)
    lines = cv2.transpose(lines) if vertical else lines
    mask = cv2.resize(lines, strokes.shape[::-1], interpolation=cv2.INTER_NEAREST)
    return Writing(mask, spacing, vertical)


def taller_than(strokes: Map, height: float) -> Map:
    """The connected strokes that span more rows than that."""
    places, owners, count = connected(strokes)
    rows = places // strokes.shape[1]
    top, bottom = np.full(count, len(strokes)), np.zeros(count, rows.dtype)
    np.minimum.at(top, owners, rows)
    np.maximum.at(bottom, owners, rows)
    tall = np.zeros_like(strokes)
    tall.ravel()[places] = (bottom - top + 1 > height)[owners]
    return tall


def connected(strokes: Map) -> tuple[Map, Map, int]:
    """Each inked pixel's flat index and its stroke's number, and how many numbers there are."""
    count, labels = cv2.connectedComponents(strokes)
    places = np.flatnonzero(strokes.view(bool))
    return places, labels.ravel()[places].astype(np.intp), count


def _crossings(strokes: Map) -> Map:
    """How often a walk along each row meets the edge of a stroke. A horizon counts for nothing."""
    height, width = strokes.shape
    edges = cv2.morphologyEx(strokes, cv2.MORPH_GRADIENT, np.ones((1, 2), np.uint8))
    narrow = (width // _SQUEEZE, height)
    return cv2.resize(edges.astype(np.float32), narrow, interpolation=cv2.INTER_AREA)


def _long_lines(crossings: Map) -> Map:
    lines = np.zeros(crossings.shape, np.uint8)
    for band in _BAND_HEIGHTS:
        third = (14 + 2 * band) // _SQUEEZE
        near, near_sides = _band_and_sides(crossings, third, band)
        middle, sides = _band_and_sides(crossings, 3 * third, band)
        emptiest = cv2.erode(near, box_kernel(2 * third, 1))
        core: Map = (
            (middle > 0.07 + 0.35 / band) & (sides < 0.5 * middle) & (emptiest > 0.4 * middle)
        )
        core = cv2.morphologyEx(core.astype(np.uint8), cv2.MORPH_OPEN, box_kernel(third, 1))
        # A line goes on to the ends of its window, unless it runs into a drawing.
        line = cv2.dilate(core, box_kernel(3 * third, 1)) & (near_sides < 0.6 * near)
        lines |= cv2.dilate(line, box_kernel(3, 2 * band))
    return lines


def _band_and_sides(crossings: Map, length: int, band: int) -> tuple[Map, Map]:
    beside = cv2.blur(crossings, (length | 1, band // 2 | 1))
    offset = round(0.85 * band)
    beside = cv2.copyMakeBorder(beside, offset, offset, 0, 0, cv2.BORDER_CONSTANT)
    fuller_side = cv2.max(beside[: -2 * offset], beside[2 * offset :])
    return cv2.blur(crossings, (length | 1, band)), fuller_side


def _spacing(written: Map) -> int:
    """The shift at which the lines fall on each other, and at half of which they do not."""
    strips = cv2.resize(written, (16, len(written)), interpolation=cv2.INTER_AREA)
    power = np.abs(np.fft.rfft(strips, len(strips) + 128, axis=0)) ** 2
    likeness = np.fft.irfft(power.sum(axis=1))
    scores = likeness[_SPACINGS] - likeness[_SPACINGS // 2]
    return int(_SPACINGS[scores.argmax()]) if scores.max() > 0.12 * likeness[0] else 0


def _repeating(crossings: Map, spacing: int) -> Map:
    """Where most of the strokes' density is a wave of that length, over some four lines."""
    window = (max(spacing, 16) // _SQUEEZE | 1, spacing * max(3, 50 // spacing))
    phase = np.arange(len(crossings), dtype=np.float32)[:, None] * np.float32(2 * np.pi / spacing)
    mean, cosine, sine = (
        cv2.blur(cv2.blur(crossings * wave, window), (3, spacing))
        for wave in (1, np.cos(phase), np.sin(phase))
    )
    return ((cv2.magnitude(cosine, sine) > 0.36 * mean) & (mean > 0.04)).astype(np.uint8)
