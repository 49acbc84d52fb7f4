"""ID3Classifier: the test with the most information gain, and a branch for each value."""

from typing import Any, ClassVar

from chalklearn._core import parameters as allowed
from chalklearn._core.docstrings import with_sections
from chalklearn._core.parameters import keep_parameters
from chalklearn._core.types import Vector
from chalklearn.tree._base import CATEGORICAL_FEATURES
from chalklearn.tree._classifier import ATTRIBUTES, CLASS_WEIGHT, TreeClassifier
from chalklearn.tree._recipe import ID3, Recipe, limit


@with_sections(weight=CLASS_WEIGHT, categorical=CATEGORICAL_FEATURES, attributes=ATTRIBUTES)
class ID3Classifier(TreeClassifier):
    """Quinlan's ID3 (1986), with thresholds on columns of numbers.

    A test's gain is measured on the rows that have a value, and scaled by their share of the
    weight. The other rows follow the heaviest branch.

    Parameters
    ----------
    max_depth : int or None, default=None
        The most tests on a path.
    min_samples_leaf : int, default=1
        The fewest rows that a branch may have, unless it has none.
    min_gain : float, default=0
        A node stays a leaf if its best information gain is less than this, in bits.
    {weight}
    {categorical}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from chalklearn.tree import ID3Classifier
    >>> X = [["sun", 30], ["sun", 20], ["rain", 20], ["cloud", 30], ["rain", 15]]
    >>> model = ID3Classifier().fit(X, ["in", "out", "in", "out", "in"])
    >>> model.rules(feature_names=["sky", "heat"]).rule.tolist()
    ['sky = cloud', 'sky = rain', 'sky = sun and heat <= 25', 'sky = sun and heat > 25']
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **TreeClassifier._parameter_constraints,
        "min_samples_leaf": [allowed.COUNT],
        "min_gain": [allowed.NOT_NEGATIVE],
    }

    def __init__(
        self,
        *,
        max_depth: int | None = None,
        min_samples_leaf: int = 1,
        min_gain: float = 0.0,
        class_weight: Any = None,
        categorical_features: Any = None,
    ) -> None:
        keep_parameters(self, locals())

    def _recipe(self, weights: Vector) -> Recipe:
        return Recipe(
            ID3,
            max_depth=limit(self.max_depth),
            min_rows_leaf=limit(self.min_samples_leaf),
            min_gain=float(self.min_gain),
        )
