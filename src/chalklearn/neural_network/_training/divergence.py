"""Detecting that training has diverged, which is always an error."""

import math
from typing import Any

import numpy as np

from chalklearn._core.memory import read_only
from chalklearn._core.types import Vector
from chalklearn.neural_network._network import Network
from chalklearn.neural_network._training.dataset import Dataset, evaluate

_MAX_GROWTH = 1e3
_SAMPLE_ROWS = 2000


class DivergenceError(ArithmeticError):
    """Describes the symptom. `recording` turns it into a ValueError that gives the remedy."""


def check_finite(*values: Any) -> None:
    """Raise if a loss or any entry of an array has overflowed."""
    for value in values:
        if not (math.isfinite(value) if isinstance(value, float) else np.isfinite(value).all()):
            raise DivergenceError("its loss or its weights overflowed")


def check_final_loss(
    loss: float, network: Network, initial_theta: Vector, data: Dataset, n_jobs: int | None
) -> None:
    """Raise if training ended far worse than both its start and a network of zeros.

    Divergence need not end in overflow. A huge step can leave the units with zero derivatives. The
    loss then stays huge and constant, which looks like convergence.
    """
    if loss <= _MAX_GROWTH:  # ordinary fits are spared the three evaluations
        return
    sample = data._replace(rows=data.rows[:: max(len(data.rows) // _SAMPLE_ROWS, 1)], weights=None)
    before, after, at_zero = (
        evaluate(network._replace(theta=read_only(theta)), sample, np.asarray, n_jobs)[0]
        for theta in (initial_theta, network.theta, np.zeros_like(initial_theta))
    )
    if not after <= _MAX_GROWTH * max(before, at_zero, 1):
        raise DivergenceError(f"its loss rose from {before:.3g} to {after:.3g}")
