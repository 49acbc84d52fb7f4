"""A network's parameters: one flat buffer, with a view for each layer.

Layer l maps the n_l units of level l to the n_(l+1) of level l + 1. Its parameters are one matrix
θ_l of n_l + 1 rows: the weights W_l, and under them the biases b_l.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import read_only
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn._core.views import matrix_at
from chalklearn.neural_network._activations import ACTIVATIONS


class Network(NamedTuple):
    """A network as kernels see it."""

    parameters: Vector  # read-only: an optimiser holds the writable buffer
    sizes: Indices  # n_0, ..., n_L
    starts: Indices  # where each θ_l begins in `parameters`
    activations: Indices  # of the hidden levels 1, ..., L - 1


def as_network(parameters: Vector, sizes: tuple[int, ...], activations: tuple[str, ...]) -> Network:
    """Describe a buffer to the kernels, having checked that it is as long as they will assume."""
    if parameters.shape != (parameter_count(sizes),) or len(activations) != len(sizes) - 2:
        raise ValueError("The network's parameters do not match its layers. Fit it again.")
    return Network(read_only(parameters), *_layout(sizes, activations))


@lru_cache(maxsize=64)
def _layout(sizes: tuple[int, ...], activations: tuple[str, ...]) -> tuple[Indices, ...]:
    starts = [parameter_count(sizes[: l + 1]) for l in range(len(sizes) - 1)]
    codes = [ACTIVATIONS.index(name) for name in activations]
    return tuple(np.array(values, np.int64) for values in (sizes, starts, codes))


def parameter_count(sizes: Sequence[int]) -> int:
    """Σ_l (n_l + 1) n_(l+1)"""
    return sum((n_in + 1) * n_out for n_in, n_out in pairwise(sizes))


def layer_views(parameters: Vector, sizes: Sequence[int]) -> list[Matrix]:
    """Return θ_0, θ_1, ... as views of the buffer."""
    ends = [parameter_count(sizes[: l + 1]) for l in range(len(sizes))]
    return [
        parameters[start:stop].reshape(-1, n_out)
        for (start, stop), n_out in zip(pairwise(ends), sizes[1:], strict=True)
    ]


@kernel
def layer(network: Network, l: int) -> tuple[Matrix, Vector]:
    """Return W_l and b_l."""
    n_in, n_out = network.sizes[l], network.sizes[l + 1]
    theta = matrix_at(network.parameters, network.starts[l], n_in + 1, n_out)
    return theta[:n_in], theta[n_in]


def glorot_initialise(theta: Matrix, activation: str, rng: np.random.RandomState) -> None:
    """θ ~ U(-r, r), with r = √(6 / (n_in + n_out))  (Glorot and Bengio, 2010).

    Logistic networks take 2 for the 6, which gives them the same start as scikit-learn's.
    """
    n_in, n_out = len(theta) - 1, theta.shape[1]
    r = np.sqrt((2 if activation == "logistic" else 6) / (n_in + n_out))
    theta[:] = rng.uniform(-r, r, theta.shape)
