"""The protocols and statistics, against values worked out by hand or by other libraries."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import t as student
from sklearn.metrics import average_precision_score

from borso.descriptors.gaussian import Gaussian, pack, symmetric_kl
from borso.evaluation import diversity, retrieval, scoring, tagging
from borso.evaluation.dataset import Dataset, Item
from borso.evaluation.describer import Encoded
from borso.evaluation.methods import Method
from borso.evaluation.plots import round_ticks
from tests.vectors import brute_force, clustered


def dataset_of(labels, records=None, contents=None):
    every = frozenset(map(str, labels))
    items = [
        Item(
            str(at),
            Path(str(at)),
            (str(label),),
            every,
            record=records and records[at],
            content=contents[at] if contents else str(at),
        )
        for at, label in enumerate(labels)
    ]
    return Dataset("made", items)


@pytest.mark.parametrize("metric", ["cosine", "l2"])
def test_retrieval_is_scikit_learns_average_precision_without_the_query(metric):
    rows, labels = clustered(60, 40, clusters=4, noise=2)
    dataset = dataset_of(labels)
    averages, fifths = [], []
    for at, row in enumerate(rows):
        scores = np.delete(brute_force(rows, row, metric), at)
        truth = np.delete(labels == labels[at], at)
        averages.append(average_precision_score(truth, scores))
        fifths.append(truth[np.argsort(-scores)[:5]].mean())
    encoded = Encoded(Method("mgd"), rows, [])
    found = retrieval.retrieve(dataset, retrieval.Relevance.of(dataset), encoded, metric)
    assert found.mean_average_precision == pytest.approx(np.mean(averages), abs=1e-4)
    assert found.precision_at[5] == pytest.approx(np.mean(fifths))


def test_views_of_a_record_do_not_find_each_other():
    relevance = retrieval.Relevance.of(dataset_of("aaabb", records=["x", "x", "y", "z", "z"]))
    assert relevance.queries.tolist() == [0, 1, 2]
    assert relevance.relevant[0].tolist() == [False, False, True, False, False]
    assert not relevance.judged[0, 1]


def test_divergences_computed_once_a_pair_equal_direct_ones():
    rng = np.random.default_rng(0)
    clouds = rng.normal(size=(6, 8, 40))
    details = [pack([Gaussian(cloud.mean(axis=1), np.cov(cloud))]) for cloud in clouds]
    queries, everything = np.array([1, 3, 4]), np.arange(6)
    encoded = Encoded(Method("mgd"), np.empty((6, 0)), details)
    found = scoring.closeness(encoded, "skl", queries, everything, everything)
    expected = -np.array([symmetric_kl(details[query], details) for query in queries])
    expected[np.arange(3), queries] = -np.inf
    np.testing.assert_allclose(found, expected, rtol=1e-4)


def test_intersection_is_of_the_shares_and_not_of_their_stored_roots():
    roots = np.sqrt([[0.5, 0.5, 0], [0.25, 0.25, 0.5]]).astype(np.float16)
    both = np.arange(2)
    found = scoring.closeness(Encoded(Method("bovw"), roots, []), "intersection", both, both, both)
    assert found[0, 1] == pytest.approx(0.5, abs=1e-3)


def test_index_recall_falls_with_a_short_shortlist(monkeypatch):
    encoded = Encoded(Method("mgd"), clustered(150, 40)[0], [])
    assert retrieval.index_recall(encoded).recall == 1
    monkeypatch.setattr(retrieval.shortlists, "shortlist_size", lambda *_: 4)
    assert retrieval.index_recall(encoded).recall == pytest.approx(0.4)


def test_tagging_learns_real_labels_and_not_shuffled_ones():
    rows, labels = clustered(160, 60, clusters=4, noise=0.5)
    encoded = Encoded(Method("bovw"), rows, [])
    real = tagging.tag(tagging.Split.of(dataset_of(labels)), encoded)
    shuffled = dataset_of(np.random.default_rng(0).permutation(labels))
    assert [result.classifier for result in real] == ["SGD", "RBF SVM"]
    assert min(result.mean_average_precision for result in real) > 0.95
    for result in tagging.tag(tagging.Split.of(shuffled), encoded):
        assert result.mean_average_precision < 0.45


def test_copies_stay_on_one_side_of_the_split():
    dataset = dataset_of(np.arange(60) // 30, contents=[str(at // 2) for at in range(60)])
    assert dataset.held_out.sum() == 20
    assert (dataset.held_out[::2] == dataset.held_out[1::2]).all()


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.integers(0, 4), min_size=2, max_size=80), st.integers(2, 80))
def test_thinning_keeps_each_labels_share(labels, most):
    kept = [int(item.concepts[0]) for item in dataset_of(labels).thinned(most).items]
    assert len(kept) == min(most, len(labels))
    for label in set(labels):
        assert abs(kept.count(label) - labels.count(label) * len(kept) / len(labels)) <= 1 + 1e-9


def test_semantic_diversity_counts_images_that_are_in_another_class():
    members = np.array([[1, 1, 0], [1, 0, 0], [1, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]], bool)
    assert diversity.semantic_diversity(members, np.array([0])) == 5 / 4
    assert diversity.semantic_diversity(members, np.arange(3)) == 5 / 4 + 3 / 2 + 1


def test_logits_are_standardised_within_each_concept():
    logits = diversity.standardised_logits([[1 / 11, 1], [0.5, 1], [10 / 11, 1]])
    np.testing.assert_allclose(logits, [[1.5**0.5, 0], [0, 0], [-(1.5**0.5), 0]], atol=1e-9)


def test_the_slope_and_its_p_value():
    fit = diversity.regress([0, 1, 2, 3], np.array([[0.0, 0], [2, 2], [1, 1], [3, 3]]))
    assert (fit.slope, fit.intercept) == pytest.approx((0.8, 0.3))
    assert fit.p_value == pytest.approx(2 * student.sf(0.8 / 0.6 * 6**0.5, 6))
    assert fit.p_value_by_dictionary == pytest.approx(0.2)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.floats(-100, 100), min_size=1, max_size=4))
def test_a_few_ticks_span_any_values(values):
    ticks = round_ticks(values)
    assert ticks[0] - 1e-9 <= min(values) and max(values) <= ticks[-1] + 1e-9
    assert 2 <= len(set(ticks)) <= 9
