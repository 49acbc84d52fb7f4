"""PoissonLearning: labels are sources of heat, for when there are very few of them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import softmax

from chalklearn._core.docstrings import with_sections
from chalklearn._core.parameters import keep_parameters
from chalklearn._core.types import Array, Indices, Matrix, Vector
from chalklearn.semi_supervised._base import ATTRIBUTES, PARAMETERS, GraphModel
from chalklearn.semi_supervised._dense_graph import Graph
from chalklearn.semi_supervised._laplacian import Limits, Solution, solve


@with_sections(parameters=PARAMETERS, attributes=ATTRIBUTES)
class PoissonLearning(GraphModel):
    """Labels a graph well from as little as one label a class.

    With so few, label propagation is nearly constant away from them. Here each labelled row is a
    source for its class and a sink for the others: (D - W) u = y - ȳ there and 0 elsewhere, with
    Σ_i d_i u_i = 0 (Calder, Cook, Thorpe and Slepčev, 2020). Each connected part of the graph is
    solved by itself. A row takes the class of its largest u, and given labels never change.

    `label_distributions_` is the softmax of u over its root mean square. It ranks rows by
    confidence, and is not a calibrated probability.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from chalklearn.semi_supervised import PoissonLearning
    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> one_of_each = [*y[:10], *[-1] * (len(y) - 10)]
    >>> bool((PoissonLearning().fit(X, one_of_each).transduction_ == y).mean() > 0.75)
    True
    """

    def __init__(
        self,
        kernel: str | Callable[[Any, Any], Any] = "knn",
        *,
        gamma: float | str = "scale",
        n_neighbors: int = 10,
        max_iter: int = 1000,
        tol: float = 1e-3,
        n_jobs: int | None = None,
        weights: str = "gaussian",
    ) -> None:
        keep_parameters(self, locals())

    def _solve(
        self, graph: Graph, F: Matrix, is_labelled: Array, reached: Indices, limits: Limits
    ) -> Solution:
        parts = _Parts(graph, reached, np.flatnonzero(is_labelled))
        Y, has_label = F[:, reached] * is_labelled[reached], is_labelled[reached]
        class_shares = parts.mean(Y, weights=has_label)  # ȳ
        n_classes = np.count_nonzero(class_shares, axis=0)
        # Fix u at 0 in one row of each part, and shift it later. A part of one class has u = 0.
        is_free = (n_classes > 1) & ~parts.is_first

        def potentials(X: Matrix) -> Matrix:
            U = np.zeros_like(Y)
            U[:-1, is_free], U[-1, is_free] = X, -X.sum(axis=0)  # the classes' u sum to zero
            centred: Matrix = U - parts.mean(U)
            return centred

        def least_spread(X: Matrix) -> float:
            return float(parts.spread(potentials(X), n_classes)[is_free].min())

        solution = Solution(Y[:-1, is_free], 1, 0.0)
        if is_free.any():
            sources = (Y - class_shares * has_label)[:-1, is_free]
            solution = solve(graph, reached[is_free], sources, limits, least_spread)
        U = potentials(solution.X)
        scores = np.where(class_shares > 0, U / parts.spread(U, n_classes), -np.inf)
        F[:, reached] = np.where(has_label, Y, softmax(scores, axis=0))
        return solution._replace(X=F)


class _Parts:
    """The connected parts that some rows lie in. Results have a column for each of the rows."""

    def __init__(self, graph: Graph, rows: Indices, seeds: Indices) -> None:
        numbers = graph.components(seeds)[rows]
        _, firsts, self.part = np.unique(numbers, return_index=True, return_inverse=True)
        self.is_first = np.isin(np.arange(len(rows)), firsts)
        self.degrees = np.where(graph.degrees[rows] > 0, graph.degrees[rows], 1)

    def mean(self, U: Matrix, weights: Vector | None = None) -> Matrix:
        """Return the mean over each row's part, weighted by degree unless told otherwise."""
        weights = self.degrees if weights is None else weights
        sums = np.array([np.bincount(self.part, weights * u) for u in U])
        return (sums / np.bincount(self.part, weights))[:, self.part]

    def spread(self, U: Matrix, n_classes: Indices) -> Vector:
        """Return the root mean square of u over each row's part and its classes, or 1 for 0."""
        largest = np.zeros(self.part.max() + 1)  # u goes as 1 / weight, and its square may overflow
        np.maximum.at(largest, self.part, np.abs(U).max(axis=0))
        unit = np.where(largest > 0, largest, 1)[self.part]
        squares = np.square(U / unit).sum(axis=0, keepdims=True) / n_classes
        spread = unit * np.sqrt(self.mean(squares)[0])
        return np.where(spread > 0, spread, 1)
