"""From a decision for each pair of classes to a score for each class."""

import numpy as np

from chalklearn._core.types import Matrix


def votes(F: Matrix, n_classes: int) -> Matrix:
    """Count each class's wins. Of a pair a < b, a wins if f_ab > 0."""
    wins = F > 0
    return _by_class(wins, ~wins, n_classes)


def scores(F: Matrix, n_classes: int) -> Matrix:
    """votes + s / (3 (|s| + 1)), where s sums a class's decisions: too little to undo a vote."""
    s = _by_class(F, -F, n_classes)
    result: Matrix = votes(F, n_classes) + s / (3 * (np.abs(s) + 1))
    return result


def _by_class(for_first: Matrix, for_second: Matrix, n_classes: int) -> Matrix:
    totals, start = np.zeros((len(for_first), n_classes)), 0
    for a in range(n_classes - 1):
        pairs = slice(start, start := start + n_classes - 1 - a)
        totals[:, a] += for_first[:, pairs].sum(axis=1)
        totals[:, a + 1 :] += for_second[:, pairs]
    return totals
