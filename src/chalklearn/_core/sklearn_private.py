"""The private names that we take from scikit-learn, in one place for when they move."""

from sklearn.utils import _safe_indexing as take_rows
from sklearn.utils._param_validation import (
    Interval,
    Options,
    StrOptions,
    validate_parameter_constraints,
)

__all__ = ["Interval", "Options", "StrOptions", "take_rows", "validate_parameter_constraints"]
