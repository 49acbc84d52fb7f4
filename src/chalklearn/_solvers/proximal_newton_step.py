"""Newton's step under an L1 penalty: the minimum of the loss's quadratic model plus the penalty.

With many coefficients, only a working set of them moves. Newton's next gradient shows whether
others should join, so its iterations are also the outer loop of `working_sets`.
"""

from itertools import islice, pairwise
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
from scipy import sparse

from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn._solvers.cholesky_updates import empty_cholesky
from chalklearn._solvers.coordinate_descent import coordinate_descent
from chalklearn._solvers.coordinate_descent_by_columns import (
    ColumnQuadratic,
    columns_of,
    descend_by_columns,
)
from chalklearn._solvers.design import Design
from chalklearn._solvers.loss import LinearLoss
from chalklearn._solvers.objective import Point
from chalklearn._solvers.optimality import Coordinates
from chalklearn._solvers.penalty import Penalty
from chalklearn._solvers.working_sets import iterations_worth_hessian, working_set

_EXACT, _MAX_EXACT_ITERATIONS = 1e-10, 50
_FEW_ITERATIONS, _MAX_ITERATIONS = 3, 200
_NEGLIGIBLE = 1e-28  # of the objective's value: rounding in the gradient can predict as much


def step_from_hessian(H: Matrix, penalty: Penalty, point: Point) -> Matrix:
    """Return Δ, given the loss's Hessian in the order of Θ.ravel()."""
    x = _coordinates(penalty, point, "C")
    _minimise_exactly(H, x)
    return np.asarray(x.theta.reshape(point.Theta.shape) - point.Theta)


class WorkingSetSteps:
    """The steps of one fit. Coefficient j of score k has the number k · width + j."""

    def __init__(self, loss: LinearLoss, penalty: Penalty) -> None:
        self.loss, self.penalty, self._X = loss, penalty, _by_columns(loss.A, loss.n_rows)
        self._iterations_by_columns = _FEW_ITERATIONS

    def solve(self, point: Point, precision: float) -> Matrix:
        """Return Δ, to a relative `precision` or better."""
        (width, K), x = self.loss.shape, _coordinates(self.penalty, point, "F")
        chosen = working_set(x)
        if not self.loss.A.constant:
            chosen = chosen[chosen % width < width - 1]
        if not len(chosen):
            return np.zeros((width, K))
        part, edges = x.subset(chosen), np.searchsorted(chosen, width * np.arange(K + 1))
        A = self._columns(chosen % width)
        q = ColumnQuadratic(columns_of(A, np.zeros(len(chosen))), edges, *self._row_terms(point))
        m, n_active = len(chosen), np.count_nonzero(part.theta)
        budget = iterations_worth_hessian(A, np.arange(m), m, n_active)
        is_done = False
        if budget >= self._iterations_by_columns:
            is_done = self._by_columns(A, q, part, point, precision, budget)
        if not is_done:
            H = _hessian(A, q, self.loss.weights)
            part.slopes[:] = x.slopes[chosen] + H @ (part.theta - x.theta[chosen])
            _minimise_exactly(H, part)
        x.theta[chosen] = part.theta
        return np.ascontiguousarray(x.theta.reshape(K, width).T - point.Theta)

    def _by_columns(
        self, A: Any, q: ColumnQuadratic, x: Coordinates, point: Point, precision: float, budget: int
    ) -> bool:
        """Descend until q has nearly stopped falling, and return False if the budget ends first.

        A free intercept lets each column be centred, which removes most of their correlation.
        Moving θ_j by δ then moves the intercept, its score's last coefficient, by -δ offset_j.
        """
        start, offsets, last_fall, is_done = x.theta.copy(), q.A.offsets, 0.0, False
        is_free = self.loss.A.constant and not (self.penalty.l1[-1] or self.penalty.l2[-1])
        scores = list(zip(pairwise(q.edges), q.h, strict=True)) if is_free else []
        for (first, end), h in scores:
            if h.any():
                offsets[first : end - 1] = h @ A[:, first : end - 1] / h.sum()
                x.slopes[first:end] -= offsets[first:end] * x.slopes[end - 1]
        iterations = islice(descend_by_columns(q, x), min(budget, _MAX_ITERATIONS))
        for n_iter, (fall, _) in enumerate(iterations, 1):
            # The longer the descent has taken, the more such falls are still to come.
            enough = max(precision**2 * fall, _NEGLIGIBLE * point.value)
            if is_done := n_iter * (fall - last_fall) <= enough or n_iter == _MAX_ITERATIONS:
                break
            last_fall = fall
        for (first, end), _ in scores:
            x.theta[end - 1] -= offsets[first:end] @ (x.theta - start)[first:end]
        if not is_done:
            self._iterations_by_columns = 2 * budget
        return is_done

    def _columns(self, chosen: Indices) -> Any:
        """Return some columns of the design matrix, as a CSC matrix or an array in F order."""
        if sparse.issparse(self._X):
            return self._X[:, chosen]
        origin = self.loss.A.origin
        within = np.minimum(chosen, len(origin) - 1)
        A = np.subtract(self._X[:, within], origin[within], order="F")
        A[:, chosen == len(origin)] = self.loss.A.constant
        return A

    def _row_terms(self, point: Point) -> tuple[Matrix, Matrix, Matrix]:
        """Return the wP, P and h of a `ColumnQuadratic`."""
        P = point.P.T.copy()
        h = self.loss.curvatures(self.loss.weights, P)
        return (self.loss.weights * P, P, h) if len(P) > 1 else (h, np.zeros(P.shape), h)


def _coordinates(penalty: Penalty, point: Point, order: Any) -> Coordinates:
    Theta = point.Theta
    l1, l2 = (np.broadcast_to(x, Theta.shape).flatten(order) for x in (penalty.l1, penalty.l2))
    theta = Theta.flatten(order)
    return Coordinates(theta, point.gradient.ravel(order) - l2 * theta, l1, l2, l1, 0.0, False)


def _minimise_exactly(H: Matrix, x: Coordinates) -> None:
    if not np.isfinite(H).all():
        raise ValueError("X is too large to square in float64. Rescale it.")
    x, H = x._replace(lengths=np.sqrt(H.diagonal())), np.ascontiguousarray(H)
    coordinate_descent(H, x, empty_cholesky(len(H)), _EXACT, _MAX_EXACT_ITERATIONS)


def _hessian(A: Any, q: ColumnQuadratic, weights: Vector) -> Matrix:
    """H_kk = A_kᵀ diag(h_k) A_k for score k, and H_kl = -A_kᵀ diag(w p_k p_l) A_l between two."""

    def scaled(factors: Matrix) -> Any:
        """Multiply each column by its score's row of factors."""
        scores = np.arange(len(factors)).repeat(np.diff(q.edges))
        if not sparse.issparse(A):
            return A * (factors[scores] if len(factors) > 1 else factors).T
        values = A.data * factors[scores.repeat(np.diff(A.indptr)), A.indices]
        return sparse.csc_array((values, A.indices, A.indptr), A.shape)

    def gram(B: Any) -> Matrix:
        return np.asarray((B.T @ B).toarray() if sparse.issparse(B) else B.T @ B)

    B = scaled(np.sqrt(q.h))
    if len(q.h) == 1:
        return gram(B)
    H = -gram(scaled(np.sqrt(weights) * q.P))
    for first, end in pairwise(q.edges):
        H[first:end, first:end] = gram(B[:, first:end])
    return H


def _by_columns(A: Design, n: int) -> Any:
    """Return a sparse A as a CSC matrix, or for a dense one a view of its X."""
    rows, d = A.rows, len(A.origin)
    if not rows.is_sparse:
        size = rows.values.itemsize
        return as_strided(rows.values, (n, d), (A.row_step * size, A.column_step * size))
    starts, stops = rows.spans.T
    if (starts[1:] == stops[:-1]).all() and not starts[0]:
        X = sparse.csr_array((rows.values, rows.columns, np.append(0, stops)), (n, d))
    else:  # a sample of the rows: what lies between them is made a row too, and dropped
        edges = np.append(0, rows.spans)
        X = sparse.csr_array((rows.values, rows.columns, edges), (2 * n, d))[1::2]
    return sparse.hstack([X.tocsc(), sparse.csc_array(np.full((n, 1), A.constant))], "csc")
