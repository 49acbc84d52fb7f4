"""Changes of coordinates that turn a metric into a plain Minkowski distance of a safe size."""

import math
from contextlib import suppress

import numpy as np
from scipy import sparse

from chalklearn._core.alerts import warn
from chalklearn._core.checks import check_not_negative, check_numbers
from chalklearn._core.types import Checked, Matrix
from chalklearn._numerics.pairwise import divide_rows, largest_entry, power_of_two_near
from chalklearn.neighbors._support.radius import (
    DistanceTable,
    Metric,
)

_KNOWN = {"p", "w", "V", "VI"}
_MAX_EXPONENT = 100  # of ten in ε^p, beyond which the rows are rescaled


def with_covariance(X: Checked, metric: Metric) -> Metric:
    """Without a `V`, the standardised and Mahalanobis distances take the covariance of X itself."""
    if metric.parameters or metric.name not in ("seuclidean", "mahalanobis") or sparse.issparse(X):
        return metric
    V = np.cov(X.T) if metric.name == "mahalanobis" else X.var(axis=0, ddof=1, dtype=np.float64)
    return Metric(metric.name, {"V": V})


def in_safe_units(X: Checked, eps: float, p: float) -> tuple[Checked, float]:
    """Divide X and ε alike if ε^p could overflow or vanish. Other powers then do so harmlessly."""
    if p == math.inf or abs(p * math.log10(eps)) < _MAX_EXPONENT:
        return X, eps
    scale = power_of_two_near(eps) if p * math.log10(2) < _MAX_EXPONENT else eps
    if largest_entry(X) / 1e300 > scale:
        raise ValueError(f"eps={eps:g} is too small beside the values in X. Raise it.")
    return divide_rows(X, scale), eps / scale


def without_column_weights(X: Matrix, metric: Metric) -> tuple[Matrix, Metric]:
    """Return rows whose plain Minkowski distances are X's by this metric, if there are such."""
    (name, given), d = metric, X.shape[1]
    if name not in ("minkowski", "seuclidean", "mahalanobis") or given.keys() - _KNOWN:
        return X, metric
    X, euclidean = X - X[0].astype(np.float64), Metric("euclidean", {})  # no offset is multiplied
    if name == "mahalanobis":
        table = DistanceTable(X[:1], name, given)
        VI = check_numbers(table.parameters.get("VI"), (d, d), float, "metric_params['VI']")
        with suppress(np.linalg.LinAlgError):  # a singular VI is left to the table of distances
            return X @ np.linalg.cholesky((VI + VI.T) / 2), euclidean
        return X, metric
    if name == "seuclidean":
        V = check_numbers(given.get("V"), (d,), float, "metric_params['V']")
        if V.min() <= 0:
            raise ValueError("metric='seuclidean' needs a positive variance in every column.")
        return X / np.sqrt(V), euclidean
    w = check_numbers(given["w"], (d,), float, "metric_params['w']")
    check_not_negative(w, "the weights of columns")
    return X * np.where(w > 0, w ** (1 / given["p"]), 0), Metric(name, given | {"w": None})


def on_unit_sphere(X: Checked) -> Matrix:
    """Turn latitudes and longitudes into points, between which an arc θ has a chord 2 sin(θ/2)."""
    if X.shape[1] != 2:
        raise ValueError(
            f"metric='haversine' takes two columns, latitude and longitude, and X has {X.shape[1]}."
        )
    if largest_entry(X) > 2 * math.pi + 1e-6:
        warn("metric='haversine' takes radians, and X seems to be in degrees. Use np.radians(X).")
    latitude, longitude = np.asarray(X.toarray() if sparse.issparse(X) else X, np.float64).T
    radius = np.cos(latitude)
    return np.stack([radius * np.cos(longitude), radius * np.sin(longitude), np.sin(latitude)], 1)
