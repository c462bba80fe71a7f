"""JPEG 2000, as a JP2 file or a bare codestream."""

import pyvips

from borso.imaging.formats.page import Page, crop, from_array
from borso.imaging.source import Box, Source, read_bytes


def open_jpeg2000(source: Source) -> Page:
    import io

    import imagecodecs
    from PIL import Image

    data = read_bytes(source)
    size = Image.open(io.BytesIO(data)).size

    def read(box: Box, shrink: float) -> pyvips.Image:
        return crop(from_array(imagecodecs.jpeg2k_decode(data)), box, size)

    return Page(*size, read)
