"""GaussianMixture."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from chalklearn._core.checks import check_numbers
from chalklearn._core.docstrings import with_sections
from chalklearn._core.parameters import COUNT, NOT_NEGATIVE, check_argument, keep_parameters
from chalklearn._core.sklearn_private import StrOptions
from chalklearn._core.types import Array, Checked, Seed, Vector
from chalklearn._numerics.covariances import (
    COVARIANCE_TYPES,
    Covariances,
    RoundingGuard,
    variances_of,
)
from chalklearn._numerics.gaussians import whiteners_of
from chalklearn._numerics.scatter import Scatter
from chalklearn._numerics.spacing import refuse_overflow, refuse_underflow
from chalklearn.mixture._base import ATTRIBUTES, PARAMETERS, BaseMixture, Guess
from chalklearn.mixture._expectation import Mixture, MixtureSteps
from chalklearn.mixture._gaussian_checks import REG_COVAR, sampled_spacing, warn_if_swamped
from chalklearn.mixture._gaussian_components import GaussianComponents, Ridge, new_components
from chalklearn.mixture._gaussian_start import Starter, column_scatter

_NEAR_UNDERFLOW = 1e-280


@with_sections(parameters=PARAMETERS, attributes=ATTRIBUTES)
class GaussianMixture(BaseMixture):
    """Each row comes from one of several Gaussians: p(x) = Σ_k π_k N(x | μ_k, Σ_k).

    Parameters
    ----------
    {parameters}
    covariance_type : {"full", "tied", "diag", "spherical"}, default="full"
        Each component has its own matrix; all share one; each has its own variances; or each has
        one variance for all features.
    reg_covar : float, default=1e-6
        Added to every variance, so that no component collapses onto a point. It is in X's units,
        squared, and `fit` warns if it swamps a feature.
    init_params : {"kmeans", "k-means++", "random", "random_from_data"}, default="kmeans"
        Start from k-means clusters, from its seeds, from random shares of every row, or from
        random rows.
    precisions_init : array or None
        The inverse covariances to start from, in the shape of `covariances_`.
    verbose_interval : int, default=10
        Accepted; progress shows every iteration.

    Attributes
    ----------
    means_ : array of shape (n_components, n_features)
        Each component's mean.
    covariances_ : array
        Of shape (k, d, d) if "full", (d, d) if "tied", (k, d) if "diag" and (k,) if "spherical".
    precisions_, precisions_cholesky_ : array
        Their inverses, and the triangular U with U Uᵀ equal to each. Predictions use neither.
    {attributes}

    Examples
    --------
    >>> from chalklearn.mixture import GaussianMixture
    >>> model = GaussianMixture(2, random_state=0).fit([[1], [2], [3], [10], [12]])
    >>> model.weights_.round(1).tolist(), model.means_.round(1).tolist()
    ([0.6, 0.4], [[2.0], [11.0]])
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **BaseMixture._parameter_constraints,
        "covariance_type": [COVARIANCE_TYPES],
        "reg_covar": [NOT_NEGATIVE],
        "init_params": [StrOptions({"kmeans", "k-means++", "random", "random_from_data"})],
        "precisions_init": ["array-like", None],
        "verbose_interval": [COUNT],
    }

    def __init__(
        self,
        n_components: int = 1,
        *,
        covariance_type: str = "full",
        tol: float = 1e-3,
        reg_covar: float = REG_COVAR,
        max_iter: int = 100,
        n_init: int = 1,
        init_params: str = "kmeans",
        weights_init: ArrayLike | None = None,
        means_init: ArrayLike | None = None,
        precisions_init: ArrayLike | None = None,
        random_state: Seed = None,
        warm_start: bool = False,
        verbose: int = 0,
        verbose_interval: int = 10,
        n_jobs: int | None = None,
    ) -> None:
        keep_parameters(self, locals())

    def _survey(self, X: Checked, w: Vector) -> Scatter:
        return column_scatter(X, w, self.n_jobs)

    def _plan(self, X: Checked, w: Vector, survey: Scatter) -> tuple[MixtureSteps, Guess]:
        form = self._form(X.shape[1])
        form.require_room()
        refuse_overflow(survey.squares)
        mean, variances = survey.means[0], survey.squares[0] / survey.weights
        if variances.min() < _NEAR_UNDERFLOW:
            refuse_underflow(sampled_spacing(X, w).ranges)
        units = np.where(variances > 0, variances, 1)
        steps = MixtureSteps(X, w, Ridge(self.reg_covar, RoundingGuard()).refit, self.n_jobs)
        broad = new_components(form, np.tile(mean, (form.k, 1)), form.uncorrelated(units))
        starter = Starter(steps, form, variances, broad)
        return steps, lambda rng: self._guess(starter, rng)

    def _guess(self, starter: Starter, rng: np.random.RandomState) -> Mixture:
        """Start from what was given, and work out only the rest."""
        form, given = starter.form, (self.weights_init, self.means_init, self.precisions_init)
        mixture: Any = Mixture(np.empty(0), starter.fallback)
        if any(part is None for part in given):
            mixture = starter.guess(self.init_params, rng)
        means, covariances = mixture.components.gaussians.means, mixture.components.covariances
        if self.means_init is not None:
            means = check_numbers(self.means_init, means.shape, np.float64, "means_init")
        if self.precisions_init is not None:
            complaint = "precisions_init must be positive definite, and component {k}'s is not."
            precisions = form.check(self.precisions_init, "precisions_init")
            covariances = _squared(whiteners_of(precisions, complaint))
        return Mixture(mixture.weights, new_components(form, means, covariances))

    def _review(self, X: Checked, w: Vector) -> None:
        covariances = self._form(X.shape[1]).expand(self.covariances_)
        if self.n_iter_:  # some starts give each component a single row
            warn_if_swamped(X, w, self.weights_ @ variances_of(covariances), self.reg_covar)

    def _form(self, d: int) -> Covariances:
        return Covariances(self.covariance_type, self.n_components, d)

    def _store(self, components: GaussianComponents) -> None:
        form, covariances, (self.means_, W) = components
        self.covariances_ = form.compact(covariances)
        self.precisions_ = form.compact(_squared(W))
        self.precisions_cholesky_ = form.compact(_transposed(W))

    def _components(self) -> GaussianComponents:
        check_is_fitted(self, "covariances_")
        check_argument("GaussianMixture", "covariance_type", self.covariance_type, COVARIANCE_TYPES)
        form = self._form(self._n_features())
        means = check_numbers(self.means_, (form.k, form.d), np.float64, "means_")
        covariances = form.check(self.covariances_, "covariances_")
        complaint = "covariances_ must be positive definite, and component {k}'s is not."
        return new_components(form, means, covariances, complaint)


def _transposed(W: Array) -> Array:
    return W if W.ndim == 2 else W.transpose(0, 2, 1)


def _squared(W: Array) -> Array:
    """Wᵀ W"""
    return W * W if W.ndim == 2 else _transposed(W) @ W
