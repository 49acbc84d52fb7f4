"""Several classes, one against one: train a two-class SVM for each pair, and let them vote.

The pairs a < b come in the order (0, 1), (0, 2), ..., (1, 2), ... In each, class a has y = 1 and
class b has y = -1. Two classes are one pair.
"""

import math
from itertools import combinations
from threading import Lock
from typing import NamedTuple

import numpy as np

from chalklearn._core.memory import require_memory
from chalklearn._core.progress import Progress
from chalklearn._core.types import Checked, Indices, Matrix, Vector
from chalklearn.svm._decision_functions import DecisionFunctions
from chalklearn.svm._kernels import Kernel
from chalklearn.svm._probabilities import draw_folds, platt_scaling
from chalklearn.svm._smo import Settings, Solution, smo
from chalklearn.svm._solver.kernel_matrix import KernelMatrix
from chalklearn.svm._solver.scheduler import Pair, PairScheduler

_BYTES_PER_PAIR = 600  # of Python's objects
_BYTES_PER_BETA = 32  # its row number, and three copies of its value


class TrainedPair(NamedTuple):
    support: Indices  # the rows of X with α > 0
    beta: Vector  # y α for each of those
    intercept: float
    n_steps: int
    violation: float  # the worst that the limit on steps left, in any fold too; or 0
    sigmoid: tuple[float, float] | None  # Platt's A and B


def train_one_vs_one(
    X: Checked, labels: Indices, C: Vector, kernel: Kernel,
    settings: Settings, rng: np.random.RandomState | None, report: Progress,
) -> tuple[DecisionFunctions, list[TrainedPair]]:  # fmt: skip
    """Run SMO for each pair of classes. Row t has the class labels[t], and 0 <= α_t <= C[t].

    A row whose label is negative is left out. With an `rng` to draw folds, each pair also gets a
    sigmoid for its probabilities, which is fitted to cross-validated decisions.
    """
    n_classes = int(labels.max()) + 1
    n_pairs = math.comb(n_classes, 2)
    require_memory(
        _BYTES_PER_PAIR * n_pairs + _BYTES_PER_BETA * (n_classes - 1) * len(labels),
        f"A machine for each of the {n_pairs:,} pairs of {n_classes:,} classes",
        "Use fewer classes, or a model that has no pairs, such as KNeighborsClassifier.",
    )
    members = [np.flatnonzero(labels == c) for c in range(n_classes)]
    folds = None if rng is None else draw_folds(members, len(labels), rng)
    (centred, origin), report_lock = kernel.centre(X, labels >= 0), Lock()
    scheduler = PairScheduler(centred, members, kernel, settings.cache_bytes, settings.n_jobs)

    def train_pair(pair: Pair, rows: Indices, K: KernelMatrix) -> TrainedPair:
        a, b = pair
        y = np.where(labels[rows] == a, 1.0, -1.0)

        def report_round(violation: float) -> None:
            with report_lock:
                report.advance(first_class=a, second_class=b, violation=violation)

        def solve(C: Vector) -> Solution:
            low, high = np.minimum(y * C, 0), np.maximum(y * C, 0)
            return smo(y, low, high, K, settings, report_round, scheduler.cancelled)

        beta, intercept, f, n_steps, violation = solve(C[rows])  # Steps 1 and 2 of `_svc.py`
        if folds is not None:
            for fold in range(folds[rows].max() + 1):
                # C = 0 holds a row out, so that all the folds share one cache of the kernel.
                is_held_out = folds[rows] == fold
                solution = solve(np.where(is_held_out, 0.0, C[rows]))
                f[is_held_out] = solution.decisions[is_held_out]
                violation = max(violation, solution.violation)
        sigmoid = None if folds is None else platt_scaling(f, y)
        return TrainedPair(rows[beta != 0], beta[beta != 0], intercept, n_steps, violation, sigmoid)

    pairs = scheduler.map(train_pair)
    functions = _merge_pairs(pairs, kernel, X, labels, n_classes)
    if origin is not None:
        functions.intercepts -= functions.weights @ origin
    return functions, pairs


def count_votes(F: Matrix, n_classes: int) -> Matrix:
    """Count each class's wins, given a column of decisions for each pair. a wins if f_ab > 0."""
    wins = F > 0
    return _sum_by_class(wins, ~wins, n_classes)


def class_scores(F: Matrix, n_classes: int) -> Matrix:
    """votes + s / (3 (|s| + 1)), where s sums a class's decisions. The fraction breaks ties."""
    s = _sum_by_class(F, -F, n_classes)
    return np.asarray(count_votes(F, n_classes) + s / (3 * (np.abs(s) + 1)))


def _sum_by_class(for_first: Matrix, for_second: Matrix, n_classes: int) -> Matrix:
    """Add up what each pair gives to its first class and to its second."""
    totals, start = np.zeros((len(for_first), n_classes)), 0
    for a in range(n_classes - 1):
        stop = start + n_classes - 1 - a  # the pairs (a, a + 1), (a, a + 2), ... end here
        totals[:, a] += for_first[:, start:stop].sum(axis=1)
        totals[:, a + 1 :] += for_second[:, start:stop]
        start = stop
    return totals


def _merge_pairs(
    pairs: list[TrainedPair], kernel: Kernel, X: Checked, labels: Indices, n_classes: int
) -> DecisionFunctions:
    """Store each support vector once, however many pairs it supports."""
    support = np.flatnonzero(np.bincount(np.concatenate([pair.support for pair in pairs])))
    support = support[np.argsort(labels[support], kind="stable")]
    column = np.empty(len(labels), np.int64)
    column[support] = np.arange(len(support))
    beta = np.zeros((n_classes - 1, len(support)))
    for (a, b), pair in zip(combinations(range(n_classes), 2), pairs, strict=True):
        beta[np.where(labels[pair.support] == a, b - 1, a), column[pair.support]] = pair.beta
    starts = np.searchsorted(labels[support], np.arange(n_classes + 1))
    intercepts = np.array([pair.intercept for pair in pairs])
    return DecisionFunctions(kernel, support, kernel.vectors(X, support), starts, beta, intercepts)
