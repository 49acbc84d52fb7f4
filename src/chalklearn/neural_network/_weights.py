"""`coefs_` and `intercepts_`: the public faces of the flat parameter buffer."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError

from chalklearn._core.checks import check_numbers
from chalklearn._core.memory import aligned_copy
from chalklearn._core.types import Array
from chalklearn.neural_network._network import layer_views, parameter_count


class LayerViews:
    """An attribute that reads as a list of views, one for each layer, and copies in when set.

    Setting it makes a new buffer, so arrays that were read earlier keep the old values and can be
    assigned back.
    """

    def __init__(self, rows: int | slice) -> None:
        self.rows = rows

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, model: Any, owner: type | None = None) -> list[Array]:
        if model is None:
            return self  # type: ignore[return-value]
        if not model.__sklearn_is_fitted__():
            raise NotFittedError(f"{type(model).__name__} has no {self.name} until it is fitted.")
        return _WriteThrough(model, self.name, self._views(model._parameters, model._layer_sizes))

    def __set__(self, model: Any, arrays: Sequence[Any]) -> None:
        is_new = not model.__sklearn_is_fitted__()
        if is_new and self.name != "coefs_":
            raise NotFittedError(f"Assign coefs_ before {self.name}, or fit the model first.")
        parameters, sizes = _blank(arrays) if is_new else (model._parameters, model._layer_sizes)
        parameters = aligned_copy(parameters, parameters.dtype)
        views = self._views(parameters, sizes)
        if len(arrays) != len(views):
            raise ValueError(
                f"{self.name} takes one array a layer: {len(views)}, not {len(arrays)}."
            )
        for l, (view, array) in enumerate(zip(views, arrays, strict=True)):
            view[...] = check_numbers(array, view.shape, view.dtype, f"{self.name}[{l}]")
        if is_new:
            model._adopt(parameters, sizes)
        model._parameters = parameters

    def _views(self, parameters: Array, sizes: Sequence[int]) -> list[Array]:
        return [theta[self.rows] for theta in layer_views(parameters, sizes)]


def _blank(coefs: Sequence[Any]) -> tuple[Array, tuple[int, ...]]:
    """Return zeros for a network with the shapes of weights that were trained elsewhere."""
    matrices = [np.asarray(W) for W in coefs]
    if not matrices or any(W.ndim != 2 or W.size == 0 for W in matrices):
        raise ValueError("coefs_ takes a list of matrices, each of shape (inputs, outputs).")
    sizes = len(matrices[0]), *(W.shape[1] for W in matrices)
    dtype = np.float32 if all(W.dtype == np.float32 for W in matrices) else np.float64
    return np.zeros(parameter_count(sizes), dtype), sizes


class _WriteThrough(list[Array]):
    """A list through which `model.coefs_[0] = W` reaches the model. Its copies are plain lists."""

    def __init__(self, model: Any, name: str, views: list[Array]) -> None:
        super().__init__(views)
        self._model, self._name = model, name

    def __setitem__(self, index: Any, value: Any) -> None:
        arrays = list(self)
        arrays[index] = value
        setattr(self._model, self._name, arrays)
        super().__setitem__(slice(None), getattr(self._model, self._name))

    def __reduce_ex__(self, protocol: Any) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        return list, (list(self),)
