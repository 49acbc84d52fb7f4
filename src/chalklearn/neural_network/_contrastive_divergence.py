"""Persistent contrastive divergence (Tieleman, 2008), which trains a restricted Boltzmann machine.

The machine has the weights W, the visible biases b and the hidden biases c. Given the visible units
v, the hidden units h are 1 with the probabilities p(v) = σ(v W + c), where σ is the logistic
function. For a training example x,

    ∂ ln P(x) / ∂W = xᵀ p(x) - E[vᵀ p(v)],  where the expectation is over the model's own P(v).

To estimate that expectation we keep m Gibbs chains, which persist from one update to the next.

1. Start W as small random numbers, and b, c and the chains at zero (`BernoulliRBM._initialise`).

In each epoch, for each minibatch of n examples x (`minibatch_steps`):

2. Positive phase: compute p(x).
3. Negative phase: advance every chain by `n_gibbs_steps` Gibbs steps.
   a. Draw v ~ Bernoulli(σ(h Wᵀ + b)).
   b. Draw h ~ Bernoulli(p(v)).
4. Move up the estimated gradient, at the learning rate η:
       W <- W + η (Σ xᵀ p(x) / n - Σ vᵀ p(v) / m)
       b <- b + η (Σ x / n - Σ v / m)
       c <- c + η (Σ p(x) / n - Σ p(v) / m)
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.team import Member, claim_task, claimed_task, run_as_team
from chalklearn._core.types import Array, Checked, Matrix
from chalklearn._core.views import flat, matrix_at
from chalklearn._numerics.elementary import sigmoid
from chalklearn._numerics.products import affine, multiply, multiply_add
from chalklearn._numerics.rows import Rows, add_row, as_rows, rows_affine, rows_transposed_times
from chalklearn._numerics.vectors import add_multiple, copy, fill
from chalklearn._numerics.wide_vectors import use_wide_vectors
from chalklearn.neural_network._energy import Machine
from chalklearn.neural_network._parallel.gibbs import Workspace, block_of, divide_work, units_of
from chalklearn.neural_network._parallel.uniforms import draw_uniforms


class Settings(NamedTuple):
    eta: float  # the learning rate
    batch_size: int
    n_gibbs_steps: int


def persistent_contrastive_divergence(
    machine: Machine,
    chains: Matrix,
    X: Checked,
    settings: Settings,
    rng: np.random.RandomState,
    n_jobs: int | None,
) -> Iterator[None]:
    """Steps 2 to 4: train the machine in place, and yield after each epoch. The caller stops it.

    `chains` holds the hidden units h of each Gibbs chain. The uniform random numbers for many steps
    are drawn at once, in the order in which scikit-learn draws them.
    """
    table, n_rows, (_, n, n_gibbs_steps) = as_rows(X), X.shape[0], settings
    work, n_threads, rows_per_call = divide_work(machine, chains, n_rows, n, n_gibbs_steps, n_jobs)
    n_units = len(chains) * (len(machine.b) + len(machine.c))
    while True:
        for start in range(0, n_rows, rows_per_call):  # Ctrl-C arrives between these calls
            stop = min(start + rows_per_call, n_rows)
            uniforms = draw_uniforms(rng, (math.ceil((stop - start) / n), n_gibbs_steps, n_units))
            arguments = machine, table, start, stop, settings, uniforms, work
            run_as_team(minibatch_steps, n_threads, *arguments)
        if not all(np.isfinite(array).all() for array in (*machine, chains)):
            raise ValueError("BernoulliRBM diverged. Scale X to [0, 1], or lower learning_rate.")
        yield


@kernel
def minibatch_steps(
    member: Member,
    machine: Machine,
    X: Rows,
    start: int,
    stop: int,
    settings: Settings,
    uniforms: Array,
    work: Workspace,
) -> None:
    """Steps 2 to 4, for each minibatch of X[start:stop].

    Several threads may run this together, each as one `member` of a team. Read a `while claim_task`
    loop as a for loop whose iterations are divided among the threads. A task takes one *chunk* of
    the visible units and one *block* of the rows. Each chunk computes its own terms of x W and v W.

    Step 2 does not depend on step 3, so it is done alongside the first Gibbs step. The matrices of
    `work` have a row for each of the m chains, and then one for each of the n examples. `uniforms`
    holds the random numbers in [0, 1) that step 3 compares with the probabilities.
    """
    m, eta, n_chunks, n_blocks = len(work.h), settings.eta, len(work.products), work.n_blocks
    for step in range(len(uniforms)):
        first = start + step * settings.batch_size
        n = min(settings.batch_size, stop - first)
        for gibbs_step in range(settings.n_gibbs_steps):
            u_visible = matrix_at(uniforms[step, gibbs_step], 0, m, len(machine.b))
            u_hidden = matrix_at(uniforms[step, gibbs_step], u_visible.size, m, len(machine.c))
            n_examples = n if gibbs_step == 0 else 0
            while claim_task(member, n_chunks * n_blocks):
                chunk, block = divmod(claimed_task(member), n_blocks)
                left, right = units_of(work, chunk)
                top, bottom = block_of(work, 0, n_examples, block)
                xW = work.products[chunk][m + top : m + bottom]  # this chunk's part, for step 2
                rows_affine(X, first + top, left, machine.W[left:right], work.zeros, xW)
                sample_visible(machine, work, chunk, block, u_visible)  # step 3a
            while claim_task(member, 2 * n_blocks):  # a block's chains, or its examples
                block, is_examples = divmod(claimed_task(member), 2)
                if is_examples:
                    top, bottom = block_of(work, m, m + n_examples, block)
                    hidden_probabilities(machine, work, top, bottom, eta / n)  # step 2
                else:
                    sample_hidden(machine, work, block, u_hidden, -eta / m)  # step 3b
        while claim_task(member, n_chunks * n_blocks):  # here the blocks divide a chunk's units
            chunk, block = divmod(claimed_task(member), n_blocks)
            left, right = units_of(work, chunk)
            left, right = block_of(work, left, right, block)
            update_parameters(machine, work, left, right, X, first, n, eta)  # step 4


@kernel
def hidden_probabilities(
    machine: Machine, work: Workspace, start: int, stop: int, factor: float
) -> None:
    """p = σ(v W + c) for rows start:stop of `work`, where v W is the sum of the chunks' parts.

    Also store `factor` times p, which step 4 uses.
    """
    use_wide_vectors()
    real = work.p.dtype.type
    for i in range(start, stop):
        p, scaled_p = work.p[i], work.scaled_p[i]
        copy(machine.c, p)
        for chunk in range(len(work.products)):
            add_multiple(real(1), work.products[chunk][i], p)
        for j in range(len(p)):
            p[j] = sigmoid(p[j])
            scaled_p[j] = real(factor) * p[j]


@kernel
def sample_visible(
    machine: Machine, work: Workspace, chunk: int, block: int, uniforms: Matrix
) -> None:
    """Step 3a: v ~ Bernoulli(σ(h Wᵀ + b)) in one chunk. Then compute that chunk's part of v W."""
    use_wide_vectors()
    (left, right), (top, bottom) = units_of(work, chunk), block_of(work, 0, len(work.h), block)
    W, v = machine.W[left:right], work.v[top:bottom, left:right]
    affine(work.h[top:bottom], W.T, machine.b[left:right], v)
    for i in range(top, bottom):
        z, u = work.v[i][left:right], uniforms[i][left:]  # each net input becomes its sample
        for j in range(len(z)):
            z[j] = u[j] < sigmoid(z[j])
    multiply(v, W, work.products[chunk][top:bottom])


@kernel
def sample_hidden(
    machine: Machine, work: Workspace, block: int, uniforms: Matrix, factor: float
) -> None:
    """Step 3b: h ~ Bernoulli(p(v)) in one block of the chains."""
    top, bottom = block_of(work, 0, len(work.h), block)
    hidden_probabilities(machine, work, top, bottom, factor)
    h, p, u = flat(work.h[top:bottom]), flat(work.p[top:]), flat(uniforms[top:])
    for j in range(len(h)):
        h[j] = u[j] < p[j]


@kernel
def update_parameters(
    machine: Machine, work: Workspace, left: int, right: int,
    X: Rows, first: int, n: int, eta: float,
) -> None:  # fmt: skip
    """Step 4, for the visible units left:right. The task with the first of them also updates c.

    The minibatch begins at row `first` of X. `work.scaled_p` holds -η p(v) / m for the m chains,
    and then η p(x) / n for the n examples.
    """
    W, b, m = machine.W[left:right], machine.b[left:right], len(work.v)
    rows_transposed_times(X, first, left, work.scaled_p[m : m + n], W, True)  # += η Σ xᵀ p(x) / n
    multiply_add(work.v[:, left:right].T, work.scaled_p[:m], W)  # -= η Σ vᵀ p(v) / m

    change = work.bias_changes[left:right]  # b += η (Σ x / n - Σ v / m)
    fill(change, 0)
    for i in range(n):
        add_row(X, first + i, left, eta / n, change)
    for i in range(m):
        add_multiple(-eta / m, work.v[i][left:right], change)
    add_multiple(1.0, change, b)

    if left == 0:
        change = work.bias_changes[len(machine.b) :]  # c += η (Σ p(x) / n - Σ p(v) / m)
        fill(change, 0)
        for i in range(m + n):
            add_multiple(1.0, work.scaled_p[i], change)
        add_multiple(1.0, change, machine.c)
