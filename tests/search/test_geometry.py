import io
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from borso.descriptors import presets
from borso.descriptors.contract import Preparation
from borso.descriptors.keypoints import unpack_points
from borso.errors import Damaged
from borso.search import geometry, keypoint_index
from borso.search.geometry import verify
from borso.search.keypoint_index import KeypointIndex
from borso.search.overlap import carry, visible
from tests.photographs import on_a_wall, watermarked, work

SLANTED = [(130, 60), (400, 110), (410, 300), (120, 350)]


@pytest.fixture(scope="module")
def encoder():
    return presets.load(presets.prepare("keypoints", Preparation(Path(), None, lambda *r: None)))


@pytest.fixture(scope="module")
def index(encoder):
    made = KeypointIndex.empty(encoder.vocabulary)
    made.add({10 + seed: unpack_points(encoder.encode(work(seed)).detail) for seed in range(8)})
    return made


def candidates(index, encoder, pixels, allowed=range(10, 18)):
    query = encoder.detect(pixels)
    found = index.candidates(query.points, encoder.mirror(query).points, np.array(allowed))
    return [(each.picture_id, each.mirrored) for each in found]


def test_a_slanted_photograph_is_located_on_both_sides(encoder):
    overlap = verify(encoder.detect(on_a_wall(work(0), SLANTED)), encoder.detect(work(0)))
    assert overlap.inliers > 50
    assert overlap.in_image == pytest.approx((0, 0, 1, 1), abs=0.001)
    assert overlap.in_query == pytest.approx((120 / 520, 60 / 400, 410 / 520, 350 / 400), abs=0.01)


def test_an_enlarged_detail_on_its_side_is_located(encoder):
    detail = np.rot90(cv2.resize(work(0)[120:200, 32:128], None, fx=3, fy=3)).copy()
    overlap = verify(encoder.detect(detail), encoder.detect(work(0)))
    assert overlap.in_image == pytest.approx((0.1, 0.5, 0.4, 200 / 240), abs=0.01)


def test_a_work_a_third_hidden_still_matches(encoder):
    photograph = on_a_wall(work(0), SLANTED)
    photograph[:, 220:310] = work(5, 90, 400)
    assert verify(encoder.detect(photograph), encoder.detect(work(0)))


def test_other_works_in_the_same_manner_do_not_match(encoder):
    query = encoder.detect(work(0))
    assert [verify(query, encoder.detect(work(seed))) for seed in range(1, 6)] == [None] * 5


def ruled(pixels):
    pixels = pixels // 3 + 150
    pixels[::8] = pixels[1::8] = 0
    return watermarked(pixels)


@pytest.mark.parametrize("mark", [watermarked, ruled])
def test_a_shared_watermark_or_ruling_is_no_match(encoder, monkeypatch, mark):
    pair = [encoder.detect(mark(work(seed))) for seed in (0, 1)]
    assert verify(*pair) is None
    monkeypatch.setattr(geometry, "_LEAST_AGREEMENT", -1)
    assert verify(*pair).inliers > 30


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.integers(0, 10**6))
def test_the_visible_polygon_is_what_lands_on_the_target_even_past_the_horizon(seed):
    rng = np.random.default_rng(seed)
    homography = np.eye(3) + rng.normal(0, [[0.4, 0.4, 60], [0.4, 0.4, 60], [0.005, 0.005, 0]])
    polygon = visible(homography, (400, 300), (200, 250)).astype(np.float32)
    xy = rng.uniform((-200, -150), (200, 150), (200, 2))
    lands = (np.abs(carry(homography, xy)) < (100, 125)).all(axis=1)
    lands &= xy @ homography[2, :2] + homography[2, 2] > 0
    inside = [len(polygon) and cv2.pointPolygonTest(polygon, p, False) > 0 for p in xy.tolist()]
    assert inside == lands.tolist()


def test_votes_put_the_work_first_and_know_a_mirror_image(index, encoder):
    photograph = on_a_wall(work(3), SLANTED)
    assert candidates(index, encoder, photograph)[0] == (13, False)
    assert candidates(index, encoder, photograph[:, ::-1].copy())[0] == (13, True)


def test_only_allowed_pictures_get_votes(index, encoder):
    assert {picture for picture, _ in candidates(index, encoder, work(7), [11, 12])} == {11, 12}
    assert candidates(index, encoder, work(7), [99]) == []


def test_an_allowed_picture_is_not_crowded_out_by_forbidden_copies(encoder):
    crowded = KeypointIndex.empty(encoder.vocabulary)
    crowded.add(dict.fromkeys(range(100), unpack_points(encoder.encode(work(0)).detail)))
    crowded.add({100: unpack_points(encoder.encode(on_a_wall(work(0), SLANTED)).detail)})
    assert candidates(crowded, encoder, work(0), [100])[0] == (100, False)


def test_the_rare_words_alone_find_the_work(index, encoder, monkeypatch):
    monkeypatch.setattr(keypoint_index, "_MOST_COMPARISONS", 100)
    assert candidates(index, encoder, work(3))[0] == (13, False)
    monkeypatch.setattr(keypoint_index, "_MOST_COMPARISONS", 0)
    assert candidates(index, encoder, work(3)) == []


def test_a_saved_index_answers_alike_and_a_damaged_one_is_refused(index, encoder):
    file = io.BytesIO()
    index.write(file)
    saved = file.getvalue()
    read = KeypointIndex.read(io.BytesIO(saved))
    assert candidates(read, encoder, work(2)) == candidates(index, encoder, work(2))
    method = saved.rindex(b"PK\x01\x02") + 10  # of compression, in the ZIP's directory
    mislabelled = saved[:method] + b"\x0c" + saved[method + 1 :]
    for damaged in (b"", saved[:-500], saved[:-5000] + bytes(100) + saved[-4900:], mislabelled):
        with pytest.raises(Damaged):
            KeypointIndex.read(io.BytesIO(damaged))
