"""A node's samples D, copied to the start of some buffers so that a search reads little memory.

Their sums are laid out as in `tree._impurity`: [count, W, Σ w y] under squared error, and
[count, W, the weight of each class] otherwise.
"""

from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Indices, Vector
from chalklearn._numerics.lanes import LANES, broadcast, load, max_across, maximum
from chalklearn._numerics.vectors import fill
from chalklearn.tree._support.ensembles import (
    COUNT,
    FIRST_BLOCK,
    GINI,
    SQUARED_ERROR,
    WEIGHT,
    entropy,
    gini,
    row_of,
)


class Samples(NamedTuple):
    """The buffers of D. The first three have an entry for each of its samples."""

    w: Vector
    terms: Vector  # what each adds to a sum: w (y - ȳ), or w
    labels: Indices  # and to which sum: 0, or its class
    sums: Vector
    left: Vector  # the sums of those that are left of a cut
    deviation: Vector  # one number: max |y - ȳ|, once `measure_deviation` has run
    criterion: int


def new_samples(n_rows: int, n_sums: int, criterion: int) -> Samples:
    w, (sums, left) = np.empty(n_rows), np.zeros((2, FIRST_BLOCK + n_sums))
    terms = np.empty(n_rows) if criterion == SQUARED_ERROR else w
    return Samples(w, terms, np.zeros(n_rows, np.uint32), sums, left, np.zeros(1), criterion)


@kernel(inline=True)
def summarise(D: Samples, rows: Indices, y: Vector, weights: Vector, value: Vector) -> float:
    """Make these rows D, and write their mean or class shares to `value`. Return W impurity(D)."""
    if D.criterion == SQUARED_ERROR:
        return _summarise_numbers(D, rows, y, weights, value)
    fill(D.sums, 0.0)
    fill(D.left, 0.0)
    W, n_others = 0.0, 0
    for i in range(len(rows)):
        D.w[i], D.labels[i] = weights[rows[i]], y[rows[i]]
        D.sums[FIRST_BLOCK + D.labels[i]] += D.w[i]
        n_others += D.labels[i] != D.labels[0]
    for k in range(len(value)):
        W += D.sums[FIRST_BLOCK + k]
    for k in range(len(value)):
        value[k] = D.sums[FIRST_BLOCK + k] / W
    D.sums[COUNT], D.sums[WEIGHT] = len(rows), W
    if n_others == 0:
        return 0.0
    return gini(D.sums, D.left, W) if D.criterion == GINI else entropy(D.sums, D.left, W, 1)


@kernel(inline=True)
def _summarise_numbers(D: Samples, rows: Indices, y: Vector, w: Vector, value: Vector) -> float:
    """y is measured from the first row, so that equal targets have exactly no impurity."""
    origin, W, total = y[rows[0]], 0.0, 0.0
    for i in range(len(rows)):
        w_i, y_i = w[rows[i]], _difference(y[rows[i]], origin)
        D.w[i], D.terms[i] = w_i, y_i
        W, total = W + w_i, total + w_i * y_i
    mean, cost = total / W, 0.0
    for i in range(len(rows)):
        deviation = D.terms[i] - mean
        D.terms[i] = D.w[i] * deviation
        cost += D.w[i] * deviation * deviation
    D.sums[COUNT], D.sums[WEIGHT], value[0] = len(rows), W, origin + mean
    return cost


@kernel(exact=True, inline=True)
def _difference(a: float, b: float) -> float:
    """Return a - b, which the compiler may then not regroup with the sum that it is part of."""
    return a - b


@kernel(inline=True)
def measure_deviation(D: Samples, n: int) -> None:
    """Under squared error, find max |y - ȳ| among the n samples."""
    greatest = broadcast(0.0)
    for i in range(0, n, LANES):
        deviation = load(D.terms[:n], i, 0.0) / load(D.w[:n], i, 1.0)
        greatest = maximum(maximum(deviation, 0.0 - deviation), greatest)
    D.deviation[0] = max_across(greatest)


@kernel
def add_to_left(D: Samples, entries: Indices, sign: float) -> None:
    """Add the samples of these entries to the left, or with a sign of -1, take them from it."""
    W = 0.0
    for p in range(len(entries)):
        i = row_of(entries[p])
        D.left[FIRST_BLOCK + D.labels[i]] += sign * D.terms[i]
        W += D.w[i]
    D.left[COUNT] += sign * len(entries)
    D.left[WEIGHT] += sign * W
