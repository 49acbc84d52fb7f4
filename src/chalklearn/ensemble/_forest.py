"""What random forests and extremely randomised trees share. The algorithm is in `_bagging`."""

from functools import partial
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import MultiOutputMixin

from chalklearn._core import parameters as allowed
from chalklearn._core.alerts import warn
from chalklearn._core.checks import check_is_fitted, flatten_column, refuse_no_weight
from chalklearn._core.fitting import fitting
from chalklearn._core.interruptible import interruptibly
from chalklearn._core.progress import progress
from chalklearn._core.sklearn_private import Interval, RealNotInt
from chalklearn._core.sparse_output import as_configured_csr
from chalklearn._core.types import Array, Checked, Indices, Matrix, Table, Vector
from chalklearn.ensemble._bagging import Bootstrap, bag, out_of_bag_means
from chalklearn.ensemble._fitted.bagged import SHARED_CONSTRAINTS, Bagged
from chalklearn.ensemble._fitted.model import SupervisedEnsemble
from chalklearn.ensemble._random_trees.choice import tree_grower
from chalklearn.ensemble._training.targets import read_columns, read_weights
from chalklearn.tree._support.ensembles import (
    SIZE_CONSTRAINTS,
    PackedTrees,
    by_output,
)

CONSTRAINTS = {
    **SIZE_CONSTRAINTS,
    **SHARED_CONSTRAINTS,
    "oob_score": ["boolean", callable],
    "max_samples": [None, allowed.COUNT, Interval(RealNotInt, 0, None, closed="neither")],
    "monotonic_cst": ["array-like", None],
}
_OF_TREES = [*SIZE_CONSTRAINTS.keys() - {"random_state"}, "criterion", "monotonic_cst"]


class Forest(MultiOutputMixin, Bagged, SupervisedEnsemble):  # type: ignore[misc]
    """A subclass names its kind of tree, and says how to read the targets."""

    _tree_class: ClassVar[Any]
    _splitter: ClassVar[str]
    _normalises_each_tree = True
    _bootstrap: Any  # as a plain tuple, for model files
    n_outputs_: int

    def fit(self, X: Table, y: Table, sample_weight: ArrayLike | None = None) -> Self:
        """Grow the trees. With `bootstrap`, a row's weight sets its chance of being drawn."""
        with fitting(self) as attempt:
            is_warm = self._start(attempt)
            X = self._read_table(X, is_warm)
            y = flatten_column(read_columns(y, X.shape[0])).reshape(X.shape[0], -1)
            if is_warm and y.shape[1] != self.n_outputs_:
                raise ValueError(f"A warm start needs y to keep its {self.n_outputs_} columns.")
            self.n_outputs_, targets = y.shape[1], self._read_targets(y, is_warm)
            bootstrap = self._read_bootstrap(targets, sample_weight)
            w = np.ones(len(y)) if bootstrap.weights is None else bootstrap.weights
            self._encode_many_categories(X, targets, w, is_warm)
            member = self.estimator.set_params(**{x: getattr(self, x) for x in _OF_TREES})
            self._add_trees(member, partial(self._grow, X, targets, w, bootstrap), is_warm)
            self._bootstrap = tuple(bootstrap)
            self._warn_if_unsplit(targets[:, w > 0], len(y), self._min_rows_leaf(w))
            for name in "oob_score_", "oob_prediction_", "oob_decision_function_":
                self.__dict__.pop(name, None)  # a warm start has outdated them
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
    def estimator(self) -> Any:
        """The kind of tree that the forest grows, without the forest's settings."""
        return self._tree_class(splitter=self._splitter)

    @property
    def estimators_samples_(self) -> list[Indices]:
        check_is_fitted(self, "_members")
        bootstrap, seeds = Bootstrap(*self._bootstrap), self._members.current()[1]
        return [bootstrap.rows(seed).astype(np.int32) for seed in seeds.tolist()]

    def _grow(
        self, X: Checked, targets: Matrix, weights: Vector, bootstrap: Bootstrap, seeds: Indices
    ) -> PackedTrees:
        cancelled, shapes = np.zeros(1, np.int64), (self._member_classes(), self._n_categories())

        def grow_all() -> PackedTrees:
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
        few = min(max(10, n_rows ** (1 / 3)), int(self.max_samples * n_rows))
        if weights is not None and n_drawn < few:
            warn(
                f"max_samples={self.max_samples} is a share of the total weight, so each tree "
                f"draws only {n_drawn} of {n_rows:,} rows. Give max_samples as a number of rows."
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
        score = self.oob_score if callable(self.oob_score) else score
        y = y[:, 0] if self.n_outputs_ == 1 else y
        self.oob_score_ = score(y[has_one], predictions[has_one]) if has_one.any() else np.nan

    def _classes_of_outputs(self) -> Indices:
        return self._member_classes()

    def _shaped(self, values: Array) -> Any:
        return by_output(self, values)

    def _read_targets(self, y: Array, is_warm: bool) -> Matrix:
        """Return [output, row]: numbers, or the positions of classes."""
        raise NotImplementedError

    def _store_out_of_bag(self, means: Matrix) -> tuple[Any, Array]:
        """Store the means, and return the default score and the predictions that it takes."""
        raise NotImplementedError

    def _member_classes(self) -> Indices:
        return np.ones(self.n_outputs_, np.int64)

    def _with_class_weights(self, weights: Vector | None, targets: Matrix) -> Vector | None:
        return weights

    def _rebalanced(self, weights: Vector, targets: Matrix) -> Vector:
        return weights
