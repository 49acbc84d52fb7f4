"""The two CART estimators. They share `fit`, which is in `_base`, and the algorithm in `_cart`."""

from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import kl_div
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_array

from chalklearn._core import parameters as allowed
from chalklearn._core.docstrings import with_sections
from chalklearn._core.parameters import keep_parameters
from chalklearn._core.sklearn_private import Interval, RealNotInt, StrOptions
from chalklearn._core.types import Array, Indices, Matrix, Seed, Table, Vector
from chalklearn.tree._base import ATTRIBUTES, CATEGORICAL_FEATURES, CONSTRAINTS, HeldOut
from chalklearn.tree._cart import BaseCart
from chalklearn.tree._classifier import SECTIONS, WEIGHTING, TreeClassifier
from chalklearn.tree._fitted.tree import Tree
from chalklearn.tree._impurity import ABSOLUTE_ERROR, ENTROPY, GINI, POISSON, SQUARED_ERROR
from chalklearn.tree._splitters.problem import Problem

_MIN_COST = 1e-290
_FROM_TWO = Interval(Integral, 2, None, closed="left")
_SHARE = Interval(RealNotInt, 0, 1, closed="right")
SIZE_CONSTRAINTS = CONSTRAINTS | {  # which the ensembles share
    "min_samples_split": [_FROM_TWO, _SHARE],
    "min_samples_leaf": [allowed.COUNT, Interval(RealNotInt, 0, 1, closed="neither")],
    "min_weight_fraction_leaf": [Interval(Real, 0, 0.5, closed="both")],
    "max_features": [allowed.COUNT, _SHARE, StrOptions({"sqrt", "log2"}), None],
    "random_state": ["random_state"],
    "max_leaf_nodes": [_FROM_TWO, None],
    "min_impurity_decrease": [allowed.NOT_NEGATIVE],
    "ccp_alpha": [allowed.NOT_NEGATIVE],
}
_CONSTRAINTS = SIZE_CONSTRAINTS | {
    "splitter": [StrOptions({"best", "random"})],
    "monotonic_cst": ["array-like", None],
}
SIZE_PARAMETERS = """\
min_samples_split, min_samples_leaf : int or float, default=2 and 1
        The fewest rows that a node needs to be split, and that a leaf may have. A float is a share.
    min_weight_fraction_leaf : float, default=0
        The least share of the weight that a leaf may have.
    max_leaf_nodes : int or None, default=None
        Split the leaf with the most gain first, until there are this many.
    min_impurity_decrease : float, default=0
        The least fall in impurity, times the node's share of the weight, that justifies a split.
    ccp_alpha : float, default=0
        The penalty for each leaf in cost-complexity pruning."""
_PARAMETERS = f"""\
splitter : "best" or "random", default="best"
        Whether each column offers its best test, or one that is drawn at random.
    max_depth : int or None, default=None
        The most tests on a path.
    {SIZE_PARAMETERS}
    max_features : int, float, "sqrt", "log2" or None, default=None
        How many columns each node draws, from those that vary in it. None takes all.
    random_state : int, RandomState or None, default=None
        The seed of those draws and of the random splitter. With either, it also breaks ties between
        columns. Otherwise a tie goes to the column that gained most at the root, or to the first.
    monotonic_cst : array of 1, 0 and -1, or None, default=None
        Whether the prediction must rise with each column, is free, or must fall.
    {CATEGORICAL_FEATURES}"""


@with_sections(parameters=_PARAMETERS, **SECTIONS)
class DecisionTreeClassifier(TreeClassifier, BaseCart):
    """A CART classification tree.

    Each node tests a number against a threshold, or a category against a subset.
    Missing values go to whichever side lowers the impurity more.

    Parameters
    ----------
    criterion : "gini", "entropy" or "log_loss", default="gini"
        The impurity. The last two are the same.
    {parameters}
    {weight}

    Attributes
    ----------
    {attributes}
    max_features_ : int
        How many columns each node draws.
    expected_value_ : float or array
        The mean prediction over the training rows, which `shap_values` are measured from.

    Examples
    --------
    >>> from chalklearn.tree import DecisionTreeClassifier
    >>> X = [["ash"], ["elm"], ["fir"], ["oak"], ["yew"]]
    >>> model = DecisionTreeClassifier().fit(X, ["leaf", "leaf", "needle", "leaf", "needle"])
    >>> model.rules().rule.tolist()
    ['x0 in {fir, yew}', 'x0 not in {fir, yew}']

    References
    ----------
    Breiman, L., Friedman, J., Olshen, R. and Stone, C. (1984). *Classification and Regression
    Trees*. Wadsworth.

    Li Hang. *Statistical Learning Methods*, algorithms 5.6 (generation) and 5.7 (pruning).
    """

    _criteria: ClassVar = {"gini": GINI, "entropy": ENTROPY, "log_loss": ENTROPY}
    _parameter_constraints = _CONSTRAINTS | WEIGHTING | {"criterion": [StrOptions(set(_criteria))]}

    def __init__(
        self,
        *,
        criterion: str = "gini",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Seed = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        monotonic_cst: ArrayLike | None = None,
        categorical_features: Any = None,
    ) -> None:
        keep_parameters(self, locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


@with_sections(parameters=_PARAMETERS, attributes=ATTRIBUTES)
class DecisionTreeRegressor(RegressorMixin, BaseCart):  # type: ignore[misc]
    """A CART regression tree.

    Each node tests a number against a threshold, or a category against a subset.
    Missing values go to whichever side lowers the impurity more.

    Parameters
    ----------
    criterion : "squared_error", "absolute_error" or "poisson", default="squared_error"
        The impurity. A leaf predicts its median with "absolute_error", and otherwise its mean.
        "friedman_mse" is another name for "squared_error".
    {parameters}

    Attributes
    ----------
    {attributes}
    max_features_ : int
        How many columns each node draws.
    expected_value_ : float or array
        The mean prediction over the training rows, which `shap_values` are measured from.

    Examples
    --------
    >>> from chalklearn.tree import DecisionTreeRegressor
    >>> model = DecisionTreeRegressor(max_depth=1).fit([[1], [2], [3], [4]], [5, 6, 9, 11])
    >>> model.predict([[2.4], [2.6]]).tolist()
    [5.5, 10.0]

    References
    ----------
    Breiman, L., Friedman, J., Olshen, R. and Stone, C. (1984). *Classification and Regression
    Trees*. Wadsworth.

    Li Hang. *Statistical Learning Methods*, algorithms 5.5 (generation) and 5.7 (pruning).
    """

    _criteria: ClassVar = {
        "squared_error": SQUARED_ERROR,
        "friedman_mse": SQUARED_ERROR,
        "absolute_error": ABSOLUTE_ERROR,
        "poisson": POISSON,
    }
    _parameter_constraints = _CONSTRAINTS | {"criterion": [StrOptions(set(_criteria))]}

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Seed = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        monotonic_cst: ArrayLike | None = None,
        categorical_features: Any = None,
    ) -> None:
        keep_parameters(self, locals())

    def predict(self, X: Table, check_input: bool = True) -> Array:
        """Return the value of each row's leaf; a column for each output, if there are several."""
        values = self._values(self._encoded(X))
        return values[:, 0] if self.n_outputs_ == 1 else values

    def _targets(self, y: Array) -> Matrix:
        if y.dtype.kind not in "biuf" or y.itemsize > 8:  # otherwise it is known to be finite
            y = check_array(y, dtype=np.float64, input_name="y")
        if self.criterion == "poisson" and y.min() < 0:
            raise ValueError(f"criterion='poisson' needs y >= 0, and y goes down to {y.min():g}.")
        return np.array(y.T, np.float64, order="C")

    def _learn(self, problem: Problem, held_out: HeldOut | None) -> Tree:
        if self.criterion == "poisson" and not problem.targets.any(axis=1).all():
            raise ValueError("criterion='poisson' needs a positive y in some row.")
        self._refuse_underflow(problem)
        return super()._learn(problem, held_out)

    def _refuse_underflow(self, problem: Problem) -> None:
        """Impurities that round to zero would make every test look as good as the first."""
        spread = float(np.ptp(problem.targets / 2, axis=1).max())
        size = min(spread, 1.0) ** (2 if self._criterion() == SQUARED_ERROR else 1)
        if spread and size * min(problem.weights.max(), 1.0) < _MIN_COST:
            raise ValueError("The impurity underflows. Multiply y, or the weights, by a constant.")

    def _losses(self, values: Array, nodes: Indices, targets: Matrix) -> Vector:
        y, predicted = targets.T, values[nodes, :, 0]
        if self.criterion == "poisson":
            return np.asarray(kl_div(y, predicted).sum(axis=1))
        power = 1 if self.criterion == "absolute_error" else 2
        return np.asarray((abs(y - predicted) ** power).sum(axis=1))
