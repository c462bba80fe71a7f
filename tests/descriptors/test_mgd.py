from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from benchmarks import vlfeat
from benchmarks.vlfeat import cosine
from borso.descriptors.gaussian import Gaussian, embed, symmetric_kl
from borso.descriptors.grid import Grid
from borso.descriptors.local import describe
from borso.descriptors.mgd import Mgd
from borso.descriptors.presets import Recipe, load
from tests.pictures import PATTERNS, picture
from tests.shared_files import needs_shared

DIMENSIONS = {"mgd": 13_596, "mgd-sift": 8_384, "mgd-rgbsift": 25_152, "mgd-pyramid": 201_216}

AWKWARD = {
    "black": np.zeros((50, 70, 3), np.uint8),
    "white": np.full((50, 70, 3), 255, np.uint8),
    "one pixel": np.array([[[255, 0, 0]]], np.uint8),
    "grey": picture()[..., :1].repeat(3, axis=2),
    "ruled": np.tile(np.array([0, 0, 255, 255, 255, 255], np.uint8)[:, None, None], (30, 640, 3)),
    "a row": picture(width=1024)[:1],
    "a column": picture(height=1024)[:, :2],
}


def encode(pixels, name="mgd"):
    return load(Recipe(name)).encode(pixels)


@pytest.mark.parametrize("kind", AWKWARD)
@pytest.mark.parametrize("name", ["mgd", "mgd-pyramid"])
def test_awkward_pictures_give_finite_descriptors_that_match_themselves(name, kind):
    encoding = encode(AWKWARD[kind], name)
    other = encode(picture("dots", width=300, height=60), name)

    assert np.isfinite(encoding.vector).all()
    assert 0 < cosine(encoding.vector, other.vector) < 0.999
    own, far = symmetric_kl(encoding.detail, [encoding.detail, other.detail])
    assert own < 0.01
    assert 1 < far < np.inf


@pytest.mark.parametrize("name", DIMENSIONS)
def test_sizes(name):
    encoding = encode(picture(width=300, height=60), name)

    assert (encoding.vector.shape, encoding.vector.dtype) == ((DIMENSIONS[name],), np.float16)
    assert name == "mgd-pyramid" or encoding.vector.nbytes + len(encoding.detail) < 110_000


@pytest.mark.parametrize("name", ["mgd", "mgd-sift"])
def test_the_nearest_picture_has_the_same_pattern(name):
    encodings = [encode(picture(pattern, seed), name) for pattern in PATTERNS for seed in range(3)]

    for index, query in enumerate(encodings):
        by_cosine = np.argsort([-cosine(query.vector, other.vector) for other in encodings])
        by_divergence = symmetric_kl(query.detail, [other.detail for other in encodings]).argsort()
        assert by_cosine[0] == by_divergence[0] == index
        assert by_cosine[1] // 3 == by_divergence[1] // 3 == index // 3


@pytest.mark.parametrize(
    "change",
    [
        lambda pixels: pixels[:, ::-1],
        lambda pixels: cv2.resize(pixels, (1024, 768), interpolation=cv2.INTER_CUBIC),
        lambda pixels: cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)[..., None].repeat(3, axis=2),
    ],
    ids=["mirrored", "enlarged", "grey"],
)
def test_the_default_knows_a_changed_copy(change):
    originals = [picture("scribbles", seed, 256, 192) for seed in range(5)]
    vectors = [encode(pixels).vector for pixels in originals]

    for index, pixels in enumerate(originals):
        copy = encode(change(pixels)).vector
        assert np.argmax([cosine(copy, vector) for vector in vectors]) == index


def test_the_default_pools_mirror_images():
    leaning = picture("stripes", 1, 256, 192)
    leaning = cv2.warpAffine(leaning, np.array([[1, 0.7, -60], [0, 1, 0]]), (256, 192))

    mirrored = cosine(encode(leaning).vector, encode(leaning[:, ::-1]).vector)
    transposed = cosine(encode(leaning).vector, encode(leaning.swapaxes(0, 1)).vector)

    assert mirrored > 0.95 > transposed


def test_the_default_tells_blank_pictures_by_colour():
    red, darker_red, blue = (
        encode(np.full((9, 9, 3), colour, np.uint8)).vector
        for colour in ((200, 30, 30), (190, 30, 35), (30, 30, 200))
    )

    assert cosine(red, darker_red) > cosine(red, blue) + 0.1


def test_each_region_of_the_pyramid_is_the_gaussian_of_its_patches():
    grid, pixels = Grid(area=192 * 144, bin_sizes=(6,)), picture()
    described = list(describe(pixels, "rgbsift", grid))
    values = np.concatenate([values for _, values in described], axis=1)
    y, x = np.meshgrid(np.arange(9, 135, 3) / 144, np.arange(9, 183, 3) / 192, indexing="ij")
    masks = [y >= 0, *(2 * (y >= 0.5) + (x >= 0.5) == i for i in range(4))]
    masks += [(3 * y).astype(int) == i for i in range(3)]

    encoding = Mgd("rgbsift", Grid(grid.area, (6,), pyramid=True)).encode(pixels)

    expected = [channel[mask.ravel()] for mask in masks for channel in values]
    for found, points in zip(encoding.vector.reshape(24, -1), expected, strict=True):
        gaussian = Gaussian(points.mean(axis=0), np.cov(points.T) + 1e-4 * np.eye(128))
        assert cosine(found, embed(gaussian)) > 0.9999
    assert encoding.detail == Mgd("rgbsift", grid).encode(pixels).detail


def test_threads_do_not_disturb_each_other():
    pictures = [picture(pattern, seed) for pattern in PATTERNS for seed in range(3)]
    alone = [encode(pixels).vector for pixels in pictures]

    with ThreadPoolExecutor(4) as pool:
        together = [encoding.vector for encoding in pool.map(encode, pictures)]

    assert np.array_equal(alone, together)


@needs_shared
@pytest.mark.skipif(not vlfeat.INSTALLED, reason="libvl is not installed")
def test_the_papers_presets_agree_with_vlfeat():
    reference = vlfeat.reference()
    monument, museum_object = vlfeat.photographs(2)
    pictures = [monument[:301], museum_object[:360], AWKWARD["ruled"]]
    for pixels in pictures:
        expected = reference.mgd(pixels, pyramid=True)
        assert cosine(encode(pixels, "mgd-pyramid").vector, expected) > 0.9999
        assert cosine(encode(pixels, "mgd-rgbsift").vector, expected[:25_152]) > 0.9999

    first, *others = ([reference.gaussian(d) for d in reference.phow(p)[1]] for p in pictures)
    query, *details = (encode(pixels, "mgd-rgbsift").detail for pixels in pictures)
    expected = [sum(map(reference.symmetric_kl, first, other)) for other in others]
    assert symmetric_kl(query, details) == pytest.approx(expected, rel=0.01)
