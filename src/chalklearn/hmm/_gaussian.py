"""GaussianHMM: a hidden Markov model of measurements.

It inherits `fit`, `score`, `decode` and `predict` from `_base.py`. This file handles the Gaussians'
parameters and priors, and `_emissions/gaussian_learner.py` has their M step.
"""

from typing import Any, ClassVar

import numpy as np

from chalklearn._core.checks import check_numbers
from chalklearn._core.docstrings import with_sections
from chalklearn._core.parameters import NOT_NEGATIVE, Default, keep_parameters
from chalklearn._core.types import Array, Matrix, Seed, Vector
from chalklearn._numerics.covariances import COVARIANCE_TYPES, CovarianceForm, Jitter, as_matrices
from chalklearn._numerics.gaussians import are_variances, whiteners_of
from chalklearn.hmm._docs import ATTRIBUTES, PARAMETERS
from chalklearn.hmm._emissions import gaussian_priors as defaults
from chalklearn.hmm._emissions.gaussian import GaussianEmissions
from chalklearn.hmm._emissions.gaussian_initialisation import subsample_of
from chalklearn.hmm._emissions.gaussian_learner import GaussianLearner, Priors
from chalklearn.hmm._parameters import CONSTRAINTS, PRIOR
from chalklearn.hmm._rows import RowHMM


@with_sections(parameters=PARAMETERS, attributes=ATTRIBUTES)
class GaussianHMM(RowHMM):
    """A chain of hidden states, each of which emits a row from its own Gaussian.

    X has a row for each step, of one sequence or of several with their `lengths`; or it is a list
    of such tables. NaN and None are missing, whether they fill a row or only part of one.

    Parameters
    ----------
    {parameters}
    covariance_type : {"diag", "full", "tied", "spherical"}, default="diag"
        Each state has its own variances, or its own matrix; all share a matrix; or each has one
        variance for all features.
    min_covar : float, default=0.001
        Added to the variances that `fit` starts from.
    means_prior, means_weight : float or array, default=0
        A prior on the means: as if each state had seen `means_weight` more rows at `means_prior`.
    covars_prior, covars_weight : float or array, default=0.01 and 1
        A prior on the covariances, which keeps a state from collapsing onto a point. The first is
        added to each state's sums of squares. The second is added to its count of rows, less 1 for
        variances and less n_features for a matrix. Left at their defaults, `covars_prior` and
        `min_covar` are scaled down for a feature whose own variance they would dominate. A value
        that you give is never scaled, even if it equals the default. It is in X's units, squared.
    params, init_params : str, default="stmc"
        What `fit` updates, and what it first initialises: s for `startprob_`, t for `transmat_`,
        m for `means_` and c for `covars_`.

    Attributes
    ----------
    {attributes}
    means_ : array of shape (n_states, n_features)
        Each state's mean.
    covars_ : array of shape (n_states, n_features, n_features)
        Each state's covariance. Assign it in that shape or in its type's own: (n_states,
        n_features) if "diag", (n_features, n_features) if "tied" and (n_states,) if "spherical".

    Examples
    --------
    >>> from chalklearn.hmm import GaussianHMM
    >>> X = [[1.1], [0.9], [1.0], [5.2], [4.8], [None], [5.0]]
    >>> model = GaussianHMM(2, random_state=0).fit(X)
    >>> model.means_[model.predict(X), 0].round(1).tolist()
    [1.0, 1.0, 1.0, 5.0, 5.0, 5.0, 5.0]

    References
    ----------
    Baum, Petrie, Soules and Weiss (1970). A maximization technique occurring in the statistical
    analysis of probabilistic functions of Markov chains. Annals of Mathematical Statistics 41(1),
    164-171.

    Viterbi (1967). Error bounds for convolutional codes and an asymptotically optimum decoding
    algorithm. IEEE Transactions on Information Theory 13(2), 260-269.

    Rabiner (1989). A tutorial on hidden Markov models and selected applications in speech
    recognition. Proceedings of the IEEE 77(2), 257-286.

    Li Hang. Statistical Learning Methods, Algorithms 10.2 (forward), 10.3 (backward),
    10.4 (Baum-Welch) and 10.5 (Viterbi), which emit symbols where these states emit measurements.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **CONSTRAINTS,
        "covariance_type": [COVARIANCE_TYPES],
        "min_covar": [NOT_NEGATIVE],
        **dict.fromkeys(["means_prior", "means_weight", "covars_prior", "covars_weight"], PRIOR),
    }
    _parameters = ("startprob_", "transmat_", "means_", "covars_")

    def __init__(
        self,
        n_components: int = 1,
        covariance_type: str = "diag",
        min_covar: float = defaults.MIN_COVAR,
        startprob_prior: Any = 1.0,
        transmat_prior: Any = 1.0,
        means_prior: Any = 0,
        means_weight: Any = 0,
        covars_prior: Any = defaults.COVARS_PRIOR,
        covars_weight: Any = 1,
        algorithm: str = "viterbi",
        random_state: Seed = None,
        n_iter: int = 10,
        tol: float = 0.01,
        verbose: bool = False,
        params: str = "stmc",
        init_params: str = "stmc",
        implementation: str = "log",
        *,
        n_init: int = 1,
        smoothing: float = 0.001,
        n_jobs: int | None = None,
    ) -> None:
        keep_parameters(self, locals())

    @property
    def covars_(self) -> Array:
        """A matrix for each state."""
        if "covars_" not in vars(self):
            raise AttributeError("This GaussianHMM has no covars_. Call fit, or assign them.")
        d = self.n_features if "means_" in vars(self) else np.shape(vars(self)["covars_"])[-1]
        return as_matrices(self._covariances(self._form(d)))

    @covars_.setter
    def covars_(self, covariances: Any) -> None:
        self.__dict__["covars_"] = np.array(covariances, np.float64)

    def _form(self, d: int) -> CovarianceForm:
        return CovarianceForm(self.covariance_type, len(self._states()), d)

    def _covariances(self, form: CovarianceForm) -> Array:
        """Return the assigned covariances, checked. Any shape will do if it fits their type."""
        given = vars(self)["covars_"]
        if form.kind == "diag" and given.shape == form.shape and are_variances(given):
            return np.asarray(given)  # the usual case, in a tenth of the time
        covariances = form.check(form.as_stored(given), "covars_")
        whiteners_of(covariances, "covars_ must be positive definite, and state {k}'s is not.")
        return covariances

    def _means(self, form: CovarianceForm) -> Matrix:
        return check_numbers(self.means_, (form.k, form.d), np.float64, "means_")

    def _emissions(self) -> GaussianEmissions:
        form = self._form(max(np.shape(self.means_)[1:], default=1) or 1)
        return GaussianEmissions(form, self._means(form), self._covariances(form))

    def _learner(self, X: Matrix, has_labels: bool) -> GaussianLearner:
        form, sample = self._form(X.shape[1]), subsample_of(X)
        form.require_room()
        factors = defaults.scale_factors(sample.spacing, form, len(sample.rows))
        is_default = isinstance(self.min_covar, Default)
        min_covar = self.min_covar * (factors if is_default else np.ones(form.d))
        means = self._means(form) if self._starts_from("means_") else None
        covars = self._covariances(form) if self._starts_from("covars_") else None
        priors = self._priors(form, factors)
        jitter = Jitter() if isinstance(self.covars_prior, Default) else None
        return GaussianLearner(form, sample, priors, min_covar, means, covars, self.params, jitter)

    def _priors(self, form: CovarianceForm, factors: Vector) -> Priors:
        kind, k, d = form
        if isinstance(self.covars_prior, Default):
            S_0 = form.from_diagonals(self.covars_prior * factors)
        else:
            shape = form.shape if form.is_full else (k, d)
            minimum = -np.inf if form.is_full and np.ndim(self.covars_prior) else 0
            S_0 = self._prior("covars_prior", shape, minimum, per_state=kind != "tied")
        width = 1 if form.is_full else d
        weight = self._prior("covars_weight", (k, width), per_state=True)
        N_0 = np.maximum(weight - (d if form.is_full else 1), 0)
        mu_0 = self._prior("means_prior", (k, d), -np.inf, per_state=True)
        kappa = self._prior("means_weight", (k, width), per_state=True)
        n_sharing = k if kind == "tied" else 1
        return Priors(mu_0, kappa, S_0 / n_sharing, N_0 / n_sharing)

    def _store_emissions(self, emissions: GaussianEmissions) -> None:
        emissions.gaussians()  # raises an error if the last M step collapsed a state
        self.means_ = np.array(emissions.means)
        self.covars_ = emissions.form.compact(emissions.covariances)

    def _warn_about_fit(self, learner: GaussianLearner) -> None:
        prior, (_, variances, spacing) = self.covars_prior, learner.subsample
        is_given = not isinstance(prior, Default) and np.array_equal(prior, defaults.COVARS_PRIOR)
        if is_given and "c" in self.params and self.covariance_type != "spherical":
            defaults.warn_if_swamped(self._covariances(learner.form), variances, spacing)
