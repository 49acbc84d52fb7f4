"""The cost of a set of rows: their weight W times their impurity, summed over the outputs.

Every cost depends on the rows only through a vector of sums,

    [count, W, a block of sums for the first output, a block for the second, ...],

so the rows on one side of a cut have the node's sums minus those of the other side.
"""

import math
from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn.tree._sorting import row_of

GINI, ENTROPY, SQUARED_ERROR, POISSON, ABSOLUTE_ERROR = range(5)
COUNT, WEIGHT, BLOCKS = range(3)

_X_LOG_X = np.arange(2**12) * np.log2(np.maximum(np.arange(2**12), 1))


class Criterion(NamedTuple):
    code: int
    n_outputs: int
    block: int  # how many sums an output has


class Terms(NamedTuple):
    """What each row adds to the sums. All but the classes are set anew for each node."""

    weights: Vector  # [row]
    slots: Indices  # [output, row]: its class, or the rank of its target in the node
    linear: Matrix  # [output, row]: w y, with y = ±1, or from the node's value unless POISSON
    own: Matrix  # [output, row]: w y², or w y ln y


@kernel(inline=True)
def is_for_classes(criterion: Criterion) -> bool:
    return criterion.code <= ENTROPY


@kernel(exact=True, inline=True)
def add_rows_inline(criterion: Criterion, terms: Terms, entries: Indices, sums: Vector) -> None:
    """Add the rows of some entries to the sums."""
    weight = 0.0
    for output in range(criterion.n_outputs):
        block = sums[BLOCKS + output * criterion.block :]
        if is_for_classes(criterion) and criterion.block == 2:
            weight = _add_two_classes(terms.linear[output], entries, block)
        elif is_for_classes(criterion):
            weight = _add_classes(terms.weights, terms.slots[output], entries, block)
        elif criterion.code == ABSOLUTE_ERROR:
            weight = _add_ranks(terms, output, entries, block[: criterion.block])
        else:
            weight = _add_moments(terms, output, entries, block)
    sums[COUNT] += len(entries)
    sums[WEIGHT] += weight


@kernel(exact=True, inline=True)
def _add_classes(weights: Vector, classes: Indices, entries: Indices, block: Vector) -> float:
    """block[k] += Σ w [y = k], and return Σ w"""
    weight = 0.0
    for i in range(len(entries)):
        row = row_of(entries[i])
        w = weights[row]
        block[classes[row]] += w
        weight += w
    return weight


@kernel(exact=True, inline=True)
def _add_two_classes(signed: Vector, entries: Indices, block: Vector) -> float:
    """The same from ±w, which is one read from memory, with both sums kept in registers."""
    first = second = 0.0
    for i in range(len(entries)):
        w = signed[row_of(entries[i])]
        first, second = first + (abs(w) - w), second + (abs(w) + w)
    block[0] += first / 2
    block[1] += second / 2
    return first / 2 + second / 2


@kernel(exact=True, inline=True)
def _add_moments(terms: Terms, output: int, entries: Indices, block: Vector) -> float:
    """block += (Σ linear, Σ own), and return Σ w"""
    weight, linear, own = 0.0, 0.0, 0.0
    for i in range(len(entries)):
        row = row_of(entries[i])
        weight += terms.weights[row]
        linear += terms.linear[output, row]
        own += terms.own[output, row]
    block[0] += linear
    block[1] += own
    return weight


@kernel(exact=True, inline=True)
def _add_ranks(terms: Terms, output: int, entries: Indices, block: Vector) -> float:
    """Add to a complete binary tree whose leaves are the ranks, and return Σ w.

    Cell c has the children 2c + 1 and 2c + 2, and block[2c : 2c + 2] is its (Σ w y, Σ w).
    """
    weight = 0.0
    for i in range(len(entries)):
        row = row_of(entries[i])
        weight += terms.weights[row]
        at = len(block) // 4 + terms.slots[output, row]
        while at >= 0:
            block[2 * at] += terms.linear[output, row]
            block[2 * at + 1] += terms.weights[row]
            at = (at - 1) // 2
    return weight


@kernel(exact=True, inline=True)
def cost_inline(criterion: Criterion, sums: Vector, less: Vector) -> float:
    """Return the cost of the rows that are in `sums` and not in `less`."""
    weight, result = sums[WEIGHT] - less[WEIGHT], 0.0
    if weight <= 0:
        return 0.0
    if criterion.code == GINI:
        return gini(sums, less, weight)
    if criterion.code == ENTROPY:
        return entropy(sums, less, weight, criterion.n_outputs)
    for output in range(criterion.n_outputs):
        at = BLOCKS + output * criterion.block
        if criterion.code == ABSOLUTE_ERROR:
            result += absolute_error(sums[at:][: criterion.block], less[at:], weight)
            continue
        linear, own = sums[at] - less[at], sums[at + 1] - less[at + 1]
        if criterion.code == SQUARED_ERROR:
            result += squared_error(linear, own, weight)
        else:
            result += poisson_deviance(linear, own, weight)
    return result


@kernel(exact=True, inline=True)
def gini(sums: Vector, less: Vector, weight: float) -> float:
    """W (1 - Σ_k p_k²) = Σ_k c_k (W - c_k) / W, where c_k = W p_k is the weight of class k"""
    result, inverse = 0.0, 1 / weight
    for k in range(BLOCKS, len(sums)):
        c = sums[k] - less[k]
        result += c * ((weight - c) * inverse)
    return result


@kernel(exact=True, inline=True)
def entropy(sums: Vector, less: Vector, weight: float, n_outputs: int) -> float:
    """-W Σ_k p_k log₂ p_k = W log₂ W - Σ_k c_k log₂ c_k"""
    result = n_outputs * x_log_x(weight)
    for k in range(BLOCKS, len(sums)):
        result -= x_log_x(sums[k] - less[k])
    return result


@kernel(exact=True, inline=True)
def x_log_x(x: float) -> float:
    """x log₂ x. Most weights are small whole numbers, which are looked up."""
    if x <= 0:
        return 0.0
    if x < len(_X_LOG_X) and x == int(x):
        return float(_X_LOG_X[int(x)])
    return x * math.log2(x)


@kernel(exact=True, inline=True)
def squared_error(linear: float, own: float, weight: float) -> float:
    """Σ w (y - ȳ)² = Σ w y² - ȳ Σ w y"""
    return own - linear / weight * linear


@kernel(exact=True, inline=True)
def poisson_deviance(linear: float, own: float, weight: float) -> float:
    """Σ w y ln(y / ȳ) = Σ w y ln y - ln ȳ Σ w y, which is half the deviance"""
    return own - linear * math.log(linear / weight) if linear > 0 else 0.0


@kernel(exact=True, inline=True)
def absolute_error(sums: Vector, less: Vector, weight: float) -> float:
    """Σ w |y - median| = Σ w y - 2 (Σ w y over the lower half of the weight)

    The lower half is collected on the way down the tree of ranks, to the median's leaf.
    """
    at, lower, wanted = 0, 0.0, weight / 2
    while at < len(sums) // 4:
        at = 2 * at + 1
        available = sums[2 * at + 1] - less[2 * at + 1]
        if available < wanted:
            lower, wanted, at = lower + sums[2 * at] - less[2 * at], wanted - available, at + 1
    share = wanted / max(sums[2 * at + 1] - less[2 * at + 1], wanted)
    return float(sums[0] - less[0] - 2 * (lower + share * (sums[2 * at] - less[2 * at])))


@kernel
def add_rows(criterion: Criterion, terms: Terms, entries: Indices, sums: Vector) -> None:
    """Only the sweep of thresholds is hot enough to be worth a copy of the code. Others call it."""
    add_rows_inline(criterion, terms, entries, sums)


@kernel
def cost(criterion: Criterion, sums: Vector, less: Vector) -> float:
    return cost_inline(criterion, sums, less)
