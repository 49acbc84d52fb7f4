"""The distance metrics: their names, and how rows are rescaled so that no distance overflows.

The formulas of the Minkowski (L_p) and cosine distances are in `_numerics/distances.py`.
"""

import math
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from chalklearn._core.alerts import warn
from chalklearn._core.parameters import check_argument
from chalklearn._core.sklearn_private import Interval
from chalklearn._core.types import Checked, Matrix, Vector
from chalklearn._numerics.distances import COSINE
from chalklearn._numerics.pairwise import divide_rows

_POWER_OF_NAME = {
    **dict.fromkeys(["euclidean", "l2", "sqeuclidean"], 2.0),
    **dict.fromkeys(["manhattan", "cityblock", "l1"], 1.0),
    **dict.fromkeys(["chebyshev", "infinity"], math.inf),
    "cosine": COSINE,
}
_NAME_OF_POWER = {1: "manhattan", 2: "euclidean", math.inf: "chebyshev"}
_TABULATED = {  # scikit-learn computes these, as a table of distances
    *("braycurtis", "canberra", "correlation", "dice", "hamming", "haversine", "jaccard"),
    *("mahalanobis", "rogerstanimoto", "russellrao", "seuclidean", "sokalsneath", "yule"),
}
# Multiplying the rows by c multiplies the distances of these metrics by c.
_PROPORTIONAL = (*_POWER_OF_NAME.keys() - {"cosine"}, "minkowski", "mahalanobis", "seuclidean")
_MIN_TO_SQUARE = math.sqrt(np.finfo(np.float64).tiny)
_MARGIN = 1 + 1e-14

RESCALABLE = (*_PROPORTIONAL, "correlation")  # scaling X keeps the order of these distances
METRIC_NAMES = {"minkowski", "p", "precomputed", *_POWER_OF_NAME, *_TABULATED}
VALID_POWER = Interval(Real, 0, math.inf, closed="right")


class Metric(NamedTuple):
    """A metric as `effective_metric_` and `effective_metric_params_` give it."""

    name: Any
    parameters: dict[str, Any]

    def power(self) -> float | None:
        """Return the p of L_p (or COSINE) if our own kernels compute this metric, or else None."""
        if self.name == "minkowski":
            return float(self.parameters["p"]) if self.parameters["w"] is None else None
        return _POWER_OF_NAME.get(self.name) if isinstance(self.name, str) else None

    def rescale_rows(self, X: Checked, scale: float) -> Checked:
        """Return the rows as a search sees them: divided by `scale`, or for cosine of length 1."""
        if self.name == "cosine":
            return _normalise_rows(X)
        return X if scale == 1 else divide_rows(X, scale)

    def covering_radii(self, radii: Vector, scale: float) -> Vector:
        """Return radii among the rescaled rows that hold all that these hold, despite rounding."""
        with np.errstate(over="ignore"):
            if self.name == "sqeuclidean":
                radii = np.maximum(np.sqrt(radii), _MIN_TO_SQUARE)
            return np.asarray((radii / scale if self.name in _PROPORTIONAL else radii) * _MARGIN)

    def restore_distances(self, distances: Matrix, scale: float) -> Matrix:
        """Turn distances between rescaled rows into this metric's distances between the rows."""
        with np.errstate(over="ignore"):  # callers report infinite distances
            distances = distances * scale if self.name in _PROPORTIONAL else distances
            if self.name != "sqeuclidean":
                return distances
            if ((distances > 0) & (distances < _MIN_TO_SQUARE)).any():
                raise ValueError("The squared distances underflow. Scale X, or use 'euclidean'.")
            return distances * distances


def effective_metric(name: Any, p: Any, parameters: dict[str, Any] | None, caller: str) -> Metric:
    """Return the metric that an estimator's `metric`, `p` and `metric_params` describe."""
    extra = dict(parameters or {})
    if callable(name) or name in _TABULATED:
        return Metric(name, extra)
    metric = Metric(name, {})
    if name in ("minkowski", "p"):
        if "p" in extra and p is not None:
            warn("p is given in metric_params too, and that one is used.", SyntaxWarning)
        p, w = extra.pop("p", p), extra.pop("w", None)
        check_argument(caller, "p", p, VALID_POWER)
        if w is None and p in _NAME_OF_POWER:
            metric = Metric(_NAME_OF_POWER[p], {})
        else:
            metric = Metric("minkowski", {"p": p, "w": w})
    if extra:
        raise ValueError(f"metric={name!r} has no use for metric_params {list(extra)}.")
    return metric


def _normalise_rows(X: Checked) -> Checked:
    """Scale each row to length 1, by way of its largest entry so that no square overflows."""
    largest = abs(X).max(axis=1).toarray().ravel() if sparse.issparse(X) else abs(X).max(axis=1)
    X = divide_rows(X, np.where(largest > 0, largest, 1))
    return divide_rows(X, np.where(largest > 0, np.sqrt((X * X).sum(axis=1)), 1))
