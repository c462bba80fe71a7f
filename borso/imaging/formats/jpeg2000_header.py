"""The header of a JPEG 2000 image, in a JP2 file or as a bare codestream."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

from borso.imaging.source import Source, byte_count, opened, read_exactly, truncated

_KIND = "JPEG 2000"
_START, _SIZE, _CODING, _TILE, _END = b"\xff\x4f", 0xFF51, 0xFF52, 0xFF90, b"\xff\xd9"
CMYK, YCC = 12, 18


@dataclass(frozen=True)
class Header:
    width: int
    height: int
    channels: int
    bits: int
    levels: int
    """How many times the resolution can be halved."""
    boxed: bool
    colour_space: int | None
    profile: bytes | None


def read_header(source: Source) -> Header:
    start, end = 0, byte_count(source)
    colour_space = profile = None
    with opened(source) as file:
        boxed = file.read(2) != _START
        for name, start, end in _boxes(file, 0, byte_count(source)) if boxed else ():
            if name == b"jp2h":
                colour_space, profile = _colours(file, start, end)
            elif name == b"jp2c":
                break
        # Cut between two tiles, a codestream decodes without complaint.
        file.seek(max(start, end - 1024))
        if _END not in file.read(1024):
            raise truncated(_KIND)
        segments = dict(_segments(file, start + len(_START)))
    right, bottom, left, top, channels, depth = struct.unpack_from(">2x4I16xHB", segments[_SIZE])
    bits, levels = depth % 128 + 1, segments[_CODING][5]
    return Header(right - left, bottom - top, channels, bits, levels, boxed, colour_space, profile)


def _boxes(file: BinaryIO, position: int, end: int) -> Iterator[tuple[bytes, int, int]]:
    """Each box's name, and where its content starts and ends."""
    while position < end:
        file.seek(position)
        length, name = struct.unpack(">I4s", read_exactly(file, 8, _KIND))
        if length == 1:
            length = int.from_bytes(read_exactly(file, 8, _KIND))
        start = file.tell()
        position = max(start, position + length) if length else end
        if position > end:
            raise truncated(_KIND)
        yield name, start, position


def _colours(file: BinaryIO, start: int, end: int) -> tuple[int | None, bytes | None]:
    """The numbered colour space and the ICC profile; a file may give either or both."""
    colour_space = profile = None
    for name, first, last in _boxes(file, start, end):
        if name == b"colr":
            content = file.read(last - first)
            if content[0] == 1:
                colour_space = colour_space or int.from_bytes(content[3:7])
            elif content[0] in (2, 3):
                profile = profile or content[3:]
    return colour_space, profile


def _segments(file: BinaryIO, position: int) -> Iterator[tuple[int, bytes]]:
    file.seek(position)
    while True:
        marker, length = struct.unpack(">HH", read_exactly(file, 4, _KIND))
        if marker == _TILE:
            return
        if marker < 0xFF00 or length < 2:
            raise ValueError("its header is malformed")
        yield marker, read_exactly(file, length - 2, _KIND)
