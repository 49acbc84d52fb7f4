"""The perceptron's rule for one class against the rest: on a mistake, w += η y x and b += η y."""

from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import prefetch
from chalklearn._core.types import Indices, Vector
from chalklearn._core.views import flat
from chalklearn._numerics.rows import Rows, add_row
from chalklearn._numerics.vectors import add_multiple, dot, fill, scale, sparse_dot

_ROWS_AHEAD, _LINE = 6, 8  # a shuffled pass would otherwise wait for memory at each row
_WORK_PER_CALL = 2**25
_LEAST_SCALE = 1e-4


class Task(NamedTuple):
    X: Rows
    steps: Vector  # η y, times the row's weight
    intercept_rate: float  # the share of a step that b takes, which is 0 if there is no intercept
    decay: float  # 1 - η α₂: what L2 leaves of w at each row
    shrinkage: float  # η α₁: what L1 takes off each |w_j| at each row
    is_averaged: bool


class Learner(NamedTuple):
    """Each vector holds w's entries and then b's."""

    w: Vector
    total: Vector  # the sum of w over every row visited
    owed: Vector  # the shrinkage that each entry has had so far, with its sign


class Pass(NamedTuple):
    n_mistakes: int
    loss: float  # Σ max(0, -y (w·x + b)), as each row was met


def learn(task: Task, learner: Learner, order: Indices, n_seen: int) -> Pass:
    """Visit these rows, after `n_seen` earlier visits in this fit."""
    size = _WORK_PER_CALL // (100 if task.X.is_sparse else len(learner.w)) + 1
    starts, lag = range(0, len(order), size), np.zeros(len(learner.w))
    parts = [_visit(task, learner, order[i : i + size], n_seen + i, lag) for i in starts]
    return Pass(*map(sum, zip(*parts, strict=True)))


@kernel
def _visit(
    t: Task, learner: Learner, order: Indices, n_seen: int, lag: Vector
) -> tuple[int, float]:
    """The weights are s v, so that decay is one multiplication. Their running sum is S v - lag,

    where S = Σ s so far, and `lag` takes back each change of v from the visits before it.
    """
    d = len(lag) - 1
    v, s, S, n_mistakes, loss = learner.w[:d], 1.0, 0.0, 0, 0.0
    for visit in range(len(order)):
        i, step = order[visit], t.steps[order[visit]]
        _fetch(t, order[min(visit + _ROWS_AHEAD, len(order) - 1)])
        if t.shrinkage:
            _shrink_row(t, i, learner, (n_seen + visit) * t.shrinkage, s, S, lag)
        margin = np.sign(step) * (s * _row_dot(t.X, i, v) + learner.w[d])
        s *= t.decay
        if s < _LEAST_SCALE:
            _settle(learner, s, S, lag)
            s, S = 1.0, 0.0
        if not 0 < margin < np.inf and (step or margin):  # NaN and infinity end up in the loss
            n_mistakes, loss = n_mistakes + 1, loss - margin
            add_row(t.X, i, 0, step / s, v)
            learner.w[d] += step * t.intercept_rate
            if t.is_averaged:
                add_row(t.X, i, 0, S * step / s, lag[:d])
        S += s
        learner.total[d] += learner.w[d]
    for j in range(d if t.shrinkage else 0):
        _shrink(j, learner, (n_seen + len(order)) * t.shrinkage, s, S, lag)
    _settle(learner, s, S, lag)
    return n_mistakes, loss


@kernel
def _settle(learner: Learner, s: float, S: float, lag: Vector) -> None:
    """total += S v - lag and v <- s v, after which s = 1 and S = 0 again."""
    v = learner.w[: len(lag) - 1]
    add_multiple(S, v, learner.total)
    add_multiple(-1.0, lag, learner.total)
    scale(s, v)
    fill(lag, 0.0)


@kernel
def _row_dot(X: Rows, i: int, v: Vector) -> float:
    if not X.is_sparse:
        return dot(X.dense[i], v)
    return sparse_dot(X.values[X.spans[i, 0] : X.spans[i, 1]], X.columns[X.spans[i, 0] :], v)


@kernel
def _fetch(t: Task, i: int) -> None:
    prefetch(t.steps, i)
    if t.X.is_sparse:
        prefetch(t.X.values, t.X.spans[i, 0])
        prefetch(t.X.columns, t.X.spans[i, 0])
        return
    d = t.X.dense.shape[1]
    for j in range(0, min(d + _LINE - 1, 32 * _LINE), _LINE):
        prefetch(flat(t.X.dense), i * d + j)


@kernel
def _shrink_row(
    t: Task, i: int, learner: Learner, due: float, s: float, S: float, lag: Vector
) -> None:
    """Bring up to date the weights that this row reads. The rest can wait."""
    if t.X.is_sparse:
        for p in range(t.X.spans[i, 0], t.X.spans[i, 1]):
            _shrink(t.X.columns[p], learner, due, s, S, lag)
    else:
        for j in range(t.X.dense.shape[1]):
            _shrink(j, learner, due, s, S, lag)


@kernel(inline=True)
def _shrink(j: int, learner: Learner, due: float, s: float, S: float, lag: Vector) -> None:
    """Move w_j towards 0 by all the shrinkage due that it has not had (Tsuruoka et al., 2009)."""
    v, sign = learner.w[j], np.sign(learner.w[j])
    change = sign * max(abs(v) - (due + sign * learner.owed[j]) / s, 0.0) - v
    learner.w[j] += change
    learner.owed[j] += s * change
    lag[j] += S * change


def shuffling(n: int, seed: int) -> Indices:
    """Return the permutation that scikit-learn applies before each pass, for this seed."""
    order = np.arange(n)
    _fisher_yates(order, seed or 1)
    return order


@kernel
def _fisher_yates(order: Indices, state: int) -> None:
    """Swap each entry with a later one, drawn by Marsaglia's 32-bit xorshift."""
    for i in range(len(order) - 1):
        state ^= (state << 13) & 0xFFFFFFFF
        state ^= state >> 17
        state ^= (state << 5) & 0xFFFFFFFF
        j = i + (state & 0x7FFFFFFF) % (len(order) - i)
        order[i], order[j] = order[j], order[i]
