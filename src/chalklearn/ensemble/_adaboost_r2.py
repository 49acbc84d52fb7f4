"""AdaBoost for regression, which is called AdaBoost.R2 (Drucker 1997).

1. Start from the weights w_i of the samples, which are equal unless the user gives others.
2. For m = 1, ..., M:
   a. Draw N samples with the chances w, and fit a regressor G_m to them.
   b. Scale its errors to e_i = |G_m(x_i) - y_i| / max_j |G_m(x_j) - y_j|. Each sample's loss L_i is
      e_i, e_i² or 1 - exp(-e_i). Stop if the mean loss Σ w_i L_i reaches 1/2.
   c. Compute β_m = mean loss / (1 - mean loss), and the vote ln(1 / β_m).
   d. Multiply each weight by β_m^(1 - L_i), and normalise the weights.
3. Predict the median of the G_m(x), weighted by their votes.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import check_random_state

from chalklearn._core.alerts import warn
from chalklearn._core.checks import check_is_fitted, record_columns
from chalklearn._core.fitting import fitting
from chalklearn._core.parameters import keep_parameters
from chalklearn._core.sklearn_private import StrOptions
from chalklearn._core.sparse_checks import refuse_damaged
from chalklearn._core.types import Matrix, Seed, Table, Vector
from chalklearn.ensemble._adaboost_base import CONSTRAINTS, AdaBoost
from chalklearn.ensemble._learners import estimates, resampling_learner
from chalklearn.ensemble._training.targets import numbers, read_vector, weights_or_ones
from chalklearn.tree import DecisionTreeRegressor

_LOSSES: dict[str, Callable[[Vector], Vector]] = {
    "linear": lambda e: e,
    "square": np.square,
    "exponential": lambda e: -np.expm1(-e),
}
_MIN_WEIGHT = np.finfo(np.float64).eps  # so that a weight never underflows, and can rise again


def boost(
    learn: Callable[[Vector], tuple[Any, Vector]],
    y: Vector,
    weights: Vector,
    loss: Callable[[Vector], Vector],
    M: int,
    rate: float,
) -> Iterator[tuple[Any, float, float]]:
    """Run steps 1 and 2, and yield each regressor, its vote and its mean loss.

    The learning `rate` multiplies the vote and the exponent in step 2d. The last regressor has the
    vote 1 if it is perfect, and 0 if its loss has reached 1/2.
    """
    w, is_counted = weights / weights.sum(), weights > 0  # Step 1.
    for _ in range(M):
        w = np.maximum(w, _MIN_WEIGHT * is_counted)
        G, predicted = learn(w)  # Step 2a.
        errors = abs(predicted - y) * is_counted
        L = loss(errors / (errors.max() or 1))  # Step 2b.
        mean_loss = float((w * L).sum())
        if not 0 < mean_loss < 0.5:
            yield G, float(mean_loss == 0), mean_loss
            return
        beta = mean_loss / (1 - mean_loss)  # Step 2c.
        yield G, rate * math.log(1 / beta), mean_loss
        w = w * beta ** (rate * (1 - L))  # Step 2d.
        w /= w.sum()


def weighted_medians(predictions: Matrix, votes: Vector) -> Vector:
    """Step 3: for each row, the least prediction with half of the votes at or below it."""
    order = predictions.argsort(axis=1)
    below, rows = votes[order].cumsum(axis=1), np.arange(len(order))
    return np.asarray(predictions[rows, order[rows, (below >= below[:, -1:] / 2).argmax(axis=1)]])


class AdaBoostRegressor(RegressorMixin, AdaBoost):  # type: ignore[misc]
    """AdaBoost.R2: a weighted median of regressors, each stressing earlier errors.

    X is passed to the weak learner unchanged, so it may be anything that the learner accepts.

    Parameters
    ----------
    estimator : regressor or None, default=None
        The weak learner; None is a tree of depth 3. Our trees sort X once for all rounds.
    n_estimators : int, default=50
        The most rounds.
    learning_rate : float, default=1
        A factor on each learner's vote, and on the change in the weights.
    loss : "linear", "square" or "exponential", default="linear"
        How a row's error, as a share of the largest, becomes its loss.
    random_state : int, RandomState or None, default=None
        The source of each round's draw, and of a separate seed for each learner.

    Attributes
    ----------
    estimators_, estimator_ : list of regressors, and a regressor
        The fitted learners, and the one that they are copies of.
    estimator_weights_, estimator_errors_ : arrays of shape (n_estimators,)
        Each learner's vote and mean loss; 0 and 1 for the rounds that were not run.
    stop_reason_ : "n_estimators", "perfect" or "useless"
        Whether every round ran, or a learner made no error, or one's mean loss reached 1/2.
    feature_importances_ : array of shape (n_features,)
        The mean of the learners', weighted by their votes.
    n_features_in_, feature_names_in_ : int, and array of str
        The number of columns, and their names if X had them.

    Examples
    --------
    >>> from chalklearn.ensemble import AdaBoostRegressor
    >>> X, y = [[x] for x in range(40)], [x // 10 for x in range(40)]
    >>> AdaBoostRegressor(random_state=0).fit(X, y).predict([[4], [25]]).tolist()
    [0.0, 2.0]

    References
    ----------
    Drucker, H. (1997). Improving regressors using boosting techniques. *Proceedings of the
    Fourteenth International Conference on Machine Learning*, 107-115.
    """

    _parameter_constraints = CONSTRAINTS | {"loss": [StrOptions(set(_LOSSES))]}

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        loss: str = "linear",
        random_state: Seed = None,
    ) -> None:
        keep_parameters(self, locals())

    def fit(self, X: Table, y: Table, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the learners, starting from `sample_weight` or from equal weights."""
        with fitting(self) as attempt:
            attempt.start_afresh()
            refuse_damaged(X)
            y, self.estimator_ = numbers(read_vector(y)), self._learner()
            weights = weights_or_ones(sample_weight, len(y))
            rng = check_random_state(self.random_state)
            learn = resampling_learner(self.estimator_, X, y, weights, rng)
            loss = _LOSSES[self.loss]
            self._store(list(boost(learn, y, weights, loss, self.n_estimators, self.learning_rate)))
            record_columns(self, X, reset=True)
        return self

    def predict(self, X: Table) -> Vector:
        """Return the weighted median of the learners' predictions."""
        return weighted_medians(self._predictions(X), self._alphas())

    def staged_predict(self, X: Table) -> Iterator[Vector]:
        """Yield `predict` as it stands after each round."""
        each, votes = self._predictions(X), self._alphas()
        return (weighted_medians(each[:, :m], votes[:m]) for m in range(1, len(votes) + 1))

    def staged_score(
        self, X: Table, y: Table, sample_weight: ArrayLike | None = None
    ) -> Iterator[float]:
        """Yield R² after each round."""
        return (r2_score(y, x, sample_weight=sample_weight) for x in self.staged_predict(X))

    def _learner(self) -> Any:
        return DecisionTreeRegressor(max_depth=3) if self.estimator is None else self.estimator

    def _predictions(self, X: Table) -> Matrix:
        check_is_fitted(self, "estimators_")
        refuse_damaged(X)
        return np.column_stack(list(estimates(self.estimators_, X)))

    def _store(self, rounds: list[tuple[Any, float, float]]) -> None:
        last, _, loss = rounds[-1]
        self.stop_reason_ = "perfect" if loss == 0 else "useless" if loss >= 0.5 else "n_estimators"
        if loss >= 0.5 and len(rounds) == 1:
            warn(
                "The first learner's mean loss is 1/2 or more, so boosting stops with it alone. "
                "Use a stronger estimator, or loss='exponential'."
            )
        kept = rounds if loss < 0.5 else rounds[:-1] or [(last, 1.0, loss)]
        self.estimators_, votes, losses = map(list, zip(*kept, strict=True))
        self._store_votes(votes, losses)
