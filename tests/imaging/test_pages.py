"""Which of a file's stored images are pages."""

import io

import numpy as np
import pypdfium2
import pytest
from PIL import Image

from borso.errors import InvalidInput, TooLarge, UnreadableImage
from borso.imaging.decoding import page_count
from borso.imaging.previews import make_preview
from borso.imaging.source import Limits
from tests.imaging.files import COLOURS, GREYS, assert_shows, by_pillow, card, tiff_of, vips

REDUCED, PAGE, MASK = {254: 1}, {254: 2}, {254: 4}


def flat(shade, width, height):
    return np.full((height, width), shade, np.uint8)


def shades(content, **options):
    pages = range(page_count(content))
    return [int(make_preview(content, page=page, **options).pixels.mean()) for page in pages]


@pytest.mark.parametrize("kind", ["TIFF", "PDF"])
def test_each_page_is_a_picture(kind):
    second = Image.fromarray(card(GREYS, 100))
    content = by_pillow(card(), kind, save_all=True, append_images=[second], resolution=300)
    assert page_count(content) == 2
    assert_shows(content, COLOURS)
    assert assert_shows(content, GREYS, page=1).width == 300
    with pytest.raises(InvalidInput, match="no page 3"):
        make_preview(content, page=2)
    with pytest.raises(TooLarge, match="more than 1 pages"):
        page_count(content, Limits(max_pages=1))


@pytest.mark.parametrize(
    ("directories", "expected"),
    [
        ([(10, 800, {}), (20, 400, REDUCED), (30, 800, {}), (40, 400, REDUCED)], [10, 30]),
        ([(10, 100, REDUCED), (20, 800, {})], [20]),
        ([(10, 800, {}), (20, 100, {})], [10]),
        ([(10, 800, PAGE), (20, 100, PAGE)], [10, 20]),
        ([(10, 800, {}), (20, 400, {})], [10, 20]),
        ([(10, 800, {}), (20, 800, MASK)], [10]),
        ([(10, 800, REDUCED), (20, 800, REDUCED)], [10, 20]),
    ],
)
def test_levels_thumbnails_and_masks_are_not_pages(directories, expected):
    content = tiff_of(*((flat(shade, side, side // 2), tags) for shade, side, tags in directories))
    assert shades(content) == expected


@pytest.mark.parametrize("subifd", [False, True])
def test_a_pyramid_is_one_page(subifd):
    content = vips(card(side=701)).tiffsave_buffer(
        tile=True, pyramid=True, subifd=subifd, compression="deflate"
    )
    assert page_count(content) == 1
    assert assert_shows(content).width == 2103


def test_the_smallest_level_with_enough_pixels_is_read():
    content = tiff_of(
        (flat(10, 4400, 440), {}),
        *(
            (flat(shade, 440000 // shade // 10, 44000 // shade // 10), REDUCED)
            for shade in (20, 40, 80)
        ),
    )
    assert shades(content) == [40]
    assert shades(content, box=(100, 0, 2500, 400)) == [20]
    assert shades(content, box=(100, 0, 1500, 400)) == [10]


def test_a_chain_of_directories_that_loops_ends():
    content = tiff_of((card(), {}))
    assert page_count(content[:-4] + content[4:8]) == 1


def test_an_animation_is_its_first_frame():
    later = Image.fromarray(card()[::-1])
    content = by_pillow(card(), "GIF", save_all=True, append_images=[later])
    assert page_count(content) == 1
    assert_shows(content)


def test_a_turned_pdf_page_is_upright():
    document = pypdfium2.PdfDocument(by_pillow(np.rot90(card()), "PDF", resolution=300))
    document[0].set_rotation(90)
    document.save(turned := io.BytesIO())
    document.close()
    assert assert_shows(turned.getvalue()).width == 144


def test_a_pdf_with_a_password_says_so():
    key = b"<" + b"ab" * 32 + b">"
    lock = (
        b"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O " + key + b" /U " + key + b" >>\n/Root"
    )
    with pytest.raises(UnreadableImage, match="password"):
        page_count(by_pillow(card(), "PDF").replace(b"/Root", lock))
