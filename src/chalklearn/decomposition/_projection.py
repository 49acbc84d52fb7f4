"""What PCA and TruncatedSVD share: projecting rows on `components_`, and back."""

from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_array

from chalklearn._core import parameters as allowed
from chalklearn._core.checks import (
    FLOATS,
    check_finite_table,
    check_is_fitted,
    check_numbers,
    check_table,
    check_underflow,
    refuse_unreadable,
)
from chalklearn._core.sklearn_private import StrOptions
from chalklearn._core.snapshots import SnapshotMixin
from chalklearn._core.types import Array, Checked, Matrix, Table, Vector
from chalklearn._numerics.moments import Moments
from chalklearn.decomposition._linear_algebra import dense, sparse

SOLVER_CONSTRAINTS: dict[str, Any] = {
    "tol": [allowed.NOT_NEGATIVE],
    "n_oversamples": [allowed.COUNT],
    "power_iteration_normalizer": [StrOptions({"auto", "QR", "LU", "none"})],
    "random_state": ["random_state"],
    "n_jobs": allowed.N_JOBS,
}


class Projection(
    SnapshotMixin,
    ClassNamePrefixFeaturesOutMixin,  # type: ignore[misc]
    TransformerMixin,  # type: ignore[misc]
    BaseEstimator,  # type: ignore[misc]
):
    """Maps a row x to the scores z_j = (x − centre) · v_j / scale_j."""

    n_jobs: int | None
    components_: Matrix

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def transform(self, X: Table) -> Matrix:
        """Return each row's scores on the components."""
        check_is_fitted(self)
        return self._scores(check_table(self, X, reset=False, lazily=True, sort=False))

    def inverse_transform(self, X: Table) -> Matrix:
        """Return the rows that have these scores, and nothing in any other direction."""
        check_is_fitted(self)
        refuse_unreadable(X, "X")
        Z, V = check_array(X, dtype=FLOATS, ensure_min_features=0), self._components()
        if Z.shape[1] != len(V):
            raise ValueError(f"X has {Z.shape[1]} columns. Give one per component: {len(V)}.")
        rows = Z @ (V * self._scales()[:, None].astype(V.dtype))
        rows += self._centre().astype(rows.dtype)
        return np.asarray(rows)

    def _scores(self, X: Checked) -> Matrix:
        centre, W = self._centre(), self._weights()
        dtype = np.result_type(X.dtype, W.dtype)
        with np.errstate(all="ignore"):
            if issparse(X):
                Z = sparse.times(sparse.in_float64(X), centre, W.astype(float, "C"), self.n_jobs)
            else:
                Z = dense.times(X, centre, W.astype(dtype, copy=False), self.n_jobs)
            Z = Z.astype(dtype, copy=False)
        if not Z.size or not np.isfinite(Z).all():
            check_finite_table(X)
            if Z.size:
                raise ValueError(f"The scores of X are too large for {dtype}. Check its units.")
        return Z

    def _weights(self) -> Matrix:
        """Return the columns v_j / scale_j. A scale of 0 gives a score of 0."""
        V, scales = self._components(), self._scales()
        return (
            V.T
            if (scales == 1).all()
            else V.T / np.where(scales > 0, scales, np.inf).astype(V.dtype)
        )

    def _components(self) -> Matrix:
        V = np.asarray(self.components_)
        shape = *V.shape[:1], self.n_features_in_
        return check_numbers(V, shape, V.dtype if V.dtype in FLOATS else float, "components_")

    def _centre(self) -> Vector:
        return np.zeros(self.n_features_in_)

    def _scales(self) -> Vector:
        return np.ones(len(self.components_))

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def _check_underflow(self, moments: Moments) -> None:
        check_underflow(self, moments.has_underflowed(), moments.scatter > 0)


def in_type(dtype: Any, *arrays: Array) -> list[Array]:
    """Return fitted attributes in the data's float type, if it can hold them."""
    limits = np.finfo(dtype)
    for array in arrays if dtype == np.float32 else ():
        if (size := np.abs(array).max(initial=0)) and not limits.tiny < size < float(limits.max):
            raise ValueError(
                "The variances of X do not fit in float32. Rescale it, or use float64."
            )
    return [array.astype(dtype, "C") for array in arrays]
