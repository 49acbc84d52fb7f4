"""The boundary between users' data and kernels, which check nothing themselves.

Every table is converted to a C-ordered array or to a CSR matrix, so that a kernel is compiled only
once for each float type.
"""

from typing import Any

import numpy as np
import pandas as pd
from narwhals.dependencies import is_polars_dataframe
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import validation
from sklearn.utils.validation import check_array, validate_data

from chalklearn._core.alerts import warn
from chalklearn._core.plain_input import FLOATS as FLOATS
from chalklearn._core.plain_input import is_finite, plain_floats, plain_vector, takes_plain_columns
from chalklearn._core.sparse_checks import refuse_damaged
from chalklearn._core.types import Array, Checked, Table, Vector


def check_is_fitted(estimator: Any, attribute: str | None = None) -> None:
    """Raise as scikit-learn's check does, but spare a fitted estimator the building of its tags."""
    if (attribute or "n_features_in_") not in vars(estimator):
        validation.check_is_fitted(estimator, attribute)


def check_table(
    estimator: Any, X: Table, *, reset: bool,
    dtype: Any = FLOATS, lazily: bool = False, sort: bool = True,
) -> Checked:  # fmt: skip
    """Return X as a finite C-ordered array or canonical CSR matrix, copying only if it must.

    With `reset`, record X's columns on the estimator. Otherwise check that they are those recorded.

    `lazily` is for a caller that reads X once, a block at a time. A dense X then keeps its layout,
    and its values are not checked, so call `check_finite_table` if a result is not finite.
    Without `sort`, a sparse row's entries stay as they came: in any order, and perhaps repeated.
    """
    values = plain_floats(X, dtype, lazily)
    if values is not None and takes_plain_columns(estimator, X, reset):
        return values
    refuse_unreadable(X, "X")
    X = validate_data(estimator, with_plain_names(X), reset=reset, **_options(dtype, lazily))
    return _canonical(X, lazily, sort)


def is_ready(estimator: Any, X: Table) -> bool:
    """Return whether X is a few finite rows that a fitted estimator can take as they are."""
    is_usable = type(X) is np.ndarray and plain_floats(X, FLOATS, lazily=False) is X
    return is_usable and takes_plain_columns(estimator, X, reset=False)


def check_table_and_target(
    estimator: Any, X: Table, y: Any, *, reset: bool, dtype: Any = FLOATS, lazily: bool = False
) -> tuple[Checked, Array]:
    """Return X as `check_table` does, and y as an array with a row for each of X's."""
    values = plain_floats(X, dtype, lazily)
    target = None if values is None else plain_vector(y, len(values))
    if values is not None and target is not None and takes_plain_columns(estimator, X, reset):
        return values, target
    refuse_unreadable(X, "X")
    refuse_unreadable(y, "y")
    X, y = validate_data(
        estimator, with_plain_names(X), y, reset=reset, multi_output=True, **_options(dtype, lazily)
    )
    return _canonical(X, lazily), y.toarray() if sparse.issparse(y) else y


def with_plain_names(X: Table) -> Table:
    """Return a polars frame as a pandas one. scikit-learn 1.8 would miss its columns' names."""
    if not is_polars_dataframe(X):
        return X
    return pd.DataFrame(X.to_numpy(), columns=X.columns, copy=False)


def record_columns(estimator: Any, X: Table, *, reset: bool) -> None:
    """Record X's columns, or check them against those recorded, without reading its values."""
    if not takes_plain_columns(estimator, X, reset):
        header = pd.DataFrame(columns=X.columns) if is_polars_dataframe(X) else X
        validate_data(estimator, header, reset=reset, skip_check_array=True)


def _options(dtype: Any, lazily: bool) -> dict[str, Any]:
    order = None if lazily else "C"
    return {"accept_sparse": "csr", "dtype": dtype, "order": order, "ensure_all_finite": not lazily}


def column_names(estimator: Any) -> list[str]:
    numbered = (f"x{j}" for j in range(estimator.n_features_in_))
    return list(getattr(estimator, "feature_names_in_", numbered))


def listed_columns(estimator: Any, chosen: Array) -> str:
    """Return the names of the first 20 chosen columns, as text for a message."""
    names = column_names(estimator)
    text = ", ".join(repr(names[j]) for j in chosen[:20])
    return f"{text}, ..." if len(chosen) > 20 else text


def check_finite_table(X: Checked, *, allow_nan: bool = False) -> None:
    """Raise if X holds infinity or NaN. If it holds neither, a non-finite result is an overflow."""
    values = X.data if sparse.issparse(X) else X
    if np.isinf(values).any():
        raise ValueError("Input X contains infinity. Replace it, or drop its rows.")
    if not allow_nan and np.isnan(values).any():
        raise ValueError("Input X contains NaN. Fill it in, for example with TableEncoder.")


def check_matrix(values: Any, name: str, *, finite: bool = True) -> Checked:
    """Check and convert a matrix that is not an estimator's input, such as a callback's result."""
    refuse_damaged(values, name)
    options = {**_options(FLOATS, lazily=False), "ensure_all_finite": finite}
    return _canonical(check_array(values, input_name=name, **options))


def check_not_negative(X: Checked, meaning: str) -> None:
    values = X.data if sparse.issparse(X) else X
    if values.size and values.min() < 0:
        raise ValueError(f"Negative values in data, down to {values.min():g}, cannot be {meaning}.")


def flatten_column(y: Array) -> Array:
    """Return a target of one column as a vector, with the warning that scikit-learn gives."""
    if y.shape[1:] != (1,):
        return y
    message = "A column-vector y was passed when a 1d array was expected. Pass y.ravel()."
    warn(message, DataConversionWarning)
    return y.ravel()


def check_weights(weights: ArrayLike | None, n_rows: int, name: str) -> Vector | None:
    """Return one finite, non-negative float64 for each row, or None if there are no weights."""
    if weights is None:
        return None
    refuse_masked(weights, name)
    if np.isscalar(weights):
        weights = np.full(n_rows, weights)
    checked: Vector = check_array(
        weights, ensure_2d=False, dtype=np.float64, order="C", input_name=name
    )
    if checked.shape != (n_rows,):
        raise ValueError(f"{name} has shape {checked.shape}. Give one weight per row: ({n_rows},).")
    if checked.min() < 0:
        raise ValueError(f"{name} is negative in row {checked.argmin()}. Use weights of 0 or more.")
    if (largest := checked.max()) and not 1e-290 < largest < 1e300 / n_rows:
        raise ValueError(f"{name} is too large or too small to sum. Multiply it by a constant.")
    return checked


def refuse_no_weight(weights: Vector | None) -> None:
    if weights is not None and not weights.any():
        raise ValueError("Every sample weight is zero, which leaves no row to learn from.")


def check_numbers(values: Any, shape: tuple[int, ...], dtype: Any, name: str) -> Array:
    """Return an array that a user may have assigned, after checking its shape and its values."""
    array: Array = values
    if type(array) is not np.ndarray or array.dtype != dtype:
        with np.errstate(over="ignore"):
            array = np.asarray(values, dtype)
    if array.shape != shape:
        raise ValueError(f"{name} has shape {array.shape}, and this model needs {shape}.")
    if not is_finite(array):
        raise ValueError(f"{name} holds NaN, infinity or a value too large for {array.dtype}.")
    return array


def refuse_unreadable(values: Any, name: str) -> None:
    refuse_masked(values, name)
    refuse_damaged(values, name)


def refuse_masked(values: Any, name: str) -> None:
    """Refuse masked entries, since conversion would drop the mask and use the values under it."""
    if isinstance(values, np.ma.MaskedArray) and np.ma.getmask(values).any():
        raise ValueError(f"{name} has masked entries. Fill them, or drop their rows.")


def _canonical(X: Any, lazily: bool = False, sort: bool = True) -> Checked:
    """Return an aligned C-ordered array, or a CSR matrix with sorted and distinct indices."""
    if not sparse.issparse(X):
        return X if lazily else np.require(X, requirements=["C", "A"])
    if X.shape[1] >= 2**31:
        raise ValueError(f"X has {X.shape[1]:,} columns, and the limit is 2**31 - 1.")
    # Wrap the same arrays in a new object, since the flags that SciPy has cached may be stale.
    X = sparse.csr_array((X.data, X.indices, X.indptr), shape=X.shape)
    if sort and not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


def check_underflow(estimator: Any, has_underflowed: Array, varies: Array) -> None:
    """Report the columns whose squares underflow in float64, so that they would look constant.

    Refuse X if no other column varies. Otherwise the fit is still useful, so only warn.
    """
    if not has_underflowed.any():
        return
    if not (varies & ~has_underflowed).any():
        raise ValueError("X is too small to square in float64. Rescale it.")
    columns = listed_columns(estimator, np.flatnonzero(has_underflowed))
    warn(f"The columns {columns} are too small to square in float64, and are lost. Rescale them.")
