"""Whether two pictures show the same flat thing: matching keypoints, then RANSAC."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from borso.arrays import Floats
from borso.descriptors.keypoints import STEPS_PER_OCTAVE, Keypoints, Records
from borso.search.overlap import Homography, Points, agreement, carry, visible

Extent = tuple[float, float, float, float]
"""Left, top, right and bottom, as shares of a picture's width and height."""

LEAST_INLIERS = 6
_LEAST_AGREEMENT = 0.3
_ENOUGH_INLIERS = 10  # with fewer, the pictures must agree more
_FEWEST_TO_FIT = 4
_RATIO = 0.9
# How far a pair may be from the model: in pixels, radians and octaves.
_TOLERANCE = 3.0
_TURN = np.radians(20)
_OCTAVES = 0.5


@dataclass(frozen=True)
class Overlap:
    inliers: int
    in_query: Extent
    in_image: Extent


def verify(query: Keypoints, image: Keypoints) -> Overlap | None:
    """Return where the two overlap, if one homography carries enough keypoints across."""
    if min(len(query.points), len(image.points)) < LEAST_INLIERS:
        return None
    if (fitted := _match(query.points, image.points)) is None:
        return None
    homography, ours, theirs = fitted
    # SIFT repeats a place once for each of its strong directions.
    inliers = min(len(np.unique(_xy(each) @ (1, 1j))) for each in (ours, theirs))
    if inliers < LEAST_INLIERS:
        return None
    homography *= np.sign(homography[2] @ (*_xy(ours)[0], 1))
    needed = _LEAST_AGREEMENT * max(_ENOUGH_INLIERS / inliers, 1)
    if agreement(homography, query, image) < needed:
        return None
    in_query = visible(homography, query.size, image.size)
    in_image = carry(homography, in_query)
    return Overlap(inliers, _extent(in_query, query.size), _extent(in_image, image.size))


def _match(query: Records, image: Records) -> tuple[Homography, Records, Records] | None:
    """The best homography, and the pairs that fit it."""
    distances = _distances(query, image)
    (nearest, least), (next_nearest, second) = _take_nearest(distances), _take_nearest(distances)
    clear = _unambiguous(nearest, least, second)
    seeds = clear[_commonest_pose(query[clear], image[nearest[clear]])]
    if (rough := _fit(query[seeds], image[nearest[seeds]])) is None:
        return None
    # The rough model picks out pairs that were too doubtful to start from, and they refine it.
    partners = [nearest, next_nearest, _take_nearest(distances)[0], _take_nearest(distances)[0]]
    ours, theirs = np.tile(query, len(partners)), image[np.concatenate(partners)]
    near = _fits(rough, ours, theirs, 3 * _TOLERANCE)
    if (homography := _fit(ours[near], theirs[near])) is None:
        return None
    fitting = _fits(homography, ours, theirs, _TOLERANCE)
    return homography, ours[fitting], theirs[fitting]


def _xy(points: Records) -> Points:
    return points["xy"].astype(np.float64)


def _distances(ours: Records, theirs: Records) -> Floats:
    """Squared, between every two looks, as one product: |a|² - 2ab + |b|²."""
    a, b = ours["look"].astype(np.float32), theirs["look"].astype(np.float32)
    left = np.column_stack([-2 * a, np.square(a).sum(axis=1), np.ones_like(a[:, 0])])
    right = np.column_stack([b, np.ones_like(b[:, 0]), np.square(b).sum(axis=1)])
    return np.asarray(left @ right.T)


def _take_nearest(distances: Floats) -> tuple[NDArray[np.intp], Floats]:
    """Each row's least column and value, which is then struck out."""
    places = np.arange(len(distances)), distances.argmin(axis=1)
    least = distances[places]
    distances[places] = np.inf
    return places[1], least


def _unambiguous(nearest: NDArray[np.intp], least: Floats, second: Floats) -> NDArray[np.intp]:
    """The rows that pass Lowe's ratio test, closest first."""
    clear = np.flatnonzero(least <= _RATIO**2 * second)
    clear = clear[np.argsort(least[clear])]
    # One keypoint of theirs that many of ours resemble would pull every model towards itself.
    return clear[np.sort(np.unique(nearest[clear], return_index=True)[1])]


def _changes(ours: Records, theirs: Records) -> tuple[Any, Any]:
    """Each pair's turn, in radians, and growth, in octaves."""
    turn = (theirs["angle"] - ours["angle"]) * (2 * np.pi / 256)
    return turn, (theirs["scale"].astype(np.float64) - ours["scale"]) / STEPS_PER_OCTAVE


def _commonest_pose(ours: Records, theirs: Records) -> NDArray[np.intp]:
    """Return the largest group of pairs that roughly follow one pair's shift, turn and growth."""
    if not len(ours):
        return np.empty(0, np.intp)
    turn, growth = _changes(ours, theirs)
    source, target = _xy(ours) @ (1, 1j), _xy(theirs) @ (1, 1j)
    tried = np.s_[:60, None]
    expected = (source - source[tried]) * (2**growth * np.exp(1j * turn))[tried]
    alike = np.abs(target - target[tried] - expected) < _TOLERANCE + 0.4 * np.abs(expected)
    alike &= np.abs(np.abs(turn[tried] - turn) - np.pi) > np.pi - 1.5 * _TURN
    alike &= np.abs(growth[tried] - growth) < 1.5 * _OCTAVES
    return np.flatnonzero(alike[alike.sum(axis=1).argmax()])


def _fit(ours: Records, theirs: Records) -> Homography | None:
    """RANSAC. Perspective must earn its place: from a few points it extrapolates wildly."""
    source, target = _xy(ours), _xy(theirs)
    if len(source) < _FEWEST_TO_FIT:
        return None
    affine, flat = cv2.estimateAffine2D(source, target, None, cv2.RANSAC, _TOLERANCE, 300)
    if affine is None or not np.isfinite(affine).all():
        return None
    if len(source) >= 10:
        homography, slanted = cv2.findHomography(
            source, target, cv2.USAC_FAST, _TOLERANCE, maxIters=500
        )
        if homography is not None and slanted.sum() > flat.sum() + 2:
            return np.asarray(homography)
    return np.vstack([affine, (0, 0, 1)])


def _fits(
    homography: Homography, ours: Records, theirs: Records, tolerance: float
) -> NDArray[np.bool_]:
    """Which pairs the homography explains in place, direction and size.

    One that folds or crushes the picture may hit the places by chance, but not all three.
    """
    start = carry(homography, _xy(ours))
    across, down = (carry(homography, _xy(ours) + step) - start for step in np.eye(2))
    area = across[:, 0] * down[:, 1] - across[:, 1] * down[:, 0]
    local_turn = np.arctan2(across[:, 1] - down[:, 0], across[:, 0] + down[:, 1])
    turn, growth = _changes(ours, theirs)
    return np.asarray(
        (np.linalg.norm(start - _xy(theirs), axis=1) < tolerance)
        & (np.cos(turn - local_turn) > np.cos(_TURN))
        & (np.abs(growth - np.log2(np.maximum(area, 1e-12)) / 2) < _OCTAVES)
    )


def _extent(polygon: Points, size: tuple[int, int]) -> Extent:
    shares = (polygon / size + 0.5).clip(0, 1)
    (left, top), (right, bottom) = shares.min(axis=0).tolist(), shares.max(axis=0).tolist()
    return left, top, right, bottom
