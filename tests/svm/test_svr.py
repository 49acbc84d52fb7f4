import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm as peer
from sklearn.metrics.pairwise import pairwise_kernels, rbf_kernel

import chalklearn
from chalklearn.svm import SVC, SVR

T = 1.7e9  # a time in seconds since 1970


def curve(n_rows=120):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 3))
    return X, np.sin(2 * X[:, 0]) + X[:, 1] + rng.normal(0, 0.2, n_rows), rng.random(n_rows) + 0.5


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
@pytest.mark.parametrize("n_rows", [60, 1300])  # one working set, and many
@pytest.mark.parametrize(
    "settings",
    [{}, {"epsilon": 0}, {"epsilon": 1, "shrinking": False}, {"cache_size": 0.01}],
    ids=str,
)
def test_the_kkt_conditions_hold_and_the_duality_gap_closes(kernel, n_rows, settings):
    X, y, w = curve(n_rows)
    model = SVR(kernel=kernel, gamma=0.1, coef0=1, tol=1e-6, **settings).fit(X, y, w)
    K = pairwise_kernels(X, metric=kernel, filter_params=True, gamma=0.1, coef0=1)
    beta, epsilon = np.zeros(n_rows), model.epsilon
    beta[model.support_] = model.dual_coef_[0]
    residuals = y - K @ beta - model.intercept_

    assert abs(beta.sum()) < 1e-9
    assert (abs(beta) <= w).all()
    assert abs(residuals)[abs(beta) < w].max() < epsilon + 1.1e-6
    assert (np.sign(beta) * residuals)[beta != 0].min() > epsilon - 1.1e-6
    primal = beta @ K @ beta / 2 + w @ np.maximum(abs(residuals) - epsilon, 0)
    dual = y @ beta - epsilon * abs(beta).sum() - beta @ K @ beta / 2
    assert primal == pytest.approx(dual, rel=1e-5)
    assert_allclose(model.predict(X), y - residuals, atol=1e-9)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"kernel": "linear", "epsilon": 0.5},
        {"kernel": "poly", "degree": 2, "gamma": "auto", "coef0": 1},
        {"kernel": "sigmoid", "gamma": 0.02},
    ],
    ids=str,
)
def test_it_has_the_peers_attributes_and_predictions(container, settings):
    X, y, w = curve()
    X = container(X)
    ours, theirs = (cls(tol=1e-9, **settings).fit(X, y, w) for cls in (SVR, peer.SVR))
    names = ["support_", "support_vectors_", "n_support_", "dual_coef_", "intercept_", "shape_fit_"]
    for name in [*names, "fit_status_", *["coef_"] * hasattr(theirs, "coef_")]:
        values = [getattr(model, name) for model in (ours, theirs)]
        assert sparse.issparse(values[0]) == sparse.issparse(values[1])
        assert np.shape(values[0]) == np.shape(values[1])
        assert_allclose(*(x.toarray() if sparse.issparse(x) else x for x in values), atol=5e-3)
    assert type(ours.n_iter_) is int
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-4)


def test_named_precomputed_and_callable_kernels_agree():
    X, y, _ = curve()
    expected = SVR(gamma="auto", tol=1e-9).fit(X, y).predict(X[:7] + 1)
    given = SVR(kernel="precomputed", tol=1e-9).fit(rbf_kernel(X), y)
    assert_allclose(given.predict(rbf_kernel(X[:7] + 1, X)), expected, atol=1e-7)
    called = SVR(kernel=rbf_kernel, tol=1e-9).fit(X, y)
    assert_allclose(called.predict(X[:7] + 1), expected, atol=1e-7)


@given(st.integers(0, 1000))
def test_weights_are_repeated_rows_in_any_order(seed):
    X, y, _ = curve(40)
    rng = np.random.default_rng(seed)
    counts = rng.integers(0, 4, 40)
    rows, model = rng.permutation(np.arange(40).repeat(counts)), SVR(gamma=0.3, tol=1e-9)
    expected = model.fit(X[rows], y[rows]).predict(X)
    assert_allclose(model.fit(X, y, counts).predict(X), expected, atol=1e-6)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_an_offset_in_x_changes_nothing(kernel, container):
    x, model = np.arange(100)[:, None] / 8, SVR(kernel=kernel, gamma=1, tol=1e-9)
    y = np.sin(x[:, 0]) + x[:, 0]
    expected = model.fit(x, y).predict(x)
    assert_allclose(model.fit(container(x + T), y).predict(container(x + T)), expected, atol=1e-5)


def test_an_offset_in_y_moves_only_the_intercept():
    X, y, _ = curve()
    y, model = np.round(64 * y) / 64, SVR(tol=1e-9)
    expected = model.fit(X, y).dual_coef_
    assert_array_equal(model.fit(X, y + 2.0**40).dual_coef_, expected)


@pytest.mark.parametrize("cls", [SVR, SVC])
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "sigmoid"])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_a_row_of_no_weight_is_absent(cls, kernel, container):
    X, y, w = curve()
    y, model = y if cls is SVR else y > 0, cls(kernel=kernel, C=0.1)
    expected = model.fit(container(X[1:]), y[1:], w[1:])
    support, beta = expected.support_ + 1, expected.dual_coef_
    X[0], w[0] = 1e200, 0
    assert_array_equal(model.fit(container(X), y, w).support_, support)
    assert abs(model.dual_coef_ - beta).max() == 0


def test_a_class_of_no_weight_is_absent_from_gamma():
    X, y, _ = curve()
    labels = np.where(np.arange(len(X)) < 5, 2, y > 0)
    X[:5] += 1000
    expected = SVC().fit(X[5:], labels[5:]).decision_function(X)
    assert_allclose(SVC(class_weight={2: 0}).fit(X, labels).decision_function(X), expected)


def test_a_row_of_no_weight_hides_no_warning():
    X, y, w = curve()
    X, w[0] = np.vstack([X[:1], X[1:] * 1e-211]), 0
    for kernel, table in ("rbf", X), ("precomputed", X @ X.T):
        table[1, 1] = 1e-211
        with pytest.warns(UserWarning, match="tell any two rows apart"):
            SVR(kernel=kernel, gamma=1).fit(table, y, w)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_a_tube_that_holds_every_target_gives_a_constant_and_warns(kernel, container, tmp_path):
    X, y, _ = curve()
    with pytest.warns(UserWarning, match="predicts a constant. Scale y"):
        model = SVR(kernel=kernel).fit(container(X), y / 1000)
    chalklearn.save(model, tmp_path / "model")
    middle = (y.min() + y.max()) / 2000
    assert model.dual_coef_.shape == (1, 0)
    assert_allclose(chalklearn.load(tmp_path / "model").predict(X), middle)
    assert chalklearn.explain(model, X).prediction == pytest.approx(middle)
    assert "beta" in str(chalklearn.explain(model))


def test_a_constant_target_and_a_single_row_are_fitted_quietly():
    X, _, _ = curve()
    assert SVR().fit(X, np.full(len(X), 3)).predict(X[:1]).tolist() == [3]
    assert SVR().fit(X[:1], [3]).predict(X[:2]).tolist() == [3, 3]
