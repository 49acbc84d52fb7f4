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


class Boosted(NamedTuple):
    learners: list[Any]
    alphas: list[float]
    errors: list[float]
    stop_reason: str
    margins: Vector


def boost(
    learn: Learn, y: Indices, weights: Vector, n_classes: int, n_rounds: int, rate: float
) -> Boosted:
    """Fit learners in turn, each to weights that stress the mistakes of the last."""
    learners: list[Any] = []
    alphas: list[float] = []
    errors: list[float] = []
    floor, w = np.where(weights > 0, _LEAST_WEIGHT, 0), weights
    against, ending = np.zeros(len(y)), "n_estimators"  # each row's votes for wrong classes

    def margins() -> Vector:
        """The votes for y_i less those for all other classes, for each row that has weight"""
        return sum(alphas) - 2 * against[weights > 0]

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
        if error == 0:
            # Its vote would be infinite, and one tree predicts new rows worse than a committee.
            enough = 1 + max(-float(margins().min()), 0)
            alphas.append(enough if alphas else vote_weight(_LEAST_WEIGHT, n_classes))
            ending = "perfect"
            break
        alphas.append(rate * vote_weight(error, n_classes))
        against += alphas[-1] * is_wrong
        # w e^α on the mistakes, divided through by e^α, which could overflow
        w = w * np.maximum(is_wrong, math.exp(-alphas[-1]))
    return Boosted(learners, alphas, errors, ending, margins())


def vote_weight(error: float, n_classes: int) -> float:
    """α = ln((1 - e) / e) + ln(K - 1)"""
    return math.log((1 - error) / error) + math.log(max(n_classes - 1, 1))
