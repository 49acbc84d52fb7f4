"""DBSCAN against the paper's algorithm on a full table of distances, and against its peer."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import sklearn.cluster as peer
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.datasets import load_digits, load_iris, make_blobs
from sklearn.neighbors import kneighbors_graph, radius_neighbors_graph

from chalklearn.cluster import DBSCAN, dbscan
from chalklearn.cluster._neighborhoods import scan

METHODS = {
    "tree": ("kd_tree", np.asarray),
    "scan": ("brute", np.asarray),
    "sparse": ("brute", sparse.csr_array),
}
each_method = pytest.mark.parametrize("method", METHODS)


def fit(method, X, eps, weights=None, **parameters):
    algorithm, container = METHODS[method]
    return DBSCAN(eps, algorithm=algorithm, **parameters).fit(container(X), sample_weight=weights)


def expand_clusters(is_near, min_samples, weights=None):
    """Grow one cluster at a time from the first core point that has none, as the paper does."""
    is_core = is_near @ (np.ones(len(is_near)) if weights is None else weights) >= min_samples
    labels = np.full(len(is_near), -1)
    for first in np.flatnonzero(is_core):
        seeds, label = [first] if labels[first] < 0 else [], labels.max() + 1
        labels[seeds] = label
        while seeds:
            reached = np.flatnonzero(is_near[seeds.pop()] & (labels < 0))
            labels[reached] = label
            seeds.extend(reached[is_core[reached]])
    return np.flatnonzero(is_core), labels


def assert_clusters(model, core, labels):
    assert_array_equal(model.core_sample_indices_, core)
    assert_array_equal(model.labels_, labels)


def assert_as_peer(X, weights=None, **parameters):
    ours, theirs = (c(**parameters).fit(X, sample_weight=weights) for c in (DBSCAN, peer.DBSCAN))
    assert_clusters(ours, theirs.core_sample_indices_, theirs.labels_)
    return ours, theirs


def blobs(n_rows, n_columns):
    return make_blobs(n_rows, n_columns, centers=5, center_box=(-6, 6), random_state=0)[0]


@settings(max_examples=300)
@given(
    method=st.sampled_from([*METHODS, "table"]),
    metric=st.sampled_from(["euclidean", "cityblock", "chebyshev", "sqeuclidean"]),
    n_rows=st.integers(1, 700),
    n_columns=st.integers(1, 4),
    n_values=st.sampled_from([1, 3, 12, 40, 300]),
    eps=st.sampled_from([0.5, 1, 2, 5, 13]),
    min_samples=st.sampled_from([1, 2, 3, 5, 9, 70, 200]),
    least_weight=st.sampled_from([None, 0, -2]),
)
def test_the_clusters_are_the_papers(
    method, metric, n_rows, n_columns, n_values, eps, min_samples, least_weight
):
    rng = np.random.default_rng(n_rows)
    X = np.floor(n_values * rng.random((n_rows, n_columns)) ** 2)
    weights = None if least_weight is None else np.r_[1, rng.integers(least_weight, 4, n_rows - 1)]
    D = cdist(X, X, metric)
    if method == "table":
        model = fit("scan", D, eps, weights, min_samples=min_samples, metric="precomputed")
    else:
        model = fit(method, X, eps, weights, min_samples=min_samples, metric=metric)
    assert_clusters(model, *expand_clusters(eps >= D, min_samples, weights))


@pytest.mark.parametrize(("eps", "min_samples"), [(0.04, 4), (0.15, 30), (0.6, 320)])
@pytest.mark.parametrize("algorithm", ["auto", "brute"])
def test_many_rows_on_threads(eps, min_samples, algorithm):
    X = blobs(12_000, 2)
    theirs = peer.DBSCAN(eps, min_samples=min_samples).fit(X)
    ours = DBSCAN(eps, min_samples=min_samples, algorithm=algorithm, n_jobs=4).fit(X)
    assert theirs.labels_.max() > 0
    assert_clusters(ours, theirs.core_sample_indices_, theirs.labels_)


def test_pairs_beyond_the_budget_are_compared_again(monkeypatch):
    monkeypatch.setattr(scan, "_KEPT_PER_ROW", 2)
    assert assert_as_peer(blobs(1500, 20), eps=4.5)[0].labels_.max() >= 4


@pytest.mark.parametrize("eps", [0.2, 0.3, 0.4, 0.5, 0.6, 0.7])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])
def test_decimals_on_the_boundary_fall_as_the_peers_do(eps, metric):
    for min_samples in 3, 5, 8, 12:
        assert_as_peer(load_iris().data, eps=eps, min_samples=min_samples, metric=metric)


def test_the_scan_takes_over_from_a_tree_that_skips_little_and_rounds_alike():
    X = np.random.default_rng(0).integers(5, size=(3000, 9)) / 10
    model, _ = assert_as_peer(X, eps=0.3, min_samples=25)
    assert isinstance(model._neighborhoods(X, model._metric()), scan.ScanNeighborhoods)
    assert 0 < len(model.core_sample_indices_) < 2900


@pytest.mark.parametrize("eps", [20, np.sqrt(401), np.sqrt(402), 24])
def test_digits(eps):
    assert_as_peer(load_digits().data, eps=eps)


@pytest.mark.parametrize(
    ("eps", "parameters"),
    [
        (0.002, {"metric": "cosine"}),
        (0.6, {"metric": "minkowski", "p": 3}),
        (0.6, {"metric": "minkowski", "p": 3, "algorithm": "brute"}),
        (0.9, {"metric": "minkowski", "metric_params": {"p": 1.5}}),
        (0.9, {"metric": "minkowski", "p": 2, "metric_params": {"w": np.array([1, 2, 3.0])}}),
        (0.6, {"metric": "mahalanobis", "metric_params": {"V": np.eye(3) + 0.5}}),
        (0.6, {"metric": "mahalanobis", "metric_params": {"VI": np.eye(3) + 0.5}}),
        (0.6, {"metric": "seuclidean", "metric_params": {"V": np.array([1, 2, 3.0])}}),
        (0.3, {"metric": "canberra", "algorithm": "brute"}),
        (1e-4, {"metric": "correlation"}),
        (0.7, {"metric": "nan_euclidean"}),
        (1.0, {"metric": lambda a, b: abs(a - b).sum()}),
    ],
    ids=range(12),
)
def test_other_metrics(eps, parameters):
    labels = assert_as_peer(blobs(250, 3), eps=eps, min_samples=3, **parameters)[0].labels_
    assert labels.min() < 0 < labels.max()


@pytest.mark.parametrize("eps", [0.03, 0.1, 3, 4])
def test_haversine_across_the_poles_and_the_date_line(eps):
    X = np.random.default_rng(0).uniform(-1, 1, (1500, 2)) * [np.pi / 2, np.pi]
    assert_as_peer(X, eps=eps, metric="haversine", min_samples=4 if eps < 1 else 1497)


def test_haversine_warns_of_degrees_and_needs_two_columns():
    with pytest.warns(UserWarning, match="degrees"):
        DBSCAN(metric="haversine").fit([[37.8, -122.4]])
    with pytest.raises(ValueError, match="two columns"):
        DBSCAN(metric="haversine").fit([[0, 0, 0]])


@each_method
def test_rows_of_zeros_are_near_no_other_row_by_the_cosine(method):
    X = np.array([[0, 0], [0, 0], [1, 1], [2, 2.0]])
    assert fit(method, X, 0.9, metric="cosine", min_samples=2).labels_.tolist() == [-1, -1, 0, 0]
    assert fit(method, X, 0.9, metric="cosine", min_samples=1).labels_.tolist() == [0, 1, 2, 2]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.EfficiencyWarning")
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_precomputed_tables_may_be_sparse_or_asymmetric(dtype):
    X = blobs(400, 2).round(1)  # some rows repeat, so that zeros are stored
    D = cdist(X, X).round(1)
    graphs = radius_neighbors_graph(X, 1, mode="distance"), kneighbors_graph(X, 4, mode="distance")
    for table in D, D + np.triu(D), D + np.eye(400), sparse.csr_array(D + np.eye(400)), *graphs:
        assert_as_peer(table.astype(dtype), eps=0.4, min_samples=4, metric="precomputed")


@each_method
def test_distances_survive_an_offset(method):
    X = 1.7e9 + np.array([[0], [1], [2], [10], [11], [12.0]])
    assert fit(method, X, 1.5, min_samples=2).labels_.tolist() == [0, 0, 0, 1, 1, 1]


@each_method
@pytest.mark.parametrize("metric", ["euclidean", "cityblock"])
@pytest.mark.parametrize("far", [1e3, 1e9, 1e60])
def test_rounding_in_the_bounds_changes_no_label(method, metric, far):
    X = blobs(600, 3)
    X[::3] += far
    model = fit(method, X, 0.8, metric=metric)
    assert_clusters(model, *expand_clusters(cdist(X, X, metric) <= 0.8, 5))


@each_method
@pytest.mark.parametrize("unit", [2.0**-700, 2.0**700])
@pytest.mark.parametrize("p", [1, 2, 40, 2000])
def test_units_do_not_matter(method, unit, p):
    X = blobs(200, 2)
    plain, scaled = (fit(method, X * u, 0.6 * u, metric="minkowski", p=p) for u in (1, unit))
    assert plain.labels_.max() > 0
    assert_array_equal(scaled.labels_, plain.labels_)


@pytest.mark.parametrize("n_columns", [2, 30])
def test_memory_follows_the_rows_and_not_the_pairs(n_columns):
    X = np.random.default_rng(0).random((6000, n_columns))
    model = DBSCAN(eps=9, n_jobs=2).fit(X[:99])
    tracemalloc.start()
    model.fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6
    assert not model.labels_.any()


@pytest.mark.parametrize(
    "convert",
    [np.float32, np.int64, pd.DataFrame, sparse.csr_matrix, sparse.coo_array, np.ndarray.tolist],
)
def test_components_have_the_peers_type(convert):
    ours, theirs = assert_as_peer(convert((2 * blobs(99, 2)).astype(int)), eps=1.5)
    assert type(ours.components_) is type(theirs.components_)
    assert ours.components_.dtype == theirs.components_.dtype
    assert (ours.components_ != theirs.components_).sum() == 0


def test_the_function_is_the_peers():
    X, weights = blobs(200, 2), np.arange(200) % 3
    results = (f(X, 0.7, p=1, sample_weight=weights) for f in (dbscan, peer.dbscan))
    for ours, theirs in zip(*results, strict=True):
        assert_array_equal(ours, theirs)


def test_a_missing_covariance_is_that_of_the_rows():
    X = blobs(200, 3)
    for metric in "mahalanobis", "seuclidean":
        is_near = squareform(pdist(X, metric)) <= 0.25
        assert_clusters(DBSCAN(0.25, metric=metric).fit(X), *expand_clusters(is_near, 5))


def test_components_keep_their_type_when_there_are_none():
    components = DBSCAN().fit(sparse.csr_array(np.eye(3, dtype=np.float32))).components_
    assert (components.format, components.shape, components.dtype) == ("csr", (0, 3), np.float32)


def test_minkowski_without_a_power_is_euclidean():
    X = blobs(200, 2)
    assert_array_equal(DBSCAN(metric="minkowski").fit_predict(X), DBSCAN().fit_predict(X))


@pytest.mark.parametrize(
    ("parameters", "X", "weights", "message"),
    [
        ({"metric": "precomputed"}, np.ones((2, 3)), None, "square"),
        ({"metric": "precomputed"}, -np.ones((2, 2)), None, "Negative"),
        ({"metric": "minkowski", "p": 0}, np.eye(2), None, "'p'"),
        ({"metric_params": {"p": 1}}, np.eye(2), None, "no use for"),
        ({"eps": 1e-200}, 1e200 * np.eye(2), None, "too small"),
        ({}, np.eye(2), [1, 2, 3], "one weight per row"),
        ({}, np.eye(2), [1, np.nan], "NaN"),
        ({}, np.eye(2), [0, 0], "zero"),
    ],
    ids=range(8),
)
def test_bad_input_is_refused(parameters, X, weights, message):
    with pytest.raises(ValueError, match=message):
        DBSCAN(**parameters).fit(X, sample_weight=weights)
