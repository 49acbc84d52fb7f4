"""The parts of the working-set solver, each against plain linear algebra."""

from itertools import islice

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import load_digits

from chalklearn._solvers import cholesky_updates as cholesky
from chalklearn._solvers import coordinate_descent_by_columns as by_columns
from chalklearn._solvers.anderson import extrapolate
from chalklearn._solvers.columns import columns_of
from chalklearn._solvers.hessian_cache import HessianCache
from chalklearn._solvers.optimality import Coordinates, worst_violation
from chalklearn.linear_model import ElasticNet, LogisticRegression
from tests.linear_model.test_logistic import distance_from_optimal


def gram(n, d):
    A = np.random.default_rng(0).normal(size=(n, d))
    return A.T @ A


def test_the_factor_follows_its_members():
    H, l2, factor, rng = (
        gram(80, 50),
        np.ones(50),
        cholesky.empty_cholesky(50),
        np.random.default_rng(0),
    )
    waiting = rng.permutation(50).tolist()
    for n_joining, leaving in (1, []), (20, [20, 0, 7]), (2, [3]), (27, [0, 44]):
        size = factor.size[0] + n_joining
        factor.members[factor.size[0] : size] = [waiting.pop() for _ in range(n_joining)]
        cholesky.extend(factor, H, l2, int(size))
        for position in leaving:
            cholesky.remove(factor, position)
        members = factor.members[: factor.size[0]]
        U = np.triu(factor.U[: len(members), : len(members)])
        assert_allclose(U.T @ U, (H + np.diag(l2))[np.ix_(members, members)], atol=1e-9)


def test_the_cache_computes_only_the_rows_that_it_lacks():
    H, cache, computed = gram(80, 50), HessianCache(50), []

    def block_of(rows, columns):
        computed.append(rows.tolist())
        return H[np.ix_(rows, columns)]

    for chosen in [1, 5, 9], [5, 7], [0, 1, 5, 7, *range(20, 40)]:
        cache.include(np.array(chosen), block_of)
        size = len(cache.members)
        assert set(chosen) <= set(cache.members)
        assert_allclose(cache.H[:size, :size], H[np.ix_(cache.members, cache.members)])
    assert computed == [[1, 5, 9], [7], [0, 1, *range(20, 40)]]


def test_anderson_finds_the_limit_of_a_linear_iteration():
    rates, limit = np.array([0.99, 0.6, -0.5]), np.array([1.0, 2, 3])
    iterates = limit + rates ** np.arange(5)[:, None]
    assert_allclose(extrapolate(iterates, np.ones(3)), limit, atol=1e-4)


@pytest.mark.parametrize("container", [np.asfortranarray, sparse.csc_array])
def test_extrapolation_speeds_up_the_sweeps(container, monkeypatch):
    rng = np.random.default_rng(0)
    X, w = rng.normal(size=(90, 1)) + 0.3 * rng.normal(size=(90, 12)) + 5, rng.random(90)
    A = X - np.average(X, axis=0, weights=w)
    H, g = A.T * w @ A, -A.T @ (w * (A @ rng.normal(size=12)))

    def violation_after(n_sweeps):
        x = Coordinates(np.zeros(12), g.copy(), np.ones(12), np.zeros(12), np.ones(12), 0.0, False)
        q = by_columns.with_one_score(columns_of(container(X), np.arange(12)), np.ones(12, bool), w)
        descent = by_columns.ColumnDescent(q, x)
        falls = list(islice(descent.sweeps(revisits_zeros=True), n_sweeps))
        assert np.diff(falls).min() > -1e-12
        assert_allclose(-falls[-1], x.theta @ (H @ x.theta / 2 + g) + np.abs(x.theta).sum())
        assert_allclose(descent.slopes(), H @ x.theta + g, atol=1e-9)
        return worst_violation(x._replace(slopes=H @ x.theta + g))

    accelerated = violation_after(60)
    monkeypatch.setattr(by_columns, "extrapolate", lambda iterates, _: iterates[-1].copy())
    assert accelerated < violation_after(60) / 20


@pytest.mark.parametrize(("n_classes", "C"), [(4, 1e4), (9, 1e6)])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_l1_logistic_regression_converges_on_separable_classes_of_low_rank(n_classes, C, container):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 4)) @ rng.normal(size=(4, 120)) + 0.1 * rng.normal(size=(60, 120))
    y = np.argsort(X[:, 0] + rng.normal(size=60)).argsort() * n_classes // 60
    model = LogisticRegression(C=C, l1_ratio=1, tol=1e-6).fit(container(X), y)
    assert distance_from_optimal(model, X, y, np.ones(60)) < 1e-3 / (C * 60)


def test_l1_logistic_regression_converges_on_raw_digits():
    X, y = (part[:500] for part in load_digits(return_X_y=True))
    model = LogisticRegression(C=100, l1_ratio=1, tol=1e-6).fit(X, y)
    assert distance_from_optimal(model, X, y, np.ones(500)) < 1e-8


@pytest.mark.parametrize("given", [{"l1_ratio": 1}, {"l1_ratio": 0.5}, {"positive": True}], ids=str)
def test_easier_penalties_on_the_way_do_not_move_the_minimum(given, monkeypatch):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(40, 300)), rng.normal(size=40)
    in_stages = ElasticNet(1e-3, **given).fit(X, y).coef_
    monkeypatch.setattr("chalklearn._solvers.working_sets._MAX_EASIER", 0)
    assert_allclose(in_stages, ElasticNet(1e-3, **given).fit(X, y).coef_, atol=1e-7)
