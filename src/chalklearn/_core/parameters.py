"""Checks of an estimator's parameters, against the constraints that its class declares."""

from functools import lru_cache
from numbers import Integral, Real
from typing import Any

from chalklearn._core.sklearn_private import Interval, validate_parameter_constraints

COUNT = Interval(Integral, 1, None, closed="left")
COUNT_OR_ZERO = Interval(Integral, 0, None, closed="left")
POSITIVE = Interval(Real, 0, None, closed="neither")
NOT_NEGATIVE = Interval(Real, 0, None, closed="left")
BELOW_ONE = Interval(Real, 0, 1, closed="left")
UP_TO_ONE = Interval(Real, 0, 1, closed="both")
SHARE = Interval(Real, 0, 1, closed="right")
BETWEEN_ZERO_AND_ONE = Interval(Real, 0, 1, closed="neither")
N_JOBS = [None, COUNT, Interval(Integral, None, -1, closed="right")]


class NotOfferedError(ValueError):
    """A setting that the peer takes and we refuse. `accelerate` gives such a call to the peer."""


def check_parameters(estimator: Any) -> None:
    """Raise an error that names the first parameter outside `_parameter_constraints`.

    Kernels rely on this, so it runs even where scikit-learn is told to skip its own checks.
    """
    cls: Any = type(estimator)
    for name in cls._parameter_constraints:
        value = getattr(estimator, name)
        check = _cached_check if type(value) in _PLAIN else _check
        check(cls, name, value)


def _check(cls: Any, name: str, value: object) -> None:
    validate_parameter_constraints(cls._parameter_constraints, {name: value}, cls.__name__)


# On a small table, checking the same values again would take a fifth of each fit.
_cached_check = lru_cache(maxsize=4096, typed=True)(_check)


def check_argument(caller: str, name: str, value: object, *constraints: object) -> None:
    """Check one argument of a method, or one entry of a parameter that is a sequence."""
    validate_parameter_constraints({name: list(constraints)}, {name: value}, caller)


class Default(float):
    """A default value, as opposed to the same number given by the user."""

    __slots__ = ()


_PLAIN = bool, int, float, Default, str, type(None)


def keep_parameters(estimator: Any, arguments: dict[str, Any]) -> None:
    """Store a constructor's `locals()` untouched, as the estimator protocol requires."""
    for name, value in arguments.items():
        if name not in ("self", "__class__"):
            setattr(estimator, name, value)
