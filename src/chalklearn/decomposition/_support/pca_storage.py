"""What a model file holds of PCA and TruncatedSVD."""

from typing import Any

import numpy as np

from chalklearn._model_files._schema import Part, State, is_array
from chalklearn.decomposition._linear_algebra.factor import Factor


def _factor_is_sound(model: Any) -> bool:
    factor, d = model._factor, model.n_features_in_
    if not isinstance(factor, Factor) or not 1 <= factor.weight < 2**53:
        return False
    shapes = (d,), (d,), (min(len(factor.R), d), d)
    arrays = zip(factor[1:], shapes, strict=True)
    return all(np.shape(x) == shape and np.isfinite(x).all() for x, shape in arrays)


def _flags_are_sound(model: Any) -> bool:
    return is_array(flags := model._is_rounding_error, bool, len(flags))


SVD_STATE = State("components_ singular_values_ explained_variance_ explained_variance_ratio_")
PCA_STATE = SVD_STATE.plus(
    "mean_ noise_variance_ n_components_ n_samples_ _is_rounding_error _factor"
)._replace(
    parts={"centred factor": Part(Factor, "weight origin offset R")},
    checks={"_factor": _factor_is_sound, "_is_rounding_error": _flags_are_sound},
)
