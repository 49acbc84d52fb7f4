"""What the classifier and the regressor share: parameters, and the course of a fit."""

import math
from abc import ABCMeta, abstractmethod
from collections.abc import Callable
from copy import copy
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.metrics import get_scorer_names
from sklearn.utils.validation import check_is_fitted

from chalklearn._core import parameters as allowed
from chalklearn._core.checks import (
    FLOATS,
    check_table,
    check_table_and_target,
    check_weights,
    flatten_column,
)
from chalklearn._core.fitting import Attempt, fitting
from chalklearn._core.memory import aligned_zeros, require_memory
from chalklearn._core.sklearn_private import Options, StrOptions
from chalklearn._core.snapshots import SnapshotMixin
from chalklearn._core.types import Array, Checked, Indices, Matrix, Table, Vector
from chalklearn.neural_network import _architecture as architecture
from chalklearn.neural_network._dataset import Dataset
from chalklearn.neural_network._descent import Objective
from chalklearn.neural_network._divergence import check_not_blown_up
from chalklearn.neural_network._lbfgs import FullObjective, LbfgsTrainer
from chalklearn.neural_network._network import (
    Network,
    as_network,
    glorot_initialise,
    layer_views,
    parameter_count,
)
from chalklearn.neural_network._prediction import predict
from chalklearn.neural_network._state import TrainingState
from chalklearn.neural_network._stochastic import StochasticTrainer
from chalklearn.neural_network._validation import Given, validation_for
from chalklearn.neural_network._weights import LayerViews

PRIVATE_STATE = "_parameters", "_layer_sizes", "_activations", "_state"
_N_MOMENTS = {"sgd": 1, "adam": 2, "lbfgs": 0}
_N_COPIES = {"sgd": 4, "adam": 6, "lbfgs": 30}  # of the parameters, that training holds at most


class BaseMLP(SnapshotMixin, BaseEstimator, metaclass=ABCMeta):  # type: ignore[misc]
    """A multilayer perceptron. Subclasses say what the targets mean."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "hidden_layer_sizes": [allowed.COUNT, "array-like"],
        "activation": [architecture.ACTIVATION, "array-like"],
        "solver": [StrOptions(set(_N_MOMENTS))],
        "alpha": [allowed.NOT_NEGATIVE],
        "batch_size": [allowed.COUNT, StrOptions({"auto"})],
        "learning_rate": [StrOptions({"constant", "invscaling", "adaptive"})],
        "learning_rate_init": [allowed.POSITIVE],
        "power_t": [allowed.NOT_NEGATIVE],
        "max_iter": [allowed.COUNT],
        "shuffle": ["boolean"],
        "random_state": ["random_state"],
        "tol": [allowed.NOT_NEGATIVE],
        "verbose": ["verbose"],
        "warm_start": ["boolean"],
        "momentum": [allowed.UP_TO_ONE],
        "nesterovs_momentum": ["boolean"],
        "early_stopping": ["boolean"],
        "validation_fraction": [allowed.BELOW_ONE],
        "beta_1": [allowed.BELOW_ONE],
        "beta_2": [allowed.BELOW_ONE],
        "epsilon": [allowed.POSITIVE],
        "n_iter_no_change": [allowed.COUNT, Options(Real, {math.inf})],
        "max_fun": [allowed.COUNT],
        "dropout": [allowed.BELOW_ONE, "array-like"],
        "scoring": [None, StrOptions({"loss", *get_scorer_names()}), callable],
        "n_jobs": allowed.N_JOBS,
    }

    coefs_ = LayerViews(slice(None, -1))
    intercepts_ = LayerViews(-1)

    out_activation_: str
    n_outputs_: int
    validation_scores_: list[float] | None
    validation_loss_curve_: list[float] | None
    loss_curve_: list[float]
    best_loss_: float | None
    best_validation_score_: float | None

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_parameters")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def fit(
        self,
        X: Table,
        y: Table,
        sample_weight: ArrayLike | None = None,
        *,
        X_val: Table | None = None,
        y_val: Table | None = None,
        sample_weight_val: ArrayLike | None = None,
    ) -> Self:
        """Train the network, from fresh weights unless `warm_start` is set.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_samples, n_features)
            Training rows. A float32 table makes a float32 model.
        y : array of shape (n_samples,) or (n_samples, n_outputs)
            Labels or an indicator matrix for the classifier; numbers for the regressor.
        sample_weight : array of shape (n_samples,), optional
            A row of weight 2 counts as two rows.
        X_val, y_val, sample_weight_val : optional
            Rows to evaluate after each epoch. With `early_stopping` they decide when to stop, and
            none of X is held out.
        """
        given, held_out = Given(X, y, sample_weight), Given(X_val, y_val, sample_weight_val)
        with fitting(self) as attempt:
            self._refuse_conflicts(held_out)
            if not self.warm_start:
                attempt.start_afresh(*PRIVATE_STATE)
            data = self._training_data(given, is_partial=False)
            rng = self._prepare(attempt, data.X)
            self._state.start_afresh()
            data, validator = validation_for(self, data, given, held_out, rng)
            objective, start = self._objective(data), self._parameters.copy()
            attempt.is_usable = True
            if self.solver == "lbfgs":
                whole = FullObjective(objective, self._parameters, data.rows, self.n_jobs)
                LbfgsTrainer(self, whole.at).fit()
            else:
                StochasticTrainer(self, objective, data.rows, validator, rng).fit()
                check_not_blown_up(self, start, data)
        return self

    def _partial_fit(self, given: Given, **known: Any) -> Self:
        with fitting(self) as attempt:
            if self.early_stopping:
                raise ValueError(
                    "partial_fit does not support early_stopping=True: it runs a single epoch. "
                    "Set it to False, and score the model between calls."
                )
            data = self._training_data(given, is_partial=True, **known)
            data = self._weigh(data, data)
            rng = self._prepare(attempt, data.X)
            trainer = StochasticTrainer(self, self._objective(data), data.rows, None, rng)
            attempt.is_usable = True
            trainer.partial_fit()
        return self

    def _can_train_in_parts(self) -> bool:
        if self.solver == "lbfgs":
            raise AttributeError("partial_fit needs solver='sgd' or 'adam', not 'lbfgs'.")
        return True

    def _refuse_conflicts(self, held_out: Given) -> None:
        has_rows = held_out.X is not None
        if has_rows != (held_out.y is not None) or not (has_rows or held_out.weights is None):
            raise ValueError("Validation rows need both X_val and y_val.")
        if self.solver == "lbfgs" and (has_rows or np.any(self.dropout) or self.scoring):
            raise ValueError(
                "X_val, scoring and dropout work epoch by epoch, and solver='lbfgs' has no epochs. "
                "Leave them out, or use 'adam' or 'sgd'."
            )
        if self.scoring is not None and not (has_rows or self.early_stopping):
            raise ValueError("scoring has no rows to score. Set early_stopping=True or pass X_val.")

    def _training_data(self, given: Given, *, is_partial: bool, **known: Any) -> Dataset:
        is_new = not self.__sklearn_is_fitted__()
        dtype = FLOATS if is_new else self._parameters.dtype
        X, y = check_table_and_target(self, given.X, given.y, reset=is_new, dtype=dtype)
        y = flatten_column(y)
        self._choose_outputs(y, given, is_partial=is_partial, **known)
        weights = check_weights(given.weights, len(y), "sample_weight")
        return Dataset(X, self._encode(y, X.dtype, "y"), weights, np.arange(len(y)))

    def _prepare(self, attempt: Attempt, X: Checked) -> np.random.RandomState:
        """Bring the weights and the optimiser into line with the parameters as they now stand."""
        state = self._state = copy(getattr(self, "_state", None)) or TrainingState()
        rng = state.generator(self.random_state)
        sizes = X.shape[1], *architecture.hidden_sizes(self), self.n_outputs_
        require_memory(
            parameter_count(sizes) * _N_COPIES[self.solver] * X.dtype.itemsize,
            f"Training a network with layers of {sizes} units",
            "Use smaller hidden_layer_sizes, or fewer columns.",
        )
        if not self.__sklearn_is_fitted__():
            self._adopt(aligned_zeros(parameter_count(sizes), X.dtype), sizes)
            self._initialise(rng)
        elif sizes == self._layer_sizes:
            self._adopt(attempt.writable("_parameters"), sizes)
        else:
            raise ValueError(
                f"This model has layers of {self._layer_sizes} units, and hidden_layer_sizes and "
                f"y now call for {sizes}. Call fit with warm_start=False to start again."
            )
        state.resume(self, _N_MOMENTS[self.solver])
        self._open_history()
        return rng

    def _open_history(self) -> None:
        """Copy the curves that this call will extend, so that a failure can put them back."""
        self.n_iter_, self.t_ = 0, getattr(self, "t_", 0)
        if self.solver != "lbfgs":
            self.loss_curve_ = list(getattr(self, "loss_curve_", []))
            self.validation_scores_ = copy(getattr(self, "validation_scores_", None))
            self.validation_loss_curve_ = copy(getattr(self, "validation_loss_curve_", None))
            self.best_loss_ = self.best_validation_score_ = None

    def _adopt(self, parameters: Vector, sizes: tuple[int, ...]) -> None:
        self._activations = architecture.hidden_activations(self, len(sizes) - 2)
        self._parameters, self._layer_sizes = parameters, sizes
        self.n_features_in_, self.n_layers_, self.n_outputs_ = sizes[0], len(sizes), sizes[-1]
        if not hasattr(self, "out_activation_"):
            self.out_activation_ = self._usual_output()

    def _initialise(self, rng: np.random.RandomState) -> None:
        # The output layer follows the last hidden one, as it does in scikit-learn.
        names = self._activations or (self.activation,)
        for l, theta in enumerate(layer_views(self._parameters, self._layer_sizes)):
            glorot_initialise(theta, names[min(l, len(names) - 1)], rng)

    def _objective(self, data: Dataset) -> Objective:
        mean_weight = self._mean_weight(data.total_weight(), len(data.rows))
        examples = data.examples(self.out_activation_)
        return Objective(self._network(), examples, float(self.alpha), mean_weight)

    def _mean_weight(self, more_weight: float, more_rows: int) -> float:
        """Count more rows. The mean covers every call of `partial_fit`, not just the latest."""
        state = self._state
        state.total_weight += more_weight
        state.n_rows += more_rows
        if not 0 < state.total_weight < math.inf:
            raise ValueError("The rows' weights sum to zero or overflow. Give moderate weights.")
        return state.total_weight / state.n_rows

    def _network(self, dtype: Any = np.float32) -> Network:
        """Return the network in its own precision, or in `dtype` if that is the higher."""
        precision = np.promote_types(self._parameters.dtype, dtype)
        parameters = self._parameters.astype(precision, copy=False)
        return as_network(parameters, self._layer_sizes, self._activations)

    def _predict(self, X: Table, finish: Callable[[Matrix], Array]) -> Array:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        self._check_outputs()
        X = check_table(self, X, reset=False)
        return predict(self._network(X.dtype), X, finish, self.n_jobs)

    def _dropout_rates(self) -> Vector:
        return architecture.dropout_rates(self, len(self._activations))

    def _as_reported(self, loss: float) -> float:
        """Return a loss on the scale of scikit-learn's `loss_`."""
        return loss

    def _weigh(self, data: Dataset, training: Dataset) -> Dataset:
        """Return the data with any weights that the parameters add, as `training` decides them."""
        return data

    def _strata(self, data: Dataset) -> Indices | None:
        """Return the groups that a validation split must keep in proportion."""
        return None

    @abstractmethod
    def _choose_outputs(self, y: Array, given: Given, *, is_partial: bool, **known: Any) -> None:
        """Set `n_outputs_` and `out_activation_` from the targets."""

    @abstractmethod
    def _usual_output(self) -> str:
        """Return the kind of output unit that goes with `n_outputs_`."""

    @abstractmethod
    def _check_outputs(self) -> None:
        """Check what a user may have assigned to the attributes that describe the outputs."""

    @abstractmethod
    def _encode(self, y: Array, dtype: Any, name: str) -> Matrix:
        """Return the targets as the loss takes them."""

    @abstractmethod
    def _decide(self, Z: Matrix) -> Array:
        """Return predictions, encoded as targets are, from the output units' inputs."""

    @abstractmethod
    def _default_score(self, Y: Matrix, predictions: Array, weights: Vector | None) -> float:
        """Return what `score` would, for encoded targets."""
