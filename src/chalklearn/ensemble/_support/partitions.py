"""What histogram boosting on Dask does with each partition."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from chalklearn._core.alerts import quietly
from chalklearn._core.sklearn_private import take_rows
from chalklearn._core.types import Array, Indices, Matrix, Table, Vector
from chalklearn._dask._blocks import Block, n_rows
from chalklearn._dask._metadata import row_weights
from chalklearn.ensemble._histogram_boosting import (
    Plan,
    add_values,
    total_losses,
    write_derivatives,
)
from chalklearn.ensemble._histogram_trees.binning import Binned, binned
from chalklearn.ensemble._histogram_trees.edges import Bins
from chalklearn.ensemble._histogram_trees.histograms import (
    WIDTH,
    add_rows,
    add_zeros,
    gather_terms,
    magnitudes,
)
from chalklearn.ensemble._histogram_trees.partition import partition
from chalklearn.ensemble._losses import Loss
from chalklearn.ensemble._training.targets import Targets, read_vector

Side = tuple[int, int] | None  # a node and one of its branches, or else the root


class Rows(NamedTuple):
    X: Binned
    targets: Targets
    first_row: int  # among all partitions
    f: Matrix  # before the first round


class Terms(NamedTuple):
    """One round's derivatives and weights."""

    g: Matrix
    h: Matrix
    w: Vector


class Cut(NamedTuple):
    """A node's split. `left` is 0 if the node is still waiting to be split."""

    node: int
    feature: int
    goes_right: Indices
    left: int


def targets_of(block: Block) -> tuple[Array, Vector]:
    return read_vector(block.y, n_rows(block.X)), row_weights(block)


def rows_of(block: Block, rows: Indices) -> Table:
    return take_rows(block.X.tocsr() if sparse.issparse(block.X) else block.X, rows)


def binned_rows(
    block: Block, own: tuple[int, Targets], model: Any, bins: Bins, encodings: Any, is_warm: bool
) -> Rows:
    first_row, targets = own
    with quietly():  # one partition may well be unlike the whole
        X = model._read_table(block.X, True)
    for j, encoding in encodings.items():
        X[:, j] = encoding.of_training_rows(X[:, j], first_row + np.arange(len(X)))
    targets = Targets(*map(np.array, targets))
    return Rows(binned(X, bins), targets, first_row, model._current_scores(X, is_warm).T.copy())


def first_scores(rows: Rows, _: Any) -> Matrix:
    return rows.f


def losses(rows: Rows, f: Matrix, loss: Loss) -> Vector:
    return total_losses(loss, rows.targets.y, f, *rows.targets[1:])


def count_ties(rows: Rows, f: Matrix, plan: Plan, m: int) -> int:
    return int(np.count_nonzero((rows.targets.y == f[0]) & (_drawn(rows, plan, m) > 0)))


def derivatives(rows: Rows, f: Matrix, plan: Plan, m: int) -> Terms:
    terms = Terms(np.empty(f.shape), np.empty(f.shape), _drawn(rows, plan, m))
    with np.errstate(over="ignore", invalid="ignore"):
        write_derivatives(plan.loss, rows.targets.y, terms.w, f, terms.g, terms.h)
    return terms


def _drawn(rows: Rows, plan: Plan, m: int) -> Vector:
    w = rows.targets.w
    return w * plan.drawn(m, w, rows.first_row) if plan.subsample < 1 else w


def magnitudes_of(rows: Rows, terms: Terms) -> Matrix:
    return np.array(list(map(magnitudes, terms.g, terms.h)))


def histograms(
    rows: Rows, terms: Terms, k: int, scales: Vector, cuts: list[Cut], wanted: list[Side]
) -> Array:
    X, d, sums = rows.X, len(rows.X.starts) - 1, np.empty(WIDTH)
    sides = _sides(X, np.flatnonzero(terms.w > 0), cuts)
    found = np.zeros((len(wanted), X.starts[-1], WIDTH))
    for side, histogram in zip(wanted, found, strict=True):
        own = np.sort(sides[side])  # a later cut may have reordered them
        gather_terms(terms.g[k], terms.h[k], scales, own, pairs := np.empty((len(own), 2)), sums)
        add_rows(X, own, pairs, 0, d, histogram)
        add_zeros(X, (sums[0], sums[1], sums[2]), 0, d, histogram)
    return found


def _sides(X: Binned, rows: Indices, cuts: list[Cut]) -> dict[Side, Indices]:
    """Make the cuts in turn, and return the rows on each side of each."""
    rows, spare = rows.astype(np.uint32), np.empty(len(rows), np.uint32)
    sides: dict[Side, Indices] = {None: rows}
    of_node = {0: rows}
    for t, feature, goes_right, left in cuts:
        n_left = partition(X, feature, goes_right, of_node[t], spare)
        sides[t, 0], sides[t, 1] = of_node[t][:n_left], of_node[t][n_left:]
        if left:
            of_node[left], of_node[left + 1] = sides[t, 0], sides[t, 1]
    return sides


def _leaves(rows: Rows, cuts: list[Cut]) -> Indices:
    leaves = np.zeros(len(rows.targets.y), np.uint32)
    sides, tests = _sides(rows.X, np.arange(len(leaves)), cuts), {cut.node for cut in cuts}
    for t, _, _, left in cuts:
        for branch in {0, 1} - {child - left for child in tests & {left, left + 1}}:
            leaves[sides[t, branch]] = left + branch
    return leaves


def next_scores(rows: Rows, f: Matrix, steps: list[tuple[list[Cut], Vector]]) -> Matrix:
    f = f.copy()
    for k, (cuts, values) in enumerate(steps):
        add_values(values.copy(), _leaves(rows, cuts), f[k])
    return f


def residuals(rows: Rows, state: tuple[Matrix, Terms], cuts: list[Cut]) -> tuple[Array, ...]:
    return _leaves(rows, cuts), rows.targets.y - state[0][0], state[1].w


def leaf_weights(rows: Rows, terms: Terms, cuts: list[Cut]) -> Vector:
    return np.bincount(_leaves(rows, cuts), terms.w, 2 * len(cuts) + 1)
