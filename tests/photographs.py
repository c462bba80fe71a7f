"""Drawn works of art, and what cameras and archives do to them."""

import cv2
import numpy as np

from tests.pictures import picture


def work(seed, width=320, height=240):
    return picture("scribbles", seed, width, height)


def on_a_wall(pixels, corners, size=(520, 400)):
    """A dim photograph in which the work's corners, clockwise from top left, are at `corners`."""
    height, width = pixels.shape[:2]
    own = np.float32([(0, 0), (width, 0), (width, height), (0, height)])
    matrix = cv2.getPerspectiveTransform(own, np.float32(corners))
    wall = cv2.warpPerspective(pixels, matrix, size, borderValue=(200, 190, 180))
    noise = np.random.default_rng(0).normal(0, 3, wall.shape)
    return np.clip(0.6 * cv2.GaussianBlur(wall, (0, 0), 0.7) + noise, 0, 255).astype(np.uint8)


def watermarked(pixels):
    """With the same intricate stamp across its foot."""
    stamped = pixels.copy()
    stamped[-70:] = work(999, pixels.shape[1], 70)
    return stamped
