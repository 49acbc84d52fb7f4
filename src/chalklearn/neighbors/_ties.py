"""The warning that ties bias the predictions.

Of several rows that are equally far from a query, the earlier ones become its neighbours. If ties
are common and the rows are sorted by their target, the first rows' targets then win too often.
"""

import math
from collections.abc import Iterable

import numpy as np

from chalklearn._core.alerts import warn
from chalklearn._core.kernel import kernel
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn.neighbors._index import Index

_N_SAMPLED = 100
_MIN_CORRELATION = 0.3
_MIN_BIAS = 0.2  # in standard deviations of the target
_STANDARD_ERRORS = 4


def mean_position_of_class(labels: Indices) -> Vector:
    """Replace each label by the mean row number of its class. It rises if y is sorted by class."""
    positions: Vector = np.bincount(labels, np.arange(len(labels))) / np.bincount(labels)
    return positions[labels]


def warn_of_biased_ties(
    index: Index, k: int | None, targets: Iterable[Vector], n_jobs: int | None
) -> None:
    """Warn if a target follows the rows' order, and ties then draw predictions towards one end."""
    if k is None or index.n_rows < max(_N_SAMPLED, k + 2) or callable(index.metric.name):
        return
    ordered = [_standardised(target) for target in targets if _follows_order(target)]
    if ordered and _has_biased_ties(index, int(k), np.array(ordered), n_jobs):
        warn(
            "The rows are sorted by their target, and many are equally near to a query. Ties go to "
            "the earlier rows, so predictions lean to their targets. Shuffle the rows before fit."
        )


def _standardised(target: Vector) -> Vector:
    z = target / np.float64(np.abs(target).max() or 1)  # so that no square overflows
    return np.asarray((z - z.mean()) / (z.std() or 1))


def _follows_order(target: Vector) -> bool:
    """Return whether a target is clearly correlated with the row number."""
    correlation = _correlation_with_position(np.array(target, np.float64))
    return abs(correlation) > max(_MIN_CORRELATION, _STANDARD_ERRORS / math.sqrt(len(target)))


@kernel(exact=True)
def _correlation_with_position(z: Vector) -> float:
    """√3 times the mean of the standardised z times a ramp from -1 to 1, or 0 if z is constant"""
    n, largest, mean, squares, product = len(z), 0.0, 0.0, 0.0, 0.0
    for i in range(n):
        largest = max(largest, abs(z[i]))
    largest = largest if largest else 1.0  # dividing by it keeps any square from overflowing
    for i in range(n):
        mean += z[i] / largest
    for i in range(n):
        deviation = z[i] / largest - mean / n
        squares += deviation * deviation
        product += deviation * (2 * i / (n - 1) - 1)
    return product * math.sqrt(3 / (n * squares)) if squares else 0.0


def _has_biased_ties(index: Index, k: int, Z: Matrix, n_jobs: int | None) -> bool:
    """Compare some rows' targets with those of the neighbours that won their places in a tie."""
    sample = np.linspace(0, index.n_rows - 1, _N_SAMPLED).astype(np.int64)
    distances, rows = index.search(None, k + 1, n_jobs, subset=sample)
    won_a_tie = (distances[:, :k] == distances[:, k:]) & np.isfinite(distances[:, k:])
    winners = np.where(won_a_tie, rows[:, :k], sample[:, None])
    errors = np.array([(z[winners] - z[sample, None]).mean(axis=1) for z in Z])
    noise = _STANDARD_ERRORS * errors.std(axis=1) / np.sqrt(_N_SAMPLED)
    return bool((np.abs(errors.mean(axis=1)) > np.maximum(noise, _MIN_BIAS)).any())
