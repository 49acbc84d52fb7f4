"""Reading the parameters that give a value for each hidden layer, or one for all."""

from typing import Any

import numpy as np

from chalklearn._core.parameters import BELOW_ONE, COUNT, check_argument
from chalklearn._core.sklearn_private import StrOptions
from chalklearn._core.types import Vector
from chalklearn.neural_network._activations import ACTIVATIONS

ACTIVATION = StrOptions(set(ACTIVATIONS))


def hidden_sizes(model: Any) -> tuple[int, ...]:
    return tuple(map(int, _per_layer(model, "hidden_layer_sizes", None, COUNT)))


def hidden_activations(model: Any, n_hidden: int) -> tuple[str, ...]:
    return tuple(map(str, _per_layer(model, "activation", n_hidden, ACTIVATION)))


def dropout_rates(model: Any, n_hidden: int) -> Vector:
    return np.array(_per_layer(model, "dropout", n_hidden, BELOW_ONE), np.float64)


def _per_layer(model: Any, name: str, n_hidden: int | None, constraint: object) -> list[Any]:
    value = getattr(model, name)
    values = [value] * (1 if n_hidden is None else n_hidden) if np.isscalar(value) else list(value)
    if n_hidden not in (None, len(values)):
        raise ValueError(
            f"{name} has {len(values)} entries for {n_hidden} hidden layers. "
            "Give one for each layer, or a single value for all."
        )
    for l, entry in enumerate(values):
        check_argument(type(model).__name__, f"{name}[{l}]", entry, constraint)
    return values
