"""The sheet in a photograph of a page: where it lies, and what its bare paper looks like."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

# NumPy's and OpenCV's annotations do not agree on what the one may hand to the other.
Map = Any
"""One value a pixel, (height, width)."""

_COARSE = 4
_SAME_PAPER = 0.13  # the largest relative difference, in any channel, between two spots of paper


@dataclass(frozen=True)
class Sheet:
    darkness: Map
    """0 on bare paper and off the sheet, 255 for black, whatever the paper's colour and light."""
    inside: Map
    bare: float
    """The share of the photograph that is paper, written on or not."""


def find_sheet(pixels: NDArray[np.uint8]) -> Sheet:
    height, width = pixels.shape[:2]
    # The brightest pixel of a neighbourhood is paper even in the middle of writing.
    unwritten = cv2.morphologyEx(cv2.blur(pixels, (2, 2)), cv2.MORPH_CLOSE, box_kernel(9))
    coarse = cv2.resize(
        unwritten, (width // _COARSE, height // _COARSE), None, 0, 0, cv2.INTER_AREA
    )
    logs = np.log(coarse.astype(np.float32) + 8)
    paper, is_paper = _paper(logs)
    outline = _outline(is_paper)
    inside = cv2.resize(outline, (width, height), interpolation=cv2.INTER_NEAREST)
    light = cv2.resize(np.clip(np.exp(paper) - 8, 1, 255).astype(np.uint8), (width, height))
    red, green, blue = cv2.split(cv2.divide(pixels, light, scale=255))
    # Halfway between brightness and the darkest channel: red ink counts, yellowing hardly does.
    lightness = cv2.addWeighted(cv2.min(cv2.min(red, green), blue), 0.5, green, 0.5, 0)
    bare = float(is_paper.mean())
    # Against a dark binding, noise would otherwise be as strong as ink.
    darkness = cv2.convertScaleAbs(255 - lightness, alpha=min(1, cv2.mean(light)[1] / 120))
    return Sheet(darkness * inside, inside, bare)


def box_kernel(width: int, height: int | None = None) -> Map:
    return np.ones(((height or width) | 1, width | 1), np.uint8)


def outlines(mask: Map) -> list[Map]:
    return list(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0])


def _paper(logs: NDArray[np.float32]) -> tuple[NDArray[np.float32], Map]:
    """The paper's log colour at every place, under pictures too, and where it can be seen."""
    height, width = logs.shape[:2]
    middle = np.s_[height // 14 : height - height // 14, width // 14 : width - width // 14]
    roughness = cv2.morphologyEx(logs, cv2.MORPH_GRADIENT, box_kernel(3))[middle][::2, ::2, 1]
    samples = logs[middle][::2, ::2].reshape(-1, 3)
    brightness = samples.mean(axis=1)
    counts, edges = np.histogram(
        brightness, 120, (2.0, 5.6), weights=1 / (0.03 + roughness.ravel())
    )
    counts = np.convolve(counts, [1, 2, 3, 2, 1], "same")
    # The commonest smooth shade, with so much favour to light ones that a large dark plate loses.
    mode = edges[np.argmax(counts * np.exp(3 * edges[:-1]))]
    paper = np.median(samples[np.abs(brightness - mode) < 0.1], axis=0)

    # Light falls off smoothly, so a quadratic follows it and cannot follow a picture.
    y, x = np.mgrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j].astype(np.float32)
    terms = np.dstack([np.ones_like(x), x, y, x * x, y * y, x * y])
    for _ in range(3):
        seen = _differs(logs, paper)[::3, ::3] < _SAME_PAPER
        design, target = terms[::3, ::3][seen], logs[::3, ::3][seen]
        stiffness = np.diag([1e-3, *[0.003 * len(design) + 1e-3] * 5]).astype(np.float32)
        paper = terms @ np.linalg.solve(design.T @ design + stiffness, design.T @ target)
    return paper, _differs(logs, paper) < 1.5 * _SAME_PAPER


def _differs(logs: NDArray[np.float32], paper: NDArray[np.float32]) -> Map:
    red, green, blue = cv2.split(np.abs(logs - paper))
    return cv2.max(cv2.max(red, green), blue)


def _outline(is_paper: Map) -> Map:
    """The hull of the large stretches of paper, less its rim. The surround lies outside."""
    solid = cv2.morphologyEx(is_paper.astype(np.uint8), cv2.MORPH_OPEN, box_kernel(3))
    _, labels, stats, _ = cv2.connectedComponentsWithStats(solid, connectivity=4)
    areas = stats[:, cv2.CC_STAT_AREA]
    areas[0] = 0
    large = (areas > 0.25 * areas.max())[labels]
    outline = np.zeros_like(solid)
    if rims := outlines(large.astype(np.uint8)):
        cv2.fillConvexPoly(outline, cv2.convexHull(np.vstack(rims)), 1)
    return cv2.erode(outline, box_kernel(3), borderValue=0)
