"""Where two pictures overlap under a homography, and whether they look alike there."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from borso.descriptors.keypoints import Keypoints

Points = NDArray[Any]
"""(count, 2), in a reduced picture's pixels, from its centre."""
Homography = NDArray[Any]
"""(3, 3), with the sign that leaves the matched points a positive third coordinate."""

_FINE, _WINDOW = 0.8, 3.0  # blurs, in a sketch's pixels
_GRAIN = 1.5  # in grey levels; plainer parts than this hardly count


def carry(homography: Homography, xy: Points) -> Points:
    carried = xy @ homography[:, :2].T + homography[:, 2]
    return np.asarray(carried[:, :2] / carried[:, 2:])


def visible(homography: Homography, source: tuple[int, int], target: tuple[int, int]) -> Points:
    """The polygon of the source that lands on the target.

    The target's edges are lines in the source too, so cutting along them works even where a
    corner of a slanted wall lies beyond the horizon.
    """
    polygon: Points = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * source / 2
    for axis in (0, 1):
        for sign in (1, -1):
            edge = homography[2] * target[axis] / 2 + sign * homography[axis]
            depths = polygon @ edge[:2] + edge[2]
            cut = []
            for i, depth in enumerate(depths):
                if (depth > 0) != (depths[i - 1] > 0):
                    share = depth / (depth - depths[i - 1])
                    cut.append(polygon[i] + share * (polygon[i - 1] - polygon[i]))
                if depth > 0:
                    cut.append(polygon[i])
            polygon = np.array(cut).reshape(-1, 2)
    return polygon


def agreement(homography: Homography, source: Keypoints, target: Keypoints) -> float:
    """The mean local correlation of the two sketches' detail where they overlap, at most 1.

    Plain parts and margins count least. Two works that share only a watermark, a ruler or a frame
    have many inliers, and agree little.
    """
    polygon = visible(homography, source.size, target.size)
    if len(polygon) < 3:
        return 0.0
    carried = carry(homography, polygon)
    areas = [max(cv2.contourArea(each.astype(np.float32)), 1) for each in (polygon, carried)]
    if areas[0] > areas[1]:  # compare at the coarser of the two scales
        homography, source, target = np.linalg.inv(homography), target, source
        polygon = carried
    corners = np.rint(carry(_to_sketch(source), polygon)).astype(np.int32)
    inside = cv2.fillConvexPoly(np.zeros_like(source.sketch), corners, (1,))
    x, y, width, height = cv2.boundingRect(inside)
    if min(width, height) < 3:
        return 0.0
    box = np.s_[y : y + height, x : x + width]
    warped = cv2.warpPerspective(
        _blur(target.sketch.astype(np.float32), max((max(areas) / min(areas) - 1) ** 0.5 / 2, 0.1)),
        _to_sketch(target) @ homography @ np.linalg.inv(_to_sketch(source)),
        source.sketch.shape[::-1],
        flags=cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR,
        borderMode=cv2.BORDER_REPLICATE,
    )
    # A derivative across and down at once is blind to the ruled lines that all pages share.
    ours, theirs = (
        cv2.Sobel(_blur(each, _FINE), -1, 1, 1) / 2
        for each in (source.sketch[box].astype(np.float32), warped[box])
    )
    energy = np.sqrt(_blur(ours * ours, _WINDOW) * _blur(theirs * theirs, _WINDOW))
    weights = inside[box] * np.outer(np.hanning(height), np.hanning(width)) / (energy + _GRAIN**2)
    shared = _blur(ours * theirs, _WINDOW)
    return float((weights * shared).sum() / max((weights * energy).sum(), 1e-9))


def _to_sketch(picture: Keypoints) -> Homography:
    height, width = picture.sketch.shape
    across, down = width / picture.size[0], height / picture.size[1]
    return np.array([[across, 0, (width - 1) / 2], [0, down, (height - 1) / 2], [0, 0, 1]])


def _blur(grey: NDArray[Any], sigma: float) -> NDArray[Any]:
    return cv2.GaussianBlur(grey, (0, 0), sigma)
