"""Poisson, gamma and Tweedie regression."""

import warnings

import numpy as np
import pandas as pd
import pytest
import sklearn.linear_model as peer
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import integrate, sparse
from sklearn.exceptions import ConvergenceWarning

import chalklearn
from chalklearn._solvers.design import design_of
from chalklearn.linear_model import GammaRegressor, PoissonRegressor, TweedieRegressor
from chalklearn.linear_model._glm.deviance import Family, TweedieLoss, deviance
from tests._onnx.runtime import assert_agrees
from tests.helpers import needs_peer

POWERS = [-1, 0, 0.5, 1, 1.5, 2, 3]
each_family = pytest.mark.parametrize(
    ("power", "link"), [(power, link) for power in POWERS for link in ("log", "identity")]
)
each_container = pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])


def amounts(n=200, d=3, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.random((n, d))
    return X, rng.gamma(8, np.exp(1 + X[:, :3] @ [0.5, -0.5, 0.3]) / 8), rng.integers(1, 4, n)


def counts(n=200, d=3):
    X, y, w = amounts(n, d)
    return X, np.random.default_rng(1).poisson(y / 2).astype(float), w


def parameters(model):
    return np.append(model.intercept_, model.coef_)


@pytest.mark.parametrize("power", [*POWERS, 1 + 1e-12, 2 - 1e-12])
@pytest.mark.parametrize("mu", [0.1, 3 + 1e-6, 3.1, 40])
def test_the_deviance_is_its_integral(power, mu):
    y, w = np.array([3.0]), np.ones(1)
    area = integrate.quad(lambda m: (m - 3) / m**power, 3, mu, epsabs=0, epsrel=1e-9)[0]
    for family in Family.of(power, True), Family.of(power, False):
        assert_allclose(deviance(family, family.link(np.array([mu])), y, w), 2 * area, rtol=1e-7)


@pytest.mark.parametrize("density", [0.1, 0.9])
@pytest.mark.parametrize("has_intercept", [True, False])
def test_the_hessian_of_sparse_rows(density, has_intercept):
    X = sparse.random_array((50, 30), density=density, format="csr", rng=0)
    A, w = design_of(X, np.zeros(30), has_intercept), np.linspace(0, 0.04, 50)
    loss = TweedieLoss(A, np.ones(50), w, 1, 1, Family.of(1, True), 1.0)
    dense = np.column_stack([X.toarray(), np.full(50, has_intercept)])
    assert_allclose(loss.hessian(np.ones((50, 1))), dense.T @ (w[:, None] * dense), atol=1e-14)


@each_family
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_it_matches_the_peer(power, link, fit_intercept):
    X, y, w = amounts()
    X = (X + np.array([0, 0, 3]) * (not fit_intercept)) / 10
    given = {"power": power, "link": link, "alpha": 1e-3, "fit_intercept": fit_intercept}
    ours = TweedieRegressor(**given, tol=1e-8).fit(X, y, w)
    theirs = peer.TweedieRegressor(**given, tol=1e-9, warm_start=True, max_iter=1000)
    theirs.coef_, theirs.intercept_ = ours.coef_ * 1.05, ours.intercept_  # it can leave μ > 0
    with warnings.catch_warnings(action="ignore"):
        theirs.fit(X, y, w)
    assert_allclose(parameters(ours), parameters(theirs), atol=2e-4)
    assert_allclose(ours.predict(X), theirs.predict(X), rtol=1e-4)
    assert_allclose(ours.score(X, y, w), theirs.score(X, y, w), atol=1e-5)


@each_container
@pytest.mark.parametrize("name", ["PoissonRegressor", "GammaRegressor"])
@pytest.mark.parametrize("shape", [(200, 3), (30_000, 3), (100, 300)])
def test_defaults_reach_the_peers_optimum(name, shape, container):
    X, y, _ = (counts if "Poisson" in name else amounts)(*shape)
    ours = getattr(chalklearn.linear_model, name)().fit(container(X), y)
    theirs = getattr(peer, name)(solver="newton-cholesky", tol=1e-11).fit(X, y)
    assert_allclose(parameters(ours), parameters(theirs), atol=2e-5)
    assert_allclose(ours.score(X, y), theirs.score(X, y), atol=1e-5)


@pytest.mark.parametrize("power", [-1, 0])
def test_negative_targets_under_the_log_link(power):
    X, y, _ = amounts()
    ours = TweedieRegressor(power=power, link="log", alpha=0.01, tol=1e-7).fit(X, y - 2)
    theirs = peer.TweedieRegressor(power=power, link="log", alpha=0.01, tol=1e-8).fit(X, y - 2)
    assert_allclose(parameters(ours), parameters(theirs), atol=1e-5)
    assert_allclose(ours.score(X, y - 2), theirs.score(X, y - 2), atol=1e-6)


@pytest.mark.parametrize("l1_ratio", [0.5, 1])
def test_an_l1_fit_meets_the_conditions_of_an_optimum(l1_ratio):
    X, y, _ = counts(d=12)
    model = PoissonRegressor(alpha=0.03, l1_ratio=l1_ratio, tol=1e-8).fit(X, y)
    W, slopes = model.coef_, X.T @ (y - model.predict(X)) / len(y) / 0.03
    assert 0 < np.count_nonzero(W) < 12
    assert_allclose(slopes[W != 0], (l1_ratio * np.sign(W) + (1 - l1_ratio) * W)[W != 0], atol=1e-6)
    assert (np.abs(slopes[W == 0]) <= l1_ratio).all()


@needs_peer("scikit-learn", (1, 10))
def test_an_elastic_net_matches_the_peer():
    (X, y, w), given = amounts(d=8), {"alpha": 0.01, "l1_ratio": 0.7, "solver": "auto", "tol": 1e-9}
    ours, theirs = (cls(**given).fit(X, y, w) for cls in (GammaRegressor, peer.GammaRegressor))
    assert_allclose(parameters(ours), parameters(theirs), atol=1e-6)


@each_family
@pytest.mark.filterwarnings("ignore:The .* link function does not respect")
def test_the_summary_matches_statsmodels(power, link):
    X, y, w = amounts()
    links = sm.families.links
    family = sm.families.Tweedie(links.Log() if link == "log" else links.Identity(), power)
    theirs = sm.GLM(y, sm.add_constant(X), family, freq_weights=w).fit(tol=1e-13)
    table = TweedieRegressor(power=power, link=link, alpha=0, tol=1e-9).fit(X, y, w).summary(0.9)
    columns = [theirs.params, theirs.bse, theirs.tvalues, theirs.pvalues, theirs.conf_int(0.1)]
    assert_allclose(table, np.column_stack(columns), rtol=1e-4)
    assert_allclose(table.attrs["dispersion"], theirs.scale, rtol=1e-6)


@each_container
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_poissons_dispersion_is_one(container, fit_intercept):
    X, y, _ = counts()
    theirs = sm.GLM(y, sm.add_constant(X) if fit_intercept else X, sm.families.Poisson()).fit()
    table = PoissonRegressor(alpha=0, fit_intercept=fit_intercept).fit(container(X), y).summary()
    assert_allclose(table.iloc[:, :2].T, [theirs.params, theirs.bse], rtol=1e-5)
    assert table.attrs["dispersion"] == 1


def test_a_summary_says_why_it_has_no_standard_errors():
    X, y, _ = amounts()
    for model, data, reason in [
        (GammaRegressor(), (X, y), "penalised"),
        (GammaRegressor(alpha=0), (X[:, [0, 1, 1]], y), "collinear"),
        (GammaRegressor(alpha=0), (X, y, np.full(200, 1 / 200)), "total weight"),
    ]:
        with pytest.raises(ValueError, match=reason):
            model.fit(*data).summary()


@each_container
@pytest.mark.parametrize("power", POWERS)
@pytest.mark.parametrize(("offset", "unit"), [(2000, 1), (1.7e9, 1e-30), (2000, 1e30)])
def test_raw_columns_and_any_unit_of_y_converge(power, offset, unit, container):
    x = np.arange(20.0)
    model = TweedieRegressor(power=power, link="log", alpha=0)
    model.fit(container(offset + x[:, None]), unit * np.exp(1 + 0.1 * x))
    assert_allclose(model.coef_, 0.1, rtol=1e-9)


def test_the_peer_finds_no_slope_in_years():
    X, y = np.arange(2000.0, 2020)[:, None], np.exp(1 + 0.1 * np.arange(20))
    assert_allclose(PoissonRegressor(alpha=0).fit(X, y).coef_, 0.1)
    with warnings.catch_warnings(action="ignore"):
        assert abs(peer.PoissonRegressor(alpha=0).fit(X, y).coef_[0]) < 0.01


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.sampled_from(POWERS), st.integers(0, 99), st.integers(-20, 20), st.integers(-2, 2))
def test_units_change_no_prediction_or_z(power, seed, y_exponent, x_exponent):
    X, y, _ = amounts(seed=seed)
    Z, unit = (X + 100) * [1, 10.0**x_exponent, 1], 10.0**y_exponent
    plain, scaled = (
        TweedieRegressor(power=power, alpha=0, tol=1e-7).fit(*data)
        for data in [(X, y), (Z, unit * y)]
    )
    assert_allclose(scaled.predict(Z), unit * plain.predict(X), rtol=1e-5)
    assert_allclose(scaled.summary()["z"][1:], plain.summary()["z"][1:], atol=1e-4)


@pytest.mark.parametrize("model", [PoissonRegressor(alpha=0), GammaRegressor(alpha=0)])
def test_a_level_is_fitted_beside_one_a_billion_times_as_large(model):
    X, y = [[0], [0], [1], [1]], [1, 3, 1e9, 1e9 + 2e4]
    assert_allclose(model.fit(X, y).predict([[0], [1]]), [2, 1e9 + 1e4], rtol=1e-6)


@pytest.mark.parametrize("alpha", [0, 1])
@pytest.mark.parametrize("power", POWERS)
def test_a_constant_target_is_predicted(power, alpha):
    X, y = amounts()[0], np.full(200, 0.7)
    model = TweedieRegressor(power=power, alpha=alpha).fit(X, y)
    assert_allclose(model.predict(X), y)
    assert (model.score(X, y), model.score(X, 2 * y)) == (1, 0)


@each_container
@pytest.mark.parametrize("power", [0, 1, 1.5])
@pytest.mark.parametrize("tol", [1e-4, 1e-12])
@pytest.mark.parametrize(("n", "level"), [(200, slice(30)), (200, [7]), (40_000, [7])])
def test_a_level_of_zeros_has_no_finite_optimum(power, tol, n, level, container):
    X, y, _ = counts(n)
    X[:, 2], X[level, 2], y[level] = 0, 1, 0
    model = TweedieRegressor(power=power, link="log", alpha=0, tol=tol)
    with pytest.warns(ConvergenceWarning, match="separation"):
        model.fit(container(X), y)
    with pytest.raises(ValueError, match="separation"):
        model.summary()
    model.set_params(alpha=1e-3).fit(container(X), y)  # which the warning advises


@pytest.mark.parametrize("y", [[2, 2, 0, 0], [0, 0, 2, 2], [0, 0, 1, 5]])
def test_separation_where_the_other_rows_fit_exactly(y):
    with pytest.warns(ConvergenceWarning, match="separation"):
        model = PoissonRegressor(alpha=0).fit([[0], [0], [1], [1]], y)
    assert_allclose(model.predict([[0], [1]]), np.reshape(y, (2, 2)).mean(axis=1), atol=1e-6)


def test_zeros_alone_are_no_separation():
    x = np.arange(40.0)
    model = PoissonRegressor(alpha=0).fit(x[:, None], np.floor(50 * np.exp(-x)))
    assert model.summary()["z"].iloc[1] < -5


@pytest.mark.parametrize("alpha", [0, 1])
def test_a_target_of_zeros_warns_and_predicts_zero(alpha):
    X = amounts()[0]
    with pytest.warns(ConvergenceWarning, match="mean of y is not above 0"):
        model = PoissonRegressor(alpha=alpha).fit(X, np.zeros(200))
    assert model.predict(X).max() < 1e-12


@pytest.mark.parametrize("power", [1, 1.5])
def test_the_identity_link_warns_when_a_mean_reaches_zero(power):
    X, y = np.arange(8.0)[:, None], [0, 0, 0, 0, 1, 4, 9, 12]
    with pytest.warns(ConvergenceWarning, match="mean reaches 0"):
        model = TweedieRegressor(power=power, link="identity", alpha=0).fit(X, y)
    assert model.predict(X).min() > -1e-12
    assert 0 < model.score(X, y) < 1


@pytest.mark.parametrize("unit", [1e-12, 1, 1e12])
def test_a_column_of_rounding_error_is_left_out(unit):
    X, y, _ = amounts()
    noise = 1e-16 * np.random.default_rng(1).normal(size=(200, 1))
    with pytest.warns(UserWarning, match="'x3' .* left out"):
        model = TweedieRegressor(power=1.5, alpha=0).fit(np.hstack([X, noise]), unit * y)
    clean = TweedieRegressor(power=1.5, alpha=0).fit(X, y)
    assert_allclose(model.coef_, [*clean.coef_, 0], atol=1e-6)


@each_family
def test_a_far_row_of_weight_zero_is_absent(power, link):
    X, y, w = amounts()
    X[0], w[0] = [1e5, -1e5, 0], 0
    X[1], w[1] = [-1e5, 1e5, 0], 0
    model = TweedieRegressor(power=power, link=link, alpha=0, tol=1e-8)
    assert_allclose(model.fit(X, y, w).summary(), model.fit(X[2:], y[2:], w[2:]).summary(), 1e-4)


def test_a_warm_start_carries_on_unless_it_is_worse():
    X, y, _ = counts()
    model = PoissonRegressor(alpha=0.01, warm_start=True)
    cold = parameters(model.fit(X, y))
    assert model.fit(X, y).n_iter_ == 1
    model.coef_ = np.full(3, 1e4)
    assert_allclose(parameters(model.fit(X, y)), cold, atol=1e-7)


def test_bad_input_is_named():
    X, y, _ = counts()
    for model, data, message in [
        (PoissonRegressor(), (X, y - 1), "needs y >= 0"),
        (GammaRegressor(), (X, y), "needs y > 0"),
        (PoissonRegressor(), (X, np.column_stack([y, y])), "1d array"),
        (TweedieRegressor(), (X, 1e200 * y), "Rescale"),
        (TweedieRegressor(power=1, link="identity", fit_intercept=False), (X - 0.5, y), "No start"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(*data)


def test_a_prediction_that_overflows_is_an_error():
    model = PoissonRegressor(alpha=0).fit([[0], [1]], [1, 3])
    with pytest.raises(ValueError, match="row 0 of X is too large"):
        model.predict([[2000]])


def test_the_explanation_ends_in_the_prediction():
    X, y, _ = counts()
    X = pd.DataFrame(X, columns=list("abc"))
    model = PoissonRegressor(alpha=0.01).fit(X, y)
    text = str(chalklearn.explain(model, X[:1]))
    assert "prediction = exp(total)" in text
    assert f"{model.predict(X)[0]:.3f}"[:4] in text.partition("(prediction)")[2]


@pytest.mark.parametrize("model", [PoissonRegressor(alpha=0.01), GammaRegressor(alpha=0.01)])
def test_onnx_gives_the_means(model):
    X, y, _ = amounts()
    assert_agrees(model.fit(X, y), X)
