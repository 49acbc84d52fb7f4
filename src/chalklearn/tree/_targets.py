"""Checking y, and numbering its labels."""

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array

from chalklearn._core.checks import refuse_unreadable
from chalklearn._core.distinct import numbered
from chalklearn._core.labels import check_are_classes
from chalklearn._core.plain_input import is_plain_vector
from chalklearn._core.types import Array, Indices, Table


def target_array(y: Table) -> Array:
    """Return y as an array of one or two dimensions, with nothing missing."""
    if y is None:
        raise ValueError("This model requires y to be passed, but the target y is None.")
    if isinstance(y, np.ndarray) and y.size and is_plain_vector(y, y.size):
        return y
    refuse_unreadable(y, "y")
    y = y.toarray() if sparse.issparse(y) else y
    is_list = isinstance(y, list | tuple)
    cells = np.asarray(y, object if is_list else None)  # among text, NaN would become "nan"
    if np.any(pd.isna(cells)):
        raise ValueError("Input y contains NaN or None. Drop the rows that have no target.")
    cells = np.asarray(y) if is_list else cells
    if cells.dtype == object and cells.ndim == 1:
        return cells
    return np.asarray(check_array(cells, ensure_2d=False, dtype=None, input_name="y"))


def sorted_labels(y: Array) -> tuple[Indices, Array]:
    """Return each row's position among the sorted labels, and those labels."""
    if y.dtype != object:
        positions, labels = numbered(y)
        check_are_classes(y, labels)
        return positions, labels
    positions, labels = pd.factorize(y, sort=True)  # hashing text is quicker than sorting it
    check_classification_targets(labels[:20])
    return positions, labels
