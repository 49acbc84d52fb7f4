"""GaussianMixture: it inherits `fit` from `_base.py`, and `_em.py` has its steps."""

from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from chalklearn._core.checks import check_numbers
from chalklearn._core.docstrings import with_sections
from chalklearn._core.parameters import COUNT, NOT_NEGATIVE, check_argument, keep_parameters
from chalklearn._core.sklearn_private import StrOptions
from chalklearn._core.types import Array, Checked, Seed, Vector
from chalklearn._numerics.covariances import COVARIANCE_TYPES, CovarianceForm, Jitter, variances_of
from chalklearn._numerics.em import Steps
from chalklearn._numerics.gaussians import whiteners_of
from chalklearn._numerics.scatter import Scatter
from chalklearn._numerics.spacing import refuse_overflow, refuse_underflow
from chalklearn.mixture._base import ATTRIBUTES, CONSTRAINTS, PARAMETERS, BaseMixture, Initialise
from chalklearn.mixture._components import GaussianComponents
from chalklearn.mixture._em import Mixture, mixture_steps, update_gaussians
from chalklearn.mixture._gaussian_checks import REG_COVAR, sampled_spacing, warn_if_swamped
from chalklearn.mixture._gaussian_initialisation import GaussianInitialiser, weighted_scatter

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
        Start from k-means clusters, from its seeds, from random responsibilities, or from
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

    References
    ----------
    Dempster, Laird and Rubin (1977). Maximum likelihood from incomplete data via the EM algorithm.
    Journal of the Royal Statistical Society B 39(1), 1-38.

    Li Hang. Statistical Learning Methods, Algorithm 9.2.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **CONSTRAINTS,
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

    def _summarise(self, X: Checked, w: Vector) -> Scatter:
        """Return each feature's mean and sum of squares, as those of a single component."""
        return weighted_scatter(X, lambda rows: w[None, rows], 1, False, self.n_jobs)

    def _set_up_em(self, X: Checked, w: Vector, summary: Scatter) -> tuple[Steps, Initialise]:
        form = self._form(X.shape[1])
        form.require_room()
        refuse_overflow(summary.squares)
        mean, variances = summary.means[0], summary.squares[0] / summary.weights
        if variances.min() < _NEAR_UNDERFLOW:
            refuse_underflow(sampled_spacing(X, w).ranges)
        update = partial(update_gaussians, self.reg_covar, Jitter())
        steps = mixture_steps(X, w, update, self.n_jobs)
        overall = form.uncorrelated(np.where(variances > 0, variances, 1))
        fallback = GaussianComponents.of(form, np.tile(mean, (form.k, 1)), overall)
        initialiser = GaussianInitialiser(X, w, variances, self.n_jobs, steps, fallback)
        return steps, partial(self._initialise, initialiser)

    def _initialise(self, initialiser: GaussianInitialiser, rng: np.random.RandomState) -> Mixture:
        """Start from the parameters that were given, and work out only the rest."""
        mixture: Any = Mixture(np.empty(0), initialiser.fallback)
        if any(x is None for x in (self.weights_init, self.means_init, self.precisions_init)):
            mixture = initialiser.mixture(self.init_params, rng)
        form, covariances, (means, _) = mixture.components
        if self.means_init is not None:
            means = check_numbers(self.means_init, means.shape, np.float64, "means_init")
        if self.precisions_init is not None:
            error = "precisions_init must be positive definite, and component {k}'s is not."
            precisions = form.check(self.precisions_init, "precisions_init")
            covariances = _gram(whiteners_of(precisions, error))  # their inverses
        return Mixture(mixture.weights, GaussianComponents.of(form, means, covariances))

    def _warn_about_fit(self, X: Checked, w: Vector) -> None:
        covariances = self._form(X.shape[1]).expand(self.covariances_)
        if self.n_iter_:  # some initialisations give each component a single row
            warn_if_swamped(X, w, self.weights_ @ variances_of(covariances), self.reg_covar)

    def _form(self, d: int) -> CovarianceForm:
        return CovarianceForm(self.covariance_type, self.n_components, d)

    def _store(self, components: GaussianComponents) -> None:
        form, covariances, (self.means_, W) = components
        self.covariances_ = form.compact(covariances)
        self.precisions_ = form.compact(_gram(W))
        self.precisions_cholesky_ = form.compact(_transposed(W))

    def _components(self) -> GaussianComponents:
        check_is_fitted(self, "covariances_")
        check_argument("GaussianMixture", "covariance_type", self.covariance_type, COVARIANCE_TYPES)
        form = self._form(self._n_features())
        means = check_numbers(self.means_, (form.k, form.d), np.float64, "means_")
        covariances = form.check(self.covariances_, "covariances_")
        error = "covariances_ must be positive definite, and component {k}'s is not."
        return GaussianComponents.of(form, means, covariances, error)


def _transposed(W: Array) -> Array:
    return W if W.ndim == 2 else W.transpose(0, 2, 1)


def _gram(W: Array) -> Array:
    """Wᵀ W"""
    return W * W if W.ndim == 2 else _transposed(W) @ W
