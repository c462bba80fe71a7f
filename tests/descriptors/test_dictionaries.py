import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import softmax
from scipy.stats import norm

from benchmarks import vlfeat
from benchmarks.vlfeat import cosine
from borso.arrays import pack_arrays, read_arrays
from borso.descriptors import bovw, dictionary, fisher, presets
from borso.descriptors.contract import Preparation
from borso.descriptors.grid import Grid
from borso.descriptors.local import describe
from borso.errors import Conflict
from tests.pictures import PATTERNS, picture

GRID = Grid(area=192 * 144, bin_sizes=(4, 6), step=4)
PYRAMID = Grid(GRID.area, GRID.bin_sizes, GRID.step, pyramid=True)


@pytest.fixture(scope="module")
def sample():
    return dictionary.draw((picture(pattern, 1) for pattern in PATTERNS), "rgbsift", GRID, 500)


@pytest.fixture(scope="module")
def mixture(sample):
    return fisher.learn(sample, 8, components=24)


def points_of(described, axes):
    return np.vstack([np.hstack(values) for _, values in described]) @ axes


def prepared(name, pictures, tmp_path):
    return presets.prepare(name, Preparation(tmp_path, lambda n: pictures[:n], lambda *_: None))


def test_a_histogram_counts_each_patchs_nearest_word(sample):
    vocabulary = bovw.learn(sample, 32, components=24)
    described = list(describe(picture(), "rgbsift", PYRAMID))

    found = bovw.histogram(described, PYRAMID, vocabulary).reshape(8, 32)

    bottom = [(tile, values) for tile, values in described if tile.cell >= 6]
    for shares, tiles in ((found[0], described), (found[7], bottom)):
        nearest = cdist(points_of(tiles, vocabulary.axes), vocabulary.words).argmin(axis=1)
        assert np.allclose(shares, np.bincount(nearest, minlength=32) / len(nearest), atol=2e-3)


def test_intersection_sums_the_smaller_shares():
    histograms = np.array([[0.5, 0.5, 0], [0.1, 0.6, 0.3]], np.float32)

    assert np.allclose(bovw.intersections(histograms[:1], histograms), [[1, 0.6]])


def test_principal_axes_follow_the_widest_spread():
    points = np.random.default_rng(0).normal(size=(4000, 3)) * [1, 9, 3] + 50

    axes = dictionary.principal_axes(points.astype(np.float32), 2)

    assert np.abs(axes).argmax(axis=0).tolist() == [1, 2]


def test_the_fisher_vector_follows_its_definition(mixture):
    described = list(describe(picture(), "rgbsift", GRID))
    points = points_of(described, mixture.axes)[:, None].astype(float)
    deviations = np.sqrt(mixture.variances)
    densities = norm.logpdf(points, mixture.means, deviations).sum(axis=2)
    posteriors = softmax(densities + np.log(mixture.priors), axis=1)[..., None]
    scores = (points - mixture.means) / deviations
    gradients = np.stack([scores, (scores**2 - 1) / np.sqrt(2)])
    plain = ((posteriors * gradients).sum(axis=1) / np.sqrt(mixture.priors)[:, None]).ravel()

    found = fisher.fisher_vector(described, GRID, mixture)

    assert cosine(found, np.sign(plain) * np.sqrt(np.abs(plain))) > 0.9999
    assert np.isclose(np.linalg.norm(found), 1)


@pytest.mark.skipif(not vlfeat.INSTALLED, reason="libvl is not installed")
@pytest.mark.parametrize("pattern", PATTERNS)
def test_the_fisher_vector_agrees_with_vlfeat(mixture, pattern):
    described = list(describe(picture(pattern), "rgbsift", PYRAMID))

    whole = np.split(fisher.fisher_vector(described, PYRAMID, mixture), 8)[0]

    assert cosine(whole, vlfeat.fisher_encode(points_of(described, mixture.axes), mixture)) > 0.999


@pytest.mark.parametrize(("name", "dimension"), [("bovw-pyramid", 8 * 1024), ("fisher", 8192)])
def test_a_learnt_preset_finds_a_cropped_copy(name, dimension, tmp_path, monkeypatch):
    monkeypatch.setattr(dictionary, "SAMPLE_DESCRIPTORS", 6000)
    recipe = prepared(name, [picture(PATTERNS[i % 4], 10 + i) for i in range(8)], tmp_path)
    encoder = presets.load(recipe)

    pictures = [picture(pattern, 0) for pattern in PATTERNS]
    copies = [encoder.encode(pixels[5:, 7:]).vector for pixels in pictures]
    vectors = [encoder.encode(pixels).vector for pixels in pictures]
    blank = encoder.encode(np.zeros((1, 900, 3), np.uint8)).vector

    assert [np.argmax([cosine(copy, v) for v in vectors]) for copy in copies] == [0, 1, 2, 3]
    assert (blank.shape, blank.dtype) == ((dimension,), np.float16)
    assert np.isclose(np.linalg.norm(blank.astype(float)), 1, atol=0.01)


def test_the_same_sample_gives_the_same_bytes(sample, mixture):
    assert pack_arrays(vars(fisher.learn(sample, 8, 24))) == pack_arrays(vars(mixture))
    assert np.array_equal(read_arrays(pack_arrays(vars(mixture)))["means"], mixture.means)


@pytest.mark.parametrize("name", ["bovw", "fisher"])
def test_too_few_or_blank_images_are_refused_with_the_reason(name, tmp_path):
    with pytest.raises(Conflict, match=r"at least 5 .* has 0"):
        prepared(name, [], tmp_path)
    with pytest.raises(Conflict, match="too little detail"):
        prepared(name, [np.full((60, 60, 3), shade, np.uint8) for shade in range(5)], tmp_path)
