"""Gradient boosting with Newton steps and histograms (Chen and Guestrin 2016; Ke et al. 2017).

1. Cut each column into at most 255 bins, and start from f_0 = argmin_c Σ L(y_i, c).
2. For m = 1, ..., M:
   a. Compute g_i = ∂L/∂f and h_i = ∂²L/∂f² at f_(m-1)(x_i).
   b. Grow a tree on (g, h). Each split is the cut between two bins that gains most, by the sums G
      and H in each bin. A leaf's value is the Newton step c = -G / (H + λ).
   c. If the loss has no curvature, give each leaf instead the value that is best for its rows.
   d. f_m = f_(m-1) + ν · tree, where ν is the learning rate.

With K > 2 classes, f has K scores, and each round grows a tree for each. The gain of step 2b is in
`_histogram_trees.splits`.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Array, Indices, Matrix, Vector
from chalklearn.ensemble._histogram_trees.constraints import monotonic_values
from chalklearn.ensemble._histogram_trees.growing import HistogramGrower
from chalklearn.ensemble._losses import Loss, Quantile
from chalklearn.ensemble._training.early_stopping import weighted_sums
from chalklearn.tree._support.ensembles import PackedTrees

_BLOCK_SCORES, _SCORES_TO_SHARE = 2**15, 2**17  # fewer take less time than waking a thread


class Plan(NamedTuple):
    """What boosting needs beside the rows."""

    loss: Loss
    rounds: range
    rate: float
    subsample: float
    seed: int
    directions: Indices  # of the monotonic constraints
    is_weighted: bool

    def seed_of(self, m: int, k: int) -> int:
        return hash((self.seed, m, k)) * 0x9E3779B97F4A7C15 % 2**64

    def drawn(self, m: int, w: Vector, first_row: int = 0) -> Array:
        """Return which rows round m trains on. A row's draw depends only on its number and m."""
        bits = np.random.PCG64([self.seed, m]).advance(first_row)
        return np.asarray((w > 0) & (np.random.Generator(bits).random(len(w)) < self.subsample))


def boost(
    grower: HistogramGrower, y: Vector, w: Vector, f: Matrix, plan: Plan
) -> Iterator[list[PackedTrees]]:
    """Run step 2, updating f in place, and yield each round's trees. Held-out rows have w = 0."""
    g, h = np.empty((2, *f.shape))

    def add_tree(m: int, w_m: Vector, k: int) -> PackedTrees:
        with grower.grown(g[k], h[k], plan.seed_of(m, k)) as (tree, leaves):  # Step 2b.
            if isinstance(plan.loss, Quantile):
                search_leaves(tree, leaves, y - f[k], w_m, plan)  # Step 2c.
            tree.values[:] *= plan.rate
            add_values(tree.values[:, 0], leaves, f[k])  # Step 2d.
            return weighted(tree, np.bincount(leaves, w_m)) if plan.is_weighted else tree

    grower.train_on(w > 0)
    for m in plan.rounds:
        w_m = w
        if plan.subsample < 1 and (is_drawn := plan.drawn(m, w)).any():
            w_m = w * is_drawn
        if plan.subsample < 1:
            grower.train_on(w_m > 0)
        plan.loss.adapt(y, f, w_m)
        write_derivatives(plan.loss, y, w_m, f, g, h)  # Step 2a.
        yield parallel_map(partial(add_tree, m, w_m), range(len(f)), grower.n_at_once)


def write_derivatives(loss: Loss, y: Vector, w: Vector, f: Matrix, g: Matrix, h: Matrix) -> None:
    """Step 2a, times each row's weight. A block of rows at a time stays in the cache."""

    def write(rows: slice) -> None:
        loss.write_derivatives(y[rows], f[:, rows], g[:, rows], h[:, rows])
        for k in range(len(f)):
            _multiply_by_weights(w[rows], g[k, rows], h[k, rows])

    _map_blocks(write, f)


def total_losses(loss: Loss, y: Vector, f: Matrix, w: Vector, w_held_out: Vector) -> Vector:
    """Return Σ w L and Σ w, for the training weights and then for the held-out ones."""

    def add(rows: slice) -> tuple[float, ...]:
        losses = loss.of_each(y[rows], f[:, rows])
        return *weighted_sums(losses, w[rows]), *weighted_sums(losses, w_held_out[rows])

    return np.asarray(np.sum(_map_blocks(add, f), axis=0))


def negated_means(totals: Vector) -> list[float]:
    """Turn `total_losses` into scores, where higher is better."""
    return [-total / W for total, W in totals.reshape(2, 2).tolist() if W]


def _map_blocks(function: Callable[[slice], Any], f: Matrix) -> list[Any]:
    size = max(_BLOCK_SCORES // len(f), 2**12)
    blocks = [slice(start, start + size) for start in range(0, f.shape[1], size)]
    return parallel_map(function, blocks, 1 if f.size < _SCORES_TO_SHARE else None)


@kernel
def _multiply_by_weights(w: Vector, g: Vector, h: Vector) -> None:
    for i in range(len(w)):
        g[i], h[i] = (w[i] * g[i], w[i] * h[i]) if w[i] else (0.0, 0.0)


def search_leaves(tree: PackedTrees, leaves: Indices, r: Vector, w: Vector, plan: Plan) -> None:
    """Step 2c, from the residuals r. The new values must obey the constraints again."""
    assert isinstance(plan.loss, Quantile)
    c = plan.loss.leaf_values(r, w, leaves, tree.values[:, 0])
    tree.values[:, 0] = monotonic_values(tree, c, plan.directions) if plan.directions.any() else c


@kernel
def add_values(c: Vector, leaves: Indices, f: Vector) -> None:
    """Step 2d: f_i += c[leaf of row i]"""
    for i in range(len(f)):
        f[i] += c[leaves[i]]


def weighted(tree: PackedTrees, leaf_weights: Vector) -> PackedTrees:
    """Return the tree with each node's weight in place of its count, as Shapley values need."""
    weights, left = leaf_weights.tolist(), tree.tests["left"].tolist()
    for t in reversed(np.flatnonzero(~tree.is_leaf).tolist()):
        weights[t] = weights[left[t]] + weights[left[t] + 1]
    return tree._replace(
        weights=np.array(weights), impurities=tree.impurities * tree.weights / weights
    )
