"""Checks of the support vector machines."""

from typing import Any

from chalklearn._verification._check import (
    Pair,
    beside_sklearn,
    check,
    classes,
    numbers,
    two_classes,
)
from chalklearn.svm import SVC, SVR, LinearSVC


@check("SVC", "Li Hang 7.1")
def three_points() -> Pair:
    model = SVC(kernel="linear", C=1e9, tol=1e-12).fit([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
    ours = [model.coef_, model.intercept_, model.support_, model.dual_coef_]
    return ours, [[[0.5, 0.5]], [-2], [2, 0], [[-0.25, 0.25]]]


# The reference keeps its kernel in float32.
rbf = beside_sklearn(SVC(tol=1e-8), classes, None, 1e-5)
poly = beside_sklearn(SVC(kernel="poly", coef0=1, tol=1e-8), two_classes, None, 1e-4, "poly")
regression = beside_sklearn(SVR(tol=1e-8), numbers, "predict intercept_", 1e-5)


@check("SVR", "a worked example")
def flattest_line() -> Pair:
    model = SVR(kernel="linear", epsilon=0.5, tol=1e-12).fit([[0], [1], [2]], [0, 1, 2])
    return [model.coef_, model.intercept_, model.dual_coef_], [[[0.5]], [0.5], [[-0.25, 0.25]]]


@check("LinearSVC", "a worked example")
def two_points() -> Pair:
    """The least of ½ w² + 2 (1 - w)², of |w| + 2 (1 - w)², and of ½ w² + 2 max(1 - w, 0)."""
    settings = {"penalty": "l2"}, {"penalty": "l1"}, {"loss": "hinge"}
    models = [LinearSVC(tol=1e-12).set_params(**x).fit([[-1], [1]], [0, 1]) for x in settings]
    return [model.coef_[0, 0] for model in models], [0.8, 0.75, 1]


_EXACT: dict[str, Any] = {"tol": 1e-10, "max_iter": 10**6, "random_state": 0}
squared_hinge = beside_sklearn(LinearSVC(**_EXACT), classes, None, 1e-6)
hinge = beside_sklearn(LinearSVC(loss="hinge", **_EXACT), classes, None, 1e-6, "hinge")
# At this optimum some rows have two classes level, so their predictions are left to rounding.
_JOINT = LinearSVC(multi_class="crammer_singer", **_EXACT)
joint = beside_sklearn(_JOINT, classes, "coef_ intercept_", 1e-6, "crammer_singer")
