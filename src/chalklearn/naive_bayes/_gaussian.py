"""GaussianNB: within a class, each column is an independent normal."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from chalklearn._core import parameters as allowed
from chalklearn._core.checks import check_table
from chalklearn._core.docstrings import with_sections
from chalklearn._core.parameters import keep_parameters
from chalklearn._core.types import Checked, Matrix, Table, Vector
from chalklearn._numerics.distributions import log
from chalklearn._numerics.moments import Moments
from chalklearn.naive_bayes._base import Labelled, NaiveBayes, class_prior
from chalklearn.naive_bayes._normals import (
    class_moments,
    estimate_normals,
    normal_log_likelihood,
    without_constants,
)
from chalklearn.naive_bayes._smoothing import gaussian_smoothing, smoothing_of


@with_sections()
class GaussianNB(NaiveBayes):
    """Naive Bayes for measurements: P(x_j | c) = N(x_j; μ_cj, σ²_cj).

    Parameters
    ----------
    priors : array of shape (n_classes,), optional
        The classes' prior. By default it is their share of the rows.
    var_smoothing : float, default 1e-9
        The share of the largest column's variance that is added to every variance. At 1e-9, a
        column in far smaller units gets less, if it tells the classes apart.
    {n_jobs}

    Attributes
    ----------
    classes_, class_count_, class_prior_ : arrays of shape (n_classes,)
    theta_, var_ : arrays of shape (n_classes, n_features)
        μ and σ². A column that was constant in training changes no probability.
    epsilon_ : array of shape (n_features,)
        What smoothing added to each column's variances.

    Examples
    --------
    >>> from chalklearn.naive_bayes import GaussianNB
    >>> model = GaussianNB().fit([[0], [2], [4], [6]], ["low", "low", "high", "high"])
    >>> model.predict_proba([[2.5]]).round(3).tolist()
    [[0.119, 0.881]]
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "priors": ["array-like", None],
        "var_smoothing": [allowed.NOT_NEGATIVE],
        "n_jobs": allowed.N_JOBS,
    }

    def __init__(
        self,
        *,
        priors: ArrayLike | None = None,
        var_smoothing: float = 1e-9,
        n_jobs: int | None = None,
    ) -> None:
        keep_parameters(self, locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _read(self, X: Table, reset: bool) -> tuple[Checked, int]:
        X = check_table(self, X, reset=reset)
        return X, X.shape[0]

    def _summarise(self, X: Checked, rows: Labelled) -> Moments:
        return class_moments(X, rows, self.n_jobs, skip_nan=False)

    def _estimate(self, moments: Moments) -> None:
        self.class_prior_ = class_prior(self.priors, self.class_count_, "priors")
        if not np.isclose(self.class_prior_.sum(), 1):
            raise ValueError(f"priors must sum to 1, and sum to {self.class_prior_.sum()}.")
        self._statistics = moments
        names = getattr(self, "feature_names_in_", range(self.n_features_in_))
        smoothing = smoothing_of(self, gaussian_smoothing)
        estimates = estimate_normals(moments, smoothing, self.var_smoothing, names)
        self.theta_, self.var_, self.epsilon_ = estimates

    def _log_prior(self) -> Vector:
        if np.min(self.class_prior_) < 0:
            raise ValueError("class_prior_ has a negative entry. Fit again.")
        return log(self.class_prior_)

    def _log_likelihood(self, X: Checked) -> Matrix:
        return normal_log_likelihood(X, self.theta_, self.var_, self.n_jobs)

    def _relative_log_likelihood(self, X: Checked) -> Matrix:
        variances = without_constants(self.theta_, self.var_)
        return normal_log_likelihood(X, self.theta_, variances, self.n_jobs)
