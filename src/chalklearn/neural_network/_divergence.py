"""Training that has blown up is an error, never a model."""

from typing import Any, NoReturn

import numpy as np

from chalklearn._core.types import Vector
from chalklearn.neural_network._dataset import Dataset
from chalklearn.neural_network._network import as_network
from chalklearn.neural_network._prediction import evaluate

_BLOW_UP = 1e3
_SAMPLE_ROWS = 2000


def check_finite(model: Any, *values: Any) -> None:
    """Raise if a loss or any entry of an array has overflowed."""
    if not all(np.isfinite(value).all() for value in values):
        _raise(model, "its loss or its weights overflowed")


def check_not_blown_up(model: Any, start: Vector, data: Dataset) -> None:
    """Raise if training ended far worse than both its start and a network of zeros.

    An explosion can stop short of overflow, by killing the units that fed it. The loss then stays
    huge and still, which looks like convergence.
    """
    sample = data._replace(rows=data.rows[:: max(len(data.rows) // _SAMPLE_ROWS, 1)], weights=None)

    def loss_at(parameters: Vector) -> float:
        network = as_network(parameters, model._layer_sizes, model._activations)
        return evaluate(network, sample, model.out_activation_, model._decide, model.n_jobs)[0]

    if model.loss_ > _BLOW_UP:  # ordinary fits are spared the three evaluations
        before, after = loss_at(start), loss_at(model._parameters)
        if not after <= _BLOW_UP * max(before, loss_at(np.zeros_like(start)), 1):
            _raise(model, f"its loss rose from {before:.3g} to {after:.3g}")


def _raise(model: Any, symptom: str) -> NoReturn:
    rate = f", or use a smaller learning_rate_init than {model.learning_rate_init}"
    raise ValueError(
        f"{type(model).__name__} diverged: {symptom}. Scale X (and a numeric y), for example "
        f"with StandardScaler{'' if model.solver == 'lbfgs' else rate}."
    )
