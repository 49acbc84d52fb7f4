"""The forward and backward passes, on some rows of a batch. Every solver uses these.

With one row of each matrix for each example, and ⊙ for the product entry by entry:

    forward     A_0 = X            A_(l+1) = f(A_l W_l + b_l)     S_(l+1) = f'(A_l W_l + b_l)
    backward    Δ_L = ∂loss/∂Z_L   Δ_l = (Δ_(l+1) W_lᵀ) ⊙ S_l
    gradient    ∂/∂W_l = A_lᵀ Δ_(l+1)                             ∂/∂b_l = 1ᵀ Δ_(l+1)

The last layer has no f: it leaves Z_L for the loss.
"""

from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import aligned_zeros, in_whole_lines, require_memory
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn._core.views import flat, matrix_at
from chalklearn._numerics.products import affine, multiply
from chalklearn._numerics.rows import Rows, gather, new_batch, rows_affine, rows_transposed_times
from chalklearn._numerics.vectors import multiply_each, scale, total
from chalklearn.neural_network._activations import activate, drop_out
from chalklearn.neural_network._losses import losses_and_deltas
from chalklearn.neural_network._network import Network, layer


class Examples(NamedTuple):
    """What a network learns from."""

    X: Rows
    Y: Matrix  # a column for each output, or for softmax one column of class numbers
    weights: Vector  # float64, or empty where every row counts once
    output: int  # the kind of output unit, which decides the loss


class Dropout(NamedTuple):
    """The share of each hidden level to drop, and the seed of this epoch's masks."""

    rates: Vector
    seed: int


def no_dropout(network: Network) -> Dropout:
    return Dropout(np.zeros(len(network.activations)), 0)


class Batch(NamedTuple):
    """Room for one batch's pass through a network."""

    X: Rows
    levels: Matrix  # three rows, which hold the A_l, the S_l and the Δ_l
    starts: Indices  # where level l begins in each of them
    sizes: Indices  # n_l
    ones: Vector


def allocate_batch(network: Network, X: Rows, n_rows: int) -> Batch:
    """Return room for `n_rows` examples."""
    dtype, sizes = network.parameters.dtype, network.sizes.tolist()
    starts = [0, 0]
    for size in sizes[1:]:
        starts.append(starts[-1] + in_whole_lines(n_rows * size))
    require_memory(3 * starts[-1] * dtype.itemsize, "A batch", "Use a smaller batch_size.")
    levels = aligned_zeros((3, starts[-1]), dtype)
    ones = np.ones(n_rows, dtype)
    return Batch(new_batch(X, n_rows), levels, np.array(starts, np.int64), network.sizes, ones)


@kernel
def level(batch: Batch, l: int, first: int, n: int) -> tuple[Matrix, Matrix, Matrix]:
    """Return n rows of A_l, S_l and Δ_l, from row `first` on."""
    width = batch.sizes[l]
    start = batch.starts[l] + first * width
    return (
        matrix_at(batch.levels[0], start, n, width),
        matrix_at(batch.levels[1], start, n, width),
        matrix_at(batch.levels[2], start, n, width),
    )


@kernel
def forward(
    network: Network, X: Rows, chosen: Indices, dropout: Dropout, batch: Batch, first: int
) -> None:
    """A_(l+1) <- f(A_l W_l + b_l), for the `chosen` rows of X, from batch row `first` on."""
    n, n_layers = len(chosen), len(network.starts)
    gather(X, chosen, batch.X, first)
    W, b = layer(network, 0)
    rows_affine(batch.X, first, 0, W, b, level(batch, 1, first, n)[0])
    for l in range(1, n_layers):
        A, S, _ = level(batch, l, first, n)
        activate(network.activations[l - 1], flat(A), flat(S))
        if dropout.rates[l - 1] > 0:
            for i in range(n):
                key = dropout.seed + ((chosen[i] * n_layers + l) << 24)
                drop_out(dropout.rates[l - 1], key, A[i], S[i])
        W, b = layer(network, l)
        affine(A, W, b, level(batch, l + 1, first, n)[0])


@kernel
def output_deltas(
    examples: Examples, chosen: Indices, share: float, batch: Batch, first: int
) -> float:
    """Δ_L <- share · w_i ∂loss_i/∂Z_L for each chosen row i. Return Σ_i w_i loss_i."""
    n = len(chosen)
    Z, unused_slopes, delta = level(batch, len(batch.sizes) - 1, first, n)
    Y = matrix_at(flat(unused_slopes), 0, n, examples.Y.shape[1])
    for j in range(Y.shape[1]):
        for i in range(n):
            Y[i, j] = examples.Y[chosen[i], j]
    losses_and_deltas(examples.output, Z, Y, delta)
    if len(examples.weights) == 0:
        scale(share, flat(delta))
        return total(flat(Z))
    loss = 0.0
    for i in range(n):
        scale(share * examples.weights[chosen[i]], delta[i])
        loss += examples.weights[chosen[i]] * total(Z[i])
    return loss


@kernel
def backward(network: Network, batch: Batch, first: int, n: int) -> None:
    """Δ_l <- (Δ_(l+1) W_lᵀ) ⊙ S_l, from the last hidden level to the first."""
    for l in range(len(network.starts) - 1, 0, -1):
        W, _ = layer(network, l)
        _, S, delta = level(batch, l, first, n)
        multiply(level(batch, l + 1, first, n)[2], W.T, delta)
        multiply_each(flat(S), flat(delta))


@kernel
def layer_gradient(batch: Batch, first: int, n: int, l: int, top: int, G: Matrix) -> None:
    """G <- ∂/∂θ_l = [A_l 1]ᵀ Δ_(l+1), from its row `top` on, over n rows of the batch."""
    delta = level(batch, l + 1, first, n)[2]
    of_weights, of_biases = G[: batch.sizes[l] - top], G[batch.sizes[l] - top :]
    if l == 0:
        rows_transposed_times(batch.X, first, top, delta, of_weights, False)
    else:
        A = level(batch, l, first, n)[0]
        multiply(A[:, top : top + len(of_weights)].T, delta, of_weights)
    if len(of_biases):
        multiply(matrix_at(batch.ones, 0, 1, n), delta, of_biases)
