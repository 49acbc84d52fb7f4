"""The products with a design matrix, in each layout, against NumPy's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from chalklearn._solvers.bfgs import bfgs_update
from chalklearn._solvers.cholesky import cholesky_solver
from chalklearn._solvers.design import design_of
from chalklearn._solvers.newton_step import NewtonSystem
from chalklearn._solvers.objective import Objective, Point
from chalklearn._solvers.penalty import Penalty
from chalklearn.linear_model._logistic.likelihood import LogisticLoss


def loss_of(X, origin, n_scores, has_intercept=True):
    rng, n = np.random.default_rng(1), X.shape[0]
    y, w = rng.integers(max(n_scores, 2), size=n), rng.random(n) / n
    return LogisticLoss(design_of(X, origin, has_intercept), y, w, n_scores, None)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("stride", [1, 3])
@pytest.mark.parametrize("shape", [(1, 1), (3, 9), (4, 1), (99, 17), (197, 600)], ids=str)
def test_the_gradient_keeps_its_digits_far_from_zero(shape, stride, dtype, order):
    rng, far = np.random.default_rng(0), 1e12 if dtype is np.float64 else 1e4
    X = np.asarray(far + rng.normal(size=shape), dtype, order)
    loss = loss_of(X, np.full(shape[1], far), 1).subsample(stride)
    A = np.column_stack([X.astype(float) - far, np.ones(len(X))])[::stride]
    Theta = rng.normal(size=loss.shape) / 10
    errors = 1 / (1 + np.exp(-A @ Theta[:, 0])) - loss.y
    assert_allclose(loss.scores(Theta), A @ Theta, atol=1e-13)
    gradient = loss.value_and_gradient(Theta)[1]
    assert_allclose(gradient[:, 0], A.T @ (loss.weights * errors), atol=1e-13)


@pytest.mark.parametrize("container", [np.asarray, np.asfortranarray, sparse.csr_array])
@pytest.mark.parametrize(("n", "d", "K"), [(1, 1, 3), (97, 5, 4), (200, 40, 3), (30, 2, 12)])
def test_the_joint_hessian_is_the_sum_over_the_rows(n, d, K, container):
    rng = np.random.default_rng(0)
    X, P = rng.normal(size=(n, d)), rng.dirichlet(np.ones(K), n)
    loss, A = loss_of(container(X), np.zeros(d), K), np.column_stack([X, np.ones(n)])
    rows = zip(loss.weights, A, P, strict=True)
    H = sum(w * np.kron(np.outer(a, a), np.diag(p) - np.outer(p, p)) for w, a, p in rows)
    assert_allclose(loss.hessian(P), H, atol=1e-14)


@pytest.mark.parametrize("K", [1, 3])
@pytest.mark.parametrize("has_intercept", [True, False])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_merged_columns_give_newtons_step_from_any_point(K, has_intercept, dtype):
    rng = np.random.default_rng(0)
    X = sparse.random_array((40, 300), density=0.02, format="csr", dtype=dtype, rng=rng)
    X.data[: X.indptr[1]] = 0  # a row whose stored entries are all zero
    loss, l2 = loss_of(X, np.zeros(300), K, has_intercept), np.append(np.full(300, 1e-3), 0)
    objective = Objective(loss, Penalty(l2, 0 * l2))
    point = objective.at(rng.normal(size=loss.shape) * (l2 > 0)[:, None])
    step = NewtonSystem(objective).solve(point, 1, 1e-9).ravel()
    H = loss.hessian(point.P) + np.diag(l2.repeat(K))
    assert loss.merged.loss.shape[0] < 150
    assert_allclose(H @ step, -point.gradient.ravel(), atol=1e-8)


def test_cholesky_takes_any_scale_and_a_column_with_only_a_penalty():
    B, units = np.random.default_rng(0).normal(size=(50, 20)), np.geomspace(1e-100, 1e100, 20)
    B[:, 3], l2, x = 0, 0.5 * (np.arange(20) == 3) * units**2, 1 / units
    H = (B * units).T @ (B * units)
    assert_allclose(cholesky_solver(H, l2)(H @ x + l2 * x), x, rtol=1e-10)


def test_bfgs_meets_the_secant_condition():
    s, y = np.array([[1.0], [2.0]]), np.array([[3.0], [1.0]])
    before, after = Point(0 * s, 0.0, 0 * y, s), Point(s, 0.0, y, s)
    assert_allclose(bfgs_update(lambda g: 7 * g, before, after)(y.ravel()), s.ravel())
