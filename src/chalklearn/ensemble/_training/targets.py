"""Checking the targets and weights of an ensemble."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.validation import check_array

from chalklearn._core.checks import check_weights, flatten_column, refuse_no_weight
from chalklearn._core.types import Array, Table, Vector
from chalklearn.tree._support.ensembles import target_array


class Targets(NamedTuple):
    """Numbers or the positions of classes. A row has weight for training or for validation."""

    y: Vector
    w: Vector
    w_held_out: Vector


def read_columns(y: Table, n_rows: int) -> Array:
    """Return y with a row for each of X's, in one or two dimensions."""
    y = target_array(y)
    if len(y) != n_rows:
        raise ValueError(f"X and y have inconsistent numbers of samples: {n_rows}, {len(y)}.")
    return np.asarray(y)


def read_vector(y: Table, n_rows: int | None = None) -> Array:
    """Return y as a vector."""
    y = flatten_column(target_array(y) if n_rows is None else read_columns(y, n_rows))
    if y.ndim != 1:
        raise ValueError(f"y should be a 1d array, and has shape {y.shape}.")
    return np.asarray(y)


def numbers(y: Array) -> Array:
    """Return a copy in float64."""
    if y.dtype.kind not in "biuf" or y.itemsize > 8:  # otherwise it is known to be finite
        y = check_array(y, dtype=np.float64, ensure_2d=False, input_name="y")
    return np.array(y, np.float64, order="C")


def read_weights(weights: Any, n_rows: int, name: str = "sample_weight") -> Vector | None:
    """Return a copy of the weights, of which some must be positive, or None."""
    checked = check_weights(weights, n_rows, name)
    refuse_no_weight(checked)
    return None if checked is None else checked.copy()


def weights_or_ones(weights: Any, n_rows: int, name: str = "sample_weight") -> Vector:
    checked = read_weights(weights, n_rows, name)
    return np.ones(n_rows) if checked is None else checked


def same_classes(new: list[Array], old: list[Array]) -> None:
    if not all(map(np.array_equal, new, old)):
        raise ValueError(
            f"A warm start cannot carry on with the classes {new[0]}: the model has {old[0]}. "
            "Set warm_start=False."
        )
