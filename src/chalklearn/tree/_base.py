"""What all four estimators share: checking the input, `fit`, and pruning on held-out rows."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import UNUSED

from chalklearn._core import parameters as allowed
from chalklearn._core.checks import check_is_fitted, check_weights, flatten_column, refuse_no_weight
from chalklearn._core.fitting import attempting, fitting
from chalklearn._core.memory import row_blocks
from chalklearn._core.types import Array, Checked, Indices, Matrix, Table, Vector
from chalklearn.tree._fitted.model import TreeModel
from chalklearn.tree._fitted.schema import encode, learn_schema, picks_columns, warn_of_identifiers
from chalklearn.tree._fitted.tree import Tree
from chalklearn.tree._impurity import ENTROPY
from chalklearn.tree._packed.conversion import packed, packed_order
from chalklearn.tree._packed.prediction import leaves_of
from chalklearn.tree._pruning import pre_prune, prune_reduced_error
from chalklearn.tree._splitters.grower import Algorithm
from chalklearn.tree._splitters.problem import Problem, Settings
from chalklearn.tree._splitters.sorting import sort_table
from chalklearn.tree._targets import target_array

_BLOCK_ROWS, _FEW_ROWS = 16_384, 2000

CATEGORICAL_FEATURES = """\
categorical_features : list of names or positions, mask, "from_dtype" or None, default=None
        The columns whose numbers are codes of categories. Text, booleans and a frame's categoricals
        are always categories, so "from_dtype" gives the same tree as None."""

ATTRIBUTES = """\
tree_ : Tree
        Read-only arrays with an entry for each node, under scikit-learn's names.
    feature_importances_ : array of shape (n_features,)
        Each column's share of the fall in impurity.
    categories_ : dict
        For the position of each column of categories, the list of its categories.
    is_categorical_ : array of bool, or None
        Which columns hold categories. None if none does.
    n_features_in_, n_outputs_ : int
        The numbers of columns of X and of y.
    feature_names_in_ : array of str
        The columns' names, if X had them."""


CONSTRAINTS: dict[str, Any] = {
    "max_depth": [allowed.COUNT, None],
    "categorical_features": ["array-like", str, None],
}
HeldOut = tuple[Table, Table, ArrayLike | None]  # X, y and their weights


class BaseTree(TreeModel):
    """A subclass says how to read the targets, and runs its algorithm in `_learn`."""

    __metadata_request__fit: ClassVar = {"check_input": UNUSED}
    __metadata_request__predict: ClassVar = {"check_input": UNUSED}
    _algorithm: ClassVar[Algorithm]
    _warns_of_identifiers = True

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = not picks_columns(self.categorical_features)
        tags.input_tags.allow_nan = True
        return tags

    def fit(
        self,
        X: Table,
        y: Table,
        sample_weight: ArrayLike | None = None,
        check_input: bool = True,
        *,
        X_val: Table | None = None,
        y_val: Table | None = None,
        sample_weight_val: ArrayLike | None = None,
    ) -> Self:
        """Grow the tree. With `X_val` and `y_val`, stop where a split raises the loss on them.

        Input is checked whatever `check_input` says.
        """
        if (X_val is None) != (y_val is None) or (X_val is None and sample_weight_val is not None):
            raise ValueError("Pre-pruning needs both X_val and y_val.")
        with fitting(self) as attempt:
            attempt.start_afresh()
            problem = self._problem(*self._read(X, y, sample_weight))
            held_out = None if X_val is None else (X_val, y_val, sample_weight_val)
            self.tree_ = self._learn(problem, held_out)  # in _id3.py, _c45.py or _cart.py
        return self

    def prune(self, X: Table, y: Table, sample_weight: ArrayLike | None = None) -> Self:
        """Cut back, in place, to the smallest subtree with the least loss on held-out rows."""
        check_is_fitted(self, "tree_")
        with attempting(self):
            losses = self._node_losses(self.tree_, X, y, sample_weight)
            self.tree_ = prune_reduced_error(self.tree_, losses)
        return self

    def _read(self, X: Table, y: Table, sample_weight: Any) -> tuple[Checked, Matrix, Vector]:
        """Learn the columns and classes. Return X, the targets [output, row] and the weights."""
        X, self._schema = learn_schema(self, X, self.categorical_features)
        if self._warns_of_identifiers:
            warn_of_identifiers(self, self._schema, X.shape[0])
        y = self._target_columns(y, X.shape[0])
        self.n_outputs_ = y.shape[1]
        targets = self._learn_targets(y)
        return X, targets, self._weights(targets, sample_weight)

    def _problem(self, X: Checked, targets: Matrix, weights: Vector) -> Problem:
        """Sort the table. Rows that weigh nothing are dropped, since they would move thresholds."""
        if not weights.all():
            kept = np.flatnonzero(weights)
            X, targets, weights = X[kept], targets.take(kept, axis=1), weights[kept]
        n_categories, n_classes = self._schema.n_categories(X.shape[1]), self._n_classes()
        problem = Problem(X, sort_table(X), n_categories, targets, n_classes, weights)
        return self._without_rounding_error(problem)

    def _leaves(self, X: Checked) -> Indices:
        """Many rows repay packing the tree, for the quicker descent that the ensembles have."""
        tree, (n_rows, n_features) = self.tree_, X.shape
        is_many = isinstance(X, np.ndarray) and n_rows > _FEW_ROWS + tree.node_count // 4
        if not (is_many and tree.is_binary and n_features == tree.n_features):
            return tree.apply(X)
        leaves = leaves_of(packed(tree, self._schema.n_categories(n_features)), X, None)
        return packed_order(tree).take(leaves[:, 0])

    def _pre_pruned(self, tree: Tree, held_out: HeldOut | None) -> Tree:
        return pre_prune(tree, self._node_losses(tree, *held_out)) if held_out else tree

    def _target_columns(self, y: Table, n_rows: int) -> Array:
        y = target_array(y)
        if len(y) != n_rows:
            raise ValueError(f"X and y have inconsistent numbers of samples: {n_rows}, {len(y)}.")
        if y.ndim == 2 and not get_tags(self).target_tags.multi_output:
            if y.shape[1] > 1:
                raise ValueError(f"y should be a 1d array, and has shape {y.shape}.")
            y = flatten_column(y)
        return np.asarray(y.reshape(n_rows, -1))

    def _weights(self, targets: Matrix, sample_weight: Any) -> Vector:
        given = check_weights(sample_weight, targets.shape[1], "sample_weight")
        weights = self._class_factors(targets) * (1.0 if given is None else given)
        refuse_no_weight(weights)
        if weights.max() > 1e300 / len(weights):
            raise ValueError("The weights are too large to sum. Divide them by a constant.")
        if weights.max() < 1e-290:
            raise ValueError("The weights are too small to sum. Multiply them by a constant.")
        return weights

    def _node_losses(self, tree: Tree, X: Table, y: Table, sample_weight: Any) -> Vector:
        """Return the loss that each node would have as a leaf, on the rows that reach it."""
        X = encode(self, X, self._schema)
        y = self._target_columns(y, X.shape[0])
        if y.shape[1] != self.n_outputs_:
            raise ValueError(f"y has {y.shape[1]} columns, and this tree has {self.n_outputs_}.")
        targets = self._targets(y)
        weights, losses = self._weights(targets, sample_weight), np.zeros(tree.node_count)
        for rows in row_blocks(len(y), 64 * (tree.max_depth + 1), _BLOCK_ROWS):
            visits = tree.visits(X[rows]).tocoo()
            each = self._losses(tree.value, visits.col, targets[:, rows][:, visits.row])
            each = each * visits.data * weights[rows][visits.row]
            losses += np.bincount(visits.col, each, len(losses))
        return losses

    def _learn_targets(self, y: Array) -> Matrix:
        return self._targets(y)

    def _class_factors(self, targets: Matrix) -> Vector:
        return np.ones(targets.shape[1])

    def _n_classes(self) -> Indices:
        """Return the number of classes of each output, which is 1 in regression."""
        return np.ones(self.n_outputs_, np.int64)

    def _without_rounding_error(self, problem: Problem) -> Problem:
        """Return the problem without its rounding error, if the algorithm would overfit that."""
        return problem

    def _criterion(self) -> int:
        return ENTROPY

    def _learn(self, problem: Problem, held_out: HeldOut | None) -> Tree:
        """Grow and prune the tree."""
        raise NotImplementedError

    def _settings(self, weights: Vector) -> Settings:
        raise NotImplementedError

    def _targets(self, y: Array) -> Matrix:
        raise NotImplementedError

    def _losses(self, values: Array, nodes: Indices, targets: Matrix) -> Vector:
        """Return the loss of predicting targets[:, i] by values[nodes[i]], for each i."""
        raise NotImplementedError
