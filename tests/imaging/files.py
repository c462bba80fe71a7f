"""A test card, saved in the ways that archives save their pictures."""

import io
import struct

import imagecodecs
import numpy as np
import pyvips
from PIL import Image, ImageCms

from borso.imaging.previews import make_preview

COLOURS = np.array(
    [
        [[200, 60, 50], [70, 160, 80], [255, 255, 255]],
        [[60, 80, 170], [20, 20, 20], [210, 190, 90]],
    ],
    np.uint8,
)
GREYS = np.array([[0, 60, 255], [200, 128, 30]], np.uint8)


def card(patches=COLOURS, side=48):
    """Six flat patches, which no turn or mirror leaves in their places."""
    return patches.repeat(side, 0).repeat(side, 1)


def patches_of(pixels):
    rows, columns = pixels.shape[:2]
    return pixels[rows // 4 :: rows // 2 + 1, columns // 6 :: columns // 3 + 1].astype(int)


def assert_shows(source, patches=COLOURS, within=4, **options):
    expected = patches if patches.ndim == 3 else np.dstack([patches] * 3)
    preview = make_preview(source, **options)
    np.testing.assert_allclose(patches_of(preview.pixels), expected, atol=within)
    return preview


def vips(pixels):
    return pyvips.Image.new_from_array(pixels, interpretation="srgb" if pixels.ndim > 2 else "b-w")


def by_pillow(image, kind, **options):
    file = io.BytesIO()
    image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
    image.save(file, kind, **options)
    return file.getvalue()


def tiff_of(*directories):
    """A TIFF of these (pixels, tags) in a chain, with nothing but what each is given."""
    data = bytearray(b"II*\0\0\0\0\0")
    link = 4
    for pixels, extra in directories:
        height, width, samples = np.atleast_3d(pixels).shape
        tags = {256: width, 257: height, 258: 8 * pixels.itemsize, 262: 2 if samples > 2 else 1}
        tags |= {273: len(data), 277: samples, 279: pixels.nbytes} | extra
        data += pixels.tobytes()
        data[link : link + 4] = struct.pack("<I", len(data))
        data += struct.pack("<H", len(tags))
        for tag, value in sorted(tags.items()):
            data += struct.pack("<HHII", tag, 4, 1, value)
        link = len(data)
        data += bytes(4)
    return bytes(data)


def jp2(pixels, **options):
    return bytes(imagecodecs.jpeg2k_encode(pixels, codecformat="jp2", **options))


def jp2_with_profile(pixels, profile):
    plain = jp2(pixels)
    header, colours = plain.index(b"jp2h") - 4, plain.index(b"colr") - 4
    box = struct.pack(">I4s3B", 11 + len(profile), b"colr", 2, 0, 0) + profile
    length = int.from_bytes(plain[header : header + 4]) + len(box) - 15
    return (
        plain[:header]
        + length.to_bytes(4)
        + plain[header + 4 : colours]
        + box
        + plain[colours + 15 :]
    )


def srgb_profile():
    return ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def in_profile(name, depth=8):
    return vips(card()).icc_transform(name, input_profile="srgb", depth=depth)
