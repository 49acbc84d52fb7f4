"""MultinomialHMM: a hidden Markov model of how often each symbol comes up in some trials.

It inherits `fit`, `score`, `decode` and `predict` from `_base.py`. This file handles the trials and
the prior, and `_emissions/multinomial.py` has the probabilities and their M step.
"""

from typing import Any, ClassVar

import numpy as np

from chalklearn._core.alerts import warn
from chalklearn._core.docstrings import with_sections
from chalklearn._core.parameters import COUNT_OR_ZERO, check_argument, keep_parameters
from chalklearn._core.types import Matrix, Seed
from chalklearn._numerics.distributions import check_distributions
from chalklearn.hmm._docs import ATTRIBUTES, PARAMETERS
from chalklearn.hmm._emissions.count_initialisation import CountSample
from chalklearn.hmm._emissions.multinomial import (
    MultinomialEmissions,
    MultinomialLearner,
    root_shares,
)
from chalklearn.hmm._input.counts import (
    as_counts,
    as_trials,
    check_trials,
    common_total,
    refuse_partial_rows,
    trials_in,
)
from chalklearn.hmm._input.layout import Layout
from chalklearn.hmm._parameters import CONSTRAINTS, PRIOR
from chalklearn.hmm._rows import RowHMM


@with_sections(parameters=PARAMETERS, attributes=ATTRIBUTES)
class MultinomialHMM(RowHMM):
    """A chain of hidden states, each of which draws several symbols and emits their counts.

    X has a row for each step, of one sequence or of several with their `lengths`; or it is a list
    of such tables. It has a column for each symbol, and a row's total is its number of trials. A
    row of NaN or None is missing. For one symbol at each step, use `CategoricalHMM`.

    Parameters
    ----------
    {parameters}
    n_trials : int, array of int, or None
        The total of every training row, or of each, which `fit` checks. `sample` draws this many
        trials. The other methods take rows of any total.
    emissionprob_prior : float or array, default=1.0
        A Dirichlet prior on each row of `emissionprob_`.
    params, init_params : str, default="ste"
        What `fit` updates, and what it first initialises: s for `startprob_`, t for `transmat_`
        and e for `emissionprob_`.

    Attributes
    ----------
    {attributes}
    emissionprob_ : array of shape (n_states, n_features)
        The probability that one trial in the row's state gives the column's symbol.
    n_features : int
        The number of columns.
    n_trials_ : int or None
        The total of the training rows, if they share one. `sample` uses it if `n_trials` is None.

    Examples
    --------
    >>> from chalklearn.hmm import MultinomialHMM
    >>> heads_and_tails = [[5, 5], [4, 6], [6, 4], [19, 1], [8, 2], [9, 1]]
    >>> model = MultinomialHMM(2, random_state=0).fit(heads_and_tails)
    >>> model.emissionprob_[model.predict(heads_and_tails), 0].round(1).tolist()
    [0.5, 0.5, 0.5, 0.9, 0.9, 0.9]

    References
    ----------
    Rabiner (1989). A tutorial on hidden Markov models and selected applications in speech
    recognition. Proceedings of the IEEE 77(2), 257-286.

    Loader (2000). Fast and accurate computation of binomial probabilities.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **CONSTRAINTS,
        "n_trials": [COUNT_OR_ZERO, "array-like", None],
        "emissionprob_prior": PRIOR,
    }
    _parameters = ("startprob_", "transmat_", "emissionprob_")

    def __init__(
        self,
        n_components: int = 1,
        n_trials: Any = None,
        startprob_prior: Any = 1.0,
        transmat_prior: Any = 1.0,
        algorithm: str = "viterbi",
        random_state: Seed = None,
        n_iter: int = 10,
        tol: float = 0.01,
        verbose: bool = False,
        params: str = "ste",
        init_params: str = "ste",
        implementation: str = "log",
        *,
        emissionprob_prior: Any = 1.0,
        n_init: int = 1,
        smoothing: float = 0.001,
        n_jobs: int | None = None,
    ) -> None:
        keep_parameters(self, locals())

    def _read(self, X: Any, lengths: Any, *, reset: bool) -> tuple[Matrix, Layout]:
        table, layout = super()._read(X, lengths, reset=reset)
        refuse_partial_rows(counts := as_counts(table))
        if reset and self.n_trials is not None:
            check_trials(as_trials(self.n_trials), counts)
        return counts, layout

    def _B(self, n_features: int) -> Matrix:
        names = self._states()
        shape = len(names), n_features
        return check_distributions(self.emissionprob_, shape, "emissionprob_", names)

    def _emissions(self) -> MultinomialEmissions:
        given, fitted = self.n_trials, getattr(self, "n_trials_", None)
        check_argument("MultinomialHMM", "n_trials_", fitted, COUNT_OR_ZERO, None)
        n_trials = fitted if given is None else common_total(as_trials(given))
        return MultinomialEmissions(self._B(self.n_features), n_trials)

    def _learner(self, X: Matrix, has_labels: bool) -> MultinomialLearner:
        k, d = len(self.states_), X.shape[1]
        if d == 1:
            warn(
                "X has one column, so every trial gives the same symbol and the states cannot "
                "differ. If it holds symbols, use CategoricalHMM; if counts of events, PoissonHMM."
            )
        kept = self._B(d) if self._starts_from("emissionprob_") else None
        pseudocounts = self._pseudocounts("emissionprob_", (k, d), has_labels)
        sample, n_trials = CountSample.of(X, root_shares), common_total(trials_in(X))
        return MultinomialLearner(sample, k, n_trials, kept, pseudocounts)

    def _store_emissions(self, emissions: MultinomialEmissions) -> None:
        self.emissionprob_, self.n_trials_ = np.array(emissions.B, order="C"), emissions.n_trials
