"""Gradient boosting with CART trees (Friedman 2001; Li Hang, algorithms 8.3 and 8.4).

1. Start from the best constant, f_0 = argmin_c Σ L(y_i, c).
2. For m = 1, ..., M:
   a. Compute the pseudo-residuals r_i = -∂L(y_i, f)/∂f at f = f_(m-1)(x_i).
   b. Fit a regression tree to them. Its leaves are the regions R_mj.
   c. In each leaf, find c_mj = argmin_c Σ_(x_i in R_mj) L(y_i, f_(m-1)(x_i) + c).
   d. f_m(x) = f_(m-1)(x) + ν c_mj for x in R_mj, where ν is the learning rate.
3. Predict with f_M.

Under squared error, r_i is the residual y_i - f(x_i), and c_mj is its mean. That is the book's
boosting tree. Under the other smooth losses, step 2c is one Newton step, and under Huber's, one
step from the median. With K > 2 classes, f has K scores, and each round fits a tree for each.
"""

import math
from collections.abc import Callable, Iterator
from itertools import tee
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone, is_classifier
from sklearn.utils import check_random_state

from chalklearn._core import parameters as allowed
from chalklearn._core.checks import check_is_fitted
from chalklearn._core.fitting import fitting
from chalklearn._core.progress import progress
from chalklearn._core.sklearn_private import StrOptions, take_rows
from chalklearn._core.types import Array, Checked, Indices, Matrix, Table, Vector
from chalklearn.ensemble._fitted.boosted import Boosted
from chalklearn.ensemble._fitted.members import Members, WithMembers
from chalklearn.ensemble._losses import Loss, Quantile, SquaredError, refuse_divergence
from chalklearn.ensemble._training.early_stopping import LossCurves, hold_out
from chalklearn.ensemble._training.targets import Targets, read_vector, weights_or_ones
from chalklearn.tree import DecisionTreeRegressor
from chalklearn.tree._support.ensembles import (
    SIZE_CONSTRAINTS,
    CartGrower,
    PackedTrees,
    add_leaf_values,
    joined,
    leaves_of,
)

_OF_TREES = sorted(SIZE_CONSTRAINTS.keys() - {"random_state"})
_MIN_CURVATURE, _TINY_EXPONENT = 1e-150, -300
CONSTRAINTS = SIZE_CONSTRAINTS | {
    "learning_rate": [allowed.NOT_NEGATIVE],
    "n_estimators": [allowed.COUNT],
    "subsample": [allowed.SHARE],
    "criterion": [StrOptions({"deprecated", "friedman_mse", "squared_error"})],
    "verbose": ["verbose"],
    "warm_start": ["boolean"],
    "validation_fraction": [allowed.BETWEEN_ZERO_AND_ONE],
    "n_iter_no_change": [allowed.COUNT, None],
    "tol": [allowed.NOT_NEGATIVE],
}


def boost(
    cart: CartGrower,
    X: Checked,
    y: Vector,
    f: Matrix,
    loss: Loss,
    rate: float,
    draws: Iterator[tuple[Vector, Indices]],
) -> Iterator[list[PackedTrees]]:
    """Run step 2, updating f in place, and yield each round's trees.

    Each draw gives a round's weights, which are 0 for the rows that it leaves out, and its seeds.
    """
    g, h = np.empty((2, *f.shape))
    for w, seeds in draws:
        loss.adapt(y, f, w)
        loss.write_derivatives(y, f, g, h)  # Step 2a.
        refuse_divergence(float(g.sum()))
        trees = []
        for k in range(len(f)):
            tree = fit_residuals(cart, -g[k], w, int(seeds[k]))  # Step 2b.
            leaves, c = leaves_of(tree, X, None)[:, 0], tree.values[:, 0]
            if isinstance(loss, Quantile):  # Step 2c.
                c[:] = loss.leaf_values(y - f[k], w, leaves, c)
            elif not isinstance(loss, SquaredError):
                c[tree.is_leaf] = newton_steps(g[k], h[k], w, leaves, len(f))[tree.is_leaf]
            f[k] += rate * c[leaves]  # Step 2d.
            trees.append(tree)
        yield trees


def fit_residuals(cart: CartGrower, r: Vector, w: Vector, seed: int) -> PackedTrees:
    """Step 2b. Once the fit is all but perfect, r is scaled up so that r² does not underflow."""
    exponent = math.frexp(abs(r[w > 0]).max())[1]
    if exponent > _TINY_EXPONENT:
        return cart.grow(r[None], w, seed)
    tree = cart.grow(np.ldexp(r * (w > 0), -exponent)[None], w, seed)
    values, impurities = np.ldexp(tree.values, exponent), np.ldexp(tree.impurities, 2 * exponent)
    return tree._replace(values=values, impurities=impurities)


def newton_steps(g: Vector, h: Vector, w: Vector, leaves: Indices, K: int) -> Vector:
    """Step 2c by one Newton step: c_j = -Σ w g / Σ w h, and (K - 1) / K of that for K scores."""
    G, H, W = (np.bincount(leaves, x) for x in (w * g, w * h, w))
    c = np.divide(-G, H, out=np.zeros(len(G)), where=H > _MIN_CURVATURE * W)
    return np.asarray(c * (K - 1) / K if K > 1 else c)


class GradientBoosting(WithMembers, Boosted):
    """What the classifier and the regressor share."""

    _init: Any  # the fitted estimator that gives f_0, "zero", or None for the best constant

    def fit(
        self,
        X: Table,
        y: Table,
        sample_weight: ArrayLike | None = None,
        monitor: Callable[[int, Any, dict[str, Any]], Any] | None = None,
    ) -> Self:
        """Boost the trees. A `monitor` is called after each round, and stops it by returning True.

        Its arguments are the round's number from 0, the model so far, and a dict that holds `X`,
        `y`, `sample_weight` and `raw_predictions`.
        """
        with fitting(self) as attempt:
            is_warm = self._start(attempt)
            given, X = X, self._read_table(X, is_warm)
            targets = self._learn_rows(X, y, sample_weight, is_warm)
            y, w, _ = targets
            self._read_settings(is_warm)
            if not is_warm:
                self._learn_first_scores(given, y, w, sample_weight is not None)  # Step 1.
            f = self._first_scores(given, len(y))
            if is_warm:
                add_leaf_values(self._packed(), X, self._rate, f, None)
            self._run_rounds(X, targets, f.T.copy(), monitor)  # Step 2, by `boost`.
            self._warn_if_unsplit(y[w > 0], int(np.count_nonzero(w)), self._min_rows_leaf(w))
        return self

    def apply(self, X: Table) -> Array:
        """Return [row, round, tree]: the row's leaf, by its number in that tree of `estimators_`.

        A regressor's result lacks the last axis.
        """
        X, members = self._encoded(X), self.estimators_
        leaves = np.stack([member.tree_.apply(X) for member in members.flat], axis=1, dtype=float)
        return leaves.reshape(-1, *members.shape) if is_classifier(self) else leaves

    @property
    def init_(self) -> Any:
        check_is_fitted(self, "_members")
        return self._constant_model() if self._init is None else self._init

    def _learn_rows(self, X: Checked, y: Table, sample_weight: Any, is_warm: bool) -> Targets:
        """Read the targets, encode X's columns of many categories, and hold rows out if need be."""
        y = self._learn_targets(read_vector(y, X.shape[0]), is_warm)
        w, is_held_out = weights_or_ones(sample_weight, len(y)), np.zeros(len(y), bool)
        self._check_link(self._loss(), is_warm)
        self._encode_many_categories(X, y[None], w, is_warm)
        if not is_warm:
            self._seed = _as_seed(self.random_state)
        if self.n_iter_no_change is not None:
            is_held_out = hold_out(y, w, self.validation_fraction, is_classifier(self), self._seed)
        return Targets(y, w * ~is_held_out, w * is_held_out)

    def _read_settings(self, is_warm: bool) -> None:
        member = DecisionTreeRegressor(**{x: getattr(self, x) for x in _OF_TREES})
        if is_warm:
            self._members = Members(*self._members.current(), self._kept_members(member))
        self._estimator, self._rate = member, float(self.learning_rate)
        self.max_features_ = self._member().max_features_

    def _run_rounds(self, X: Checked, targets: Targets, f: Matrix, monitor: Any) -> None:
        (y, w, _), trees = targets, [self._packed()] if hasattr(self, "_members") else []
        loss, rounds = self._loss(), range(len(self) if trees else 0, self.n_estimators)
        curves = LossCurves(self, rounds.start, loss, targets, f)
        draws, the_same_draws = tee(self._draw(m, w) for m in rounds)
        boosted = boost(CartGrower(self._member(), X, y[None]), X, y, f, loss, self._rate, draws)
        with progress(self, len(rounds)) as report, np.errstate(all="ignore"):
            for m, new_trees, (drawn, _) in zip(rounds, boosted, the_same_draws, strict=True):
                trees += new_trees
                is_done = curves.add_round(drawn)
                report.advance(loss=curves.in_bag[-1])
                if monitor:
                    trees = [self._store(trees, curves)]
                    facts = {"X": X, "y": y, "sample_weight": w, "raw_predictions": f.T}
                    is_done |= bool(monitor(m, self, facts))
                if is_done:
                    break
            refuse_divergence(float(f.sum()))
        self._store(trees, curves)

    def _draw(self, m: int, w: Vector) -> tuple[Vector, Indices]:
        """A round's draw depends only on its number, so a warm start grows what one fit would."""
        seeds = self._seeds(np.arange(m * len(self._constant), (m + 1) * len(self._constant)))
        if self.subsample == 1:
            return w, seeds
        rng, rows = np.random.default_rng([self._seed, m]), np.flatnonzero(w > 0)
        n_drawn, drawn = max(int(self.subsample * len(rows)), 1), np.zeros(len(w))
        rows = rng.choice(rows, n_drawn, replace=False, shuffle=False)
        drawn[rows] = w[rows]
        return drawn, seeds

    def _seeds(self, positions: Indices) -> Indices:
        return np.asarray((self._seed * 2**20 + positions) % (2**31 - 1))

    def _store(self, parts: list[PackedTrees], curves: LossCurves) -> PackedTrees:
        trees = joined(parts)
        kept = self._kept_members(self._estimator)
        self._members = Members(trees, self._seeds(np.arange(trees.n_trees)), kept)
        self.n_estimators_, self.train_score_ = len(self), np.array(curves.in_bag)
        if self.subsample < 1 or hasattr(self, "oob_scores_"):
            self.oob_scores_, self.oob_improvement_ = np.array([curves.out_of_bag, curves.falls])
            self.oob_score_ = self.oob_scores_[-1]
        return trees

    def _learn_first_scores(self, X: Table, y: Vector, w: Vector, is_weighted: bool) -> None:
        self._init, self._constant = self.init, np.zeros(self.n_trees_per_iteration_)
        if is_classifier(self) and np.ptp(y[w > 0]) == 0:
            raise ValueError("y has one class among the rows with weight, and boosting needs two.")
        if self.init is None:
            self._constant = self._best_constant(y, w)
        elif not isinstance(self.init, str):
            rows = np.flatnonzero(w)
            options = {"sample_weight": w[rows]} if is_weighted else {}
            self._init = clone(self.init, safe=False)
            X = X.tocsr() if hasattr(X, "tocsr") else X
            try:
                self._init.fit(X if w.all() else take_rows(X, rows), y[rows], **options)
            except (TypeError, ValueError) as error:
                if not is_weighted or "sample_weight" not in str(error):
                    raise
                name = type(self.init).__name__
                raise ValueError(f"The initial estimator {name} takes no sample_weight.") from error

    def _first_scores(self, X: Table, n_rows: int) -> Matrix:
        f = super()._first_scores(X, n_rows)
        if hasattr(self._init, "fit"):
            f += np.reshape(self._scores_of_init(X), f.shape)
        return f

    def _baseline(self) -> Vector:
        if hasattr(self._init, "fit"):
            raise AttributeError("Shapley values need init=None or 'zero', and not another model.")
        return self._constant

    def _unfitted_member(self) -> Any:
        return self._estimator

    def _trees_in_a_round(self) -> int:
        return len(self._constant)

    def _scale(self) -> float:
        return self._rate

    def _best_constant(self, y: Vector, w: Vector) -> Vector:
        return self._loss().best_constant(y, w)

    def _constant_model(self) -> Any:
        """Return an estimator that predicts what f_0 does."""
        raise NotImplementedError

    def _scores_of_init(self, X: Table) -> Array:
        raise NotImplementedError


def _as_seed(random_state: Any) -> int:
    is_number = isinstance(random_state, int | np.integer)
    return int(random_state if is_number else check_random_state(random_state).randint(2**31 - 1))
