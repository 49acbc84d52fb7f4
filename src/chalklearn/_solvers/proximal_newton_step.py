"""Newton's step under an L1 penalty: the minimum of the loss's quadratic model plus the penalty.

With many coefficients, only a working set of them moves. Newton's next gradient shows whether
others should join, so its iterations are also the outer loop of `working_sets`.
"""

from itertools import islice, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided
from scipy import sparse

from chalklearn._core.types import Indices, Matrix
from chalklearn._solvers.cholesky_updates import empty_cholesky
from chalklearn._solvers.columns import columns_of, dense_if_quicker
from chalklearn._solvers.coordinate_descent import coordinate_descent
from chalklearn._solvers.coordinate_descent_by_columns import (
    SWEEPS_PER_ITERATION,
    ColumnDescent,
    ColumnQuadratic,
)
from chalklearn._solvers.damping import Damping
from chalklearn._solvers.design import Design
from chalklearn._solvers.loss import LinearLoss
from chalklearn._solvers.objective import Objective, Point
from chalklearn._solvers.optimality import Coordinates
from chalklearn._solvers.penalty import Penalty
from chalklearn._solvers.working_sets import iterations_worth_hessian, working_set

_EXACT, _MAX_EXACT_ITERATIONS = 1e-10, 50
_FEW_ITERATIONS, _MAX_ITERATIONS = 2, 100
_NEGLIGIBLE = 1e-28  # of the objective's value: rounding in the gradient can predict as much


def step_from_hessian(H: Matrix, penalty: Penalty, point: Point) -> Matrix:
    """Return Δ, given the loss's Hessian in the order of Θ.ravel()."""
    x = _coordinates(penalty, point, "C")
    _minimise_exactly(H, x, point.Theta.shape[1])
    return np.asarray(x.theta.reshape(point.Theta.shape) - point.Theta)


class _Limits(NamedTuple):
    """The sweeps end once the fall in q that is still to come is below either of the first two."""

    share_of_fall: float
    least_fall: float
    budget: int  # of iterations


class WorkingSetSteps:
    """The steps of one fit. Coefficient j of score k has the number k · width + j."""

    def __init__(self, loss: LinearLoss, penalty: Penalty) -> None:
        self.loss, self.penalty, self._X = loss, penalty, _by_columns(loss.A, loss.n_rows)
        self._iterations_by_columns, self._damping = _FEW_ITERATIONS, Damping()

    def solve(self, point: Point, precision: float, goal: float) -> Matrix:
        """Return Δ, to a relative `precision`, or until q falls by far less than `goal`."""
        point = self._damping.apply(point) if self.loss.is_softmax else point
        (width, K), x = self.loss.shape, _coordinates(self.penalty, point, "F")
        if not self.loss.A.constant:
            x.l1[width - 1 :: width] = np.inf  # which keeps the intercepts out of the working set
        chosen, n_active = working_set(x), int(np.count_nonzero(x.theta != 0))
        if len(chosen):
            budget = iterations_worth_hessian(self._X, chosen % width, len(chosen), n_active)
            is_worth_trying = budget >= self._iterations_by_columns
            limits = _Limits(precision**2, max(goal / 10, _NEGLIGIBLE * point.value), budget)
            if not (is_worth_trying and self._by_columns(x, chosen, point, limits)):
                self._exactly(x, chosen, point)
        step = np.ascontiguousarray(x.theta.reshape(K, width).T - point.Theta)
        objective = Objective(self.loss, self.penalty)
        self._damping.last_decrease = objective.predicted_decrease(point, step)
        return step

    def _by_columns(self, x: Coordinates, chosen: Indices, point: Point, limits: _Limits) -> bool:
        """Descend until q has nearly stopped falling, or return False if the budget ends first.

        A free intercept lets each column be centred, which removes most of their correlation.
        Moving θ_j by δ then moves the intercept, its score's last coefficient, by -δ offset_j.
        """
        if sparse.issparse(self._X):  # one sweep chooses among rare columns better than slopes do
            chosen = np.flatnonzero((x.theta != 0) | (x.pulls() >= x.l1))
        q, part = self._quadratic(chosen, point), x.subset(chosen)
        descent, last_fall = ColumnDescent(q, part), 0.0
        for first, end in pairwise(q.edges if q.is_centred.any() else []):
            part.slopes[first:end] -= descent.offsets[first:end] * part.slopes[end - 1]
        n_sweeps = SWEEPS_PER_ITERATION * min(limits.budget, _MAX_ITERATIONS)
        for k, fall in enumerate(islice(descent.sweeps(revisits_zeros=False), n_sweeps), 1):
            # The longer the descent has taken, the more such falls are still to come.
            if k * (fall - last_fall) <= max(limits.share_of_fall * fall, limits.least_fall):
                break
            last_fall = fall
        else:
            if limits.budget < _MAX_ITERATIONS:
                self._iterations_by_columns = 2 * limits.budget
                return False
        moves = descent.offsets * (part.theta - x.theta[chosen])
        for first, end in pairwise(q.edges if q.is_centred.any() else []):
            part.theta[end - 1] -= moves[first:end].sum()
        x.theta[chosen] = part.theta
        return True

    def _exactly(self, x: Coordinates, chosen: Indices, point: Point) -> None:
        (width, K), part = self.loss.shape, x.subset(chosen)
        _, P, h = self._row_terms(point)
        H = _hessian(self._columns(chosen % width), chosen // width, h, self.loss.weights**0.5 * P)
        _minimise_exactly(H, part, K)
        x.theta[chosen] = part.theta

    def _quadratic(self, chosen: Indices, point: Point) -> ColumnQuadratic:
        (width, K), columns = self.loss.shape, chosen % self.loss.shape[0]
        if sparse.issparse(self._X):
            A = columns_of(self._X, columns)
        else:
            A = columns_of(self._columns(columns), np.arange(len(columns)))
        is_free = bool(self.loss.A.constant and not (self.penalty.l1[-1] or self.penalty.l2[-1]))
        edges = np.searchsorted(chosen, width * np.arange(K + 1))
        return ColumnQuadratic(A, is_free & (columns < width - 1), edges, *self._row_terms(point))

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
        if len(P) == 1:
            h = self.loss.curvatures(self.loss.weights, P)
            return h, np.zeros(P.shape), h
        others = (1 - np.eye(len(P))) @ P  # 1 - p, which keeps its digits where p is nearly 1
        return self.loss.weights * P, P, self.loss.weights * P * others


def _coordinates(penalty: Penalty, point: Point, order: Any) -> Coordinates:
    Theta = point.Theta
    l1, l2 = (np.broadcast_to(x, Theta.shape).flatten(order) for x in (penalty.l1, penalty.l2))
    theta = Theta.flatten(order)
    return Coordinates(theta, point.gradient.ravel(order) - l2 * theta, l1, l2, l1, 0.0, False)


def _minimise_exactly(H: Matrix, x: Coordinates, n_scores: int) -> None:
    """Adding one number to every intercept changes no softmax, so H gets a curvature that way."""
    if n_scores > 1 and len(free := np.flatnonzero((x.l1 == 0) & (x.l2 == 0))):
        H[np.ix_(free, free)] += H[free, free].mean()
    if not np.isfinite(H).all():
        raise ValueError("X is too large to square in float64. Rescale it.")
    x, H = x._replace(lengths=np.sqrt(H.diagonal())), np.ascontiguousarray(H)
    coordinate_descent(H, x, empty_cholesky(len(H)), _EXACT, _MAX_EXACT_ITERATIONS)


def _hessian(A: Any, scores: Indices, h: Matrix, root_wP: Matrix) -> Matrix:
    """H_kk = A_kᵀ diag(h_k) A_k for score k, and H_kl = -A_kᵀ diag(w p_k p_l) A_l between two."""

    def scaled(factors: Matrix) -> Any:
        """Multiply each column by its score's row of factors."""
        if not sparse.issparse(A):
            return A * (factors[scores] if len(factors) > 1 else factors).T
        values = A.data * factors[scores.repeat(np.diff(A.indptr)), A.indices]
        return sparse.csc_array((values, A.indices, A.indptr), A.shape)

    def gram(B: Any) -> Matrix:
        return np.asarray((B.T @ B).toarray("C") if sparse.issparse(B) else B.T @ B)

    A = dense_if_quicker(A)
    B = scaled(np.sqrt(h))
    if len(h) == 1:
        return gram(B)
    H = -gram(scaled(root_wP))
    for first, end in pairwise(np.searchsorted(scores, np.arange(len(h) + 1))):
        H[first:end, first:end] = gram(B[:, first:end])
    return H


def _by_columns(A: Design, n: int) -> Any:
    """Return a sparse A as a CSC matrix, or for a dense one a view of its X."""
    rows, d = A.rows, len(A.origin)
    if not rows.is_sparse:
        size = rows.values.itemsize
        return as_strided(rows.values, (n, d), (A.row_step * size, A.column_step * size))
    spans = rows.spans.astype(np.int32 if len(rows.values) + n < 2**31 else np.int64)
    starts, stops = spans.T
    if (starts[1:] == stops[:-1]).all() and not starts[0]:
        X = sparse.csr_array((rows.values, rows.columns, np.insert(stops, 0, 0)), (n, d))
    else:  # a sample of the rows: what lies between them is made a row too, and dropped
        edges = np.insert(spans, 0, 0)
        X = sparse.csr_array((rows.values, rows.columns, edges), (2 * n, d))[1::2]
    return sparse.hstack([X.tocsc(), sparse.csc_array(np.full((n, 1), A.constant))], "csc")
