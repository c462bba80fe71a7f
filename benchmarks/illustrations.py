"""How many illustrations are found, how many boxes are false, and how long a page takes.

A box counts when its intersection over union with a true one is at least 0.6.
"""

import argparse
import csv
import statistics
import time
from pathlib import Path

import cv2
import numpy as np

from borso.imaging.illustrations import find_illustrations
from borso.imaging.previews import make_preview
from borso.imaging.source import overlap, scale_box
from tests.imaging.pages import VARIANTS, composed, printed
from tests.shared_files import SHARED

COLLECTIONS = SHARED / "collections"


def manuscript():
    """Each page's preview, with its true boxes."""
    folder = COLLECTIONS / "manuscript"
    pages = []
    with (folder / "labels.csv").open() as labels:
        for row in csv.DictReader(labels):
            preview = make_preview(folder / row["file"])
            sizes = (preview.width, preview.height), preview.pixels.shape[1::-1]
            box = tuple(map(int, row["box"].split()))
            pages.append((preview.pixels, [scale_box(box, *sizes)] if box else []))
    return pages


def with_paintings(texts, count, seed):
    paintings = sorted((COLLECTIONS / "paintings" / "images").iterdir())
    rng = np.random.default_rng(seed)
    pages = []
    for number in range(count):
        chosen = rng.choice(len(paintings), number % 4 + 1, replace=False)
        pictures = [make_preview(paintings[index]).pixels for index in chosen]
        pages.append(composed(texts[number % len(texts)], pictures, [seed, number]))
    return pages


def in_two_columns(pages):
    """Four pages' written areas to a leaf: small writing, and pictures close to it."""
    for first in range(len(pages) - 3):
        tiles, boxes = [], []
        for place, (pixels, truth) in enumerate(pages[first : first + 4]):
            tiles.append(pixels[30:890, 30:690])
            boxes += [
                (x + place % 2 * 660 + 70, y + place // 2 * 860 + 70, w, h) for x, y, w, h in truth
            ]
        leaf = np.vstack([np.hstack(tiles[:2]), np.hstack(tiles[2:])])
        paper = np.percentile(leaf[::8, ::8], 70, (0, 1)).tolist()
        yield cv2.copyMakeBorder(leaf, *[100] * 4, cv2.BORDER_CONSTANT, value=paper), boxes


def type_pages(count, seed):
    fonts = [None, *sorted(Path("/usr/share/fonts/truetype").glob("*/*Serif*.ttf"))]
    return [
        printed([seed, n], n % 3 + 1, fonts[n % len(fonts)], ruled=n % 4 == 3) for n in range(count)
    ]


def page_sets(seed):
    pages = manuscript()
    for name, photograph in VARIANTS.items():
        yield f"manuscript, {name}", (photograph(*page) for page in pages)
    yield "manuscript, four pages to a leaf", in_two_columns(pages[7:])
    texts = [pixels for pixels, boxes in pages[8:] if not boxes]
    yield "composed on its text pages", with_paintings(texts, 60, seed)
    texts = type_pages(24, seed)
    yield "printed, 1 to 3 columns", with_paintings(texts, 48, seed) + [(t, []) for t in texts]


def score(pages):
    """Found, present, false on illustrated pages, false on other pages, and median CPU ms."""
    found = present = beside = elsewhere = 0
    times = []
    for pixels, truth in pages:
        start = time.process_time()
        boxes = find_illustrations(pixels)
        times.append(time.process_time() - start)
        right = sum(any(overlap(box, true) >= 0.6 for box in boxes) for true in truth)
        found, present = found + right, present + len(truth)
        beside += len(boxes) - right if truth else 0
        elsewhere += 0 if truth else len(boxes)
    return found, present, beside, elsewhere, 1000 * statistics.median(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="for the composed pages")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    print("| Pages | Found | False, illustrated pages | False, other pages | ms a page |")
    print("|---|---|---|---|---|")
    for name, pages in page_sets(options.seed):
        found, present, beside, elsewhere, ms = score(pages)
        print(f"| {name} | {found} of {present} | {beside} | {elsewhere} | {ms:.0f} |", flush=True)


if __name__ == "__main__":
    main()
