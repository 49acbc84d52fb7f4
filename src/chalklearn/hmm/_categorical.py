"""CategoricalHMM: a hidden Markov model of symbols.

It inherits `fit`, `score`, `decode` and `predict` from `_base.py`. This file only handles symbols.
"""

from typing import Any, ClassVar, Self

import numpy as np

from chalklearn._core.checks import check_numbers
from chalklearn._core.docstrings import with_sections
from chalklearn._core.memory import require_memory
from chalklearn._core.parameters import COUNT, keep_parameters
from chalklearn._core.types import Array, Indices, Seed
from chalklearn._numerics.distributions import check_distributions
from chalklearn.hmm._base import BaseHMM
from chalklearn.hmm._docs import ATTRIBUTES, PARAMETERS
from chalklearn.hmm._emissions.categorical import SymbolEmissions, SymbolLearner, symbol_totals
from chalklearn.hmm._input.layout import Layout, split_symbols
from chalklearn.hmm._input.symbols import MISSING, are_codes, names_in, symbol_codes
from chalklearn.hmm._input.tables import read_tables
from chalklearn.hmm._parameters import CONSTRAINTS, PRIOR


@with_sections(parameters=PARAMETERS, attributes=ATTRIBUTES)
class CategoricalHMM(BaseHMM):
    """A chain of hidden states, each of which emits one symbol.

    Symbols are whole numbers from 0 up, or any other hashable values. None, NaN and -1 are missing.
    X is one sequence, several end to end with their `lengths`, or a list of sequences.

    Parameters
    ----------
    {parameters}
    emissionprob_prior : float or array, default=1.0
        A Dirichlet prior on each row of `emissionprob_`.
    n_features : int or None
        The number of symbols, if they are numbers. None means one more than the highest in X.
    params, init_params : str, default="ste"
        What `fit` updates, and what it first initialises: s for `startprob_`, t for `transmat_`
        and e for `emissionprob_`.

    Attributes
    ----------
    {attributes}
    emissionprob_ : array of shape (n_states, n_symbols)
        The probability that the row's state emits the column's symbol.
    symbols_ : list or None
        The name of each symbol, or None if they are numbers.
    unseenprob_ : array of shape (n_states,)
        The probability that each state emits a name that is not in `symbols_`. `fit` estimates it
        from the symbols that it saw once. If it is not set, an unseen name is impossible.

    Examples
    --------
    >>> from chalklearn.hmm import CategoricalHMM
    >>> words = [["the", "dog", "barks"], ["the", "cat", "sleeps"]]
    >>> tagger = CategoricalHMM().fit(words, states=[["DET", "NOUN", "VERB"]] * 2)
    >>> tagger.predict([["the", "aardvark", "sleeps"]])
    [['DET', 'NOUN', 'VERB']]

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
    10.4 (Baum-Welch) and 10.5 (Viterbi).
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **CONSTRAINTS,
        "emissionprob_prior": PRIOR,
        "n_features": [COUNT, None],
    }
    _parameters = ("startprob_", "transmat_", "emissionprob_")

    def __init__(
        self,
        n_components: int = 1,
        startprob_prior: Any = 1.0,
        transmat_prior: Any = 1.0,
        *,
        emissionprob_prior: Any = 1.0,
        n_features: int | None = None,
        algorithm: str = "viterbi",
        random_state: Seed = None,
        n_iter: int = 10,
        tol: float = 0.01,
        verbose: bool = False,
        params: str = "ste",
        init_params: str = "ste",
        implementation: str = "log",
        n_init: int = 1,
        smoothing: float = 0.001,
        n_jobs: int | None = None,
    ) -> None:
        keep_parameters(self, locals())

    @classmethod
    def from_probabilities(cls, start: Any, transition: Any, emission: Any) -> Self:
        """Return a model that is ready to decode, and from which `fit` would start.

        Each argument is an array, or a dict by state. A row of `transition` is a dict by the next
        state and one of `emission` a dict by symbol, in which what is left out has probability 0.
        """
        states, symbols, *tables = read_tables(start, transition, emission)
        model = cls(len(states), init_params="")
        model.states_, model.symbols_ = states, symbols
        model.startprob_, model.transmat_, model.emissionprob_ = tables
        return model

    def _read(self, X: Any, lengths: Any, *, reset: bool) -> tuple[Indices, Layout]:
        is_new = reset and not self._starts_from("emissionprob_")
        items, layout = split_symbols(X, lengths, () if is_new else self._symbols() or ())
        if is_new:
            self.symbols_ = None if are_codes(items) else names_in(items, "X")
        codes = symbol_codes(items, symbols := self._symbols())
        if symbols is not None:
            return codes, layout
        limit = self.n_features if is_new else self._n_symbols()
        if limit is not None and codes.max() >= limit:
            raise ValueError(
                f"X holds the code {codes.max()}, and the model has {limit} symbols. "
                "Fit with a higher n_features, or mark it as missing with -1."
            )
        return codes, layout

    def _symbols(self) -> list[Any] | None:
        symbols = getattr(self, "symbols_", None)
        return None if symbols is None else list(symbols)

    def _n_symbols(self) -> int:
        width = np.shape(self.emissionprob_)[-1:] or (1,)
        return len(self._symbols() or ()) or self.n_features or width[0]

    def _emissions(self) -> SymbolEmissions:
        k, n = len(states := self._states()), self._n_symbols()
        B = check_distributions(self.emissionprob_, (k, n), "emissionprob_", states)
        unseen = getattr(self, "unseenprob_", np.zeros(k))
        unseen = check_numbers(unseen, (k,), np.float64, "unseenprob_")
        if not all(0 <= p <= 1 for p in unseen.tolist()):
            raise ValueError("unseenprob_ must lie between 0 and 1.")
        return SymbolEmissions(B, unseen, self._symbols())

    def _learner(self, X: Indices, has_labels: bool) -> SymbolLearner:
        k, names = len(self.states_), self._symbols()
        kept = self._emissions() if self._starts_from("emissionprob_") else None
        n = kept.B.shape[1] if kept else len(names or ()) or self.n_features or int(X.max()) + 1
        if self.n_features not in (None, n):
            raise ValueError(f"n_features={self.n_features}, and X names {n} symbols. Omit it.")
        what = f"A table of {k:,} states by {n:,} symbols"
        require_memory(8 * 8 * k * n, what, "Number the symbols from 0, or give them as strings.")
        pseudocounts = self._pseudocounts("emissionprob_", (k, n), has_labels)
        return SymbolLearner(symbol_totals(X, n), (k, n), names, kept, pseudocounts)

    def _store_emissions(self, emissions: SymbolEmissions) -> None:
        self.emissionprob_ = np.array(emissions.B, order="C")
        self.unseenprob_, self.symbols_ = emissions.unseen, emissions.names

    def _count_observed(self, X: Array) -> int:
        return int(np.count_nonzero(X != MISSING))
