import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.illustrations import manuscript, score
from borso.imaging.illustrations import find_illustrations
from borso.imaging.source import clip_box, overlap
from tests.imaging.pages import VARIANTS, composed, miniature, printed
from tests.pictures import PATTERNS, picture
from tests.shared_files import needs_shared


def assert_finds(pixels, truth):
    found = find_illustrations(pixels)
    assert len(found) == len(truth)
    for true in truth:
        assert max(overlap(true, box) for box in found) > 0.7


@pytest.mark.parametrize(("drawn", "may_miss"), [(0, 0), (1, 1)], ids=["painted", "drawn"])
def test_pictures_set_close_into_text_get_a_box_each(drawn, may_miss):
    pages = [
        composed(printed(n, n % 2 + 1, ruled=n > 2), [miniature(k) for k in range(n)], n, drawn)
        for n in (1, 2, 3, 4)
    ]
    found, present, false, _, _ = score(pages)
    assert present == 10
    assert max(present - found, false) <= may_miss


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_way_a_page_is_photographed_does_not_matter(variant):
    text = printed(7)
    assert_finds(*VARIANTS[variant](*composed(text, [miniature(0), miniature(1)], 7, drawn=0)))
    assert_finds(*VARIANTS[variant](text, []))


def test_a_ruled_frame_bounds_a_sparse_drawing():
    page = printed(2)
    page[290:710, 140:600] = page[5, 5]
    cv2.rectangle(page, (150, 300, 440, 400), (40, 30, 30), 2)
    for radius in range(20, 130, 12):
        cv2.circle(page, (330, 520), radius, (40, 30, 30), 2)
    assert_finds(page, [(150, 300, 440, 400)])


def test_a_plate_that_fills_its_page_is_found():
    page = np.full((1024, 730, 3), 225, np.uint8)
    page[60:900, 60:670] = cv2.resize(miniature(0), (610, 840))
    assert_finds(page, [(60, 60, 610, 840)])


@pytest.mark.parametrize("shade", [0, 128, 255])
def test_a_blank_page_has_none(shade):
    assert find_illustrations(np.full((800, 600, 3), shade, np.uint8)) == []


@settings(derandomize=True, deadline=None, max_examples=25, database=None)
@given(st.sampled_from(PATTERNS), st.integers(1, 500), st.integers(1, 500))
def test_boxes_lie_within_a_picture_of_any_shape(pattern, width, height):
    pixels = picture(pattern, width=width, height=height)
    pixels[: height // 8] = pixels[:, : width // 8] = 240
    boxes = find_illustrations(pixels)
    assert boxes == [clip_box(box, width, height) for box in boxes]


@needs_shared
def test_a_real_manuscripts_illustrations_are_found():
    found, present, _, false_elsewhere, _ = score(manuscript())
    assert (present, found >= 14, false_elsewhere <= 5) == (15, True, True)
