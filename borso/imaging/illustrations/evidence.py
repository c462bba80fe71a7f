"""What each small cell of a page holds: paint, drawing, faint colour or writing.

Everything is measured against the page's own paper and ink. Lengths are in pixels of a page whose
longer side is `SIDE`.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from borso.imaging.illustrations.sheet import Map, Sheet, box_kernel
from borso.imaging.illustrations.writing import Writing, connected, find_writing, taller_than

SIDE = 768
CELL = 4
_BROADEST_STROKE = 9
_SHORTEST_RULE = 101
# As shares of the ink's darkness. Stains and show-through stay below paint.
_HAIRLINE, _STROKE = 0.2, 0.33
_WASH, _PAINT, _DARK_PAINT = 0.17, 0.36, 0.65


@dataclass(frozen=True)
class Evidence:
    """Masks of cells."""

    paint: Map
    """Darkness too broad to be a pen stroke."""
    picture: Map
    """Paint, and strokes that are not writing, with the small marks between them."""
    wash: Map
    """Faint colour beside a picture. Anywhere else it is a stain, or shows through the leaf."""
    outlines: Map
    """Paint and every stroke that is not writing, ruled frames included."""
    sharp: Map
    """Drawn lines and the edges of paint. A stain has none."""
    writing: Map
    sheet: Map
    sheet_area: int


def gather_evidence(sheet: Sheet) -> Evidence:
    tone = cv2.morphologyEx(sheet.darkness, cv2.MORPH_OPEN, box_kernel(_BROADEST_STROKE))
    ink = float(np.clip(np.percentile(sheet.darkness[::3, ::3], 99), 130, 220))
    relief = cv2.subtract(sheet.darkness, tone)
    strokes = _above(relief, _STROKE * ink)
    dark_paint = _above(tone, _DARK_PAINT * ink)
    writing = find_writing(cv2.subtract(strokes, cv2.dilate(dark_paint, box_kernel(7))))
    faint = _above(relief, _HAIRLINE * ink)
    unwritten = _with_hairlines(_outside(strokes, writing.mask), faint, strokes | writing.mask)
    drawn = _without_rules(unwritten)
    # Colour that is written over is a stain or a shadow.
    paint = dark_paint | cv2.subtract(_above(tone, _PAINT * ink), writing.mask)
    contours = _above(cv2.morphologyEx(tone, cv2.MORPH_GRADIENT, box_kernel(5)), _STROKE * ink)

    painted = _cells(paint, 0.3)
    firm = painted | _cells(_taller_than_letters(drawn, writing), 0.1)
    picture = firm | (_cells(drawn, 0.1) & cv2.morphologyEx(firm, cv2.MORPH_CLOSE, box_kernel(11)))
    inked = cv2.morphologyEx(_cells(strokes, 0.1), cv2.MORPH_CLOSE, box_kernel(7))
    written = _cells(writing.mask, 0.5) & inked & ~picture
    near = cv2.dilate(cv2.morphologyEx(firm, cv2.MORPH_OPEN, box_kernel(3)), box_kernel(17))
    wash = _cells(_above(tone, _WASH * ink), 0.5) & near & ~written & ~picture
    return Evidence(
        paint=painted,
        picture=picture,
        wash=wash,
        outlines=painted | _cells(unwritten | taller_than(strokes, _SHORTEST_RULE), 0.1),
        sharp=_cells(drawn | contours, 0.1) & ~written,
        writing=written,
        sheet=_cells(sheet.inside, 0.5),
        sheet_area=cv2.countNonZero(sheet.inside) // CELL**2,
    )


def _above(values: Map, level: float) -> Map:
    return cv2.threshold(values, level, 1, cv2.THRESH_BINARY)[1]


def _cells(mask: Map, share: float) -> Map:
    """The cells of which the mask covers more than that share."""
    return _above(
        cv2.resize(mask * 255, None, None, 1 / CELL, 1 / CELL, cv2.INTER_AREA), share * 255
    )


def _outside(strokes: Map, writing: Map) -> Map:
    """The strokes that are not writing. A letter goes with its line, tail and all."""
    places, owners, count = connected(strokes)
    written = writing.ravel()[places]
    share = np.bincount(owners, written, count) / np.maximum(np.bincount(owners, None, count), 1)
    kept = np.zeros_like(strokes)
    kept.ravel()[places] = (share[owners] < 0.2) | ((share[owners] < 0.6) & (written == 0))
    return kept


def _with_hairlines(unwritten: Map, faint: Map, known: Map) -> Map:
    """Follow strokes where they grow faint, as an engraver's or a fine pen's do."""
    faint = cv2.subtract(faint, cv2.dilate(cv2.subtract(known, unwritten), box_kernel(5)))
    for _ in range(4):
        unwritten = unwritten | (cv2.dilate(unwritten, box_kernel(5)) & faint)
    return unwritten


def _without_rules(drawn: Map) -> Map:
    """Ruling, frames and the edges of leaves would tie unrelated things together."""
    rules = np.zeros_like(drawn)
    horizontal = (box_kernel(1, 3), box_kernel(_SHORTEST_RULE, 1), box_kernel(1, 13))
    for wobble, length, breadth in (horizontal, [kernel.T for kernel in horizontal]):
        long = cv2.morphologyEx(cv2.dilate(drawn, wobble), cv2.MORPH_OPEN, length)
        rules |= cv2.dilate(cv2.morphologyEx(long, cv2.MORPH_TOPHAT, breadth), box_kernel(3))
    return cv2.subtract(drawn, rules)


def _taller_than_letters(drawn: Map, writing: Writing) -> Map:
    height = np.clip(1.2 * writing.spacing, 16, 44)
    if writing.vertical:
        return cv2.transpose(taller_than(cv2.transpose(drawn), height))
    return taller_than(drawn, height)
