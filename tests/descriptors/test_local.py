import numpy as np
import pytest

from benchmarks.vlfeat import cosine
from borso.descriptors import bovw, dictionary
from borso.descriptors.gaussian import symmetric_kl
from borso.descriptors.grid import Grid
from borso.descriptors.local import LOCAL_DESCRIPTORS, describe
from borso.descriptors.mgd import Mgd
from borso.errors import InvalidInput
from tests.pictures import picture

GRID = Grid(area=192 * 144, bin_sizes=(4, 6), step=5)


def values_of(pixels, local):
    return np.concatenate([values for _, values in describe(pixels, local, GRID)], axis=1)


@pytest.mark.parametrize("local", LOCAL_DESCRIPTORS)
def test_each_serves_the_mgd_and_the_bag_of_words(local):
    original = picture("scribbles")
    pictures = [original, np.roll(original, 10, axis=1), picture("checks"), np.zeros_like(original)]
    vocabulary = bovw.learn(dictionary.draw(pictures, local, GRID, 200), 16)

    query, *others = (Mgd(local, GRID).encode(pixels) for pixels in pictures)
    shares = np.stack(
        [bovw.histogram(describe(p, local, GRID), GRID, vocabulary) for p in pictures]
    )

    assert np.argmax([cosine(query.vector, other.vector) for other in others]) == 0
    assert symmetric_kl(query.detail, [other.detail for other in others]).argmin() == 0
    assert bovw.intersections(shares[:1], shares[1:]).argmax() == 0
    assert np.abs(values_of(original, local)).max() <= 1


def test_colour_descriptors_of_one_colour():
    pixels = np.full((144, 192, 3), (255, 128, 0), np.uint8)
    green = 128 / 255

    histogram, transformed, moments = (
        values_of(pixels, local)[0]
        for local in ("rgb-histogram", "transformed-histogram", "colour-moments")
    )

    assert np.allclose(histogram, np.isin(np.arange(45), [14, 15 + 7, 30]))
    assert np.allclose(transformed, np.isin(np.arange(45), [7, 15 + 7, 30 + 7]))
    assert np.allclose(moments, [1, green, 0, 1, green, 0, green**2, 0, 0] + [0] * 18, atol=1e-5)


def test_first_moments_point_to_the_brighter_side():
    brighter_right = np.tile(np.arange(192, dtype=np.uint8)[:, None], (144, 1, 3))

    _, by_x, by_y = np.split(values_of(brighter_right, "colour-moments")[0], 3, axis=1)

    assert by_x.min() > 0
    assert np.abs(by_y).max() < 1e-6


@pytest.mark.parametrize(
    ("local", "blind"),
    [
        ("rgbsift", []),
        ("rgsift", [0, 1]),
        ("hsvsift", [0, 1]),
        ("opponent-sift", [1, 2]),
        ("c-sift", [1, 2]),
    ],
)
def test_which_channels_ignore_a_grey_pattern(local, blind):
    grey = picture("checks")[..., :1].clip(100).repeat(3, axis=2)
    if local == "rgsift":
        grey[..., :2] = 0  # then shading changes neither share, even in the dark

    assert np.flatnonzero(~values_of(grey, local).any(axis=(1, 2))).tolist() == blind


def test_an_unknown_name_lists_the_choices():
    with pytest.raises(InvalidInput, match=r"'surf'.*opponent-sift"):
        describe(picture(), "surf", GRID)
