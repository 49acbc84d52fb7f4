"""Checks for an algorithm of your own: against finite differences, and against a reference."""

from chalklearn.testing._gradient import check_gradient
from chalklearn.testing._reference import compare_with_reference

__all__ = ["check_gradient", "compare_with_reference"]
