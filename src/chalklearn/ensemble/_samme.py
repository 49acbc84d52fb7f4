"""SAMME (Zhu, Zou, Rosset and Hastie, 2009). With two classes, it is AdaBoost."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from chalklearn._core.types import Indices, Vector

Learn = Callable[[Vector], tuple[Any, Indices]]
"""From weights to a fitted classifier, and the class that it gives to each training row."""

_LEAST_WEIGHT = np.finfo(np.float64).eps  # so that a row that has faded away can come back
_ROUNDING = 1e-12
_N_SAMPLED = 200


class Boosted(NamedTuple):
    learners: list[Any]
    alphas: list[float]
    errors: list[float]
    stop_reason: str
    margins: Vector  # of a sample of the training rows


def boost(
    learn: Learn, y: Indices, weights: Vector, n_classes: int, n_rounds: int, rate: float
) -> Boosted:
    """Fit learners in turn, each to weights that stress the mistakes of the last."""
    learners: list[Any] = []
    alphas: list[float] = []
    errors: list[float] = []
    floor, w = np.where(weights > 0, _LEAST_WEIGHT, 0), weights
    against, ending = np.zeros(len(y)), "n_estimators"  # each row's votes for wrong classes
    sample = np.flatnonzero(weights)[:: -(-np.count_nonzero(weights) // _N_SAMPLED)]
    ballots: list[Indices] = []
    for _ in range(n_rounds):
        w = np.maximum(w / w.sum(), floor)
        learner, predicted = learn(w)
        is_wrong = predicted != y
        error = float((w * is_wrong).sum() / w.sum())
        if error > 0 and error >= 1 - 1 / n_classes - _ROUNDING:
            ending = "useless"
            break
        learners.append(learner)
        errors.append(error)
        ballots.append(predicted[sample])
        if error == 0:
            # Its vote would be infinite, but a committee predicts new rows better than one member.
            # So it gets 1, and as much more as it takes to put every training row right.
            enough = 1 + max(2 * float(against[weights > 0].max()) - sum(alphas), 0)
            alphas.append(enough if alphas else vote_weight(_LEAST_WEIGHT, n_classes))
            ending = "perfect"
            break
        alphas.append(rate * vote_weight(error, n_classes))
        against += alphas[-1] * is_wrong
        # w e^α on the mistakes, divided through by e^α, which could overflow
        w = w * np.maximum(is_wrong, math.exp(-alphas[-1]))
    margins = _margins(ballots, alphas, y[sample], n_classes)
    return Boosted(learners, alphas, errors, ending, margins)


def _margins(ballots: list[Indices], alphas: list[float], y: Indices, n_classes: int) -> Vector:
    """V_i(y_i) - max_(k ≠ y_i) V_i(k), where V_i(k) sums the votes for class k in row i"""
    rows = np.arange(len(y))
    cells = np.array(ballots, np.int64).reshape(-1, len(y)) + n_classes * rows
    V = np.bincount(cells.ravel(), np.repeat(alphas, len(y)), len(y) * n_classes)
    V = V.reshape(len(y), n_classes)
    own, V[rows, y] = V[rows, y], 0
    margins: Vector = own - V.max(axis=1)
    return margins


def vote_weight(error: float, n_classes: int) -> float:
    """α = ln((1 - e) / e) + ln(K - 1)"""
    return math.log((1 - error) / error) + math.log(max(n_classes - 1, 1))
