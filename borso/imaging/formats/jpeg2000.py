"""JPEG 2000, decoded only where it is wanted and only as finely as it is needed."""

import math

import imagecodecs
import numpy as np
import pyvips

from borso.imaging.formats import openjpeg
from borso.imaging.formats.jpeg2000_header import CMYK, YCC, Header, read_header
from borso.imaging.formats.page import Page, crop, from_array, with_profile
from borso.imaging.source import Box, Source, opened, read_bytes

_YCC_TO_RGB = [[1, 0, 1.402], [1, -0.344136, -0.714136], [1, 1.772, 0]]
_NO_CHROMA = 128 * 257
# The wavelet's own reduction aliases, so the last of the shrinking is left to a proper filter.
_SPARE_RESOLUTION = 1.2


def open_jpeg2000(source: Source) -> Page:
    header = read_header(source)
    size = (header.width, header.height)
    library = openjpeg.library()

    def read(box: Box, shrink: float) -> pyvips.Image:
        if library is None:
            return crop(_decode_whole(source, header), box, size)
        wanted = max(1, min(shrink / _SPARE_RESOLUTION, *box[2:]))
        halvings = min(int(math.log2(wanted)), header.levels)
        with opened(source) as file:
            planes = openjpeg.decode_area(library, file, box, halvings, boxed=header.boxed)
        return with_profile(_join([from_array(plane) for plane in planes], header), header.profile)

    return Page(*size, read, streams=library is not None and header.levels >= 2)


def _join(planes: list[pyvips.Image], header: Header) -> pyvips.Image:
    first = planes[0]
    bands = [
        plane.resize(first.width / plane.width, vscale=first.height / plane.height)
        if (plane.width, plane.height) != (first.width, first.height)
        else plane
        for plane in planes
    ]
    if len(bands) < 3:
        return first.bandjoin(bands[1:])
    # A bare codestream names no colour space, but only chroma is ever subsampled.
    if header.colour_space == YCC or (not header.boxed and planes[1].width < first.width):
        centred = first.bandjoin(bands[1:3]) - [0, _NO_CHROMA, _NO_CHROMA]
        bands[:3] = [centred.recomb(_YCC_TO_RGB).cast("ushort")]
    image = bands[0].bandjoin(bands[1:])
    return image.copy(interpretation="cmyk" if header.colour_space == CMYK else "rgb16")


def _decode_whole(source: Source, header: Header) -> pyvips.Image:
    """imagecodecs applies the profile, and converts YCC, by itself."""
    samples = imagecodecs.jpeg2k_decode(read_bytes(source))
    if samples.dtype != np.uint8 or header.bits != 8:
        samples = openjpeg.to_16_bits(samples, header.bits, signed=samples.dtype.kind == "i")
    return from_array(samples, cmyk=header.colour_space == CMYK)
