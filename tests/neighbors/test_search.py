"""Every method of search against sorting all the distances."""

import numpy as np
import pytest
import sklearn.neighbors as peer
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

from chalklearn._core import memory
from chalklearn.neighbors import NearestNeighbors
from tests.helpers import watching_kernels

METHODS = {
    "tree": ("kd_tree", np.asarray),
    "scan": ("brute", np.asarray),
    "sparse": ("auto", sparse.csr_array),
}
each_method = pytest.mark.parametrize("method", METHODS)


def search(method, X, Q, k, **parameters):
    algorithm, container = METHODS[method]
    model = NearestNeighbors(n_neighbors=k, algorithm=algorithm, **parameters).fit(container(X))
    return model.kneighbors(None if Q is None else container(Q))


def assert_sorted_table(found, D):
    rows = np.argsort(D, axis=1, kind="stable")[:, : found[1].shape[1]]
    assert_array_equal(found[1], rows)
    assert_allclose(found[0], np.take_along_axis(D, rows, axis=1), rtol=1e-12)


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


@each_method
def test_li_hangs_example(method):
    points = np.array([[2, 3], [5, 4], [9, 6], [4, 7], [8, 1], [7, 2]])
    distances, rows = search(method, points, np.array([[3, 4.5]]), 1)
    assert (rows.item(), distances.item() ** 2) == (0, pytest.approx(3.25))


@settings(max_examples=150)
@given(
    method=st.sampled_from(list(METHODS)),
    p=st.sampled_from([1, 2, np.inf]),
    n_rows=st.integers(2, 400),
    n_columns=st.integers(1, 20),
    n_values=st.sampled_from([1, 2, 5, 1000]),
    k=st.integers(1, 30),
    are_own_rows=st.booleans(),
)
def test_ties_go_to_the_earlier_row(method, p, n_rows, n_columns, n_values, k, are_own_rows):
    rng = np.random.default_rng(n_rows)
    X, Q = (rng.integers(n_values, size=(n, n_columns)).astype(float) for n in (n_rows, 60))
    D = cdist(X if are_own_rows else Q, X, "minkowski", p=p)
    if are_own_rows:
        np.fill_diagonal(D, np.inf)
    assert_sorted_table(search(method, X, None if are_own_rows else Q, min(k, n_rows - 1), p=p), D)


@each_method
@pytest.mark.parametrize(
    ("parameters", "name"),
    [
        ({"p": 3}, "minkowski"),
        ({"p": 0.5}, "minkowski"),
        ({"metric": "cosine"}, "cosine"),
        ({"metric": "sqeuclidean"}, "sqeuclidean"),
        ({"metric": "l1"}, "cityblock"),
    ],
    ids=str,
)
def test_other_compiled_metrics(method, parameters, name):
    X, Q = np.maximum(normal(300, 30), 0), np.maximum(normal(70, 30, seed=1), 0)
    D = cdist(Q, X, name, **({"p": parameters["p"]} if "p" in parameters else {}))
    assert_sorted_table(search(method, X, Q, 7, **parameters), D)


@pytest.mark.parametrize(
    ("metric", "extra"),
    [
        ("canberra", {}),
        ("hamming", {}),
        ("minkowski", {"w": np.arange(4.0)}),
        ("mahalanobis", {"VI": np.diag([1, 2, 3, 4.0])}),
        (lambda a, b, by: by * abs(a - b).sum(), {"by": 2}),
    ],
    ids=range(5),
)
def test_tabulated_metrics(metric, extra):
    X, Q = normal(50, 4).round(1), normal(9, 4, seed=1).round(1)
    found = search("scan", X, Q, 5, metric=metric, metric_params=extra)
    assert_sorted_table(found, cdist(Q, X, metric, **extra))


@each_method
def test_distances_survive_an_offset(method):
    distances, rows = search(method, 1.7e9 + np.arange(4.0)[:, None], np.array([[1.7e9 + 2.9]]), 2)
    assert rows.tolist() == [[3, 2]]
    assert_allclose(distances, [[0.1, 0.9]], atol=1e-6)


AWKWARD = {
    "two far clusters": lambda X: X + 1e9 * (np.arange(len(X)) % 2)[:, None],
    "one huge column": lambda X: X + np.eye(X.shape[1])[0] * 1e12,
    "an outlier": lambda X: X * np.where(np.arange(len(X)) == 1, 1e60, 1)[:, None],
    "every size": lambda X: X * np.geomspace(1e-40, 1e5, len(X))[:, None],
    "near copies": lambda X: X[np.arange(len(X)) % 5] + 1e-9 * X,
    "float32": lambda X: (X + 1000).astype(np.float32),
}


@each_method
@pytest.mark.parametrize("kind", AWKWARD)
@pytest.mark.parametrize("p", [1, 2])
def test_rounding_in_the_bound_never_costs_a_neighbour(method, kind, p):
    X = AWKWARD[kind](normal(2200, 12))
    Q = X[2::40] if kind == "an outlier" else X[::41]
    assert_sorted_table(search(method, X, Q, 6, p=p), cdist(Q, X, "minkowski", p=p))


@each_method
@pytest.mark.parametrize("unit", [2.0**-700, 2.0**700])
@pytest.mark.parametrize("parameters", [{}, {"p": 40}, {"metric": "cosine"}], ids=str)
def test_units_do_not_matter(method, unit, parameters):
    X = normal(200, 5)
    distances, rows = search(method, X, X[:20] + 0.5, 4, **parameters)
    scaled = search(method, X * unit, (X[:20] + 0.5) * unit, 4, **parameters)
    assert_array_equal(scaled[1], rows)
    assert_allclose(scaled[0], distances * (1 if "metric" in parameters else unit))


@each_method
def test_a_distance_that_overflows_is_an_error(method):
    with pytest.raises(ValueError, match="overflow"):
        search(method, normal(9, 2), np.full((1, 2), 1e200), 2)


@each_method
def test_cosine_near_zero_at_right_angles_and_for_empty_rows(method):
    X = np.array([[0, 0, 0], [0, 3, 1], [0, 1, 7], [1, 2e-9, 0], [1, 1e-9, 0]])
    distances, rows = search(method, X, np.array([[5.0, 0, 0], [0, 0, 0]]), 4, metric="cosine")
    assert rows.tolist() == [[4, 3, 0, 1], [0, 1, 2, 3]]
    assert_allclose(distances, [[0.5e-18, 2e-18, 1, 1], [1, 1, 1, 1]])


@each_method
def test_queries_may_be_of_the_other_kind(method):
    algorithm, container = METHODS[method]
    X = normal(50, 3)
    model = NearestNeighbors(algorithm=algorithm).fit(container(X))
    for Q in X[:9].astype(np.float32), sparse.csr_array(X[:9].astype(np.float32)):
        assert_sorted_table(model.kneighbors(Q), cdist(X[:9].astype(np.float32), X))


@each_method
def test_changing_the_table_after_fit_changes_nothing(method):
    algorithm, container = METHODS[method]
    X = container(normal(50, 3))
    model = NearestNeighbors(algorithm=algorithm).fit(X)
    expected = model.kneighbors()
    (X.data if method == "sparse" else X)[:] = 0
    assert_array_equal(model.kneighbors(), expected)


def test_precomputed_distances_dense_and_sparse():
    X, Q = normal(60, 3), normal(8, 3, seed=1)
    model = NearestNeighbors(metric="precomputed").fit(cdist(X, X))
    assert_sorted_table(model.kneighbors(cdist(Q, X)), cdist(Q, X))
    graphs = peer.KNeighborsTransformer(n_neighbors=5).fit(X)
    assert_sorted_table(model.fit(graphs.transform(X)).kneighbors(graphs.transform(Q)), cdist(Q, X))
    assert_array_equal(model.kneighbors()[1], NearestNeighbors().fit(X).kneighbors()[1])
    with pytest.raises(ValueError, match="stores too few"):
        model.kneighbors(graphs.transform(Q), 7)
    with pytest.raises(ValueError, match="Negative"):
        model.kneighbors(-cdist(Q, X))
    with pytest.raises(ValueError, match="square"):
        model.fit(cdist(Q, X))


@each_method
@pytest.mark.parametrize("radius", [0, 1, 3, np.inf])
@pytest.mark.parametrize("are_own_rows", [False, True])
def test_radius_search_includes_the_boundary(method, radius, are_own_rows):
    algorithm, container = METHODS[method]
    X = (2 * normal(300, 2)).round()
    D = cdist(X, X)
    np.fill_diagonal(D, np.nan if are_own_rows else 0)
    model = NearestNeighbors(radius=radius, algorithm=algorithm).fit(container(X))
    distances, rows = model.radius_neighbors(None if are_own_rows else X, sort_results=True)
    unsorted = model.radius_neighbors(None if are_own_rows else X, [radius] * len(X), False)
    for i in range(len(X)):
        expected = np.argsort(D[i], kind="stable")[: np.sum(D[i] <= radius)]
        assert_array_equal(rows[i], expected)
        assert_array_equal(unsorted[i], np.sort(expected))
        assert_array_equal(distances[i], D[i, expected])


@each_method
@pytest.mark.parametrize("unit", [1, 2.0**400])
@pytest.mark.parametrize(
    "parameters",
    [{"p": p} for p in (1, 2, 3, np.inf)] + [{"metric": x} for x in ("cosine", "sqeuclidean")],
    ids=str,
)
def test_a_radius_that_kneighbors_gave_holds_those_neighbours(method, unit, parameters):
    algorithm, container = METHODS[method]
    X, Q = (container(unit * normal(n, 19, seed=n)) for n in (300, 70))
    model = NearestNeighbors(algorithm=algorithm, **parameters).fit(X)
    distances, rows = model.kneighbors(Q, 9)
    found = model.radius_neighbors(Q, distances[:, -1], sort_results=True)
    assert_array_equal(np.stack(found[0]), distances)
    assert_array_equal(np.stack(found[1]), rows)
    just_less = model.radius_neighbors(Q, np.nextafter(distances[:, -1], 0), sort_results=True)
    assert_array_equal(np.stack(just_less[1]), rows[:, :-1])


@each_method
@pytest.mark.parametrize("kind", AWKWARD)
@pytest.mark.parametrize("p", [1, 2])
def test_rounding_in_the_bounds_changes_no_radius_search(method, kind, p):
    (algorithm, container), X = METHODS[method], AWKWARD[kind](normal(900, 12))
    D = cdist(X[2::40], X, "minkowski", p=p)
    radii = np.sort(D)[:, 30:32].mean(axis=1) * (1 + 1e-12)
    model = NearestNeighbors(algorithm=algorithm, p=p).fit(container(X))
    graph = model.radius_neighbors_graph(container(X[2::40]), radii)
    assert_array_equal(graph.toarray(), radii[:, None] >= D)


@each_method
def test_a_result_of_many_batches(method):
    (algorithm, container), X = METHODS[method], normal(1500, 2)
    model = NearestNeighbors(radius=2, algorithm=algorithm).fit(container(X))
    D = cdist(X, X)
    assert_allclose(model.radius_neighbors_graph(mode="distance").toarray(), D * (D <= 2))


def test_radius_search_in_tables_of_distances():
    X = normal(80, 3)
    D = cdist(X, X, "canberra")
    stored = sparse.csr_array(D * (D < 1.5))
    for metric, table in ("canberra", X), ("precomputed", D), ("precomputed", stored):
        graph = NearestNeighbors(metric=metric).fit(table).radius_neighbors_graph(mode="distance")
        assert_allclose(graph.toarray(), D * (D <= 1))


@each_method
def test_a_lone_row_has_nothing_within_any_radius(method):
    algorithm, container = METHODS[method]
    model = NearestNeighbors(algorithm=algorithm).fit(container([[1.0]]))
    assert model.radius_neighbors()[1][0].tolist() == []


@pytest.mark.parametrize("mode", ["connectivity", "distance"])
@pytest.mark.parametrize("graph", ["kneighbors_graph", "radius_neighbors_graph"])
@pytest.mark.parametrize("Q", [None, normal(7, 3, seed=1)], ids=["own", "new"])
def test_graphs_are_scikit_learns(graph, mode, Q):
    models = [cls().fit(normal(80, 3)) for cls in (NearestNeighbors, peer.NearestNeighbors)]
    ours, theirs = (getattr(model, graph)(Q, mode=mode) for model in models)
    assert ours.format == "csr"
    assert_allclose(ours.toarray(), theirs.toarray())


@pytest.mark.parametrize("parameters", [{}, {"p": 1}, {"p": 3}, {"metric": "cosine"}], ids=str)
def test_the_effective_metric_is_scikit_learns(parameters):
    ours, theirs = (c(**parameters).fit([[1.0]]) for c in (NearestNeighbors, peer.NearestNeighbors))
    assert ours.effective_metric_ == theirs.effective_metric_
    assert ours.effective_metric_params_ == theirs.effective_metric_params_


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"n_neighbors": 9}, "exceeds the 8 rows"),
        ({"n_neighbors": None}, "n_neighbors"),
        ({"metric": "nan_euclidean"}, "metric"),
        ({"metric": "cosine", "metric_params": {"w": 1}}, r"no use for metric_params \['w'\]"),
        ({"metric": lambda a, b: np.nan}, "NaN"),
        ({"p": None}, "'p'"),
    ],
    ids=range(6),
)
def test_what_cannot_be_searched_is_refused(parameters, message):
    with pytest.raises(ValueError, match=message):
        NearestNeighbors(**parameters).fit(normal(9, 2)).kneighbors()


@pytest.mark.parametrize("leaf_size", [1, 2, 30, 10**6])
@pytest.mark.parametrize("n_values", [1, 3, 10**6])
def test_a_tree_built_on_threads_from_sorted_repeated_rows(leaf_size, n_values):
    rng = np.random.default_rng(0)
    X = np.sort(rng.integers(n_values, size=(70_000, 2)), axis=0).astype(float)
    Q = rng.integers(n_values, size=(10, 2)) + 0.5
    assert_sorted_table(search("tree", X, Q, 5, leaf_size=leaf_size, n_jobs=3), cdist(Q, X))


@pytest.mark.parametrize("units", [[1], [1, 1, 1], [1e-9, 1, 1e9]], ids=str)
def test_mahalanobis_takes_the_covariance(units):
    X = normal(50, len(units)).cumsum(axis=1)
    D = cdist(X[:9] + 1, X, "mahalanobis", VI=np.linalg.inv(np.atleast_2d(np.cov(X.T))))
    extra = {"V": np.cov((X * units).T)}
    found = search(
        "tree", X * units, (X[:9] + 1) * units, 5, metric="mahalanobis", metric_params=extra
    )
    assert_sorted_table(found, D)


@pytest.mark.parametrize(
    "V", [np.ones((2, 2)), np.diag([1, 0]), -np.eye(2), np.eye(3)], ids=range(4)
)
def test_a_covariance_with_no_inverse_is_refused(V):
    with pytest.raises(ValueError, match=r"metric_params\['V'\]"):
        NearestNeighbors(metric="mahalanobis", metric_params={"V": V}).fit(normal(9, 2))


@pytest.mark.parametrize("unit", [2.0**-700, 2.0**700])
@pytest.mark.parametrize(
    ("metric", "extra"),
    [
        ("minkowski", {"w": np.arange(4.0)}),
        ("mahalanobis", {"V": np.diag([1, 2, 3, 4.0])}),
        ("seuclidean", {"V": np.arange(1, 5.0)}),
        ("correlation", None),
    ],
    ids=range(4),
)
def test_units_do_not_matter_to_tabulated_metrics(unit, metric, extra):
    X, Q, settings = normal(50, 4), normal(9, 4, seed=1), {"metric": metric, "metric_params": extra}
    distances, rows = search("scan", X, Q, 4, **settings)
    scaled = search("scan", X * unit, Q * unit, 4, **settings)
    assert_array_equal(scaled[1], rows)
    assert_allclose(scaled[0], distances * (unit if extra else 1))


def test_a_squared_distance_that_underflows_is_an_error():
    with pytest.raises(ValueError, match="underflow"):
        search("scan", normal(9, 2) * 1e-211, None, 2, metric="sqeuclidean")


@pytest.mark.parametrize("method", ["radius_neighbors", "radius_neighbors_graph"])
def test_too_many_pairs_are_refused_from_a_sample(method, monkeypatch):
    monkeypatch.setattr(memory, "_memory_limit", lambda: 2**28)
    model, n_pairs = NearestNeighbors(radius=99).fit(normal(20_000, 2)), []

    def count_measured(_, arguments):
        n_pairs.append(len(getattr(arguments[-1], "rows", ())))

    with watching_kernels(count_measured), pytest.raises(MemoryError, match="Lower the radius"):
        getattr(model, method)()
    assert 0 < sum(n_pairs) < 2**20


def test_a_large_query_with_few_pairs_runs(monkeypatch):
    monkeypatch.setattr(memory, "_memory_limit", lambda: 2**25)
    radii = np.where(np.arange(20_000) % 400, 1, np.inf)  # with a few that take every row
    rows = NearestNeighbors().fit(np.arange(20_000)[:, None]).radius_neighbors(None, radii, False)
    assert_array_equal([len(found) for found in rows[:-1]], np.where(radii > 1, 19_999, 2)[:-1])


def test_too_many_pairs_are_refused_among_too_few_queries_to_sample(monkeypatch):
    monkeypatch.setattr(memory, "_memory_limit", lambda: 2**20)
    with pytest.raises(MemoryError, match="Lower the radius"):
        NearestNeighbors(radius=99).fit(normal(1000, 2)).radius_neighbors(normal(100, 2))
