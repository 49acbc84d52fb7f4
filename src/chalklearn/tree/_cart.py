"""CART: a binary tree in which each split lowers the impurity as much as it can.

Generation (Li Hang, algorithm 5.5 for regression and 5.6 for classification). Starting at the root,
with D the samples at a node:

1. For each feature j, and each split point s that divides D into D_1 and D_2, compute

       gain(j, s) = W impurity(D) - W_1 impurity(D_1) - W_2 impurity(D_2),

   where W is the weight of a set. The impurity is the Gini index or the variance, by default.
2. Choose the pair (j, s) with the greatest gain, and partition D by it between two children.
3. Repeat steps 1 and 2 on each child, until it meets a stopping condition.
4. The leaves are the regions R_m. Each predicts its own class shares, or its mean c_m.

Pruning (algorithm 5.7) then cuts the tree back to the subtree T that minimises C(T) + α |T|.
Its steps are in `_pruning`.

The impurities are `_impurity.gini` and `_impurity.squared_error`. The book's Gini(D, A) is the
weighted impurity of D_1 and D_2, so the least Gini index is the greatest gain. The mean c_m is
`_splitters.statistics.set_regression_value`.
"""

import math
from collections.abc import Mapping
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin, clone
from sklearn.utils import Bunch, check_random_state

from chalklearn._core.checks import check_is_fitted
from chalklearn._core.kernel import kernel
from chalklearn._core.parameters import NotOfferedError
from chalklearn._core.snapshots import on_snapshot
from chalklearn._core.types import Array, Indices, Table, Vector
from chalklearn.tree._base import BaseTree, HeldOut
from chalklearn.tree._fitted.model import by_output
from chalklearn.tree._fitted.tree import Tree
from chalklearn.tree._impurity import ABSOLUTE_ERROR
from chalklearn.tree._packed.conversion import packed
from chalklearn.tree._packed.shapley import expected_values, shapley_values
from chalklearn.tree._packed.trees import PackedTrees
from chalklearn.tree._pruning import prune_cost_complexity, weakest_links
from chalklearn.tree._rounding_error import without_rounding_error
from chalklearn.tree._splitters.categories import find_subset, write_subset_codes
from chalklearn.tree._splitters.examining import summarise_node, varying_features
from chalklearn.tree._splitters.frontier import GrowingTree, can_continue, enqueue, next_new_node
from chalklearn.tree._splitters.grower import Algorithm, Grower
from chalklearn.tree._splitters.partition import partition_in_two
from chalklearn.tree._splitters.problem import Problem, Settings, as_limit
from chalklearn.tree._splitters.random_splits import draw_split, is_drawn
from chalklearn.tree._splitters.search import ROUNDING, Samples, gain_to_beat, start_search
from chalklearn.tree._splitters.subsets import EMPTY
from chalklearn.tree._splitters.thresholds import find_threshold
from chalklearn.tree._splitters.workspace import Workspace

_MIN_RANKED_GAIN = 1 / 32  # as a fraction of the best gain: smaller ones are slow to find


@kernel
def grow_cart(tree: GrowingTree, workspace: Workspace) -> None:
    """Run steps 1 to 4. In place of recursion, a node whose split is chosen is queued.

    Each turn of the loop either examines a new node t, or if there is none, splits a waiting one.
    """
    settings = tree.settings
    while can_continue(tree):
        t = next_new_node(tree.progress)
        if t >= 0:
            # Step 4, for every node: store what it would predict as a leaf.
            D = summarise_node(tree, workspace, t)
            # The stopping conditions of step 3.
            if D.is_pure or D.depth >= settings.max_depth or D.n_rows < settings.min_rows_split:
                continue
            # Steps 1 and 2: find the best pair (j, s), if any is allowed and gains enough.
            unused_codes = tree.codes[tree.progress[0].n_codes :]  # for a subset of categories
            best = _best_split(D, workspace, workspace.groups, settings, unused_codes)
            if best >= 0:
                enqueue(tree, t, workspace.splits[best])
        else:
            # Steps 2 and 3: partition the next node in the queue. Its children are new nodes.
            partition_in_two(tree, workspace.partitioner)


@kernel(inline=True)
def _best_split(
    D: Samples, workspace: Workspace, groups: Any, settings: Settings, codes: Indices
) -> int:
    """Return the place in `workspace.splits` of the split with the greatest gain, or -1.

    For a number, D_1 = {x <= s}. For a category the book takes D_1 = {x = s}, and we take the best
    subset of the categories. Missing values go to whichever side gives the greater gain.

    The book leaves ties open. In a node of a few samples many splits tie, and the feature with the
    greatest gain at the root is the likeliest to generalise. So the root ranks the features by
    their gains, and a tie goes to the higher `priority`. Gains within `tie` count as equal.

    `D.cost` is W impurity(D). `splits` has a record for each feature j that varies within D.
    `groups` is a buffer for a feature's categories, or None if only thresholds are needed.
    """
    features, splits, tie = workspace.features, workspace.splits, ROUNDING * D.cost
    X, n_features = workspace.partitioner.X, varying_features(D, features, workspace.starts, splits)
    is_ranking = D.depth == 0 and settings.max_depth > 1 and not settings.is_seeded
    best, best_gain, best_priority = -1, gain_to_beat(D, settings.min_gain), np.inf
    n_wanted = settings.max_features
    for place in range(n_features):
        if not is_drawn(workspace.seed, n_wanted, n_features - place):
            continue  # only `max_features` of them are tried
        n_wanted -= 1
        split, priority = splits[place], features[splits[place].feature].priority
        # A later feature must win by more than a tie, unless it has the higher priority.
        to_beat = best_gain - 2 * tie if priority > best_priority + ROUNDING else best_gain
        if best >= 0 and to_beat + tie >= D.cost and not is_ranking:
            continue  # the best split leaves no impurity
        # Step 1 for this feature, on all of D: the subset that is left out is EMPTY.
        min_gain = _MIN_RANKED_GAIN * to_beat if is_ranking else to_beat
        start_search(D, split, settings, EMPTY, min_gain)
        if groups is None or not (split.n_categories or settings.has_random_splits):
            find_threshold(D, split, X)
        elif settings.has_random_splits:
            draw_split(D, split, X, groups, workspace.heap, workspace.seed)
        else:
            find_subset(D, split, groups, workspace.heap, settings.penalises_subsets)
        if split.is_found and split.gain > to_beat + tie:  # Step 2.
            best, best_gain, best_priority = place, split.gain, priority
            if groups is not None and split.n_categories:
                write_subset_codes(D, split, groups, X, codes)
    if is_ranking:
        least_ranked = max(_MIN_RANKED_GAIN * best_gain, 0.0) + 2 * tie
        for place in range(n_features):
            if splits[place].is_found and splits[place].gain > least_ranked:
                features[splits[place].feature].priority = splits[place].gain / D.cost
    return best


CART = Algorithm(grow_cart)


class BaseCart(MultiOutputMixin, BaseTree):  # type: ignore[misc]
    """What `DecisionTreeClassifier` and `DecisionTreeRegressor` share."""

    _algorithm = CART
    _is_in_ensemble = False
    _criteria: ClassVar[Mapping[str, int]]

    def _learn(self, problem: Problem, held_out: HeldOut | None) -> Tree:
        """Generate the tree, and prune it. The grower calls `grow_cart` until the tree is done."""
        self.max_features_ = feature_count(self.max_features, self.n_features_in_)
        settings = self._settings(problem.weights)
        seed = check_random_state(self.random_state).randint(2**31 - 1) if settings.is_seeded else 0
        directions = 0 if self.monotonic_cst is None else self._directions(problem)
        tree = Grower(CART, problem, self._criterion(), settings, seed, directions).grow()
        tree = self._pre_pruned(tree, held_out)
        return prune_cost_complexity(tree, self.ccp_alpha) if self.ccp_alpha else tree

    def cost_complexity_pruning_path(
        self, X: Table, y: Table, sample_weight: ArrayLike | None = None
    ) -> Bunch:
        """Return `ccp_alphas`, at each of which a node is cut, and the `impurities` that result."""
        links = weakest_links(clone(self).set_params(ccp_alpha=0.0).fit(X, y, sample_weight).tree_)
        return Bunch(ccp_alphas=links.alphas, impurities=links.impurities)

    def shap_values(self, X: Table) -> Any:
        """Return each column's exact Shapley value in each row's prediction.

        The shape is (n_samples, n_features), with a last axis for the classes' probabilities or for
        several outputs. Several outputs of classes give a list. A row's values add up to its
        prediction minus `expected_value_`.
        """
        X, tree = self._encoded(X), self._packed()
        return by_output(self, shapley_values(tree, X, tree.values.shape[1], None))

    @property
    @on_snapshot
    def expected_value_(self) -> Any:
        """The mean prediction over the training rows, which `shap_values` are measured from."""
        check_is_fitted(self, "tree_")
        tree = self._packed()
        return by_output(self, expected_values(tree, tree.values.shape[1]))

    def _packed(self) -> PackedTrees:
        return packed(self.tree_, self._schema.n_categories(self.n_features_in_))

    def _without_rounding_error(self, problem: Problem) -> Problem:
        return without_rounding_error(problem, CART)

    def _criterion(self) -> int:
        return self._criteria[self.criterion]

    def _settings(self, weights: Vector) -> Settings:
        n_rows, weight, is_random = len(weights), weights.sum(), bool(self.splitter == "random")
        in_leaf = _row_count(self.min_samples_leaf, n_rows)
        return Settings(
            max_depth=as_limit(self.max_depth),
            max_leaves=as_limit(self.max_leaf_nodes),
            max_features=self.max_features_,
            min_rows_split=max(_row_count(self.min_samples_split, n_rows), as_limit(2 * in_leaf)),
            min_rows_leaf=in_leaf,
            min_weight_leaf=float(self.min_weight_fraction_leaf * weight),
            min_gain=float(self.min_impurity_decrease * weight * self.n_outputs_),
            has_random_splits=is_random,
            is_seeded=is_random or bool(self.max_features_ < self.n_features_in_),
            penalises_subsets=self._is_in_ensemble,
        )

    def _directions(self, problem: Problem) -> Array:
        directions = np.asarray(self.monotonic_cst)
        if directions.shape != (self.n_features_in_,) or not np.isin(directions, [-1, 0, 1]).all():
            raise ValueError("monotonic_cst needs an entry for each column of X: 1, 0 or -1.")
        if self.n_outputs_ > 1 or problem.n_classes[0] > 2:
            raise ValueError("monotonic_cst needs one output, with at most two classes.")
        if self._criterion() == ABSOLUTE_ERROR:
            raise NotOfferedError("monotonic_cst is not offered with criterion='absolute_error'.")
        if directions[problem.n_categories > 0].any():
            raise ValueError("monotonic_cst must be 0 for categories, which have no order.")
        return directions


def _row_count(amount: float, n_rows: int) -> int:
    return as_limit(int(amount) if isinstance(amount, Integral) else math.ceil(amount * n_rows))


def feature_count(choice: Any, n_features: int) -> int:
    if choice is None or isinstance(choice, Integral):
        return as_limit(int(choice or n_features))
    if isinstance(choice, str):
        return max(int(math.sqrt(n_features) if choice == "sqrt" else math.log2(n_features)), 1)
    return max(int(choice * n_features), 1)
