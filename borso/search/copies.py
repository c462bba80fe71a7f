"""Whether two pictures are one picture: saved again, rescaled, slightly cropped or recoloured.

Descriptors cannot tell: two pages of one manuscript are nearer to each other than a painting is to
its own crop. So the pictures are laid over each other, and their fine detail must agree wherever
either has any.
"""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from borso.arrays import Floats

SIDE = 192
"""Pictures are compared as grey squares of this side."""

_TILE = 16
_FAINTEST = 2.0  # grey levels of detail in a tile; paper grain and JPEG noise stay below it
_FEWEST_MARKED_TILES = 5
_MOST_ASPECT_CHANGE = 1.35
_MOST_BLUR = 2
_LEAST_OVERLAP = 0.55
_LEAST_CORRELATION = 0.7
_LEAST_AGREEMENT = 0.9


@dataclass(frozen=True)
class Sketch:
    size: tuple[int, int]
    """The picture's height and width."""
    relief: NDArray[np.uint8]
    """Local contrast, evened out so that tracking is blind to exposure and colour."""
    detail: Floats
    corners: Floats
    """(n, 1, 2)"""


def sketch(pixels: NDArray[np.uint8]) -> Sketch | None:
    """What is compared of a grey picture; None for a blank page, which is a copy of nothing."""
    factor = 0.5 if min(pixels.shape) >= 2 * SIDE else 1  # halving is quick, and spares the next
    reduced = cv2.resize(pixels, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
    grey = cv2.resize(reduced, (SIDE, SIDE), interpolation=cv2.INTER_AREA).astype(np.float32)
    fine = _blur(grey, 1)
    detail = fine - _blur(grey, 3)
    if _is_blank(detail):
        return None
    coarse = fine - cv2.blur(fine, (25, 25))
    evened = coarse / (cv2.blur(np.abs(coarse), (25, 25)) + _FAINTEST)
    relief = np.clip(128 + 40 * evened, 0, 255).astype(np.uint8)
    corners = cv2.goodFeaturesToTrack(relief, 48, 0.05, 12)
    return Sketch(pixels.shape[:2], relief, detail, np.asarray(corners, np.float32))


def are_copies(first: Sketch, second: Sketch) -> bool:
    if np.ptp(np.log(np.divide(first.size, second.size))) > np.log(_MOST_ASPECT_CHANGE):
        return False
    warp = _alignment(first, second)
    detail, other_detail = first.detail, second.detail
    if (coarseness := SIDE / min(first.size + second.size)) > 1:  # a thumbnail has lost the finest
        sigma = min(coarseness, _MOST_BLUR) * 0.7
        detail, other_detail = _blur(detail, sigma), _blur(other_detail, sigma)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    laid_over = cv2.warpAffine(other_detail, warp, (SIDE, SIDE), flags=flags, borderValue=(np.nan,))
    own, other = _tile_means(detail**2), _tile_means(laid_over**2)
    shared = np.isfinite(other)
    scale = abs(np.linalg.det(warp[:, :2]))
    if min(shared.mean(), shared.mean() * scale) < _LEAST_OVERLAP**2:
        return False
    marked = shared & (np.fmax(own, other) > _FAINTEST**2)
    agree = _tile_means(detail * laid_over) > _LEAST_CORRELATION * np.sqrt(own * other)
    return bool(marked.sum() >= _FEWEST_MARKED_TILES and agree[marked].mean() >= _LEAST_AGREEMENT)


def _alignment(first: Sketch, second: Sketch) -> NDArray[Any]:
    """The affine map from the first's pixels to the second's; the identity if none is found."""
    if first.corners.size >= 12:
        moved, tracked, _ = cv2.calcOpticalFlowPyrLK(
            first.relief,
            second.relief,
            first.corners,
            first.corners.copy(),
            winSize=(15, 15),
            criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03),
        )
        kept = tracked.ravel() == 1
        if kept.sum() >= 6:
            warp, _ = cv2.estimateAffine2D(
                first.corners[kept], moved[kept], ransacReprojThreshold=1.5, maxIters=200
            )
            if warp is not None:
                return np.asarray(warp)
    return np.eye(2, 3)


def _is_blank(detail: Floats) -> bool:
    """Margins do not count, nor do marks that all run one way: a page's edge, gutter or ruling."""
    inside = detail[2 * _TILE : -2 * _TILE, 2 * _TILE : -2 * _TILE]
    if (_tile_means(inside**2) > _FAINTEST**2).sum() < _FEWEST_MARKED_TILES:
        return True
    slopes = np.reshape(np.gradient(inside), (2, -1))
    weaker, stronger = np.linalg.eigvalsh(slopes @ slopes.T)
    return bool(weaker < 0.02 * stronger)


def _blur(grey: NDArray[Any], sigma: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(grey, (0, 0), sigma), np.float32)


def _tile_means(values: NDArray[Any]) -> NDArray[Any]:
    return cv2.resize(values, None, fx=1 / _TILE, fy=1 / _TILE, interpolation=cv2.INTER_AREA)
