"""k-means, by Lloyd's algorithm.

Row x_i has the weight w_i, and belongs to the cluster C(i), whose centre is m_C(i). The aim is a
small inertia, W = Σ_i w_i ‖x_i − m_C(i)‖².

1. Choose k centres m_1, ..., m_k (`seeding.py`).
2. Assign each row to its nearest centre: C(i) = argmin_l ‖x_i − m_l‖².
3. Move each centre to the mean of its rows: m_l = Σ_(C(i) = l) w_i x_i / Σ_(C(i) = l) w_i.
4. Stop if no row changed its cluster, or the centres hardly moved. Otherwise go back to step 2.

Neither step 2 nor step 3 can raise W, and there are finitely many partitions, so the loop ends.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple, Protocol

import numpy as np

from chalklearn._core.progress import Progress
from chalklearn._core.types import Indices, Matrix
from chalklearn._numerics.kmeans.distances import Centres
from chalklearn._numerics.kmeans.machinery.assignment import Assignment
from chalklearn._numerics.kmeans.machinery.screening import Points
from chalklearn._numerics.kmeans.seeding import kmeans_plus_plus
from chalklearn._numerics.kmeans.totals import Members, Totals

_FAR_APART = 1e6  # the variance of all the rows, over that within the clusters
_SAME_INERTIA = 1 - 1e-12  # a ratio that rounding could explain


class Partition(Protocol):
    """Rows with a cluster each, in memory or on Dask."""

    is_sparse: bool
    dtype: Any

    def assign(self, centres: Centres) -> bool:
        """Give each row to its nearest centre, and return whether any changed its cluster."""

    def totals(self, afresh: bool = False) -> Totals:
        """Return each cluster's sums. Unless `afresh`, they may be updates of earlier ones."""

    def farthest(self, n: int) -> Members:
        """Return the n rows that are farthest from their centres, but none that is on one."""

    def inertia(self) -> float: ...

    def labels(self) -> Indices: ...


class Stopping(NamedTuple):
    """Step 4: the centres hardly moved if Σ_l ‖Δm_l‖² ≤ tol · variance."""

    variance: float  # the mean of the columns' variances
    total_weight: float
    tol: float = 1e-4
    max_iter: int = 300


class Clusters(NamedTuple):
    centres: Matrix
    labels: Indices
    inertia: float
    n_iter: int
    has_converged: bool


def lloyd(rows: Partition, start: Matrix, stop: Stopping, report: Progress) -> Clusters:
    """Run steps 2 to 4 from the given centres."""
    centres = Centres.at(start, rows.is_sparse)
    for n_iter in range(1, stop.max_iter + 1):
        has_changed = rows.assign(centres) or n_iter == 1  # Step 2
        report.advance(inertia=rows.inertia() if report.is_shown else 0)
        totals = rows.totals()
        refilled = _refilled(totals, rows)
        previous, centres = centres, (refilled or totals).means(centres)  # Step 3
        has_moved = centres.shifts.sum() > stop.tol * stop.variance
        if not (refilled or (has_changed and has_moved)):  # Step 4
            centres = rows.totals(afresh=True).means(previous)  # free of the updates' rounding
            return _clusters_about(centres, rows, n_iter, has_converged=True)
    return _clusters_about(centres, rows, stop.max_iter, has_converged=False)


def _refilled(totals: Totals, rows: Partition) -> Totals | None:
    """Give each empty cluster one of the rows that fit worst, or return None if none moves."""
    if np.count_nonzero(totals.weights) == len(totals.weights):
        return None
    empty = np.flatnonzero(totals.weights == 0)
    farthest = rows.farthest(len(empty))
    return totals.after_moving(farthest, empty) if len(farthest.weights) else None


def _clusters_about(
    centres: Centres, rows: Partition, n_iter: int, has_converged: bool
) -> Clusters:
    """Run step 2 once more, so that the labels and the inertia belong to the final centres."""
    matrix = np.ascontiguousarray(centres.as_matrix(), rows.dtype).astype(np.float64, copy=False)
    is_rounded = rows.dtype != np.float64 or rows.is_sparse  # as they will be for a prediction
    rows.assign(Centres.at(matrix, rows.is_sparse) if is_rounded else centres)
    return Clusters(matrix, rows.labels(), rows.inertia(), n_iter, has_converged)


def best_of(
    rows: Partition, starts: Iterable[Matrix], stop: Stopping, report: Progress
) -> Clusters:
    """Run the algorithm from each start, and keep the first result of the least inertia."""
    runs = (_at_every_scale(rows, centres, stop, report) for centres in starts)
    best = next(runs)
    for clusters in runs:
        if clusters.inertia < _SAME_INERTIA * best.inertia:
            best = clusters
    return best


def _at_every_scale(rows: Partition, centres: Matrix, stop: Stopping, report: Progress) -> Clusters:
    """Run `lloyd`, and go on if a wide gap between groups of rows made it stop too soon.

    Such a gap inflates the variance, beside which any move of a centre within a group looks small.
    """
    clusters = lloyd(rows, centres, stop, report)
    within = clusters.inertia / stop.total_weight / centres.shape[1]
    n_left = stop.max_iter - clusters.n_iter
    if not (stop.tol and n_left and 0 < _FAR_APART * within < stop.variance):
        return clusters
    finer = stop._replace(variance=within, max_iter=n_left)
    rest = _at_every_scale(rows, clusters.centres, finer, report)
    return rest._replace(n_iter=clusters.n_iter + rest.n_iter)


def kmeans(
    points: Points, k: int, stop: Stopping, rng: np.random.RandomState, n_init: int = 1
) -> Clusters:
    """Run all four steps on rows in memory, `n_init` times, and return the tightest clusters."""
    starts = (points.take(kmeans_plus_plus(points, k, rng)) for _ in range(n_init))  # Step 1
    return best_of(Assignment(points), starts, stop, Progress(is_shown=False))
