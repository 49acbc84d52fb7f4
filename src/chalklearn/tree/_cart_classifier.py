"""DecisionTreeClassifier: CART for classes."""

from typing import Any, ClassVar

from numpy.typing import ArrayLike

from chalklearn._core.docstrings import with_sections
from chalklearn._core.parameters import keep_parameters
from chalklearn._core.sklearn_private import StrOptions
from chalklearn._core.types import Seed
from chalklearn.tree._cart import PARAMETERS, BaseCart
from chalklearn.tree._classifier import ATTRIBUTES, CLASS_WEIGHT, TreeClassifier
from chalklearn.tree._impurity import ENTROPY, GINI


@with_sections(parameters=PARAMETERS, weight=CLASS_WEIGHT, attributes=ATTRIBUTES)
class DecisionTreeClassifier(TreeClassifier, BaseCart):
    """A classification tree of two-way tests: a threshold on a number, or a subset of categories.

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

    Examples
    --------
    >>> from chalklearn.tree import DecisionTreeClassifier
    >>> X = [["ash"], ["elm"], ["fir"], ["oak"], ["yew"]]
    >>> model = DecisionTreeClassifier().fit(X, ["leaf", "leaf", "needle", "leaf", "needle"])
    >>> model.rules().rule.tolist()
    ['x0 in {fir, yew}', 'x0 not in {fir, yew}']
    """

    _criteria: ClassVar = {"gini": GINI, "entropy": ENTROPY, "log_loss": ENTROPY}
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **BaseCart._parameter_constraints,
        **TreeClassifier._parameter_constraints,
        "criterion": [StrOptions(set(_criteria))],
    }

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
