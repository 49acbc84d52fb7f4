"""compare_with_reference: two estimators on one data set."""

from collections.abc import Sequence
from typing import Any

from sklearn.base import clone

from chalklearn._core import parameters as allowed
from chalklearn._core.parameters import check_argument
from chalklearn._core.types import Table
from chalklearn.testing._difference import largest_difference

_METHODS = "predict", "predict_proba", "decision_function", "transform"


def compare_with_reference(
    estimator: Any,
    reference: Any,
    X: Table,
    y: Any = None,
    *,
    X_test: Table | None = None,
    compare: Sequence[str] | None = None,
    tolerance: float = 1e-6,
) -> dict[str, float]:
    """Fit a copy of each estimator, and raise AssertionError unless their results agree.

    `compare` names methods, which are called on `X_test` or else on X, and attributes. By default
    it is those of `predict`, `predict_proba`, `decision_function` and `transform` that both have.
    A difference is absolute up to a size of 1, and relative beyond. Returns the largest for each.

    >>> import sklearn.linear_model
    >>> from chalklearn.linear_model import Ridge
    >>> from chalklearn.testing import compare_with_reference
    >>> X, y = [[0, 1], [1, 3], [2, 2]], [1, 2, 4]
    >>> list(compare_with_reference(Ridge(), sklearn.linear_model.Ridge(), X, y))
    ['predict']
    """
    check_argument("compare_with_reference", "tolerance", tolerance, allowed.NOT_NEGATIVE)
    names = [compare] if isinstance(compare, str) else compare
    ours, theirs = results_of(estimator, reference, X, y, X_test, names)
    differences = {name: largest_difference(ours[name], theirs[name]) for name in ours}
    if misses := [f"{name} by {gap:.1e}" for name, gap in differences.items() if gap > tolerance]:
        raise AssertionError(
            f"{type(estimator).__name__} and its reference differ in {', '.join(misses)}, against "
            f"a tolerance of {tolerance:g}. Infinity means other labels or shapes, or a NaN."
        )
    return differences


def results_of(
    estimator: Any,
    reference: Any,
    X: Table,
    y: Any = None,
    X_test: Table | None = None,
    names: Sequence[str] | None = None,
) -> tuple[dict[str, Any], dict[str, Any]]:
    models = [clone(model, safe=False) for model in (estimator, reference)]
    for model in models:
        model.fit(X) if y is None else model.fit(X, y)
    if names is None:
        names = [name for name in _METHODS if all(hasattr(model, name) for model in models)]
    if not names:
        raise ValueError(
            f"There is nothing to compare. Name something in compare=, like {_METHODS}."
        )

    def result(model: Any, name: str) -> Any:
        value = getattr(model, name)
        return value(X if X_test is None else X_test) if callable(value) else value

    ours, theirs = ({name: result(model, name) for name in names} for model in models)
    return ours, theirs
