"""The optima of logistic regression under one penalty after another, from the strongest down.

1. Start from the optimum under the last penalty. The loss and its gradient there are known, so
   changing the penalty takes no pass over the rows. Where the classes are nearly separated, Θ grows
   in proportion to -ln α, and a start further along that line is better.
2. Minimise by `quasi_newton`, from a Hessian that is already at hand: the one under the last
   penalty, or the one that another fold had under this penalty.
3. If the Hessian is too large to form, if the penalty has an L1 part, or if step 2 fails, minimise
   by `newton`.

A fold never starts from another's coefficients, since those were fitted to its held-out rows.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from chalklearn._core.progress import Progress
from chalklearn._core.types import Matrix
from chalklearn._solvers.newton import newton
from chalklearn._solvers.objective import Objective, Point, inner
from chalklearn._solvers.penalty import Penalty
from chalklearn.linear_model._logistic.quasi_newton import KeptHessian, quasi_newton
from chalklearn.linear_model._parameters import uncentred

_STALE = 1.3  # the factor by which the loss may fall before its Hessian is out of date
_MOVED = 1.005  # and before it is worth forming again for all the other folds
_MAX_QUASI_NEWTON_STEPS = 64
_LAST_STEP_GAIN = 10  # `newton` tests before its last step, which cuts the error at least so much
_MOST_SHARED = 2**24  # entries of Hessians, over a whole path
_QUIET = Progress(is_shown=False)


class Optimum(NamedTuple):
    coefficients: Matrix  # coef_ᵀ on top of intercept_
    n_iter: int
    has_converged: bool
    hessian: Matrix | None  # of the loss near here, for other folds


def regularisation_path(
    first: Objective, point: Point, penalties: Sequence[Penalty], tol: float, max_iter: int,
    other_fold: Sequence[Optimum] | None,
) -> Iterator[Optimum]:  # fmt: skip
    """Yield the optimum of the loss under each penalty, starting from a point of `first`."""
    objective, kept = first, KeptHessian(first)
    shares_hessians = other_fold is None and len(penalties) * point.Theta.size**2 <= _MOST_SHARED
    loss = loss_at_hessian = _loss_at(point, first.penalty)
    trend: Matrix | None = None
    budget = min(max_iter * 2 // 3, _MAX_QUASI_NEWTON_STEPS)
    for position, penalty in enumerate(penalties):
        objective, point = (
            first._replace(penalty=penalty),
            _under(penalty, point, objective.penalty),
        )
        last_Theta, last_loss, Theta, n_iter = point.Theta, loss, None, 0
        if trend is not None:  # step 1
            point = min(point, objective.at(point.Theta + trend), key=lambda x: x.value)
        if kept.can_be_formed and not (penalty.has_l1 or penalty.is_zero):  # step 2
            if other_fold and other_fold[position].hessian is not None and not kept.has_been_slow:
                kept.H = other_fold[position].hessian
            elif loss * _STALE < loss_at_hessian:
                kept.H, loss_at_hessian = None, loss
            point, Theta, n_iter = quasi_newton(objective, point, kept, tol, budget)
        has_converged = Theta is not None
        if Theta is None:  # step 3
            result = newton(objective, point, _LAST_STEP_GAIN * tol, max_iter - n_iter, _QUIET)
            point, has_converged = result.point, result.has_converged
            Theta, n_iter = point.Theta, n_iter + len(result.loss_curve)
        loss = _loss_at(point, penalty)
        trend = point.Theta - last_Theta if position and loss * _STALE < last_loss else None
        if shares_hessians and kept.H is not None and loss * _MOVED < last_loss:
            kept.H, loss_at_hessian = first.loss.hessian(point.P, kept.stride), loss
        shared = kept.H if shares_hessians else None
        yield Optimum(uncentred(objective, Theta), n_iter, has_converged, shared)


def _under(new: Penalty, point: Point, old: Penalty) -> Point:
    """Exchange the penalty in a point's value and gradient."""
    value = _loss_at(point, old) + _size(new, point.Theta)
    return point._replace(value=value, gradient=point.gradient + (new.l2 - old.l2) * point.Theta)


def _loss_at(point: Point, penalty: Penalty) -> float:
    return point.value - _size(penalty, point.Theta)


def _size(penalty: Penalty, Theta: Matrix) -> float:
    l1_term = inner(penalty.l1 * np.sign(Theta), Theta) if penalty.has_l1 else 0.0
    return inner(penalty.l2 * Theta, Theta) / 2 + l1_term
