"""The scan in 8-bit integers gives the answers of the scan in floats, to the last bit."""

import pickle

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

from chalklearn.cluster import DBSCAN
from chalklearn.neighbors import NearestNeighbors, _linear_scan
from chalklearn.neighbors._linear_scan import LinearScan
from chalklearn.neighbors._search.grid import MAX_COLUMNS, Grid
from chalklearn.neighbors._search.heap import empty_heaps, sort_heaps
from chalklearn.neighbors._search.shortlists import search_grid


def normal(n_rows, n_columns=13, seed=0):
    return np.random.default_rng(seed).normal(size=(n_rows, n_columns))


def with_outliers(X):
    return X * np.where(np.arange(len(X)) % 1100 == 7, 40, 1)[:, None]


KINDS = {
    "normal": lambda X: X,
    "float32": lambda X: X.astype(np.float32),
    "one column": lambda X: X[:, :1].copy(),
    "ties": lambda X: np.round(X / 2),
    "constant": np.ones_like,
    "offset": lambda X: X + 1.7e9,
    "tiny": lambda X: X * 1e-99,
    "huge": lambda X: X * 1e98,
    "outliers": with_outliers,
    "heavy tails": lambda X: np.exp(2 * X),
    "one wide column": lambda X: X * np.where(np.arange(X.shape[1]), 1, 1e4),
    "zero rows": lambda X: X * (X[:, :1] > -2),
}
each_kind = pytest.mark.parametrize("kind", KINDS)


def table_and_queries(kind):
    Q = normal(301, seed=1)
    Q[:3] *= 5  # which the grid clips
    return KINDS[kind](normal(2501)), KINDS[kind](Q)


def with_and_without_grid(monkeypatch, run):
    """A processor without VNNI takes the same steps, slowly."""
    results = []
    for is_allowed in True, False:
        monkeypatch.setattr(_linear_scan, "can_use_vnni", lambda is_allowed=is_allowed: is_allowed)
        results.append(run())
    return results


@each_kind
@pytest.mark.parametrize("k", [1, 8])
def test_the_nearest_rows_are_those_of_the_floats(kind, k):
    X, Q = table_and_queries(kind)
    scan, ours, expected = LinearScan(X, 2.0), empty_heaps(len(Q), k), empty_heaps(len(Q), k)
    scan.search_on_grid(Q, ours)
    scan.search(Q, expected)
    sort_heaps(ours)
    sort_heaps(expected)
    assert_array_equal(ours, expected)


@pytest.mark.parametrize(("kind", "n_unproven"), [("normal", 0), ("constant", 298)])
def test_the_grid_proves_answers_unless_its_lists_overflow(kind, n_unproven):
    X, Q = table_and_queries(kind)
    scan = LinearScan(X, 2.0)
    unproven = search_grid(Grid(scan.X, 1), Q[3:], scan._candidates(), empty_heaps(298, 2))
    assert len(unproven) == n_unproven


def test_rounding_that_all_goes_one_way():
    """Row 0 is the nearest, but on the grid it is several steps farther than ten others."""
    X = np.vstack([np.full((11, 400), 4.0), 204.0 * (normal(2000, 400) > 0)])  # a step of 1
    X[0], X[1:11, :120] = 4.51, 5.0
    distances, rows = heaps = empty_heaps(1, 1)
    scan, Q = LinearScan(X, 2.0), np.full((1, 400), 4.0)
    assert len(search_grid(Grid(scan.X, 1), Q, scan._candidates(), heaps)) == 0
    assert (rows.item(), distances.item()) == (0, pytest.approx(10.2))


def test_no_score_overflows_with_the_most_columns():
    X = np.repeat(np.arange(300, dtype=np.float32)[:, None], MAX_COLUMNS, axis=1)
    heaps = empty_heaps(3, 1)
    LinearScan(X, 2.0).search_on_grid(X[[0, 299, 150]] * 3 - 300, heaps)
    assert heaps.rows.ravel().tolist() == [0, 299, 150]


@pytest.mark.parametrize("kind", ["normal", "ties", "zero rows", "one wide column"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_the_estimator_gives_the_same_answers(monkeypatch, kind, metric):
    X, Q = table_and_queries(kind)

    def run():
        model = NearestNeighbors(n_neighbors=3, metric=metric).fit(X)
        with sklearn.config_context(working_memory=0.05):
            found = model.kneighbors(sparse.csr_array(Q.astype(np.float32)))
        assert (Grid in model._index.method._parts) == _linear_scan.can_use_vnni()
        return np.hstack([found, model.kneighbors()], dtype=float)

    assert_array_equal(*with_and_without_grid(monkeypatch, run))


@each_kind
@pytest.mark.parametrize("rank", [0, 4, 2500])
def test_a_ball_holds_the_same_rows(monkeypatch, kind, rank):
    X, Q = table_and_queries(kind)
    radii, scan = np.sort(cdist(Q, X))[:, rank].copy(), LinearScan(X, 2.0)
    marks = with_and_without_grid(monkeypatch, lambda: scan.mark_within(Q, radii, 0))
    assert_array_equal(*marks)
    if kind in ("normal", "constant") and rank < 2500:
        assert (scan.mark_on_grid(Q, radii, 0, False) is None) == (kind == "constant")


@pytest.mark.parametrize("kind", ["normal", "ties", "outliers"])
def test_dbscan_gives_the_same_labels(monkeypatch, kind):
    X, eps = table_and_queries(kind)[0], 1.0 if kind == "ties" else 2.5
    model = DBSCAN(eps, algorithm="brute")
    ours, expected = with_and_without_grid(monkeypatch, lambda: model.fit_predict(X))
    assert_array_equal(ours, expected)
    assert -1 == ours.min() < ours.max()


def test_a_pickle_holds_none_of_the_copies_that_a_search_made():
    model = NearestNeighbors().fit(X := normal(2000))
    before, found = pickle.dumps(model), model.kneighbors(X)
    assert len(pickle.dumps(model)) == len(before)
    assert_array_equal(pickle.loads(before).kneighbors(X), found)


def searches_on_a_grid():
    """Yield small cases for the kernels to run as plain Python."""
    X = normal(600, 3)

    def nearest():
        LinearScan(X, 2.0).search_on_grid(X[:7] * 1.5, heaps := empty_heaps(7, 1))
        return heaps

    yield "nearest", nearest
    yield "in a ball", lambda: LinearScan(X, 2.0).mark_on_grid(X[:7], np.ones(7), 0, True) % 999
