"""From a file, recognised by its first bytes and never by its name, to upright sRGB pixels."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyvips
from numpy.typing import NDArray

from borso.errors import BorsoError, InvalidInput, TooLarge, UnreadableImage
from borso.imaging import colour, memory
from borso.imaging.formats import common
from borso.imaging.formats.page import Page
from borso.imaging.formats.tiff import open_tiff
from borso.imaging.formats.tiff_layout import tiff_pages
from borso.imaging.source import (
    DEFAULT_LIMITS,
    Box,
    Limits,
    Source,
    clip_box,
    read_bytes,
    truncated,
)

PAGED_SUFFIXES = frozenset({".pdf", ".tif", ".tiff", ".ptif", ".ptiff", ".btf", ".tf8"})
IMAGE_SUFFIXES = PAGED_SUFFIXES | {
    ".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".gif", ".webp", ".bmp", ".avif",
    ".heic", ".heif", ".hif", ".jp2", ".jpx", ".jpf", ".j2k", ".j2c", ".jpc", ".jph",
}  # fmt: skip

_SIGNATURES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG\r\n",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "JPEG 2000": rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51",
    "WebP": rb"RIFF.{4}WEBP",
    "GIF": rb"GIF8[79]a",
    "BMP": rb"BM.{12}[\x0c-\x7c]\0\0\0",
    "AVIF": rb".{4}ftyp(.{4}){0,8}avi[fs]",
    "HEIC": rb".{4}ftyp(hei[cxms]|hev[cx]|mif1|msf1)",
    "PDF": rb".{0,1000}%PDF-\d",
}
_ENDS_EARLY = re.compile(
    "premature end|truncated|end of (file|stream|input)|not enough data|read error|unexpected end",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Decoded:
    samples: NDArray[np.uint8]
    """Upright: sRGB, (height, width, 3), or grey, (height, width)."""
    width: int
    """Of the upright page or box, before it was shrunk."""
    height: int


def format_of(source: Source) -> str:
    start = read_bytes(source, 0, 1024)
    if not start:
        raise UnreadableImage("The file is empty.")
    for kind, signature in _SIGNATURES.items():
        if re.match(signature, start, re.DOTALL):
            return kind
    raise UnreadableImage(f"The file is not an image that Borso reads ({', '.join(_SIGNATURES)}).")


def page_count(source: Source, limits: Limits = DEFAULT_LIMITS) -> int:
    """From headers alone. Pyramid levels, thumbnails and an animation's frames are not pages."""
    kind = format_of(source)
    with _explained(kind):
        count, open_page = _pages(source, kind, limits)
        if count == 1:
            page = open_page(0)
            limits.check_pixels(page.width, page.height, streams=page.streams)
    return count


def decode(source: Source, *, page: int, box: Box | None, size: int, limits: Limits) -> Decoded:
    """A page, or a box on it, shrunk while it is read until no side is longer than `size`."""
    kind = format_of(source)
    with _explained(kind):
        count, open_page = _pages(source, kind, limits)
        if not 0 <= page < count:
            raise InvalidInput(f"There is no page {page + 1}: the file has {count}.")
        stored = open_page(page)
        limits.check_pixels(stored.width, stored.height, streams=stored.streams)
        area = _stored_box(stored, box)
        shrink = max(1, max(area[2:]) / size)
        width, height = (max(1, round(side / shrink)) for side in area[2:])
        image = stored.read(area, shrink)
        image = image if colour.is_plain(image) else _resize(image, width, height)
        image = _resize(colour.opaque(image), width, height)
        samples = _upright(colour.to_srgb(image).numpy().reshape(height, width, -1), stored)
    full_width, full_height = area[:1:-1] if _steps(stored)[2] else area[2:]
    return Decoded(samples[..., 0] if samples.shape[2] == 1 else samples, full_width, full_height)


def decoding_memory(path: Path) -> int:
    """About how many bytes decoding will take. No native decoder is run, so none can crash."""
    try:
        return memory.estimate(path, format_of(path))
    except Exception:
        return memory.LEAST  # a header that cannot be read is refused before any decoding


def _pages(source: Source, kind: str, limits: Limits) -> tuple[int, Callable[[int], Page]]:
    """How many pages there are, and how to open one."""
    if kind == "TIFF":
        pages = tiff_pages(source, limits)
        return len(pages), lambda number: open_tiff(source, pages[number])
    if kind == "PDF":
        from borso.imaging.formats import pdf

        count = pdf.count_pages(source)
        limits.check_pages(count)
        return count, lambda number: pdf.open_pdf(source, number)
    return 1, lambda _: _opener(kind)(source)


def _opener(kind: str) -> Callable[[Source], Page]:
    if kind == "JPEG 2000":
        from borso.imaging.formats.jpeg2000 import open_jpeg2000

        return open_jpeg2000
    if kind in ("BMP", "HEIC"):
        from borso.imaging.formats.fallback import open_bmp, open_heic

        return open_bmp if kind == "BMP" else open_heic
    return {
        "JPEG": common.open_jpeg,
        "PNG": common.open_png,
        "WebP": common.open_webp,
        "GIF": common.open_gif,
        "AVIF": common.open_avif,
    }[kind]


@contextmanager
def _explained(kind: str) -> Iterator[None]:
    """Each decoder has exceptions of its own for a damaged file; a curator needs the cause."""
    try:
        yield
    except BorsoError:
        raise
    except MemoryError as error:
        raise TooLarge(f"There is not enough memory to decode this {kind} file.") from error
    except Exception as error:
        detail = (getattr(error, "detail", "") or str(error)).strip()
        if _ENDS_EARLY.search(detail):
            raise truncated(kind) from error
        cause = detail.partition("\n")[0].rstrip(".")
        raise UnreadableImage(f"The {kind} file is damaged or truncated ({cause}).") from error


def _resize(image: pyvips.Image, width: int, height: int) -> pyvips.Image:
    if (image.width, image.height) != (width, height):
        image = image.resize(width / image.width, vscale=height / image.height)
    return image.copy_memory()


def _steps(page: Page) -> tuple[bool, bool, bool]:
    """To set a page upright: mirror left and right, mirror top and bottom, swap the axes."""
    turn = page.orientation
    return turn in (2, 3, 7, 8), turn in (3, 4, 6, 7), turn in (5, 6, 7, 8)


def _stored_box(page: Page, box: Box | None) -> Box:
    if box is None:
        return 0, 0, page.width, page.height
    mirror_x, mirror_y, swap = _steps(page)
    if swap:
        y, x, h, w = clip_box(box, page.height, page.width)
    else:
        x, y, w, h = clip_box(box, page.width, page.height)
    return page.width - x - w if mirror_x else x, page.height - y - h if mirror_y else y, w, h


def _upright(samples: NDArray[np.uint8], page: Page) -> NDArray[np.uint8]:
    mirror_x, mirror_y, swap = _steps(page)
    samples = samples[:: -1 if mirror_y else 1, :: -1 if mirror_x else 1]
    return np.ascontiguousarray(samples.swapaxes(0, 1) if swap else samples)
