"""From a file's own samples to 8-bit sRGB or grey, on white."""

from functools import lru_cache

import numpy as np
import pyvips
from numpy.typing import NDArray

from borso.imaging.formats.page import PROFILE, field, from_array, with_profile

# Wide samples do not say what white is. It is the first of these that leaves little above it.
_WHITES = (1, 2**8 - 1, 2**16 - 1, 2**32 - 1)
_NOT_DEVICE_COLOUR = ("lab", "labs", "labq", "xyz")


def opaque(image: pyvips.Image) -> pyvips.Image:
    """8- or 16-bit grey, RGB or CMYK with no alpha: fit to be shrunk before `to_srgb`."""
    if image.interpretation in _NOT_DEVICE_COLOUR:
        image = image.colourspace("srgb").copy()
        image.remove(PROFILE)
    cmyk = image.interpretation == "cmyk"
    colours = 4 if cmyk else 3 if image.bands > 2 else 1
    if not is_plain(image):
        image = (image * (65535 / _white(image))).cast("ushort")
        image = image.copy(interpretation={1: "grey16", 3: "rgb16", 4: "cmyk"}[colours])
    if image.format == "ushort" and not _is_linear(field(image, PROFILE, b"")):
        # libvips shrinks bytes nearly three times as fast.
        image = image.cast("uchar", shift=True)
        image = image.copy(interpretation={1: "b-w", 3: "srgb", 4: "cmyk"}[colours])
    if image.bands == colours:
        return image
    full = 255 if image.format == "uchar" else 65535
    image = image.extract_band(0, n=colours + 1)
    return image.flatten(background=[0 if cmyk else full], max_alpha=full)


def is_plain(image: pyvips.Image) -> bool:
    """Whether `opaque` can stream it. Anything else is to be shrunk into memory first."""
    return image.format in ("uchar", "ushort")


def _white(image: pyvips.Image) -> float:
    brightest = image.max()
    return float(next((white for white in _WHITES if brightest <= 4 * white), brightest))


def to_srgb(image: pyvips.Image) -> pyvips.Image:
    """Apply the embedded profile. One that is damaged, or for other channels, is passed over."""
    profile = field(image, PROFILE)
    if profile and not is_srgb(profile):
        try:
            return image.icc_transform("srgb", embedded=True, depth=8)
        except pyvips.Error:
            pass
    if image.interpretation == "cmyk":
        return image.icc_transform("srgb", input_profile="cmyk", depth=8)
    return image if image.format == "uchar" else (image / 257 + 0.5).cast("uchar")


@lru_cache(maxsize=16)
def is_srgb(profile: bytes) -> bool:
    """Whether the profile leaves colours as they are, whatever it calls itself."""
    cube = (np.indices((6, 6, 6)).reshape(3, 6, 36).T * 51).astype(np.uint8)
    moved = _through(profile, cube) if profile[16:20] == b"RGB " else None
    return moved is not None and bool(np.abs(moved - cube).mean() < 0.5)


@lru_cache(maxsize=16)
def _is_linear(profile: bytes) -> bool:
    """Whether the profile stretches the shadows so far that 8 bits would show as bands."""
    bands = {b"RGB ": 3, b"GRAY": 1}.get(profile[16:20])
    shadow = _through(profile, np.full((2, 2, bands), 16, np.uint8)) if bands else None
    return shadow is not None and bool(shadow.max() > 40)


def _through(profile: bytes, samples: NDArray[np.uint8]) -> NDArray[np.int16] | None:
    try:
        moved = with_profile(from_array(samples), profile).icc_transform("srgb", embedded=True)
        return np.asarray(moved.numpy(), np.int16)
    except pyvips.Error:
        return None
