import cv2
import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from borso.descriptors.grid import Grid
from borso.descriptors.sift import dense_sift
from tests.pictures import PATTERNS, picture


def plain_histograms(plane, size, first, step):
    """Each patch's 128 values before normalising, straight from the definition."""
    taps = (2 * int(np.ceil(4 * size / 6)) + 1,) * 2
    smooth = cv2.GaussianBlur(plane, taps, size / 6, borderType=cv2.BORDER_REPLICATE)
    down, across = np.gradient(smooth.astype(float))
    rise, run = np.abs(down) + 2**-23, np.abs(across)
    ratio = (run - rise) / (run + rise)
    angle = np.pi / 4 + 0.1821 * ratio**3 - 0.9675 * ratio
    angle = np.where(across < 0, np.pi - angle, angle) * np.where(down < 0, -1, 1)
    nearness = 1 - np.abs((angle[..., None] * 4 / np.pi - np.arange(8) + 4) % 8 - 4)
    length = np.hypot(down, across)
    orientations = nearness.clip(0) * np.where(length < 1e-4, 0, length)[..., None]

    offsets = np.arange(1 - size, size) / size
    triangle = 1 - np.abs(offsets)
    bins = cv2.sepFilter2D(orientations, -1, triangle, triangle, borderType=cv2.BORDER_REPLICATE)
    patches = sliding_window_view(bins, (3 * size + 1,) * 2, (0, 1))
    patches = patches[first::step, first::step, :, ::size, ::size].transpose(0, 1, 3, 4, 2)
    window = np.exp(-0.5 * ((offsets - np.arange(-1.5, 2)[:, None]) / 1.5) ** 2).mean(axis=1)
    return (patches * np.outer(window, window)[..., None]).reshape(-1, 128)


def unit(values):
    return values / (np.linalg.norm(values, axis=-1, keepdims=True) + 1e-12)


def all_of(planes, grid):
    return np.concatenate([values for _, values in dense_sift(planes, grid)], axis=1)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    pattern=st.sampled_from(PATTERNS),
    width=st.integers(40, 150),
    height=st.integers(40, 150),
    sizes=st.lists(st.integers(2, 12), min_size=1, max_size=3, unique=True),
    step=st.integers(1, 7),
)
@example(pattern="checks", width=1300, height=50, sizes=[2, 12], step=1)
def test_descriptors_follow_the_definition(pattern, width, height, sizes, step):
    planes = cv2.split(picture(pattern, 0, width, height) / np.float32(255))
    expected, contrast = [], []
    for size in sizes:
        first = 3 * (max(sizes) - size) // 2
        raw = np.stack([plain_histograms(plane, size, first, step) for plane in planes])
        expected.append(unit(np.minimum(unit(raw), 0.2)))
        contrast.append(raw.sum(axis=2).mean(axis=0) / (3 * size + 1) ** 2)
    expected, contrast = np.concatenate(expected, axis=1), np.concatenate(contrast)

    found = all_of(planes, Grid(bin_sizes=tuple(sizes), step=step))

    assert found.shape == expected.shape
    assert np.abs(found - expected)[:, contrast > 0.00501].max(initial=0) < 2e-3
    assert not found[:, contrast < 0.00499].any()


def test_a_flat_channel_stays_exactly_zero_below_a_busy_area():
    busy = picture("checks")[..., 0] / np.float32(255)
    saturated = np.ones_like(busy)
    saturated[:40] = busy[:40]

    last_rows = all_of([busy, saturated], Grid(bin_sizes=(6,)))[:, -500:]

    assert np.allclose(np.linalg.norm(last_rows[0], axis=1), 1, atol=1e-5)
    assert not last_rows[1].any()


def test_the_steepest_slopes_do_not_overflow():
    ramp = np.tile(np.arange(80, dtype=np.float32) * 50, (80, 1))

    descriptors = all_of([ramp], Grid())[0].reshape(-1, 8)

    assert descriptors.min() > -1e-5
    assert (descriptors.argmax(axis=1) == 0).all()
