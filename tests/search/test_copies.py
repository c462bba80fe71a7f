import cv2
import numpy as np
import pytest

from borso.search import copies
from borso.search.copies import are_copies
from tests.pictures import picture
from tests.shared_files import SHARED, needs_shared


def sketch(pixels):
    return copies.sketch(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY))


def saved(pixels, quality):
    content = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return cv2.imdecode(content, cv2.IMREAD_COLOR)


def shrunk(pixels, factor):
    return cv2.resize(pixels, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)


VARIANTS = {
    "saved again": lambda p: saved(p, 40),
    "halved": lambda p: saved(shrunk(p, 0.5), 80),
    "a thumbnail": lambda p: saved(shrunk(p, 128 / max(p.shape)), 85),
    "cropped": lambda p: p[len(p) // 15 : -len(p) // 20, len(p[0]) // 12 :],
    "warmer": lambda p: cv2.transform(p, np.diag([1.15, 1, 0.85])),
    "grey": lambda p: cv2.transform(p, np.full((3, 3), 1 / 3)),
}


def page(seed, marks=None):
    """Paper with its own grain, lit unevenly, on a dark cradle."""
    grain = np.random.default_rng(seed).normal(0, 4, (600, 450, 1))
    pixels = (np.linspace(215, 235, 450)[:, None] + grain + [0, -5, -20]).astype(np.uint8)
    if marks == "ruled":
        pixels[40::30] = 120
    if marks == "numbered":
        cv2.putText(pixels, "12", (210, 570), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (0, 0, 0), 2)
    if marks == "written":
        for y in range(60, 560, 25):
            letters = np.random.default_rng([seed, y]).choice(list("abcdefghilmnopqrstu  "), 36)
            cv2.putText(pixels, "".join(letters), (40, y), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (0, 0, 0))
    return cv2.copyMakeBorder(pixels, 25, 25, 25, 25, cv2.BORDER_CONSTANT, value=(30, 30, 30))


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_is_a_copy_and_a_lookalike_is_not(variant):
    original, lookalike = (cv2.resize(picture("scribbles", s), (640, 480)) for s in (1, 2))
    changed = sketch(VARIANTS[variant](original))
    assert are_copies(sketch(original), changed)
    assert not are_copies(sketch(lookalike), changed)


@pytest.mark.parametrize("marks", [None, "ruled", "numbered"])
def test_a_blank_page_is_a_copy_of_nothing(marks):
    assert sketch(page(0, marks)) is None


@pytest.mark.parametrize("shape", [(1, 1, 3), (2, 900, 3)])
def test_a_plain_sliver_is_blank(shape):
    assert sketch(np.full(shape, 200, np.uint8)) is None


def test_pages_of_one_book_are_not_copies_even_as_thumbnails():
    first, second = page(1, "written"), page(2, "written")
    assert are_copies(sketch(first), sketch(saved(first, 50)))
    for factor in (1, 0.25):
        assert not are_copies(sketch(first), sketch(shrunk(second, factor)))


@needs_shared
@pytest.mark.parametrize("collection", ["objects", "manuscript"])
def test_real_pictures_match_their_variants_and_not_their_neighbours(collection):
    files = sorted((SHARED / "collections" / collection / "images").iterdir())[:12]
    originals = [cv2.imread(str(file), cv2.IMREAD_COLOR_RGB) for file in files]
    sketches = [sketch(pixels) for pixels in originals]
    found = []
    for number, pixels in enumerate(originals):
        for change in VARIANTS.values():
            changed = sketch(change(pixels))
            found.append(bool(changed) and are_copies(sketches[number], changed))
            assert not (changed and are_copies(sketches[number - 1], changed))
    assert np.mean(found) >= 0.95
