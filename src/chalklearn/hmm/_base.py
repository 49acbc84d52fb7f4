"""What every hidden Markov model does, whatever its states emit."""

import math
from abc import ABC, abstractmethod
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state

from chalklearn._core.alerts import warn
from chalklearn._core.fitting import fitting
from chalklearn._core.parameters import (
    COUNT,
    COUNT_OR_ZERO,
    N_JOBS,
    NOT_NEGATIVE,
    check_argument,
    check_parameters,
)
from chalklearn._core.sklearn_private import Interval, StrOptions
from chalklearn._core.snapshots import SnapshotMixin
from chalklearn._core.types import Array, Matrix, Seed, Vector
from chalklearn._numerics.distributions import check_distributions
from chalklearn._numerics.inference import Problem
from chalklearn.hmm._baum_welch import Emissions, Learner, Model, count_labelled
from chalklearn.hmm._layout import Layout
from chalklearn.hmm._markov import Markov, stationary_distribution
from chalklearn.hmm._monitoring import check_monitor
from chalklearn.hmm._symbols import named
from chalklearn.hmm._training import Monitor, baum_welch, number_states, train

PRIOR = [Real, "array-like"]
_ALGORITHMS = StrOptions({"viterbi", "map"})


class BaseHMM(SnapshotMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """X is one sequence, several end to end with their `lengths`, or a list of sequences.

    A result for each step is laid out as X was.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "n_components": [COUNT],
        "startprob_prior": PRIOR,
        "transmat_prior": PRIOR,
        "algorithm": [_ALGORITHMS],
        "random_state": ["random_state"],
        "n_iter": [COUNT_OR_ZERO],
        "tol": [Interval(Real, -math.inf, math.inf, closed="both")],
        "verbose": ["verbose"],
        "params": [str],
        "init_params": [str],
        "implementation": [StrOptions({"log", "scaling"})],
        "n_init": [COUNT],
        "smoothing": [NOT_NEGATIVE],
        "n_jobs": N_JOBS,
    }
    _letters: ClassVar[dict[str, str]]  # the attribute that each letter of `params` stands for

    @abstractmethod
    def _read(self, X: Any, lengths: Any, *, reset: bool) -> tuple[Array, Layout]:
        """Return the observations, end to end and checked."""

    @abstractmethod
    def _emissions(self, k: int) -> Emissions:
        """Return the fitted or assigned emissions, checked."""

    @abstractmethod
    def _learner(self, X: Array, has_labels: bool) -> Learner: ...

    @abstractmethod
    def _store(self, emissions: Any) -> None: ...

    @abstractmethod
    def _count_observed(self, X: Array) -> int: ...

    @property
    def monitor_(self) -> Any:
        """The monitor that was assigned, or else a record of the last fit, if any."""
        return vars(self).get(
            "monitor_", Monitor([], False, 0, self.n_iter, self.tol, self.verbose)
        )

    @monitor_.setter
    def monitor_(self, monitor: Any) -> None:
        if type(monitor) is not Monitor:
            check_monitor(monitor)
        elif (monitor.tol, monitor.n_iter) != (self.tol, self.n_iter):
            warn("This monitor_ only records a fit. To change the next, set tol and n_iter.")
        self.__dict__["monitor_"] = monitor

    def fit(self, X: Any, lengths: Any = None, *, states: Any = None) -> Self:
        """Estimate the parameters by Baum-Welch.

        `states`, laid out as X is, gives the state at some steps or at all. None, NaN and -1 mean
        that it is unknown.
        """
        with fitting(self):
            self._check_letters()
            observations, layout = self._read(X, lengths, reset=True)
            self._require_observations(observations)
            given = None if states is None else layout.flatten(states, "states")
            self.states_, labels = number_states(given, self.n_components, self._kept_states())
            learner = self._learner(observations, labels is not None)
            steps = baum_welch(self, learner, layout.bounds, labels)
            train(self, steps, learner, count_labelled(steps, len(self.states_)))
        return self

    def score(self, X: Any, lengths: Any = None) -> float:
        """Return ln P(X), summed over every path of states; minus infinity if X is impossible."""
        return self._problem(X, lengths)[0].log_total()

    def score_samples(self, X: Any, lengths: Any = None) -> tuple[float, Any]:
        """Return `score` and `predict_proba`."""
        problem, layout = self._problem(X, lengths)
        log_likelihood, posteriors = problem.marginals()
        return log_likelihood, layout.arrange(posteriors)

    def predict_proba(self, X: Any, lengths: Any = None) -> Any:
        """Return each state's probability at each step, given the whole of its sequence."""
        return self.score_samples(X, lengths)[1]

    def filter(self, X: Any, lengths: Any = None) -> Any:
        """Return each state's probability at each step, given that step and those before it."""
        problem, layout = self._problem(X, lengths)
        return layout.arrange(problem.filtered())

    def decode(
        self, X: Any, lengths: Any = None, algorithm: str | None = None
    ) -> tuple[float, Any]:
        """Return ln P(X, path), and the path.

        "viterbi" finds the likeliest path. "map" takes the likeliest state at each step, and its
        path may be one that the model rules out. The default is the estimator's `algorithm`.
        """
        check_argument("decode", "algorithm", algorithm, _ALGORITHMS, None)
        problem, layout = self._problem(X, lengths)
        is_viterbi = (algorithm or self.algorithm) == "viterbi"
        score, states = problem.best_path() if is_viterbi else problem.likeliest_states()
        return score, layout.arrange(named(states, self._states()))

    def predict(self, X: Any, lengths: Any = None) -> Any:
        """Return the path that `decode` finds."""
        return self.decode(X, lengths)[1]

    def n_best(self, X: Any, n: int, lengths: Any = None) -> list[Any]:
        """Return the n likeliest paths as pairs (ln P(X, path), path), or as many as are possible.

        For a list of sequences, or with `lengths`, return such a list for each.
        """
        check_argument("n_best", "n", n, COUNT)
        (problem, layout), names = self._problem(X, lengths), self._states()
        ranked = [
            [(score, layout.part(named(states, names))) for score, states in paths]
            for paths in problem.best_paths(n)
        ]
        return list(layout.one_or_each(ranked, lengths))

    def forecast(self, X: Any, n_steps: int = 1, lengths: Any = None) -> Any:
        """Return the distributions of the state and the observation, at the steps that follow X.

        For a list of sequences, or with `lengths`, return a forecast for each.
        """
        check_argument("forecast", "n_steps", n_steps, COUNT)
        (problem, layout), (markov, emissions) = self._problem(X, lengths), self._model()
        futures = [markov.ahead(now, n_steps) for now in problem.last_filtered()]
        return layout.one_or_each(list(map(emissions.forecast, futures)), lengths)

    def sample(
        self, n_samples: int = 1, random_state: Seed = None, currstate: Any = None
    ) -> tuple[Array, Array]:
        """Draw a sequence, from `startprob_` or from the state `currstate`. Return X and states."""
        check_argument("sample", "n_samples", n_samples, COUNT)
        (markov, emissions), names = self._model(), self._states()
        if currstate is not None and currstate not in names:
            raise ValueError(f"currstate is {currstate!r}, which is not among {names[:10]}.")
        rng = check_random_state(self.random_state if random_state is None else random_state)
        states = markov.walk(n_samples, None if currstate is None else names.index(currstate), rng)
        return emissions.draw(states, rng), named(states, names)

    def aic(self, X: Any, lengths: Any = None) -> float:
        """Return -2 ln P(X) + 2 p, for p free parameters. Lower is better."""
        return -2 * self.score(X, lengths) + 2 * self._model().n_parameters

    def bic(self, X: Any, lengths: Any = None) -> float:
        """Return -2 ln P(X) + p ln n, for n observations that are not missing. Lower is better."""
        deviance = -2 * self.score(X, lengths)
        n = self._count_observed(self._read(X, lengths, reset=False)[0])
        return deviance + self._model().n_parameters * math.log(max(n, 1))

    def get_stationary_distribution(self) -> Vector:
        """Return the share of time that the chain spends in each state, in the long run."""
        self._require("t")
        return stationary_distribution(self._transitions())

    def _problem(self, X: Any, lengths: Any) -> tuple[Problem, Layout]:
        markov, emissions = self._model()
        observations, layout = self._read(X, lengths, reset=False)
        scores = emissions.scorer(observations, self.n_jobs)
        return Problem(markov.chain(), scores, layout.bounds, self.n_jobs), layout

    def _model(self) -> Model:
        self._require("".join(self._letters))
        transitions = self._transitions()
        start = check_distributions(self.startprob_, (len(transitions),), "startprob_")
        return Model(Markov(start, transitions), self._emissions(len(start)))

    def _transitions(self) -> Matrix:
        names = self._states()
        return check_distributions(self.transmat_, (len(names), len(names)), "transmat_", names)

    def _require(self, letters: str) -> None:
        check_parameters(self)
        if absent := [self._letters[letter] for letter in letters if not self._has(letter)]:
            raise NotFittedError(
                f"This {type(self).__name__} has no {', '.join(absent)}. Call fit, or assign them."
            )

    def _states(self) -> list[Any]:
        names = list(getattr(self, "states_", range(self.n_components)))
        if self.n_components not in (1, len(names)):
            raise ValueError(f"n_components={self.n_components}, and states_ has {len(names)}.")
        return names

    def _kept_states(self) -> list[Any] | None:
        return self._states() if any(map(self._keeps, self._letters)) else None

    def _has(self, letter: str) -> bool:
        return self._letters[letter] in vars(self)

    def _keeps(self, letter: str) -> bool:
        """Return whether `fit` starts from the value that this parameter already has."""
        return letter not in self.init_params and self._has(letter)

    def _require_observations(self, X: Array) -> None:
        if not self._count_observed(X):
            raise ValueError("Every observation in X is missing, so there is nothing to fit.")

    def _review(self, learner: Any) -> None:
        """Warn of anything that spoils the fit which has just ended."""

    def _check_letters(self) -> None:
        for name in "params", "init_params":
            if strangers := set(getattr(self, name)) - set("stemc"):
                raise ValueError(f"{name} holds {sorted(strangers)}. Choose from {self._letters}.")

    def _guess_transitions(self, k: int, is_first: bool, rng: np.random.RandomState) -> Matrix:
        return rng.dirichlet(np.full(k, 2.0), k)
