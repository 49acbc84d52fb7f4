"""Cross-validation of logistic regression: running the folds, and scoring the rows held out."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from chalklearn._core.checks import check_finite_table
from chalklearn._core.interruptible import map_interruptibly
from chalklearn._core.memory import row_blocks
from chalklearn._core.threads import thread_count
from chalklearn._core.types import Array, Checked, Indices, Vector
from chalklearn._numerics.scores import linear_scores

Outcome = TypeVar("Outcome")
_BLOCK_SCORES = 2**16
_LEAST_WORK = 50_000  # entries of X. With less, threads only wait for the interpreter.


class FoldResults(NamedTuple):
    """Each array has an axis for the folds, one for the L1 ratios and one for the strengths."""

    coefficients: Array  # and then one for the scores, and one for coef_ followed by intercept_
    scores: Array
    n_iter: Array
    has_converged: Array


def side_by_side(
    run: Callable[[Any, int], Outcome], folds: Sequence[Any], work: float, n_jobs: int | None
) -> list[Outcome]:
    """Return run(fold, n_threads) for each fold.

    Folds take a thread each, and those that are left over share all the threads, one at a time.
    """
    n_threads = thread_count(n_jobs)
    n_together = len(folds) // n_threads * n_threads if work >= _LEAST_WORK and n_threads > 1 else 0

    def alone(fold: Any) -> Outcome:
        with np.errstate(all="ignore"):
            return run(fold, 1)

    together = map_interruptibly(alone, folds[:n_together], n_jobs)
    return together + [run(fold, n_threads) for fold in folds[n_together:]]


def _is_right(Z: Array, y: Indices) -> Array:
    predicted = Z[:, :, 0] > 0 if Z.shape[2] == 1 else Z.argmax(axis=2)
    return np.asarray(predicted == y[:, None])


def _log_likelihood(Z: Array, y: Indices) -> Array:
    """ln P(y | x), which `log_loss` bounds by the log of the machine epsilon"""
    if Z.shape[2] == 1:
        margins = Z[:, :, 0] * (2.0 * y - 1)[:, None]
        logs = np.minimum(margins, 0) - np.log1p(np.exp(-np.abs(margins)))
    else:
        Z = Z - Z.max(axis=2, keepdims=True)
        logs = Z[np.arange(len(y)), :, y] - np.log(np.exp(Z).sum(axis=2))
    return np.asarray(np.maximum(logs, np.log(np.finfo(Z.dtype).eps)))


ROW_MEASURES = {"accuracy": _is_right, "neg_log_loss": _log_likelihood}


def mean_measures(name: str, X: Checked, y: Indices, w: Vector, models: Array) -> Vector:
    """Return each model's weighted mean of a measure, from one product with X for them all.

    `models` has the shape (n_models, n_scores, n_features + 1).
    """
    Theta, totals = models.reshape(-1, models.shape[2]).T, np.zeros(len(models))
    W, b = np.ascontiguousarray(Theta[:-1]), Theta[-1].copy()
    for rows in row_blocks(len(y), 32 * len(b), _BLOCK_SCORES // len(b)):
        Z = linear_scores(X if rows.stop - rows.start >= len(y) else X[rows], W, b, 1)
        if not np.isfinite(Z).all():
            check_finite_table(X)
        by_row = ROW_MEASURES[name](Z.reshape(len(Z), len(models), -1), y[rows])
        totals += (w[rows, None] * by_row).sum(axis=0)
    return np.asarray(totals / w.sum())
