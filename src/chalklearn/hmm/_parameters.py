"""The settings and the parameters that a hidden Markov model holds, and their checks.

A user may assign any parameter, so each is checked when it is used. As in hmmlearn, `params` and
`init_params` name the parameters by their first letters, such as "s" for `startprob_`.
"""

import math
from abc import ABC, abstractmethod
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from chalklearn._core.alerts import warn
from chalklearn._core.checks import check_numbers
from chalklearn._core.parameters import COUNT, COUNT_OR_ZERO, N_JOBS, NOT_NEGATIVE, check_parameters
from chalklearn._core.sklearn_private import Interval, StrOptions
from chalklearn._core.snapshots import SnapshotMixin
from chalklearn._core.types import Array, Matrix, Vector
from chalklearn._numerics.distributions import check_distributions
from chalklearn.hmm._model import Emissions, Model
from chalklearn.hmm._monitor import Monitor, check_monitor

PRIOR = [Real, "array-like"]
ALGORITHMS = StrOptions({"viterbi", "map"})
CONSTRAINTS: dict[str, Any] = {
    "n_components": [COUNT],
    **dict.fromkeys(["startprob_prior", "transmat_prior"], PRIOR),
    "algorithm": [ALGORITHMS],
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


class HMMParameters(SnapshotMixin, BaseEstimator, ABC):  # type: ignore[misc]
    _parameters: ClassVar[tuple[str, ...]]  # the attributes that hold π, A and B

    @abstractmethod
    def _emissions(self) -> Emissions:
        """Return the fitted or assigned B, checked."""

    @abstractmethod
    def _store_emissions(self, emissions: Any) -> None:
        """Set the fitted attributes that hold B."""

    @property
    def monitor_(self) -> Any:
        """The monitor that was assigned, or else a record of the last fit, if any."""
        no_fit = Monitor([], False, 0, self.n_iter, self.tol, self.verbose)
        return vars(self).get("monitor_", no_fit)

    @monitor_.setter
    def monitor_(self, monitor: Any) -> None:
        if type(monitor) is not Monitor:
            check_monitor(monitor)
        elif (monitor.tol, monitor.n_iter) != (self.tol, self.n_iter):
            warn("This monitor_ only records a fit. To change the next, set tol and n_iter.")
        self.__dict__["monitor_"] = monitor

    def _model(self) -> Model:
        """Return the fitted or assigned λ = (π, A, B), checked."""
        self._require(*self._parameters)
        return Model(self._pi(), self._A(), self._emissions())

    def _store(self, model: Model) -> None:
        self.startprob_, self.transmat_ = np.array(model.pi), np.array(model.A)
        self._store_emissions(model.emissions)

    def _pi(self) -> Vector:
        return check_distributions(self.startprob_, (len(self._states()),), "startprob_")

    def _A(self) -> Matrix:
        names = self._states()
        return check_distributions(self.transmat_, (len(names), len(names)), "transmat_", names)

    def _states(self) -> list[Any]:
        """Return the names of the states."""
        names = list(getattr(self, "states_", range(self.n_components)))
        if self.n_components not in (1, len(names)):
            raise ValueError(f"n_components={self.n_components}, and states_ has {len(names)}.")
        return names

    def _starts_from(self, parameter: str) -> bool:
        """Return whether `fit` keeps this parameter's present value as its initial one."""
        return parameter[0] not in self.init_params and parameter in vars(self)

    def _require(self, *parameters: str) -> None:
        check_parameters(self)
        if absent := [parameter for parameter in parameters if parameter not in vars(self)]:
            raise NotFittedError(
                f"This {type(self).__name__} has no {', '.join(absent)}. Call fit, or assign them."
            )

    def _check_params_and_init_params(self) -> None:
        for name in "params", "init_params":
            if unknown := set(getattr(self, name)) - set("stemcl"):
                letters = {parameter[0]: parameter for parameter in self._parameters}
                raise ValueError(f"{name} holds {sorted(unknown)}. Choose from {letters}.")

    def _prior(
        self, name: str, shape: tuple[int, ...], minimum: float = 0, *, per_state: bool = False
    ) -> Array:
        """Return a prior that is a number or an array, broadcast to the shape that it applies to.

        With `per_state`, a vector that does not fit the last axis may fit the first.
        """
        prior = np.asarray(getattr(self, name), np.float64)
        if per_state and prior.shape == shape[:1] != shape[-1:]:
            prior = prior.reshape(-1, *[1] * (len(shape) - 1))
        try:
            prior = np.broadcast_to(prior, shape)
        except ValueError:
            message = f"{name} has shape {prior.shape}. Give a number, or {shape}."
            raise ValueError(message) from None
        if check_numbers(prior, shape, np.float64, name).min() < minimum:
            raise ValueError(f"{name} holds {prior.min():g}, and must not be negative.")
        return prior

    def _pseudocounts(self, name: str, shape: tuple[int, ...], has_labels: bool) -> Array | None:
        """Return what the M step adds to a parameter's counts, or None if it is not in `params`.

        A Dirichlet prior adds its value less one, which makes the estimate the posterior mode.
        With labels, `smoothing` is added too.
        """
        prior = self._prior(f"{name}prior", shape)
        pseudocounts: Array = prior - 1 + (self.smoothing if has_labels else 0)
        return pseudocounts if name[0] in self.params else None
