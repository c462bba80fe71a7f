"""From a page's picture cells to one box a picture. Lengths and areas are in cells."""

from dataclasses import dataclass

import cv2
import numpy as np

from borso.imaging.illustrations.evidence import CELL, SIDE, Evidence
from borso.imaging.illustrations.sheet import Map, box_kernel, outlines
from borso.imaging.source import Box, shared_area

# Bare paper between two parts of one picture. Only a band, such as a sky, may lie far off.
_GAPS, _NEAR = (1, 3, 5, 7, 14), 7
# Anything smaller is an initial, a stamp or an ornament. The first two are shares of the sheet.
_LEAST_AREA, _LEAST_CONTENT = 0.014, 0.009
_LEAST_SIDE = 0.06 * SIDE / CELL


@dataclass(frozen=True, eq=False)
class _Part:
    box: Box
    hull: Map
    panel: bool
    """A rectangle of paint, or a ruled frame: its edges are the picture's."""

    @property
    def area(self) -> int:
        return self.box[2] * self.box[3]

    def is_filled_by(self, outline: Map, share: float) -> bool:
        return bool(cv2.contourArea(outline) > share * (self.box[2] - 1) * (self.box[3] - 1))


def picture_boxes(evidence: Evidence) -> list[Box]:
    parts = _panels(evidence)
    whole = {panel.box for panel in parts}
    rest = evidence.picture | evidence.wash
    for panel in parts:
        # Cutting round it too, so that stray strokes do not tie it to its neighbour.
        cv2.rectangle(rest, _grown(panel.box, 1), 0, cv2.FILLED)
    parts += [part for part in map(_part, outlines(rest)) if min(part.box[2:]) >= 3]
    for gap in _GAPS:  # ever wider, so that each part goes to its nearest neighbour
        parts = _merged(parts, gap, evidence)
    boxes = [
        box
        for part in parts
        if _is_large(part.box, evidence)
        for box in ([part.box] if part.box in whole else _separated(part.box, evidence))
    ]
    kept: list[Box] = []
    for box in sorted(boxes, key=lambda box: -count_in(evidence.picture, box)):
        apart = all(shared_area(box, other) < 0.25 * box[2] * box[3] for other in kept)
        if apart and _is_picture(box, box in whole, evidence):
            kept.append(box)
    return kept


def count_in(mask: Map, box: Box) -> int:
    x, y, w, h = box
    return int(np.count_nonzero(mask[max(y, 0) : y + h, max(x, 0) : x + w]))


def _grown(box: Box, margin: int) -> Box:
    x, y, w, h = box
    return x - margin, y - margin, w + 2 * margin, h + 2 * margin


def _part(points: Map, *, panel: bool = False) -> _Part:
    x, y, w, h = cv2.boundingRect(points)
    return _Part((x, y, w, h), cv2.convexHull(points), panel)


def _is_large(box: Box, evidence: Evidence) -> bool:
    """A long band, such as a headpiece, needs twice the breadth."""
    short, long = sorted(box[2:])
    least_side = min(max(_LEAST_SIDE, long / 4), 2 * _LEAST_SIDE)
    return short > least_side and short * long > _LEAST_AREA * evidence.sheet_area


def _panels(evidence: Evidence) -> list[_Part]:
    coloured = evidence.paint | evidence.wash
    panels: list[_Part] = []
    for mask in (evidence.outlines | coloured, coloured, evidence.paint):
        filled = cv2.drawContours(mask.copy(), outlines(mask), -1, 1, cv2.FILLED)
        for outline in outlines(cv2.morphologyEx(filled, cv2.MORPH_OPEN, box_kernel(7))):
            part = _part(outline, panel=True)
            spilt = count_in(coloured, _grown(part.box, 2)) - count_in(coloured, part.box)
            if (
                _is_large(part.box, evidence)
                and part.area < 0.55 * evidence.sheet_area  # or it is the frame of the whole page
                and part.is_filled_by(outline, 0.85)
                and spilt < 0.6 * sum(part.box[2:])
                and count_in(evidence.writing, part.box) < 0.2 * part.area
                and count_in(evidence.picture, part.box) > 0.06 * part.area
                and all(shared_area(part.box, other.box) <= 0.5 * part.area for other in panels)
            ):
                panels.append(part)
    return panels


def _merged(parts: list[_Part], gap: int, evidence: Evidence) -> list[_Part]:
    pending = sorted(parts, key=lambda part: part.area)
    settled: list[_Part] = []
    while pending:
        part = pending.pop()
        around = _grown(part.box, gap)
        for other in (other for other in settled if shared_area(around, other.box)):
            small, large = sorted((part, other), key=lambda part: part.area)
            union = _part(np.vstack([small.hull, large.hull]), panel=large.panel)
            if _belongs(small, large, union, gap, evidence):
                settled.remove(other)
                pending.append(union)
                break
        else:
            settled.append(part)
    return settled


def _belongs(small: _Part, large: _Part, union: _Part, gap: int, evidence: Evidence) -> bool:
    gained = union.area - large.area
    if small.panel and not large.panel and count_in(evidence.picture, large.box) < 2 * small.area:
        return False  # stray marks round a panel
    if shared_area(small.box, large.box) > 0.5 * small.area:
        return True
    colour = count_in(evidence.paint, small.box) + count_in(evidence.wash, small.box)
    may_be_ground = large.box[2] > 2 * large.box[3] and small.area > 0.5 * large.area
    if large.panel and colour < 0.25 * gained and not may_be_ground:
        return False
    if _is_large(small.box, evidence):
        # Two pictures side by side, or two figures of one scene?
        both_square = all(part.is_filled_by(part.hull, 0.8) for part in (small, large))
        if gap > _NEAR or both_square or union.area > 1.5 * (small.area + large.area):
            return False
    elif gap > _NEAR:
        content = count_in(evidence.picture, small.box) + count_in(evidence.wash, small.box)
        if content < 0.2 * gained or gap > 0.2 * max(large.box[2:]):
            return False
    together, *apart = (count_in(evidence.writing, part.box) for part in (union, small, large))
    return together - sum(apart) <= 0.25 * gained


def _separated(box: Box, evidence: Evidence) -> list[Box]:
    """Trimmed, and cut along any lane of paper or writing between two well-filled pictures."""
    box = _trimmed(box, evidence)
    if _is_mostly_writing(box, evidence):  # as when a border joins a miniature to the text
        box = _trimmed(box, evidence, cost_of_writing=1.5)
    if not _is_large(box, evidence):
        return []
    for axis in (0, 1):
        halves = [_trimmed(half, evidence) for half in _beside_lane(box, axis, evidence)]
        large = all(_is_large(half, evidence) for half in halves)
        if halves and large and _stand_alone(halves, evidence):
            return [found for half in halves for found in _separated(half, evidence)]
    return [box]


def _stand_alone(halves: list[Box], evidence: Evidence) -> bool:
    """One is dense, or both reach into their corners, as two figures of one scene would not."""
    worths = [_worth(half, evidence) for half in halves]
    hulls = (cv2.convexHull(cv2.findNonZero((worth > 0).astype(np.uint8))) for worth in worths)
    return any(worth.mean() > 0.5 for worth in worths) or all(
        _part(hull).is_filled_by(hull, 0.8) for hull in hulls
    )


def _beside_lane(box: Box, axis: int, evidence: Evidence) -> list[Box]:
    """The two sides of the emptiest run of columns (axis 0) or rows, if it is nearly empty."""
    x, y, w, h = box
    profile, least = _worth(box, evidence).mean(axis=axis), int(_LEAST_SIDE)
    start, end = (least + at for at in _best_run(0.5 * profile.mean() - profile[least:-least]))
    if end - start < 2:
        return []
    if profile[start:end].min() >= 0.25 * min(profile[:start].mean(), profile[end:].mean()):
        return []
    if axis == 0:
        return [(x, y, start, h), (x + end, y, w - end, h)]
    return [(x, y, w, start), (x, y + end, w, h - end)]


def _worth(box: Box, evidence: Evidence, cost_of_writing: float = 0.2) -> Map:
    """How much each of the box's cells speaks for a picture."""
    x, y, w, h = box
    picture, wash, writing = (
        mask[y : y + h, x : x + w] for mask in (evidence.picture, evidence.wash, evidence.writing)
    )
    worth: Map = picture + 0.6 * wash - cost_of_writing * writing
    return worth


def _trimmed(box: Box, evidence: Evidence, cost_of_writing: float = 0.2) -> Box:
    """Without the strips along its sides that are much emptier than the rest."""
    gain = _worth(box, evidence, cost_of_writing)
    gain -= 0.3 * max(gain.mean(), 0.1)
    left, right = _best_run(gain.sum(axis=0))
    top, bottom = _best_run(gain[:, left:right].sum(axis=1))
    return box[0] + left, box[1] + top, right - left, bottom - top


def _is_mostly_writing(box: Box, evidence: Evidence) -> bool:
    return 1.5 * count_in(evidence.writing, box) > count_in(evidence.picture, box)


def _best_run(gains: Map) -> tuple[int, int]:
    totals = np.concatenate([[0], np.cumsum(gains)])
    end = int(np.argmax(totals - np.minimum.accumulate(totals)))
    return int(np.argmin(totals[: end + 1])), end


def _is_picture(box: Box, panel: bool, evidence: Evidence) -> bool:
    w, h = box[2:]
    content = count_in(evidence.picture, box)
    # Corners are thumbed, edges are shadowed, and the binding shows in the gutter.
    at_the_edge = count_in(evidence.sheet, _grown(box, 1)) < (w + 2) * (h + 2)
    least_content = _LEAST_CONTENT * evidence.sheet_area * (4 if at_the_edge else 1)
    return (
        _is_large(box, evidence)
        and (panel or content > 0.15 * w * h)
        and content > least_content
        and not _is_mostly_writing(box, evidence)
        and count_in(evidence.sharp, _grown(box, 1)) > 1.5 * (w + h)
    )
