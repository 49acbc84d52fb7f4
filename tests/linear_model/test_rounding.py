"""Columns that are only rounding error, and real ones that are as small."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import linear_model as peer
from sklearn.decomposition import PCA

from chalklearn.linear_model import (
    LinearRegression,
    LocallyWeightedRegression,
    LogisticRegression,
    Ridge,
    RidgeCV,
)
from chalklearn.pipeline import make_pipeline
from tests.helpers import needs_peer
from tests.linear_model.problems import regression

UNPENALISED = [
    LinearRegression(),
    LinearRegression(fit_intercept=False),
    LinearRegression(positive=True),
    Ridge(0),
    RidgeCV([0], cv=3),
    LocallyWeightedRegression(2.0),
    LogisticRegression(C=np.inf, tol=1e-8),
]
each_model = pytest.mark.parametrize("model", UNPENALISED, ids=str)


def problem(model, n_rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 2))
    if isinstance(model, LogisticRegression):
        return X, X @ [2, 2] + rng.logistic(size=n_rows) > 0, "decision_function"
    return X, X @ [2, 1] + 0.1 * rng.normal(size=n_rows), "predict"


@each_model
@pytest.mark.parametrize("n_rows", [60, 4000])
@pytest.mark.parametrize(("dtype", "size"), [(np.float64, 1e-15), (np.float32, 1e-7)])
def test_a_column_of_rounding_error_gets_no_weight(model, n_rows, dtype, size):
    X, y, method = problem(model, n_rows)
    expected = getattr(model.fit(X, y), method)([[0.3, 0.3]])
    noise = size * np.random.default_rng(1).normal(size=n_rows)
    with pytest.warns(UserWarning, match="'x2' add .* no larger than rounding error.* left out"):
        model.fit(np.column_stack([X, noise]).astype(dtype), y)
    assert_allclose(getattr(model, method)([[0.3, 0.3, 1e-4]]), expected, rtol=1e-4)


@pytest.mark.parametrize("model", [UNPENALISED[0], UNPENALISED[-1]], ids=str)
@pytest.mark.parametrize("solver", ["full", "covariance_eigh"])
@pytest.mark.parametrize("offset", [0, 20])
def test_the_last_component_of_collinear_columns_gets_no_weight(model, solver, offset):
    X, y, method = problem(model, 60)
    expected = getattr(model.fit(X + offset, y), method)([[offset + 1 / 3] * 2])
    with pytest.warns(UserWarning, match="left out"):
        chain = make_pipeline(PCA(svd_solver=solver), model).fit(
            (X + offset) @ [[1, 0, 1], [0, 1, 1]], y
        )
    typed = np.array([[0.3333, 0.3333, 0.6667]]) + np.multiply(offset, [1, 1, 2])
    assert_allclose(getattr(chain, method)(typed), expected, atol=1e-3)


@each_model
def test_a_real_column_of_that_size_is_kept(model):
    X, y, method = problem(model, 200)
    expected = getattr(model.fit(X, y), method)(X)
    with pytest.warns(UserWarning, match="'x1' add .* kept since it seems to predict y"):
        model.fit(X * [1, 1e-15], y)
    assert_allclose(getattr(model, method)(X * [1, 1e-15]), expected, rtol=1e-6)


@each_model
@pytest.mark.parametrize("units", [(1e17, 1, 1), (1e7, 1, 0.1), (1, 1e-9, 1e-9)])
def test_real_columns_in_far_apart_units_need_no_warning(model, units):
    X, y, method = problem(model, 200)
    X = np.column_stack([X, np.arange(200) % 2])  # the last has no effect
    expected = getattr(model.fit(X, y), method)(X)
    assert_allclose(getattr(model.fit(X * units, y), method)(X * units), expected, rtol=1e-6)


@pytest.mark.parametrize("n_rows", [60, 4000])
def test_a_sum_that_was_rounded_to_fewer_digits_counts_as_the_sum(n_rows):
    X, y, _ = problem(LinearRegression(), n_rows)
    expected = peer.LinearRegression().fit(np.column_stack([X, X.sum(axis=1)]), y).coef_
    with pytest.warns(UserWarning, match="no larger than rounding error.* left out"):
        model = LinearRegression().fit(np.column_stack([X, X.sum(axis=1).round(6)]), y)
    assert_allclose(model.coef_, expected, rtol=1e-5)


@pytest.mark.parametrize("n_rows", [60, 4000])
def test_a_logistic_fit_reports_such_a_sum(n_rows):
    X, y, _ = problem(UNPENALISED[-1], n_rows)
    with pytest.warns(UserWarning, match="under a millionth .* large and unreliable"):
        UNPENALISED[-1].fit(np.column_stack([X, X.sum(axis=1).round(6)]), y)


@pytest.mark.parametrize("model", [UNPENALISED[0], UNPENALISED[-1]], ids=str)
def test_a_small_column_with_no_effect_is_kept_and_reported(model):
    X, y, method = problem(model, 60)
    X = np.column_stack([X, np.random.default_rng(1).normal(size=60)])
    expected = getattr(model.fit(X, y), method)(X)
    with pytest.warns(UserWarning, match="'x2' add .* under a millionth"):
        model.fit(X * [1, 1, 1e-9], y)
    assert_allclose(getattr(model, method)(X * [1, 1, 1e-9]), expected, rtol=1e-6)


def test_a_wide_sparse_fit_reports_a_tiny_column():
    X = sparse.random_array((3000, 1001), density=0.01, format="csr", rng=0)
    with pytest.warns(UserWarning, match="'x1000' add .* no larger than rounding error"):
        LinearRegression().fit(X.multiply(np.append(np.ones(1000), 1e-16)), X.sum(axis=1))


@needs_peer("scikit-learn", (1, 9))
@pytest.mark.parametrize(("tol", "rank"), [(0.1, 1), (1e-3, 2), (1e-10, 4), (0, 5)])
def test_a_given_tol_cuts_off_the_peers_directions(tol, rank):
    X, y, _ = regression()
    X = X * [1, 1e-2, 1e-4, 1e-8, 1e-12]
    ours, theirs = (cls(tol=tol).fit(X, y) for cls in (LinearRegression, peer.LinearRegression))
    assert ours.rank_ == theirs.rank_ == rank
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-3)


@pytest.mark.parametrize("solver", ["lbfgs", "gd", "sgd"])
def test_a_logistic_fit_reports_squares_that_underflow(solver):
    model = LogisticRegression(C=np.inf, solver=solver)
    X, y, _ = problem(model, 60)
    with pytest.raises(ValueError, match="too small to square"):
        model.fit(X * 2.0**-700, y)
