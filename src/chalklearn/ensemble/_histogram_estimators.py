"""The two estimators of histogram boosting. The algorithm is in `_histogram_boosting`."""

from typing import Any

import numpy as np

from chalklearn._core import parameters as allowed
from chalklearn._core.docstrings import with_sections
from chalklearn._core.labels import class_weights
from chalklearn._core.parameters import keep_parameters
from chalklearn._core.sklearn_private import StrOptions
from chalklearn._core.types import Array, Seed, Vector
from chalklearn.ensemble._fitted.boosted import BoostedClassifier, BoostedRegressor
from chalklearn.ensemble._fitted.model import ATTRIBUTES
from chalklearn.ensemble._histogram_base import CONSTRAINTS, HistogramBoosting
from chalklearn.ensemble._losses import AbsoluteError, Gamma, Loss, Poisson, Quantile, SquaredError
from chalklearn.ensemble._training.early_stopping import HISTOGRAM_TOL

_SECTIONS = {
    "parameters": """\
learning_rate : float, default=0.1
        The factor on each tree. A smaller one needs more rounds, and often predicts better.
    max_iter : int, default=100
        The most rounds.
    max_leaf_nodes, max_depth : int or None, default=31 and None
        The most leaves in a tree, and the most tests on a path.
    min_samples_leaf : int, default=20
        The fewest rows that a leaf may have.
    l2_regularization : float, default=0
        The penalty λ on the squares of the leaves' values.
    subsample : float, default=1
        Each row's chance of taking part in a round.
    max_features : float, default=1.0
        The share of the columns that each node draws.
    max_bins : int, default=255
        The most bins in a column. Missing values have one more.
    categorical_features : list of names or positions, mask, "from_dtype" or None
        The columns whose numbers are codes of categories. Text, booleans and a frame's categoricals
        are always categories, so the default, "from_dtype", gives the same model as None.
    monotonic_cst : array of 1, 0 and -1, dict by column name, or None, default=None
        Whether the prediction must rise with each column, is free, or must fall.
    interaction_cst : list of groups of positions, "pairwise", "no_interactions" or None
        The columns that may be tested on one path. Those that no group lists form one more group.
    early_stopping : "auto" or bool, default="auto"
        Whether to stop when the score stalls. "auto" does so above 10,000 rows, or with `X_val`.
    scoring : "loss", name of a scorer, function or None, default="loss"
        That score. None is the estimator's own `score`.
    validation_fraction : float, int or None, default=0.1
        The share or number of rows that are held out for it. None scores the training rows.
    n_iter_no_change : int, default=10
        For how many rounds the score must stall.
    tol : float, default=1e-7
        The least rise that counts. The default is relative to a first score within 0.01 of zero.
    warm_start : bool, default=False
        Whether `fit` keeps the trees that it has, and carries on from them.
    random_state : int, RandomState or None, default=None
        The seed of the held-out rows, and of the draws of rows and columns.
    verbose : int, default=0
        Whether to show progress.""",
    "attributes": f"""\
n_iter_, n_trees_per_iteration_ : int
        How many rounds were run, and how many trees each grew.
    do_early_stopping_ : bool
        Whether the score was watched.
    train_score_, validation_score_ : arrays of shape (n_iter_ + 1,)
        If it was, its values before the first round and after each. Otherwise they are empty.
    feature_importances_ : array of shape (n_features,)
        Each column's share of the gain. It favours columns of many values, and
        `held_out_importances` does not.
    {ATTRIBUTES}""",
    "references": """\
Chen, T. and Guestrin, C. (2016). XGBoost: a scalable tree boosting system. *Proceedings of the
    22nd ACM SIGKDD International Conference on Knowledge Discovery and Data Mining*, 785-794.

    Ke, G. and others (2017). LightGBM: a highly efficient gradient boosting decision tree.
    *Advances in Neural Information Processing Systems* 30.""",
}


@with_sections(**_SECTIONS)
class HistGradientBoostingClassifier(BoostedClassifier, HistogramBoosting):
    """Gradient boosting of trees that split between the bins of each column.

    It is usually the most accurate model for a table, and it takes the table raw.

    Parameters
    ----------
    loss : "log_loss", default="log_loss"
        The binomial loss for two classes, and the multinomial for more.
    class_weight : dict, "balanced" or None, default=None
        A factor on the weight of each class's rows.
    {parameters}

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
        The labels.
    {attributes}

    Examples
    --------
    >>> from chalklearn.ensemble import HistGradientBoostingClassifier
    >>> X = [[x, "ab"[x % 2]] for x in range(200)]
    >>> y = [x > 120 and kind == "a" for x, kind in X]
    >>> HistGradientBoostingClassifier().fit(X, y).predict([[150, "a"], [150, "b"]]).tolist()
    [True, False]

    References
    ----------
    {references}
    """

    _parameter_constraints = CONSTRAINTS | {
        "loss": [StrOptions({"log_loss"})],
        "class_weight": [dict, StrOptions({"balanced"}), None],
    }

    def __init__(
        self,
        loss: str = "log_loss",
        *,
        learning_rate: float = 0.1,
        max_iter: int = 100,
        max_leaf_nodes: int | None = 31,
        max_depth: int | None = None,
        min_samples_leaf: int = 20,
        l2_regularization: float = 0.0,
        max_features: float = 1.0,
        max_bins: int = 255,
        categorical_features: Any = "from_dtype",
        monotonic_cst: Any = None,
        interaction_cst: Any = None,
        warm_start: bool = False,
        early_stopping: bool | str = "auto",
        scoring: Any = "loss",
        validation_fraction: float | None = 0.1,
        n_iter_no_change: int = 10,
        tol: float = HISTOGRAM_TOL,
        verbose: int = 0,
        random_state: Seed = None,
        class_weight: Any = None,
        subsample: float = 1.0,
    ) -> None:
        keep_parameters(self, locals())

    def _class_factors(self, y_trained: Vector, y: Vector) -> Any:
        if self.class_weight is None:
            return 1.0
        counts = np.bincount(y_trained.astype(np.int64), minlength=len(self.classes_))
        return class_weights(self.class_weight, self.classes_, counts)[y.astype(np.int64)]

    def _as_given(self, y: Vector) -> Array:
        return np.asarray(self.classes_[y.astype(np.int64)])


@with_sections(**_SECTIONS)
class HistGradientBoostingRegressor(BoostedRegressor, HistogramBoosting):
    """Gradient boosting of trees that split between the bins of each column.

    It is usually the most accurate model for a table, and it takes the table raw.

    Parameters
    ----------
    loss : "squared_error", "absolute_error", "poisson", "gamma" or "quantile"
        The default, "squared_error", estimates the mean of y, and "absolute_error" its median.
        "poisson" suits counts and "gamma" positive amounts, and both predict positive means.
    quantile : float or None, default=None
        The quantile that loss="quantile" estimates. See `calibrate`.
    {parameters}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from chalklearn.ensemble import HistGradientBoostingRegressor
    >>> X, y = [[x] for x in range(100)], [3] * 50 + [7] * 50
    >>> HistGradientBoostingRegressor().fit(X, y).predict([[10], [90]]).round(3).tolist()
    [3.0, 7.0]

    References
    ----------
    {references}
    """

    _parameter_constraints = CONSTRAINTS | {
        "loss": [StrOptions({"squared_error", "absolute_error", "poisson", "gamma", "quantile"})],
        "quantile": [allowed.UP_TO_ONE, None],
    }

    def __init__(
        self,
        loss: str = "squared_error",
        *,
        quantile: float | None = None,
        learning_rate: float = 0.1,
        max_iter: int = 100,
        max_leaf_nodes: int | None = 31,
        max_depth: int | None = None,
        min_samples_leaf: int = 20,
        l2_regularization: float = 0.0,
        max_features: float = 1.0,
        max_bins: int = 255,
        categorical_features: Any = "from_dtype",
        monotonic_cst: Any = None,
        interaction_cst: Any = None,
        warm_start: bool = False,
        early_stopping: bool | str = "auto",
        scoring: Any = "loss",
        validation_fraction: float | None = 0.1,
        n_iter_no_change: int = 10,
        tol: float = HISTOGRAM_TOL,
        verbose: int = 0,
        random_state: Seed = None,
        subsample: float = 1.0,
    ) -> None:
        keep_parameters(self, locals())

    def _loss(self) -> Loss:
        if self.loss == "absolute_error":
            return AbsoluteError(interpolates=True)
        if self.loss != "quantile":
            return {"squared_error": SquaredError, "poisson": Poisson, "gamma": Gamma}[self.loss]()
        if self.quantile is None or self.quantile in (0, 1):
            raise ValueError("loss='quantile' needs a quantile between 0 and 1, such as 0.9.")
        return Quantile(self.quantile, interpolates=True)
