"""What every hidden Markov model does, whatever its states emit: the book's three problems.

1. The probability of a sequence: `score` and `predict_proba` use the forward and backward
   algorithms, in `_numerics/chains/forward.py` and `backward.py`.
2. Learning the parameters: `fit` uses the Baum-Welch algorithm, in `_baum_welch.py`.
3. The likeliest states: `decode` and `predict` use the Viterbi algorithm, in
   `_numerics/chains/viterbi.py`.
"""

import math
from abc import abstractmethod
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import check_random_state

from chalklearn._core.fitting import fitting
from chalklearn._core.parameters import COUNT, check_argument
from chalklearn._core.progress import progress
from chalklearn._core.types import Array, Indices, Seed, Vector
from chalklearn._numerics.chains.backward import marginals, posterior_decoding
from chalklearn._numerics.chains.forward import filtering, last_alpha, log_partition
from chalklearn._numerics.chains.long_sequences.windows import best_paths
from chalklearn._numerics.chains.machinery.batches import ImpossibleSequence, ScoredSequences
from chalklearn._numerics.chains.n_best import n_best
from chalklearn._numerics.em import EStep, changes_less_than
from chalklearn.hmm._baum_welch import baum_welch, e_step
from chalklearn.hmm._initialisation import LabelCounts, count_labels, initial_models
from chalklearn.hmm._input.layout import Layout
from chalklearn.hmm._input.symbols import named, number_states
from chalklearn.hmm._markov_chain import future_states, sample_path, stationary_distribution
from chalklearn.hmm._model import Learner, Model, TrainingData
from chalklearn.hmm._monitor import Monitor, ended_at_maximum, replace_history, report_to
from chalklearn.hmm._parameters import ALGORITHMS, HMMParameters


class BaseHMM(HMMParameters):
    """X is one sequence, several end to end with their `lengths`, or a list of sequences.

    A method that has a result for each step returns those results in the same arrangement as X.
    """

    _first_A_is_uniform: ClassVar[bool] = False  # in the first run of EM; otherwise it is random

    @abstractmethod
    def _read(self, X: Any, lengths: Any, *, reset: bool) -> tuple[Array, Layout]:
        """Return the observations, end to end and checked."""

    @abstractmethod
    def _count_observed(self, X: Array) -> int:
        """Return the number of steps that are not wholly missing."""

    @abstractmethod
    def _learner(self, X: Array, has_labels: bool) -> Learner:
        """Return what initialises and re-estimates B, for these observations."""

    def fit(self, X: Any, lengths: Any = None, *, states: Any = None) -> Self:
        """Estimate the parameters by the Baum-Welch algorithm.

        `states` is arranged like X, and labels some or all of the steps with their states. None,
        NaN and -1 mean that a state is unknown.
        """
        with fitting(self):
            self._check_params_and_init_params()
            observations, layout = self._read(X, lengths, reset=True)
            self._require_observations(observations)
            labels = self._name_states(None if states is None else layout.flatten(states, "states"))
            data = TrainingData.of(observations, layout.bounds, labels, self.n_jobs)
            learner = self._learner(observations, labels is not None)
            label_counts = count_labels(data, learner, len(self.states_))
            self._run_baum_welch(partial(e_step, data), learner, label_counts)
        return self

    def _run_baum_welch(self, e_step: EStep, learner: Learner, labels: LabelCounts | None) -> None:
        """Give `baum_welch` its initial models, priors and stopping rule, and store the result."""
        k, has_labels, monitor = len(self.states_), labels is not None, self.monitor_
        is_supervised = labels is not None and labels.n_unlabelled == 0
        # With every state given, the first iteration counts and the second scores the result.
        n_init, n_iter = (1, 2) if is_supervised else (self.n_init, self.n_iter)
        pi = self._pi() if self._starts_from("startprob_") else None
        A = self._A() if self._starts_from("transmat_") else None
        rng = check_random_state(self.random_state)
        initial = initial_models(n_init, k, learner, labels, pi, A, self._first_A_is_uniform, rng)
        pi_prior = self._pseudocounts("startprob_", (k,), has_labels)
        priors = pi_prior, self._pseudocounts("transmat_", (k, k), has_labels)

        def stop(history: list[float], model: Model) -> bool:
            if type(monitor) is Monitor:
                has_converged = changes_less_than(self.tol)(history, model)
            else:
                self._store(model)  # an assigned monitor may score the model as it learns
                has_converged = report_to(monitor, history)
            return len(history) == n_iter if is_supervised else has_converged

        with progress(self, n_init * n_iter) as report:
            run = baum_welch(initial, e_step, priors, learner, n_iter, stop, report)
        self._store(run.theta)
        self._warn_about_fit(learner)
        if type(monitor) is Monitor:
            converged = run.converged and (is_supervised or ended_at_maximum(run.history, self.tol))
            settings = self.n_iter, self.tol, self.verbose
            self.monitor_ = Monitor(run.history, converged, len(run.history), *settings)
        elif n_init > 1 or not n_iter:
            replace_history(monitor, run.history)

    def score(self, X: Any, lengths: Any = None) -> float:
        """Return ln P(X) by the forward algorithm, or minus infinity if X is impossible."""
        sequences, _ = self._scored(X, lengths)
        try:
            return float(sum(sequences.each_batch(log_partition)))
        except ImpossibleSequence:
            return -math.inf

    def score_samples(self, X: Any, lengths: Any = None) -> tuple[float, Any]:
        """Return `score` and `predict_proba`, by the forward and backward algorithms."""
        sequences, layout = self._scored(X, lengths)
        log_likelihood, gamma = sequences.run(marginals)
        return log_likelihood, layout.arrange(gamma)

    def predict_proba(self, X: Any, lengths: Any = None) -> Any:
        """Return γ: each state's probability at each step, given the whole of its sequence."""
        return self.score_samples(X, lengths)[1]

    def filter(self, X: Any, lengths: Any = None) -> Any:
        """Return each state's probability at each step t, given the observations up to t.

        This is the forward variable α_t, scaled to sum to one.
        """
        sequences, layout = self._scored(X, lengths)
        return layout.arrange(sequences.run(filtering)[1])

    def decode(
        self, X: Any, lengths: Any = None, algorithm: str | None = None
    ) -> tuple[float, Any]:
        """Return ln P(X, path), and the path.

        "viterbi" finds the likeliest path. "map" takes the likeliest state at each step, and its
        path may be one that the model rules out. The default is the estimator's `algorithm`.
        """
        if algorithm is not None:
            check_argument("decode", "algorithm", algorithm, ALGORITHMS, None)
        sequences, layout = self._scored(X, lengths)
        is_viterbi = (algorithm or self.algorithm) == "viterbi"
        score, states = best_paths(sequences) if is_viterbi else sequences.run(posterior_decoding)
        return score, layout.arrange(named(states, self._states()))

    def predict(self, X: Any, lengths: Any = None) -> Any:
        """Return the path that `decode` finds."""
        return self.decode(X, lengths)[1]

    def n_best(self, X: Any, n: int, lengths: Any = None) -> list[Any]:
        """Return the n likeliest paths as pairs (ln P(X, path), path), or as many as are possible.

        For a list of sequences, or with `lengths`, return such a list for each.
        """
        check_argument("n_best", "n", n, COUNT)
        (sequences, layout), names = self._scored(X, lengths), self._states()
        ranked = [
            [(score, layout.in_input_type(named(states, names))) for score, states in paths]
            for paths in sequences.each_sequence(partial(n_best, n=n))
        ]
        return list(layout.one_or_each(ranked, lengths))

    def forecast(self, X: Any, n_steps: int = 1, lengths: Any = None) -> Any:
        """Return the distributions of the state and the observation, at the steps that follow X.

        For a list of sequences, or with `lengths`, return a forecast for each.
        """
        check_argument("forecast", "n_steps", n_steps, COUNT)
        (sequences, layout), (pi, A, emissions) = self._scored(X, lengths), self._model()
        futures = [future_states(pi, A, p, n_steps) for p in sequences.each_sequence(last_alpha)]
        return layout.one_or_each(list(map(emissions.forecast, futures)), lengths)

    def sample(
        self, n_samples: int = 1, random_state: Seed = None, currstate: Any = None
    ) -> tuple[Array, Array]:
        """Draw a sequence, from `startprob_` or from the state `currstate`. Return X and states."""
        check_argument("sample", "n_samples", n_samples, COUNT)
        (pi, A, emissions), names = self._model(), self._states()
        if currstate is not None and currstate not in names:
            raise ValueError(f"currstate is {currstate!r}, which is not among {names[:10]}.")
        rng = check_random_state(self.random_state if random_state is None else random_state)
        if currstate is not None:
            pi = np.eye(len(names))[names.index(currstate)]
        states = sample_path(pi, A, n_samples, rng)
        return emissions.draw(states, rng), named(states, names)

    def aic(self, X: Any, lengths: Any = None) -> float:
        """Return -2 ln P(X) + 2 p, for p free parameters. Lower is better."""
        return -2 * self.score(X, lengths) + 2 * self._model().n_parameters()

    def bic(self, X: Any, lengths: Any = None) -> float:
        """Return -2 ln P(X) + p ln n, for n observations that are not missing. Lower is better."""
        deviance = -2 * self.score(X, lengths)
        n = self._count_observed(self._read(X, lengths, reset=False)[0])
        return deviance + self._model().n_parameters() * math.log(max(n, 1))

    def get_stationary_distribution(self) -> Vector:
        """Return the share of time that the chain spends in each state, in the long run."""
        self._require("transmat_")
        return stationary_distribution(self._A())

    def _scored(self, X: Any, lengths: Any) -> tuple[ScoredSequences, Layout]:
        """Return X's sequences with their scores ln π, ln A and ln b_j(o_t), and X's layout."""
        model, (observations, layout) = self._model(), self._read(X, lengths, reset=False)
        log_b_of = model.emissions.log_b_function(observations, self.n_jobs)
        return ScoredSequences(model.chain(), log_b_of, layout.bounds, self.n_jobs), layout

    def _name_states(self, given: Any) -> Indices | None:
        """Set `states_` from the labels that `fit` was given, and return them as numbers."""
        kept = self._states() if any(map(self._starts_from, self._parameters)) else None
        self.states_, labels = number_states(given, self.n_components, kept)
        return labels

    def _require_observations(self, X: Array) -> None:
        if not self._count_observed(X):
            raise ValueError("Every observation in X is missing, so there is nothing to fit.")

    def _warn_about_fit(self, learner: Any) -> None:
        """Warn of anything that spoils the fit which has just ended."""
