"""PoissonHMM: a hidden Markov model of counts of events.

It inherits `fit`, `score`, `decode` and `predict` from `_base.py`. This file handles the rates and
their prior, and `_emissions/poisson.py` has their probabilities and their M step.
"""

from typing import Any, ClassVar

import numpy as np

from chalklearn._core.checks import check_numbers
from chalklearn._core.docstrings import with_sections
from chalklearn._core.parameters import keep_parameters
from chalklearn._core.types import Matrix, Seed
from chalklearn.hmm._docs import ATTRIBUTES, PARAMETERS
from chalklearn.hmm._emissions.count_initialisation import CountSample
from chalklearn.hmm._emissions.poisson import PoissonEmissions, PoissonLearner
from chalklearn.hmm._input.counts import as_counts
from chalklearn.hmm._input.layout import Layout
from chalklearn.hmm._parameters import CONSTRAINTS, PRIOR
from chalklearn.hmm._rows import RowHMM


@with_sections(parameters=PARAMETERS, attributes=ATTRIBUTES)
class PoissonHMM(RowHMM):
    """A chain of hidden states, each of which emits counts of events at its own rates.

    X has a row for each step, of one sequence or of several with their `lengths`; or it is a list
    of such tables. Each column is an independent count. NaN and None are missing.

    Parameters
    ----------
    {parameters}
    lambdas_prior, lambdas_weight : float or array, default=0
        The shape α and the rate β of a gamma prior. They pull a state's mean count m towards α / β:
        its rate is (α + T m) / (β + T), where T is the number of steps in all the states.
    params, init_params : str, default="stl"
        What `fit` updates, and what it first initialises: s for `startprob_`, t for `transmat_`
        and l for `lambdas_`.

    Attributes
    ----------
    {attributes}
    lambdas_ : array of shape (n_states, n_features)
        Each state's rate, which is its mean count, in each column.
    n_features : int
        The number of columns.

    Examples
    --------
    >>> from chalklearn.hmm import PoissonHMM
    >>> calls = [1, 0, 2, 1, 19, 22, None, 19]
    >>> model = PoissonHMM(2, random_state=0).fit(calls)
    >>> model.lambdas_[model.predict(calls), 0].round().tolist()
    [1.0, 1.0, 1.0, 1.0, 20.0, 20.0, 20.0, 20.0]

    References
    ----------
    Rabiner (1989). A tutorial on hidden Markov models and selected applications in speech
    recognition. Proceedings of the IEEE 77(2), 257-286.

    Loader (2000). Fast and accurate computation of binomial probabilities.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **CONSTRAINTS,
        **dict.fromkeys(["lambdas_prior", "lambdas_weight"], PRIOR),
    }
    _parameters = ("startprob_", "transmat_", "lambdas_")

    def __init__(
        self,
        n_components: int = 1,
        startprob_prior: Any = 1.0,
        transmat_prior: Any = 1.0,
        lambdas_prior: Any = 0.0,
        lambdas_weight: Any = 0.0,
        algorithm: str = "viterbi",
        random_state: Seed = None,
        n_iter: int = 10,
        tol: float = 0.01,
        verbose: bool = False,
        params: str = "stl",
        init_params: str = "stl",
        implementation: str = "log",
        *,
        n_init: int = 1,
        smoothing: float = 0.001,
        n_jobs: int | None = None,
    ) -> None:
        keep_parameters(self, locals())

    def _read(self, X: Any, lengths: Any, *, reset: bool) -> tuple[Matrix, Layout]:
        table, layout = super()._read(X, lengths, reset=reset)
        return as_counts(table), layout

    def _emissions(self, n_features: int | None = None) -> PoissonEmissions:
        shape = len(self._states()), n_features or self.n_features or 1
        rates = check_numbers(self.lambdas_, shape, np.float64, "lambdas_")
        if rates.min() < 0:
            raise ValueError(f"lambdas_ holds {rates.min():g}. Rates start at zero.")
        return PoissonEmissions(rates)

    def _learner(self, X: Matrix, has_labels: bool) -> PoissonLearner:
        shape = len(self.states_), X.shape[1]
        kept = self._emissions(X.shape[1]) if self._starts_from("lambdas_") else None
        alpha = self._prior("lambdas_prior", shape, per_state=True)
        beta = self._prior("lambdas_weight", shape, per_state=True)
        sample, smoothing = CountSample.of(X, np.sqrt), self.smoothing if has_labels else 0
        return PoissonLearner(sample, kept, alpha, beta, smoothing, "l" not in self.params)

    def _store_emissions(self, emissions: PoissonEmissions) -> None:
        self.lambdas_ = np.array(emissions.rates, order="C")
