"""Each way of holding the kernel matrix, and each shortcut of the solver, against the plain one."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.preprocessing import scale

from chalklearn.svm import SVC, SVR
from chalklearn.svm._kernels import Kernel
from chalklearn.svm._solver.recomputed_kernel import RecomputedKernel
from chalklearn.svm._solver.working_set import _largest

KERNELS = ["linear", "poly", "rbf", "sigmoid"]


def blobs(n_rows, n_columns, n_classes):
    rng, y = np.random.default_rng(0), np.arange(n_rows) % n_classes
    return rng.normal(size=(n_rows, n_columns)) + 2 * np.eye(n_classes, n_columns)[y], y


def violation(K, y, model):
    """The KKT violation of a two-class model, from its multipliers alone."""
    signs, beta = 2 * y - 1, np.zeros(len(y))
    beta[model.support_] = model.dual_coef_[0]
    E, low, high = K @ beta - signs, model.C * (signs - 1) / 2, model.C * (signs + 1) / 2
    assert ((low <= beta) & (beta <= high)).all()
    assert abs(beta.sum()) <= 1e-12 * np.abs(beta).sum()
    return E[beta > low].max() - E[beta < high].min()


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize("shape", [(1, 1, 1), (49, 32, 3), (97, 33, 300), (5, 63, 20)], ids=str)
def test_panels_give_the_kernels_formula(name, shape):
    rng, (n_queries, n_rows, d) = np.random.default_rng(0), shape
    Q, X = rng.normal(size=(n_queries, d)).astype(np.float32), rng.normal(size=(n_rows, d))
    settings = {"gamma": 0.5 / d, "coef0": -0.3, "degree": 5}
    expected = pairwise_kernels(Q.astype(float), X, name, filter_params=True, **settings)
    K = Kernel(name, **settings).against(X, np.arange(n_rows))
    assert_allclose(K(Q), expected, rtol=1e-11, atol=1e-13)


@pytest.mark.parametrize("n_columns", [2, 140])
def test_groups_so_far_apart_that_products_cancel_are_still_exact(n_columns):
    X, y = blobs(90, n_columns, 3)
    X = np.round(16 * X) / 16 + 2.0**30 * (np.arange(90) < 45)[:, None]
    K = np.exp(-((X[:, None] - X) ** 2).sum(axis=2) / n_columns)
    expected = SVC(kernel="precomputed", tol=1e-9).fit(K, y).decision_function(K)
    found = SVC(gamma=1 / n_columns, tol=1e-9).fit(X, y).decision_function(X)
    assert_allclose(found, expected, atol=1e-7)


@pytest.mark.parametrize(
    ("name", "container"),
    [*product(["linear", "poly", "rbf"], [np.array]), ("rbf", sparse.csr_array)],
)
@pytest.mark.parametrize(
    ("n_columns", "cache_size"), [(4, 200), (4, 0.1), (130, 200), (130, 0.1)], ids=str
)  # one working set; recomputed; cached, and shared among the pairs; cached alone
def test_every_kind_of_kernel_matrix_gives_one_model(name, container, n_columns, cache_size):
    X, y = blobs(810, n_columns, 3)
    K = pairwise_kernels(X, metric=name, filter_params=True, gamma=1 / n_columns, coef0=1)
    shared = {
        "C": 0.002 if name == "linear" else 0.5,
        "tol": 1e-8,
        "decision_function_shape": "ovo",
    }
    expected = SVC(kernel="precomputed", **shared).fit(K, y).decision_function(K)
    model = SVC(kernel=name, gamma="auto", coef0=1, cache_size=cache_size, n_jobs=1, **shared)
    found = model.fit(container(X), y).decision_function(X)
    assert_allclose(found, expected, atol=1e-5)
    assert_array_equal(model.set_params(n_jobs=3).fit(container(X), y).decision_function(X), found)


@pytest.mark.parametrize("cls", [SVC, SVR])
def test_shrinking_and_threads_change_no_answer(cls, monkeypatch):
    X, y = blobs(2500, 3, 2)
    sizes, among = [], RecomputedKernel.among
    monkeypatch.setattr(RecomputedKernel, "among", lambda K, x: sizes.append(len(x)) or among(K, x))

    def decisions(**settings):
        model = cls(tol=1e-7, cache_size=16, **settings).fit(X, y)
        return getattr(model, "decision_function", model.predict)(X[:200])

    expected = decisions(shrinking=False)
    assert not sizes
    assert_allclose(found := decisions(n_jobs=1), expected, atol=1e-5)
    assert sizes
    assert_array_equal(decisions(n_jobs=3), found)


@pytest.mark.parametrize(("C", "gamma"), [(1e6, 0.1), (1e8, 1e-3), (1e10, 1e-5)])
def test_a_large_c_converges_in_few_steps(C, gamma):
    X, y = load_iris(return_X_y=True)
    X, y = scale(X)[50:, :2], y[50:] - 1
    model = SVC(C=C, gamma=gamma, max_iter=200_000).fit(X, y)
    distances = ((X[:, None] - X).astype(np.longdouble) ** 2).sum(axis=2)
    assert violation(np.expm1(-gamma * distances), y, model) < 1.5e-3


def test_unscaled_noise_converges():
    X, y = 1000 * np.random.default_rng(0).normal(size=(40, 2)), np.arange(40) % 2
    assert violation(X @ X.T, y, SVC(kernel="linear").fit(X, y)) < 1.001e-3


@pytest.mark.parametrize("count", [1, 7, 100])
def test_the_worst_violators_are_listed_in_order(count):
    values, found = (
        np.random.default_rng(0).integers(9, size=60).astype(float),
        np.empty(count, int),
    )
    order = np.argsort(-values, kind="stable")
    assert_array_equal(found[: _largest(values, 2.0, found)], order[values[order] > 2][:count])
