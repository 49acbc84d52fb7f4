"""Fitting the weak learners and predicting with them. Our own trees prepare the table once."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.utils import check_consistent_length

from chalklearn._core.labels import class_numbers
from chalklearn._core.sklearn_private import take_rows
from chalklearn._core.types import Array, Indices, Table, Vector
from chalklearn.ensemble._samme import Learn
from chalklearn.tree import (
    C45Classifier,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ID3Classifier,
)
from chalklearn.tree._support.ensembles import TreeFitter, predict_each, share_schema


def weak_learner(
    estimator: Any, X: Table, y: Array, classes: Array, weights: Vector, rng: np.random.RandomState
) -> Learn:
    """Return a function that fits a newly seeded copy of the estimator to normalised weights."""
    seeds = _seed_drawer(estimator, rng)
    scale = weights.sum() if isinstance(estimator, C45Classifier) else 1.0  # its weights count rows

    def fit_afresh(shares: Vector) -> tuple[Any, Indices]:
        learner = clone(estimator).set_params(**seeds())
        learner.fit(X, y, sample_weight=scale * shares)
        return learner, _positions(learner, X, classes)

    if type(estimator) not in (DecisionTreeClassifier, ID3Classifier, C45Classifier):
        return fit_afresh
    fitter = TreeFitter(clone(estimator), X, y, weights)
    return lambda shares: fitter.fit(scale * shares, seeds())


def resampling_learner(
    estimator: Any, X: Table, y: Vector, weights: Vector, rng: np.random.RandomState
) -> Callable[[Vector], tuple[Any, Vector]]:
    """Return a function that fits a newly seeded copy of a regressor to rows drawn by weight."""
    seeds = _seed_drawer(estimator, rng)
    # To a tree with no limit on its rows, a row that is drawn twice is a row of weight 2.
    is_cart = type(estimator) is DecisionTreeRegressor
    if is_cart and repr((estimator.min_samples_leaf, estimator.min_samples_split)) == "(1, 2)":
        fitter = TreeFitter(clone(estimator), X, y, weights)

        def fit_to_counts(shares: Vector) -> tuple[Any, Vector]:
            own, rows = seeds(), rng.choice(len(y), len(y), p=shares)
            return fitter.fit(np.bincount(rows, minlength=len(y)).astype(float), own)

        return fit_to_counts
    X = _with_indexable_rows(X)
    check_consistent_length(X, y)

    def fit_to_rows(shares: Vector) -> tuple[Any, Vector]:
        learner, rows = clone(estimator).set_params(**seeds()), rng.choice(len(y), len(y), p=shares)
        learner.fit(take_rows(X, rows), y[rows])
        return learner, next(estimates([learner], X))

    return fit_to_rows


def _with_indexable_rows(X: Table) -> Table:
    """Turn nested lists of numbers into an array. Lists that hold text stay as they are."""
    if sparse.issparse(X):
        return X if X.format == "csc" else X.tocsr()
    if not hasattr(X, "shape"):
        with suppress(ValueError):  # the rows differ in length
            return array if (array := np.asarray(X)).dtype.kind in "biuf" else X
    return X


def _seed_drawer(estimator: Any, rng: np.random.RandomState) -> Callable[[], dict[str, int]]:
    names = sorted(x for x in estimator.get_params() if x.split("__")[-1] == "random_state")
    return lambda: {name: rng.randint(2**31 - 1) for name in names}


def estimates(learners: list[Any], X: Table) -> Iterator[Vector]:
    """Yield each regressor's predictions."""
    if share_schema(learners):
        return predict_each(learners, X)
    X = _with_indexable_rows(X)
    return (np.ravel(learner.predict(X)).astype(float) for learner in learners)


def predictions(learners: list[Any], X: Table, classes: Array) -> Iterator[Indices]:
    """Yield, for each learner, the position of the class that it gives to each row."""
    if share_schema(learners):
        return predict_each(learners, X)
    return (_positions(learner, X, classes) for learner in learners)


def _positions(learner: Any, X: Table, classes: Array) -> Indices:
    return class_numbers(np.asarray(learner.predict(X)), classes, "The estimator's prediction")
