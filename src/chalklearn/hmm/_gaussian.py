"""GaussianHMM: a hidden Markov model of measurements."""

from typing import Any, ClassVar

import numpy as np
from sklearn.utils.validation import validate_data

from chalklearn._core.checks import check_finite_table, check_numbers, with_plain_names
from chalklearn._core.docstrings import with_sections
from chalklearn._core.parameters import NOT_NEGATIVE, Default, keep_parameters
from chalklearn._core.types import Array, Matrix, Seed, Vector
from chalklearn._numerics.covariances import (
    COVARIANCE_TYPES,
    Covariances,
    RoundingGuard,
    as_matrices,
)
from chalklearn._numerics.gaussians import whiteners_of
from chalklearn.hmm._base import PRIOR, BaseHMM
from chalklearn.hmm._docs import ATTRIBUTES, PARAMETERS
from chalklearn.hmm._gaussian_emissions import GaussianEmissions
from chalklearn.hmm._gaussian_learner import GaussianLearner, Priors
from chalklearn.hmm._gaussian_priors import (
    COVARS_PRIOR,
    MIN_COVAR,
    shrinkage,
    warn_if_swamped,
)
from chalklearn.hmm._gaussian_start import sketch_of
from chalklearn.hmm._layout import Layout, split_measurements
from chalklearn.hmm._training import check_prior


@with_sections(parameters=PARAMETERS, attributes=ATTRIBUTES)
class GaussianHMM(BaseHMM):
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
        `min_covar` shrink for a feature so fine that they would swamp it. A value that is given,
        even the same one, is in X's units, squared.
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
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **BaseHMM._parameter_constraints,
        "covariance_type": [COVARIANCE_TYPES],
        "min_covar": [NOT_NEGATIVE],
        **dict.fromkeys(["means_prior", "means_weight", "covars_prior", "covars_weight"], PRIOR),
    }
    _letters: ClassVar = {"s": "startprob_", "t": "transmat_", "m": "means_", "c": "covars_"}

    def __init__(
        self,
        n_components: int = 1,
        covariance_type: str = "diag",
        min_covar: float = MIN_COVAR,
        startprob_prior: Any = 1.0,
        transmat_prior: Any = 1.0,
        means_prior: Any = 0,
        means_weight: Any = 0,
        covars_prior: Any = COVARS_PRIOR,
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
    def n_features(self) -> int:
        """The number of columns."""
        is_assigned = "n_features" in vars(self) and not self._has("m")
        return int(vars(self)["n_features"] if is_assigned else np.shape(self.means_)[-1])

    @n_features.setter
    def n_features(self, count: int) -> None:
        if self._has("m") and count != self.n_features:
            raise ValueError(f"n_features is {count}, and means_ has {self.n_features} columns.")
        self.__dict__["n_features"] = count

    @property
    def covars_(self) -> Array:
        """A matrix for each state."""
        if not self._has("c"):
            raise AttributeError("This GaussianHMM has no covars_. Call fit, or assign them.")
        d = self.n_features if self._has("m") else np.shape(vars(self)["covars_"])[-1]
        return as_matrices(self._covariances(self._form(d)))

    @covars_.setter
    def covars_(self, covariances: Any) -> None:
        self.__dict__["covars_"] = np.array(covariances, np.float64)

    def _form(self, d: int) -> Covariances:
        return Covariances(self.covariance_type, len(self._states()), d)

    def _covariances(self, form: Covariances) -> Array:
        """Check what was assigned, in any shape that says nothing more than the type allows."""
        given = vars(self)["covars_"]
        if given.shape != form.shape:
            given = form.recognise(given)
        covariances = form.check(given, "covars_")
        whiteners_of(covariances, "covars_ must be positive definite, and state {k}'s is not.")
        return covariances

    def _means(self, form: Covariances) -> Matrix:
        return check_numbers(self.means_, (form.k, form.d), np.float64, "means_")

    def _emissions(self, k: int) -> GaussianEmissions:
        form = self._form(max(np.shape(self.means_)[1:], default=1) or 1)
        return GaussianEmissions(form, self._means(form), self._covariances(form))

    def _read(self, X: Any, lengths: Any, *, reset: bool) -> tuple[Matrix, Layout]:
        table, layout = split_measurements(X, lengths)
        table = with_plain_names(table)
        table = validate_data(self, table, reset=reset, dtype=np.float64, ensure_all_finite=False)
        check_finite_table(table, allow_nan=True)
        if not reset and table.shape[1] != self.n_features:
            raise ValueError(f"X has {table.shape[1]} features, and means_ has {self.n_features}.")
        return table, layout

    def _learner(self, X: Matrix, has_labels: bool) -> GaussianLearner:
        form, sketch = self._form(X.shape[1]), sketch_of(X)
        form.require_room()
        factors = shrinkage(sketch.spacing, form, len(sketch.rows))
        padding = self.min_covar * factors ** isinstance(self.min_covar, Default)
        means = self._means(form) if self._keeps("m") else None
        covariances = self._covariances(form) if self._keeps("c") else None
        priors = self._priors(form, factors)
        guard = RoundingGuard() if isinstance(self.covars_prior, Default) else None
        return GaussianLearner(
            X, form, sketch, priors, padding, means, covariances, self.params, self.n_jobs, guard
        )

    def _priors(self, form: Covariances, factors: Vector) -> Priors:
        kind, k, d = form
        if isinstance(self.covars_prior, Default):
            squares = form.from_diagonals(self.covars_prior * factors)
        else:
            shape = form.shape if form.is_full else (k, d)
            least = -np.inf if form.is_full and np.ndim(self.covars_prior) else 0
            squares = check_prior(self, "covars_prior", shape, least, per_state=kind != "tied")
        width = 1 if form.is_full else d
        weight = check_prior(self, "covars_weight", (k, width), per_state=True)
        rows = np.maximum(weight - (d if form.is_full else 1), 0)
        n_sharing = k if kind == "tied" else 1
        return Priors(
            check_prior(self, "means_prior", (k, d), -np.inf, per_state=True),
            check_prior(self, "means_weight", (k, width), per_state=True),
            squares / n_sharing,
            rows / n_sharing,
        )

    def _store(self, emissions: GaussianEmissions) -> None:
        emissions.marginal(None)  # a last M step may have collapsed a state
        self.means_ = np.array(emissions.means)
        self.covars_ = emissions.form.compact(emissions.covariances)

    def _review(self, learner: GaussianLearner) -> None:
        prior, sketch = self.covars_prior, learner.sketch
        is_given = not isinstance(prior, Default) and np.array_equal(prior, COVARS_PRIOR)
        if is_given and "c" in self.params and self.covariance_type != "spherical":
            warn_if_swamped(self._covariances(learner.form), sketch.variances, sketch.spacing)

    def _count_observed(self, X: Matrix) -> int:
        return int(np.count_nonzero(~np.isnan(X).all(axis=1))) if np.isnan(X.min()) else len(X)

    def _guess_transitions(self, k: int, is_first: bool, rng: np.random.RandomState) -> Matrix:
        """The first guess leaves it to the means to tell the states apart."""
        return np.full((k, k), 1 / k) if is_first else super()._guess_transitions(k, is_first, rng)
