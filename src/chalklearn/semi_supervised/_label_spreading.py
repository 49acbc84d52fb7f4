"""Label spreading (Zhou et al., 2004).

Y holds the one-hot labels, with zeros for the unlabelled rows, and F each row's scores.

1. Build the graph: the weights W, and the diagonal matrix D of their row sums d (`_affinity.py`).
2. Normalise it symmetrically:  S = D^-½ W D^-½.
3. Repeat  F <- α S F + (1 - α) Y  until F stops changing. The second term is a soft clamp: it draws
   each labelled row back towards its label, which its neighbours can still outvote. The fixed point
   solves the linear system  (I - α S) F = (1 - α) Y.
4. Give each row the class of its highest score.

In the end each row's scores are scaled to sum to one, so a factor of the row's own does not matter.
We therefore work with G = D^-½ F / (1 - α), for which steps 2 and 3 together become

    G <- α D⁻¹ W G + D^-½ Y,   with the fixed point   (D - α W) G = D^½ Y.
"""

import math
from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from chalklearn._core.docstrings import with_sections
from chalklearn._core.fitting import fitting
from chalklearn._core.parameters import keep_parameters
from chalklearn._core.sklearn_private import Interval
from chalklearn._core.threads import single_threaded_blas
from chalklearn._core.types import Indices, Matrix, Table, Vector
from chalklearn.semi_supervised._base import ATTRIBUTES, PARAMETERS
from chalklearn.semi_supervised._class_mass import CLASS_MASS, MASS_CONSTRAINTS, ClassMassModel
from chalklearn.semi_supervised._graphs.block_gradients import block_conjugate_gradients
from chalklearn.semi_supervised._graphs.dense import DenseGraph, Graph
from chalklearn.semi_supervised._graphs.elimination import can_eliminate, eliminate
from chalklearn.semi_supervised._graphs.laplacian import Settings, Solution
from chalklearn.semi_supervised._graphs.sweeps import SMALLEST, iterate_by_sweeps, spreading_error

_PASSES_TO_REACH = 50  # after which rows that are still too small are left to another method
_ROUNDING = 1e-13
_EPS = 4 * float(np.finfo(float).eps)


def spread_labels(
    graph: Graph, Y: Matrix, reached: Indices, alpha: float, settings: Settings
) -> Solution:
    """Return the fixed point F of steps 2 and 3. Y and F have the shape (n_classes, n_rows).

    Only the `reached` rows, which a path joins to a label, are solved for. A row t edges from the
    labels has scores of about α^t, which can underflow. So `iterate` is used on a dense graph,
    where paths are short, and on a sparse one a form of it that can turn to logarithms.
    """
    F, rows = Y.copy(), reached[graph.degrees[reached] > 0]  # a row with no edges keeps its label
    if len(rows) == 0:
        return Solution(F, 1, 0.0)
    Y, target = Y[:, rows], max(settings.target_error(), _ROUNDING)
    max_iter = settings.iterations_before_elimination(graph, len(rows))
    if max_iter == 0:
        solution = Solution(Y, 0, math.inf)
    elif isinstance(graph, DenseGraph):
        solution = iterate(graph, rows, Y, alpha, max_iter, target)
    else:
        solution = iterate_by_sweeps(graph, rows, Y, alpha, max_iter, target)
    if not settings.is_finished(solution):
        solution = _solve_slow_case(graph, rows, Y, alpha, settings, solution.n_iter, target)
    F[:, rows] = solution.scores
    return solution._replace(scores=F)


def iterate(
    graph: DenseGraph, rows: Indices, Y: Matrix, alpha: float, max_iter: int, target: float
) -> Solution:
    """Repeat step 3 on these rows until the error is within `target`. Give up if some underflow.

    On a large graph, conjugate gradients takes over once the totals are close enough in size.
    """
    d, may_accelerate = graph.degrees[rows], graph.is_large
    G = clamp = Y / np.sqrt(d)
    n_iter, error, n_small, totals = 0, math.inf, len(rows), clamp.sum(axis=0)
    while n_iter < max_iter and error > target:
        n_iter += 1
        previous, G = G, clamp + alpha * (graph.times_among(rows, G) / d)  # Steps 2 and 3
        previous_totals, totals = totals, G.sum(axis=0)
        if n_small:  # totals only grow, so once no row is too small, none will be
            previous_n_small, n_small = n_small, _count_too_small(G, d)
            if n_small == previous_n_small or (n_small and n_iter >= _PASSES_TO_REACH):
                break
        if n_small == 0:
            change = 1 - float((previous_totals / totals).min())
            error = spreading_error(change, float(np.ptp(np.log(totals))), alpha)
            if error > target and may_accelerate and _is_within_reach(totals, alpha, target):
                faster = _accelerate(graph, rows, previous, G, alpha, max_iter - n_iter, target)
                n_iter, may_accelerate = n_iter + faster.n_iter, False
                if faster.error <= target or (n_iter == max_iter and faster.error < error):
                    return faster._replace(n_iter=n_iter)
    return Solution(G / np.where(totals > 0, totals, 1), n_iter, error)


def _is_within_reach(totals: Vector, alpha: float, target: float) -> bool:
    """Return whether rounding at the size of the largest row leaves the smallest its digits."""
    return bool(_ROUNDING * totals.max() < target * (1 - alpha) * totals.min())


def _accelerate(
    graph: DenseGraph, rows: Indices, previous: Matrix, G: Matrix,
    alpha: float, max_iter: int, target: float,
) -> Solution:  # fmt: skip
    """Solve (D - α W) X = D (G - previous), for what `previous` lacks of the fixed point.

    Each residual R also gives one more step 3 at no cost: it would change the scores by D⁻¹ R.
    """
    d, times = graph.degrees[rows], partial(graph.laplacian_times, rows, alpha)
    iterates, error = block_conjugate_gradients(times, d * (G - previous), d), math.inf
    with np.errstate(all="ignore"), single_threaded_blas():
        for n_iter, (X, R, sizes) in enumerate(iterates):
            G = previous + X + (step := R / d)
            totals, changes = G.sum(axis=0), np.abs(step).sum(axis=0) + _EPS * sizes.sum()
            log_range = float(np.ptp(np.log(totals)))  # NaN while any total is negative
            error = spreading_error(float((changes / totals).max()), log_range, alpha)
            if error <= target or n_iter == max_iter or not _EPS * sizes.max() < np.abs(step).max():
                break
        return Solution(G / totals, n_iter, error)


def _solve_slow_case(
    graph: Graph, rows: Indices, Y: Matrix, alpha: float,
    settings: Settings, n_iter: int, target: float,
) -> Solution:  # fmt: skip
    """Solve the linear system directly. If it is too large, or underflows, sweep the rows."""
    if can_eliminate(len(rows)):  # (D - α W) G = D^½ Y, divided by α
        d = graph.degrees[rows]
        G = eliminate(graph, rows, d * (1 - alpha) / alpha, Y * np.sqrt(d) / alpha, settings.n_jobs)
        if _count_too_small(G, d) == 0:
            return Solution(G / G.sum(axis=0), n_iter + 1, 0.0)
    graph = graph.as_sparse() if isinstance(graph, DenseGraph) else graph
    positions = np.empty(len(graph.degrees), np.intp)
    positions[rows] = np.arange(len(rows))
    order = positions[graph.reached_from(rows[Y.any(axis=0)])]  # from the labels outward
    max_iter = settings.max_iter - n_iter
    G, n_more, error = iterate_by_sweeps(graph, rows[order], Y[:, order], alpha, max_iter, target)
    return Solution(G[:, np.argsort(order)], n_iter + n_more, error)


def _count_too_small(G: Matrix, degrees: Vector) -> int:
    return int(np.sum(~(G.sum(axis=0) * np.minimum(degrees, 1) > SMALLEST)))


@with_sections(parameters=PARAMETERS, class_mass=CLASS_MASS, attributes=ATTRIBUTES)
class LabelSpreading(ClassMassModel):
    """Gives each row its share of the labels that diffuse to it.

    The shares are the normalised rows of (I - alpha S)⁻¹ Y, with S = D^-½ W D^-½. A given label
    can be outvoted, which helps when some are wrong.

    Parameters
    ----------
    {parameters}
    alpha : float
        Between 0 and 1: the share of a row's scores that comes from its neighbours.
    {class_mass}

    Attributes
    ----------
    {attributes}

    References
    ----------
    D. Zhou, O. Bousquet, T. N. Lal, J. Weston and B. Schölkopf (2004). Learning with local and
    global consistency. Advances in Neural Information Processing Systems 16, 321-328.

    Examples
    --------
    >>> from chalklearn.semi_supervised import LabelSpreading
    >>> X, y = [[x] for x in range(2000)], [0] + [-1] * 1998 + [1]
    >>> LabelSpreading("knn", n_neighbors=3).fit(X, y).transduction_[998:1002].tolist()
    [0, 0, 1, 1]
    """

    _parameter_constraints = MASS_CONSTRAINTS | {"alpha": [Interval(Real, 0, 1, closed="neither")]}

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

    def fit(self, X: Table, y: Any) -> Self:
        """Label the rows of X. In y, -1, None and NaN mark the rows that have no label yet."""
        with fitting(self):
            graph, labels, reached = self._build_graph(X, y)  # Step 1
            Y, alpha = labels.one_hot(), float(self.alpha)
            solution = spread_labels(graph, Y, reached, alpha, self._settings())
            self._assign_classes(solution, graph, labels, reached)  # Step 4
        return self
