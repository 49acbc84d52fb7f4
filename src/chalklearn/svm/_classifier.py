"""SVC: checks the input, has the pairs of classes solved, and lays the result out."""

import copy
import math
from collections.abc import Callable, Iterator
from functools import partial
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils import check_random_state, indexable
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from chalklearn._core import parameters as allowed
from chalklearn._core.alerts import warn
from chalklearn._core.checks import (
    check_matrix,
    check_table,
    check_table_and_target,
    check_weights,
    flatten_column,
)
from chalklearn._core.fitting import fitting
from chalklearn._core.labels import class_numbers, class_weights, classes_of
from chalklearn._core.memory import read_only, require_memory, row_blocks
from chalklearn._core.parameters import check_argument, keep_parameters
from chalklearn._core.progress import progress
from chalklearn._core.sklearn_private import Interval, Options, StrOptions, count_rows, take_rows
from chalklearn._core.snapshots import SnapshotMixin, on_snapshot
from chalklearn._core.sparse_checks import refuse_damaged
from chalklearn._core.sparse_output import as_configured_csr
from chalklearn._core.types import Array, Checked, Indices, Matrix, Seed, Table, Vector
from chalklearn._numerics.rbf import scaled_gamma, warn_if_kernel_is_constant
from chalklearn.svm._kernels import Kernel, warn_if_table_is_negligible
from chalklearn.svm._machine import Machine, assemble
from chalklearn.svm._pairs import Settings, Solution, Tournament, require_memory_for_pairs
from chalklearn.svm._probabilities import coupled_probabilities, draw_folds
from chalklearn.svm._voting import scores, votes

_STEP_LIMIT, _STEPS_PER_ROW = 10_000_000, 100
_SHAPE = StrOptions({"ovo", "ovr"})
_NO_CLASS = -1
_DECISIONS_PER_BLOCK = 2**22


def _wants_probabilities(model: "SVC") -> bool:
    return model.probability not in (False, "deprecated")


class SVC(SnapshotMixin, ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """The soft-margin support vector classifier, with one machine for each pair of classes.

    Parameters
    ----------
    C : float, default=1.0
        The price of a unit of margin violation. Larger fits closer; infinity is the hard margin.
    kernel : {"rbf", "linear", "poly", "sigmoid", "precomputed"} or callable, default="rbf"
        exp(-gamma ‖q - x‖²), q·x, (gamma q·x + coef0) ** degree, or tanh(gamma q·x + coef0). With
        "precomputed", X holds each row's kernel with the training rows. A callable takes two
        collections of rows, of any kind, and returns that table.
    degree : int, default=3
        The power of the polynomial kernel.
    gamma : {"scale", "auto"} or float, default="scale"
        "scale" is 1 / (n_features * X.var()), and "auto" is 1 / n_features.
    coef0 : float, default=0.0
        The constant in the polynomial and sigmoid kernels.
    shrinking : bool, default=True
        Drop rows that rest at a bound from the working set. The stopping test still sees them all.
    probability : bool or "deprecated", default="deprecated"
        True adds `predict_proba`, by Platt scaling on five folds, which makes the fit several
        times slower. The default is scikit-learn's spelling of False.
    tol : float, default=1e-3
        Stop when no pair of rows violates the optimality conditions by more than this.
    cache_size : float, default=200
        The most memory for rows of the kernel matrix, in MiB, over all threads.
    class_weight : dict, "balanced" or None, default=None
        Multiplies C for each class. "balanced" is inversely proportional to its number of rows.
    verbose : bool, default=False
        Show each round's violation.
    max_iter : int, default=-1
        The most steps for a pair of classes. -1 means 10 million, or 100 a row if that is more.
    decision_function_shape : {"ovr", "ovo"}, default="ovr"
        With three or more classes, whether `decision_function` scores classes or pairs.
    break_ties : bool, default=False
        Settle tied votes by `decision_function`, rather than for the first class.
    random_state : int, RandomState or None, default=None
        Draws the folds for `probability`. Nothing else is random.
    n_jobs : int or None, default=None
        The most threads to use; None takes all that are allowed.

    Attributes
    ----------
    classes_, class_weight_ : arrays of shape (n_classes,)
        The labels that have any weight, and their multipliers of C.
    support_, support_vectors_ : arrays of shape (n_SV,) and (n_SV, n_features)
        The rows with a multiplier above zero, by class. A given kernel has no vectors.
    n_support_ : array of shape (n_classes,)
        How many each class has.
    dual_coef_ : array of shape (n_classes - 1, n_SV)
        Each one's y α, against each other class in turn.
    intercept_, n_iter_ : arrays of shape (n_pairs,)
        Each pair's constant and number of steps, in the order (0, 1), (0, 2), ..., (1, 2), ...
    coef_ : array of shape (n_pairs, n_features)
        Each pair's weights, for the linear kernel.
    probA_, probB_ : arrays of shape (n_pairs,), or empty without `probability`
        A pair's first class has probability 1 / (1 + exp(A f + B)), where f is positive for it.
    fit_status_ : int
        1 if the limit on steps was reached, and otherwise 0.
    shape_fit_, n_features_in_, feature_names_in_ : tuple, int and array of str
        The training table's shape and columns.

    Examples
    --------
    >>> from chalklearn.svm import SVC
    >>> model = SVC(kernel="linear").fit([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
    >>> model.coef_.tolist(), model.intercept_.tolist(), model.support_.tolist()
    ([[0.5, 0.5]], [-2.0], [2, 0])
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "C": [Interval(Real, 0, math.inf, closed="right")],
        "kernel": [StrOptions({"linear", "poly", "rbf", "sigmoid", "precomputed"}), callable],
        "degree": [allowed.COUNT_OR_ZERO],
        "gamma": [StrOptions({"scale", "auto"}), allowed.NOT_NEGATIVE],
        "coef0": [Interval(Real, None, None, closed="neither")],
        "shrinking": ["boolean"],
        "probability": ["boolean", StrOptions({"deprecated"})],
        "tol": [allowed.POSITIVE],
        "cache_size": [allowed.POSITIVE],
        "class_weight": [StrOptions({"balanced"}), dict, None],
        "verbose": ["verbose"],
        "max_iter": [allowed.COUNT, Options(Integral, {-1})],
        "decision_function_shape": [_SHAPE],
        "break_ties": ["boolean"],
        "random_state": ["random_state"],
        "n_jobs": allowed.N_JOBS,
    }

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: str | float = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool | str = "deprecated",
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: dict[Any, float] | str | None = None,
        verbose: bool = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        keep_parameters(self, locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    def fit(self, X: Table, y: Table, sample_weight: ArrayLike | None = None) -> Self:
        """Find the widest margin between each pair of classes. A row's weight multiplies its C."""
        with fitting(self) as attempt:
            attempt.start_afresh("_sigmoids")
            X, y = self._training_data(X, y)
            labels, C = self._labels_and_bounds(y, sample_weight)
            self._machine = self._train(X, labels, C)
            self._lay_out(self._machine)
        return self

    def decision_function(self, X: Table) -> Matrix:
        """Return signed scores: for two classes, one that is positive for the second.

        For more, "ovo" gives each pair's, positive for its first class. "ovr" gives each class's
        votes, plus a fraction that grows with its pairs' scores.
        """
        if (n_classes := self._n_classes()) == 2:
            return self._from_decisions(X, np.negative, 1)[:, 0]
        check_argument("SVC", "decision_function_shape", self.decision_function_shape, _SHAPE)
        if self.decision_function_shape == "ovo":
            return self._decisions(X)
        return self._from_decisions(X, lambda F: scores(F, n_classes), n_classes)

    def predict(self, X: Table) -> Array:
        """Return the class that wins the most pairs."""
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'.")
        tally, n_classes = scores if self.break_ties else votes, self._n_classes()
        winners = self._from_decisions(X, lambda F: tally(F, n_classes).argmax(axis=1), 1)
        return np.asarray(np.take(self.classes_, winners))

    @available_if(_wants_probabilities)  # type: ignore[untyped-decorator]
    @on_snapshot
    def predict_proba(self, X: Table) -> Matrix:
        """Return each class's probability. Near a border, the likeliest may not be `predict`'s."""
        k, A, B = self._n_classes(), self.probA_, self.probB_
        if not len(A):
            raise NotFittedError("This SVC was fitted without probability=True. Fit it again.")
        return self._from_decisions(X, lambda F: coupled_probabilities(F, A, B, k), k)

    @available_if(_wants_probabilities)  # type: ignore[untyped-decorator]
    @on_snapshot
    def predict_log_proba(self, X: Table) -> Matrix:
        """Return the logarithms of those, which are finite."""
        return np.asarray(np.log(self.predict_proba(X)))

    @property
    @on_snapshot
    def probA_(self) -> Vector:
        return self._sigmoid_parameter(0)

    @property
    @on_snapshot
    def probB_(self) -> Vector:
        return self._sigmoid_parameter(1)

    def _sigmoid_parameter(self, row: int) -> Vector:
        check_is_fitted(self)
        return read_only(getattr(self, "_sigmoids", np.empty((2, 0)))[row])

    @property
    @on_snapshot
    def coef_(self) -> Checked:
        check_is_fitted(self)
        if self._machine.kernel.name != "linear":
            raise AttributeError("coef_ exists only for the linear kernel.")
        coef = _as_public(self._sign() * self._machine.weights, self._machine)
        # It is worked out afresh, so writing to it would change nothing.
        (coef.data if sparse.issparse(coef) else coef).flags.writeable = False
        return coef

    def _training_data(self, X: Table, y: Table) -> tuple[Checked, Array]:
        """Return the checked X or, if the kernel is a function, its table."""
        self._given: Any = None
        if callable(self.kernel):
            refuse_damaged(X)
            self._given = self.kernel, copy.copy(X)
            require_memory(8 * count_rows(X) ** 2, "The kernel's table", "Use a named kernel.")
            self.shape_fit_ = getattr(X, "shape", (count_rows(X),))
            X, y = check_table_and_target(self, self._tabulate(X), y, reset=True)
            del self.n_features_in_
            return X, flatten_column(y)
        X, y = check_table_and_target(self, X, y, reset=True)
        if self.kernel == "precomputed" and X.shape[0] != X.shape[1]:
            raise ValueError(f"A precomputed kernel must be square, and X is {X.shape}.")
        self.shape_fit_ = X.shape
        return X, flatten_column(y)

    def _labels_and_bounds(self, y: Array, sample_weight: Any) -> tuple[Indices, Vector]:
        """Return each row's class number, and its C. A row of no weight has no class."""
        classes = classes_of(self, y, None, is_partial=False)
        labels = class_numbers(y, classes, "y")
        by_class = class_weights(self.class_weight or {}, classes, np.bincount(labels))
        by_row = check_weights(sample_weight, len(y), "sample_weight")
        weights = by_class[labels] * (1.0 if by_row is None else by_row)
        present = np.unique(labels[weights > 0])
        if len(present) < 2:
            cause = "y has 1 class" if len(classes) == 1 else "the others' weights are all zero"
            raise ValueError(f"SVC needs two classes, and has {classes[present]}: {cause}.")
        self.classes_, self.class_weight_ = classes[present], by_class[present]
        labels = np.where(weights > 0, np.searchsorted(present, labels), _NO_CLASS)
        return labels, float(self.C) * np.where(weights > 0, weights, 1.0)

    def _train(self, X: Checked, labels: Indices, C: Vector) -> Machine:
        n_classes = len(self.classes_)
        require_memory_for_pairs(n_classes, len(labels))
        kernel, members = (
            self._kernel(X, C),
            [np.flatnonzero(labels == c) for c in range(n_classes)],
        )
        folds = None
        if _wants_probabilities(self):
            folds = draw_folds(members, len(labels), check_random_state(self.random_state))
        # A linear machine does not depend on the origin, but the rounding in q·x does.
        is_centred = kernel.name == "linear" and not sparse.issparse(X)
        origin = X[labels != _NO_CLASS].mean(axis=0, dtype=np.float64) if is_centred else None
        settings = self._settings(len(labels))
        with progress(self, None) as report:
            moved = X - origin if is_centred else X
            solutions = Tournament(moved, members, C, kernel, settings, report, folds).solve()
        self._note_convergence(solutions, settings)
        if folds is not None:
            self._sigmoids = np.array([solution.sigmoid for solution in solutions]).T.copy()
        machine = assemble(kernel, X, labels, n_classes, solutions)
        if is_centred:
            machine.intercepts -= machine.weights @ origin
        return machine

    def _kernel(self, X: Checked, C: Vector) -> Kernel:
        most_beta = float(C.max()) * len(C)  # a bound on Σ |β|
        if callable(self.kernel) or self.kernel == "precomputed":
            warn_if_table_is_negligible(X, most_beta)
            return Kernel("precomputed")
        if self.kernel == "linear":
            warn_if_kernel_is_constant(X, most_beta)
            return Kernel("linear")
        if self.gamma == "scale":
            gamma = scaled_gamma(X)
        else:
            gamma = 1 / X.shape[1] if self.gamma == "auto" else float(self.gamma)
            warn_if_kernel_is_constant(X, gamma)
        return Kernel(self.kernel, gamma, float(self.coef0), int(self.degree))

    def _settings(self, n_rows: int) -> Settings:
        limit = max(_STEP_LIMIT, _STEPS_PER_ROW * n_rows) if self.max_iter == -1 else self.max_iter
        tol = min(float(self.tol), 1.0)  # at 2, no support vectors at all would pass
        return Settings(tol, int(limit), self.shrinking, self.cache_size * 2**20, self.n_jobs)

    def _note_convergence(self, solutions: list[Solution], settings: Settings) -> None:
        self.n_iter_ = np.array([solution.n_steps for solution in solutions])
        worst = max(solution.violation for solution in solutions)
        self.fit_status_ = int(worst > settings.tol)
        if self.fit_status_:
            message = (
                f"SVC stopped at its limit of {settings.max_steps:,} steps, with a violation of "
                f"{worst:.3g} against tol={self.tol}. Scale the columns, for example with "
                "StandardScaler, or lower C. Raise max_iter to let it run longer."
            )
            warn(message, ConvergenceWarning)

    def _lay_out(self, machine: Machine) -> None:
        self.support_ = machine.support.astype(np.int32)
        self.n_support_ = np.diff(machine.starts).astype(np.int32)
        self.support_vectors_ = _as_public(machine.vectors, machine)
        self.dual_coef_ = _as_public(self._sign() * machine.beta, machine)
        self.intercept_ = self._sign() * machine.intercepts

    def _sign(self) -> int:
        """In scikit-learn's layout a pair's first class is positive, unless there is one pair."""
        return -1 if len(self.classes_) == 2 else 1

    def _n_classes(self) -> int:
        if not hasattr(self, "_machine"):
            check_is_fitted(self, "_machine")
        if len(self.classes_) != (n_classes := len(self._machine.starts) - 1):
            raise ValueError(f"classes_ must have the {n_classes} classes that were fitted.")
        return n_classes

    def _decisions(self, X: Table) -> Matrix:
        return self._from_decisions(X, lambda F: F, math.comb(self._n_classes(), 2))

    def _from_decisions(self, X: Table, finish: Callable[[Matrix], Array], width: int) -> Array:
        """Return `width` numbers a row. The pairs' decisions are held only a block at a time."""
        if self._given:
            refuse_damaged(X)
        else:
            X = check_table(self, X, reset=False)
        n_rows = count_rows(X) if self._given else X.shape[0]
        require_memory(16 * n_rows * width, "The table of results", "Pass fewer rows at a time.")
        results = [finish(self._machine.decisions(Q, self.n_jobs)) for Q in self._blocks(X, n_rows)]
        return np.concatenate(results)

    def _blocks(self, X: Table, n_rows: int) -> Iterator[Checked]:
        n_pairs = len(self._machine.intercepts)
        row_bytes = 8 * (n_pairs + (self.shape_fit_[0] if self._given else 0))
        blocks = row_blocks(n_rows, row_bytes, _DECISIONS_PER_BLOCK // n_pairs)
        parts = iter([X]) if len(blocks) <= 1 else map(partial(take_rows, *indexable(X)), blocks)
        return map(self._tabulate, parts) if self._given else parts

    def _tabulate(self, Q: Table) -> Checked:
        function, X = self._given
        table = check_matrix(function(Q, X), "the kernel's result")
        if table.shape != (shape := (count_rows(Q), count_rows(X))):
            raise ValueError(f"kernel returned the shape {table.shape}, and must return {shape}.")
        return table


def _as_public(values: Checked, machine: Machine) -> Checked:
    return as_configured_csr(values) if sparse.issparse(machine.vectors) else values
