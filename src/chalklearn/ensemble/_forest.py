"""What random forests and extremely randomised trees share. The algorithm is in `_bagging`."""

from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import ClassifierMixin, MultiOutputMixin, RegressorMixin, clone
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from chalklearn._core import parameters as allowed
from chalklearn._core.alerts import warn
from chalklearn._core.checks import flatten_column, refuse_no_weight
from chalklearn._core.fitting import fitting
from chalklearn._core.interruptible import interruptibly
from chalklearn._core.labels import class_weights
from chalklearn._core.progress import progress
from chalklearn._core.sklearn_private import Interval, RealNotInt, StrOptions
from chalklearn._core.sparse_output import as_configured_csr
from chalklearn._core.types import Array, Checked, Indices, Matrix, Table, Vector
from chalklearn.ensemble._bagging import Bootstrap, bag, out_of_bag_means
from chalklearn.ensemble._fitted.members import Members, WithMembers
from chalklearn.ensemble._fitted.model import SupervisedEnsemble
from chalklearn.ensemble._random_trees.choice import tree_grower
from chalklearn.ensemble._targets import numbers, read_columns, read_weights, same_classes
from chalklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from chalklearn.tree._support.ensembles import (
    SIZE_CONSTRAINTS,
    as_member,
    by_output,
    cart_rules,
    joined,
    sorted_labels,
)

_MOST_CATEGORIES = 255
SHARED_CONSTRAINTS: dict[str, Any] = {
    "n_estimators": [allowed.COUNT],
    "bootstrap": ["boolean"],
    "n_jobs": allowed.N_JOBS,
    "random_state": ["random_state"],
    "verbose": ["verbose"],
    "warm_start": ["boolean"],
    "categorical_features": SIZE_CONSTRAINTS["categorical_features"],
}
_CONSTRAINTS = (
    SIZE_CONSTRAINTS
    | SHARED_CONSTRAINTS
    | {
        "oob_score": ["boolean", callable],
        "max_samples": [None, allowed.COUNT, Interval(RealNotInt, 0, None, closed="neither")],
        "monotonic_cst": ["array-like", None],
    }
)
_OF_TREES = [*SIZE_CONSTRAINTS.keys() - {"random_state"}, "criterion", "monotonic_cst"]


class Bagged(WithMembers):
    """The mean of trees that are grown independently."""

    def _new_seeds(self, is_warm: bool) -> Indices:
        """Return the seeds of the trees to add. A warm start gets those that one fit would."""
        n_old = len(self) if is_warm else 0
        if self.n_estimators < n_old:
            raise ValueError(
                f"n_estimators={self.n_estimators} is fewer than the {n_old} trees that a warm start "
                "keeps. Raise it, or set warm_start=False."
            )
        if self.n_estimators == n_old:
            warn("A warm start adds no tree unless n_estimators is raised.")
        rng = check_random_state(self.random_state)
        return np.asarray(rng.randint(2**31 - 1, size=self.n_estimators)[n_old:])

    def _add_trees(self, trees: list[Any], seeds: Indices, is_warm: bool) -> None:
        if is_warm:
            old_trees, old_seeds = self._members.current()
            trees.insert(0, old_trees)
            seeds = np.concatenate([old_seeds, seeds])
        self._members = Members(joined(trees), seeds)

    def _baseline(self) -> Vector:
        return np.zeros(self._packed().values.shape[1])

    def _scale(self) -> float:
        return 1 / self._packed().n_trees

    def _n_jobs(self) -> int | None:
        return self.n_jobs  # type: ignore[no-any-return]


class Forest(MultiOutputMixin, Bagged, SupervisedEnsemble):  # type: ignore[misc]
    """A subclass names its kind of tree, and says how to read the targets."""

    _tree_class: ClassVar[Any]
    _splitter: ClassVar[str]
    _normalises_each_tree = True

    def fit(self, X: Table, y: Table, sample_weight: ArrayLike | None = None) -> Self:
        """Grow the trees. With `bootstrap`, a row's weight sets its chance of being drawn."""
        with fitting(self) as attempt:
            is_warm = bool(self.warm_start) and hasattr(self, "_members")
            if not is_warm:
                attempt.start_afresh()
            X = self._read_table(X, is_warm)
            y = read_columns(y, X.shape[0])
            y = flatten_column(y).reshape(len(y), -1)
            if is_warm and y.shape[1] != self.n_outputs_:
                raise ValueError(f"A warm start needs y to keep its {self.n_outputs_} columns.")
            self.n_outputs_, targets = y.shape[1], self._read_targets(y, is_warm)
            bootstrap = self._read_bootstrap(targets, sample_weight)
            weights = np.ones(len(y)) if bootstrap.weights is None else bootstrap.weights
            self._encode_many_categories(
                X, targets[0], self._n_classes()[0], weights, _MOST_CATEGORIES, is_warm
            )
            settings = {name: getattr(self, name) for name in _OF_TREES}
            self.estimator_ = self._tree_class(splitter=self._splitter, **settings)
            seeds = self._new_seeds(is_warm)
            self._add_trees(self._grow(X, targets, weights, bootstrap, seeds), seeds, is_warm)
            self._bootstrap = tuple(bootstrap)
            self._warn_if_unsplit(
                targets[:, weights > 0],
                len(y),
                cart_rules(self._member(), weights)[1].min_rows_leaf,
            )
            if self.oob_score:
                self._score_out_of_bag(X, y, bootstrap)
        return self

    def apply(self, X: Table) -> Indices:
        """Return [row, tree]: the row's leaf, by its number in that tree of `estimators_`."""
        X = self._encoded(X)
        return np.column_stack([member.tree_.apply(X) for member in self.estimators_])

    def decision_path(self, X: Table) -> tuple[Any, Indices]:
        """Return a CSR matrix of the nodes that each row visits, and where each tree's begin."""
        X = self._encoded(X)
        paths = [member.tree_.decision_path(X) for member in self.estimators_]
        starts = np.cumsum([0] + [path.shape[1] for path in paths])
        return as_configured_csr(sparse.hstack(paths, "csr")), starts

    @property
    def estimators_samples_(self) -> list[Indices]:
        check_is_fitted(self, "_members")
        return list(map(Bootstrap(*self._bootstrap).rows, self._members.current()[1].tolist()))

    def _grow(
        self, X: Checked, targets: Matrix, weights: Vector, bootstrap: Bootstrap, seeds: Indices
    ) -> list[Any]:
        cancelled, shapes = np.zeros(1, np.int64), (self._n_classes(), self._n_categories())

        def grow_all() -> list[Any]:
            grow = tree_grower(self._member(), X, targets, *shapes, weights, self.n_jobs, cancelled)

            def grow_tree(drawn: Vector, seed: int) -> Any:
                if cancelled[0]:
                    raise InterruptedError
                return grow(self._rebalanced(drawn, targets), seed)

            return bag(grow_tree, bootstrap, seeds, self.n_jobs, report)

        with progress(self, len(seeds)) as report:
            try:
                return interruptibly(grow_all)
            finally:
                cancelled[0] = True

    def _read_bootstrap(self, targets: Matrix, sample_weight: Any) -> Bootstrap:
        n_rows = targets.shape[1]
        weights = self._with_class_weights(read_weights(sample_weight, n_rows), targets)
        refuse_no_weight(weights)
        if not self.bootstrap:
            if self.max_samples is not None or self.oob_score:
                name = "oob_score" if self.oob_score else "max_samples"
                raise ValueError(f"{name} needs bootstrap=True, since otherwise no rows are drawn.")
            return Bootstrap(n_rows, None, weights)
        if self.max_samples is None or isinstance(self.max_samples, Integral):
            return Bootstrap(n_rows, int(self.max_samples or n_rows), weights)
        n_drawn = max(int(self.max_samples * (n_rows if weights is None else weights.sum())), 1)
        if weights is not None and n_drawn < min(
            max(10, n_rows ** (1 / 3)), int(self.max_samples * n_rows)
        ):
            warn(
                f"max_samples={self.max_samples} is a share of the total weight, so each tree draws "
                f"only {n_drawn} of {n_rows:,} rows. Give max_samples as a number of rows."
            )
        return Bootstrap(n_rows, n_drawn, weights)

    def _score_out_of_bag(self, X: Checked, y: Array, bootstrap: Bootstrap) -> None:
        trees, seeds = self._members.current()
        means = out_of_bag_means(trees, X, bootstrap, seeds, self.n_jobs)
        has_one = ~np.isnan(means[:, 0])
        if not has_one.all():
            warn(
                f"Every tree saw {np.count_nonzero(~has_one):,} of the rows, so their out-of-bag "
                "predictions are NaN, and oob_score_ leaves them out. Use more trees."
            )
        score, predictions = self._store_out_of_bag(means)
        score, y = (
            self.oob_score if callable(self.oob_score) else score,
            y[:, 0] if self.n_outputs_ == 1 else y,
        )
        self.oob_score_ = score(y[has_one], predictions[has_one]) if has_one.any() else np.nan

    def _member(self) -> Any:
        return as_member(clone(self.estimator_), self, self._n_classes())

    def _shaped(self, values: Array) -> Any:
        return by_output(self, values)

    def _read_targets(self, y: Array, is_warm: bool) -> Matrix:
        """Return [output, row]: numbers, or the positions of classes."""
        raise NotImplementedError

    def _store_out_of_bag(self, means: Matrix) -> tuple[Any, Array]:
        """Store the means, and return the default score and the predictions that it takes."""
        raise NotImplementedError

    def _n_classes(self) -> Indices:
        return np.ones(self.n_outputs_, np.int64)

    def _with_class_weights(self, weights: Vector | None, targets: Matrix) -> Vector | None:
        return weights

    def _rebalanced(self, weights: Vector, targets: Matrix) -> Vector:
        return weights


class ForestRegressor(RegressorMixin, Forest):  # type: ignore[misc]
    _tree_class = DecisionTreeRegressor
    _parameter_constraints = _CONSTRAINTS | {
        "criterion": [StrOptions({"squared_error", "friedman_mse", "absolute_error", "poisson"})]
    }

    def predict(self, X: Table) -> Array:
        """Return the mean of the trees' predictions; a column for each output, if there are several."""
        return np.asarray(self._shaped(self._mean_values(X)))

    def _read_targets(self, y: Array, is_warm: bool) -> Matrix:
        return numbers(y).T.copy()

    def _store_out_of_bag(self, means: Matrix) -> tuple[Any, Array]:
        self.oob_prediction_ = self._shaped(means)
        return r2_score, self.oob_prediction_


class ForestClassifier(ClassifierMixin, Forest):  # type: ignore[misc]
    _tree_class = DecisionTreeClassifier
    _parameter_constraints = _CONSTRAINTS | {
        "criterion": [StrOptions({"gini", "entropy", "log_loss"})],
        "class_weight": [dict, list, StrOptions({"balanced", "balanced_subsample"}), None],
    }

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def predict(self, X: Table) -> Array:
        """Return the class with the largest mean share, or a column of classes for each output."""
        return self._winners(self._mean_values(X))

    def predict_proba(self, X: Table) -> Any:
        """Return each class's mean share of the row's leaves; a list, for several outputs."""
        return self._shaped(self._mean_values(X))

    def predict_log_proba(self, X: Table) -> Any:
        """Return the logarithms of those shares: minus infinity for a class that no leaf has."""
        with np.errstate(divide="ignore"):
            return self._shaped(np.log(self._mean_values(X)))

    def _winners(self, shares: Matrix) -> Array:
        if self.n_outputs_ == 1:
            return np.asarray(np.take(self.classes_, shares.argmax(axis=1)))
        outputs = zip(self.classes_, self._shaped(shares), strict=True)
        return np.column_stack([np.take(labels, P.argmax(axis=1)) for labels, P in outputs])

    def _read_targets(self, y: Array, is_warm: bool) -> Matrix:
        positions, classes = map(list, zip(*map(sorted_labels, y.T), strict=True))
        counts = [len(labels) for labels in classes]
        if is_warm:
            same_classes(classes, self._classes())
        self.classes_: Any = classes if len(classes) > 1 else classes[0]
        self.n_classes_: Any = counts if len(classes) > 1 else counts[0]
        return np.array(positions, np.float64)

    def _classes(self) -> list[Array]:
        return self.classes_ if self.n_outputs_ > 1 else [self.classes_]  # type: ignore[no-any-return]

    def _n_classes(self) -> Indices:
        return np.atleast_1d(self.n_classes_)

    def _with_class_weights(self, weights: Vector | None, targets: Matrix) -> Vector | None:
        choice = self.class_weight
        if choice is None or (choice == "balanced_subsample" and self.bootstrap):
            return weights
        return self._weighted_by(
            choice, np.ones(targets.shape[1]) if weights is None else weights, targets
        )

    def _rebalanced(self, weights: Vector, targets: Matrix) -> Vector:
        if self.class_weight == "balanced_subsample" and self.bootstrap:
            return self._weighted_by("balanced", weights, targets)
        return weights

    def _weighted_by(self, choice: Any, weights: Vector, targets: Matrix) -> Vector:
        choices = [choice] * len(targets) if isinstance(choice, str) else choice
        choices = [choices] if isinstance(choices, dict) else choices
        if len(choices) != len(targets):
            raise ValueError(f"class_weight needs a dict for each of y's {len(targets)} columns.")
        product = weights.copy()
        for own, labels, y in zip(choices, self._classes(), targets.astype(int), strict=True):
            product *= class_weights(own, labels, np.bincount(y, weights, len(labels)))[y]
        return product

    def _store_out_of_bag(self, means: Matrix) -> tuple[Any, Array]:
        by_class = means.reshape(len(means), self.n_outputs_, -1).transpose(0, 2, 1)
        self.oob_decision_function_ = means if self.n_outputs_ == 1 else by_class
        return accuracy_score if self.n_outputs_ == 1 else _all_outputs_right, self._winners(means)


def _all_outputs_right(y: Array, predictions: Array) -> float:
    return float(np.mean((y == predictions).all(axis=1)))
