"""What a node predicts: the value that minimises its cost."""

import math

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Array, Indices, Matrix, Vector
from chalklearn.tree._heap import pop, push
from chalklearn.tree._impurity import ABSOLUTE_ERROR, POISSON, Criterion, Terms


@kernel
def is_pure(targets: Matrix, rows: Indices) -> bool:
    """Return whether all rows have the same targets. Rounding could hide that from the cost."""
    for output in range(len(targets)):
        for i in range(len(rows)):
            if targets[output, rows[i]] != targets[output, rows[0]]:
                return False
    return True


@kernel
def set_targets(
    criterion: Criterion, targets: Matrix, rows: Indices, terms: Terms, heap: Array, value: Vector
) -> None:
    """Find a regression node's value, and its rows' terms.

    Targets are measured from that value, so that a large offset costs no digits.
    """
    for output in range(criterion.n_outputs):
        y = targets[output]
        if criterion.code == ABSOLUTE_ERROR:
            value[output] = _median(y, terms.weights, rows, heap, terms.slots[output])
        else:
            value[output] = _mean(y, terms.weights, rows)
        for i in range(len(rows)):
            row = rows[i]
            x = y[row] if criterion.code == POISSON else y[row] - value[output]
            factor = math.log(x) if criterion.code == POISSON and x > 0 else x
            terms.linear[output, row] = terms.weights[row] * x
            terms.own[output, row] = terms.weights[row] * x * factor


@kernel(exact=True)
def _mean(y: Vector, weights: Vector, rows: Indices) -> float:
    """Σ w y / Σ w, measured from the first row so that equal targets give exactly that target"""
    origin, total, weight = y[rows[0]], 0.0, 0.0
    for i in range(len(rows)):
        total += weights[rows[i]] * (y[rows[i]] - origin)
        weight += weights[rows[i]]
    return float(origin + total / weight)


@kernel(exact=True)
def _median(y: Vector, weights: Vector, rows: Indices, heap: Array, ranks: Indices) -> float:
    """Return the middle of the values with at most half the weight on either side. Set ranks."""
    weight = 0.0
    for i in range(len(rows)):
        push(heap, i, y[rows[i]], rows[i])
        weight += weights[rows[i]]
    lowest, highest, below, rounding = np.inf, -np.inf, 0.0, 1e-12 * weight
    for rank in range(len(rows)):
        row = pop(heap, len(rows) - rank)
        ranks[row] = rank
        if below - rounding <= weight / 2 <= below + weights[row] + rounding:
            lowest, highest = min(lowest, y[row]), max(highest, y[row])
        below += weights[row]
    return lowest / 2 + highest / 2


@kernel(inline=True)
def sign_weights(rows: Indices, terms: Terms) -> None:
    """linear = -w in the first of two classes, and w in the second"""
    for output in range(len(terms.slots)):
        for row in rows:
            terms.linear[output, row] = terms.weights[row] * (2.0 * terms.slots[output, row] - 1)
