import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose

from chalklearn.linear_model import LinearRegression, LocallyWeightedRegression
from tests.linear_model.problems import regression


def naive(X, y, weights, query, k):
    root = np.sqrt(weights * np.exp(-np.square(X - query).sum(axis=1) / (2 * k**2)))
    A = np.column_stack([np.ones(len(X)), X - query])
    return np.linalg.lstsq(root[:, None] * A, (root * y.T).T)[0][0]


@pytest.mark.parametrize("n_columns", [1, 3, 9])
@pytest.mark.parametrize("n_targets", [None, 2])
def test_it_is_weighted_least_squares_around_each_query(n_columns, n_targets):
    X, y, w = regression(603, n_columns, n_targets)
    y, queries = np.sin(y), X[:20] + 0.1
    model = LocallyWeightedRegression(0.9, standardize=False).fit(X, y, w)
    assert_allclose(model.predict(queries), [naive(X, y, w, q, 0.9) for q in queries], atol=1e-9)


def test_a_huge_bandwidth_is_ordinary_least_squares():
    X, y, w = regression()
    local = LocallyWeightedRegression(1e9).fit(X, y, w)
    assert_allclose(local.predict(X + 1), LinearRegression().fit(X, y, w).predict(X + 1))


@pytest.mark.parametrize("bandwidth", [1e-6, 0.01, 0.1, 1, "auto"])
def test_a_line_is_followed_beyond_its_ends_at_any_bandwidth(bandwidth):
    x = np.arange(20.0)[:, None]
    model = LocallyWeightedRegression(bandwidth).fit(x[5:15], x[5:15, 0])
    assert_allclose(model.predict(x), x[:, 0], atol=1e-8)


def test_a_lone_row_is_carried_along_the_global_slope():
    X, y = [[0], [10], [20]], [0, 30, 20]  # the slope of least squares is 1
    assert_allclose(LocallyWeightedRegression(0.01).fit(X, y).predict([[12], [-50]]), [32, -50])


def test_units_offsets_and_redundant_columns_change_nothing():
    X, y, _ = regression(n_columns=2)
    model = LocallyWeightedRegression().fit(X, np.sin(y))
    moved = np.column_stack([X * [1e6, 1e-6] + [1e9, 0], np.full(60, 0.1)])
    other = LocallyWeightedRegression().fit(moved, np.sin(y))
    assert other.bandwidth_ == pytest.approx(model.bandwidth_)
    assert_allclose(other.predict(moved), model.predict(X), atol=1e-7)


def test_auto_has_the_least_error_on_rows_left_out():
    rng = np.random.default_rng(0)
    X = np.linspace(0, 10, 80)[:, None]
    y = np.sin(X[:, 0]) + 0.2 * rng.normal(size=80)

    def error(k):
        return np.mean([(y[i] - naive(X, y, np.arange(80) != i, X[i], k)) ** 2 for i in range(80)])

    model = LocallyWeightedRegression(standardize=False).fit(X, y)
    least = model.cv_results_["mean_squared_error"].min()
    assert least == pytest.approx(error(model.bandwidth_))
    assert least < 1.005 * min(map(error, np.geomspace(0.1, 10, 25)))


def test_there_is_no_table_of_all_pairs():
    X, y, _ = regression(4000, 2)
    model = LocallyWeightedRegression(0.5).fit(X, y)
    model.predict(X[:2])
    tracemalloc.start()
    try:
        model.predict(X)
        assert tracemalloc.get_traced_memory()[1] < len(X) ** 2 / 2
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("n_columns", "n_targets"), [(1, None), (3, 2), (14, None)])
@pytest.mark.parametrize("k", [0.01, 0.4, 3])
def test_queries_that_share_their_work_get_what_each_would_alone(n_columns, n_targets, k):
    X, y, w = regression(301, n_columns, n_targets)
    queries = np.vstack([X[:70] + 0.1, X[:2] + 40])  # from the last, every weight underflows
    model = LocallyWeightedRegression(k * n_columns**0.5).fit(X, np.sin(y), w)
    alone = np.concatenate([model.predict(part) for part in np.split(queries, 4)])
    assert_allclose(model.predict(queries)[:70], alone[:70], 1e-9, 1e-9)
    assert_allclose(model.predict(queries)[70:], alone[70:], 1e-3)
