"""Which of a TIFF's images are pages, and which are smaller copies of a page.

Only the few tags that decide this are read, so a file of any size takes microseconds a page.
"""

import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

from borso.errors import UnreadableImage
from borso.imaging.source import Limits, Source, byte_count, opened, read_exactly, truncated

_TAGS = {
    254: "flags", 255: "old_kind", 256: "width", 257: "height", 258: "bits", 259: "compression",
    262: "photometric", 273: "offsets", 274: "orientation", 277: "samples", 278: "strip_rows",
    279: "lengths", 284: "planar", 322: "tile_width", 324: "offsets", 325: "lengths",
    330: "children", 338: "extra_samples",
}  # fmt: skip
_INTEGERS = {1: "B", 3: "H", 4: "I", 13: "I", 16: "Q", 18: "Q"}
_REDUCED, _PAGE, _MASK = 1, 2, 4
_OLD_JPEG, _JPEG, _LZMA, _ZSTD = 6, 7, 34925, 50000
_YCC, _LAB = 6, 8
_LARGEST_THUMBNAIL = 256
_MOST_LEVELS = 32


@dataclass(frozen=True)
class Directory:
    """One stored image."""

    index: int
    """Its place in the file's chain of directories, or that of its parent."""
    child: int = -1
    """Its place among the parent's sub-directories, if it is one."""
    width: int = 0
    height: int = 0
    flags: int = 0
    old_kind: int = 0
    bits: int = 1
    samples: int = 1
    compression: int = 1
    photometric: int = 1
    orientation: int = 1
    planar: int = 1
    strip_rows: int = 2**32 - 1
    tile_width: int = 0
    extra_samples: int = -1

    @property
    def reduced(self) -> bool:
        return bool(self.flags & _REDUCED) or self.old_kind == 2

    @property
    def in_planes(self) -> bool:
        return self.planar == 2 and self.samples > 1

    @property
    def needs_pillow(self) -> bool:
        """libvips refuses these, or takes their YCC for RGB."""
        return (
            self.compression in (_OLD_JPEG, _LZMA, _ZSTD)
            or (self.photometric == _LAB and self.bits == 8)
            or (self.photometric == _YCC and self.compression != _JPEG)
        )

    @property
    def streams(self) -> bool:
        """Whether libvips reads it."""
        tiled_planes = self.in_planes and self.tile_width > 0
        return not (self.needs_pillow or tiled_planes or self.bits in (10, 12, 14))


@dataclass(frozen=True)
class TiffPage:
    full: Directory
    levels: list[Directory] = field(default_factory=list)
    """The same picture at lower resolutions."""


def tiff_pages(source: Source, limits: Limits) -> list[TiffPage]:
    """The list is shared: do not change it."""
    if isinstance(source, bytes):
        return _read_pages(source, limits)
    status = source.stat()
    return _remembered(source, limits, (status.st_ino, status.st_size, status.st_ctime_ns))


@lru_cache(maxsize=4)
def _remembered(path: Path, limits: Limits, _version: tuple[int, ...]) -> list[TiffPage]:
    """A volume's pages are decoded one by one, and each would walk all the others again."""
    return _read_pages(path, limits)


def _read_pages(source: Source, limits: Limits) -> list[TiffPage]:
    pages: list[TiffPage] = []
    with opened(source) as file:
        for count, image in enumerate(_Reader(file, byte_count(source)).directories()):
            if image.flags & _MASK or not (image.width and image.height):
                pass
            elif pages and _is_copy(image, pages[-1].full):
                if _is_level(image, pages[-1].full):
                    pages[-1].levels.append(image)
            elif pages and pages[-1].full.reduced and _is_copy(pages[-1].full, image):
                pages[-1] = TiffPage(image)  # its thumbnail came first
            elif image.child < 0:
                pages.append(TiffPage(image))
            limits.check_pages(max(len(pages), count // _MOST_LEVELS))
    if not pages:
        raise UnreadableImage("The TIFF file is damaged: it holds no image.")
    return pages


def _is_copy(image: Directory, page: Directory) -> bool:
    if image.width * image.height >= page.width * page.height:
        return False
    if image.reduced or image.child >= 0:
        return True
    if image.flags & _PAGE or not _same_shape(image, page):
        return False
    # Many writers flag neither a pyramid's levels nor a thumbnail.
    halvings = round(math.log2(page.width / image.width))
    is_level = halvings > 0 and abs(page.width / 2**halvings - image.width) <= 1
    is_thumbnail = halvings > 1 and max(image.width, image.height) <= _LARGEST_THUMBNAIL
    return (is_level and page.tile_width > 0) or is_thumbnail


def _is_level(image: Directory, page: Directory) -> bool:
    return _same_shape(image, page) and (image.bits, image.samples) == (page.bits, page.samples)


def _same_shape(small: Directory, large: Directory) -> bool:
    """To within the rounding of the smaller one's sides."""
    error = abs(small.width * large.height - small.height * large.width)
    return error <= large.width + large.height


class _Reader:
    def __init__(self, file: BinaryIO, length: int) -> None:
        self.file, self.length = file, length
        header = read_exactly(file, 4, "TIFF")
        self.order = "<" if header.startswith(b"II") else ">"
        big = b"+" in header
        self.offset, self.count = ("Q", "Q") if big else ("I", "H")
        self.word = struct.calcsize(self.order + self.offset)

    def directories(self) -> Iterator[Directory]:
        (position,) = self._unpack(self.word, self.offset)
        seen: set[int] = set()
        while position and position not in seen:
            start = position
            image, children, position = self._directory(start, len(seen))
            seen.add(start)
            yield image
            for child, offset in enumerate(children[:_MOST_LEVELS]):
                if offset:
                    yield replace(self._directory(offset, image.index)[0], child=child)

    def _directory(self, position: int, index: int) -> tuple[Directory, tuple[int, ...], int]:
        """The image, its sub-directories' offsets, and the next directory's offset."""
        (entries,) = self._unpack(position, self.count)
        position = self.file.tell()
        tags: dict[str, tuple[int, ...]] = {}
        for _ in range(min(entries, 2**16)):
            tag, kind, count, pointer = self._unpack(position, "HH" + 2 * self.offset)
            position = self.file.tell()
            if tag in _TAGS and kind in _INTEGERS and count:
                length = count * struct.calcsize(self.order + _INTEGERS[kind])
                if length > self.length:
                    raise truncated("TIFF")
                start = position - self.word if length <= self.word else pointer
                tags[_TAGS[tag]] = self._unpack(start, f"{count}{_INTEGERS[kind]}")
        (following,) = self._unpack(position, self.offset)
        pieces = zip(tags.pop("offsets", ()), tags.pop("lengths", ()), strict=False)
        # A lone strip's stated length is often wrong, and libtiff knows how to correct it.
        if any(
            start + (length if n else 1) > self.length for n, (start, length) in enumerate(pieces)
        ):
            raise truncated("TIFF")
        children = tags.pop("children", ())
        return Directory(index, **{name: v[0] for name, v in tags.items()}), children, following

    def _unpack(self, position: int, layout: str) -> tuple[int, ...]:
        self.file.seek(min(position, self.length))
        layout = self.order + layout
        return struct.unpack(layout, read_exactly(self.file, struct.calcsize(layout), "TIFF"))
