import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from borso.concepts import examples as examples_module
from borso.concepts.examples import Examples, centred_units
from borso.concepts.sgd import solve, visiting_order
from borso.concepts.spool import Spool


def the_papers_update(vectors, targets, lambda_, epochs, seed):
    """One SVM, one example at a time, in float64. Returns the means of w and b."""
    x = vectors.astype(np.float64)
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    x -= x.mean(axis=0)
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    w, b, t, history = np.zeros(x.shape[1]), 0.0, 0, []
    for order in visiting_order(np.arange(len(x)), epochs, seed):
        for i in order:
            t += 1
            step, y, weight = 1 / (1 + lambda_ * t), np.sign(targets[i]), abs(targets[i])
            inside_the_margin = y * (w @ x[i] + b) < 1
            w = (1 - lambda_ * step) * w
            if inside_the_margin:
                w = w + step * weight * y * x[i]
                b = b + step * weight * y
            history.append([*w, b])
    return np.mean(history, axis=0)


def problem(seed, count, dimension, columns, weights=(1,)):
    rng = np.random.default_rng(seed)
    vectors = rng.normal(0.5, 1, (count, dimension)).astype(np.float16)
    labels = np.sign(rng.normal(size=(count, columns)) + vectors[:, :1] - 0.5)
    return vectors, (labels * rng.choice(weights, labels.shape)).astype(np.float32)


@pytest.mark.parametrize("with_gram", [False, True])
@settings(max_examples=15, derandomize=True, deadline=None)
@given(
    seed=st.integers(0, 999),
    count=st.integers(3, 110),
    dimension=st.sampled_from([5, 64, 1100]),
    columns=st.sampled_from([1, 5, 34]),
    weights=st.sampled_from([(1,), (0.1, 1, 3)]),
    epochs=st.integers(1, 3),
)
def test_weights_equal_a_literal_transcription_of_the_paper(
    with_gram, seed, count, dimension, columns, weights, epochs
):
    vectors, targets = problem(seed, count, dimension, columns, weights)
    lambdas = np.resize([1e-1, 1e-3, 1e-4, 1e-5, 1e-7], columns)
    examples = Examples(vectors)
    if with_gram:
        examples.keep_gram()
    solution = solve(examples, targets, lambdas, epochs=epochs, seed=seed)
    found = np.column_stack([examples.combine(solution.coefficients), solution.biases])
    for column, lambda_ in enumerate(lambdas):
        expected = the_papers_update(vectors, targets[:, column], lambda_, epochs, seed)
        np.testing.assert_allclose(found[column], expected, atol=2e-5)


@pytest.mark.parametrize("with_gram", [False, True])
def test_small_chunks_from_a_file_give_the_same_scores(tmp_path, monkeypatch, with_gram):
    vectors, targets = problem(1, 90, 40, 3)
    whole = Examples(vectors)
    expected = whole.products(solve(whole, targets, 1e-4).coefficients)
    monkeypatch.setattr(examples_module, "CHUNK_BYTES", 4 * 40 * 4)
    with (tmp_path / "vectors").open("w+b") as file:
        spool = Spool(file)
        spool.append(vectors[:50])
        spool.append(vectors[50:])
        chunked = Examples(spool)
        if with_gram:
            chunked.keep_gram()
        found = chunked.products(solve(chunked, targets, 1e-4).coefficients)
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_the_seed_fixes_the_result():
    vectors, targets = problem(2, 60, 20, 2)
    first, again, other = (
        solve(Examples(vectors), targets, 1e-4, seed=seed).coefficients for seed in (1, 1, 2)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_target_of_zero_gives_an_example_no_part():
    vectors, targets = problem(3, 60, 20, 2)
    targets[:30, 0] = 0
    coefficients = solve(Examples(vectors), targets, 1e-4).coefficients
    assert not coefficients[0, :30].any()
    assert coefficients[1, :30].any()


def test_a_vector_at_the_centre_becomes_zeros():
    units = centred_units(np.array([[3, 0], [0, 5]], np.float16), np.array([1, 0], np.float32))
    np.testing.assert_allclose(units, [[0, 0], [-(0.5**0.5), 0.5**0.5]], atol=1e-6)
