"""The four forests. They differ in their targets, and in how a node chooses its threshold."""

from typing import Any

from numpy.typing import ArrayLike

from chalklearn._core.docstrings import with_sections
from chalklearn._core.parameters import keep_parameters
from chalklearn._core.types import Seed
from chalklearn.ensemble._fitted.model import ATTRIBUTES
from chalklearn.ensemble._forest_targets import ForestClassifier, ForestRegressor
from chalklearn.tree._support.ensembles import CATEGORICAL_FEATURES, SIZE_PARAMETERS

_PARAMETERS = f"""\
n_estimators : int, default=100
        The number of trees. More never overfit, but take longer.
    max_depth : int or None, default=None
        The most tests on a path.
    {SIZE_PARAMETERS}
    max_samples : int, float or None, default=None
        How many rows a bootstrap sample has. A float is a share of the total weight, and None is
        the number of rows.
    oob_score : bool or function, default=False
        Whether to predict each training row from the trees that did not see it, and score that.
        A function takes y and those predictions.
    monotonic_cst : array of 1, 0 and -1, or None, default=None
        Whether the prediction must rise with each column, is free, or must fall.
    {CATEGORICAL_FEATURES}
    warm_start : bool, default=False
        Whether `fit` keeps the trees that it has, and adds more until there are `n_estimators`.
    random_state : int, RandomState or None, default=None
        The source of a separate seed for each tree.
    verbose : int, default=0
        Whether to show progress."""
_ATTRIBUTES = f"""\
estimators_, estimator_ : list of decision trees, and a decision tree
        The fitted trees, and an unfitted one with their settings.
    estimators_samples_ : list of arrays
        The rows that each tree drew.
    feature_importances_ : array of shape (n_features,)
        Each column's share of the fall in impurity. It favours columns of many values, and
        `held_out_importances` does not.
    oob_score_ : float
        The score of the out-of-bag predictions, over the rows that have one.
    n_outputs_ : int
        The number of columns of y.
    {ATTRIBUTES}"""
_OF_CLASSIFIERS = {
    "parameters": f"""\
criterion : "gini", "entropy" or "log_loss", default="gini"
        The impurity. The last two are the same.
    max_features : int, float, "sqrt", "log2" or None, default="sqrt"
        How many columns each node draws. It draws more if none of them varies.
    class_weight : dict, list of dicts, "balanced", "balanced_subsample" or None, default=None
        A factor on the weight of each class's rows. The last balances each tree's own sample.
    {_PARAMETERS}""",
    "attributes": f"""\
classes_, n_classes_ : array of shape (n_classes,), and int
        The labels and their number; one of each for every output, if there are several.
    oob_decision_function_ : array of shape (n_samples, n_classes)
        The out-of-bag probabilities, or NaN for a row that every tree saw.
    {_ATTRIBUTES}""",
}
_OF_REGRESSORS = {
    "parameters": f"""\
criterion : "squared_error", "absolute_error" or "poisson", default="squared_error"
        The impurity. "friedman_mse" is another name for "squared_error".
    max_features : int, float, "sqrt", "log2" or None, default=1.0
        How many columns each node draws. It draws more if none of them varies.
    {_PARAMETERS}""",
    "attributes": f"""\
oob_prediction_ : array of shape (n_samples,)
        The out-of-bag predictions, or NaN for a row that every tree saw.
    {_ATTRIBUTES}""",
}


@with_sections(**_OF_CLASSIFIERS)
class RandomForestClassifier(ForestClassifier):
    """A random forest: the mean class shares of CART trees, each grown on a bootstrap sample.

    Each node takes the best split among a few columns that it draws at random.

    Parameters
    ----------
    {parameters}
    bootstrap : bool, default=True
        Whether each tree draws its own sample of the rows, or takes them all.
    {n_jobs}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from chalklearn.ensemble import RandomForestClassifier
    >>> X, y = [[x, "ab"[x % 2]] for x in range(40)], ["low"] * 20 + ["high"] * 20
    >>> RandomForestClassifier(random_state=0).fit(X, y).predict([[3, "a"], [36, "b"]]).tolist()
    ['low', 'high']

    References
    ----------
    Breiman, L. (2001). Random forests. *Machine Learning* 45(1), 5-32.
    """

    _splitter = "best"

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: Any = False,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: int = 0,
        warm_start: bool = False,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: ArrayLike | None = None,
        categorical_features: Any = None,
    ) -> None:
        keep_parameters(self, locals())


@with_sections(**_OF_REGRESSORS)
class RandomForestRegressor(ForestRegressor):
    """A random forest: the mean of CART trees, each grown on a bootstrap sample.

    Each node takes the best split among a few columns that it draws at random.

    Parameters
    ----------
    {parameters}
    bootstrap : bool, default=True
        Whether each tree draws its own sample of the rows, or takes them all.
    {n_jobs}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from chalklearn.ensemble import RandomForestRegressor
    >>> X, y = [[x] for x in range(40)], [0] * 20 + [10] * 20
    >>> RandomForestRegressor(random_state=0).fit(X, y).predict([[3], [36]]).tolist()
    [0.0, 10.0]

    References
    ----------
    Breiman, L. (2001). Random forests. *Machine Learning* 45(1), 5-32.
    """

    _splitter = "best"

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: Any = False,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: int = 0,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: ArrayLike | None = None,
        categorical_features: Any = None,
    ) -> None:
        keep_parameters(self, locals())


@with_sections(**_OF_CLASSIFIERS)
class ExtraTreesClassifier(ForestClassifier):
    """Extremely randomised trees: the mean class shares of trees whose thresholds are random.

    Each column that a node draws offers one random split, and the node takes the best of those.

    Parameters
    ----------
    {parameters}
    bootstrap : bool, default=False
        Whether each tree draws its own sample of the rows, or takes them all.
    {n_jobs}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from chalklearn.ensemble import ExtraTreesClassifier
    >>> X, y = [[x, "ab"[x % 2]] for x in range(40)], ["low"] * 20 + ["high"] * 20
    >>> ExtraTreesClassifier(random_state=0).fit(X, y).predict([[3, "a"], [36, "b"]]).tolist()
    ['low', 'high']

    References
    ----------
    Geurts, P., Ernst, D. and Wehenkel, L. (2006). Extremely randomized trees. *Machine Learning*
    63(1), 3-42.
    """

    _splitter = "random"

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = False,
        oob_score: Any = False,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: int = 0,
        warm_start: bool = False,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: ArrayLike | None = None,
        categorical_features: Any = None,
    ) -> None:
        keep_parameters(self, locals())


@with_sections(**_OF_REGRESSORS)
class ExtraTreesRegressor(ForestRegressor):
    """Extremely randomised trees: the mean of trees whose thresholds are random.

    Each column that a node draws offers one random split, and the node takes the best of those.

    Parameters
    ----------
    {parameters}
    bootstrap : bool, default=False
        Whether each tree draws its own sample of the rows, or takes them all.
    {n_jobs}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from chalklearn.ensemble import ExtraTreesRegressor
    >>> X, y = [[x] for x in range(40)], [0] * 20 + [10] * 20
    >>> ExtraTreesRegressor(random_state=0).fit(X, y).predict([[3], [36]]).tolist()
    [0.0, 10.0]

    References
    ----------
    Geurts, P., Ernst, D. and Wehenkel, L. (2006). Extremely randomized trees. *Machine Learning*
    63(1), 3-42.
    """

    _splitter = "random"

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = False,
        oob_score: Any = False,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: int = 0,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: ArrayLike | None = None,
        categorical_features: Any = None,
    ) -> None:
        keep_parameters(self, locals())
