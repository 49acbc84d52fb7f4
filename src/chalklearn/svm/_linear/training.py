"""Choosing a solver for each two-class problem, and fitting one class against the rest.

Dual coordinate descent has the cheapest iterations, and on text it needs few. On correlated or
unscaled columns it needs thousands, where Newton's method needs tens. So unless Newton's method is
sure to win, descent goes first, and hands its result on if it has not converged soon. The
squared hinge on a small table goes to the finite Newton method.
"""

from functools import cached_property

import numpy as np
from scipy import sparse

from chalklearn._core.checks import check_finite_table, check_matrix
from chalklearn._core.interruptible import map_interruptibly
from chalklearn._core.progress import Progress
from chalklearn._core.threads import blas_threads_for
from chalklearn._core.types import Checked, Indices, Matrix, Vector
from chalklearn._numerics.rows import as_rows
from chalklearn._solvers.design import Design, design_of
from chalklearn._solvers.loss import LinearLoss
from chalklearn._solvers.newton import MAX_ROUGH_STEPS, ROUGH_TOL, newton
from chalklearn._solvers.objective import Objective
from chalklearn._solvers.penalty import Penalty
from chalklearn._solvers.sampled_start import start_from_sample
from chalklearn.linear_model._support.classifiers import LabelledRows
from chalklearn.svm._linear.crammer_singer import crammer_singer
from chalklearn.svm._linear.dual_coordinate_descent import dual_coordinate_descent
from chalklearn.svm._linear.finite_newton import finite_newton
from chalklearn.svm._linear.hinge_loss import HingeLoss
from chalklearn.svm._linear.multipliers import method_of_multipliers
from chalklearn.svm._linear.problem import Fit, Settings, has_repeated_entries, squared_norms

_NARROW, _NARROW_IF_DENSE = 255, 1023  # the most columns for which Newton's method forms H
_MOSTLY_ZEROS = 0.25  # the density under which a wide array is read faster as a sparse matrix
_SMALL = 2**19  # the most entries for the finite Newton method, which copies them
_ENTRIES_FOR_THREADS, _ENTRIES_FOR_COMPILED_THREADS = 2**17, 2**14


class TrainingTable:
    """X in the forms that the solvers read, which all the classes share."""

    def __init__(self, X: Checked, settings: Settings) -> None:
        n, d = X.shape
        if not sparse.issparse(X):
            is_sparse = d > _NARROW and np.mean(X[:: n // 64 + 1] != 0) < _MOSTLY_ZEROS
            X = sparse.csr_array(X) if is_sparse else np.require(X, requirements=["C", "A"])
        elif has_repeated_entries(as_rows(X)):
            X = check_matrix(X, "X")
        self.X, self.rows = X, as_rows(X)
        self.norms = squared_norms(self.rows)
        if not np.isfinite(self.norms.sum()):
            check_finite_table(X)
            raise ValueError("X is too large to square in float64. Rescale it.")
        is_tall_array = not self.rows.is_sparse and d <= min(n // 2, _NARROW_IF_DENSE)
        self.is_narrow = d <= _NARROW or is_tall_array
        is_smooth = settings.is_squared and not settings.has_l1
        is_small = is_smooth and d <= _NARROW and n * d <= _SMALL
        self.small_design = _with_last_column(X, settings.scaling > 0) if is_small else None

    @cached_property
    def design(self) -> Design:
        return design_of(self.X, np.zeros(self.X.shape[1]), has_intercept=True)


def _with_last_column(X: Checked, value: float) -> Matrix:
    A = np.empty((X.shape[0], X.shape[1] + 1))
    A[:, :-1], A[:, -1] = X.toarray() if sparse.issparse(X) else X, value
    return A


def train(rows: LabelledRows, n_classes: int, settings: Settings, report: Progress) -> Fit:
    """Return Θ, with a column for each score. Two classes have one, positive for the second."""
    table, C = TrainingTable(rows.X, settings), settings.C * rows.weights
    if settings.is_joint and n_classes > 2:
        return crammer_singer(table.rows, table.norms, rows.labels, C, n_classes, settings, report)
    if n_classes == 2:
        # Crammer and Singer's two scores would be ±w / 2, whose penalties sum to half of w's.
        C = 2 * C if settings.is_joint else C
        return together([fit_two_classes(table, 2.0 * rows.labels - 1, C, settings, report)])
    least = _ENTRIES_FOR_THREADS if table.small_design is None else _ENTRIES_FOR_COMPILED_THREADS
    n_jobs = settings.n_jobs if table.X.size > least else 1
    alone = settings._replace(n_jobs=1)

    def fit_class(k: int) -> Fit:
        y, weights = against_the_rest(k, rows.labels, rows.weights, rows.row_weights)
        return fit_two_classes(table, y, settings.C * weights, alone, report)

    return together(map_interruptibly(fit_class, range(n_classes), n_jobs))


def against_the_rest(
    k: int, labels: Indices, weights: Vector, row_weights: Vector
) -> tuple[Vector, Vector]:
    """Return y = ±1 and the rows' weights. As in scikit-learn, "the rest" has no class weights."""
    return np.where(labels == k, 1.0, -1.0), np.where(labels == k, weights, row_weights)


def together(fits: list[Fit]) -> Fit:
    Theta, n_iter, has_converged = zip(*fits, strict=True)
    return Fit(np.column_stack(Theta), max(n_iter), all(has_converged))


def fit_two_classes(
    table: TrainingTable, y: Vector, C: Vector, settings: Settings, report: Progress
) -> Fit:
    """Minimise the penalty plus Σ C_i ℓ_i, for the labels y = ±1."""
    if table.small_design is not None:
        return finite_newton(table.small_design, y, C, _easier_problems(table, C), settings, report)
    fit, alpha = Fit(np.zeros((table.X.shape[1] + 1, 1)), 0, False), np.zeros(len(y))
    if n_sweeps := _iterations_of_descent(table, C, settings):
        brief = settings._replace(max_iter=n_sweeps)
        fit, alpha = dual_coordinate_descent(table.rows, table.norms, y, C, brief, report)
        if fit.has_converged or n_sweeps == settings.max_iter:
            return fit
    A, total = table.design._replace(constant=float(settings.scaling > 0)), float(C.sum())
    loss = HingeLoss(A, y, C / total, 1, settings.n_jobs)
    with blas_threads_for(table.X.shape):
        if not settings.is_squared:
            a = np.divide(alpha, C, out=alpha, where=C > 0)
            objective = objective_of(loss, total, settings)
            return method_of_multipliers(objective, table.X, fit, a, settings, report)
        for share in _easier_problems(table, C):
            most = min(fit.n_iter + MAX_ROUGH_STEPS, settings.max_iter)
            rough = settings._replace(tol=ROUGH_TOL, max_iter=most)
            fit = by_newton(objective_of(loss, share * total, settings), fit, rough, report)
        return by_newton(objective_of(loss, total, settings), fit, settings, report)


def _easier_problems(table: TrainingTable, C: Vector) -> list[float]:
    """Return the shares of C for which to fit roughly first. This is called continuation.

    Where the classes may be separable and C ‖x‖² is large, a row that crosses the margin changes
    the curvature sharply. Newton's steps are then short, unless they start near the optimum.
    """
    n, d = table.X.shape
    stiffness = np.mean(C * table.norms) if n < 100 * d else 0.0
    return [share for share in (1 / 1000, 1 / 30) if share * stiffness > 25]


def _iterations_of_descent(table: TrainingTable, C: Vector, settings: Settings) -> int:
    """Return how long dual coordinate descent may try, which is about what a Newton fit costs."""
    (n, d), most = table.X.shape, settings.max_iter
    if settings.has_l1 or (settings.is_squared and table.is_narrow):
        return 0
    if not settings.is_squared:
        return min(most, 30 + d // 2) if table.is_narrow else most
    # With more rows than columns, the dual's condition number grows with C ‖x‖². If that is large,
    # descent serves only to find roughly which rows are near the margin.
    return min(most, 200 if n <= d else 60 if np.mean(C * table.norms) < 4 else 8)


def objective_of(loss: LinearLoss, total: float, settings: Settings) -> Objective:
    """The loss is a mean, so the penalty is divided by Σ C_i too. That sum is `total`."""
    scales = np.append(np.ones(len(loss.A.origin)), 1 / (settings.scaling or 1))
    l2, l1 = (0 * scales, scales) if settings.has_l1 else (scales**2, 0 * scales)
    return Objective(loss, Penalty(l2 / total, l1 / total))


def by_newton(objective: Objective, last: Fit | None, settings: Settings, report: Progress) -> Fit:
    """Minimise the squared hinge loss. Carry on from `last` if it beats Θ = 0, whose loss is 1."""
    point = objective.at(last.Theta) if last and last.n_iter else None
    if point is None or not point.value < 1:
        point = start_from_sample(objective, np.zeros(objective.loss.shape), 1.0)
    n_iter = last.n_iter if last else 0
    if (abs(point.gradient) <= objective.penalty.l1).all() and not point.Theta.any():
        return Fit(point.Theta, n_iter, True)  # no slope at Θ = 0 is steep enough to leave it
    result = newton(objective, point, settings.tol, settings.max_iter - n_iter, report)
    return Fit(result.point.Theta, n_iter + len(result.loss_curve), result.has_converged)
