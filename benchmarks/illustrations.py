"""How many illustrations are found, how many boxes are false, and how long a page takes.

A box counts when its intersection over union with a true one is at least 0.6.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from benchmarks.service import COLLECTIONS, borso, labels, serving, settle
from borso.imaging.illustrations import find_illustrations
from borso.imaging.previews import make_preview
from borso.imaging.source import overlap, scale_box
from tests.imaging.pages import VARIANTS, composed, printed
from tests.pictures import encoded


def manuscript():
    """Each page's preview, with its true boxes."""
    pages = []
    for row in labels("manuscript"):
        preview = make_preview(COLLECTIONS / "manuscript" / row["file"])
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


def _turned_hue(pixels):
    hsv = cv2.cvtColor(pixels, cv2.COLOR_RGB2HSV)
    hsv[..., 0] = (hsv[..., 0] + 60) % 180
    return cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)


RECOLOURINGS = {
    "hue turned by 120 degrees": _turned_hue,
    "red and blue swapped": lambda pixels: pixels[..., ::-1],
    **{
        name: lambda pixels, name=name: VARIANTS[name](pixels, [])[0]
        for name in ("greyscale", "dark and yellow")
    },
}


def loose_crops(seed):
    """Each true illustration, with each side moved by -5% to +20% of its size."""
    rng = np.random.default_rng(seed)
    for row in labels("manuscript"):
        if row["box"]:
            x, y, w, h = box = tuple(map(int, row["box"].split()))
            left, top, right, bottom = (rng.uniform(-0.05, 0.2, 4) * (w, h, w, h)).astype(int)
            loose = (x - left, y - top, w + left + right, h + top + bottom)
            crop = make_preview(
                COLLECTIONS / "manuscript" / row["file"], box=tuple(map(int, loose))
            )
            yield Path(row["file"]).name, box, crop.pixels


def search_for_regions():
    def is_first(client, page, box, pixels, **parameters):
        answer = client.post("/search", params=parameters, files={"file": encoded(pixels)})
        best = answer.raise_for_status().json()["results"][0]
        return best["name"].startswith(f"{page}#") and overlap(best["box"], box) >= 0.6

    with tempfile.TemporaryDirectory() as data:
        print(borso(data, "import", COLLECTIONS / "manuscript" / "images", "--illustrations"))
        with serving(data) as client:
            settle(client)
            print("| Query | Its region is first | With `kind=region` |\n|---|---|---|")
            for seed, (name, recolour) in enumerate(RECOLOURINGS.items()):
                queries = [(page, box, recolour(crop)) for page, box, crop in loose_crops(seed)]
                anywhere, among_regions = (
                    sum(is_first(client, *query, **only) for query in queries)
                    for only in ({}, {"kind": "region"})
                )
                print(f"| {name} | {anywhere} of {len(queries)} | {among_regions} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=100, help="for the composed pages")
    parser.add_argument("--search", action="store_true", help="query a server for the regions")
    options = parser.parse_args()
    if options.search:
        search_for_regions()
        return
    cv2.setNumThreads(1)
    print("| Pages | Found | False, illustrated pages | False, other pages | ms a page |")
    print("|---|---|---|---|---|")
    for name, pages in page_sets(options.seed):
        found, present, beside, elsewhere, ms = score(pages)
        print(f"| {name} | {found} of {present} | {beside} | {elsewhere} | {ms:.0f} |", flush=True)


if __name__ == "__main__":
    main()
