import io
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from borso.errors import UnreadableImage
from borso.imaging.previews import make_preview, read_preview, render, thumbnail
from borso.imaging.source import clip_box, overlap, scale_box
from tests.imaging.files import GREYS, assert_shows, by_pillow, card, srgb_profile


def size_of(jpeg):
    return Image.open(io.BytesIO(jpeg)).size


@pytest.mark.parametrize("options", [{}, {"icc_profile": srgb_profile()}, {"progressive": True}])
def test_a_small_plain_jpeg_is_its_own_preview(options):
    jpeg = by_pillow(card(), "JPEG", **options)
    preview = make_preview(jpeg)
    assert preview.jpeg == jpeg
    assert np.array_equal(preview.pixels, np.asarray(Image.open(io.BytesIO(jpeg))))


@pytest.mark.parametrize("pixels", [card(side=400), card(GREYS, 400)], ids=["colour", "grey"])
def test_a_previews_pixels_are_those_of_its_jpeg(pixels):
    preview = make_preview(by_pillow(pixels, "PNG"))
    assert (preview.pixels.shape, preview.width, preview.height) == ((683, 1024, 3), 1200, 800)
    assert np.array_equal(preview.pixels, read_preview(preview.jpeg))
    assert np.array_equal(preview.pixels, make_preview(preview.jpeg).pixels)


@pytest.mark.parametrize("kept", [0, 100, 900])
def test_a_stored_preview_that_was_cut_short_is_noticed(kept):
    with pytest.raises(UnreadableImage):
        read_preview(by_pillow(card(), "JPEG")[:kept])


def test_a_thumbnail_is_neither_cropped_nor_enlarged_and_tells_nothing():
    exif = Image.Exif()
    exif[315] = "A private owner"
    jpeg = by_pillow(card(), "JPEG", exif=exif, comment="private")
    small, large = thumbnail(jpeg, 72), thumbnail(jpeg, 1000)
    assert (size_of(small), size_of(large)) == ((72, 48), (144, 96))
    assert b"private" not in small + large
    assert_shows(small, within=6)


def test_a_rendering_has_more_pixels_than_the_preview():
    original = by_pillow(card(side=700), "PNG")
    assert size_of(render(original, size=1500)) == (1500, 1000)
    assert size_of(render(original, box=(0, 0, 1200, 300), size=1500)) == (1200, 300)


def test_reading_a_jpeg_loads_no_other_decoder():
    heavy = {"numba", "scipy", "cv2", "PIL", "pypdfium2", "pillow_heif"}
    script = (
        "import sys; from borso.imaging.previews import make_preview;"
        "make_preview(sys.stdin.buffer.read()); print(*sys.modules)"
    )
    jpeg = by_pillow(card(side=400), "JPEG")
    loaded = subprocess.check_output([sys.executable, "-c", script], input=jpeg).decode().split()
    assert heavy.isdisjoint(loaded)


sizes = st.tuples(st.integers(1, 5000), st.integers(1, 5000))


@settings(derandomize=True, deadline=None, database=None)
@given(sizes, sizes, sizes, st.data())
def test_a_scaled_box_stays_on_the_page_and_covers_its_place(size, new_size, extent, data):
    corner = [data.draw(st.integers(0, side - 1)) for side in size]
    box = clip_box((*corner, *extent), *size)
    scaled = scale_box(box, size, new_size)
    assert clip_box(scaled, *new_size) == scaled
    back = scale_box(scaled, new_size, size)
    assert overlap(box, back) == box[2] * box[3] / (back[2] * back[3])
