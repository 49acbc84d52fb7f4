"""Bagging (Breiman 1996): the mean of many trees, each grown on its own sample of the rows.

1. For b = 1, ..., B:
   a. Draw a bootstrap sample: N rows, with replacement.
   b. Grow a tree T_b on it. In a random forest, each node tries only m features, drawn at random.
2. Predict f(x) = Σ_b T_b(x) / B.

A tree's sample lacks about 1 / e of the rows. The mean over the trees whose samples lack a row is
that row's out-of-bag prediction, which is a held-out one at no further cost.
"""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from chalklearn._core.progress import Progress
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Checked, Indices, Matrix, Vector
from chalklearn.tree._support.ensembles import PackedTrees, Packer, add_leaf_values

_of_thread = threading.local()


class Bootstrap(NamedTuple):
    """How to draw a tree's rows. A row's chance is in proportion to its weight."""

    n_rows: int
    n_drawn: int | None  # None takes every row once, and with its weight
    weights: Vector | None

    def rows(self, seed: int) -> Indices:
        if self.n_drawn is None:
            return np.arange(self.n_rows)
        if self.weights is None:
            return np.asarray(_seeded(seed).randint(0, self.n_rows, self.n_drawn))
        return self._rows_at(_seeded(seed).random_sample(self.n_drawn))

    def row_weights(self, seed: int) -> Vector:
        if self.weights is None:
            rows = self.rows(seed)
        elif self.n_drawn is None:
            return self.weights
        else:  # the same rows, in an order that is quicker to look up
            rows = self._rows_at(np.sort(_seeded(seed).random_sample(self.n_drawn)))
        return np.bincount(rows, minlength=self.n_rows).astype(np.float64)

    def _rows_at(self, shares: Vector) -> Indices:
        """Return the row at each of these shares of the cumulative weight."""
        totals = np.cumsum(self.weights)  # type: ignore[arg-type]
        return np.asarray((totals / totals[-1]).searchsorted(shares, "right"))


def _seeded(seed: int) -> Any:
    if not hasattr(_of_thread, "rng"):  # seeding a generator is far quicker than making one
        _of_thread.rng = np.random.RandomState(0)
    _of_thread.rng.seed(seed)
    return _of_thread.rng


def bag(
    grow_tree: Callable[[Vector, int], PackedTrees],
    bootstrap: Bootstrap,
    seeds: Indices,
    n_jobs: int | None,
    report: Progress,
) -> PackedTrees:
    """Step 1. Each tree has its own seed, so the threads do not change the forest."""

    def add_tree(b: int) -> None:
        weights = bootstrap.row_weights(int(seeds[b]))  # Step 1a. A row drawn twice has weight 2.
        forest.add(b, tree := grow_tree(weights, int(seeds[b])))  # Step 1b.
        report.advance(leaves=tree.n_leaves)

    forest = Packer(len(seeds))
    parallel_map(add_tree, range(len(seeds)), n_jobs)
    return forest.result()


def out_of_bag_means(
    trees: PackedTrees, X: Checked, bootstrap: Bootstrap, seeds: Indices, n_jobs: int | None
) -> Matrix:
    """Return each row's mean over the trees that did not see it, or NaN if they all did."""
    sums, n_trees = np.zeros((X.shape[0], trees.values.shape[1])), np.zeros((X.shape[0], 1))
    for b, seed in enumerate(seeds.tolist()):
        rows = np.flatnonzero(bootstrap.row_weights(seed) == 0)
        if len(rows):
            add_leaf_values(trees, X[rows], 1.0, own := sums[rows], n_jobs, slice(b, b + 1))
            sums[rows] = own
            n_trees[rows] += 1
    return np.asarray(sums / np.where(n_trees, n_trees, np.nan))
