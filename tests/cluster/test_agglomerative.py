"""Agglomerative clustering against the definitions, against scikit-learn, and at its limits."""

import tracemalloc
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.datasets import load_digits, load_iris
from sklearn.feature_extraction.image import grid_to_graph
from sklearn.neighbors import kneighbors_graph

from chalklearn.cluster import AgglomerativeClustering
from chalklearn.cluster._hierarchy import metrics
from tests.helpers import watching_kernels

LINKAGES = "ward", "complete", "average", "single"
each_linkage = pytest.mark.parametrize("linkage", LINKAGES)
in_pieces = pytest.mark.filterwarnings("ignore:the number of connected components")
X = np.random.default_rng(0).normal(size=(70, 5))
PATH = np.eye(70, k=1)


def fit(X, n_clusters=2, **parameters):
    return AgglomerativeClustering(n_clusters, compute_distances=True, **parameters).fit(X)


def peer_fit(X, n_clusters=2, **parameters):
    return cluster.AgglomerativeClustering(n_clusters, compute_distances=True, **parameters).fit(X)


def assert_same(ours, theirs):
    for name in "children_", "labels_", "n_clusters_", "n_leaves_", "n_connected_components_":
        assert_array_equal(getattr(ours, name), getattr(theirs, name), err_msg=name)
    assert_allclose(ours.distances_, theirs.distances_, rtol=1e-10, atol=1e-14)
    assert (ours.labels_.dtype, ours.children_.dtype) == (np.intp, np.intp)


def by_definition(linkage, A, B):
    if linkage == "ward":
        weight = 2 * len(A) * len(B) / (len(A) + len(B))
        return np.sqrt(weight) * np.linalg.norm(A.mean(axis=0) - B.mean(axis=0))
    return {"complete": np.max, "average": np.mean, "single": np.min}[linkage](cdist(A, B))


def assert_each_merge_is_of_a_nearest_pair(X, linkage, children, heights, graph=None):
    members = {i: [i] for i in range(len(X))}
    for node, ((p, q), height) in enumerate(zip(children, heights, strict=True), len(X)):
        allowed = {
            (a, b): by_definition(linkage, X[members[a]], X[members[b]])
            for a, b in combinations(members, 2)
            if graph is None or (graph + graph.T)[np.ix_(members[a], members[b])].any()
        }
        assert_allclose([allowed[min(p, q), max(p, q)], min(allowed.values())], height, atol=1e-9)
        members[node] = members.pop(p) + members.pop(q)


grids = arrays(int, st.tuples(st.integers(2, 11), st.integers(1, 2)), elements=st.integers(0, 3))


@each_linkage
@settings(max_examples=25, derandomize=True, deadline=None)
@given(grids)
def test_every_merge_is_the_books_whatever_the_ties(linkage, X):
    model = fit(X, linkage=linkage)
    assert_each_merge_is_of_a_nearest_pair(X, linkage, model.children_, model.distances_)
    model = fit(X, linkage=linkage, connectivity=np.ones((len(X),) * 2))
    assert_each_merge_is_of_a_nearest_pair(X, linkage, model.children_, model.distances_)


def test_ward_on_a_graph_merges_the_nearest_of_the_joined():
    graph = np.eye(16, k=1) + np.eye(16, k=5)
    model = fit(X[:16], connectivity=graph)
    assert_each_merge_is_of_a_nearest_pair(X[:16], "ward", model.children_, model.distances_, graph)


@each_linkage
@pytest.mark.parametrize(
    "X",
    [X, load_iris().data, load_digits().data[:400], (2 * X).round()[:, :2], np.ones((9, 2))],
    ids=["normal", "iris", "digits", "grid", "repeats"],
)
def test_the_peers_tree_even_in_ties(X, linkage):
    for k in 1, 7, len(X):
        assert_same(fit(X, k, linkage=linkage), peer_fit(X, k, linkage=linkage))


@in_pieces
@each_linkage
@pytest.mark.parametrize("n_neighbors", [1, 6])
@pytest.mark.parametrize("compute_full_tree", [True, False])
def test_the_peers_tree_on_a_graph(linkage, n_neighbors, compute_full_tree):
    graph = kneighbors_graph(X, n_neighbors)
    parameters = {"linkage": linkage, "compute_full_tree": compute_full_tree}
    expected = peer_fit(X, 9, connectivity=graph, **parameters)
    forms = graph.toarray().tolist(), graph.T.tolil(), lambda X: kneighbors_graph(X, n_neighbors)
    for form in forms:
        assert_same(fit(X, 9, connectivity=form, **parameters), expected)


@pytest.mark.parametrize("linkage", ["ward", "single"])
def test_the_peers_tree_on_pixels(linkage):
    pixels = np.random.default_rng(0).integers(6, size=(400, 3))
    parameters = {"linkage": linkage, "connectivity": grid_to_graph(20, 20)}
    for k in 99, 100:  # from which "auto" stops early
        assert_same(fit(pixels, k, **parameters), peer_fit(pixels, k, **parameters))


@pytest.mark.parametrize("linkage", ["average", "single"])
@pytest.mark.parametrize("metric", sorted(metrics.METRIC_NAMES - {"precomputed", "haversine"}))
def test_every_metric_is_scipys(metric, linkage):
    from scipy.spatial.distance import pdist, squareform

    rows = np.random.default_rng(0).random((70, 30))
    rows = rows.round() if metric in metrics._ON_BOOLEANS or metric == "hamming" else rows
    name = {"l1": "cityblock", "manhattan": "cityblock", "l2": "euclidean"}.get(metric, metric)
    expected = peer_fit(squareform(pdist(rows, name)), 5, metric="precomputed", linkage=linkage)
    model = fit(rows, 5, metric=metric, linkage=linkage)
    assert_array_equal(model.labels_, expected.labels_)
    assert_allclose(model.distances_, expected.distances_)


@pytest.mark.parametrize("metric", ["haversine", "cosine", "l1", "precomputed"])
def test_single_linkage_lists_children_as_the_peer_does(metric):
    rows = cdist(X, X) if metric == "precomputed" else X[:, :2] / 3
    parameters = {"metric": metric, "linkage": "single"}
    assert_same(fit(rows, **parameters), peer_fit(rows, **parameters))


@in_pieces
@pytest.mark.parametrize("linkage", LINKAGES[1:])
def test_a_callable_takes_the_table_or_with_a_graph_two_rows(linkage):
    def of_rows(x, y):
        return abs(x - y).max()

    model = fit(X, linkage=linkage, metric=lambda X: cdist(X, X, "chebyshev"))
    assert_allclose(model.distances_, fit(X, linkage=linkage, metric="chebyshev").distances_)
    on_graph = {"linkage": linkage, "connectivity": np.eye(70, k=2)}
    expected = fit(X, metric="chebyshev", **on_graph)
    assert_same(fit(X, metric=of_rows, **on_graph), expected)
    above = np.triu(cdist(X, X, "chebyshev"))
    assert_same(fit(above, metric="precomputed", **on_graph), expected)


@each_linkage
def test_a_threshold_undoes_the_merges_at_or_above_it(linkage):
    heights = fit(X, linkage=linkage).distances_
    for threshold, k in (0, 70), (heights[-4], 5), (1e9, 1):
        parameters = {"linkage": linkage, "distance_threshold": threshold}
        model = AgglomerativeClustering(None, **parameters).fit(X)
        assert model.n_clusters_ == k
        assert_same(model, peer_fit(X, k, linkage=linkage))


def test_a_refit_drops_distances_that_are_not_asked_for():
    assert not hasattr(fit(X).set_params(compute_distances=False).fit(X), "distances_")


def test_memory_spares_the_second_tree(tmp_path):
    fit(X, memory=str(tmp_path))
    names = set()
    with watching_kernels(lambda kernel, _: names.add(kernel.__name__)):
        model = fit(X, 6, memory=str(tmp_path))
    assert names == {"_pass_down"}
    assert_same(model, fit(X, 6))


def test_a_graph_in_pieces_is_joined_with_a_warning():
    graph = sparse.csr_array(([1, 0, 1], ([0, 1, 2], [1, 2, 3])), (4, 4))
    with pytest.warns(UserWarning, match="connectivity matrix is 2") as caught:
        model = fit([[0], [1], [9], [5]], linkage="complete", connectivity=graph)
    assert caught[0].filename == __file__
    assert (model.n_connected_components_, model.distances_.tolist()) == (2, [1, 4, 4])


@each_linkage
@pytest.mark.parametrize("graph", [None, PATH], ids=["free", "path"])
def test_distances_survive_an_offset_and_any_unit(linkage, graph):
    rows = (1000 * X).round()
    expected = fit(rows, linkage=linkage, connectivity=graph)
    for moved, unit in (rows + 1.7e15, 1), (rows * 2.0**700, 2.0**700), (rows / 2**700, 2.0**-700):
        model = fit(moved, linkage=linkage, connectivity=graph)
        assert_array_equal(model.children_, expected.children_)
        assert_allclose(model.distances_ / unit, expected.distances_, rtol=1e-12)


@pytest.mark.parametrize("linkage", ["ward", "single"])
def test_memory_follows_the_rows(linkage):
    rows = np.random.default_rng(0).normal(size=(6000, 3))
    fit(rows[:2100], linkage=linkage)
    tracemalloc.start()
    try:
        fit(rows, linkage=linkage)
        assert tracemalloc.get_traced_memory()[1] < 4 * 2**20
    finally:
        tracemalloc.stop()


def test_a_table_that_cannot_fit_is_refused_with_its_size():
    with pytest.raises(MemoryError, match=r"2,000,000 rows needs 14,901\.2 GiB.*linkage='ward'"):
        fit(np.zeros((2_000_000, 1)), linkage="average")


def test_a_table_of_distances_taken_for_rows_gets_a_warning():
    with pytest.warns(UserWarning, match="precomputed"):
        fit(cdist(X, X))


def test_a_huge_distance_may_stand_for_never():
    D = cdist(X[:6], X[:6])
    D[0, 5] = D[1, 5] = np.finfo(float).max
    model = fit(D, metric="precomputed", linkage="average")
    assert model.labels_[5] not in model.labels_[:2]
    assert model.distances_[0] == D[np.triu_indices(6, 1)].min()


def test_bray_curtis_has_one_formula():
    model = fit([[1, -2], [3, 1]], metric="braycurtis", linkage="single")
    assert model.distances_.tolist() == [(2 + 3) / (4 + 1)]


@pytest.mark.parametrize(
    ("rows", "parameters", "message"),
    [
        (X[:1], {"n_clusters": 1}, "1 sample"),
        (X, {"n_clusters": 71}, "only 70 rows"),
        (X, {"n_clusters": None}, "Exactly one"),
        (X, {"distance_threshold": 1}, "Exactly one"),
        (X, {"n_clusters": None, "distance_threshold": 1, "compute_full_tree": False}, "True"),
        (X, {"metric": "l1", "linkage": "ward"}, "only for Euclidean"),
        (X, {"metric": "precomputed"}, "square"),
        (X, {"metric": "nan_euclidean"}, "'metric' parameter"),
        (X, {"metric": lambda X: X}, r"metric\(X\) has shape"),
        (X, {"metric": lambda x, y: np.nan, "connectivity": PATH}, "NaN"),
        (X, {"connectivity": PATH[1:]}, "a row and a column for each"),
        (X * (X[:, :1] > 0), {"metric": "cosine"}, "zero vectors"),
        (X[:, :1], {"metric": "correlation"}, "constant rows"),
        (X[:, [0, 1, 0]], {"metric": "mahalanobis"}, "inverted"),
        (X * [1, 1, 1, 1, 0], {"metric": "seuclidean"}, "constant columns"),
        ([[0], [1], [1e300]], {}, "Row 2 of X"),
        ([[1e300, 0], [1e300, 1]], {}, "smaller values are lost"),
        ([[-1e308], [1e308]], {}, "Rescale"),
    ],
)
def test_bad_input_is_named(rows, parameters, message):
    with pytest.raises(ValueError, match=message):
        fit(rows, **{"linkage": "average", **parameters})
