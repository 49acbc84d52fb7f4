"""The methods that only large tables reach, held to those that small ones do."""

import numpy as np
import pytest
from hypothesis import given, settings
from numpy.testing import assert_allclose, assert_array_equal

from chalklearn.cluster._hierarchy.metrics import CompiledDistances
from chalklearn.cluster._hierarchy.reciprocal import ReciprocalNeighbors
from chalklearn.cluster._hierarchy.spanning_tree import CompiledSpanningTree, DeferredSpanningTree
from tests.cluster.test_agglomerative import (
    assert_each_merge_is_of_a_nearest_pair,
    assert_same,
    each_linkage,
    fit,
    grids,
    peer_fit,
)
from tests.helpers import watching_kernels
from tests.promises.test_processes import assert_ctrl_c_spares_most_calls


def normal(*shape):
    return np.random.default_rng(0).normal(size=shape)


def finished(clusters):
    while clusters.n_merges < clusters.n - 1:
        clusters.merge_nearest()
    return clusters.dendrogram()


def large_hierarchies():
    """Yield small runs of these methods, for the test of kernels as plain Python."""
    d = CompiledDistances(normal(20, 9), "euclidean")
    yield "reciprocal", lambda: finished(ReciprocalNeighbors(d.X)).heights
    yield "deferred", lambda: finished(DeferredSpanningTree(d, keep_sides=True)).heights


@settings(max_examples=60, derandomize=True, deadline=None)
@given(grids)
def test_rounds_make_the_books_merges_whatever_the_ties(X):
    tree = finished(ReciprocalNeighbors(X.astype(float)))
    assert_each_merge_is_of_a_nearest_pair(X, "ward", *tree)


TABLES = {
    "narrow": normal(700, 2),
    "wide": normal(400, 70),
    "sorted": np.sort(normal(500, 1), axis=0),
    "far apart": normal(400, 3) + 1e10 * (np.arange(400)[:, None] % 3),
    "an outlier": np.vstack([normal(300, 3), [[1e25, 0, 0]]]),
    "tiny": normal(300, 3) * 1e-50,
    "uneven columns": normal(300, 3) * [1e6, 1, 1e-6],
}


@pytest.mark.parametrize("table", TABLES)
def test_rounds_on_centroids_agree_with_the_table(table):
    tree, expected = finished(ReciprocalNeighbors(TABLES[table])), fit(TABLES[table])
    assert_array_equal(tree.children, expected.children_)
    assert_allclose(tree.heights, expected.distances_, rtol=1e-11)


@pytest.mark.parametrize("X", [np.diag(np.linspace(1, 2, 300)), np.eye(300), np.ones((300, 2))])
def test_rows_that_all_choose_the_same_nearest_take_few_searches(X):
    n_searches = []
    with watching_kernels(lambda f, x: f.__name__ == "_scan" and n_searches.append(len(x[2]))):
        heights = finished(ReciprocalNeighbors(X)).heights
    assert sum(n_searches) < 30 * len(X)
    assert_allclose(np.sum(heights**2) / 2, len(X) * X.var(axis=0).sum())


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize("X", [normal(500, 12), normal(500, 4).round() + 5], ids=["normal", "ties"])
def test_deferring_changes_no_bit_of_the_spanning_tree(X, metric):
    d = CompiledDistances(X, metric)
    deferred, plain = (finished(x(d, True)) for x in (DeferredSpanningTree, CompiledSpanningTree))
    assert_array_equal(deferred.children, plain.children)
    assert_array_equal(deferred.heights, plain.heights)


@pytest.mark.long
@each_linkage
def test_a_large_table_gets_the_peers_tree_on_any_number_of_threads(linkage, monkeypatch):
    X = normal(4300, 62)
    expected, heights = peer_fit(X, 12, linkage=linkage), set()
    for n_threads in "123":
        monkeypatch.setenv("OMP_NUM_THREADS", n_threads)
        assert_same(model := fit(X, 12, linkage=linkage), expected)
        heights.add(model.distances_.tobytes())
    assert len(heights) == 1


@pytest.mark.long
@pytest.mark.parametrize(
    ("linkage", "n_rows", "kernel_name"),
    [("ward", 20_000, "_scan"), ("single", 30_000, "_grow"), ("average", 6000, "_load_and_follow")],
)
def test_ctrl_c_stops_a_fit(linkage, n_rows, kernel_name, hears_ctrl_c):
    def work():
        fit(normal(n_rows, 2), linkage=linkage)

    assert_ctrl_c_spares_most_calls(kernel_name, work, work)
