"""BernoulliRBM: a restricted Boltzmann machine with binary units."""

from collections.abc import Callable, Iterator
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from scipy.special import log_expit
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_array, check_random_state

from chalklearn._core import parameters as allowed
from chalklearn._core.alerts import warn
from chalklearn._core.checks import FLOATS, check_is_fitted, check_numbers, check_table
from chalklearn._core.fitting import Attempt, fitting
from chalklearn._core.memory import aligned_copy, require_memory, row_blocks
from chalklearn._core.parameters import check_argument, keep_parameters
from chalklearn._core.progress import progress
from chalklearn._core.snapshots import SnapshotMixin
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Array, Checked, Matrix, Seed, Table, Vector
from chalklearn.neural_network._contrastive_divergence import (
    Settings,
    persistent_contrastive_divergence,
)
from chalklearn.neural_network._energy import Machine

_WORK_PER_BLOCK = 1e8  # multiply-adds: a few milliseconds
_BLOCK_ROWS = 2048


class BernoulliRBM(SnapshotMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A model of binary rows v, with binary hidden units h: P(v, h) ∝ exp(v·b + h·c + v W hᵀ).

    It learns without labels, by persistent contrastive divergence. Its hidden units' probabilities
    make features for another model. X holds 0 and 1, or probabilities between them.

    Parameters
    ----------
    n_components : int, default=256
        Hidden units.
    learning_rate : float, default=0.1
        The step size. Values from 0.001 to 1 are worth trying.
    batch_size : int, default=10
        Rows in each update of `fit`, and the number of Gibbs chains. Rows are taken in order, so
        shuffle sorted data first.
    n_iter : int, default=10
        Epochs in `fit`.
    verbose : bool or int, default=0
        Whether to show progress, with the mean of `score_samples` after each epoch.
    random_state : int, RandomState or None, default=None
        Seeds the weights, the chains, `gibbs` and `score_samples`.
    n_gibbs_steps : int, default=1
        Gibbs steps that the chains take before each update. With more, they follow the model
        more closely.
    n_jobs : int or None, default=None
        The most threads to use; None takes all that are allowed. It never changes the model.

    Attributes
    ----------
    components_ : array of shape (n_components, n_features)
        The weights, Wᵀ.
    intercept_visible_, intercept_hidden_ : array of shape (n_features,) and (n_components,)
        The biases b and c.
    h_samples_ : array of shape (batch_size, n_components)
        The hidden state of each chain.
    random_state_ : RandomState
        The generator that `partial_fit` and `gibbs` draw from.
    n_features_in_ : int
        Columns of X.
    feature_names_in_ : array of str
        Their names, if X had them.

    References
    ----------
    P. Smolensky (1986). Information processing in dynamical systems: foundations of harmony theory.
    In Parallel Distributed Processing, volume 1, 194-281. MIT Press.

    T. Tieleman (2008). Training restricted Boltzmann machines using approximations to the
    likelihood gradient. ICML.

    Examples
    --------
    A machine that has seen two patterns finds a third less likely:

    >>> from chalklearn.neural_network import BernoulliRBM
    >>> X = [[1, 1, 0, 0], [0, 0, 1, 1]] * 50
    >>> rbm = BernoulliRBM(4, n_iter=100, random_state=0).fit(X)
    >>> seen, unseen = rbm.free_energy([[1, 1, 0, 0], [1, 0, 1, 0]])
    >>> bool(unseen - seen > 3)
    True
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "n_components": [allowed.COUNT],
        "learning_rate": [allowed.POSITIVE],
        "batch_size": [allowed.COUNT],
        "n_iter": [allowed.COUNT_OR_ZERO],
        "verbose": ["verbose"],
        "random_state": ["random_state"],
        "n_gibbs_steps": [allowed.COUNT],
        "n_jobs": allowed.N_JOBS,
    }

    def __init__(
        self,
        n_components: int = 256,
        *,
        learning_rate: float = 0.1,
        batch_size: int = 10,
        n_iter: int = 10,
        verbose: bool | int = 0,
        random_state: Seed = None,
        n_gibbs_steps: int = 1,
        n_jobs: int | None = None,
    ) -> None:
        keep_parameters(self, locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def fit(self, X: Table, y: object = None) -> Self:
        """Train a fresh machine for `n_iter` epochs. `y` is there for pipelines, and not used.

        The steps of the algorithm are listed in `_contrastive_divergence.py`.
        """
        with fitting(self) as attempt:
            attempt.start_afresh()
            X = self._training_table(X)
            epochs = self._start_training(attempt, X, min(self.batch_size, X.shape[0]))  # step 1
            with progress(self, self.n_iter) as report:
                for _ in range(self.n_iter):
                    next(epochs)  # steps 2 to 4, for every minibatch
                    if report.is_shown:  # a separate seed leaves the training's generator alone
                        report.advance(pseudo_likelihood=self._pseudo_likelihoods(X, 0).mean())
        return self

    def _start_training(self, attempt: Attempt, X: Checked, batch_size: int) -> Iterator[None]:
        """Run step 1, and return an iterator that trains for one epoch each time it is advanced."""
        machine = self._initialise(X)
        attempt.is_usable = True
        settings = Settings(float(self.learning_rate), int(batch_size), int(self.n_gibbs_steps))
        chains, rng = self.h_samples_, self.random_state_
        return persistent_contrastive_divergence(machine, chains, X, settings, rng, self.n_jobs)

    def partial_fit(self, X: Table, y: object = None) -> Self:
        """Make one update, with all of X as the minibatch."""
        with fitting(self) as attempt:
            X = self._training_table(X)
            next(self._start_training(attempt, X, X.shape[0]))
        return self

    def transform(self, X: Table) -> Matrix:
        """Return P(h_j = 1 | v) for each row v, in an array of shape (n_samples, n_components)."""
        X, machine = self._input_and_machine(X)
        return self._in_blocks(machine, X, lambda block: machine.hidden_probabilities(X[block]))

    def inverse_transform(self, X: Table) -> Matrix:
        """Return P(v_i = 1 | h) for each row h of hidden values, such as `transform` gives."""
        check_is_fitted(self, "components_")
        H = check_array(X, accept_sparse=False, dtype=FLOATS, order="C", input_name="X")
        machine = self._machine(H.dtype)
        if H.shape[1] != len(machine.c):
            raise ValueError(f"X has {H.shape[1]} columns, for {len(machine.c)} hidden units.")
        return self._in_blocks(machine, H, lambda block: machine.visible_probabilities(H[block]))

    def free_energy(self, X: Table) -> Vector:
        """Return F(v) for each row, where P(v) ∝ exp(-F(v)). Lower is likelier."""
        X, machine = self._input_and_machine(X)
        return self._in_blocks(machine, X, lambda block: machine.free_energy(X[block]))

    def score_samples(self, X: Table) -> Vector:
        """Estimate each row's log pseudo-likelihood, Σ_i ln P(v_i | the other units).

        The estimate is n_features times the term of one unit, drawn at random.
        """
        return self._pseudo_likelihoods(self._input_and_machine(X)[0], self.random_state)

    def gibbs(self, v: Table) -> Array:
        """Return each row after one Gibbs step, from v to h and back, as booleans."""
        v, machine = self._input_and_machine(v)
        if not hasattr(self, "random_state_"):
            self.random_state_ = check_random_state(self.random_state)
        return machine.gibbs_step(v, self.random_state_)

    def sample(
        self, n_samples: int = 1, *, n_steps: int = 1000, random_state: Seed = None
    ) -> Array:
        """Draw rows from the model, as booleans of shape (n_samples, n_features).

        Each comes from its own chain, `n_steps` Gibbs steps after a random start. The seed is the
        estimator's unless `random_state` is given.
        """
        check_is_fitted(self, "components_")
        check_argument("sample", "n_samples", n_samples, allowed.COUNT)
        check_argument("sample", "n_steps", n_steps, allowed.COUNT)
        machine = self._machine(np.float32)
        require_memory(17 * n_samples * sum(machine.W.shape), "Sampling", "Draw fewer at a time.")
        rng = check_random_state(self.random_state if random_state is None else random_state)
        v = rng.random_sample((n_samples, len(machine.b))) < 0.5
        for _ in range(n_steps):
            v = machine.gibbs_step(v, rng)
        return v  # type: ignore[no-any-return]

    def _training_table(self, X: Table) -> Checked:
        is_new = not hasattr(self, "components_")
        dtype = FLOATS if is_new else self._machine(np.float32).W.dtype
        X = check_table(self, X, reset=is_new or not hasattr(self, "n_features_in_"), dtype=dtype)
        values = X.data if sparse.issparse(X) else X
        if values.size and not (values.min() >= 0 and values.max() <= 1):
            warn(
                f"X runs from {values.min():.3g} to {values.max():.3g}, and BernoulliRBM reads its "
                "values as probabilities. Scale them to [0, 1], for example with MinMaxScaler."
            )
        return X

    def _initialise(self, X: Checked) -> Machine:
        """Step 1: start W as small random numbers, and b, c and the chains at zero.

        `partial_fit` keeps the values that exist. Each is copied, since training works in place.
        """
        shape = self.n_components, X.shape[1]
        require_memory(16 * shape[0] * shape[1], "The machine", "Use a smaller n_components.")
        if not hasattr(self, "random_state_") or getattr(self, "_seed", None) != self.random_state:
            self.random_state_ = check_random_state(self.random_state)
            self._seed = self.random_state
        if not hasattr(self, "components_"):
            self.components_ = self.random_state_.normal(0, 0.01, shape)
        self.intercept_hidden_ = getattr(self, "intercept_hidden_", np.zeros(shape[0]))
        self.intercept_visible_ = getattr(self, "intercept_visible_", np.zeros(shape[1]))
        if np.shape(self.components_) != shape:
            raise ValueError(
                f"components_ has shape {np.shape(self.components_)}, and n_components and X now "
                f"call for {shape}. Call fit to start again."
            )
        # A changed batch_size changes the number of chains: drop some, or repeat them.
        chains = getattr(self, "h_samples_", np.zeros(shape[0]))
        chains = np.resize(chains, (self.batch_size, shape[0]))
        chains = check_numbers(chains, chains.shape, X.dtype, "h_samples_")
        machine = Machine(*(aligned_copy(array, X.dtype) for array in self._machine(X.dtype)))
        self.components_, self.h_samples_ = machine.W.T, aligned_copy(chains, X.dtype)
        self.intercept_visible_, self.intercept_hidden_ = machine.b, machine.c
        return machine

    def _machine(self, dtype: Any) -> Machine:
        """Return W, b and c, checked, in their own precision or in `dtype` if that is higher."""
        components = np.asarray(self.components_)
        if components.ndim != 2:
            raise ValueError("components_ must have the shape (n_components, n_features).")
        dtype = np.float32 if components.dtype == dtype == np.float32 else np.float64
        components = check_numbers(components, components.shape, dtype, "components_")
        n_hidden, n_visible = components.shape
        return Machine(
            np.ascontiguousarray(components.T),
            check_numbers(self.intercept_visible_, (n_visible,), dtype, "intercept_visible_"),
            check_numbers(self.intercept_hidden_, (n_hidden,), dtype, "intercept_hidden_"),
        )

    def _input_and_machine(self, X: Table) -> tuple[Checked, Machine]:
        check_is_fitted(self, "components_")
        X = check_table(self, X, reset=False)
        machine = self._machine(X.dtype)
        if X.shape[1] != len(machine.b):
            raise ValueError(f"X has {X.shape[1]} columns, and components_ has {len(machine.b)}.")
        return X, machine

    def _pseudo_likelihoods(self, X: Checked, random_state: Seed) -> Vector:
        machine = self._machine(X.dtype)
        units = check_random_state(random_state).randint(0, X.shape[1], X.shape[0])
        changes = self._in_blocks(
            machine, X, lambda block: machine.free_energy_change(X[block], units[block])
        )
        return np.asarray(X.shape[1] * log_expit(changes), machine.W.dtype)

    def _in_blocks(self, machine: Machine, X: Checked, compute: Callable[[slice], Array]) -> Array:
        most_rows = min(max(int(_WORK_PER_BLOCK / machine.W.size), 48), _BLOCK_ROWS)
        blocks = row_blocks(X.shape[0], 32 * sum(machine.W.shape), most_rows)
        return np.concatenate(parallel_map(compute, blocks, self.n_jobs))
