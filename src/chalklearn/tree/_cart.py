"""What the two CART estimators share: scikit-learn's parameters, and cost-complexity pruning."""

import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin, clone
from sklearn.utils import Bunch, check_random_state

from chalklearn._core import parameters as allowed
from chalklearn._core.sklearn_private import Interval, RealNotInt, StrOptions
from chalklearn._core.types import Table, Vector
from chalklearn.tree._base import CATEGORICAL_FEATURES, BaseTree
from chalklearn.tree._grower import Grower
from chalklearn.tree._impurity import ABSOLUTE_ERROR
from chalklearn.tree._layout import in_preorder, renumbered
from chalklearn.tree._nodes import Structure
from chalklearn.tree._pruning import prune_cost_complexity, weakest_links
from chalklearn.tree._recipe import CART, Recipe, limit
from chalklearn.tree._supplies import Problem
from chalklearn.tree._tree import Tree

PARAMETERS = f"""\
splitter : "best" or "random", default="best"
        Whether each column offers its best test, or one that is drawn at random.
    max_depth : int or None, default=None
        The most tests on a path.
    min_samples_split, min_samples_leaf : int or float, default=2 and 1
        The fewest rows that a node needs to be split, and that a leaf may have. A float is a share.
    min_weight_fraction_leaf : float, default=0
        The least share of the weight that a leaf may have.
    max_features : int, float, "sqrt", "log2" or None, default=None
        How many columns each node draws, from those that vary in it. None takes all.
    random_state : int, RandomState or None, default=None
        Seeds those draws and the random splitter, and with either the order in which columns win
        ties. Otherwise a tie goes to the column with the most gain at the root, or the first.
    max_leaf_nodes : int or None, default=None
        Split the leaf with the most gain first, until there are this many.
    min_impurity_decrease : float, default=0
        The least fall in impurity, times the node's share of the weight, that justifies a split.
    ccp_alpha : float, default=0
        The price of a leaf in cost-complexity pruning.
    monotonic_cst : array of 1, 0 and -1, or None, default=None
        Whether the prediction must rise with each column, is free, or must fall.
    {CATEGORICAL_FEATURES}"""

_FROM_TWO = Interval(Integral, 2, None, closed="left")
_SHARE = Interval(RealNotInt, 0, 1, closed="right")


class BaseCart(MultiOutputMixin, BaseTree):  # type: ignore[misc]
    """Two-way tests that each lower the impurity most."""

    _criteria: ClassVar[Mapping[str, int]]
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **BaseTree._parameter_constraints,
        "splitter": [StrOptions({"best", "random"})],
        "min_samples_split": [_FROM_TWO, _SHARE],
        "min_samples_leaf": [allowed.COUNT, Interval(RealNotInt, 0, 1, closed="neither")],
        "min_weight_fraction_leaf": [Interval(Real, 0, 0.5, closed="both")],
        "max_features": [allowed.COUNT, _SHARE, StrOptions({"sqrt", "log2"}), None],
        "random_state": ["random_state"],
        "max_leaf_nodes": [_FROM_TWO, None],
        "min_impurity_decrease": [allowed.NOT_NEGATIVE],
        "ccp_alpha": [allowed.NOT_NEGATIVE],
        "monotonic_cst": ["array-like", None],
    }

    def cost_complexity_pruning_path(
        self, X: Table, y: Table, sample_weight: ArrayLike | None = None
    ) -> Bunch:
        """Return `ccp_alphas`, at each of which a node is cut, and the `impurities` that result."""
        links = weakest_links(clone(self).set_params(ccp_alpha=0.0).fit(X, y, sample_weight).tree_)
        return Bunch(ccp_alphas=links.alphas, impurities=links.impurities)

    def _grow(self, problem: Problem) -> Structure:
        self.max_features_ = _feature_count(self.max_features, self.n_features_in_)
        is_drawn = self.splitter == "random" or self.max_features_ < self.n_features_in_
        seed = check_random_state(self.random_state).randint(2**31 - 1) if is_drawn else 0
        recipe, directions = self._recipe(problem.weights), self._directions(problem)
        tree = Grower(problem, recipe, self._criterion(), directions, seed).grow()
        if not np.isfinite(tree.nodes["impurity"]).all():
            raise ValueError("The impurity overflows. Divide y, or the weights, by a constant.")
        if self.max_leaf_nodes is None:
            return in_preorder(tree)
        return renumbered(tree, np.arange(len(tree.nodes)), tree.nodes["n_children"])

    def _finish(self, tree: Tree, problem: Problem) -> Tree:
        return prune_cost_complexity(tree, self.ccp_alpha) if self.ccp_alpha else tree

    def _criterion(self) -> int:
        return self._criteria[self.criterion]

    def _recipe(self, weights: Vector) -> Recipe:
        n_rows, weight = len(weights), weights.sum()
        least = _row_count(self.min_samples_leaf, n_rows)
        return Recipe(
            CART,
            max_depth=limit(self.max_depth),
            max_leaves=limit(self.max_leaf_nodes),
            max_features=self.max_features_,
            min_rows_split=max(_row_count(self.min_samples_split, n_rows), limit(2 * least)),
            min_rows_leaf=least,
            min_weight_leaf=float(self.min_weight_fraction_leaf * weight),
            min_gain=float(self.min_impurity_decrease * weight * self.n_outputs_),
            is_random=bool(self.splitter == "random"),
        )

    def _directions(self, problem: Problem) -> Any:
        if self.monotonic_cst is None:
            return 0
        directions = np.asarray(self.monotonic_cst)
        if directions.shape != (self.n_features_in_,) or not np.isin(directions, [-1, 0, 1]).all():
            raise ValueError("monotonic_cst needs an entry for each column of X: 1, 0 or -1.")
        if self.n_outputs_ > 1 or problem.n_classes > 2:
            raise ValueError("monotonic_cst needs one output, with at most two classes.")
        if self._criterion() == ABSOLUTE_ERROR:
            raise ValueError("monotonic_cst is not offered with criterion='absolute_error'.")
        if directions[problem.n_categories > 0].any():
            raise ValueError("monotonic_cst must be 0 for categories, which have no order.")
        return directions


def _row_count(amount: float, n_rows: int) -> int:
    return limit(int(amount) if isinstance(amount, Integral) else math.ceil(amount * n_rows))


def _feature_count(choice: Any, n_features: int) -> int:
    if choice is None or isinstance(choice, Integral):
        return limit(int(choice or n_features))
    if isinstance(choice, str):
        return max(int(math.sqrt(n_features) if choice == "sqrt" else math.log2(n_features)), 1)
    return max(int(choice * n_features), 1)
