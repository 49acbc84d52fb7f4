"""Checks of an estimator's parameters, against the constraints that its class declares."""

from numbers import Integral, Real
from typing import Any

from chalklearn._core.sklearn_private import Interval, validate_parameter_constraints

COUNT = Interval(Integral, 1, None, closed="left")
COUNT_OR_ZERO = Interval(Integral, 0, None, closed="left")
POSITIVE = Interval(Real, 0, None, closed="neither")
NOT_NEGATIVE = Interval(Real, 0, None, closed="left")
BELOW_ONE = Interval(Real, 0, 1, closed="left")
UP_TO_ONE = Interval(Real, 0, 1, closed="both")
N_JOBS = [None, COUNT, Interval(Integral, None, -1, closed="right")]


def check_parameters(estimator: Any) -> None:
    """Raise an error that names the first parameter outside `_parameter_constraints`.

    Kernels rely on this, so it runs even where scikit-learn is told to skip its own checks.
    """
    constraints = estimator._parameter_constraints
    values = {name: getattr(estimator, name) for name in constraints}
    validate_parameter_constraints(constraints, values, type(estimator).__name__)


def check_argument(caller: str, name: str, value: object, *constraints: object) -> None:
    """Check one argument of a method, or one entry of a parameter that is a sequence."""
    validate_parameter_constraints({name: list(constraints)}, {name: value}, caller)


def keep_parameters(estimator: Any, arguments: dict[str, Any]) -> None:
    """Store a constructor's `locals()` untouched, as the estimator protocol requires."""
    for name, value in arguments.items():
        if name not in ("self", "__class__"):
            setattr(estimator, name, value)
