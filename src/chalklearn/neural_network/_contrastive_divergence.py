"""Persistent contrastive divergence (Tieleman, 2008), for a machine with the energy

    E(v, h) = -v·b - h·c - v W h

The gradient of ln P(v) by W is ⟨vᵀh⟩ in the data less ⟨vᵀh⟩ under the model. Gibbs chains that
persist from step to step stand in for the model.

Each task of a team owns a slab of the visible units, so its rows of W stay in one core's cache.
"""

from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import aligned_zeros, require_memory
from chalklearn._core.team import (
    Member,
    claim_task,
    claimed_task,
    run_as_team,
    steps_per_call,
    team_size,
)
from chalklearn._core.types import Array, Checked, Matrix, Vector
from chalklearn._core.views import flat, matrix_at
from chalklearn._numerics.elementary import sigmoid
from chalklearn._numerics.products import affine, even_share, multiply, multiply_add
from chalklearn._numerics.rows import Rows, add_row, as_rows, rows_affine, rows_transposed_times
from chalklearn._numerics.vectors import add_multiple, copy, fill

_SLAB_ROWS = 200
_MOST_PARTS = 2**22  # entries, over all slabs
_MOST_DRAWS = 2**18  # at a time, so that they are still in the cache when they are used


class Machine(NamedTuple):
    """An RBM with its chains."""

    W: Matrix  # (visible, hidden)
    b: Vector
    c: Vector
    h: Matrix  # (chains, hidden): the state of each chain


class Room(NamedTuple):
    """What a step works in. Rows of the hidden arrays hold the chains first, then the batch."""

    slab_size: int
    v: Vector  # the chains' visible states, slab after slab
    parts: Array  # (slabs, rows, hidden): each slab's part of v W
    p: Matrix  # (rows, hidden): P(h = 1 | v)
    q: Matrix  # p times its factor in the step
    zeros: Vector
    bias_changes: Vector  # of b and then of c, summed in float64


class Settings(NamedTuple):
    rate: float
    batch_size: int
    n_gibbs_steps: int


class Trainer:
    """Runs epochs over one table, drawing random numbers in the order that scikit-learn does."""

    def __init__(
        self, machine: Machine, X: Checked, settings: Settings, n_jobs: int | None
    ) -> None:
        self.machine, self.X, self.n_rows, self.settings = machine, as_rows(X), X.shape[0], settings
        n_chains, n_sweeps = len(machine.h), settings.n_gibbs_steps
        work = machine.W.size * (2 * settings.batch_size + (2 * n_sweeps + 1) * n_chains)
        self.n_threads = team_size(work, self.n_rows / settings.batch_size, n_jobs)
        self.draws_per_step = n_sweeps * n_chains * sum(machine.W.shape)
        self.steps_per_call = min(steps_per_call(work), max(_MOST_DRAWS // self.draws_per_step, 1))
        require_memory(8 * self.draws_per_step, "A step", "Lower batch_size or n_gibbs_steps.")
        self.room = _allocate(machine, settings.batch_size)

    def epoch(self, rng: np.random.RandomState) -> None:
        batch_size = self.settings.batch_size
        for start in range(0, self.n_rows, self.steps_per_call * batch_size):
            stop = min(start + self.steps_per_call * batch_size, self.n_rows)
            draws = rng.random_sample((-(-(stop - start) // batch_size), self.draws_per_step))
            steps = self.machine, self.X, start, stop, self.settings, draws, self.room
            run_as_team(take_steps, self.n_threads, *steps)


def _allocate(machine: Machine, batch_size: int) -> Room:
    (n_visible, n_hidden), dtype = machine.W.shape, machine.W.dtype
    n_rows = len(machine.h) + batch_size
    most_slabs = max(_MOST_PARTS // (n_rows * n_hidden), 1)
    slab_size = even_share(n_visible, max(_SLAB_ROWS, -(-n_visible // most_slabs)))
    n_slabs = -(-n_visible // slab_size)
    require_memory((n_slabs + 2) * n_rows * n_hidden * dtype.itemsize, "A batch", "Use fewer rows.")
    return Room(
        slab_size,
        v=aligned_zeros(len(machine.h) * n_visible, dtype),
        parts=aligned_zeros((n_slabs, n_rows, n_hidden), dtype),
        p=aligned_zeros((n_rows, n_hidden), dtype),
        q=aligned_zeros((n_rows, n_hidden), dtype),
        zeros=np.zeros(n_hidden, dtype),
        bias_changes=np.zeros(n_visible + n_hidden),
    )


@kernel
def take_steps(
    member: Member,
    machine: Machine,
    X: Rows,
    start: int,
    stop: int,
    settings: Settings,
    draws: Matrix,
    room: Room,
) -> None:
    """Take a step for each batch of X[start:stop], using one row of the uniform `draws`."""
    m, (n_visible, n_hidden) = len(machine.h), machine.W.shape
    for step in range(len(draws)):
        row = start + step * settings.batch_size
        n = min(settings.batch_size, stop - row)
        for sweep in range(settings.n_gibbs_steps):
            for_v = matrix_at(draws[step], sweep * m * (n_visible + n_hidden), m, n_visible)
            for_h = draws[step][sweep * m * (n_visible + n_hidden) + for_v.size :]
            n_data = n if sweep == 0 else 0  # the batch joins the first sweep, to share its waits
            while claim_task(member, len(room.parts)):
                sample_visible(machine, room, claimed_task(member), for_v)
                see_data(machine, room, claimed_task(member), X, row, n_data)
            while claim_task(member, 2):
                if claimed_task(member) == 0:
                    sample_hidden(machine, room, for_h, -settings.rate / m)
                else:
                    hidden_means(machine, room, m, m + n_data, settings.rate / n)
        while claim_task(member, len(room.parts)):
            ascend(machine, room, claimed_task(member), X, row, n, settings.rate)


@kernel
def _slab(machine: Machine, room: Room, s: int) -> tuple[int, Matrix, Vector, Matrix]:
    """Return a slab's first visible unit, and its share of W, b and the chains' v."""
    top, n_chains = s * room.slab_size, len(machine.h)
    W, b = machine.W[top : top + room.slab_size], machine.b[top : top + room.slab_size]
    return top, W, b, matrix_at(room.v, top * n_chains, n_chains, len(b))


@kernel
def sample_visible(machine: Machine, room: Room, s: int, draws: Matrix) -> None:
    """v ~ Bernoulli(σ(h Wᵀ + b)) in one slab, and then that slab's part of v W."""
    top, W, b, v = _slab(machine, room, s)
    affine(machine.h, W.T, b, v)
    for i in range(len(v)):
        _sample(v[i], draws[i][top:])
    multiply(v, W, room.parts[s][: len(v)])


@kernel
def _sample(z: Vector, draws: Vector) -> None:
    for j in range(len(z)):
        z[j] = draws[j] < sigmoid(z[j])


@kernel
def see_data(machine: Machine, room: Room, s: int, X: Rows, row: int, n: int) -> None:
    """Work out one slab's part of x W, for the batch of n rows."""
    top, W, _, v = _slab(machine, room, s)
    rows_affine(X, row, top, W, room.zeros, room.parts[s][len(v) : len(v) + n])


@kernel
def hidden_means(machine: Machine, room: Room, first: int, last: int, factor: float) -> None:
    """p <- σ(v W + c) in some rows, from the slabs' parts of v W; and q <- factor · p."""
    real = room.p.dtype.type
    for i in range(first, last):
        p, q = room.p[i], room.q[i]
        copy(machine.c, p)
        for s in range(len(room.parts)):
            add_multiple(real(1), room.parts[s][i], p)
        for j in range(len(p)):
            p[j] = sigmoid(p[j])
            q[j] = real(factor) * p[j]


@kernel
def sample_hidden(machine: Machine, room: Room, draws: Vector, factor: float) -> None:
    """h ~ Bernoulli(σ(v W + c)) in every chain."""
    hidden_means(machine, room, 0, len(machine.h), factor)
    h, p = flat(machine.h), flat(room.p)
    for j in range(len(h)):
        h[j] = draws[j] < p[j]


@kernel
def ascend(machine: Machine, room: Room, s: int, X: Rows, row: int, n: int, rate: float) -> None:
    """Step up the gradient in one slab. Each phase is a mean over its own count:

    W <- W + η (xᵀ p(x) / n - vᵀ p(v) / m)      over n rows x and m chains v
    b <- b + η (Σ x / n - Σ v / m)
    c <- c + η (Σ p(x) / n - Σ p(v) / m)

    `room.q` holds -η p(v) / m and then η p(x) / n.
    """
    top, W, b, v = _slab(machine, room, s)
    m = len(v)
    rows_transposed_times(X, row, top, room.q[m : m + n], W, True)
    multiply_add(v.T, room.q[:m], W)
    change = room.bias_changes[top : top + len(b)]
    fill(change, 0)
    for i in range(n):
        add_row(X, row + i, top, rate / n, change)
    for i in range(m):
        add_multiple(-rate / m, v[i], change)
    add_multiple(1.0, change, b)
    if s == 0:
        change = room.bias_changes[len(machine.b) :]
        fill(change, 0)
        for i in range(m + n):
            add_multiple(1.0, room.q[i], change)
        add_multiple(1.0, change, machine.c)
