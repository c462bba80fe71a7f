"""What every format's reader provides, and its ties to libvips."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pyvips
from numpy.typing import NDArray

from borso.imaging.source import Box, Source, opened, scale_box

# No file is read twice, so the cache would only hold memory and open files.
pyvips.cache_set_max(0)
# An unknown tag or a stray byte is no reason to fill the log.
logging.getLogger("pyvips").setLevel(logging.ERROR)

PROFILE = "icc-profile-data"


@dataclass(frozen=True)
class Page:
    """One page of a file, known from its header. Sizes and boxes are as stored, not upright."""

    width: int
    height: int
    read: Callable[[Box, float], pyvips.Image]
    """Returns a box in the file's own colours, at most that many times smaller."""
    orientation: int = 1
    """As EXIF numbers it."""
    streams: bool = False
    """Whether it can be read without holding all of its pixels."""


def load(loader: str, source: Source, **options: Any) -> pyvips.Image:
    """Open with a named loader: left to choose, libvips would also take SVG, CSV and the like."""
    if isinstance(source, bytes):
        stream = pyvips.Source.new_from_memory(source)
    else:
        # By descriptor, which libvips duplicates, so that no message of its holds a server's path.
        with opened(source) as file:
            stream = pyvips.Source.new_from_descriptor(file.fileno())
    pyvips.vips_lib.vips_error_clear()  # or an earlier file's complaints would be quoted
    options = {"access": "sequential", "fail_on": "error"} | options
    return pyvips.Operation.call(f"{loader}_source", stream, **options)


def field(image: pyvips.Image, name: str, default: Any = None) -> Any:
    return image.get(name) if image.get_typeof(name) else default


def crop(image: pyvips.Image, box: Box, size: tuple[int, int]) -> pyvips.Image:
    """Cut a box, given on a page of `size`, from that page at any scale."""
    if box == (0, 0, *size):
        return image
    return image.crop(*scale_box(box, size, (image.width, image.height)))


def with_profile(image: pyvips.Image, profile: bytes | None) -> pyvips.Image:
    if profile:
        image = image.copy()
        image.set_type(pyvips.GValue.blob_type, PROFILE, profile)
    return image


def from_array(samples: NDArray[Any], *, cmyk: bool = False) -> pyvips.Image:
    """Wrap grey, RGB or CMYK samples that fill their type's range, with or without alpha."""
    image = pyvips.Image.new_from_array(samples)
    deep = image.format == "ushort"
    if cmyk:
        return image.copy(interpretation="cmyk")
    if image.bands < 3:
        return image.copy(interpretation="grey16" if deep else "b-w")
    return image.copy(interpretation="rgb16" if deep else "srgb")
