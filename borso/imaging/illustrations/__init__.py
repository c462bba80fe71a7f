"""Finds the miniatures, woodcuts and plates on a page.

`sheet` finds the paper, `writing` the lines of text, `evidence` what is left as paint and drawing,
and `boxes` gathers that into pictures.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from borso.imaging.illustrations.boxes import count_in, picture_boxes
from borso.imaging.illustrations.evidence import CELL, SIDE, gather_evidence
from borso.imaging.illustrations.sheet import Map, find_sheet
from borso.imaging.source import Box, scale_box


def find_illustrations(pixels: NDArray[np.uint8]) -> list[Box]:
    """Boxes in the pixels of this sRGB page, (height, width, 3), from top to bottom."""
    size = (pixels.shape[1], pixels.shape[0])
    columns, rows = (round(side * SIDE / max(size) / CELL) for side in size)
    if min(size) < 32 or min(columns, rows) < 16:
        return []
    method = cv2.INTER_AREA if max(size) > 1.5 * SIDE else cv2.INTER_LINEAR
    page = cv2.resize(pixels, (columns * CELL, rows * CELL), interpolation=method)
    boxes = [scale_box(box, (columns, rows), size) for box in _in_cells(page)]
    return sorted(boxes, key=lambda box: (box[1], box[0]))


def _in_cells(page: Map) -> list[Box]:
    evidence = gather_evidence(find_sheet(page))
    found = []
    for box in picture_boxes(evidence):
        x, y, w, h = box
        # On a lighter surround, the sheet itself looks like one large painted picture.
        if count_in(evidence.paint, box) > 0.25 * evidence.paint.size:
            inner = find_sheet(page[y * CELL : (y + h) * CELL, x * CELL : (x + w) * CELL])
            if inner.bare > 0.5:
                within = picture_boxes(gather_evidence(inner))
                found += [(x + part[0], y + part[1], *part[2:]) for part in within]
                continue
        found.append(box)
    return found
