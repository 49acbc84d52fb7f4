"""Backpropagation: the gradient of a network's loss.

This is Algorithm 23.3 in Li Hang's *Machine Learning Methods*.

Layer t = 1, ..., s has the weights W_t, the biases b_t and the activation function a. Its net
inputs are Z_t and its outputs are H_t. Its errors are Δ_t = ∂J/∂Z_t, where J is the `Objective`.
In the last layer, a is the output activation, such as softmax. Y holds the targets, and the symbol
⊙ is the product entry by entry.

1. `forward`: H_0 = X, and for t = 1, ..., s:   Z_t = H_(t-1) W_t + b_t,   H_t = a(Z_t)
2. Propagate the errors back.
   a. `output_error`, from the loss:            Δ_s = H_s - Y
   b. `backward`, for t = s, ..., 2:            Δ_(t-1) = (Δ_t W_tᵀ) ⊙ a'(Z_(t-1))
   c. `layer_gradient`, for each t:             ∂J/∂W_t = H_(t-1)ᵀ Δ_t,   ∂J/∂b_t = 1ᵀ Δ_t

The book takes one example, as a column. We take many, as the rows of each matrix, so our W_t is the
transpose of the book's. Step 2a also multiplies each row by that example's factor in J, which is
1 / n for n unweighted examples. Step 2c leaves out the gradient of J's penalty, which is added
just before the update.

The book updates each layer during the backward pass, and we update all of them after it.
`minibatch_steps` in `_stochastic_gradient_descent.py` calls these four functions, as its steps 3a
to 3d, and then makes the update.
"""

import math
from typing import NamedTuple

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn._core.views import flat, matrix_at
from chalklearn._numerics.elementary import exp, sigmoid, softplus
from chalklearn._numerics.products import multiply
from chalklearn._numerics.rows import Rows, gather, rows_affine, rows_transposed_times
from chalklearn._numerics.softmax import softmax
from chalklearn._numerics.vectors import scale, total
from chalklearn.neural_network._activations import OUTPUTS, activate
from chalklearn.neural_network._dropout import Dropout, drop_out
from chalklearn.neural_network._network import Batch, Network, layer, weights_and_biases
from chalklearn.neural_network._products import net_inputs, propagate

IDENTITY, EXP, LOGISTIC, SOFTMAX = range(len(OUTPUTS))


class Objective(NamedTuple):
    """The function J that training minimises. For a minibatch of n examples with weights w_i,

        J = (Σ_i w_i loss_i + α/2 Σ_t ‖W_t‖²) / (n w̄)

    The w_i are the sample weights, and w̄ is their mean over all the data, so that a sample weight
    means the same in every minibatch. α is the strength of the L2 penalty.
    The book's objective is the case w_i = 1 and α = 0.
    """

    network: Network
    X: Rows
    Y: Matrix  # a column for each output, or for softmax one column of class numbers
    weights: Vector  # the w_i, or an empty vector if all are 1
    alpha: float
    mean_weight: float


@kernel
def forward(network: Network, X: Rows, rows: Indices, dropout: Dropout, batch: Batch) -> None:
    """Step 1: Z_t = H_(t-1) W_t + b_t and H_t = a(Z_t), starting from these rows of X.

    The output layer stops at Z_s, since the loss is computed from that. The derivatives a'(Z_t) are
    kept for the backward pass.
    """
    s = len(network.sizes) - 1
    gather(X, rows, batch.X, batch.first)
    W, b = weights_and_biases(network, 1)
    rows_affine(batch.X, batch.first, 0, W, b, layer(batch, 1).H)  # Z_1; X may be sparse
    for t in range(1, s):
        H, derivative, _ = layer(batch, t)
        activate(network.activations[t - 1], flat(H), flat(derivative))  # H_t
        if len(dropout.rates) and dropout.rates[t - 1] > 0:
            for i in range(len(rows)):
                key = dropout.seed + (rows[i] * s + t) * 2**24  # differs by example and by layer
                drop_out(dropout.rates[t - 1], key, H[i], derivative[i])
        W, b = weights_and_biases(network, t + 1)
        net_inputs(H, W, b, layer(batch, t + 1).H)  # Z_(t+1)


@kernel
def output_error(objective: Objective, rows: Indices, factor: float, batch: Batch) -> float:
    """Step 2a: set Δ_s = factor · w_i (H_s - Y) in each row i, and return Σ_i w_i loss_i.

    `factor` is 1 / (n w̄), which multiplies the summed loss in J. The layer's Z_s is overwritten.
    """
    Z, unused, delta = layer(batch, len(batch.sizes) - 1)  # this layer stores no derivatives
    Y = matrix_at(flat(unused), 0, len(rows), objective.Y.shape[1])  # so the targets go there
    for j in range(Y.shape[1]):
        for i in range(len(rows)):
            Y[i, j] = objective.Y[rows[i], j]
    apply_loss(objective.network.output, Z, Y, delta)  # Z now holds the losses
    if len(objective.weights) == 0:
        scale(factor, flat(delta))
        return total(flat(Z))
    loss = 0.0
    for i in range(len(rows)):
        scale(factor * objective.weights[rows[i]], delta[i])
        loss += objective.weights[rows[i]] * total(Z[i])
    return loss


@kernel
def backward(network: Network, batch: Batch) -> None:
    """Step 2b: Δ_(t-1) = (Δ_t W_tᵀ) ⊙ a'(Z_(t-1)), for t = s, ..., 2."""
    for t in range(len(network.sizes) - 1, 1, -1):
        W, _ = weights_and_biases(network, t)
        previous = layer(batch, t - 1)
        propagate(layer(batch, t).delta, W, previous.derivative, previous.delta)


@kernel
def layer_gradient(batch: Batch, t: int, first_row: int, G: Matrix) -> None:
    """Step 2c: ∂J/∂W_t = H_(t-1)ᵀ Δ_t and ∂J/∂b_t = 1ᵀ Δ_t, leaving out the penalty.

    The whole gradient is a matrix like θ_t, which is W_t with b_t as one more row. G gets len(G) of
    those rows, starting at `first_row`.
    """
    delta, n_weight_rows = layer(batch, t).delta, batch.sizes[t - 1] - first_row
    of_weights, of_biases = G[:n_weight_rows], G[n_weight_rows:]
    if t == 1:
        rows_transposed_times(batch.X, batch.first, first_row, delta, of_weights, False)
    else:
        H = layer(batch, t - 1).H
        multiply(H[:, first_row : first_row + len(of_weights)].T, delta, of_weights)
    if len(of_biases):
        multiply(matrix_at(batch.ones, 0, 1, batch.n_rows), delta, of_biases)


@kernel
def apply_loss(output: int, Z: Matrix, Y: Matrix, delta: Matrix) -> None:
    """Replace each net input z by its loss, and set δ = ∂loss/∂z.

    The output activation decides the loss, which is the negative log-likelihood of the target y. In
    all four cases δ is the prediction minus y. The losses are computed from z itself, and not from
    a rounded probability, so none of them needs clipping.
    """
    if output == SOFTMAX:
        cross_entropy(Z, flat(Y), delta)
    elif output == LOGISTIC:
        binary_cross_entropy(flat(Z), flat(Y), flat(delta))
    elif output == EXP:
        poisson_deviance(flat(Z), flat(Y), flat(delta))
    else:
        squared_error(flat(Z), flat(Y), flat(delta))


@kernel
def squared_error(z: Vector, y: Vector, delta: Vector) -> None:
    """loss = (z - y)² / 2,  δ = z - y"""
    for j in range(len(z)):
        delta[j] = z[j] - y[j]
        z[j] = z.dtype.type(0.5) * delta[j] * delta[j]


@kernel
def poisson_deviance(z: Vector, y: Vector, delta: Vector) -> None:
    """loss = y (ln y - z) + e^z - y,  δ = e^z - y"""
    for j in range(len(z)):
        delta[j] = exp(z[j]) - y[j]
        z[j] = (y[j] * (math.log(y[j]) - z[j]) if y[j] > 0 else 0) + delta[j]


@kernel
def binary_cross_entropy(z: Vector, y: Vector, delta: Vector) -> None:
    """loss = ln(1 + e^-z) where y = 1 and ln(1 + e^z) where y = 0,  δ = σ(z) - y"""
    for j in range(len(z)):
        delta[j] = sigmoid(z[j]) - y[j]
        z[j] = softplus(-z[j] if y[j] else z[j])


@kernel
def cross_entropy(Z: Matrix, labels: Vector, delta: Matrix) -> None:
    """loss = -ln p_y,  δ_j = p_j - [j = y], where p = softmax(z) and y is the row's label"""
    softmax(Z, delta)
    for i in range(len(Z)):
        y = int(labels[i])
        delta[i, y] -= 1
        for j in range(Z.shape[1]):
            Z[i, j] = -Z[i, j] if j == y else 0
