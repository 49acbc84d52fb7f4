"""One pass of gradient steps over the data, shared among a team of threads.

A batch B of b rows has the objective

    J = (Σ_(i in B) w_i loss_i + α/2 Σ_l ‖W_l‖²) / (b w̄)

where w̄ is the mean weight of all the data, so that a weight means the same in every batch.
"""

from typing import NamedTuple

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import flush_denormals, restore_denormals
from chalklearn._core.team import (
    Member,
    claim_task,
    claimed_task,
    run_as_team,
    steps_per_call,
    team_size,
)
from chalklearn._core.types import Indices, Matrix
from chalklearn._core.views import flat, matrix_at
from chalklearn._numerics.vectors import add_multiple, fill, squared_norm
from chalklearn.neural_network._backpropagation import (
    Batch,
    Dropout,
    Examples,
    allocate_batch,
    backward,
    forward,
    layer_gradient,
    output_deltas,
)
from chalklearn.neural_network._network import Network, layer
from chalklearn.neural_network._optimizers import Optimizer, update
from chalklearn.neural_network._plan import Plan, make_plan, work_per_step


class Objective(NamedTuple):
    """All that defines J."""

    network: Network
    examples: Examples
    alpha: float
    mean_weight: float


class Descent:
    """Feeds batches to `take_steps`, and owns the room that they need."""

    def __init__(self, objective: Objective, batch_size: int, n_jobs: int | None) -> None:
        network, examples = objective.network, objective.examples
        work = work_per_step(network, examples, batch_size)
        self.objective = objective
        self.n_threads = team_size(work, len(examples.Y) / batch_size, n_jobs)
        self.steps_per_call = steps_per_call(work)
        self.batch = allocate_batch(network, examples.X, batch_size)
        self.plan = make_plan(network, examples.X.is_sparse, batch_size, self.n_threads)

    def run(
        self, order: Indices, dropout: Dropout, optimizer: Optimizer, t: int
    ) -> tuple[float, float]:
        """Take steps t + 1, t + 2, ... through the rows in `order`.

        Return J's two terms, the loss and the penalty, averaged over the batches by their size.
        """
        self.plan.sums.fill(0)
        rows_per_call = self.steps_per_call * self.plan.batch_size
        for start in range(0, len(order), rows_per_call):
            step = self.objective, order[start : start + rows_per_call], dropout, optimizer, int(t)
            run_as_team(take_steps, self.n_threads, *step, self.batch, self.plan)
            t += self.steps_per_call
        loss, squared_weights = (sum(column) for column in self.plan.sums[:, :2].T.tolist())
        total_weight = len(order) * self.objective.mean_weight
        return loss / total_weight, self.objective.alpha / 2 * squared_weights / total_weight


@kernel
def take_steps(
    member: Member,
    objective: Objective,
    order: Indices,
    dropout: Dropout,
    optimizer: Optimizer,
    t: int,
    batch: Batch,
    plan: Plan,
) -> None:
    """For each batch of the rows in `order`: forward, backward, gradient, update."""
    network, examples = objective.network, objective.examples
    # Dead units' moments and weights decay towards zero, through the slow denormal numbers.
    mode = flush_denormals()
    for start in range(0, len(order), plan.batch_size):
        rows = order[start : start + plan.batch_size]
        share = 1 / (len(rows) * objective.mean_weight)
        t += 1

        while claim_task(member, _n_blocks(plan, len(rows))):
            block = claimed_task(member)
            first = block * plan.block_size
            chosen = rows[first : first + plan.block_size]
            forward(network, examples.X, chosen, dropout, batch, first)
            plan.sums[block, 0] += output_deltas(examples, chosen, share, batch, first)
            backward(network, batch, first, len(chosen))
            _keep_partial_gradient(network, batch, plan, block, len(chosen))

        while claim_task(member, len(plan.slabs)):
            slab = claimed_task(member)
            l, top, bottom = plan.slabs[slab]
            W, b = layer(network, l)
            G = matrix_at(plan.scratch[member.rank], 0, bottom - top, len(b))
            _slab_gradient(network, batch, plan, len(rows), l, top, G)
            penalised = flat(W[top:bottom])  # ∂/∂W of α/2 ‖W‖² is α W; biases go free
            add_multiple(G.dtype.type(objective.alpha * share), penalised, flat(G))
            plan.sums[slab, 1] += squared_norm(penalised)
            update(optimizer, t, len(rows), network.starts[l] + top * len(b), flat(G))
    restore_denormals(mode)


@kernel
def _n_blocks(plan: Plan, n_rows: int) -> int:
    return -(-n_rows // plan.block_size)


@kernel
def _keep_partial_gradient(network: Network, batch: Batch, plan: Plan, block: int, n: int) -> None:
    """Work out a block's part of the gradient now, if the plan has room for it."""
    if len(plan.partials):
        for l in range(len(network.starts)):
            W, b = layer(network, l)
            G = matrix_at(plan.partials[block], network.starts[l], len(W) + 1, len(b))
            layer_gradient(batch, block * plan.block_size, n, l, 0, G)


@kernel
def _slab_gradient(
    network: Network, batch: Batch, plan: Plan, n: int, l: int, top: int, G: Matrix
) -> None:
    """G <- the loss's gradient by θ_l from row `top` on: the blocks' parts, if they kept them."""
    if len(plan.partials) == 0:
        layer_gradient(batch, 0, n, l, top, G)
        return
    start = network.starts[l] + top * G.shape[1]
    fill(flat(G), 0)
    for block in range(_n_blocks(plan, n)):
        add_multiple(G.dtype.type(1), plan.partials[block][start : start + G.size], flat(G))
