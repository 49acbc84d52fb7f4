"""Class labels: which there are, their numbers, and their weights."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array

from chalklearn._core.checks import flatten_column, refuse_masked
from chalklearn._core.distinct import distinct, numbered
from chalklearn._core.plain_input import plain_vector
from chalklearn._core.types import Array, Indices, Vector


def check_labels(estimator: Any, y: Any, n_rows: int) -> Array:
    """Return y as a vector with a label for each of X's rows."""
    if y is None:
        name = type(estimator).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None.")
    if (plain := plain_vector(y, n_rows)) is not None:
        return plain
    refuse_masked(y, "y")
    labels = flatten_column(check_array(y, ensure_2d=False, dtype=None, input_name="y"))
    if labels.shape != (n_rows,):
        raise ValueError(f"y has shape {labels.shape}. Give one label per row of X: ({n_rows},).")
    return labels


def classes_of(estimator: Any, y: Array, declared: ArrayLike | None, *, is_partial: bool) -> Array:
    """Return the sorted labels of y, or those `declared` to `partial_fit`.

    The labels of an indicator matrix are its column numbers. A fitted model must keep its labels.
    """
    known = getattr(estimator, "classes_", None)
    if is_partial and declared is None:
        if known is None:
            raise ValueError("The first call to partial_fit needs classes=, with every label.")
        return np.asarray(known)
    classes = labels_in(y)
    if is_partial:
        classes = np.unique(np.asarray(declared))
    if known is None:
        return classes
    if set(classes.tolist()) != set(np.asarray(known).tolist()):
        raise ValueError(
            f"Training cannot carry on with the classes {classes}: the model has {known}. "
            "Call fit with warm_start=False to start again."
        )
    return np.asarray(known)


def labels_in(y: Array) -> Array:
    """Return the sorted labels of y, unless it holds continuous numbers."""
    if y.ndim == 2 or y.dtype == object:
        check_classification_targets(y)
        return np.arange(y.shape[1]) if y.ndim == 2 else np.unique(y)
    labels = distinct(y)
    check_are_classes(y, labels)
    return labels


def check_are_classes(y: Array, labels: Array) -> None:
    """Refuse a y of continuous numbers, given its distinct values, `labels`."""
    if 2 * len(labels) > len(y):  # scikit-learn warns if most rows have their own class
        check_classification_targets(y)
    elif y.dtype.kind not in "biuU":  # given all of y, scikit-learn would sort it twice more
        check_classification_targets(labels.repeat(3))


def class_numbers(y: Array, classes: ArrayLike, name: str) -> Indices:
    """Return the position of each label of y in `classes`."""
    if y.ndim != 1:
        raise ValueError(f"{name} has shape {y.shape}, and this model takes one label a row.")
    positions = {label: position for position, label in enumerate(np.asarray(classes).tolist())}
    places, present = numbered(y)
    if unknown := [label for label in present.tolist() if label not in positions]:
        raise ValueError(
            f"{name} has the labels {unknown[:5]}, which are not among {list(positions)}."
        )
    return np.take([positions[label] for label in present.tolist()], places)


def class_weights(
    class_weight: Mapping[Any, float] | str, classes: ArrayLike, totals: Vector
) -> Vector:
    """Return a weight for each class, given the total weight of its rows.

    "balanced" is Σ_c total_c / (n_classes total_c). A class that a dict leaves out gets 1.
    """
    if isinstance(class_weight, str):
        is_present = totals > 0
        balanced: Vector = np.divide(
            totals.sum(), is_present.sum() * totals, out=np.ones(len(totals)), where=is_present
        )
        return balanced
    labels = np.asarray(classes).tolist()
    unknown = [label for label in class_weight if label not in labels]
    if unknown and not all(label in class_weight for label in labels):
        raise ValueError(f"class_weight names {unknown}, which are not among the classes {labels}.")
    weights = np.array([class_weight.get(label, 1.0) for label in labels], np.float64)
    if not (np.isfinite(weights).all() and weights.min() >= 0):
        raise ValueError(f"class_weight must be finite and not negative, and is {class_weight}.")
    return weights
