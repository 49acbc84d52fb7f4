"""A boosted model: the score f(x) = f_0 + ν Σ_m T_m(x), and the prediction that its link gives."""

import math
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, log_expit
from sklearn.base import ClassifierMixin, RegressorMixin

from chalklearn._core.fitting import attempting
from chalklearn._core.labels import class_numbers
from chalklearn._core.types import Array, Indices, Matrix, Table, Vector
from chalklearn._numerics.scores import log_probabilities, probabilities
from chalklearn.ensemble._fitted.model import SupervisedEnsemble
from chalklearn.ensemble._losses import Binomial, Loss, Multinomial, weighted_quantile
from chalklearn.ensemble._training.targets import (
    numbers,
    read_vector,
    same_classes,
    weights_or_ones,
)
from chalklearn.tree._support.ensembles import add_leaf_values, sorted_labels

_UNITS = {
    "identity": "prediction",
    "log": "log of the prediction",
    "logit": "log-odds",
    "half logit": "half log-odds",
    "softmax": "score",
}
_TO_LOG_ODDS = {"logit": np.array([[-1.0, 1.0]]), "half logit": np.array([[-2.0, 2.0]])}


class Boosted(SupervisedEnsemble):
    """A subclass reads the targets, and names the loss."""

    _constant: Vector  # f_0
    _link: str

    def _baseline(self) -> Vector:
        return self._constant

    def _unit_of_scores(self) -> str:
        return _UNITS[self._link]

    def _first_scores(self, X: Table, n_rows: int) -> Matrix:
        scores = np.empty((n_rows, len(self._constant)))
        scores[:] = self._constant
        return scores

    def _scores(self, X: Table) -> Matrix:
        """Return f[row, score]."""
        encoded = self._encoded(X)
        f = self._first_scores(X, encoded.shape[0])
        add_leaf_values(self._packed(), encoded, self._scale(), f, None)
        return f

    def _staged_scores(self, X: Table) -> Iterator[Matrix]:
        encoded, trees = self._encoded(X), self._packed()
        if isinstance(encoded, np.ndarray):  # once, and not in every round
            encoded = np.ascontiguousarray(encoded, float)
        f = self._first_scores(X, encoded.shape[0])
        for m in range(0, trees.n_trees, f.shape[1]):
            add_leaf_values(trees, encoded, self._scale(), f, None, slice(m, m + f.shape[1]))
            yield f.copy()

    def _check_link(self, loss: Loss, is_warm: bool) -> None:
        if is_warm and loss.link != self._link:
            raise ValueError(
                f"A warm start cannot change to loss={self.loss!r}, whose scores have another "
                "scale. Set warm_start=False."
            )
        self._link, self.n_trees_per_iteration_ = loss.link, loss.n_scores

    def _learn_targets(self, y: Array, is_warm: bool) -> Vector:
        """Return numbers, or the positions of classes."""
        raise NotImplementedError

    def _read_targets(self, y: Array, name: str) -> Vector:
        """Return held-out targets in that form."""
        raise NotImplementedError

    def _loss(self) -> Loss:
        raise NotImplementedError

    def _classes_of_outputs(self) -> Indices:
        return np.ones(1, np.int64)


class BoostedRegressor(RegressorMixin, Boosted):  # type: ignore[misc]
    _quantile: float | None  # that the loss estimates

    def predict(self, X: Table) -> Vector:
        """Return the mean, median or quantile of y that the loss estimates."""
        return self._predictions(self._scores(X))

    def staged_predict(self, X: Table) -> Iterator[Vector]:
        """Yield `predict` as it stands after each round."""
        return map(self._predictions, self._staged_scores(X))

    def calibrate(self, X: Table, y: Table, sample_weight: ArrayLike | None = None) -> Self:
        """Shift a model of a quantile, in place, so that it has that share of new rows below it.

        Boosted quantiles follow their training rows, so an interval between two of them is too
        narrow. X and y must be rows that training did not see. This is split conformal prediction.
        """
        with attempting(self):
            predictions = self.predict(X)
            if (q := self._quantile) is None:
                raise ValueError("calibrate needs a model that was fitted with loss='quantile'.")
            w = weights_or_ones(sample_weight, len(predictions))
            residuals = (numbers(read_vector(y, len(w))) - predictions)[w > 0]
            n, sign, share = len(residuals), 1 if q >= 0.5 else -1, max(q, 1 - q)
            if (rank := math.ceil(share * (n + 1) * (1 - 1e-12))) > n:
                raise ValueError(
                    f"{n:,} rows are too few to calibrate the quantile {q}. Give more."
                )
            shift = sign * weighted_quantile(sign * residuals, w[w > 0], rank / n, False)
            self._constant = self._constant + shift
        return self

    def _predictions(self, f: Matrix) -> Vector:
        return np.exp(f[:, 0]) if self._link == "log" else f[:, 0]

    def _learn_targets(self, y: Array, is_warm: bool) -> Vector:
        self._quantile = float(self._loss().q) if self.loss == "quantile" else None  # type: ignore[attr-defined]
        return self._read_targets(y, "y")

    def _read_targets(self, y: Array, name: str) -> Vector:
        y = numbers(y)
        if self.loss == "poisson" and (y.min() < 0 or (name == "y" and not y.any())):
            raise ValueError(f"loss='poisson' needs {name} >= 0, and positive in some row.")
        if self.loss == "gamma" and y.min() <= 0:
            raise ValueError(f"loss='gamma' needs {name} > 0, and it goes down to {y.min():g}.")
        if abs(y).max() > 1e150:
            raise ValueError(f"{name} is too large to square in float64. Divide it by a constant.")
        return y


class BoostedClassifier(ClassifierMixin, Boosted):  # type: ignore[misc]
    def predict(self, X: Table) -> Array:
        """Return the likeliest class."""
        return self._winners(self._scores(X))

    def predict_proba(self, X: Table) -> Matrix:
        """Return each class's probability."""
        return self._probabilities(self._scores(X))

    def predict_log_proba(self, X: Table) -> Matrix:
        """Return the log-probabilities, which stay finite where the probabilities round to zero."""
        f = self._scores(X)
        return log_probabilities(f) if self._link == "softmax" else log_expit(self._log_odds(f))

    def decision_function(self, X: Table) -> Array:
        """Return each class's score, or with two classes, the one score of the second."""
        return np.asarray(self._shaped(self._scores(X)))

    def staged_predict(self, X: Table) -> Iterator[Array]:
        """Yield `predict` as it stands after each round."""
        return map(self._winners, self._staged_scores(X))

    def staged_predict_proba(self, X: Table) -> Iterator[Matrix]:
        """Yield `predict_proba` as it stands after each round."""
        return map(self._probabilities, self._staged_scores(X))

    def staged_decision_function(self, X: Table) -> Iterator[Array]:
        """Yield `decision_function` as it stands after each round."""
        return map(self._shaped, self._staged_scores(X))

    def _winners(self, f: Matrix) -> Array:
        positions = f.argmax(axis=1) if self._link == "softmax" else (f[:, 0] > 0).astype(np.int64)
        return np.asarray(np.take(self.classes_, positions))

    def _probabilities(self, f: Matrix) -> Matrix:
        return probabilities(f) if self._link == "softmax" else expit(self._log_odds(f))

    def _log_odds(self, f: Matrix) -> Matrix:
        return np.asarray(f * _TO_LOG_ODDS[self._link])

    def _learn_targets(self, y: Array, is_warm: bool) -> Vector:
        positions, classes = sorted_labels(y)
        if is_warm:
            same_classes([classes], [self.classes_])
        self.classes_: Any = classes
        return positions.astype(np.float64)

    def _read_targets(self, y: Array, name: str) -> Vector:
        return class_numbers(y, self.classes_, name).astype(np.float64)

    def _loss(self) -> Loss:
        return Binomial() if len(self.classes_) == 2 else Multinomial(len(self.classes_))

    def _classes_of_outputs(self) -> Indices:
        return np.array([len(self.classes_)])
