"""Values that differ only by rounding error, such as 0.1 + 0.2 and 0.3.

A full tree would memorise its rows by those differences. But a column in tiny units, or with a
huge offset, looks just the same. So they are merged unless they help to predict held-out rows.
"""

import math

import numpy as np
from scipy import sparse

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Array, Checked, Indices, Vector
from chalklearn.tree._grower import Grower
from chalklearn.tree._impurity import GINI, SQUARED_ERROR
from chalklearn.tree._layout import in_preorder
from chalklearn.tree._recipe import CART, Recipe
from chalklearn.tree._sorting import Levels, sort_table
from chalklearn.tree._supplies import Problem
from chalklearn.tree._tree import Tree

_COLUMN = np.dtype([("magnitude", "f8"), ("precision", "f8"), ("is_clustered", "?")], align=True)
_DOUBLE, _SINGLE = 2.0**-36, 2.0**-20  # the relative error that a calculation may leave
_LEAST_ERROR = 2.0**-60
_FEWEST_ROWS, _MOST_ROWS, _STANDARD_ERRORS = 20, 10_000, 2


def without_rounding_error(problem: Problem) -> Problem:
    """Return the problem with such values made equal, or else as it is."""
    if len(problem.weights) < _FEWEST_ROWS or not (steps := _merging_steps(problem)):
        return problem
    merged = _merged(problem.X, steps)
    if _is_better(problem, merged):
        return problem
    return problem._replace(X=merged, table=sort_table(merged))


def _merging_steps(problem: Problem) -> dict[int, float]:
    """Return, for each suspect column, a step between its errors and its true differences."""
    columns = np.zeros(len(problem.n_categories), _COLUMN)
    if not _survey(problem.table.levels, len(problem.weights), columns):
        return {}
    magnitudes, precisions = columns["magnitude"], columns["precision"]
    steps = np.where(columns["is_clustered"], 32 * precisions * magnitudes, 0)
    # What is left of a cancellation, such as a + b - c, is as large as another column's error.
    tiny, ordered = np.flatnonzero(_is_tiny(magnitudes, precisions)), np.sort(magnitudes)
    sources = ordered[np.searchsorted(ordered, magnitudes[tiny] / _LEAST_ERROR) - 1]
    steps[tiny[magnitudes[tiny] <= precisions[tiny] * sources]] = np.inf
    return {int(j): float(steps[j]) for j in np.flatnonzero(steps)}


def _is_tiny(magnitudes: Vector, precisions: Vector) -> Array:
    return np.asarray((magnitudes > 0) & (magnitudes <= np.minimum(8 * precisions, _SINGLE)))


@kernel
def _survey(levels: Levels, n_rows: int, columns: Array) -> bool:
    """Describe each column, and return whether any is clustered or small."""
    is_any_suspect = False
    for j in range(len(columns)):
        column, values = columns[j], levels.values[levels.starts[j] : levels.first_missing[j]]
        if len(values) == 0:
            continue
        column.magnitude = max(-values[0], values[len(values) - 1])
        column.precision = _precision(values)
        if column.precision:
            has_zero = levels.starts[j + 1] - levels.starts[j] < n_rows
            error = column.precision * column.magnitude
            column.is_clustered = _is_clustered(values, has_zero, error)
            is_any_suspect |= column.is_clustered or column.magnitude <= _SINGLE
    return is_any_suspect


@kernel(exact=True)
def _precision(values: Vector) -> float:
    """Return 0 for whole numbers, which are exact, and otherwise the error of their float type."""
    is_whole = is_single = True
    for x in values:
        is_whole &= x == np.floor(x) and abs(x) <= 2.0**53
        is_single &= x == np.float32(x)
        if not (is_whole or is_single):
            return _DOUBLE
    return 0.0 if is_whole else _SINGLE


@kernel(exact=True)
def _is_clustered(values: Vector, has_zero: bool, error: float) -> bool:
    """Return whether sorted values lie in clusters no wider than the error, and far apart."""
    n_tiny = n_middling = n_wide = 0
    width, nearest_zero = 0.0, abs(values[0])
    for i in range(1, len(values)):
        gap = values[i] - values[i - 1]
        n_tiny += 0 < gap <= error
        n_middling += error < gap <= 1000 * error
        n_wide += gap > 1000 * error
        width += gap if gap <= error else 0.0
        nearest_zero = min(nearest_zero, abs(values[i]))
    n_tiny += has_zero and nearest_zero <= error  # zeros are not among the values
    is_apart = n_tiny > 0 and 10 * n_middling <= n_tiny and 10 * n_tiny >= n_wide
    return is_apart and width <= error * (n_wide + 1)


def _merged(X: Checked, steps: dict[int, float]) -> Checked:
    X = X.tocsc() if sparse.issparse(X) else X.copy()
    for j, step in steps.items():
        x = X.data[X.indptr[j] : X.indptr[j + 1]] if sparse.issparse(X) else X[:, j]
        cells = np.round(x / step)
        _, firsts, positions = np.unique(cells, return_index=True, return_inverse=True)
        x[:] = np.where(cells == 0, 0, x[firsts][positions])
    return X.tocsr() if sparse.issparse(X) else X


def _is_better(problem: Problem, merged: Checked) -> bool:
    """Return whether X clearly beats its merged form, in a two-fold cross-validation."""
    rows = np.random.default_rng(0).permutation(len(problem.weights))[:_MOST_ROWS]
    first, second = np.sort(rows[::2]), np.sort(rows[1::2])
    gains = np.concatenate(
        [
            _losses(problem, merged, train, test) - _losses(problem, problem.X, train, test)
            for train, test in ((first, second), (second, first))
        ]
    )
    return bool(gains.mean() > _STANDARD_ERRORS * gains.std() / math.sqrt(len(gains)))


def _losses(problem: Problem, X: Checked, train: Indices, test: Indices) -> Vector:
    """Return each test row's weighted squared error, in its targets or its classes' shares."""
    y, n_classes = problem.targets, problem.n_classes
    y = y if n_classes > 1 else y / (np.abs(y).max() or 1)
    weights, rows = np.maximum(problem.weights / problem.weights.max(), 1e-100), X[train]
    fold = Problem(
        rows, sort_table(rows), problem.n_categories, y.take(train, 1), n_classes, weights[train]
    )
    recipe = Recipe(CART, min_rows_leaf=min(len(train) // 50 + 1, 10))
    structure = in_preorder(Grower(fold, recipe, GINI if n_classes > 1 else SQUARED_ERROR).grow())
    tree = Tree(structure, X.shape[1], [n_classes] * len(y), shares_missing=False)
    leaves, truth = tree.apply(X[test]), y.T[test]
    if n_classes == 1:
        return np.asarray(weights[test] * np.square(tree.value[leaves, :, 0] - truth).sum(axis=1))
    shares = tree.value[leaves[:, None], np.arange(len(y)), truth.astype(np.int64)]
    errors = np.square(tree.value).sum(axis=2)[leaves] - 2 * shares + 1
    return np.asarray(weights[test] * errors.sum(axis=1))
