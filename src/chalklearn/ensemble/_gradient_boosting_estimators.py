"""The two estimators of exact gradient boosting. The algorithm is in `_gradient_boosting`."""

from typing import Any

import numpy as np
from scipy.special import logit
from sklearn.dummy import DummyClassifier, DummyRegressor

from chalklearn._core import parameters as allowed
from chalklearn._core.docstrings import with_sections
from chalklearn._core.parameters import keep_parameters
from chalklearn._core.sklearn_private import HasMethods, StrOptions
from chalklearn._core.types import Array, Seed, Table, Vector
from chalklearn.ensemble._fitted.boosted import BoostedClassifier, BoostedRegressor
from chalklearn.ensemble._fitted.model import ATTRIBUTES
from chalklearn.ensemble._gradient_boosting import CONSTRAINTS, GradientBoosting
from chalklearn.ensemble._losses import (
    AbsoluteError,
    Exponential,
    Huber,
    Loss,
    Quantile,
    SquaredError,
)
from chalklearn.ensemble._training.early_stopping import EXACT_TOL
from chalklearn.tree._support.ensembles import CATEGORICAL_FEATURES, SIZE_PARAMETERS

_EPSILON = np.finfo(np.float64).eps
_SECTIONS = {
    "parameters": f"""\
learning_rate : float, default=0.1
        The factor on each tree. A smaller one needs more rounds, and often predicts better.
    n_estimators : int, default=100
        The most rounds.
    subsample : float, default=1
        The share of the rows that each round draws, without replacement.
    criterion : "deprecated", "friedman_mse" or "squared_error", default="deprecated"
        All three choose the same splits.
    max_depth : int or None, default=3
        The most tests on a path.
    {SIZE_PARAMETERS}
    max_features : int, float, "sqrt", "log2" or None, default=None
        How many columns each node draws, from those that vary in it. None takes all.
    init : estimator, "zero" or None, default=None
        What gives the first scores. None is the best constant.
    n_iter_no_change : int or None, default=None
        If given, stop when the held-out loss is no lower than in any of that many earlier rounds.
    validation_fraction : float, default=0.1
        The share of the rows that is then held out.
    tol : float, default=1e-4
        The least fall in loss that counts. The default is relative to a first loss below 0.01.
    {CATEGORICAL_FEATURES}
    warm_start : bool, default=False
        Whether `fit` keeps the trees that it has, and carries on from them.
    random_state : int, RandomState or None, default=None
        The seed of the draws of rows and columns, and of the held-out rows.
    verbose : int, default=0
        Whether to show progress.""",
    "attributes": f"""\
estimators_ : array of DecisionTreeRegressor, of shape (n_estimators_, n_trees_per_iteration_)
        The trees, with their values before the learning rate.
    n_estimators_, n_trees_per_iteration_, max_features_ : int
        How many rounds were run, how many trees each grew, and how many columns a node draws.
    init_ : estimator or "zero"
        What gives the first scores.
    train_score_ : array of shape (n_estimators_,)
        The mean loss after each round, on the rows that it drew.
    oob_scores_, oob_improvement_, oob_score_ : two such arrays, and float
        With `subsample`: that loss on the other rows, its fall in each round, and its last value.
    feature_importances_ : array of shape (n_features,)
        Each column's share of the fall in impurity. It favours columns of many values, and
        `held_out_importances` does not.
    {ATTRIBUTES}""",
    "references": """\
Friedman, J. H. (2001). Greedy function approximation: a gradient boosting machine. *The Annals of
    Statistics* 29(5), 1189-1232.

    Li Hang. *Statistical Learning Methods*, algorithms 8.3 and 8.4.""",
}


@with_sections(**_SECTIONS)
class GradientBoostingClassifier(BoostedClassifier, GradientBoosting):
    """Gradient boosting of CART trees, which try every threshold.

    Beyond some thousands of rows, `HistGradientBoostingClassifier` is quicker.

    Parameters
    ----------
    loss : "log_loss" or "exponential", default="log_loss"
        The second is AdaBoost's, and needs two classes.
    {parameters}

    Attributes
    ----------
    classes_, n_classes_ : array of shape (n_classes,), and int
        The labels and their number.
    {attributes}

    Examples
    --------
    >>> from chalklearn.ensemble import GradientBoostingClassifier
    >>> X, y = [[x] for x in range(10)], list("+++---+++-")
    >>> GradientBoostingClassifier(max_depth=1).fit(X, y).score(X, y)
    1.0

    References
    ----------
    {references}
    """

    _parameter_constraints = CONSTRAINTS | {
        "loss": [StrOptions({"log_loss", "exponential"})],
        "init": [StrOptions({"zero"}), HasMethods(["fit", "predict_proba"]), None],
    }

    def __init__(
        self,
        *,
        loss: str = "log_loss",
        learning_rate: float = 0.1,
        n_estimators: int = 100,
        subsample: float = 1.0,
        criterion: str = "deprecated",
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_depth: int | None = 3,
        min_impurity_decrease: float = 0.0,
        init: Any = None,
        random_state: Seed = None,
        max_features: float | str | None = None,
        verbose: int = 0,
        max_leaf_nodes: int | None = None,
        warm_start: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int | None = None,
        tol: float = EXACT_TOL,
        ccp_alpha: float = 0.0,
        categorical_features: Any = None,
    ) -> None:
        keep_parameters(self, locals())

    def _learn_targets(self, y: Array, is_warm: bool) -> Vector:
        positions = super()._learn_targets(y, is_warm)
        self.n_classes_ = len(self.classes_)
        return positions

    def _loss(self) -> Loss:
        if self.loss == "log_loss":
            return super()._loss()
        if self.n_classes_ > 2:
            raise ValueError(
                f"loss='exponential' needs two classes, not {self.n_classes_}. Use 'log_loss'."
            )
        return Exponential()

    def _constant_model(self) -> Any:
        priors = self._probabilities(self._constant[None])[0]
        return DummyClassifier().fit(priors[:, None], np.arange(len(priors), dtype=float), priors)

    def _scores_of_init(self, X: Table) -> Array:
        P = np.clip(np.asarray(self._init.predict_proba(X), float), _EPSILON, 1 - _EPSILON)
        if self._link == "softmax":
            return np.asarray(np.log(P) - np.log(P).mean(axis=1, keepdims=True))
        return np.asarray(logit(P[:, 1]) / (1 if self._link == "logit" else 2))


@with_sections(**_SECTIONS)
class GradientBoostingRegressor(BoostedRegressor, GradientBoosting):
    """Gradient boosting of CART trees, which try every threshold.

    Beyond some thousands of rows, `HistGradientBoostingRegressor` is quicker.

    Parameters
    ----------
    loss : "squared_error", "absolute_error", "huber" or "quantile", default="squared_error"
        The first estimates the mean of y, and the second its median. The third lies between them.
    alpha : float, default=0.9
        The quantile to estimate, or for "huber", the share of the residuals that are squared.
    {parameters}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from chalklearn.ensemble import GradientBoostingRegressor
    >>> model = GradientBoostingRegressor(n_estimators=2, learning_rate=0.5, init="zero")
    >>> [stage.tolist() for stage in model.fit([[0], [1]], [4, 8]).staged_predict([[0], [1]])]
    [[2.0, 4.0], [3.0, 6.0]]

    References
    ----------
    {references}
    """

    _parameter_constraints = CONSTRAINTS | {
        "loss": [StrOptions({"squared_error", "absolute_error", "huber", "quantile"})],
        "init": [StrOptions({"zero"}), HasMethods(["fit", "predict"]), None],
        "alpha": [allowed.BETWEEN_ZERO_AND_ONE],
    }

    def __init__(
        self,
        *,
        loss: str = "squared_error",
        learning_rate: float = 0.1,
        n_estimators: int = 100,
        subsample: float = 1.0,
        criterion: str = "deprecated",
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_depth: int | None = 3,
        min_impurity_decrease: float = 0.0,
        init: Any = None,
        random_state: Seed = None,
        max_features: float | str | None = None,
        alpha: float = 0.9,
        verbose: int = 0,
        max_leaf_nodes: int | None = None,
        warm_start: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int | None = None,
        tol: float = EXACT_TOL,
        ccp_alpha: float = 0.0,
        categorical_features: Any = None,
    ) -> None:
        keep_parameters(self, locals())

    def _loss(self) -> Loss:
        return {
            "squared_error": SquaredError(),
            "absolute_error": AbsoluteError(interpolates=False),
            "huber": Huber(self.alpha),
            "quantile": Quantile(self.alpha, interpolates=False),
        }[self.loss]

    def _best_constant(self, y: Vector, w: Vector) -> Vector:
        loss = self._loss()
        return (Quantile(loss.q, True) if isinstance(loss, Quantile) else loss).best_constant(y, w)

    def _constant_model(self) -> Any:
        return DummyRegressor().fit([[0]], self._constant)

    def _scores_of_init(self, X: Table) -> Array:
        return np.asarray(self._init.predict(X), float)
