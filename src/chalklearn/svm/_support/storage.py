"""What a model file holds of these estimators, and the checks that loading makes."""

from typing import Any

import numpy as np

from chalklearn._core.checks import check_matrix
from chalklearn._model_files._schema import Part, State, are_offsets, is_array
from chalklearn.svm import SVC, SVR, LinearSVC
from chalklearn.svm._decision_functions import DecisionFunctions
from chalklearn.svm._kernels import Kernel


def _functions_are_sound(model: Any) -> bool:
    functions, k = model._functions, 2 if isinstance(model, SVR) else len(model.classes_)
    if not isinstance(functions, DecisionFunctions):
        return False
    n, is_given = len(functions.support), functions.kernel.name == "precomputed"
    if n and not is_given:
        functions.vectors = check_matrix(functions.vectors, "support_vectors_")
    return (
        type(functions.kernel) is Kernel
        and (is_given or functions.vectors.shape == (n, model.n_features_in_))
        and is_array(functions.support, np.int64, n)
        and is_array(functions.starts, np.int64, k + 1)
        and are_offsets(functions.starts, n)
        and is_array(functions.beta, float, k - 1, n)
        and is_array(functions.intercepts, float, k * (k - 1) // 2)
    )


def _sigmoids_are_sound(model: Any) -> bool:
    sigmoids, n_pairs = model._sigmoids, len(model._functions.intercepts)
    return is_array(sigmoids, float, 2, n_pairs) and bool(np.isfinite(sigmoids).all())


_FIELDS = (
    "shape_fit_ n_iter_ fit_status_ support_ n_support_ support_vectors_ dual_coef_ intercept_"
)
_PARTS = {
    "kernel": Part(Kernel, "name gamma coef0 degree"),
    "machine": Part(DecisionFunctions, "kernel support vectors starts beta intercepts"),
}
_ATTRIBUTES = {"_machine": "_functions", "_given": "_callable_kernel"}
BY_CLASS = {
    SVC: State(
        f"classes_ class_weight_ {_FIELDS} _given _sigmoids _machine",
        parts=_PARTS,
        checks={"_machine": _functions_are_sound, "_sigmoids": _sigmoids_are_sound},
        attributes=_ATTRIBUTES,
    ),
    SVR: State(
        f"{_FIELDS} _given _machine",
        parts=_PARTS,
        checks={"_machine": _functions_are_sound},
        attributes=_ATTRIBUTES,
    ),
    LinearSVC: State("classes_ coef_ intercept_ n_iter_"),
}
