"""What forests and boosted trees share: reading a table, and explaining a sum of trees."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from chalklearn._core.alerts import warn
from chalklearn._core.checks import check_is_fitted
from chalklearn._core.snapshots import on_snapshot
from chalklearn._core.types import Array, Checked, Indices, Matrix, Seed, Table, Vector
from chalklearn.ensemble._categories import (
    Encoding,
    fixed_encoding,
    needs_encoding,
    target_encoding,
)
from chalklearn.tree._support.ensembles import (
    PackedTrees,
    TableModel,
    add_leaf_values,
    encode,
    expected_values,
    impurity_falls,
    learn_schema,
    picks_columns,
    shapley_values,
)

ATTRIBUTES = """\
expected_value_ : float or array
        The mean over the training rows of what `shap_values` explains.
    categories_, is_categorical_ : dict, and array of bool or None
        The categories of each column that has some, and which columns those are.
    n_features_in_, feature_names_in_ : int, and array of str
        The number of columns, and their names if X had them."""


class TreeEnsemble(TableModel):
    """A model whose scores are `_baseline()` plus `_scale()` times the sum of its trees' values."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = not picks_columns(self.categorical_features)
        tags.input_tags.allow_nan = True
        return tags

    def shap_values(self, X: Table) -> Any:
        """Return each column's exact path-dependent Shapley value in each row's score.

        The shape is (n_samples, n_features), with a last axis if a row has several scores. A row's
        values add up to its score minus `expected_value_`. That score is a forest's prediction or
        probabilities, a boosted model's sum before its link, or an isolation forest's path length.
        """
        X = self._encoded(X)
        phi = shapley_values(self._packed(), X, len(self._baseline()), self._n_jobs())
        phi *= self._scale()
        return self._shaped(phi)

    @property
    @on_snapshot
    def expected_value_(self) -> Any:
        check_is_fitted(self, "_schema")
        baseline = self._baseline()
        return self._shaped(
            baseline + self._scale() * expected_values(self._packed(), len(baseline))
        )

    def _packed(self) -> PackedTrees:
        raise NotImplementedError

    def _baseline(self) -> Vector:
        raise NotImplementedError

    def _scale(self) -> float:
        raise NotImplementedError

    def _n_jobs(self) -> int | None:
        return None

    def _shaped(self, values: Array) -> Any:
        """Drop the last axis if there is only one score."""
        return values[..., 0][()] if values.shape[-1] == 1 else values

    def _mean_values(self, X: Table) -> Matrix:
        return self._mean_of_leaves(self._encoded(X))

    def _mean_of_leaves(self, X: Checked) -> Matrix:
        trees = self._packed()
        sums = np.zeros((X.shape[0], trees.values.shape[1]))
        add_leaf_values(trees, X, 1.0, sums, self._n_jobs())
        sums /= trees.n_trees
        return sums

    def _read_table(self, X: Table, is_warm: bool) -> Checked:
        """Return X as numbers and the codes of categories. A warm start keeps the earlier codes.

        A new category is then missing, or in a column that is encoded, has the next code.
        """
        if not is_warm:
            X, self._schema = learn_schema(self, X, self.categorical_features)
            return X
        codes = {j: list(map(float, range(len(x)))) for j, x in self._schema.encodings.items()}
        X = encode(self, X, self._schema._replace(encodings=codes))
        return X if sparse.issparse(X) else np.ascontiguousarray(X)


class SupervisedEnsemble(TreeEnsemble):
    """One that learns from targets."""

    _normalises_each_tree = False
    _most_categories = 1024  # in a column that is split into subsets, each of which has a bit

    def held_out_importances(
        self,
        X: Table,
        y: Table,
        sample_weight: ArrayLike | None = None,
        *,
        scoring: Any = None,
        n_repeats: int = 5,
        random_state: Seed = 0,
    ) -> Vector:
        """Return how much the score on held-out rows falls when each column is shuffled.

        Unlike `feature_importances_`, this gives a column of noise about 0, however many values it
        has. X is dense, and `scoring` is as in scikit-learn.
        """
        from sklearn.inspection import permutation_importance  # which imports most of scikit-learn

        check_is_fitted(self, "_schema")
        options = {"scoring": scoring, "n_repeats": n_repeats, "random_state": random_state}
        falls = permutation_importance(self, X, y, sample_weight=sample_weight, **options)
        return np.asarray(falls.importances_mean)

    @property
    @on_snapshot
    def feature_importances_(self) -> Vector:
        check_is_fitted(self, "_schema")
        trees, total = self._packed(), np.zeros(self.n_features_in_)
        for m in range(trees.n_trees):
            falls = impurity_falls(trees.tree(m), len(total))
            total += falls / (falls.sum() or 1) if self._normalises_each_tree else falls
        return total / (total.sum() or 1)

    def _encode_many_categories(
        self, X: Checked, targets: Matrix, w: Vector, is_warm: bool, rows: Indices | None = None
    ) -> dict[int, Encoding]:
        """Replace such columns of X by numbers, in place, and return their encodings.

        Of several outputs, the one that a column says most about is used. A warm start on other
        data must keep the numbers that the earlier trees test.
        """
        schema, found, rows = self._schema, {}, np.arange(len(w)) if rows is None else rows
        for j, categories in schema.categories.items():
            codes, n = X[:, j], len(categories)
            if not (
                j in schema.encodings
                if is_warm
                else needs_encoding(codes, n, self._most_categories)
            ):
                continue
            outputs = zip(targets, self._classes_of_outputs(), strict=True)
            each = [target_encoding(codes, n, y, n_classes, w, rows) for y, n_classes in outputs]
            found[j] = max(each, key=lambda encoding: encoding.strength)
            if is_warm and not np.allclose(found[j].for_new_rows, schema.encodings[j], 0, 1e-9):
                found[j] = fixed_encoding(schema.encodings[j])
            X[:, j] = found[j].of_training_rows(codes, rows)
        if not is_warm:
            numbers = {j: encoding.for_new_rows.tolist() for j, encoding in found.items()}
            self._schema = schema._replace(encodings=numbers)
        return found

    def _classes_of_outputs(self) -> Indices:
        """Return the number of classes of each output, which is 1 in regression."""
        raise NotImplementedError

    def _n_categories(self) -> Indices:
        return self._schema.n_categories(self.n_features_in_)

    def _warn_if_unsplit(self, targets: Array, n_rows: int, min_rows: int) -> None:
        trees = self._packed()
        if len(trees.tests) > trees.n_trees or not np.ptp(targets, axis=-1).any():
            return
        cause = "No column of X varies, or every split breaks a limit such as min_samples_leaf."
        if n_rows < 2 * min_rows:
            cause = f"Two leaves of min_samples_leaf={min_rows} need more than {n_rows:,} rows."
        warn(f"No tree could be split, so the model predicts a constant. {cause}")
