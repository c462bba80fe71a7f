from pathlib import Path

import numpy as np
import pytest

from borso.descriptors import presets
from borso.descriptors.contract import Preparation
from borso.descriptors.keypoints import MOST, Keypoints
from tests.photographs import work


@pytest.fixture(scope="module")
def encoder():
    return presets.load(presets.prepare("keypoints", Preparation(Path(), None, lambda *r: None)))


def test_mirroring_keypoints_equals_detecting_in_the_mirrored_picture(encoder):
    pixels = work(0, 321, 241)
    derived = encoder.mirror(encoder.detect(pixels)).points
    detected = encoder.detect(pixels[:, ::-1].copy()).points
    looks = derived["look"].astype(float), detected["look"].astype(float)
    distances = np.linalg.norm(looks[0][:, None] - looks[1], axis=2)
    twins = detected[distances.argmin(axis=1)]
    assert np.median(distances.min(axis=1)) < 0.25 * np.median(distances)
    assert np.median(np.abs(twins["xy"] - derived["xy"])) < 0.3
    assert np.median(np.abs((twins["angle"] - derived["angle"]).view(np.int8))) <= 2


def test_a_faint_part_keeps_keypoints_beside_a_bold_one(encoder):
    pixels = work(0, 480, 340)
    pixels[:, :240] = pixels[:, :240] // 6 + 20
    points = encoder.detect(pixels).points
    assert len(points) == MOST
    assert (points["xy"][:, 0] < -10).mean() > 0.15


def test_a_large_picture_is_stored_in_a_bounded_size(encoder):
    encoding = encoder.encode(work(0, 1024, 768))
    stored = Keypoints.unpack(encoding.detail)
    assert (len(encoding.vector), len(stored.points)) == (0, MOST)
    assert (stored.size, stored.sketch.shape) == ((476, 357), (178, 238))
    assert len(encoding.detail) < 75_000


@pytest.mark.parametrize("shape", [(1, 1), (1, 1024), (1024, 2), (300, 300)])
def test_a_blank_picture_of_any_shape_has_no_keypoints(encoder, shape):
    stored = Keypoints.unpack(encoder.encode(np.full((*shape, 3), 200, np.uint8)).detail)
    assert len(stored.points) == len(encoder.mirror(stored).points) == 0
