"""JPEG, PNG, WebP, GIF and AVIF, which libvips reads. An animation gives its first frame."""

import pyvips

from borso.imaging.formats.page import Page, crop, field, load
from borso.imaging.source import Box, Source, read_bytes, truncated

END_OF_JPEG = b"\xff\xd9"


def open_jpeg(source: Source) -> Page:
    header = load("jpegload", source)
    size = (header.width, header.height)

    def read(box: Box, shrink: float) -> pyvips.Image:
        factor = max(f for f in (1, 2, 4, 8) if f <= min(shrink, *size))
        if _has_end_marker(source):
            return crop(load("jpegload", source, shrink=factor), box, size)
        # Some writers leave out only the marker. With it restored, missing data gives a warning.
        closed = read_bytes(source).rstrip(b"\0") + END_OF_JPEG
        try:
            image = load("jpegload", closed, shrink=factor, fail_on="warning")
            return crop(image, box, size).copy_memory()
        except pyvips.Error:
            # Or the picture is whole, and something else, such as a video, follows it.
            return crop(load("jpegload", source, shrink=factor), box, size)

    streams = not field(header, "jpeg-multiscan")
    return Page(*size, read, field(header, "orientation", 1), streams)


def _has_end_marker(source: Source) -> bool:
    return read_bytes(source, -2) == END_OF_JPEG


def open_png(source: Source) -> Page:
    return _open("pngload", source)


def open_gif(source: Source) -> Page:
    return _open("gifload", source)


def open_avif(source: Source) -> Page:
    return _open("heifload", source)


def open_webp(source: Source) -> Page:
    stated_length = int.from_bytes(read_bytes(source, 4, 4), "little")
    if not read_bytes(source, stated_length + 6, 1):
        raise truncated("WebP")
    return _open("webpload", source)


def _open(loader: str, source: Source) -> Page:
    image = load(loader, source)
    size = (image.width, image.height)
    return Page(
        *size,
        lambda box, _: crop(image, box, size),
        field(image, "orientation", 1),
        streams=loader == "pngload" and not field(image, "interlaced"),
    )
