import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score

from borso.concepts import queues
from borso.concepts.classifier import Classifier, from_names
from borso.concepts.evidence import Evidence
from borso.concepts.quality import average_precision, calibration_error
from borso.concepts.training import LAMBDAS, deal, train

quick = settings(max_examples=25, derandomize=True, deadline=None)


def vectors_for(truth, strength, seed=0, dimension=48):
    """Concept k shifts value k, against noise of spread 1."""
    vectors = np.random.default_rng(seed).normal(1, 1, (len(truth), dimension))
    vectors[:, : truth.shape[1]] += strength * truth
    return vectors.astype(np.float16)


def categories(count, kinds, seed=0):
    return np.eye(kinds, dtype=bool)[np.random.default_rng(seed).integers(0, kinds, count)]


def test_probabilities_are_calibrated_where_some_concepts_overlap_and_others_exclude():
    def truth(seed):
        return np.hstack([categories(1200, 5, seed), categories(1200, 3, seed + 1)])

    found = train(vectors_for(truth(0), 2.5), truth(0).astype(np.int8))
    chances = found.classifier.probabilities(vectors_for(truth(5), 2.5, seed=5))
    assert calibration_error(chances, truth(5)) < 0.02
    assert np.abs(chances[:, :5].sum(axis=1) - 1).mean() < 0.1
    assert ((chances > 0.8).sum(axis=1) == 2).mean() > 0.5
    for quality, column, true in zip(found.qualities, chances.T, truth(5).T, strict=True):
        assert quality.average_precision == pytest.approx(average_precision(column, true), abs=0.06)
        assert quality.precision == pytest.approx(true[column >= 0.5].mean(), abs=0.1)
        assert quality.recall == pytest.approx((column[true] >= 0.5).mean(), abs=0.1)
    assert found.sweep.keys() == set(LAMBDAS)
    assert found.sweep[found.chosen_lambda] == max(found.sweep.values())


def test_untagged_matches_are_not_taken_for_noes():
    """Ten of some eighty matches are tagged. As noes, the rest would pull it down to 1/8."""
    truth = categories(1000, 12)[:, :1]
    labels = (truth & (truth.cumsum(axis=0) <= 10)).astype(np.int8)
    vectors = vectors_for(truth, 6)
    chances = train(vectors, labels).classifier.probabilities(vectors)
    assert np.median(chances[truth & (labels == 0)]) > 0.6
    assert chances.sum() == pytest.approx(truth.sum(), rel=0.4)


@pytest.mark.parametrize("lambda_", [1e-3, 1e-7])
def test_a_new_concept_is_learnt_on_top_of_a_fully_tagged_catalogue(monkeypatch, lambda_):
    monkeypatch.setattr("borso.concepts.training.LAMBDAS", [lambda_])
    truth = np.hstack([categories(3000, 10), categories(3000, 30, 1)[:, :1]])
    labels = truth.astype(np.int8)
    labels[np.flatnonzero(truth[:, -1])[5:], -1] = 0
    vectors = vectors_for(truth, 7)
    found = train(vectors, labels)
    chances = found.classifier.probabilities(vectors)[:, -1]
    assert average_precision(chances, truth[:, -1]) > 0.8
    assert (chances >= 0.5).sum() == pytest.approx(truth[:, -1].sum(), rel=0.5)
    assert [quality.lower_bound for quality in found.qualities] == [False] * 10 + [True]


def test_a_few_tags_of_other_concepts_do_not_make_a_blind_model_look_precise():
    truth = categories(600, 3)
    labels = (truth & (truth.cumsum(axis=0) <= 4)).astype(np.int8)
    qualities = train(vectors_for(truth, 0), labels).qualities
    assert all(q.lower_bound and q.average_precision < 0.1 for q in qualities)


def test_quality_is_no_lower_bound_where_every_image_is_decided():
    truth = categories(18, 2)
    qualities = train(vectors_for(truth, 9), truth.astype(np.int8)).qualities
    assert [(q.lower_bound, q.average_precision) for q in qualities] == [(False, 1)] * 2


def test_an_explicit_no_outweighs_silence():
    truth = categories(400, 8)[:, :2]
    vectors = vectors_for(np.column_stack([truth.any(axis=1), truth[:, 1]]), 5)
    wanted, lookalikes = (np.flatnonzero(column) for column in truth.T)
    labels = np.zeros((400, 1), np.int8)
    labels[wanted[:8]] = 1
    silent = train(vectors, labels).classifier.probabilities(vectors[lookalikes[8:]])
    labels[lookalikes[:8]] = -1
    told = train(vectors, labels).classifier.probabilities(vectors[lookalikes[8:]])
    assert told.mean() < silent.mean() / 2
    targets = Evidence(labels, np.ones(400)).targets()
    assert targets[lookalikes[0], 0] < 10 * targets[lookalikes[-1], 0] < 0


def test_views_of_a_record_do_not_flatter_the_measured_quality():
    """The labels are random, so only a leak between a record's views could predict them."""
    truth = categories(120, 3).repeat(4, axis=0).astype(np.int8)
    vectors = np.random.default_rng(1).normal(size=(120, 300)).repeat(4, axis=0).astype(np.float16)
    leaky, honest = train(vectors, truth), train(vectors, truth, records=np.arange(480) // 4)
    assert min(quality.average_precision for quality in leaky.qualities) > 0.9
    assert max(quality.average_precision for quality in honest.qualities) < 0.65
    assert max(honest.sweep.values()) < 0.55


@quick
@given(seed=st.integers(0, 999), concepts=st.integers(1, 4), distinct=st.integers(1, 12))
def test_any_small_set_of_decisions_gives_probabilities(seed, concepts, distinct):
    rng = np.random.default_rng(seed)
    vectors = rng.normal(size=(distinct, 6)).astype(np.float16)[rng.integers(0, distinct, 12)]
    labels = rng.choice(np.array([-1, 0, 1], np.int8), (12, concepts), p=rng.dirichlet([1, 1, 1]))
    labels[rng.integers(0, 12, concepts), range(concepts)] = 1
    classifier = train(vectors, labels).classifier
    queries = np.vstack([vectors, np.zeros((1, 6), np.float16)])
    chances = classifier.probabilities(queries)
    assert ((chances >= 0) & (chances <= 1)).all()
    assert np.array_equal(Classifier.unpack(classifier.pack()).probabilities(queries), chances)


@quick
@given(seed=st.integers(0, 999))
def test_three_examples_fall_in_three_folds_and_records_stay_whole(seed):
    records = np.random.default_rng(seed).permutation(60) // 2
    labels = np.column_stack([records < 3, records % 2 == 0]).astype(np.int8)
    turns = deal(labels, records, seed)
    assert len(set(turns[records < 3] % 5)) == 3
    assert len(set(zip(records, turns, strict=True))) == 30


@quick
@given(st.lists(st.tuples(st.integers(0, 5), st.booleans(), st.integers(1, 4)), max_size=30))
def test_average_precision_is_scikit_learns(items):
    scores, truth, weights = np.transpose([(2, True, 1), *items])
    expected = average_precision_score(truth, scores, sample_weight=weights)
    assert average_precision(scores, truth > 0, weights) == pytest.approx(expected)


def test_calibration_error_weighs_each_bin_by_its_size():
    # 0.9 against 3 in 4, and 0.1 against none in 1.
    assert calibration_error([0.9] * 4 + [0.1], [1, 1, 1, 0, 0]) == pytest.approx(0.14)


def test_a_name_suggests_the_images_that_stand_out_for_it():
    truth = categories(600, 20)[:, :2]
    vectors = vectors_for(truth, 8)
    chances = from_names(np.eye(2, 48, dtype=np.float32), vectors).probabilities(vectors)
    assert ((chances >= 0.5) == truth).mean() > 0.99


def test_probes_stand_for_the_whole_of_a_long_ranking():
    chances = np.exp(-np.arange(1_000_000) / 700)
    ranks, widths = queues.probe_ranks(len(chances), everything=False)
    assert len(ranks) <= 400
    assert widths.sum() == len(chances)
    assert widths @ chances[ranks] == pytest.approx(700.5, rel=0.01)
