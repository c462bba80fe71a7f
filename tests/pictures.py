"""Seeded synthetic pictures. Those of one pattern look alike, and no two are the same."""

import cv2
import numpy as np

PATTERNS = ("stripes", "dots", "checks", "scribbles")


def picture(pattern="scribbles", seed=0, width=192, height=144):
    rng = np.random.default_rng([PATTERNS.index(pattern), seed])
    pixels = np.full((height, width, 3), rng.integers(170, 240, 3), np.uint8)
    ink = rng.integers(0, 110, 3).tolist()
    pitch = int(rng.integers(12, 20))
    if pattern == "stripes":
        lean = int(rng.integers(-15, 15))
        for x in range(-20, width + 20, pitch):
            cv2.line(pixels, (x, 0), (x + lean, height), ink, 4, cv2.LINE_AA)
    elif pattern == "dots":
        for centre in rng.integers(0, (width, height), (width * height // 350, 2)).tolist():
            cv2.circle(pixels, centre, int(rng.integers(3, 6)), ink, -1, cv2.LINE_AA)
    elif pattern == "checks":
        rows, columns = np.indices((height, width)) + rng.integers(0, pitch, (2, 1, 1))
        pixels[(rows // pitch + columns // pitch) % 2 == 0] = ink
    else:
        for start in rng.integers(0, (width, height), (width * height // 700, 2)):
            stroke = (start + rng.integers(-30, 30, (4, 2))).astype(np.int32)
            cv2.polylines(pixels, [stroke], False, rng.integers(0, 200, 3).tolist(), 2, cv2.LINE_AA)
    return np.clip(pixels + rng.normal(0, 3, pixels.shape), 0, 255).astype(np.uint8)


def encoded(pixels, suffix=".jpg"):
    return cv2.imencode(suffix, pixels[:, :, ::-1])[1].tobytes()


def jpeg(pattern="scribbles", seed=0, **size):
    return encoded(picture(pattern, seed, **size))
