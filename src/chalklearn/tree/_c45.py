"""C45Classifier: gain ratio, shared missing values, and pruning by estimated errors."""

from numbers import Real
from typing import Any, ClassVar

from chalklearn._core import parameters as allowed
from chalklearn._core.alerts import warn
from chalklearn._core.docstrings import with_sections
from chalklearn._core.parameters import keep_parameters
from chalklearn._core.sklearn_private import Interval
from chalklearn._core.types import Vector
from chalklearn.tree._base import CATEGORICAL_FEATURES
from chalklearn.tree._classifier import ATTRIBUTES, CLASS_WEIGHT, TreeClassifier
from chalklearn.tree._nodes import Structure
from chalklearn.tree._pessimism import prune_by_errors
from chalklearn.tree._pruning import prune_reduced_error
from chalklearn.tree._recipe import C45, Recipe, limit
from chalklearn.tree._supplies import Problem
from chalklearn.tree._tree import Tree

_NEGLIGIBLE_ERRORS = 0.001


@with_sections(weight=CLASS_WEIGHT, categorical=CATEGORICAL_FEATURES, attributes=ATTRIBUTES)
class C45Classifier(TreeClassifier):
    """Quinlan's C4.5, Release 8, as Weka's J48 builds it.

    A weight counts as that many rows, so weights should average about 1.

    Parameters
    ----------
    confidence : float in (0, 0.5] or None, default=0.25
        Smaller values prune more. None keeps every subtree that lowers the training errors.
    min_samples_leaf : float, default=2
        The weight that at least two branches of a test must have.
    subtree_raising : bool, default=True
        Whether pruning may put a node's largest subtree in its place.
    max_depth : int or None, default=None
        The most tests on a path.
    {weight}
    {categorical}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from chalklearn.tree import C45Classifier
    >>> X = [["sun"], ["sun"], ["sun"], ["rain"], ["rain"], [None]]
    >>> model = C45Classifier().fit(X, ["out", "out", "out", "in", "in", "in"])
    >>> model.predict_proba([["rain"], ["sun"], ["snow"]]).round(2).tolist()
    [[1.0, 0.0], [0.17, 0.83], [0.5, 0.5]]
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **TreeClassifier._parameter_constraints,
        "confidence": [Interval(Real, 0, 0.5, closed="right"), None],
        "min_samples_leaf": [allowed.POSITIVE],
        "subtree_raising": ["boolean"],
    }
    _shares_missing = _resists_identifiers = _resists_noise = True

    def __init__(
        self,
        *,
        confidence: float | None = 0.25,
        min_samples_leaf: float = 2,
        subtree_raising: bool = True,
        max_depth: int | None = None,
        class_weight: Any = None,
        categorical_features: Any = None,
    ) -> None:
        keep_parameters(self, locals())

    def _grow(self, problem: Problem) -> Structure:
        least, total = float(self.min_samples_leaf), problem.weights.sum()
        if total < 2 * least <= len(problem.weights) / 2:
            warn(
                f"The weights sum to {total:.3g}, and C4.5 counts weight as rows, so no split can "
                f"have min_samples_leaf={least:g}. Scale the weights to average 1."
            )
        return super()._grow(problem)

    def _recipe(self, weights: Vector) -> Recipe:
        least = float(self.min_samples_leaf)
        return Recipe(C45, max_depth=limit(self.max_depth), min_weight_leaf=least)

    def _finish(self, tree: Tree, problem: Problem) -> Tree:
        errors = tree.weighted_n_node_samples * (1 - tree.structure.values.max(axis=1))
        tree = prune_reduced_error(tree, errors, _NEGLIGIBLE_ERRORS)
        if self.confidence is None:
            return tree
        pruned = prune_by_errors(tree.structure, problem, self.confidence, self.subtree_raising)
        return Tree(pruned, tree.n_features, tree.n_classes, shares_missing=True)
