"""What the linear classifiers share: labelled rows in, and the class with the best score out."""

from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import ClassifierMixin

from chalklearn._core.checks import check_is_fitted, check_table, check_weights, refuse_no_weight
from chalklearn._core.labels import check_labels, class_numbers, class_weights, classes_of
from chalklearn._core.sparse_checks import refuse_damaged
from chalklearn._core.sparse_output import as_configured_csr
from chalklearn._core.types import Array, Checked, Indices, Matrix, Table, Vector
from chalklearn.linear_model._base import LinearModel


class LabelledRows(NamedTuple):
    X: Checked  # not yet checked for NaN and infinity
    labels: Indices  # positions in classes_
    weights: Vector  # sample_weight, times the weight of the row's class
    row_weights: Vector  # sample_weight alone


def n_scores(classes: Array) -> int:
    """Two classes need one score between them. More have one each."""
    return len(classes) if len(classes) > 2 else 1


class LinearClassifier(ClassifierMixin, LinearModel):  # type: ignore[misc]
    _sorts_entries = True  # of a sparse X, for the fit

    def decision_function(self, X: Table) -> Array:
        """Return a score for each class, or with two classes one score: positive for the second."""
        Z = self._scores(X)
        if Z.shape[1] != n_scores(self.classes_):
            raise ValueError(f"coef_ has {Z.shape[1]} rows, for {len(self.classes_)} classes.")
        return Z[:, 0] if Z.shape[1] == 1 else Z

    def predict(self, X: Table) -> Array:
        """Return the class with the highest score."""
        z = self.decision_function(X)
        return np.take(self.classes_, z.argmax(axis=1) if z.ndim == 2 else (z > 0).astype(np.intp))

    def sparsify(self) -> Self:
        """Store coef_ as a sparse matrix, which is smaller when an L1 penalty has emptied it."""
        check_is_fitted(self)
        refuse_damaged(self.coef_, "coef_")
        self.coef_ = as_configured_csr(self.coef_)
        return self

    def densify(self) -> Self:
        """Store coef_ as an array again."""
        check_is_fitted(self)
        self.coef_ = self._dense_coef()
        return self

    def _read(self, X: Table, y: Any, w: Any, classes: Any, *, is_partial: bool) -> LabelledRows:
        """Check X, y and the row weights w, and set classes_."""
        is_new = not hasattr(self, "coef_")
        X = check_table(self, X, reset=is_new, lazily=True, sort=self._sorts_entries)
        y = check_labels(self, y, X.shape[0])
        w = check_weights(w, len(y), "sample_weight")
        self.classes_ = classes_of(self, y, classes, is_partial=is_partial)
        labels = class_numbers(y, self.classes_, "y").astype(np.int64, copy=False)
        w = np.ones(len(y)) if w is None else w.copy()
        totals = np.bincount(labels, w, len(self.classes_))
        of_class = self._class_weights(totals, is_partial, self._class_sizes(labels, totals))
        return LabelledRows(X, labels, w if self.class_weight is None else w * of_class[labels], w)

    def _class_sizes(self, labels: Indices, totals: Vector) -> Vector:
        """Return the size of each class, for class_weight="balanced": the weight of its rows."""
        return totals

    def _class_weights(self, totals: Vector, is_partial: bool, sizes: Vector) -> Vector:
        """Return each class's weight, given the total weight of its rows, and its size."""
        factors = np.ones(len(totals))
        if self.class_weight is not None:
            if is_partial and self.class_weight == "balanced":
                raise ValueError("class_weight='balanced' needs all the rows at once. Give a dict.")
            factors = class_weights(self.class_weight, self.classes_, sizes)
        totals = totals * factors
        refuse_no_weight(totals)
        if (len(totals) if is_partial else np.count_nonzero(totals)) < 2:
            only = self.classes_[totals > 0].tolist()
            raise ValueError(f"Only one class has rows with weight: {only}. Give at least two.")
        return factors

    def _fitted_theta(self) -> Matrix:
        """Return Θ, which is coef_ᵀ on top of intercept_, checked, in float64."""
        return self._checked_theta((n_scores(self.classes_),))
