"""A starting point for Newton's method, from fits to ever larger samples of the rows.

Newton's first steps are rough, and a sample serves for them as well as all the rows do.

1. Take every s-th row: the sample from which `newton` will estimate the Hessian.
2. If that sample is large, start it in the same way, from a sample of its own.
3. Minimise roughly on the sample. The smaller sample, if there is one, gives the Hessian.
4. Keep the result if it beats the first estimate on all the rows. It may not, if the sample has
   missed a rare class, or a rare column, or the rows that have most of the weight.
"""

from chalklearn._core.progress import Progress
from chalklearn._core.types import Matrix
from chalklearn._solvers.newton import MAX_ROUGH_STEPS, ROUGH_TOL, newton
from chalklearn._solvers.newton_step import NewtonSystem
from chalklearn._solvers.objective import Objective, Point

_INNER_STRIDE, _LEAST_ROWS, _ROWS_PER_COLUMN = 7, 2048, 40


def start_from_sample(
    objective: Objective, Theta: Matrix, value: float, stride: int | None = None
) -> Point:
    """Return a starting point, given a first estimate Θ and about what f(Θ) is."""
    if (stride := stride or NewtonSystem(objective).sampling_stride()) == 1:
        return objective.at(Theta)
    sample = objective._replace(loss=objective.loss.subsample(stride))  # step 1
    least = max(_LEAST_ROWS, _ROWS_PER_COLUMN * len(Theta))
    inner_stride = _INNER_STRIDE if sample.loss.n_rows >= _INNER_STRIDE * least else 1
    if (start := start_from_sample(sample, Theta, value, inner_stride)).is_finite:  # step 2
        limits = ROUGH_TOL, MAX_ROUGH_STEPS, Progress(is_shown=False)
        rough = newton(sample, start, *limits, inner_stride)  # step 3
        if (point := objective.at(rough.point.Theta)).value < value:  # step 4
            return point
    return objective.at(Theta)
