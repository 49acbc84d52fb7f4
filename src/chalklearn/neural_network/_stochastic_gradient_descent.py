"""Minibatch stochastic gradient descent, with momentum or Adam.

This is Algorithm 23.2 in Li Hang's *Machine Learning Methods*.

1. Initialise the parameters θ at random (`initialise`).
2. In each epoch (`stochastic_gradient_descent`), shuffle the examples.
3. Take them n at a time. For each such minibatch (`minibatch_steps`), use backpropagation:
   a. The forward pass gives the output of every layer (`forward`).
   b. The loss gives the error of the output layer (`output_error`).
   c. The backward pass gives the errors of the hidden layers (`backward`).
   d. The errors give the gradient g = ∂J/∂θ of the minibatch's objective J (`layer_gradient`).
   e. Update θ <- θ - η g, where η is the learning rate (`momentum_update` or `adam_update`).
4. Stop if training has converged (`_has_converged`), and otherwise go back to step 2.

The book shuffles once, before it initialises θ, and we shuffle in every epoch. Its update is the
one of `solver="sgd"` with `momentum=0`. Steps 3a to 3d are the book's Algorithm 23.3, and their
functions are in `_backpropagation.py`.
"""

import math
from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import flush_denormals, restore_denormals
from chalklearn._core.team import Member, claim_task, claimed_task
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn._core.views import flat
from chalklearn._numerics.vectors import add_multiple, squared_norm
from chalklearn.neural_network._backpropagation import (
    Objective,
    backward,
    forward,
    layer_gradient,
    output_error,
)
from chalklearn.neural_network._dropout import Dropout
from chalklearn.neural_network._hyperparameters import Settings
from chalklearn.neural_network._network import Batch, batch_rows
from chalklearn.neural_network._parallel import minibatch as parallel
from chalklearn.neural_network._training.divergence import check_finite
from chalklearn.neural_network._training.history import History
from chalklearn.neural_network._training.state import TrainingState

ADAM, MOMENTUM, NESTEROV, ACCUMULATE = range(4)
_SMALLEST_RATE = 1e-6  # the learning rate at which the adaptive schedule ends


def initialise(layers: list[Matrix], activations: list[str], rng: np.random.RandomState) -> None:
    """Step 1: draw each layer's weights and biases uniformly from [-r, r].

    For n_in inputs and n_out units, r = √(6 / (n_in + n_out)) (Glorot and Bengio, 2010). Logistic
    layers take 2 in place of the 6, as they do in scikit-learn.
    """
    for theta_t, activation in zip(layers, activations, strict=True):
        n_in, n_out = len(theta_t) - 1, theta_t.shape[1]
        r = np.sqrt((2 if activation == "logistic" else 6) / (n_in + n_out))
        theta_t[:] = rng.uniform(-r, r, theta_t.shape)


def stochastic_gradient_descent(
    objective: Objective,
    theta: Vector,
    rows: Indices,
    settings: Settings,
    state: TrainingState,
    rng: np.random.RandomState,
    history: History,
) -> bool:
    """Steps 2 to 4: train θ in place on these rows of the data. Return whether it converged.

    `state` carries the optimiser from one call to the next, and `history` records each epoch. With
    early stopping, θ ends at its best epoch, even after Ctrl-C.
    """
    scheduler = parallel.Scheduler(objective, settings.batch_size, settings.n_jobs)
    best_theta = theta.copy() if settings.early_stopping else None
    has_dropout, has_converged = settings.dropout.any(), False
    try:
        for _ in range(settings.max_iter):
            if settings.shuffle:  # step 2
                rng.shuffle(rows)

            # Step 3. A seed is drawn only for dropout, so other fits shuffle as in scikit-learn.
            seed = int(rng.randint(2**62, dtype=np.int64)) if has_dropout else 0
            dropout = Dropout(settings.dropout, seed)
            optimizer = _optimizer_for_epoch(theta, settings, state, history.n_rows_seen)
            loss, penalty = scheduler.run(minibatch_steps, rows, dropout, optimizer, state.n_steps)
            state.n_steps += math.ceil(len(rows) / settings.batch_size)
            check_finite(loss + penalty)

            # Step 4. The score is minus the loss, or with early stopping the validation score.
            score = history.record_epoch(loss, penalty, len(rows), state.best_score)
            if best_theta is not None and score > state.best_score:
                best_theta[:] = theta
            has_converged = _has_converged(score, settings, state, history)
            if has_converged:
                break
    finally:
        if best_theta is not None:
            theta[:] = best_theta
            state.reset_patience()  # a later partial_fit compares losses, not validation scores
    check_finite(theta, state.moments)
    return has_converged


class Optimizer(NamedTuple):
    """An update rule, with its constants and the arrays that it changes.

    The rule ACCUMULATE serves L-BFGS. It leaves θ alone, and adds up the gradients instead.
    """

    rule: int
    theta: Vector
    moments: Matrix  # (m, v) for Adam and (u,) for momentum, each as long as θ
    gradient_sum: Vector  # for ACCUMULATE: the sum of n g over the minibatches
    eta: float = 0.0
    beta_1: float = 0.0  # Adam's β1, or the momentum μ of the other two rules
    beta_2: float = 0.0
    epsilon: float = 0.0


@kernel
def minibatch_steps(
    member: Member,
    objective: Objective,
    rows: Indices,
    dropout: Dropout,
    optimizer: Optimizer,
    k: int,
    batch: Batch,
    tasks: parallel.Tasks,
) -> None:
    """Step 3: update θ once for each minibatch of `rows`, after k earlier updates.

    Several threads may run this together, each as one `member` of a team. Read a `while claim_task`
    loop as `for i in range(...)`, with the values of i divided among the threads. The first loop
    runs over *blocks*, which are groups of the minibatch's examples. The second runs over *chunks*,
    which are groups of rows of one layer's parameters θ_t. `tasks` lists both, and `batch` holds
    the values of the layers.

    A small network is faster if each block computes its own part of the gradient. Step 3d then
    only adds up those parts.
    """
    network = objective.network
    # Unused weights decay to denormal floats, which are slow. Have the processor round them to 0.
    previous_mode = flush_denormals()
    for start in range(0, len(rows), batch.n_rows):
        minibatch = rows[start : start + batch.n_rows]
        n = len(minibatch)
        factor = 1 / (n * objective.mean_weight)  # J's factor 1 / (n w̄); w̄ = 1 without weights
        k += 1

        while claim_task(member, parallel.n_blocks(tasks, n)):
            i = claimed_task(member)
            examples, block = parallel.block_of(minibatch, batch, tasks, i, member)
            forward(network, objective.X, examples, dropout, block)  # step 3a
            tasks.losses[i] += output_error(objective, examples, factor, block)  # step 3b
            backward(network, block)  # step 3c
            parallel.store_block_gradient(network, block, tasks, i)  # only in a small network

        while claim_task(member, len(tasks.chunks)):
            i = claimed_task(member)
            # A chunk is some rows of layer t. W holds their weights, and G receives their gradient.
            t, first_row, first, W, G = parallel.chunk_of(network, tasks, i, member)
            g = flat(G)  # the gradient of this chunk, which begins at θ[first]
            if len(tasks.block_gradients) == 0:  # step 3d
                layer_gradient(batch_rows(batch, 0, n), t, first_row, G)
            else:
                parallel.sum_block_gradients(tasks, n, first, g)
            add_multiple(g.dtype.type(objective.alpha * factor), W, g)  # g += α W / (n w̄)
            tasks.squared_norms[i] += squared_norm(W)  # for reporting the penalty

            theta, moments = optimizer.theta[first:], optimizer.moments  # step 3e
            if optimizer.rule == ADAM:
                adam_update(theta, g, moments[0][first:], moments[1][first:], optimizer, float(k))
            elif optimizer.rule == ACCUMULATE:
                add_multiple(float(n), g, optimizer.gradient_sum[first:])
            else:
                momentum_update(theta, g, moments[0][first:], optimizer)
    restore_denormals(previous_mode)


@kernel
def momentum_update(theta: Vector, g: Vector, u: Vector, optimizer: Optimizer) -> None:
    """Step 3e with the momentum μ and the velocity u (Sutskever et al., 2013).

    u <- μ u - η g
    θ <- θ + u,  or with Nesterov's momentum  θ <- θ + μ u - η g
    """
    eta, mu = theta.dtype.type(optimizer.eta), theta.dtype.type(optimizer.beta_1)
    for j in range(len(g)):
        u[j] = mu * u[j] - eta * g[j]
        theta[j] += mu * u[j] - eta * g[j] if optimizer.rule == NESTEROV else u[j]


@kernel
def adam_update(
    theta: Vector, g: Vector, m: Vector, v: Vector, optimizer: Optimizer, k: float
) -> None:
    """Step 3e by Adam, for update k = 1, 2, ... (Kingma and Ba, 2015, at the end of section 2).

    m and v are running means of g and g², and η_k corrects for their start at zero:

    m <- β1 m + (1 - β1) g
    v <- β2 v + (1 - β2) g²
    θ <- θ - η_k m / (√v + ε),  where η_k = η √(1 - β2^k) / (1 - β1^k)
    """
    real = theta.dtype.type
    eta, beta_1, beta_2 = optimizer.eta, optimizer.beta_1, optimizer.beta_2
    eta_k, epsilon = real(eta * np.sqrt(1 - beta_2**k) / (1 - beta_1**k)), real(optimizer.epsilon)
    for j in range(len(g)):
        m_j = m[j] = real(beta_1) * m[j] + real(1 - beta_1) * g[j]
        v_j = v[j] = real(beta_2) * v[j] + real(1 - beta_2) * g[j] * g[j]
        theta[j] -= eta_k * m_j / (np.sqrt(v_j) + epsilon)


def _has_converged(
    score: float, settings: Settings, state: TrainingState, history: History
) -> bool:
    """Step 4: stop after more than `n_iter_no_change` epochs in a row without a gain of `tol`.

    The adaptive schedule divides the learning rate by 5 instead, and stops once the rate is tiny.
    """
    has_gained = score >= state.best_score + settings.tol
    state.n_epochs_without_gain = 0 if has_gained else state.n_epochs_without_gain + 1
    state.best_score = max(state.best_score, score)
    if state.n_epochs_without_gain <= settings.n_iter_no_change:
        return False
    message = (
        f"The {'validation score' if settings.early_stopping else 'training loss'} has gained "
        f"less than tol={settings.tol} for {state.n_epochs_without_gain} epochs."
    )
    if settings.learning_rate != "adaptive" or learning_rate(settings, state) <= _SMALLEST_RATE:
        history.report.say(message)
        return True
    state.n_rate_cuts, state.n_epochs_without_gain = state.n_rate_cuts + 1, 0
    history.report.say(f"{message} The learning rate is now {learning_rate(settings, state):.3g}.")
    return False


def learning_rate(settings: Settings, state: TrainingState, n_rows_seen: int = 0) -> float:
    """Return η. It starts at `learning_rate_init`, and only the solver "sgd" has schedules."""
    eta = float(settings.learning_rate_init)
    if settings.learning_rate == "invscaling":
        return eta * math.pow(n_rows_seen + 1, -settings.power_t)
    if settings.learning_rate == "adaptive":
        return eta * math.pow(5, -state.n_rate_cuts)
    return eta


def restart_finished_schedule(settings: Settings, state: TrainingState, n_rows_seen: int) -> None:
    """Restore η if the adaptive schedule has ended. Otherwise a warm start would barely move θ."""
    if learning_rate(settings, state, n_rows_seen) <= _SMALLEST_RATE:
        state.n_rate_cuts = 0


def _optimizer_for_epoch(
    theta: Vector, settings: Settings, state: TrainingState, n_rows_seen: int
) -> Optimizer:
    if settings.solver == "adam":
        rule, constants = ADAM, [settings.beta_1, settings.beta_2, settings.epsilon]
    else:
        rule, constants = NESTEROV if settings.nesterovs_momentum else MOMENTUM, [settings.momentum]
    eta = learning_rate(settings, state, n_rows_seen)
    return Optimizer(rule, theta, state.moments, np.empty(0), eta, *map(float, constants))
