"""DecisionTreeRegressor: CART for numbers."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import kl_div
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_array

from chalklearn._core.docstrings import with_sections
from chalklearn._core.parameters import keep_parameters
from chalklearn._core.sklearn_private import StrOptions
from chalklearn._core.types import Array, Indices, Matrix, Seed, Table, Vector
from chalklearn.tree._base import ATTRIBUTES
from chalklearn.tree._cart import PARAMETERS, BaseCart
from chalklearn.tree._impurity import ABSOLUTE_ERROR, POISSON, SQUARED_ERROR
from chalklearn.tree._nodes import Structure
from chalklearn.tree._supplies import Problem

_LEAST_COST = 1e-290


@with_sections(parameters=PARAMETERS, attributes=ATTRIBUTES)
class DecisionTreeRegressor(RegressorMixin, BaseCart):  # type: ignore[misc]
    """A regression tree of two-way tests: a threshold on a number, or a subset of categories.

    Missing values go to whichever side lowers the impurity more.

    Parameters
    ----------
    criterion : "squared_error", "absolute_error" or "poisson", default="squared_error"
        The impurity. A leaf predicts its median under the second, and otherwise its mean.
        "friedman_mse" is another name for the first.
    {parameters}

    Attributes
    ----------
    {attributes}
    max_features_ : int
        How many columns each node draws.

    Examples
    --------
    >>> from chalklearn.tree import DecisionTreeRegressor
    >>> model = DecisionTreeRegressor(max_depth=1).fit([[1], [2], [3], [4]], [5, 6, 9, 11])
    >>> model.predict([[2.4], [2.6]]).tolist()
    [5.5, 10.0]
    """

    _criteria: ClassVar = {
        "squared_error": SQUARED_ERROR,
        "friedman_mse": SQUARED_ERROR,
        "absolute_error": ABSOLUTE_ERROR,
        "poisson": POISSON,
    }
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **BaseCart._parameter_constraints,
        "criterion": [StrOptions(set(_criteria))],
    }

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
        X = self._encoded(X)
        values = self.tree_.predict(X)
        return values[:, 0] if self.n_outputs_ == 1 else values

    def _targets(self, y: Array) -> Matrix:
        if y.dtype.kind not in "biuf" or y.itemsize > 8:  # otherwise it is known to be finite
            y = check_array(y, dtype=np.float64, input_name="y")
        if self.criterion == "poisson" and y.min() < 0:
            raise ValueError(f"criterion='poisson' needs y >= 0, and y goes down to {y.min():g}.")
        return np.array(y.T, np.float64, order="C")

    def _grow(self, problem: Problem) -> Structure:
        if self.criterion == "poisson" and not problem.targets.any(axis=1).all():
            raise ValueError("criterion='poisson' needs a positive y in some row.")
        self._refuse_underflow(problem)
        return super()._grow(problem)

    def _refuse_underflow(self, problem: Problem) -> None:
        """Impurities that round to zero would make every test look as good as the first."""
        spread = float(np.ptp(problem.targets / 2, axis=1).max())
        size = min(spread, 1.0) ** (2 if self._criterion() == SQUARED_ERROR else 1)
        if spread and size * min(problem.weights.max(), 1.0) < _LEAST_COST:
            raise ValueError("The impurity underflows. Multiply y, or the weights, by a constant.")

    def _losses(self, values: Array, nodes: Indices, targets: Matrix) -> Vector:
        y, predicted = targets.T, values[nodes, :, 0]
        if self.criterion == "poisson":
            return np.asarray(kl_div(y, predicted).sum(axis=1))
        power = 1 if self.criterion == "absolute_error" else 2
        return np.asarray((abs(y - predicted) ** power).sum(axis=1))
