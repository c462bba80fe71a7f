"""What the libvips wheel lacks: BMP, HEIC and a few kinds of TIFF. Each is decoded whole."""

import io

import numpy as np
import pyvips
from PIL import Image

from borso.errors import UnreadableImage
from borso.imaging.formats.page import Page, crop, from_array, with_profile
from borso.imaging.source import Box, Source, read_bytes

# Borso's own limits apply instead, and are checked before anything is decoded.
Image.MAX_IMAGE_PIXELS = None


def open_header(source: Source, kind: str, frame: int = 0) -> Image.Image:
    image = Image.open(io.BytesIO(source) if isinstance(source, bytes) else source, formats=[kind])
    image.seek(frame)
    return image


def open_with_pillow(source: Source, kind: str, frame: int = 0) -> Page:
    def read(box: Box, _: float) -> pyvips.Image:
        with open_header(source, kind, frame) as image:
            return crop(_to_vips(image), box, size)

    # Pillow turns a TIFF upright by itself.
    with open_header(source, kind, frame) as header:
        size = header.size
    return Page(*size, read)


def _to_vips(image: Image.Image) -> pyvips.Image:
    profile = image.info.get("icc_profile")
    if image.mode == "LAB":
        samples = np.asarray(image)
        lightness, colour = samples[..., :1] * np.float32(100 / 255), samples[..., 1:].view(np.int8)
        return pyvips.Image.new_from_array(np.dstack([lightness, colour]), interpretation="lab")
    if image.mode not in ("L", "LA", "RGB", "RGBA", "CMYK", "I;16"):
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    return with_profile(from_array(np.asarray(image), cmyk=image.mode == "CMYK"), profile)


def open_bmp(source: Source) -> Page:
    return open_with_pillow(source, "BMP")


def open_heic(source: Source) -> Page:
    try:
        import pillow_heif
    except ImportError:
        raise UnreadableImage(
            "HEIC files need the `heic` extra: pip install pillow-heif, or save it as JPEG."
        ) from None
    # libheif turns the picture upright by itself.
    picture = pillow_heif.open_heif(read_bytes(source), convert_hdr_to_8bit=True)

    def read(box: Box, _: float) -> pyvips.Image:
        image = crop(from_array(np.asarray(picture)), box, picture.size)
        return with_profile(image, picture.info.get("icc_profile"))

    width, height = picture.size
    return Page(width, height, read)
