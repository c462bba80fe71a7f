import csv
import struct
import sys
import zlib

import imagecodecs
import numpy as np
import pillow_heif
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps

from borso.errors import BorsoError, InvalidInput, TooLarge, UnreadableImage
from borso.imaging.decoding import IMAGE_SUFFIXES, decoding_memory, page_count
from borso.imaging.formats import openjpeg
from borso.imaging.previews import make_preview
from borso.imaging.source import Limits
from tests.imaging.files import (
    GREYS,
    assert_shows,
    by_pillow,
    card,
    in_profile,
    jp2,
    jp2_with_profile,
    tiff_of,
    vips,
)
from tests.pictures import picture
from tests.shared_files import SHARED, needs_shared

DEEP = card().astype(np.uint16) * 257


def heic(pixels):
    pillow_heif.register_heif_opener()
    return by_pillow(pixels, "HEIF", quality=95, chroma=444)


def transparent_where_white():
    clear = (card() == 255).all(axis=2, keepdims=True)
    return np.dstack([np.where(clear, 0, card()), np.where(clear, 0, 255)]).astype(np.uint8)


def linear_tiff():
    linear = vips(card()).colourspace("scrgb").numpy()
    profile = imagecodecs.cms_profile("linearrgb")
    return imagecodecs.tiff_encode(np.rint(linear * 65535).astype(np.uint16), iccprofile=profile)


def ycc_jp2():
    return by_pillow(Image.fromarray(card()).convert("YCbCr"), "JPEG2000")


PLAIN = {
    "JPEG": lambda pixels: by_pillow(pixels, "JPEG", quality=95),
    "progressive JPEG": lambda pixels: by_pillow(pixels, "JPEG", quality=95, progressive=True),
    "PNG": lambda pixels: by_pillow(pixels, "PNG"),
    "TIFF": lambda pixels: by_pillow(pixels, "TIFF"),
    "LZW TIFF": lambda pixels: by_pillow(pixels, "TIFF", compression="tiff_lzw"),
    "BigTIFF": lambda pixels: vips(pixels).tiffsave_buffer(bigtiff=True, tile=True),
    "JP2": jp2,
    "tiled codestream": lambda pixels: by_pillow(
        pixels, "JPEG2000", no_jp2=True, tile_size=(64, 64)
    ),
    "WebP": lambda pixels: by_pillow(pixels, "WEBP", lossless=True),
    "GIF": lambda pixels: by_pillow(pixels, "GIF"),
    "BMP": lambda pixels: by_pillow(pixels, "BMP"),
    "AVIF": lambda pixels: by_pillow(pixels, "AVIF", quality=95, speed=10),
    "HEIC": heic,
    "PDF": lambda pixels: by_pillow(pixels, "PDF", resolution=300, quality=95),
}
UNUSUAL = {
    "16-bit PNG": lambda: imagecodecs.png_encode(DEEP),
    "16-bit TIFF": lambda: imagecodecs.tiff_encode(DEEP),
    "16-bit JP2": lambda: jp2(DEEP),
    "12-bit JP2": lambda: jp2(DEEP >> 4, bitspersample=12),
    "YCC JP2": ycc_jp2,
    "32-bit TIFF": lambda: tiff_of((DEEP.astype(np.uint32) * 65537, {})),
    "floating-point TIFF": lambda: tiff_of(((card() / 255).astype(np.float32), {339: 3})),
    "tiled planar 16-bit TIFF": lambda: imagecodecs.tiff_encode(
        DEEP.transpose(2, 0, 1).copy(), planarconfig="separate", photometric="rgb", tile=(32, 32)
    ),
    "floating-point TIFF up to 255": lambda: tiff_of((card().astype(np.float32), {339: 3})),
    "YCC TIFF": lambda: by_pillow(Image.fromarray(card()).convert("YCbCr"), "TIFF"),
    "Zstandard TIFF": lambda: imagecodecs.tiff_encode(card(), compression="zstd"),
    "tiled planar P3 TIFF": lambda: imagecodecs.tiff_encode(
        in_profile("p3").numpy().transpose(2, 0, 1).copy(),
        planarconfig="separate",
        photometric="rgb",
        tile=(32, 32),
        iccprofile=in_profile("p3").get("icc-profile-data"),
    ),
    "Lab TIFF": lambda: vips(card()).colourspace("labs").tiffsave_buffer(),
    "linear 16-bit TIFF": linear_tiff,
    "P3 JPEG": lambda: in_profile("p3").jpegsave_buffer(Q=98),
    "P3 16-bit TIFF": lambda: in_profile("p3", 16).tiffsave_buffer(),
    "P3 JP2": lambda: jp2_with_profile(
        in_profile("p3").numpy(), in_profile("p3").get("icc-profile-data")
    ),
    "damaged profile, JPEG": lambda: by_pillow(
        card(), "JPEG", quality=95, icc_profile=b"junk" * 99
    ),
    "damaged profile, TIFF": lambda: by_pillow(card(), "TIFF", icc_profile=b"RGB " * 99),
    "CMYK profile on RGB": lambda: by_pillow(
        card(), "TIFF", icc_profile=in_profile("cmyk").get("icc-profile-data")
    ),
    "transparent PNG": lambda: by_pillow(transparent_where_white(), "PNG"),
    "transparent 16-bit TIFF": lambda: tiff_of(
        (transparent_where_white() * np.uint16(257), {338: 2})
    ),
    "transparent JP2": lambda: jp2(transparent_where_white()),
    "TIFF with a saved selection": lambda: tiff_of((np.dstack([card(), card(GREYS)]), {338: 0})),
    "TIFF with an unknown tag": lambda: tiff_of((card(), {51234: 1})),
    "JPEG with a video after it": lambda: PLAIN["JPEG"](card()) + b"ftypmp42" * 50,
    "JPEG without its end marker": lambda: PLAIN["JPEG"](card())[:-2],
    "JPEG with stray bytes": lambda: PLAIN["JPEG"](card()).replace(b"\xff\xda", b"\1\2\xff\xda"),
}
GREY = {
    "JPEG": lambda: PLAIN["JPEG"](card(GREYS)),
    "16-bit PNG": lambda: imagecodecs.png_encode(card(GREYS) * np.uint16(257)),
    "16-bit JP2": lambda: jp2(card(GREYS) * np.uint16(257)),
    "12-bit TIFF": lambda: imagecodecs.tiff_encode(card(GREYS) * np.uint16(16), bitspersample=12),
    "white-is-zero TIFF": lambda: tiff_of((~card(GREYS), {262: 0})),
}


@pytest.mark.parametrize("kind", PLAIN)
def test_each_format_is_read_from_bytes_or_a_path_whatever_its_name(kind, tmp_path):
    content = PLAIN[kind](card())
    path = tmp_path / "caf\udce9 [page=3].svg"
    path.write_bytes(content)
    preview = assert_shows(content)
    assert (preview.width, preview.height, page_count(path)) == (144, 96, 1)
    assert make_preview(path).jpeg == preview.jpeg


@pytest.mark.parametrize("kind", UNUSUAL)
def test_depths_profiles_alpha_and_harmless_faults_give_the_same_colours(kind):
    assert_shows(bytes(UNUSUAL[kind]()))


@pytest.mark.parametrize("kind", GREY)
def test_grey_keeps_its_shades(kind):
    assert_shows(bytes(GREY[kind]()), GREYS)


@pytest.mark.parametrize("save", ["jpegsave_buffer", "tiffsave_buffer"])
def test_cmyk_goes_through_its_profile(save):
    printed = in_profile("cmyk")
    expected = printed.icc_transform("srgb").numpy()[24::48, 24::48]
    assert_shows(getattr(printed, save)(Q=98), expected, within=5)


def test_a_bilevel_scan_is_shrunk_to_shades_of_grey():
    stripes = Image.fromarray(np.indices((3072, 3072))[1] % 2 == 0)
    pixels = make_preview(by_pillow(stripes, "TIFF", compression="group4")).pixels
    assert np.abs(pixels[8:-8, 8:-8] - 127.5).max() < 12


@pytest.mark.parametrize("kind", ["JPEG", "TIFF", "PNG", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_pages_and_boxes_are_upright(kind, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    stored = Image.fromarray(card(GREYS))
    content = (
        by_pillow(stored, kind, exif=exif, quality=100)
        if kind != "TIFF"
        else tiff_of((card(GREYS), {274: orientation}))
    )
    stored.info["exif"] = exif.tobytes()
    upright = np.asarray(ImageOps.exif_transpose(stored))

    whole, part = make_preview(content), make_preview(content, box=(10, 30, 60, 45))

    assert (whole.height, whole.width, part.width, part.height) == (*upright.shape, 60, 45)
    assert np.abs(whole.pixels[..., 1] - upright.astype(int)).mean() < 1.5
    assert np.abs(part.pixels[..., 1] - upright[30:75, 10:70].astype(int)).mean() < 1.5


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "JP2", "tiled codestream", "PDF"])
def test_a_large_box_is_shrunk_and_a_small_one_keeps_every_pixel(kind):
    page = np.full((1501, 3001), 90, np.uint8)
    page[300:1300, 1401:2901] = card(GREYS, 500)
    page[10:50, 20:60] = np.arange(40) // 2 % 2 * 255
    content = (
        PLAIN[kind](page)
        if kind != "tiled codestream"
        else by_pillow(page, "JPEG2000", no_jp2=True, tile_size=(512, 512))
    )

    large = assert_shows(content, GREYS, box=(1401, 300, 1500, 1000))
    small = make_preview(content, box=(20, 20, 40, 20))
    whole = make_preview(content)

    assert (large.pixels.shape, large.width, large.height) == ((683, 1024, 3), 1500, 1000)
    assert np.abs(small.pixels[..., 1] - page[20:40, 20:60].astype(int)).mean() < 6
    reference = np.asarray(Image.fromarray(page).resize((1024, 512), Image.LANCZOS))
    assert np.abs(whole.pixels[..., 1] - reference.astype(int)).mean() < 1.5


def test_jpeg_2000_is_still_read_where_openjpeg_cannot_be_called(monkeypatch):
    monkeypatch.setattr(openjpeg, "library", lambda: None)
    for kind in ("12-bit JP2", "P3 JP2", "transparent JP2"):
        assert_shows(UNUSUAL[kind]())


def test_a_box_is_clipped_to_the_page_or_refused():
    content = PLAIN["PNG"](card())
    preview = make_preview(content, box=(100, -20, 500, 50))
    assert (preview.width, preview.height) == (44, 30)
    with pytest.raises(InvalidInput, match="144 x 96"):
        make_preview(content, box=(144, 0, 10, 10))


@pytest.mark.parametrize("shape", [(1, 1), (1, 5000), (5000, 2)])
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "JP2"])
def test_slivers_keep_at_least_one_pixel(kind, shape):
    preview = make_preview(PLAIN[kind](np.full(shape, 99, np.uint8)))
    assert preview.pixels.shape == (*(1024 if side > 2 else 1 for side in shape), 3)
    assert np.abs(preview.pixels - 99.0).max() <= 2


@pytest.mark.parametrize("kept", [0.4, 0.9])
@pytest.mark.parametrize("kind", PLAIN)
def test_a_truncated_file_is_called_truncated(kind, kept):
    content = PLAIN[kind](picture())
    with pytest.raises(UnreadableImage, match="file is truncated"):
        make_preview(content[: int(kept * len(content))])


@pytest.mark.parametrize("ending", [bytes(4000), b"\xff\xd9"], ids=["zeros", "end marker"])
@pytest.mark.parametrize("width", [192, 1200])
def test_a_truncated_jpeg_is_noticed_whatever_was_put_after_it(ending, width):
    content = PLAIN["JPEG"](picture(width=width))
    with pytest.raises(UnreadableImage, match="truncated"):
        make_preview(content[: len(content) // 2] + ending)


@pytest.mark.parametrize(
    "content",
    [
        b'<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>',
        b"2 2\n1 2\n3 4\n",
        b"1,2\n3,4\n",
        b"\xb6\xa6\xf2\x08" + bytes(200),
        b"BMW,1975,car,catalogue number\n",
    ],
)
def test_what_is_not_a_picture_is_refused(content):
    with pytest.raises(UnreadableImage, match="not an image"):
        make_preview(content)


def test_an_empty_or_missing_file_is_named_as_such(tmp_path):
    with pytest.raises(UnreadableImage, match="empty"):
        page_count(b"")
    with pytest.raises(UnreadableImage, match="No such file"):
        make_preview(tmp_path / "gone.jpg")


def test_heic_without_the_extra_says_what_to_install(monkeypatch):
    content = heic(card())
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(UnreadableImage, match="pip install pillow-heif"):
        make_preview(content)


@pytest.mark.parametrize("kind", PLAIN)
def test_every_format_is_held_to_the_limit_on_pixels(kind):
    for read in (make_preview, page_count):
        with pytest.raises(TooLarge, match="144 x 96"):
            read(PLAIN[kind](card()), limits=Limits(max_pixels=144 * 96 - 1))


def png_claiming(side, interlaced):
    plain = PLAIN["PNG"](card())
    header = b"IHDR" + struct.pack(">II5B", side, side, 8, 2, 0, 0, interlaced)
    return plain[:12] + header + zlib.crc32(header).to_bytes(4) + plain[33:]


def test_a_header_that_claims_too_much_is_refused_and_budgeted_for(tmp_path):
    with pytest.raises(TooLarge, match="50,000 x 50,000"):
        make_preview(png_claiming(50_000, False))
    with pytest.raises(TooLarge, match="decoded whole"):
        make_preview(png_claiming(30_000, True))
    streamed, whole = tmp_path / "a", tmp_path / "b"
    streamed.write_bytes(png_claiming(10_000, False))
    whole.write_bytes(png_claiming(10_000, True))
    assert decoding_memory(streamed) < 3 * 10_000**2 < decoding_memory(whole)


@pytest.mark.parametrize("kind", PLAIN)
def test_the_memory_estimate_grows_with_the_picture(kind, tmp_path):
    estimates = []
    for name, content in enumerate([b"junk", *(PLAIN[kind](card(side=side)) for side in (16, 96))]):
        (tmp_path / str(name)).write_bytes(content)
        estimates.append(decoding_memory(tmp_path / str(name)))
    assert estimates == sorted(set(estimates))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "BigTIFF", "JP2", "BMP"])
@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(changes=st.lists(st.tuples(st.integers(-200, 200), st.integers(0, 255)), max_size=4))
def test_a_damaged_header_gives_pixels_or_a_named_error(kind, changes):
    content = bytearray(PLAIN[kind](card(side=16)))
    for place, value in changes:
        content[place % len(content)] = value
    try:
        pixels = make_preview(bytes(content), limits=Limits(max_pixels=10**6)).pixels
    except BorsoError as error:
        assert str(error).endswith(".")
    else:
        assert (pixels.dtype, pixels.shape[2]) == (np.uint8, 3)


@needs_shared
def test_real_files_match_their_right_answers():
    folder = SHARED / "formats"
    with (folder / "expected.csv").open() as table:
        rows = list(csv.DictReader(table))
    wrong = {}
    for row in rows:
        path = folder / "images" / row["file"]
        preview = make_preview(path)
        expected = Image.open(folder / "expected" / f"{path.stem}.png").convert("RGB")
        resized = Image.fromarray(preview.pixels).resize(expected.size, Image.LANCZOS)
        difference = np.abs(np.asarray(resized, int) - np.asarray(expected)).mean()
        if difference > 4 or (preview.width, preview.height) != (
            int(row["width"]),
            int(row["height"]),
        ):
            wrong[path.name] = difference
        assert path.suffix in IMAGE_SUFFIXES
        assert make_preview(path.read_bytes()).jpeg == preview.jpeg
    assert (len(rows), wrong) == (74, {})
