import io

import faiss
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from borso.errors import Damaged
from borso.search.index import Index
from borso.search.projection import AXES, fit, sample_size, toward
from borso.search.shortlists import linear_scores, near_picture, shortlist_size
from borso.search.snapshot import LARGEST_FLAT, Rows, Snapshot, cell_count
from tests.vectors import brute_force, clustered, index_of, snapshot_of

seeded = settings(derandomize=True, deadline=None, max_examples=40)


@pytest.fixture(scope="module")
def large():
    """Past the flat index, and twice what one search scans."""
    rows, labels = clustered(2 * LARGEST_FLAT, 48, clusters=40)
    return rows, labels, index_of(rows)


@pytest.mark.parametrize(("count", "dimension"), [(2, 9), (30, 5000), (500, 40)])
def test_codes_give_exact_cosines_where_the_axes_span_the_vectors(count, dimension):
    rows = np.random.default_rng(0).normal(1, 1, (count, dimension)).astype(np.float16)
    rows[-1] = 0
    codes, lengths = fit(rows).encode(rows)
    cosines = 1 - codes[0, AXES] / 2 + codes @ toward(codes[0])
    assert cosines == pytest.approx([*brute_force(rows[:-1], rows[0]), 0], abs=2e-3)
    assert lengths == pytest.approx(np.linalg.norm(rows.astype(float), axis=1), rel=1e-5)


def test_one_vector_gets_the_code_that_it_gets_in_a_batch():
    rows = clustered(50)[0]
    projection = fit(rows[:40])
    assert projection.encode(rows[45:46])[0][0] == pytest.approx(
        projection.encode(rows)[0][45], abs=1e-5
    )


def test_the_longest_vectors_are_fitted_on_a_sample_that_fits_in_memory():
    assert sample_size(384) == 2048
    assert AXES < sample_size(201_216) <= 2**28 / (2 * 201_216)


@pytest.mark.parametrize("metric", ["cosine", "l2"])
def test_shortlists_hold_the_exact_best(metric):
    rows, queries = clustered(3000, 800)[0], clustered(20, 800, seed=1)[0]
    selection = index_of(rows).within(None)
    for query in queries:
        shortlist = near_picture(selection, query, metric, shortlist_size(3000, 10, len(query)))
        assert set(np.argsort(-brute_force(rows, query, metric))[:10]) <= set(shortlist)


def test_the_index_is_flat_and_then_an_inverted_file():
    assert [cell_count(n) for n in (0, 30_000, 40_000, 10**6)] == [1, 1, 200, 1000]
    assert cell_count(50 * 10**6) < 2**16


def test_an_inverted_file_reads_a_part_and_finds_the_best(large):
    rows, _, index = large
    selection = index.within(None)
    found = []
    for query in rows[:20]:
        exact = np.argsort(-brute_force(rows, query))[:10]
        found += np.isin(exact, near_picture(selection, query, "cosine", 100)).tolist()
    assert np.mean(found) >= 0.98
    assert len(selection.scan(toward(index.codes(np.array([0]))[0])).ids) < 0.6 * len(rows)


def test_a_narrow_scope_far_from_the_query_is_searched_whole(large):
    rows, _, index = large
    farthest = np.argsort(brute_force(rows, rows[0]))[:5]
    assert near_picture(index.within(farthest), rows[0], "cosine", 20).tolist() == [*farthest[::-1]]


def test_a_linear_model_scores_every_image(large):
    rows, _, index = large
    weights = np.random.default_rng(0).normal(size=48)
    ids, scores = linear_scores(index.within(None), weights)
    expected = brute_force(rows, weights) * np.linalg.norm(weights)
    assert np.abs(scores[np.argsort(ids)] - expected).max() < 5e-3


def test_an_image_takes_at_most_600_bytes(large):
    rows, _, index = large
    arrays = sum(value.nbytes for value in vars(index).values() if isinstance(value, np.ndarray))
    assert (arrays + faiss.serialize_index(index.lists).nbytes) / len(rows) <= 600


@seeded
@given(st.lists(st.tuples(st.sets(st.integers(0, 40)), st.sets(st.integers(0, 40))), max_size=4))
def test_updates_and_merges_hold_what_a_dictionary_holds(steps):
    rows = np.random.default_rng(0).normal(size=(200, 12)).astype(np.float16)
    snapshot = snapshot_of(rows[:20], np.arange(0, 40, 2))
    first = index = Index.of(snapshot)
    held, unused = {2 * n: n for n in range(20)}, iter(range(20, 200))
    for removed, added in steps:
        new = {id_: next(unused) for id_ in added}
        held = {id_: row for id_, row in held.items() if id_ not in removed} | new
        change = (
            np.array([*removed], int),
            Rows.encode(index.projection, np.array([*new], int), rows[[*new.values()]]),
        )
        index, snapshot = index.updated(*change), snapshot.merged(*change)
    ids = np.array(sorted(held), int)
    expected = index.projection.encode(rows[[held[id_] for id_ in ids]])[0]
    for each in (index, Index.of(snapshot)):
        assert each.within(None).ids().tolist() == ids.tolist()
        assert np.allclose(each.codes(ids), expected, atol=2e-3)
        scanned = each.within(np.arange(30)).without(np.array([4, 5])).scan(np.ones(256, "f4"))
        assert sorted(scanned.ids) == [id_ for id_ in ids if id_ < 30 and id_ not in (4, 5)]
    assert first.within(None).ids().tolist() == list(range(0, 40, 2))


def _saved():
    file = io.BytesIO()
    snapshot = snapshot_of(clustered(6, 20)[0])
    snapshot.write(file)
    return snapshot, file.getvalue()


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.floats(0, 0.9999), st.booleans())
def test_a_damaged_snapshot_is_noticed_or_reads_the_same(where, cut):
    snapshot, content = _saved()
    at = int(where * len(content))
    damaged = content[:at] + (b"" if cut else bytes([content[at] ^ 0x04]) + content[at + 1 :])
    try:
        read = Snapshot.read(io.BytesIO(damaged))
    except Damaged:
        return
    rewritten = io.BytesIO()
    read.write(rewritten)
    assert rewritten.getvalue() == content
    assert (read.rows.codes == snapshot.rows.codes).all()
