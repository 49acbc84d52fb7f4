"""LabelPropagation: labelled rows are fixed, and every other is the mean of its neighbours."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from chalklearn._core.docstrings import with_sections
from chalklearn._core.parameters import keep_parameters
from chalklearn._core.types import Array, Indices, Matrix
from chalklearn.semi_supervised._base import ATTRIBUTES, CLASS_MASS, PARAMETERS, MassModel
from chalklearn.semi_supervised._dense_graph import Graph
from chalklearn.semi_supervised._laplacian import Limits, Solution, solve


@with_sections(parameters=PARAMETERS, class_mass=CLASS_MASS, attributes=ATTRIBUTES)
class LabelPropagation(MassModel):
    """Gives each row the chance that a random walk from it meets each class first.

    Those chances solve F_u = (I - P_uu)⁻¹ P_ul Y_l, with P = D⁻¹ W (Zhu and Ghahramani, 2002).
    Given labels never change.

    Parameters
    ----------
    {parameters}
    {class_mass}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from chalklearn.semi_supervised import LabelPropagation
    >>> X, y = [[0], [1], [2], [3]], ["ash", None, None, "oak"]
    >>> model = LabelPropagation().fit(X, y)
    >>> model.transduction_.tolist(), model.label_distributions_[1].round(3).tolist()
    (['ash', 'ash', 'oak', 'oak'], [0.667, 0.333])
    """

    def __init__(
        self,
        kernel: str | Callable[[Any, Any], Any] = "rbf",
        *,
        gamma: float | str = 20,
        n_neighbors: int = 7,
        max_iter: int = 1000,
        tol: float = 1e-3,
        n_jobs: int | None = None,
        weights: str = "uniform",
        class_mass: str | ArrayLike | None = None,
    ) -> None:
        keep_parameters(self, locals())

    def _solve(
        self, graph: Graph, F: Matrix, is_labelled: Array, reached: Indices, limits: Limits
    ) -> Solution:
        """(D - W)_uu F_u = W_ul Y_l. The classes sum to one, so the last is not solved for."""
        free = reached[~is_labelled[reached]]
        if len(free) == 0 or len(F) == 1:
            return Solution(F, 1, 0.0)
        solution = solve(graph, free, graph.times(F[:-1] * is_labelled)[:, free], limits)
        F[:-1, free], F[-1, free] = solution.X, 1 - np.sum(solution.X, axis=0)
        return solution._replace(X=F)
