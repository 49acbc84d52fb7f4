import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import linear_model as peer
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

import chalklearn
from chalklearn.linear_model import LinearRegression, Ridge
from tests.helpers import collinear_columns, tiny_columns
from tests.linear_model.problems import exact_least_squares, parameters, regression

both = pytest.mark.parametrize("cls", [LinearRegression, Ridge])


@both
@pytest.mark.parametrize("n_rows", [60, 4000])  # by QR, and by the normal equations
@pytest.mark.parametrize("n_targets", [None, 1, 3])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_it_agrees_with_the_peer(cls, n_rows, n_targets, fit_intercept, container):
    X, y, w = regression(n_rows, n_targets=n_targets)
    ours = cls(fit_intercept=fit_intercept).fit(container(X), y, w)
    theirs = getattr(peer, cls.__name__)(fit_intercept=fit_intercept).fit(X, y, w)
    for name in {"coef_", "intercept_", "rank_", "singular_"} & set(vars(theirs)):
        assert np.shape(getattr(ours, name)) == np.shape(getattr(theirs, name))
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-9)
    assert_allclose(ours.predict(container(X)), theirs.predict(X), rtol=1e-9)


@both
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_positive_coefficients(cls, container):
    X, y, w = regression(n_columns=8, n_targets=2)
    ours = cls(positive=True).fit(container(X), y, w)
    theirs = getattr(peer, cls.__name__)(positive=True, tol=1e-12).fit(X, y, w)
    assert ours.coef_.min() == 0
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-4)


def test_a_penalty_for_each_target():
    X, y, _ = regression(n_targets=3)
    expected = peer.Ridge(np.array([1, 50, 1])).fit(X, y)
    assert_allclose(Ridge([1, 50, 1]).fit(X, y).coef_, expected.coef_)


@tiny_columns
@pytest.mark.parametrize("n_rows", [30, 1200])
@pytest.mark.parametrize("alpha", [0, 1e-8])
def test_an_ill_conditioned_polynomial_keeps_its_digits(n_rows, alpha):
    x = np.linspace(3, 9, n_rows)
    X, y = x[:, None] ** np.arange(1, 9), np.sin(x) + np.cos(7 * x)
    model = Ridge(alpha) if alpha else LinearRegression()
    assert_allclose(parameters(model.fit(X, y)), exact_least_squares(X, y, alpha), rtol=1e-6)


@pytest.mark.parametrize("n_rows", [40, 3000])
@tiny_columns
@given(st.lists(st.integers(-60, 60), min_size=5, max_size=5))
def test_units_change_only_the_units_of_the_coefficients(n_rows, powers):
    (X, y, _), units = regression(n_rows), 10.0 ** np.array(powers)
    y += 5 * X.sum(axis=1)  # a column as small as rounding error is kept if it predicts y
    scaled = LinearRegression().fit(X * units, y)
    assert_allclose(scaled.coef_ * units, LinearRegression().fit(X, y).coef_, rtol=1e-10)


@both
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_rows", [40, 3000])
def test_an_offset_changes_only_the_intercept(cls, container, n_rows):
    X, y, _ = regression(n_rows)
    X = np.round(64 * X)
    assert_allclose(cls().fit(container(X + 1.7e9), y).coef_, cls().fit(X, y).coef_, rtol=1e-9)


def test_rank_is_judged_on_scaled_columns():
    X, y = [[1e7, 0], [2e7, 1], [3e7, 1], [4e7, 0]], [1, 7, 8, 4]
    model = LinearRegression().fit(X, y)
    assert_allclose(model.coef_, [1e-7, 5])
    assert (model.rank_, model.score(X, y)) == (2, pytest.approx(1))


@pytest.mark.parametrize("n_rows", [40, 3000])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_collinear_columns_are_named_and_share_their_coefficient(n_rows, dtype):
    X, y, _ = regression(n_rows, 3)
    frame = pd.DataFrame(X, columns=["a", "b", "c"]).assign(total=X[:, 0] + 10 * X[:, 2])
    with pytest.warns(UserWarning, match="'a', 'c', 'total' are collinear"):
        model = LinearRegression().fit(frame.astype(dtype), y)
    assert_allclose(model.coef_, peer.LinearRegression().fit(frame, y).coef_, rtol=1e-5)
    with pytest.raises(ValueError, match=r"collinear.*no standard errors"):
        model.summary()


def test_more_columns_than_rows():
    X, y, w = regression(10, 30)
    with pytest.warns(UserWarning, match="10 rows are too few"):
        shortest = LinearRegression().fit(X, y, w)
    assert_allclose(shortest.coef_, peer.LinearRegression().fit(X, y, w).coef_)
    assert_allclose(Ridge().fit(X, y, w).coef_, peer.Ridge().fit(X, y, w).coef_)


@both
@collinear_columns
@given(st.sets(st.integers(1, 59), max_size=5), st.booleans())
def test_partial_fits_equal_one_fit(cls, cuts, fit_intercept):
    X, y, w = regression(n_targets=2)
    model = cls(fit_intercept=fit_intercept)
    for rows in np.split(np.arange(60), sorted(cuts)):
        model.partial_fit(X[rows], y[rows], w[rows])
    whole = cls(fit_intercept=fit_intercept).fit(X, y, w)
    assert_allclose(parameters(model), parameters(whole), rtol=1e-10)


def test_blocks_on_threads_equal_one_thread():
    X, y, w = regression(30_000, 40)
    for table in X, np.column_stack([X, X[:, 0] + 1e-4 * y**2]):
        one, three = (LinearRegression(n_jobs=n).fit(table, y, w) for n in (1, 3))
        assert_array_equal(one.coef_, three.coef_)
        assert_allclose(one.coef_, peer.LinearRegression(tol=0).fit(table, y, w).coef_, rtol=1e-6)


def wide_and_sparse(n_rows):
    X = sparse.random_array((n_rows, 1100), density=0.02, format="csr", rng=0)
    rng = np.random.default_rng(0)
    return X, X @ rng.normal(size=1100) + rng.normal(size=n_rows), rng.uniform(0.5, 2, n_rows)


@collinear_columns
@pytest.mark.parametrize("n_rows", [300, 2000])
@pytest.mark.parametrize(
    "model",
    [LinearRegression(), Ridge(), Ridge(fit_intercept=False), Ridge(positive=True)],
    ids=str,
)
@pytest.mark.long
def test_iterating_on_wide_sparse_data_finds_the_direct_solution(model, n_rows):
    X, y, w = wide_and_sparse(n_rows)
    direct = parameters(model.fit(X.toarray(), y, w))
    assert_allclose(parameters(model.fit(X, y, w)), direct, atol=10 * model.tol)


@pytest.mark.parametrize("alpha", [0.05, 1, 100])
@pytest.mark.parametrize("tol", [1e-2, 1e-4, 1e-9])
@pytest.mark.parametrize("unit", [1e-100, 1, 1e100])
def test_ridge_on_few_sparse_rows_stops_within_tol_of_the_solution(alpha, tol, unit):
    X, y, w = wide_and_sparse(300)
    exact = Ridge(alpha).fit(X.toarray(), y, w).coef_
    found = Ridge(alpha, tol=tol).fit(X, unit * y, w).coef_ / unit
    assert np.linalg.norm(found - exact) <= tol * np.linalg.norm(exact)


def test_the_limits_of_wide_sparse_data_are_stated():
    X, y, _ = wide_and_sparse(300)
    with pytest.raises(ValueError, match="up to 1,000 columns"):
        Ridge().partial_fit(X, y)
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        Ridge(max_iter=2).fit(X, y)
    with pytest.warns(UserWarning, match="collinear"):
        LinearRegression().fit(X, y)


@pytest.mark.parametrize("n_rows", [30, 3000])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_the_summary_agrees_with_statsmodels(n_rows, fit_intercept):
    X, y, w = regression(n_rows, n_targets=2)
    table = LinearRegression(fit_intercept=fit_intercept).fit(X, y, w).summary(0.9)
    theirs = sm.WLS(y[:, 1], sm.add_constant(X) if fit_intercept else X, w).fit()
    expected = [theirs.params, theirs.bse, theirs.tvalues, theirs.pvalues, *theirs.conf_int(0.1).T]
    assert_allclose(table.loc[1].T, expected, rtol=1e-7, atol=1e-200)
    assert table.loc[1].index[0] == ("intercept" if fit_intercept else "x0")


def test_the_errors_of_a_nearly_exact_fit_are_not_rounding():
    X, noise, _ = regression(3000)
    y = X.sum(axis=1) + 1e-9 * noise
    expected = 1e-9 * LinearRegression().fit(X, noise).summary()["std_err"]
    assert_allclose(LinearRegression().fit(X, y).summary()["std_err"], expected, rtol=1e-5)


@pytest.mark.parametrize("n_targets", [None, 2])
def test_a_qr_of_several_panels(n_targets):
    X, y, _ = regression(700, 530, n_targets)
    X[:, 1] = X[:, 0] + 1e-4 * X[:, 1]  # which rules out the normal equations
    expected = peer.LinearRegression(tol=0).fit(X, y).predict(X)
    assert_allclose(LinearRegression().fit(X, y).predict(X), expected, atol=1e-8)


def test_it_works_inside_ransac():
    X, y, _ = regression(n_columns=2)
    X, y[:10] = X + np.random.default_rng(1).random(X.shape), 100
    ours, theirs = (
        peer.RANSACRegressor(cls(), random_state=0).fit(X, y)
        for cls in (LinearRegression, peer.LinearRegression)
    )
    assert_array_equal(ours.inlier_mask_, theirs.inlier_mask_)
    assert_allclose(ours.predict(X), theirs.predict(X))
    assert type(ours.estimator_) is type(clone(ours).estimator) is LinearRegression
    assert not isinstance(ours.estimator_, peer.LinearRegression)


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_what_is_computed_on_request_belongs_to_the_last_fit(fit_intercept, tmp_path):
    X, y, _ = regression()
    singular = np.linalg.svd(X - fit_intercept * X.mean(axis=0), compute_uv=False)
    errors = sm.OLS(y, sm.add_constant(X) if fit_intercept else X).fit().bse
    model = LinearRegression(fit_intercept=not fit_intercept).fit(X[:30], y[:30])
    model.set_params(fit_intercept=fit_intercept).partial_fit(X[30:], y[30:])
    X[:] = 0
    chalklearn.save(model.set_params(fit_intercept=not fit_intercept), tmp_path / "model")
    for each in model, chalklearn.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert_allclose(each.singular_, singular)
        assert_allclose(each.summary()["std_err"], errors)
    assert not hasattr(LinearRegression(), "singular_")


def test_ridge_keeps_the_digits_of_a_huge_column_in_a_wide_table():
    X, y, _ = regression(11, 30)
    unpenalised_first = np.vstack([X, np.eye(30)[1:]])
    expected = np.linalg.lstsq(unpenalised_first, np.append(y, np.zeros(29)))[0]
    for unit in np.linspace(1e9, 2e9, 8):
        units = np.append(unit, np.ones(29))
        assert_allclose(Ridge(fit_intercept=False).fit(X * units, y).coef_ * units, expected, 1e-9)


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_wide_sparse_ridge_in_several_blocks_solves_the_dual_equations(fit_intercept):
    rng = np.random.default_rng(0)
    shares = np.append(
        np.full(3000, 0.9), np.full(2000, 0.005)
    )  # some columns have one entry or none
    X = rng.normal(size=(200, 5000)) * (rng.random((200, 5000)) < shares)
    y, w = rng.normal(size=200), rng.random(200) * (np.arange(200) > 0)
    model = Ridge(5.0, fit_intercept=fit_intercept, tol=1e-10)
    fits = [clone(model).set_params(n_jobs=n).fit(sparse.csr_array(X), y, w) for n in (1, 3)]
    assert_allclose(fits[0].coef_, model.fit(X, y, w).coef_, atol=1e-10)
    assert_array_equal(fits[0].coef_, fits[1].coef_)


@pytest.mark.parametrize("largest_unit", [30, 300])
def test_wide_sparse_ridge_with_long_columns_agrees_with_dense(largest_unit):
    rng = np.random.default_rng(0)
    X = (rng.random((40, 1100)) < 0.05) * np.geomspace(1, largest_unit, 1100)
    y = rng.normal(size=40)
    expected = Ridge().fit(X, y).predict(X)
    assert_allclose(Ridge().fit(sparse.csr_array(X), y).predict(X), expected, atol=1e-5)
