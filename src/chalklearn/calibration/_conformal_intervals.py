"""Normalised conformal prediction: from held-out predictions f(x_i) to intervals.

1. Take the size of each held-out error, r_i = |y_i - f(x_i)|.
2. Fit σ(x), the typical size of the error at x. A training row gets a fit that did not see it.
3. The row's score is s_i = r_i / σ(x_i).
4. For the coverage c, let q be the ⌈(n + 1) c⌉-th smallest of the n scores.
5. The interval at x is f(x) ± q σ(x).

A new row's score is as likely to have any one rank among the n + 1 scores as any other, so it is at
most q with probability c or more. That holds for any σ. A good σ evens the coverage out over x.

Boosted trees g(x) are fitted to √r, which is nearly symmetric and has lighter tails than r. With √r
in units of its mean, σ(x) = (1 + λ (g(x) - 1))², where λ is the slope of √r on the held-out g. If
the trees have found only noise, λ is 0 and every interval has the same width.
"""

import math
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_array, check_consistent_length

from chalklearn._core import parameters as allowed
from chalklearn._core.alerts import without_own_warnings
from chalklearn._core.checks import check_is_fitted
from chalklearn._core.coverage import CoveragePool
from chalklearn._core.fitting import fitting
from chalklearn._core.parameters import check_argument
from chalklearn._core.snapshots import SnapshotMixin
from chalklearn._core.types import Checked, Indices, Matrix, Seed, Table, Vector
from chalklearn.calibration._error_features import Feature, choose_features, feature_matrix
from chalklearn.ensemble import HistGradientBoostingRegressor

_N_FOLDS, _MIN_LEAF, _MAX_ROWS = 3, 8, 50_000
_STANDARD_ERRORS = 2  # by which λ must exceed 0
_MIN_ROOT = 0.15  # of σ, so that one error where there were none does not decide q
_ROUNDED_UP = 1 + 4 * np.finfo(float).eps  # so that an error which ties with q σ is inside
_ROUNDED_DOWN = 1 - 1e-12  # so that a product such as 100 * 0.07 keeps its rank


def conformal_quantile(scores: Vector, coverage: float) -> float:
    """Step 4, on sorted scores."""
    check_argument("predict_interval", "coverage", coverage, allowed.BETWEEN_ZERO_AND_ONE)
    rank = math.ceil((len(scores) + 1) * float(coverage) * _ROUNDED_DOWN)
    if rank > len(scores):
        raise ValueError(
            f"coverage={coverage} needs at least {rows_needed(coverage):,} held-out rows, and "
            f"there were {len(scores):,}. Ask for less coverage, or fit on more rows."
        )
    return float(scores[rank - 1])


def rows_needed(coverage: float) -> int:
    """Return the least n for which ⌈(n + 1) c⌉ <= n."""
    return math.ceil(coverage / (1 - coverage) * _ROUNDED_DOWN)


def error_scale(g: Vector, slope: float) -> Vector:
    """σ = (1 + λ (g - 1))²"""
    return np.asarray(np.maximum(1 + slope * (g - 1), _MIN_ROOT) ** 2)


def significant_slope(g: Vector, t: Vector, folds: Indices) -> float:
    """Return λ, the slope of t on g within folds. It is at most 1, and 0 unless significant."""
    sizes = np.bincount(folds)
    g, t = (x - (np.bincount(folds, x) / sizes)[folds] for x in (g, t))
    covariance, variance = float((g * t).sum()), float((g * g).sum())
    standard_error = math.sqrt(variance * (t * t).mean())
    is_significant = variance > 1e-12 and covariance > _STANDARD_ERRORS * standard_error
    return min(covariance / variance, 1.0) if is_significant else 0.0


def floor_of(y: Vector) -> float:
    return 0.0 if y.min() >= 0 else -math.inf


def _root_errors(r: Vector) -> Vector:
    """Return √r over its mean. The largest 1% are capped, so that no outlier shapes the trees."""
    t = np.sqrt(r)
    t = np.minimum(t, np.quantile(t, 0.99) or np.inf)
    return np.asarray(t / t.mean())


def _draw_folds(groups: ArrayLike | None, n_rows: int, rng: np.random.RandomState) -> Indices:
    labels = np.arange(n_rows) if groups is None else np.asarray(groups)
    numbers, names = pd.factorize(labels, use_na_sentinel=False)
    return np.asarray(rng.permutation(len(names))[numbers] % _N_FOLDS)


def check_vector(values: ArrayLike, name: str) -> Vector:
    vector = check_array(values, ensure_2d=False, dtype=np.float64, input_name=name)
    if vector.shape[1:] not in ((), (1,)):
        raise ValueError(f"{name} has shape {vector.shape}, and intervals need one number a row.")
    return np.asarray(vector.ravel())


class ConformalIntervals(SnapshotMixin, BaseEstimator):  # type: ignore[misc]
    """Turns a regressor's held-out predictions into intervals round its new ones.

    Parameters
    ----------
    random_state : int, RandomState or None, default=0
        The seed of the folds in which σ is fitted.

    Attributes
    ----------
    scores_ : array of shape (n_samples,)
        The scores, in ascending order.
    error_model_ : HistGradientBoostingRegressor or None
        g, or None if σ is 1 everywhere. Its columns are `features_`, and then the prediction.
    slope_ : float
        λ.
    features_ : list
        The columns of X that g reads.
    floor_ : float
        The least bound: 0 if no y was negative, and otherwise -∞.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {"random_state": ["random_state"]}
    features_: list[Feature]

    def __init__(self, random_state: Seed = 0) -> None:
        self.random_state = random_state

    def fit(
        self, X: Table, y: ArrayLike, predictions: ArrayLike, groups: ArrayLike | None = None
    ) -> Self:
        """Learn from predictions that were made without these rows' y.

        X may be None, or anything that is not a table, and σ then depends on the prediction alone.
        The rows of a group stay in one fold, for intervals that must hold in new groups.
        """
        y, f = check_vector(y, "y"), check_vector(predictions, "predictions")
        check_consistent_length(X, y, f, groups)
        with fitting(self), without_own_warnings():  # the error model is not the user's
            r = np.abs(y - f)  # Step 1
            self.scores_ = np.sort(r / self._fit_scale(X, f, r, groups))  # Steps 2 and 3
            self.floor_ = floor_of(y)
        return self

    def bounds(self, X: Table, predictions: ArrayLike, coverage: float) -> Matrix:
        """Return the lower and upper bound for each row, in an array of shape (n_samples, 2)."""
        check_is_fitted(self)
        q, f = (
            conformal_quantile(self.scores_, coverage),
            check_vector(predictions, "prediction"),
        )
        margin = q * self.scale(X, f) * _ROUNDED_UP
        return np.maximum(np.column_stack([f - margin, f + margin]), self.floor_)  # Step 5

    def scale(self, X: Table, predictions: Vector) -> Vector:
        """Return σ(x), which is about 1 for a typical row."""
        check_consistent_length(X, predictions)
        if self.error_model_ is None:
            return np.ones(len(predictions))
        with CoveragePool().collecting():  # the regressor has reported any gaps
            return error_scale(self.error_model_.predict(self._inputs(X, predictions)), self.slope_)

    def _fit_scale(self, X: Table, f: Vector, r: Vector, groups: ArrayLike | None) -> Vector:
        """Step 2. Return each row's σ from the trees of the other folds."""
        rng = check_random_state(self.random_state)
        folds = _draw_folds(groups, len(r), rng)
        self.error_model_, self.slope_, self.features_, self._width = None, 0.0, [], 0
        self._grid = float(np.median(f)), float(np.median(r[r > 0]) / 2) if r.any() else 1.0
        if len(r) - np.bincount(folds).max() < 2 * _MIN_LEAF or not r.any():
            return np.ones(len(r))
        self.features_, self._width = choose_features(X)
        Z, t, g = self._inputs(X, f), _root_errors(r), np.empty(len(r))
        order = rng.permutation(len(r))
        for fold in range(folds.max() + 1):
            trees = self._fit_trees(Z, t, order[folds[order] != fold])
            g[folds == fold] = trees.predict(Z[folds == fold])
        self.slope_ = significant_slope(g, t, folds)
        if self.slope_:
            self.error_model_ = self._fit_trees(Z, t, order)
        else:
            self.features_ = []
        return error_scale(g, self.slope_)

    def _inputs(self, X: Table, f: Vector) -> Checked:
        """Round f to half a typical error. The fine detail of a leave-one-out f gives y away."""
        origin, step = self._grid
        with np.errstate(over="ignore"):
            return feature_matrix(X, self.features_, self._width, np.round((f - origin) / step))

    def _fit_trees(self, Z: Checked, t: Vector, rows: Indices) -> HistGradientBoostingRegressor:
        """The trees' size depends on all n rows, so that every fold's are like the final ones."""
        n, rows = min(len(t), _MAX_ROWS), np.sort(rows[:_MAX_ROWS])
        categorical = [j for j, feature in enumerate(self.features_) if feature.categories]
        return HistGradientBoostingRegressor(
            learning_rate=0.15,
            max_iter=12 if n < 200 else 20 if n < 2000 else 30,
            max_leaf_nodes=2 if n < 200 else 3 if n < 2000 else 6,
            min_samples_leaf=max(round(math.sqrt(n)), _MIN_LEAF),
            max_bins=63,
            categorical_features=categorical or None,
            early_stopping=False,
            random_state=0,
        ).fit(Z[rows], t[rows])
