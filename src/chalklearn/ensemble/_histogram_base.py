"""What the two estimators of histogram boosting share: reading the rows, and when to stop."""

import copy
from collections.abc import Callable, Iterator
from functools import partial
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.metrics import check_scoring
from sklearn.utils import check_random_state

from chalklearn._core import parameters as allowed
from chalklearn._core.checks import check_is_fitted, refuse_no_weight
from chalklearn._core.fitting import Attempt, fitting
from chalklearn._core.progress import progress
from chalklearn._core.sklearn_private import Interval, RealNotInt, StrOptions, count_rows
from chalklearn._core.types import Array, Checked, Indices, Matrix, Table, Vector
from chalklearn.ensemble._fitted.boosted import Boosted
from chalklearn.ensemble._histogram_boosting import Plan, boost, negated_means, total_losses
from chalklearn.ensemble._histogram_trees.binning import binned
from chalklearn.ensemble._histogram_trees.constraints import Constraints, read_constraints
from chalklearn.ensemble._histogram_trees.edges import MAX_SAMPLE, Bins, choose_bins
from chalklearn.ensemble._histogram_trees.frontier import Limits
from chalklearn.ensemble._histogram_trees.growing import HistogramGrower
from chalklearn.ensemble._losses import refuse_divergence
from chalklearn.ensemble._training.early_stopping import (
    HISTOGRAM_TOL,
    has_stalled,
    hold_out,
    tolerance,
)
from chalklearn.ensemble._training.scoring import ScoredRows, rows_to_score
from chalklearn.ensemble._training.targets import Targets, read_vector, weights_or_ones
from chalklearn.tree._support.ensembles import (
    SIZE_CONSTRAINTS,
    PackedTrees,
    add_leaf_values,
    as_limit,
    joined,
)

_MANY_ROWS = 10_000  # above which early stopping is the default
CONSTRAINTS: dict[str, Any] = {
    "learning_rate": [allowed.POSITIVE],
    "max_iter": [allowed.COUNT],
    "min_samples_leaf": [allowed.COUNT],
    "l2_regularization": [allowed.NOT_NEGATIVE],
    "max_features": [Interval(RealNotInt, 0, 1, closed="right")],
    "max_bins": [Interval(Integral, 2, 255, closed="both")],
    "monotonic_cst": ["array-like", dict, None],
    "interaction_cst": [list, tuple, StrOptions({"pairwise", "no_interactions"}), None],
    "warm_start": ["boolean"],
    "early_stopping": [StrOptions({"auto"}), "boolean"],
    "scoring": [str, callable, None],
    "validation_fraction": [Interval(RealNotInt, 0, 1, closed="neither"), allowed.COUNT, None],
    "n_iter_no_change": [allowed.COUNT],
    "tol": [allowed.NOT_NEGATIVE],
    "verbose": ["verbose"],
    "subsample": [allowed.SHARE],
} | {
    x: SIZE_CONSTRAINTS[x]
    for x in ("max_leaf_nodes", "max_depth", "categorical_features", "random_state")
}

Scores = Callable[[list[PackedTrees]], list[float]]
"""From the trees so far to the score on the training rows, and then on any held-out rows."""


class HistogramBoosting(Boosted):
    """A subclass reads the targets and names the loss."""

    _takes_infinity, _most_categories = True, 8192
    _trees: PackedTrees

    def fit(
        self,
        X: Table,
        y: Table,
        sample_weight: ArrayLike | None = None,
        *,
        X_val: Table | None = None,
        y_val: Table | None = None,
        sample_weight_val: ArrayLike | None = None,
    ) -> Self:
        """Boost the trees. Early stopping watches `X_val` and `y_val`, if they are given."""
        if (X_val is None) != (y_val is None) or (X_val is None and sample_weight_val is not None):
            raise ValueError("Validation needs both X_val and y_val.")
        with fitting(self) as attempt:
            is_warm = self._start(attempt)
            given, X = X, self._read_table(X, is_warm)
            targets = self._learn_rows(y, sample_weight, X.shape[0], is_warm, X_val is not None)
            y, w = targets.y, targets.w + targets.w_held_out
            self._encode_many_categories(X, y[None], w, is_warm)
            sample = self._sample_for_bins(targets.w)
            bins = self._bins(X, sample, targets.w[sample])
            if X_val is not None:
                X, targets = self._with_validation(X, targets, X_val, y_val, sample_weight_val)
            f, plan = self._current_scores(X, is_warm).T.copy(), self._plan(targets, is_warm)
            grower = HistogramGrower(binned(X, bins), bins, *self._rules(targets), len(f))
            if self.do_early_stopping_ and self.scoring != "loss":
                parts = rows_to_score(given, X_val, targets, self._as_given, self._seed)
                scores = partial(self._scores_by_scorer, parts, f)
            else:
                scores = partial(self._scores_by_loss, targets, f)
            self._run_rounds(boost(grower, targets.y, targets.w, f, plan), scores, targets, plan)
            refuse_divergence(float(f.sum()))
        return self

    @property
    def n_iter_(self) -> int:
        check_is_fitted(self, "_trees")
        return self._trees.n_trees // len(self._constant)

    def _start(self, attempt: Attempt) -> bool:
        """Return whether this is a warm start. If it is not, forget any earlier fit."""
        if not (self.warm_start and hasattr(self, "_trees")):
            attempt.start_afresh("_trees")
            self._seed = int(check_random_state(self.random_state).randint(2**32 - 1, dtype="u8"))
            return False
        if self.max_iter < self.n_iter_:
            raise ValueError(
                f"max_iter={self.max_iter} is fewer than the {self.n_iter_} rounds that a warm "
                "start keeps. Raise it, or set warm_start=False."
            )
        return True

    def _learn_rows(
        self, y: Table, sample_weight: Any, n_rows: int, is_warm: bool, has_validation: bool
    ) -> Targets:
        """Read the targets, hold some rows out if early stopping needs them, and find f_0."""
        y = self._learn_targets(read_vector(y, n_rows), is_warm)
        w = weights_or_ones(sample_weight, n_rows) * self._class_factors(y, y)
        refuse_no_weight(w)
        self._check_link(self._loss(), is_warm)
        if has_validation and not self.early_stopping:
            raise ValueError("X_val and y_val are for early stopping, and early_stopping is False.")
        is_wanted = n_rows > _MANY_ROWS if self.early_stopping == "auto" else self.early_stopping
        self.do_early_stopping_, share = bool(is_wanted or has_validation), self.validation_fraction
        w_held_out = np.zeros(n_rows)
        if self.do_early_stopping_ and not has_validation and share is not None:
            w_held_out = w * hold_out(y, w, share, is_classifier(self), self._seed)
        w -= w_held_out
        if self.loss == "poisson" and not y[w > 0].any():
            raise ValueError("loss='poisson' needs y to be positive in some training row.")
        if not is_warm:
            self._constant = self._loss().best_constant(y, w)  # Step 1.
        return Targets(y, w, w_held_out)

    def _with_validation(
        self, X: Checked, targets: Targets, X_val: Table, y_val: Table, sample_weight: Any
    ) -> tuple[Checked, Targets]:
        """Put the validation rows after the training rows."""
        X_val = self._encoded(X_val)
        y = self._read_targets(read_vector(y_val, X_val.shape[0]), "y_val")
        w = weights_or_ones(sample_weight, len(y), "sample_weight_val")
        refuse_no_weight(w := w * self._class_factors(targets.y, y))
        if sparse.issparse(X) or sparse.issparse(X_val):
            X = sparse.vstack([sparse.csr_array(X), sparse.csr_array(X_val)], "csr")
        else:
            X = np.vstack([X, X_val])
        return X, Targets(*map(np.concatenate, zip(targets, (y, 0 * w, w), strict=True)))

    def _sample_for_bins(self, w: Vector) -> Indices:
        rows, rng = np.flatnonzero(w > 0), np.random.default_rng(self._seed)
        return rows if len(rows) <= MAX_SAMPLE else np.sort(rng.choice(rows, MAX_SAMPLE, False))

    def _bins(self, X: Checked, rows: Indices, w: Vector) -> Bins:
        weights = None if (w == w[0]).all() else w / w.max()
        return choose_bins(X, rows, weights, self._n_categories(), int(self.max_bins))

    def _current_scores(self, X: Checked, is_warm: bool) -> Matrix:
        f = self._first_scores(X, X.shape[0])
        if is_warm:
            add_leaf_values(self._trees, X, 1.0, f, None)
        return f

    def _plan(self, targets: Targets, is_warm: bool) -> Plan:
        rounds, w = range(self.n_iter_ if is_warm else 0, self.max_iter), targets.w[targets.w > 0]
        sizes = float(self.learning_rate), float(self.subsample), self._seed
        return Plan(self._loss(), rounds, *sizes, self._constraints().directions, bool(np.ptp(w)))

    def _rules(self, targets: Targets) -> tuple[Limits, Constraints, float, float]:
        """Return a grower's settings. The last is a typical h, which depends on the units."""
        sizes = self.max_leaf_nodes, self.max_depth, self.min_samples_leaf
        w = targets.w * targets.y if self.loss == "poisson" else targets.w
        unit_h = float(w.sum()) / np.count_nonzero(targets.w)
        limits = Limits(*map(as_limit, sizes))
        return limits, self._constraints(), float(self.l2_regularization), float(unit_h)

    def _constraints(self) -> Constraints:
        if self._classes_of_outputs()[0] > 2 and self.monotonic_cst is not None:
            raise ValueError("monotonic_cst needs at most two classes.")
        return read_constraints(self, self.n_features_in_, list(self._schema.categories))

    def _run_rounds(
        self, rounds: Iterator[list[PackedTrees]], scores: Scores, targets: Targets, plan: Plan
    ) -> None:
        """Take rounds until there are enough, or the last curve of scores has stopped rising."""
        trees = [self._trees] if plan.rounds.start else []
        curves = [list(getattr(self, x, [])) for x in ("train_score_", "validation_score_")]

        def record() -> dict[str, float]:
            latest = scores(trees) if self.do_early_stopping_ else []
            for curve, score in zip(curves, latest, strict=False):
                curve.append(score)
            return dict(zip(["training_score", "validation_score"], latest, strict=False))

        watched, patience = curves[int(targets.w_held_out.any())], self.n_iter_no_change
        with progress(self, len(plan.rounds)) as report, np.errstate(all="ignore"):
            if not watched:
                record()
            tol = tolerance(self.tol, HISTOGRAM_TOL, watched[0] if watched else 1)
            for new_trees in rounds:
                trees += new_trees
                report.advance(leaves=sum(x.n_leaves for x in new_trees), **record())
                if self.do_early_stopping_ and has_stalled(watched, patience, tol):
                    report.say(f"The score has not risen in {patience} rounds.")
                    break
        self._trees = joined(trees)
        self.train_score_, self.validation_score_ = map(np.array, curves)
        n_rows = int(self._trees.n_rows[0])
        self._warn_if_unsplit(targets.y[targets.w > 0], n_rows, self.min_samples_leaf)

    def _scores_by_loss(self, targets: Targets, f: Matrix, trees: list[PackedTrees]) -> list[float]:
        return negated_means(total_losses(self._loss(), targets.y, f, *targets[1:]))

    def _scores_by_scorer(
        self, parts: list[ScoredRows], f: Matrix, trees: list[PackedTrees]
    ) -> list[float]:
        """The scorer gets a copy of the model so far, which knows the scores of these rows."""
        model, known = copy.copy(self), {id(part.X): part.rows for part in parts}
        if trees:
            trees[:] = [joined(trees)]  # so that the next round has less to join
            model.__dict__["_trees"] = trees[0]

        def scores_of(X: Table) -> Matrix:
            if id(X) in known:
                return np.asarray(f.T[known[id(X)]])
            return Boosted._scores(model, X) if trees else self._first_scores(X, count_rows(X))  # noqa: SLF001

        model.__dict__["_scores"] = scores_of
        return [part.score(check_scoring(self, self.scoring), model) for part in parts]

    def _packed(self) -> PackedTrees:
        return self._trees

    def _scale(self) -> float:
        return 1.0

    def _class_factors(self, y_trained: Vector, y: Vector) -> Any:
        return 1.0

    def _as_given(self, y: Vector) -> Array:
        return y
