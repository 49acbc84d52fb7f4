"""Fitting and asking the weak learners. Our own trees share one reading of the table."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import clone

from chalklearn._core.labels import class_numbers
from chalklearn._core.types import Array, Indices, Table, Vector
from chalklearn.ensemble._samme import Learn
from chalklearn.tree import C45Classifier, DecisionTreeClassifier, ID3Classifier
from chalklearn.tree._replanting import Replanter, predicted_positions, read_alike


def trainer(
    estimator: Any, X: Table, y: Array, classes: Array, weights: Vector, rng: np.random.RandomState
) -> Learn:
    """Return a function that fits a copy of the estimator, with new seeds, to shares of weight."""
    seeded = sorted(name for name in estimator.get_params() if _is_seed(name))
    scale = weights.sum() if isinstance(estimator, C45Classifier) else 1.0  # it counts in weight

    def seeds() -> dict[str, int]:
        return {name: rng.randint(2**31 - 1) for name in seeded}

    def fit_afresh(shares: Vector) -> tuple[Any, Indices]:
        learner = clone(estimator).set_params(**seeds())
        learner.fit(X, y, sample_weight=scale * shares)
        return learner, _positions(learner, X, classes)

    if type(estimator) not in (DecisionTreeClassifier, ID3Classifier, C45Classifier):
        return fit_afresh
    replanter = Replanter(clone(estimator), X, y, weights)
    return lambda shares: replanter.fit(scale * shares, seeds())


def ballots(learners: list[Any], X: Table, classes: Array) -> Iterator[Indices]:
    """Yield, for each learner, the position of the class that it gives to each row."""
    if not read_alike(learners):
        return (_positions(learner, X, classes) for learner in learners)
    X = learners[0]._encoded(X)
    X = np.ascontiguousarray(X, np.float64) if isinstance(X, np.ndarray) else X
    return (predicted_positions(learner, X) for learner in learners)


def _positions(learner: Any, X: Table, classes: Array) -> Indices:
    return class_numbers(np.asarray(learner.predict(X)), classes, "The estimator's prediction")


def _is_seed(name: str) -> bool:
    return name.rpartition("__")[2] == "random_state"
