"""The JPEG that stands for a picture. Every descriptor sees a preview's pixels, and only those."""

from dataclasses import dataclass

import imagecodecs
import numpy as np
import pyvips
from numpy.typing import NDArray

from borso.errors import UnreadableImage
from borso.imaging.colour import is_srgb
from borso.imaging.decoding import decode, format_of
from borso.imaging.formats.common import END_OF_JPEG, ends_unfilled
from borso.imaging.formats.page import PROFILE, field, load
from borso.imaging.source import DEFAULT_LIMITS, Box, Limits, Source, byte_count, read_bytes

PREVIEW_SIZE = 1024
_LARGEST_KEPT = 2 * 2**20  # more bytes than this, in so small a JPEG, are not picture


@dataclass(frozen=True)
class Preview:
    jpeg: bytes
    pixels: NDArray[np.uint8]
    """Exactly `read_preview(jpeg)`."""
    width: int
    """Of the upright original page, or of the box that was cut from it."""
    height: int


def make_preview(
    source: Source, *, page: int = 0, box: Box | None = None, limits: Limits = DEFAULT_LIMITS
) -> Preview:
    """Pages count from 0. A box that overhangs the page is clipped."""
    if page == 0 and box is None and (preview := _as_it_is(source, limits)):
        return preview
    decoded = decode(source, page=page, box=box, size=PREVIEW_SIZE, limits=limits)
    # In an icon-sized picture every pixel is detail, and the bytes do not matter.
    quality = 98 if max(decoded.width, decoded.height) <= 128 else 92
    jpeg = _encode(decoded.samples, quality=quality, subsampling="444")
    return Preview(jpeg, read_preview(jpeg), decoded.width, decoded.height)


def read_preview(jpeg: bytes, *, grey: bool = False) -> NDArray[np.uint8]:
    """sRGB, (height, width, 3); or `grey`, (height, width), in a third of the time."""
    if not jpeg.endswith(END_OF_JPEG):
        raise UnreadableImage("The preview is truncated.")
    try:
        space = "GRAYSCALE" if grey else "RGB"
        pixels: NDArray[np.uint8] = imagecodecs.jpeg8_decode(jpeg, outcolorspace=space)
    except imagecodecs.Jpeg8Error as error:
        raise UnreadableImage(f"The preview is damaged ({error}).") from error
    return pixels


def thumbnail(jpeg: bytes, size: int) -> bytes:
    """A preview with no side longer than `size`, and none of the original's metadata."""
    decoded = decode(jpeg, page=0, box=None, size=size, limits=DEFAULT_LIMITS)
    return _encode(decoded.samples, quality=85, subsampling="420")


def render(
    source: Source,
    *,
    page: int = 0,
    box: Box | None = None,
    size: int,
    limits: Limits = DEFAULT_LIMITS,
) -> bytes:
    """A JPEG from the original, with no side longer than `size`, for a closer look."""
    decoded = decode(source, page=page, box=box, size=size, limits=limits)
    return _encode(decoded.samples, quality=88, subsampling="444")


def _as_it_is(source: Source, limits: Limits) -> Preview | None:
    """A small, whole, upright JPEG in sRGB or grey is its own preview."""
    if format_of(source) != "JPEG" or byte_count(source) > _LARGEST_KEPT:
        return None
    jpeg = read_bytes(source)
    try:
        header = load("jpegload", jpeg)
        profile = field(header, PROFILE)
        if (
            max(header.width, header.height) > PREVIEW_SIZE
            or header.interpretation not in ("srgb", "b-w")
            or field(header, "orientation", 1) != 1
            or (profile and not is_srgb(profile))
        ):
            return None
        limits.check_pixels(header.width, header.height, streams=True)
        pixels = read_preview(jpeg)
    except (pyvips.Error, UnreadableImage):
        return None  # decoding it the long way names the cause
    if pixels.dtype != np.uint8 or ends_unfilled(pixels[-1]):
        return None
    return Preview(jpeg, pixels, header.width, header.height)


def _encode(samples: NDArray[np.uint8], *, quality: int, subsampling: str) -> bytes:
    return bytes(imagecodecs.jpeg8_encode(samples, level=quality, subsampling=subsampling))
