"""Judging a network on held-out rows after each epoch."""

import math
from inspect import signature
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from sklearn.metrics import check_scoring
from sklearn.utils import indexable

from chalklearn._core.alerts import warn
from chalklearn._core.checks import check_table_and_target, check_weights
from chalklearn._core.sklearn_private import take_rows
from chalklearn._core.types import Table
from chalklearn.neural_network._dataset import Dataset, hold_out
from chalklearn.neural_network._divergence import check_finite
from chalklearn.neural_network._prediction import evaluate

if TYPE_CHECKING:
    from chalklearn.neural_network._mlp import BaseMLP


class Given(NamedTuple):
    """Rows as the user gave them."""

    X: Table
    y: Any
    weights: Any


def validation_for(
    model: "BaseMLP", data: Dataset, given: Given, held_out: Given, rng: np.random.RandomState
) -> tuple[Dataset, "Validator | None"]:
    """Return the weighted rows to train on, and the judge of any rows to validate on."""
    has_scorer = model.scoring not in (None, "loss")
    training = model._weigh(data, data)
    if held_out.X is not None:
        validation = model._weigh(_checked(model, held_out), data)
    elif model.early_stopping and model.solver != "lbfgs":
        rng = model._state.generator_for_split(rng)
        training, validation = hold_out(
            training, model.validation_fraction, model._strata(data), rng
        )
        if has_scorer:
            X, y = (take_rows(table, validation.rows) for table in indexable(given.X, given.y))
            held_out = Given(X, y, None)
    else:
        return training, None
    return training, Validator(model, validation, held_out if has_scorer else None)


def _checked(model: "BaseMLP", given: Given) -> Dataset:
    try:
        X, y = check_table_and_target(
            model, given.X, given.y, reset=False, dtype=model._parameters.dtype
        )
    except ValueError as error:
        raise ValueError(f"X_val and y_val cannot be used. {error}") from error
    Y = model._encode(y.ravel() if y.shape[1:] == (1,) else y, X.dtype, "y_val")
    weights = check_weights(given.weights, len(y), "sample_weight_val")
    return Dataset(X, Y, weights, np.arange(len(y)))


class Validator:
    """Records the validation loss and score of a model as it stands, each time it is called.

    A scorer sees `given`: the same rows in the user's own containers, column names included.
    """

    def __init__(self, model: "BaseMLP", data: Dataset, given: Given | None) -> None:
        if not data.total_weight() > 0:
            raise ValueError("The validation rows' weights are all zero. Give some a positive one.")
        self.model, self.data, self.given = model, data, given
        self.scorer = None if given is None else check_scoring(model, model.scoring)
        self.targets = data.Y[data.rows]
        self.weights = None if data.weights is None else data.weights[data.rows]
        self.weighting = _weighting(self.scorer, self.weights)
        self.losses = model.validation_loss_curve_ = model.validation_loss_curve_ or []
        self.scores = model.validation_scores_ = model.validation_scores_ or []
        self.best = -math.inf

    def __call__(self) -> tuple[float, float]:
        model = self.model
        loss, predictions = evaluate(
            model._network(), self.data, model.out_activation_, model._decide, model.n_jobs
        )
        check_finite(model, loss)
        loss = model._as_reported(loss)
        score = float(self._score(loss, predictions))
        if math.isnan(score):
            raise ValueError(
                f"The validation score is NaN on {len(self.targets)} rows. "
                "Validate on more rows, or choose another scoring."
            )
        self.losses.append(loss)
        self.scores.append(score)
        self.best = model.best_validation_score_ = max(self.best, score)
        return loss, score

    def _score(self, loss: float, predictions: Any) -> Any:
        if self.scorer is not None and self.given is not None:
            return self.scorer(self.model, self.given.X, self.given.y, **self.weighting)
        if self.model.scoring == "loss":
            return -loss
        return self.model._default_score(self.targets, predictions, self.weights)


def _weighting(scorer: Any, weights: Any) -> dict[str, Any]:
    """Return the argument that hands a scorer the rows' weights, if it takes them."""
    if scorer is None or weights is None:
        return {}
    if not {"sample_weight", "kwargs"} & signature(scorer).parameters.keys():
        warn("scoring takes no sample_weight, so the validation score is unweighted.")
        return {}
    return {"sample_weight": weights}
