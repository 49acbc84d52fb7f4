"""The private names that we take from scikit-learn, in one place for when they move."""

from sklearn.utils import _safe_indexing as take_rows
from sklearn.utils._param_validation import (
    HasMethods,
    Interval,
    Options,
    StrOptions,
    validate_parameter_constraints,
)
from sklearn.utils.validation import _check_method_params as select_metadata
from sklearn.utils.validation import _num_samples as count_rows

__all__ = [
    "HasMethods",
    "Interval",
    "Options",
    "StrOptions",
    "count_rows",
    "select_metadata",
    "take_rows",
    "validate_parameter_constraints",
]
