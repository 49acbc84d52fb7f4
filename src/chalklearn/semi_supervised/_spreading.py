"""LabelSpreading: labels diffuse through the graph, and fade as they go."""

from collections.abc import Callable
from numbers import Real
from typing import Any, ClassVar

from numpy.typing import ArrayLike

from chalklearn._core.docstrings import with_sections
from chalklearn._core.parameters import keep_parameters
from chalklearn._core.sklearn_private import Interval
from chalklearn._core.types import Array, Indices, Matrix
from chalklearn.semi_supervised._base import ATTRIBUTES, CLASS_MASS, PARAMETERS, MassModel
from chalklearn.semi_supervised._dense_graph import Graph
from chalklearn.semi_supervised._diffusion import diffuse
from chalklearn.semi_supervised._laplacian import Limits, Solution


@with_sections(parameters=PARAMETERS, class_mass=CLASS_MASS, attributes=ATTRIBUTES)
class LabelSpreading(MassModel):
    """Gives each row its share of the labels that diffuse to it.

    The shares are the normalised rows of (I - alpha S)⁻¹ Y, with S = D^-½ W D^-½ (Zhou et al.,
    2004). A given label can be outvoted, which helps when some are wrong.

    Parameters
    ----------
    {parameters}
    alpha : float
        Between 0 and 1: how much of a label survives each hop.
    {class_mass}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from chalklearn.semi_supervised import LabelSpreading
    >>> X, y = [[x] for x in range(2000)], [0] + [-1] * 1998 + [1]
    >>> LabelSpreading("knn", n_neighbors=3).fit(X, y).transduction_[998:1002].tolist()
    [0, 0, 1, 1]
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **MassModel._parameter_constraints,
        "alpha": [Interval(Real, 0, 1, closed="neither")],
    }

    def __init__(
        self,
        kernel: str | Callable[[Any, Any], Any] = "rbf",
        *,
        gamma: float | str = 20,
        n_neighbors: int = 7,
        alpha: float = 0.2,
        max_iter: int = 10_000,
        tol: float = 1e-3,
        n_jobs: int | None = None,
        weights: str = "uniform",
        class_mass: str | ArrayLike | None = None,
    ) -> None:
        keep_parameters(self, locals())

    def _solve(
        self, graph: Graph, F: Matrix, is_labelled: Array, reached: Indices, limits: Limits
    ) -> Solution:
        rows = reached[graph.degrees[reached] > 0]  # a labelled row with no edges keeps its label
        if len(rows) == 0:
            return Solution(F, 1, 0.0)
        solution = diffuse(graph, rows, F[:, rows] * is_labelled[rows], float(self.alpha), limits)
        F[:, rows] = solution.X
        return solution._replace(X=F)
