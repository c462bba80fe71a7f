"""What is read (a file or its bytes, a page, a box on it) and the limits on reading it."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from borso.errors import InvalidInput, TooLarge, UnreadableImage

Source = Path | bytes

Box = tuple[int, int, int, int]
"""x, y, width and height, in the pixels of the upright original."""


@dataclass(frozen=True)
class Limits:
    max_pixels: int = 2_000_000_000
    """Of one page. A page that must be decoded whole, in memory, may have a quarter as many."""
    max_pages: int = 5000

    def check_pixels(self, width: int, height: int, *, streams: bool) -> None:
        most = self.max_pixels if streams else self.max_pixels // 4
        if width * height > most:
            kind = "" if streams else " for a file that must be decoded whole"
            raise TooLarge(
                f"The image has {width:,} x {height:,} pixels; the limit{kind} is {most:,} in all."
            )

    def check_pages(self, count: int) -> None:
        if count > self.max_pages:
            raise TooLarge(
                f"The file has more than {self.max_pages:,} pages; split it into smaller files."
            )


DEFAULT_LIMITS = Limits()


@contextmanager
def opened(source: Source) -> Iterator[BinaryIO]:
    """The source as a seekable file."""
    try:
        file = io.BytesIO(source) if isinstance(source, bytes) else source.open("rb")
    except OSError as error:
        raise UnreadableImage(f"The file cannot be opened: {error.strerror}.") from error
    with file:
        yield file


def byte_count(source: Source) -> int:
    with opened(source) as file:
        return file.seek(0, os.SEEK_END)


def read_bytes(source: Source, start: int = 0, count: int = -1) -> bytes:
    """Up to `count` bytes; a negative `start` counts from the end."""
    with opened(source) as file:
        file.seek(start if start >= 0 else max(0, byte_count(source) + start))
        return file.read(count)


def truncated(kind: str) -> UnreadableImage:
    return UnreadableImage(
        f"The {kind} file is truncated: it ends before its picture does. Copy or export it again."
    )


def read_exactly(file: BinaryIO, count: int, kind: str) -> bytes:
    data = file.read(count)
    if len(data) < count:
        raise truncated(kind)
    return data


def clip_box(box: Box, width: int, height: int) -> Box:
    """The part of `box` that lies on a page of that size."""
    x, y, w, h = box
    left, top, right, bottom = max(x, 0), max(y, 0), min(x + w, width), min(y + h, height)
    if right <= left or bottom <= top:
        raise InvalidInput(
            f"The box {x},{y},{w},{h} holds no part of the image, "
            f"which is {width} x {height} pixels."
        )
    return left, top, right - left, bottom - top


def scale_box(box: Box, size: tuple[int, int], new_size: tuple[int, int]) -> Box:
    """The smallest box that covers the same place once the page has been resized."""
    x, y, w, h = box
    (width, height), (new_width, new_height) = size, new_size
    left, top = x * new_width // width, y * new_height // height
    right, bottom = -(-(x + w) * new_width // width), -(-(y + h) * new_height // height)
    return left, top, right - left, bottom - top


def overlap(first: Box, second: Box) -> float:
    """Intersection over union."""
    shared = shared_area(first, second)
    return shared / (first[2] * first[3] + second[2] * second[3] - shared)


def shared_area(first: Box, second: Box) -> int:
    (ax, ay, aw, ah), (bx, by, bw, bh) = first, second
    across = min(ax + aw, bx + bw) - max(ax, bx)
    down = min(ay + ah, by + bh) - max(ay, by)
    return max(across, 0) * max(down, 0)
