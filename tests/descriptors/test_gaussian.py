import numpy as np
import pytest
import scipy.linalg
from hypothesis import given, settings
from hypothesis import strategies as st

from borso.descriptors.gaussian import Gaussian, embed, pack, symmetric_kl


def random_gaussian(random, size):
    """With the wide spectrum of a ruled page's."""
    axes = np.linalg.qr(random.normal(size=(size, size)))[0]
    variances = 10 ** random.uniform(-5, -1, size)
    return Gaussian(random.uniform(0, 0.2, size), (axes * variances) @ axes.T)


def divergence(a, b):
    shift, first, second = a.mean - b.mean, np.linalg.inv(a.covariance), np.linalg.inv(b.covariance)
    traces = np.trace(first @ b.covariance + second @ a.covariance) - 2 * len(shift)
    return (shift @ (first + second) @ shift + traces) / 2


def test_the_vector_is_the_rooted_mean_and_matrix_logarithm():
    covariance = np.array([[2.0, -0.6], [-0.6, 0.5]])
    log = scipy.linalg.logm(covariance)

    vector = embed(Gaussian(np.array([0.25, -4.0]), covariance))

    assert np.allclose(
        vector * np.abs(vector), [0.25, -4, log[0, 0], log[0, 1] * 2**0.5, log[1, 1]]
    )


@settings(derandomize=True, deadline=None, max_examples=30)
@given(sizes=st.lists(st.integers(1, 130), min_size=1, max_size=3), seed=st.integers(0, 99))
def test_stored_gaussians_give_the_papers_divergence(sizes, seed):
    random = np.random.default_rng(seed)
    pictures = [[random_gaussian(random, size) for size in sizes] for _ in range(3)]
    details = [pack(gaussians) for gaussians in pictures]

    found = symmetric_kl(details[0], details)

    expected = [sum(map(divergence, pictures[0], other)) for other in pictures]
    assert found == pytest.approx(expected, rel=0.01, abs=0.005)
    assert symmetric_kl(details[2], details[:1])[0] == pytest.approx(found[2], rel=1e-6)


def test_divergence_of_two_numbers_worked_by_hand():
    a, b = Gaussian(np.zeros(1), np.eye(1)), Gaussian(np.full(1, 2.0), np.eye(1) * 4)

    assert symmetric_kl(pack([a]), [pack([b])])[0] == (4 * 1.25 + 4 + 0.25 - 2) / 2
    assert symmetric_kl(pack([a]), []).shape == (0,)


def test_cut_or_foreign_bytes_are_refused():
    random = np.random.default_rng(0)
    small, large = random_gaussian(random, 3), random_gaussian(random, 5)
    detail = pack([small, large])

    for other in (detail[:-2], b"", pack([large, small])):
        with pytest.raises(ValueError, match="one descriptor"):
            symmetric_kl(detail, [detail, other])
