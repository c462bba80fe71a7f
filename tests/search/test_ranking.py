import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from borso.search.diffusion import Graph
from borso.search.layout import lay_out
from borso.search.ranking import POOL, by_examples, by_words_and_examples
from tests.vectors import brute_force, clustered, index_of

NONE = np.empty((0, 256), np.float32)


def rank(index, liked, count, disliked=None):
    codes = index.projection.encode(liked)[0]
    others = NONE if disliked is None else index.projection.encode(disliked)[0]
    return by_examples(index.within(None), codes, others, count)


@pytest.fixture(scope="module")
def collection():
    rows, labels = clustered(3 * POOL, 200, clusters=30, noise=1.3)
    return rows, labels, index_of(rows)


def test_diffusion_follows_a_chain_past_a_nearer_stranger():
    angles = np.radians([*range(0, 90, 3), *range(-40, -130, -3)])
    points = np.stack([np.cos(angles), np.sin(angles)], axis=1).astype(np.float32)
    settled = Graph.of(points).diffuse(np.eye(60, dtype=np.float32)[0])
    assert settled[:30].min() > settled[30:].max() == 0


def test_it_beats_cosine_in_a_collection_larger_than_its_pool(collection):
    rows, labels, index = collection
    queries, wanted = clustered(30, 200, clusters=30, noise=1.3, seed=1)
    ours = [labels[rank(index, query[None], 100)[0]] for query in queries]
    plain = [labels[np.argsort(-brute_force(rows, query))[:100]] for query in queries]
    ours, plain = np.equal(ours, wanted[:, None]), np.equal(plain, wanted[:, None])
    assert ours.mean() > plain.mean() + 0.05
    assert ours[:, :10].mean() >= plain[:, :10].mean()


def test_any_length_is_a_prefix_of_one_list_with_falling_scores(collection):
    rows, _, index = collection
    everything, scores = rank(index, rows[:1], 10**4)
    assert sorted(everything) == list(range(len(rows)))
    assert (np.diff(scores) <= 0).all()
    for count in (1, 20, POOL, POOL + 1, 2 * POOL):
        assert rank(index, rows[:1], count)[0].tolist() == everything[:count].tolist()


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(1, 60), st.integers(1, 3), st.sampled_from([0.02, 0.2, 2]))
def test_a_copy_comes_first_in_any_small_archive(size, clusters, noise):
    rows = clustered(size, 40, clusters, seed=size, noise=noise)[0]
    ids, scores = rank(index_of(rows), rows[-1:], 100)
    assert (ids[0], scores[0]) == (size - 1, pytest.approx(1, abs=1e-3))
    assert len(ids) == size
    assert np.isfinite(scores).all()


def test_an_archive_of_nothing_but_copies_is_ranked():
    rows = np.repeat(clustered(2, 40)[0], [40, 1], axis=0)
    assert rank(index_of(rows[:40]), rows[:1], 50)[1].tolist() == pytest.approx([1] * 40)
    assert np.isfinite(rank(index_of(rows[:40]), rows[40:], 50)[1]).all()


def test_a_dislike_pushes_its_kind_down_and_two_likes_bring_both_kinds():
    rows, labels = clustered(400, 100, noise=0.5)
    index = index_of(rows)
    assert {0, 1} == set(labels[rank(index, rows[:2], 90)[0]])
    for disliked in (0, 1):
        found = rank(index, rows[:2], 30, disliked=rows[labels == disliked][1:4])[0]
        assert np.mean(labels[found] == 1 - disliked) > 0.9


def test_words_and_an_example_find_what_has_both():
    traits = np.array([(a, b) for a in (0, 1) for b in (0, 1)] * 25)
    noise = np.random.default_rng(0).normal(0, 0.1, (100, 30))
    rows = (2 + noise + np.pad(traits - 0.5, ((0, 0), (0, 28)))).astype(np.float16)
    index = index_of(rows)
    liked = index.projection.encode(rows[traits[:, 0] == 1][:2])[0]
    words = np.eye(30, dtype=np.float32)[1]
    ids, _ = by_words_and_examples(index.within(None), words, liked, NONE, 25)
    assert traits[ids].all()


def test_the_map_keeps_clusters_together_and_apart():
    rows, labels = clustered(400, 100, noise=0.5)
    codes = index_of(rows).codes(np.arange(400))
    places = lay_out(codes)
    nearest = np.argsort(np.linalg.norm(places[:, None] - places, axis=2), axis=1)[:, 1:6]
    assert (labels[nearest] == labels[:, None]).mean() > 0.97
    assert np.ptp(places, axis=0).max() > 0.8
    assert (places == lay_out(codes)).all()


@pytest.mark.parametrize("count", [0, 1, 2, 3, 30])
def test_the_map_places_even_equal_images_in_the_square(count):
    places = lay_out(np.zeros((count, 256), np.float32))
    assert places.shape == (count, 2)
    assert ((places >= 0) & (places <= 1)).all()
