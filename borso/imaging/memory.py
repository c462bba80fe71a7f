"""How much memory decoding a file will take, from headers that are parsed in Python.

The indexer asks before it hands a file to a process that may crash, so no native decoder runs here.
"""

import re
import struct
from pathlib import Path

from borso.imaging.formats.jpeg2000_header import read_header
from borso.imaging.formats.tiff_layout import Directory, tiff_pages
from borso.imaging.source import DEFAULT_LIMITS, byte_count, read_bytes

LEAST = 32 * 2**20
"""The preview, and the buffers on the way to it."""
_ROWS_IN_FLIGHT = 1024
_HALVED_PIXELS = 2500**2  # the most that is left once a picture has been halved towards a preview


def estimate(path: Path, kind: str) -> int:
    if kind == "TIFF":
        pages, length = tiff_pages(path, DEFAULT_LIMITS), byte_count(path)
        return LEAST + max(_tiff(page.full, length) for page in pages)
    if kind == "JPEG 2000":
        header = read_header(path)
        pixels = header.width * header.height
        decoded = max(pixels >> 2 * header.levels, min(pixels, _HALVED_PIXELS))
        return LEAST + byte_count(path) + pixels + 8 * header.channels * decoded
    if kind == "PDF":
        # A page's scan is decoded whole, and its size is not in any header that is cheap to read.
        return 4 * LEAST + min(20 * byte_count(path), 2**29)
    if kind in ("AVIF", "HEIC"):
        sizes = re.findall(rb"ispe\0{4}(.{8})", read_bytes(path, 0, 2**16), re.DOTALL)
        return LEAST + 10 * max(int.from_bytes(s[:4]) * int.from_bytes(s[4:]) for s in sizes)
    if kind == "WebP":
        return LEAST + 8 * _webp_pixels(read_bytes(path, 12, 18))
    return LEAST + _by_pillow(path, kind)


def _tiff(image: Directory, file_length: int) -> int:
    row = image.width * image.samples * (image.bits + 7) // 8
    if not image.streams:
        return file_length + 3 * row * image.height
    strip = 0 if image.tile_width else min(image.strip_rows, image.height)
    return row * (min(_ROWS_IN_FLIGHT, image.height) + 2 * strip)


def _webp_pixels(chunk: bytes) -> int:
    if chunk.startswith(b"VP8X"):
        width, height = (int.from_bytes(chunk[at : at + 3], "little") for at in (12, 15))
    elif chunk.startswith(b"VP8L"):
        height, width = divmod(int.from_bytes(chunk[9:13], "little") % 2**28, 2**14)
    else:
        width, height = (side % 2**14 for side in struct.unpack_from("<HH", chunk, 14))
    return (width + 1) * (height + 1)


def _by_pillow(path: Path, kind: str) -> int:
    from borso.imaging.formats.fallback import open_header

    with open_header(path, kind) as image:
        whole = kind in ("GIF", "BMP") or {"progressive", "interlace"} & image.info.keys()
        return 8 * image.width * (image.height if whole else min(image.height, _ROWS_IN_FLIGHT))
