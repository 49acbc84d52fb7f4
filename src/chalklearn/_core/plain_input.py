"""Quick checks of the usual input: a NumPy array or a pandas frame of plain numbers.

scikit-learn's general checks take longer than a small prediction, and on a frame longer than many a
small fit. These accept only what those would, with the same result. They report no fault, but
leave anything unusual to the general checks.
"""

from typing import Any

import numpy as np
import pandas as pd

from chalklearn._core.types import Array, Table

FLOATS = (np.float64, np.float32)
_NUMBERS = frozenset(map(np.dtype, "?bBhHiIlLqQefd"))
_SMALL = 2**18  # entries: beyond this, the general checks are a small part of the work


def is_finite(values: Array) -> bool:
    return int(np.count_nonzero(np.isfinite(values))) == values.size  # quicker than `all`


def plain_floats(X: Table, dtype: Any, lazily: bool) -> Array | None:
    """Return X as `check_table` would, or None if that needs the general checks."""
    common = _common_type(X)
    if common is None or X.size == 0 or (X.size > _SMALL and not lazily):
        return None
    accepted = dtype if isinstance(dtype, tuple) else (dtype,)
    if common in accepted:
        wanted = common
    elif accepted[0] is np.float64:  # which no number overflows
        wanted = np.dtype(np.float64)
    else:
        return None
    values: Array = X if type(X) is np.ndarray else X.to_numpy(wanted)
    values = np.asarray(values, wanted, None if lazily else "C")
    return values if lazily or (values.flags.aligned and is_finite(values)) else None


def _common_type(X: Table) -> np.dtype[Any] | None:
    if type(X) is np.ndarray:
        return X.dtype if X.ndim == 2 and X.dtype in _NUMBERS else None
    if type(X) is pd.DataFrame and (types := set(X.dtypes.to_numpy())) and types <= _NUMBERS:
        return np.result_type(*types)
    return None


def takes_plain_columns(estimator: Any, X: Table, reset: bool) -> bool:
    """Return whether X's columns are plainly the estimator's. With `reset`, record them."""
    if type(X) is np.ndarray and X.ndim == 2:
        names = None
    elif type(X) is pd.DataFrame and _are_names(X.columns):
        names = X.columns.tolist()
    else:
        return False
    known = getattr(estimator, "feature_names_in_", None)
    if not reset:
        has_same_names = names == (None if known is None else list(known))
        return has_same_names and getattr(estimator, "n_features_in_", None) == X.shape[1]
    if known is not None:
        return False
    if names is not None:
        estimator.feature_names_in_ = np.array(names, object)
    estimator.n_features_in_ = X.shape[1]
    return True


def _are_names(columns: pd.Index) -> bool:
    return set(map(type, columns.tolist())) == {str} and columns.is_unique


def plain_vector(y: Any, length: int) -> Array | None:
    """Return an array or a series of finite numbers as an array, and anything else as None."""
    if type(y) is pd.Series and y.dtype in _NUMBERS:
        y = y.to_numpy()
    return y if is_plain_vector(y, length) else None


def is_plain_vector(y: Any, length: int) -> bool:
    """Return whether y is an array of finite numbers, which needs no further check."""
    is_array = type(y) is np.ndarray and y.shape == (length,) and y.dtype.isnative
    return is_array and (y.dtype.kind in "biu" or (y.dtype in FLOATS and is_finite(y)))
