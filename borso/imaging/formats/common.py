"""JPEG, PNG, WebP, GIF and AVIF, which libvips reads. An animation gives its first frame."""

import numpy as np
import pyvips
from numpy.typing import NDArray

from borso.imaging.formats.page import Page, crop, field, load
from borso.imaging.source import Box, Source, read_bytes, truncated

END_OF_JPEG = b"\xff\xd9"


def open_jpeg(source: Source) -> Page:
    header = load("jpegload", source)
    size = (header.width, header.height)

    def read(box: Box, shrink: float) -> pyvips.Image:
        factor = max(f for f in (1, 2, 4, 8) if f <= min(shrink, *size))

        def decoded(data: Source, fail_on: str) -> pyvips.Image:
            image = load("jpegload", data, shrink=factor, fail_on=fail_on)
            return crop(image, box, size).copy_memory()

        try:
            image = decoded(source, "error")
        except pyvips.Error:
            # Some writers leave out only the end marker. With it, missing data gives a warning.
            return decoded(read_bytes(source).rstrip(b"\0") + END_OF_JPEG, "warning")
        if ends_unfilled(image.crop(0, image.height - 1, image.width, 1).numpy()):
            try:
                decoded(source, "warning")
            except pyvips.Error as warning:
                if "premature end" in warning.detail.lower():
                    raise
        return image

    streams = not field(header, "jpeg-multiscan")
    return Page(*size, read, field(header, "orientation", 1), streams)


def ends_unfilled(last_row: NDArray[np.uint8]) -> bool:
    """Where the data stops before the end marker, libjpeg only warns, and fills in this grey."""
    return bool((last_row == 128).all())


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
