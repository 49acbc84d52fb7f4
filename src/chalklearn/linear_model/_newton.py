"""Newton's method for the logistic objective."""

from typing import NamedTuple

import numpy as np

from chalklearn._core.progress import Progress
from chalklearn._core.types import Matrix
from chalklearn.linear_model._objective import Objective, Point
from chalklearn.linear_model._steps import Steps

_SAMPLE_ROWS, _ROWS_PER_COLUMN = 8192, 200
_ROUNDING = 1e-14  # of the objective's value


class Result(NamedTuple):
    point: Point
    curve: list[float]  # the objective after each iteration
    has_converged: bool
    last_step: Matrix


def minimise(
    objective: Objective, start: Point, tol: float, max_iter: int, report: Progress, stride: int = 1
) -> Result:
    """Step until the gain that a step promises, gᵀ H⁻¹ g, is within tol² of the objective's value.

    Unlike the size of the gradient, that does not depend on the units of X.
    """
    steps, point, step = Steps(objective), start, np.zeros(start.Theta.shape)
    curve: list[float] = []
    last_gain, has_converged = np.inf, False
    while len(curve) < max_iter and not has_converged:
        # Unpenalised, the value can tend to 0, and no share of it would ever be small.
        size = max(point.value, 1e-300 if objective.is_penalised else 1.0)
        step = steps.step(point, stride, precision=np.clip((last_gain / size) ** 0.25, 0.02, 0.3))
        gain = -objective.slope(point, step)
        reached = _search_line(objective, point, step, gain, n_tries=60 if stride == 1 else 1)
        if stride > 1 and (reached is None or gain > last_gain / 8):
            stride = max(stride // 4, 1)  # the sample's curvature is not that of the whole
            if reached is None:
                continue
        is_level = reached is None or reached.value >= point.value or gain <= _ROUNDING * size
        is_stuck = reached is None or (is_level and gain >= last_gain)
        has_converged = bool(gain <= size * (1e-10 if is_stuck else max(tol**2, 1e-24)))
        point, last_gain = reached or point, gain
        curve.append(point.value)
        report.advance(loss=point.value)
        if is_stuck:
            break
    return Result(point, curve, has_converged, step)


def _search_line(
    objective: Objective, point: Point, step: Matrix, gain: float, n_tries: int
) -> Point | None:
    """Halve the step until it delivers some of what it promises (Armijo's rule)."""
    for length in 0.5 ** np.arange(n_tries):
        reached = objective.at(point.Theta + length * step)
        if reached.value <= point.value * (1 + _ROUNDING) - 1e-4 * length * gain:
            return reached
    return None


def sample_stride(objective: Objective) -> int:
    """Return how many rows one can stand for, in estimating H."""
    likelihood = objective.likelihood
    stride = likelihood.n_rows // max(_SAMPLE_ROWS, _ROWS_PER_COLUMN * likelihood.shape[0])
    # An odd one is less likely to fall in step with a pattern in the rows.
    return stride | 1 if stride >= 3 and Steps(objective).has_blocks else 1


def head_start(objective: Objective, Theta: Matrix, value: float, stride: int) -> Point:
    """Return the optimum of a sample of the rows, unless it is worse than Θ's `value`."""
    if stride > 1:
        sample = objective.every(stride)
        rough = minimise(sample, sample.at(Theta), 0.1, 10, Progress(is_shown=False))
        if (point := objective.at(rough.point.Theta)).value < value:
            return point
    return objective.at(Theta)


def is_separated(objective: Objective, result: Result) -> bool:
    """Return whether some direction harms no row and helps some, so that no optimum is finite.

    If all rows can be separated, Θ itself is one. If only some can, Newton's steps settle on it.
    """
    margins = objective.likelihood.margin_range
    if margins(result.point.Theta).least > 0:
        return True
    change = margins(result.last_step)
    return bool(change.most > 0.1 and change.least > -1e-4 * change.most)
