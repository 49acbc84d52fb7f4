"""Checks of the private state that kernels trust. Public attributes are checked as they are used.

A file's checksums catch accidents. These catch a file that was forged along with its checksums.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from chalklearn._core.checks import FLOATS, check_matrix
from chalklearn._core.parameters import check_parameters
from chalklearn._model_files._catalogue import class_at


def is_state(cls: type, name: str) -> bool:
    """State may not hide a class's methods or tables. It may hide a flag or a property."""
    is_plain = name.isidentifier() and not name.startswith("__")
    return is_plain and isinstance(getattr(cls, name, False), bool | property)


def check_soundness(model: Any) -> None:
    if hasattr(model, "_parameter_constraints"):
        check_parameters(model)
    for attribute, is_sound in _CHECKS.items():
        if attribute in vars(model) and not is_sound(model):
            raise ValueError(f"{type(model).__name__}'s {attribute} does not match the rest of it")


def _is(array: Any, dtype: Any, *shape: int) -> bool:
    is_plain = type(array) is np.ndarray and array.flags.c_contiguous
    return bool(is_plain and array.dtype == dtype and array.shape == shape)


def _are_offsets(offsets: Any, total: int) -> bool:
    return bool(offsets[0] == 0 and offsets[-1] == total and (offsets[1:] >= offsets[:-1]).all())


def _network(model: Any) -> bool:
    sizes, theta, state = model._layer_sizes, model._parameters, getattr(model, "_state", None)
    length = sum((n_in + 1) * n_out for n_in, n_out in pairwise(sizes))
    n_moments = class_at("neural_network._mlp._N_MOMENTS").get(state and state.solver)
    return (
        len(sizes) > 1
        and all(isinstance(size, int | np.integer) and 0 < size < 2**31 for size in sizes)
        and sizes[0] == model.n_features_in_
        and theta.dtype in FLOATS
        and _is(theta, theta.dtype, length)
        and (not n_moments or _is(model._state.moments, theta.dtype, n_moments, length))
    )


def _local_rows(model: Any) -> bool:
    (positions, values, log_weights), d = model._rows, model.n_features_in_
    n, (rank, n_targets) = len(log_weights), model._slopes.shape
    return (
        n > 0
        and all(_is(x, float, d) for x in (model._x_mean, model._units))
        and _is(positions, float, d, n)
        and _is(values, float, rank + n_targets, n)
        and _is(log_weights, float, n)
    )


def _perceptron(model: Any) -> bool:
    shape = len(model.classes_) if len(model.classes_) > 2 else 1, model.n_features_in_ + 1
    return _is(model._totals, float, *shape)


def _index(model: Any) -> bool:
    return bool(model._index.n_columns == model.n_features_in_)


def _affinity(model: Any) -> bool:
    X = model._affinity.X
    return bool(X.shape == (model._affinity.n_rows, model.n_features_in_))


def _machine(model: Any) -> bool:
    machine, k = model._machine, len(model.classes_)
    n, is_given = len(machine.support), machine.kernel.name == "precomputed"
    if not is_given:
        machine.vectors = check_matrix(machine.vectors, "support_vectors_")
    return (
        type(machine.kernel) is class_at("svm._kernels.Kernel")
        and (is_given or machine.vectors.shape == (n, model.n_features_in_))
        and _is(machine.support, np.int64, n)
        and _is(machine.starts, np.int64, k + 1)
        and _are_offsets(machine.starts, n)
        and _is(machine.beta, float, k - 1, n)
        and _is(machine.intercepts, float, k * (k - 1) // 2)
    )


def _sigmoids(model: Any) -> bool:
    sigmoids, n_pairs = model._sigmoids, len(model._machine.intercepts)
    return _is(sigmoids, float, 2, n_pairs) and bool(np.isfinite(sigmoids).all())


def _crf(model: Any) -> bool:
    ((offsets, labels), states, moves), k = model._weights, len(model.classes_)
    return (
        list(model._numbers.values()) == list(range(len(model._numbers)))
        and _is(offsets, np.uint32, len(model._numbers) + 1)
        and _is(labels, np.uint32, len(states))
        and _are_offsets(offsets, len(labels))
        and bool(labels.max(initial=0) < k)
        and _is(states, float, len(labels))
        and _is(moves, float, k, k)
    )


def _coverage(model: Any) -> bool:
    n_rows, *shares = model._coverage
    values = [share for by_column in shares for share in dict.values(by_column)]
    return len(shares) == 2 and n_rows > 0 and all(0 <= share <= 1 for share in values)


def _date_mask(model: Any) -> bool:
    return _is(model._is_date, bool, model.n_features_in_)


def _holds(attribute: str, *places: str) -> Callable[[Any], bool]:
    """A part's own constructor has checked it, so nothing else may stand in its place."""
    return lambda model: isinstance(getattr(model, attribute), tuple(map(class_at, places)))


def _all(*checks: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda model: all(check(model) for check in checks)


_AFFINITIES = (f"semi_supervised._affinity.{x}" for x in ("Gaussian", "Neighbours", "Precomputed"))
_CHECKS = {
    "_parameters": _network,
    "_rows": _all(_holds("_rows", "linear_model._local_fit.Neighbourhood"), _local_rows),
    "_totals": _perceptron,
    "_index": _all(_holds("_index", "neighbors._index.Index"), _index),
    "_affinity": _all(_holds("_affinity", *_AFFINITIES), _affinity),
    "_machine": _all(_holds("_machine", "svm._machine.Machine"), _machine),
    "_sigmoids": _sigmoids,
    "_weights": _all(_holds("_weights", "crf._weights.Weights"), _crf),
    "tree_": _holds("tree_", "tree._tree.Tree"),
    "_coverage": _coverage,
    "_is_date": _date_mask,
}
