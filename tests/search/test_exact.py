import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from borso.search.exact import best, products, similarities, unit, widen
from borso.search.sampling import varied_sample
from tests.vectors import brute_force, clustered

seeded = settings(derandomize=True, deadline=None, max_examples=40)


def test_every_finite_float16_widens_as_numpy_widens_it():
    every = np.arange(2**16, dtype=np.uint16).view(np.float16)
    finite = every[np.isfinite(every)]
    assert widen(finite).tobytes() == finite.astype(np.float32).tobytes()


@seeded
@given(st.integers(1, 5), st.integers(1, 5000), st.sampled_from([1e-4, 1, 300]))
def test_scores_agree_with_float64(count, dimension, scale):
    rng = np.random.default_rng(dimension)
    rows = (scale * rng.uniform(0.1, 1, (count + 1, dimension))).astype(np.float16)
    rows, query = rows[1:], rows[0]
    assert products(rows, query) == pytest.approx(rows.astype(float) @ query, rel=1e-5)
    for metric in ("cosine", "l2"):
        expected = brute_force(rows, query, metric)
        assert similarities(rows, query, metric) == pytest.approx(expected, rel=1e-5)


def test_a_copy_is_at_distance_zero_and_zeros_resemble_nothing():
    rows = np.stack([clustered(1)[0][0], np.zeros(400, np.float16)])
    assert similarities(rows, rows[0], "l2")[0] == 0
    assert similarities(rows, rows[0], "cosine") == pytest.approx([1, 0])
    assert not unit(rows)[1].any()


def test_a_query_of_another_dimension_is_refused_before_memory_is_read():
    with pytest.raises(ValueError, match="do not fit"):
        products(np.ones((2, 3), np.float16), np.ones(4))


@seeded
@given(st.lists(st.integers(0, 4)), st.integers(0, 12))
def test_the_best_are_a_prefix_of_a_stable_sort(scores, count):
    expected = sorted(range(len(scores)), key=lambda position: -scores[position])
    assert best(np.array(scores), count).tolist() == expected[:count]


def test_a_varied_sample_reaches_rare_looks():
    rows, labels = clustered(8000, 64, noise=0.02)
    rare = (labels == 0) | (np.arange(8000) < 32)  # a thousand of one look, four of each other
    assert set(labels[rare][varied_sample(rows[rare], 16)]) == set(range(8))


@pytest.mark.parametrize(("size", "count"), [(0, 3), (1, 3), (7, 0), (7, 7), (7, 100), (601, 601)])
def test_a_varied_sample_never_repeats_a_row_even_among_copies(size, count):
    chosen = varied_sample(np.ones((size, 5), np.float16), count)
    assert len(set(chosen)) == len(chosen) == min(size, count)
