from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import linear_model as peer
from sklearn.datasets import make_regression
from sklearn.exceptions import ConvergenceWarning

from chalklearn.distributed import fit as fit_on_dask
from chalklearn.linear_model import ElasticNet, Lasso, LinearRegression, Ridge
from tests.linear_model.problems import parameters, regression

each_container = pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
each_width = pytest.mark.parametrize("n_noise", [0, 600], ids=["Gram", "working sets"])
TIGHT = {"tol": 1e-13, "max_iter": 10**5}


def by_trying_every_sign(X, y, alpha, l1_ratio, positive=False):
    """With its signs known the solution is that of a linear system. Keep the best of them all."""
    X, y, l1, l2 = X - X.mean(axis=0), y - y.mean(), alpha * l1_ratio, alpha * (1 - l1_ratio)
    H, b, candidates = X.T @ X / len(y) + l2 * np.eye(X.shape[1]), X.T @ y / len(y), []
    for signs in map(np.array, product([0, 1] if positive else [-1, 0, 1], repeat=len(b))):
        w, on = np.zeros(len(b)), signs != 0
        w[on] = np.linalg.solve(H[np.ix_(on, on)], (b - l1 * signs)[on])
        if (np.sign(w) == signs).all():
            candidates.append(w)
    return min(candidates, key=lambda w: w @ H @ w / 2 - b @ w + l1 * np.abs(w).sum())


def violation(model, X, y, weights=None):
    """Return the most by which a coefficient fails its condition, as a share of the penalty."""
    w = np.ones(len(y)) / len(y) if weights is None else weights / weights.sum()
    l1, l2, coef = model.alpha * model.l1_ratio, model.alpha * (1 - model.l1_ratio), model.coef_
    slopes = X.T @ (w * (model.predict(X) - y)) + l2 * coef
    at_zero = (-slopes if model.positive else np.abs(slopes)) - l1
    excess = np.where(coef == 0, at_zero, np.abs(slopes + l1 * np.sign(coef)))
    return (excess / (l1 + l2 * np.abs(coef))).max()


def with_faint_columns(X, n):
    """Add columns that are too small to be chosen."""
    return np.column_stack([X, 1e-9 * np.random.default_rng(9).normal(size=(len(X), n))])


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.floats(0.01, 2), st.sampled_from([0.1, 0.5, 1]), st.booleans())
def test_it_finds_the_best_of_all_signs(seed, alpha, l1_ratio, positive):
    X, y, _ = regression(12, 4, seed=seed)
    coef = ElasticNet(alpha, l1_ratio=l1_ratio, positive=positive).fit(X, y).coef_
    expected = by_trying_every_sign(X, y, alpha, l1_ratio, positive)
    assert_allclose(coef, expected, atol=1e-9)
    assert_array_equal(coef == 0, expected == 0)


@each_container
@pytest.mark.parametrize("shape", [(60, 5), (40, 300)], ids=str)
@pytest.mark.parametrize("options", [{}, {"fit_intercept": False}, {"positive": True}], ids=str)
@pytest.mark.parametrize("l1_ratio", [0.5, 1])
def test_it_agrees_with_the_peer(container, shape, options, l1_ratio):
    X, y, w = regression(*shape)
    w[::7] = 0
    ours = ElasticNet(0.3, l1_ratio=l1_ratio, **options).fit(container(X), y, w)
    theirs = peer.ElasticNet(0.3, l1_ratio=l1_ratio, **options, **TIGHT).fit(X, y, w)
    assert_allclose(parameters(ours), parameters(theirs), atol=1e-6)
    assert 0 <= ours.dual_gap_ < 1e-6


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_targets", [None, 1, 3, 40])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_attributes_have_the_peers_shapes_and_types(dtype, n_targets, fit_intercept):
    X, y, _ = regression(n_targets=n_targets)
    ours = Lasso(0.2, fit_intercept=fit_intercept).fit(X.astype(dtype), y)
    theirs = peer.Lasso(0.2, fit_intercept=fit_intercept, tol=1e-6).fit(X.astype(dtype), y)
    for name in "coef_", "intercept_", "dual_gap_", "n_iter_", "sparse_coef_":
        a, b = getattr(ours, name), getattr(theirs, name)
        assert (type(a), np.shape(a)) == (type(b), np.shape(b))
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-3)
    assert_array_equal(ours.sparse_coef_.toarray(), np.atleast_2d(ours.coef_))


@each_container
@each_width
@pytest.mark.parametrize(("noise", "alpha"), [(1e-2, 1e-3), (1e-2, 0.1), (1e-4, 1e-6)])
def test_of_two_nearly_equal_columns_it_keeps_the_right_one(container, n_noise, noise, alpha):
    x, other = np.random.default_rng(0).normal(size=(2, 200))
    other = other - x * np.cov(x, other)[0, 1] / np.var(x, ddof=1)
    X = np.column_stack([x, x + noise * other])
    coef = Lasso(alpha).fit(container(with_faint_columns(X, n_noise)), X[:, 1]).coef_
    assert coef[0] == 0
    assert coef[1] == pytest.approx(1 - alpha / X[:, 1].var(), rel=1e-6)


@each_container
@each_width
@pytest.mark.parametrize("large", [1e6, 1e9])
def test_a_large_coefficient_does_not_hide_the_small_ones(container, n_noise, large):
    X = np.random.default_rng(0).normal(size=(200, 3))
    model = Lasso(0.01).fit(container(with_faint_columns(X, n_noise)), X @ [large, 1, 2])
    shrinkage = np.linalg.solve(np.cov(X.T, ddof=0), np.full(3, 0.01))
    assert_allclose(model.coef_[:3] - [large, 1, 2], -shrinkage, atol=1e-4)


@each_container
@each_width
def test_offsets_and_units_change_nothing_but_what_they_should(container, n_noise):
    X, y, _ = regression()
    X = with_faint_columns(X, n_noise)
    expected = Lasso(0.1).fit(X, y).coef_
    offsets = np.where(np.arange(X.shape[1]) < 3, 1e8, 0)
    assert_allclose(Lasso(0.1).fit(container(X + offsets), y + 1e8).coef_, expected, atol=1e-7)
    for x_unit, y_unit in (1e-30, 1), (1e30, 1e-20), (1, 1e40):
        model = Lasso(0.1 * x_unit * y_unit).fit(container(X * x_unit), y * y_unit)
        assert_allclose(model.coef_ * x_unit / y_unit, expected, atol=1e-10)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.sampled_from([8, 200]), st.floats(-5, -1), st.booleans())
def test_it_converges_on_correlated_and_repeated_columns(seed, d, log_alpha, is_sparse):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(30, 3)) @ rng.normal(size=(3, d)) + 0.01 * rng.normal(size=(30, d))
    X = (X * 10 ** rng.uniform(-2, 2, d))[:, rng.integers(d, size=d)]
    y = X[:, 0] / X[:, 0].std() + rng.normal(size=30)
    model = Lasso(10**log_alpha).fit(sparse.csr_array(X) if is_sparse else X, y)
    assert violation(model, X, y) < 1e-4


@pytest.mark.parametrize("positive", [False, True])
def test_thousands_of_coefficients_are_found_to_tol(positive):
    X, rng = sparse.random_array((3000, 6000), density=0.003, rng=0), np.random.default_rng(0)
    y, w = X @ rng.normal(size=6000), rng.random(3000)
    loose, tight = (Lasso(5e-5, tol=x, positive=positive).fit(X, y, w) for x in (1e-2, 1e-6))
    assert np.count_nonzero(tight.coef_) > 1000
    assert violation(tight, X, y, w) < 1e-6 < violation(loose, X, y, w) < 1e-2


@pytest.mark.parametrize("l1_ratio", [0.5, 1])
def test_stopping_short_warns_and_the_gap_bounds_the_loss(l1_ratio):
    X, y, _ = regression(40, 300)

    def objective(model):
        penalty = l1_ratio * np.abs(model.coef_) + (1 - l1_ratio) * model.coef_**2 / 2
        return np.mean((model.predict(X) - y) ** 2) / 2 + 0.1 * penalty.sum()

    with pytest.warns(ConvergenceWarning, match="Raise max_iter") as caught:
        short = ElasticNet(0.1, l1_ratio=l1_ratio, max_iter=2).fit(X, y)
    assert (caught[0].filename, short.n_iter_) == (__file__, 2)
    excess = objective(short) - objective(ElasticNet(0.1, l1_ratio=l1_ratio).fit(X, y))
    assert 0.01 < excess <= short.dual_gap_


@each_container
def test_with_no_l1_term_it_is_least_squares_or_ridge(container):
    X, y, w = regression()
    plain, ridge = LinearRegression().fit(X, y, w), Ridge(2 * w.sum()).fit(X, y, w)
    assert_allclose(parameters(Lasso(0).fit(container(X), y, w)), parameters(plain))
    assert_allclose(
        parameters(ElasticNet(2, l1_ratio=0).fit(container(X), y, w)), parameters(ridge)
    )


@pytest.mark.parametrize("shape", [(60, 5), (40, 300)], ids=str)
def test_a_warm_start_saves_work_and_changes_no_answer(shape):
    X, y, _ = regression(*shape)
    model = Lasso(0.1, warm_start=True).fit(X, y)
    first, kept = model.coef_, model.coef_.copy()
    assert model.fit(X, y).n_iter_ == 0
    assert_allclose(model.fit(X, -y).coef_, -kept, atol=1e-9)
    assert_array_equal(first, kept)
    model.set_params(positive=True)
    assert_allclose(model.fit(X, y).coef_, Lasso(0.1, positive=True).fit(X, y).coef_, atol=1e-9)
    with pytest.raises(ValueError, match="warm_start's coef_ has shape"):
        model.fit(X[:, :2], y)


def test_the_order_of_the_coordinates_changes_nothing():
    X, y, _ = regression()
    shuffled = Lasso(0.1, selection="random", random_state=3, precompute=True).fit(X, y)
    assert_array_equal(shuffled.coef_, Lasso(0.1).fit(X, y).coef_)


def test_a_given_gram_matrix_is_used_or_said_to_be_wrong():
    X, y, w = regression()
    centred, expected = X - np.average(X, axis=0, weights=w), Lasso(0.1).fit(X, y, w).coef_
    gram = centred.T * w / w.mean() @ centred
    assert_allclose(Lasso(0.1, precompute=gram).fit(centred, y, w).coef_, expected)
    with pytest.warns(UserWarning, match="not that of the centred X"):
        assert_allclose(Lasso(0.1, precompute=X.T @ X).fit(X, y, w).coef_, expected)
    with pytest.raises(ValueError, match=r"is not X\.T @ X"):
        Lasso(0.1, precompute=2 * gram).fit(centred, y, w)
    unchecked = Lasso(0.1, precompute=2 * gram).fit(centred, y, w, check_input=False)
    assert_allclose(unchecked.coef_, expected / 2)
    with pytest.raises(ValueError, match="precompute has shape"):
        Lasso(precompute=gram[1:]).fit(X, y)


def test_a_singular_gram_matrix_in_float32_is_good_enough():
    X, y, _ = regression(20, 60)
    X = X.astype(np.float32)
    model = Lasso(0.01, precompute=X.T @ X, fit_intercept=False).fit(X, y)
    assert_allclose(model.coef_, Lasso(0.01, fit_intercept=False).fit(X, y).coef_, atol=2e-3)


@each_container
@pytest.mark.parametrize(
    "model",
    [Lasso(0.1), ElasticNet(0.1, fit_intercept=False), Lasso(0), ElasticNet(l1_ratio=0)],
    ids=repr,
)
def test_dask_gives_the_fit_in_memory(container, model):
    da = pytest.importorskip("dask.array")
    X, Y, w = regression(n_targets=2)
    w[:20] = 0
    blocks = da.from_array(container(X), (20, -1), asarray=False)
    expected = parameters(model.fit(X, Y, w))
    assert_allclose(parameters(fit_on_dask(model, blocks, Y, sample_weight=w)), expected, atol=1e-9)


@pytest.mark.parametrize("alpha", [1e-4, 0.5])
def test_many_columns_are_fitted_alike_whether_most_are_kept_or_few(alpha):
    X, y, _ = regression(900, 520)
    expected = peer.Lasso(alpha, tol=1e-13, max_iter=10**5).fit(X, y)
    assert_allclose(parameters(Lasso(alpha, tol=1e-8).fit(X, y)), parameters(expected), atol=1e-6)


def test_a_small_penalty_on_wide_data_reaches_the_minimum():
    X, y = make_regression(60, 200, n_informative=20, noise=1, random_state=0)

    def objective(model):
        return np.mean((y - model.predict(X)) ** 2) / 2 + 1e-3 * np.abs(model.coef_).sum()

    ours = objective(Lasso(1e-3).fit(X, y))
    assert_allclose(ours, objective(peer.LassoLars(1e-3).fit(X, y)), 1e-6)
