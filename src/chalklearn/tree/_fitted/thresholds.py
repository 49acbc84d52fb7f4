"""`tree_.threshold`, for a tree in which some nodes test categories.

Code that was written for scikit-learn's trees takes every test to be x <= threshold. At a test of
categories it would print `town <= nan`, or send every row to the right. So such a node's entry can
be read, copied and tested for NaN as any number can, but it warns when it is used as a threshold.
In scikit-learn's own exports, whose result would be wrong, it raises an error.
"""

import sys
from typing import Any

import numpy as np

from chalklearn._core.alerts import warn
from chalklearn._core.types import Array, Vector

_ORDERINGS = np.less, np.less_equal, np.greater, np.greater_equal
_NO_THRESHOLD = (
    "This node of tree_ tests categories, so its entry in tree_.threshold is no limit on the "
    "column's values. Use chalklearn.tree's export_text, export_graphviz or plot_tree, or the "
    "model's rules, apply or decision_path."
)


def guarded(thresholds: Vector, tests_categories: Array) -> Any:
    """Return the thresholds. They stay a plain array if no node tests categories."""
    if not tests_categories.any():
        return thresholds
    result = thresholds.view(_Thresholds)
    result.known_mask = tests_categories
    return result


def _report_use() -> None:
    """Call this from the method that the user's or scikit-learn's code has called."""
    caller = sys._getframe(2).f_globals.get("__name__", "")  # noqa: SLF001
    if caller.startswith("sklearn."):
        raise TypeError(_NO_THRESHOLD)
    warn(_NO_THRESHOLD)


def _reporting(name: str) -> Any:
    """Return float64's method of this name, made to report its use."""

    def method(self: np.float64, *arguments: Any) -> Any:
        _report_use()
        return getattr(np.float64(float(self)), name)(*arguments)

    return method


class _Guarded:
    """NumPy's functions give plain results, and report a comparison with a guarded entry."""

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, **options: Any) -> Any:
        # A query, such as `threshold > 0`, sends no row down the tree.
        is_query = isinstance(self, np.ndarray) and not all(map(np.ndim, operands))
        if ufunc in _ORDERINGS and not is_query and np.any(self.tests_categories()):
            _report_use()
        if "out" in options:
            options["out"] = tuple(map(_plain, options["out"]))
        return getattr(ufunc, method)(*map(_plain, operands), **options)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return _plain(self)[()].__reduce_ex__(protocol)

    def tests_categories(self) -> Any:
        return True


class _NoThreshold(np.float64, _Guarded):  # NumPy takes the dtype from the first base
    """The entry of one node that tests categories."""

    __lt__, __le__, __gt__, __ge__ = map(_reporting, ("__lt__", "__le__", "__gt__", "__ge__"))
    __round__, __str__, __format__ = map(_reporting, ("__round__", "__str__", "__format__"))
    __hash__ = np.float64.__hash__

    def __repr__(self) -> str:
        return repr(np.float64(float(self)))


class _Thresholds(_Guarded, np.ndarray):
    """The entries of several nodes."""

    known_mask: Array | None = None  # a copy or a reshaped view has none, and goes by its NaNs

    def tests_categories(self) -> Any:
        return np.isnan(_plain(self)) if self.known_mask is None else self.known_mask

    def __getitem__(self, index: Any) -> Any:
        entries = _plain(self)[index]
        mask = np.isnan(entries) if self.known_mask is None else self.known_mask[index]
        if np.ndim(entries):
            return guarded(entries, mask)
        return _NoThreshold(entries) if mask else entries

    def __repr__(self) -> str:
        return repr(_plain(self))

    def __str__(self) -> str:
        return str(_plain(self))


def _plain(value: Any) -> Any:
    return np.asarray(value) if isinstance(value, _Guarded) else value
