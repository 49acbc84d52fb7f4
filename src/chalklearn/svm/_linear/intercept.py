"""Finding out whether the penalty on the intercept has spoilt a fit.

A column that is far from zero for its spread, such as a year, is of use only beside a large
intercept. If the penalty forbids that, the column is lost.

1. Estimate how far the objective would fall if the columns were centred. This costs almost nothing.
2. If that is much, fit the centred columns too.
3. Warn if that fit classifies the training rows clearly better.
"""

import numpy as np
from scipy import sparse

from chalklearn._core.alerts import warn
from chalklearn._core.types import Checked, Indices, Matrix, Vector
from chalklearn._solvers.design import typical_row
from chalklearn.svm._linear.problem import Settings

_SAMPLE_ROWS = 128
_NOTABLE_FALL, _NOTABLE_GAIN = 0.01, 0.05


def sample_moments(X: Checked, weights: Vector) -> tuple[Vector, Vector]:
    """Estimate the means and variances of the columns that may be far from zero."""
    if sparse.issparse(X):  # only a column with no zeros can be, which a few rows may rule out
        n = min(X.shape[0], _SAMPLE_ROWS)
        if np.bincount(X.indices[: X.indptr[n]], minlength=1).max() < n:
            return np.zeros(0), np.zeros(0)
    used = np.flatnonzero(weights)
    sample = X[used[:: len(used) // _SAMPLE_ROWS + 1]]
    if sparse.issparse(X):
        sample = sample[:, np.flatnonzero(typical_row(sample, weights))].toarray()
    return sample.mean(axis=0, dtype=np.float64), sample.var(axis=0, dtype=np.float64)


def may_be_spoilt(
    b: Vector, means: Vector, variances: Vector, totals: Vector, settings: Settings
) -> bool:
    """Take step 1, given the intercepts and each class's total weight.

    At the optimum, the loss pulls on b as hard as the penalty holds it back. On centred columns
    that pull falls on each w_j, times the column's mean. Newton's step along w_j alone would then
    gain slope² / (2 curvature). We compare that with the price of losing the smallest class.
    """
    s, C = settings.scaling, settings.C * totals[totals > 0]
    pull = 1 / s if settings.has_l1 else np.abs(b).max() / s / s
    is_far_from_zero = (means**2 > variances) & (variances > 0)
    fall = np.sum((pull * means) ** 2 / (2 * C.sum() * variances + 1), where=is_far_from_zero) / 2
    return bool(fall > _NOTABLE_FALL * C.min())


def tally(Z: Matrix, labels: Indices, weights: Vector, n_classes: int) -> Matrix:
    """For each class: its rows, their weight, and the weight that the scores Z classify rightly."""
    predicted = Z.argmax(axis=1) if Z.shape[1] > 1 else Z[:, 0] > 0
    measures = weights > 0, weights, weights * (predicted == labels)
    return np.array([np.bincount(labels, x, n_classes) for x in measures])


def could_be_clearly_better(as_given: Matrix) -> bool:
    return _balanced_accuracy(as_given) + _clear_gain(as_given) < 1


def warn_if_clearly_better(as_given: Matrix, if_centred: Matrix) -> None:
    """Take step 3, given the two tallies."""
    before, after = _balanced_accuracy(as_given), _balanced_accuracy(if_centred)
    if after - before > _clear_gain(as_given):
        warn(
            "LinearSVC penalises its intercept, and that has spoilt this fit, because some columns "
            f"are far from zero. Its balanced accuracy on the training rows is {before:.0%}, and "
            f"would be {after:.0%} on centred columns. Scale the columns, for example with "
            "StandardScaler, or raise intercept_scaling."
        )


def _balanced_accuracy(tally: Matrix) -> float:
    _, totals, right = tally[:, tally[0] > 0]
    return float(np.mean(right / totals))


def _clear_gain(tally: Matrix) -> float:
    """A gain is clear if it is of note, and is twice the standard error of a random guess."""
    counts = tally[0, tally[0] > 0]
    return max(_NOTABLE_GAIN, float(np.sqrt(np.sum(1 / counts))) / len(counts))
