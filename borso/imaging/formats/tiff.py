"""TIFF, read from the smallest level of a pyramid that has enough pixels."""

from contextlib import suppress

import pyvips

from borso.imaging.formats.page import PROFILE, Page, crop, field, from_array, load, with_profile
from borso.imaging.formats.tiff_layout import Directory, TiffPage
from borso.imaging.source import Box, Source, read_bytes

_MIN_IS_WHITE, _CMYK = 0, 5
_NOT_ALPHA = 0


def open_tiff(source: Source, page: TiffPage) -> Page:
    full = page.full
    size = (full.width, full.height)
    if full.needs_pillow:
        from borso.imaging.formats.fallback import open_with_pillow

        return open_with_pillow(source, "TIFF", full.index)

    def read(box: Box, shrink: float) -> pyvips.Image:
        if not full.streams:
            return crop(_without_masks(_decode_whole(source, full), full), box, size)
        enough = [level for level in page.levels if (level.width + 1) * shrink >= full.width]
        level = min(enough, key=lambda level: level.width, default=full)
        image = _load(source, level)
        if level is not full and not field(image, PROFILE):
            image = with_profile(image, field(_load(source, full), PROFILE))
        return crop(_without_masks(image, full), box, size)

    return Page(*size, read, full.orientation, full.streams)


def _load(source: Source, image: Directory) -> pyvips.Image:
    # Without `unlimited`, libtiff refuses masters with large strips or Photoshop layers.
    access = "random" if image.tile_width else "sequential"
    return load(
        "tiffload", source, page=image.index, subifd=image.child, unlimited=True, access=access
    )


def _decode_whole(source: Source, image: Directory) -> pyvips.Image:
    import imagecodecs

    from borso.imaging.formats.fallback import open_header

    profile = None
    with suppress(OSError), open_header(source, "TIFF", image.index) as header:
        profile = header.info.get("icc_profile")
    samples = imagecodecs.tiff_decode(read_bytes(source), index=image.index)
    if image.in_planes:
        samples = samples.transpose(1, 2, 0)
    if samples.dtype.kind == "u":
        samples <<= 8 * samples.itemsize - image.bits
    if image.photometric == _MIN_IS_WHITE:
        samples = ~samples
    return with_profile(from_array(samples, cmyk=image.photometric == _CMYK), profile)


def _without_masks(image: pyvips.Image, directory: Directory) -> pyvips.Image:
    """Drop extra channels that are not transparency, such as Photoshop's saved selections."""
    colours = 4 if directory.photometric == _CMYK else 3 if image.bands > 2 else 1
    if directory.extra_samples == _NOT_ALPHA and image.bands > colours:
        return image.extract_band(0, n=colours)
    return image
