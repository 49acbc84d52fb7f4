"""The perceptron's w and b, with penalties and a running sum that cost nothing for a zero entry.

A visit is the handling of one row. Done plainly, each of the following would touch every weight at
every visit, however sparse the row. α₂ and α₁ are the strengths of the L2 and L1 penalties.

    L2 decay    w is stored as s v, so decay multiplies the one number s.
    The sum     Σ w over the visits is total + S v - excess, where S = Σ s. The term S v counts
                each change of v in the visits before it too, and `excess` takes that back out.
    L1          A weight is shrunk only when it is read, by all that it has missed.

References
----------
Tsuruoka, Tsujii and Ananiadou (2009). Stochastic gradient descent training for L1-regularized
log-linear models with cumulative penalty. ACL.
"""

from typing import Any, NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Indices, Vector
from chalklearn._numerics.rows import Rows, add_row
from chalklearn._numerics.vectors import add_multiple, dot, fill, scale, sparse_dot

_MIN_SCALE = 1e-4
_SCALE, _SCALE_SUM, _N_VISITS = range(3)


class Weights(NamedTuple):
    """Each vector has an entry for each column, and then one for b. `flush` makes v equal w."""

    v: Vector
    total: Vector
    excess: Vector
    l1_applied: Vector  # the shrinkage that each weight has had so far, with its sign
    state: Vector  # s, S and the number of visits
    intercept_rate: float  # the share of a step that b takes, which is 0 if there is no intercept
    decay: float  # 1 - η α₂: what L2 leaves of w at each visit
    shrinkage: float  # η α₁: what L1 takes off each |w_j| at each visit
    is_averaged: bool


def new_weights(w: Vector, total: Vector, *settings: Any) -> Weights:
    """Train w and `total` in place. The settings are the last four fields of `Weights`."""
    return Weights(w, total, np.zeros(len(w)), np.zeros(len(w)), np.array([1.0, 0, 0]), *settings)


@kernel(inline=True)
def score(weights: Weights, X: Rows, i: int) -> float:
    """w·x_i + b"""
    v, s = weights.v[:-1], weights.state[_SCALE]
    if X.is_sparse:
        columns = X.columns[X.spans[i, 0] : X.spans[i, 1]]
        _apply_l1(weights, columns)
        product = sparse_dot(X.values[X.spans[i, 0] : X.spans[i, 1]], columns, v)
    else:
        _apply_l1(weights, range(len(v)))
        product = dot(X.dense[i], v)
    return s * product + weights.v[-1]  # type: ignore[no-any-return]


@kernel(inline=True)
def apply_l2(weights: Weights) -> None:
    """w <- (1 - η α₂) w"""
    weights.state[_SCALE] *= weights.decay
    if weights.state[_SCALE] < _MIN_SCALE:
        _rescale(weights)


@kernel(inline=True)
def add(weights: Weights, step: float, X: Rows, i: int) -> None:
    """w <- w + step x_i and b <- b + step intercept_rate"""
    s, S = weights.state[_SCALE], weights.state[_SCALE_SUM]
    add_row(X, i, 0, step / s, weights.v[:-1])
    weights.v[-1] += step * weights.intercept_rate
    if weights.is_averaged:
        add_row(X, i, 0, S * step / s, weights.excess[:-1])


@kernel(inline=True)
def end_visit(weights: Weights) -> None:
    """Add w and b to their running sums."""
    weights.state[_SCALE_SUM] += weights.state[_SCALE]
    weights.state[_N_VISITS] += 1
    weights.total[-1] += weights.v[-1]


@kernel
def flush(weights: Weights) -> None:
    """Do all the work that was put off, so that v is w and `total` is its sum."""
    _apply_l1(weights, range(len(weights.v) - 1))
    _rescale(weights)


@kernel
def _rescale(weights: Weights) -> None:
    """total += S v - excess and v <- s v, after which s = 1 and S = 0 again."""
    add_multiple(weights.state[_SCALE_SUM], weights.v[:-1], weights.total)
    add_multiple(-1.0, weights.excess, weights.total)
    scale(weights.state[_SCALE], weights.v[:-1])
    fill(weights.excess, 0.0)
    weights.state[_SCALE], weights.state[_SCALE_SUM] = 1.0, 0.0


@kernel(inline=True)
def _apply_l1(weights: Weights, columns: Indices | range) -> None:
    """Move each of these w_j towards 0, by all the shrinkage so far that it has not yet had."""
    if not weights.shrinkage:
        return
    s, S = weights.state[_SCALE], weights.state[_SCALE_SUM]
    due = weights.state[_N_VISITS] * weights.shrinkage
    for j in columns:
        v, sign = weights.v[j], np.sign(weights.v[j])
        change = sign * max(abs(v) - (due + sign * weights.l1_applied[j]) / s, 0.0) - v
        weights.v[j] += change
        weights.l1_applied[j] += s * change
        weights.excess[j] += S * change
