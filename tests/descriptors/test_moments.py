import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from borso.descriptors.moments import Moments


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    counts=st.lists(st.integers(2, 700), min_size=1, max_size=3),
    dimension=st.sampled_from([1, 9, 16, 45, 128]),
)
def test_batches_of_any_size_give_numpys_mean_and_covariance(counts, dimension):
    values = np.random.default_rng(0).uniform(-1, 1, (2, sum(counts), dimension)).astype(np.float32)
    moments = Moments(1, 2, dimension)
    for batch in np.split(values, np.cumsum(counts)[:-1], axis=1):
        moments.add(batch)

    for gaussian, channel in zip(moments.gaussians(ridge=0.5), values, strict=True):
        expected = np.cov(channel, rowvar=False) + 0.5 * np.eye(dimension)
        assert np.allclose(gaussian.mean, channel.mean(axis=0), atol=3e-4)
        assert np.allclose(gaussian.covariance, expected, atol=1e-3)


def test_weights_and_fading_weigh_descriptors():
    values = np.array([[[1.0], [0.5], [-1.0]]], np.float32)
    moments = Moments(1, 1, 1)
    moments.add(values[:, :1])
    moments.fade(0.5)
    moments.add(values, weights=np.array([0.25, 1, 0], np.float32))

    assert np.isclose(moments.gaussians(ridge=0)[0].mean[0], (0.5 + 0.25 + 0.5) / 1.75)


def test_extreme_equal_values_neither_overflow_nor_leave_any_variance():
    moments = Moments(1, 1, 32)
    moments.add(np.tile(np.array([1, -1], np.float32), (1, 5001, 16)))

    (gaussian,) = moments.gaussians(ridge=0)

    assert gaussian.mean.tolist() == [1, -1] * 16
    assert not gaussian.covariance.any()
