"""Letting scikit-learn's RANSACRegressor take our LinearRegression with no `min_samples`.

It clones its estimator, and then demands that parameter unless `isinstance` takes the clone for its
own LinearRegression. So that one clone passes for it, until it is first fitted.
"""

from typing import Any, Self

from numpy.typing import ArrayLike
from sklearn import linear_model

from chalklearn._core.types import Table
from chalklearn.linear_model._least_squares import LinearRegression


class RansacClone(LinearRegression):
    def fit(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        plain: Any = self
        plain.__class__ = LinearRegression
        return self.fit(X, y, sample_weight)


linear_model.LinearRegression.register(RansacClone)  # a virtual subclass, which inherits nothing
