"""The isolation forest (Liu, Ting and Zhou 2008): an outlier is easy to separate from the rest.

1. For each tree, draw ψ rows. Split them by a random feature at a random threshold, and go on until
   each row is alone or the depth reaches log₂ ψ.
2. A row's path length h(x) is the depth of its leaf, plus c(n) for the n rows that share that leaf.
   c(n) = 2 (ln(n - 1) + γ) - 2 (n - 1) / n is the mean depth that a tree on n rows would add.
3. The anomaly score is s(x) = 2^(-mean h(x) / c(ψ)). It is near 1 for an outlier, and 1/2 for a row
   whose paths have the usual length.
"""

import math
from functools import partial
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OutlierMixin

from chalklearn._core import parameters as allowed
from chalklearn._core.alerts import warn
from chalklearn._core.checks import check_is_fitted
from chalklearn._core.docstrings import with_sections
from chalklearn._core.fitting import fitting
from chalklearn._core.parameters import keep_parameters
from chalklearn._core.progress import progress
from chalklearn._core.sklearn_private import Interval, RealNotInt, StrOptions
from chalklearn._core.types import Array, Checked, Indices, Matrix, Seed, Table, Vector
from chalklearn.ensemble._categories import frequency_encoding
from chalklearn.ensemble._fitted.bagged import SHARED_CONSTRAINTS, Bagged
from chalklearn.ensemble._fitted.model import ATTRIBUTES
from chalklearn.ensemble._losses import weighted_quantile
from chalklearn.ensemble._random_trees.columns import value_columns
from chalklearn.ensemble._random_trees.growing import RandomTreeGrower, Training
from chalklearn.ensemble._training.targets import read_weights
from chalklearn.tree import DecisionTreeRegressor
from chalklearn.tree._support.ensembles import (
    CATEGORICAL_FEATURES,
    SQUARED_ERROR,
    PackedTrees,
    Settings,
    as_feature_matrix,
    depths_of,
    feature_count,
    joined,
)

_SHARE = Interval(RealNotInt, 0, 1, closed="right")


def isolation_tree(sample: Checked, seed: int) -> PackedTrees:
    """Steps 1 and 2: return a tree whose values are the path lengths.

    It is a regression tree that draws one random split at each node, so its targets do not matter,
    as long as they all differ.
    """
    psi, d = sample.shape
    settings = Settings(max_depth=_depth_limit(psi), max_features=1, has_random_splits=True)
    columns, y = value_columns(sample, np.zeros(d, np.int64)), np.arange(psi, dtype=np.float64)
    training = Training(as_feature_matrix(sample), columns, y, np.zeros(1, np.int64))
    tree = RandomTreeGrower(training, SQUARED_ERROR, 1, settings).grow(np.ones(psi), settings, seed)
    tree.values[:, 0] = depths_of(tree) + mean_depth(tree.weights)
    return tree


def mean_depth(n: Any) -> Array:
    """c(n), which is exactly 0 for one row and 1 for two"""
    estimate = 2 * (np.log(np.maximum(n - 1, 1)) + np.euler_gamma) - 2 * (n - 1) / n
    return np.asarray(np.where(n > 2, estimate, n - 1))


def anomaly_scores(path_lengths: Vector, psi: int) -> Vector:
    """Step 3. The ratio is rounded, so that rows which no tree can split score exactly 1/2."""
    ratios = path_lengths / mean_depth(psi) if psi > 1 else np.ones(len(path_lengths))
    return np.asarray(np.exp2(-ratios.round(12)))


def _depth_limit(psi: int) -> int:
    return math.ceil(math.log2(max(psi, 2)))


@with_sections(categorical=CATEGORICAL_FEATURES, attributes=ATTRIBUTES)
class IsolationForest(OutlierMixin, Bagged):  # type: ignore[misc]
    """Finds outliers, as the rows that random splits separate from the others soonest.

    A category is read as its place in order of frequency, so a rare or unseen one is unusual.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees.
    max_samples : "auto", int or float, default="auto"
        How many rows each tree draws. A float is a share of them, and "auto" is at most 256.
    contamination : "auto" or float, default="auto"
        The share of the training rows that count as outliers. With "auto", an outlier is a row
        whose anomaly score is over 1/2.
    max_features : int or float, default=1.0
        How many columns each tree draws. A float is a share of them.
    bootstrap : bool, default=False
        Whether the rows are drawn with replacement.
    {categorical}
    warm_start : bool, default=False
        Whether `fit` keeps the trees that it has, and adds more until there are `n_estimators`.
    random_state : int, RandomState or None, default=None
        The source of a separate seed for each tree.
    verbose : int, default=0
        Whether to show progress.
    {n_jobs}

    Attributes
    ----------
    estimators_, estimator_ : list of DecisionTreeRegressor, and one that is unfitted
        The trees. Each takes all of X's columns, and predicts a row's path length.
    estimators_samples_, estimators_features_ : lists of arrays
        The rows and the columns that each tree drew.
    max_samples_ : int
        How many rows that is.
    offset_ : float
        The value of `score_samples` below which a row is an outlier.
    {attributes}

    Examples
    --------
    >>> from chalklearn.ensemble import IsolationForest
    >>> X = [[x % 5, x % 3] for x in range(60)] + [[40, 1]]
    >>> int(IsolationForest(random_state=0).fit(X).score_samples(X).argmin())
    60

    References
    ----------
    Liu, F. T., Ting, K. M. and Zhou, Z.-H. (2008). Isolation forest. *Eighth IEEE International
    Conference on Data Mining*, 413-422.
    """

    _parameter_constraints = SHARED_CONSTRAINTS | {
        "max_samples": [StrOptions({"auto"}), allowed.COUNT, _SHARE],
        "contamination": [StrOptions({"auto"}), Interval(Real, 0, 0.5, closed="right")],
        "max_features": [allowed.COUNT, _SHARE],
    }

    def __init__(
        self,
        *,
        n_estimators: int = 100,
        max_samples: float | str = "auto",
        contamination: float | str = "auto",
        max_features: float = 1.0,
        bootstrap: bool = False,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: int = 0,
        warm_start: bool = False,
        categorical_features: Any = None,
    ) -> None:
        keep_parameters(self, locals())

    def fit(self, X: Table, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Grow the trees. A weight counts as repeats of its row, and the least weight as one."""
        with fitting(self) as attempt:
            is_warm = self._start(attempt)
            X = self._read_table(X, is_warm)
            repeats = _repeats(read_weights(sample_weight, X.shape[0]))
            self._encode_categories(X, repeats, is_warm)
            n_rows = X.shape[0] if repeats is None else int(repeats.sum())
            self.max_samples_ = self._sample_size(X.shape[0], n_rows, is_warm)
            if (n_features := feature_count(self.max_features, X.shape[1])) > X.shape[1]:
                raise ValueError(
                    f"max_features={n_features} is more than X's {X.shape[1]} columns."
                )
            ends = None if repeats is None else repeats.cumsum()
            self._draws = n_rows, ends, n_features, bool(self.bootstrap)
            limits = {"max_depth": _depth_limit(self.max_samples_), "max_features": 1}
            member = DecisionTreeRegressor(splitter="random").set_params(**limits)
            self._add_trees(member, partial(self._grow, X), is_warm)
            self.offset_ = -0.5 if self.contamination == "auto" else self._quantile(X, repeats)
        return self

    def score_samples(self, X: Table) -> Vector:
        """Return minus the anomaly score, so that an outlier's is low."""
        return -anomaly_scores(self._mean_values(X)[:, 0], self.max_samples_)

    def decision_function(self, X: Table) -> Vector:
        """Return `score_samples` minus `offset_`, which is negative for an outlier."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Table) -> Indices:
        """Return -1 for an outlier, and 1 for any other row."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    @property
    def estimators_samples_(self) -> list[Indices]:
        check_is_fitted(self, "_members")
        return [self._draw(seed)[0] for seed in self._members.current()[1].tolist()]

    @property
    def estimators_features_(self) -> list[Indices]:
        check_is_fitted(self, "_members")
        return [self._draw(seed)[1] for seed in self._members.current()[1].tolist()]

    def _grow(self, X: Checked, seeds: Indices) -> PackedTrees:
        trees = []
        with progress(self, len(seeds)) as report:
            for seed in seeds.tolist():
                rows, features = self._draw(seed)
                sample = X[rows] if len(features) == X.shape[1] else X[rows][:, features]
                trees.append(tree := isolation_tree(sample, seed))
                tree.tests["feature"] = features[tree.tests["feature"]]
                report.advance(leaves=tree.n_leaves)
        return joined(trees)

    def _draw(self, seed: int) -> tuple[Indices, Indices]:
        """Return a tree's rows and columns. A row can be drawn once for each of its repeats."""
        rng, (n_rows, ends, n_features, replaces) = np.random.default_rng(seed), self._draws
        drawn, d = rng.choice(n_rows, self.max_samples_, replace=replaces), self.n_features_in_
        features = (
            np.arange(d) if n_features == d else np.sort(rng.choice(d, n_features, replace=False))
        )
        return drawn if ends is None else ends.searchsorted(drawn + 0.5), features

    def _sample_size(self, n_given: int, n_rows: int, is_warm: bool) -> int:
        """A share is of the rows as they were given, and `n_rows` counts their repeats."""
        choice: Any = 256 if self.max_samples == "auto" else self.max_samples
        size = int(choice) if isinstance(choice, Integral) else max(int(choice * n_given), 1)
        if size > n_rows and self.max_samples != "auto":
            warn(
                f"max_samples={size} is more than the {n_rows:,} rows, so each tree takes them all."
            )
        if is_warm and min(size, n_rows) != self.max_samples_:
            raise ValueError(
                f"A warm start needs each tree to draw {self.max_samples_} rows, as the earlier "
                "ones did, or their path lengths cannot be compared. Set warm_start=False."
            )
        return min(size, n_rows)

    def _encode_categories(self, X: Matrix, repeats: Vector | None, is_warm: bool) -> None:
        schema, w = self._schema, np.ones(X.shape[0]) if repeats is None else repeats
        if not is_warm:
            places = {
                j: frequency_encoding(X[:, j], len(x), w).tolist()
                for j, x in schema.categories.items()
            }
            self._schema = schema._replace(encodings=places)
        for j, numbers in self._schema.encodings.items():
            is_known = ~np.isnan(X[:, j])
            X[is_known, j] = np.take(numbers, X[is_known, j].astype(int))

    def _quantile(self, X: Checked, repeats: Vector | None) -> float:
        scores = -anomaly_scores(self._mean_of_leaves(X)[:, 0], self.max_samples_)
        w = np.ones(len(scores)) if repeats is None else repeats
        return weighted_quantile(scores[w > 0], w[w > 0], float(self.contamination), True)

    def _unit_of_scores(self) -> str:
        return "path length"


def _repeats(weights: Vector | None) -> Vector | None:
    """Return the weights in units of the least, as far as their sum stays exact."""
    if weights is None:
        return None
    return weights / max(float(weights[weights > 0].min()), float(weights.sum()) / 2**50)
