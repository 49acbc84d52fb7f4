"""KNeighborsRegressor: the neighbours' mean."""

from typing import Self

import numpy as np
from sklearn.base import RegressorMixin

from chalklearn._core.checks import check_numbers, check_table_and_target
from chalklearn._core.docstrings import with_sections
from chalklearn._core.fitting import fitting
from chalklearn._core.types import Array, Table
from chalklearn.neighbors._base import ATTRIBUTES
from chalklearn.neighbors._ties import warn_of_biased_ties
from chalklearn.neighbors._voting import PARAMETERS, VotingNeighbors


@with_sections(parameters=PARAMETERS, attributes=ATTRIBUTES)
class KNeighborsRegressor(RegressorMixin, VotingNeighbors):  # type: ignore[misc]
    """Predicts the weighted mean of the targets of a query's neighbours.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from chalklearn.neighbors import KNeighborsRegressor
    >>> model = KNeighborsRegressor(2, weights="distance").fit([[0], [4], [9]], [10, 50, 0])
    >>> model.predict([[1], [4]]).round(6).tolist()
    [20.0, 50.0]
    """

    def fit(self, X: Table, y: Table) -> Self:
        """Index the rows of X. y has a number for each, or a column for each output."""
        with fitting(self):
            X, y = check_table_and_target(self, X, y, reset=True)
            dtype = np.float32 if y.dtype == np.float32 else np.float64
            self._targets = check_numbers(y, y.shape, dtype, "y").copy()
            self._build(X)
            warn_of_biased_ties(self, self._targets.reshape(len(y), -1).T)
        return self

    def predict(self, X: Table | None) -> Array:
        """Return Σ w y / Σ w for each query. With X=None, for each training row from the others."""
        rows, weights = self._voters(X)
        outputs = self._targets.reshape(len(self._targets), -1).T
        means = np.column_stack([np.average(y[rows], axis=1, weights=weights) for y in outputs])
        return means.reshape(len(rows), *self._targets.shape[1:]).astype(self._targets.dtype)
