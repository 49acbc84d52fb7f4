"""The part of a kernel machine that does not depend on its kind of target."""

import copy
import math
from collections.abc import Callable
from functools import partial
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import indexable

from chalklearn._core import parameters as allowed
from chalklearn._core.alerts import warn
from chalklearn._core.checks import (
    check_is_fitted,
    check_table,
    check_table_and_target,
    flatten_column,
)
from chalklearn._core.memory import require_memory, row_blocks
from chalklearn._core.sklearn_private import Interval, Options, StrOptions, count_rows, take_rows
from chalklearn._core.snapshots import SnapshotMixin, on_snapshot
from chalklearn._core.sparse_checks import refuse_damaged
from chalklearn._core.sparse_output import as_configured_csr
from chalklearn._core.types import Array, Checked, Matrix, Table, Vector
from chalklearn.svm._kernels import call_kernel
from chalklearn.svm._smo import Settings

_STEP_LIMIT, _STEPS_PER_ROW = 10_000_000, 100
_DECISIONS_PER_BLOCK = 2**22

KERNEL_PARAMETERS = """
    kernel : {"rbf", "linear", "poly", "sigmoid", "precomputed"} or callable, default="rbf"
        exp(-gamma ‖q - x‖²), q·x, (gamma q·x + coef0) ** degree, or tanh(gamma q·x + coef0). With
        "precomputed", X holds each row's kernel with the training rows. A callable takes two
        collections of rows, of any kind, and returns that table.
    degree : int, default=3
        The power of the polynomial kernel.
    gamma : {"scale", "auto"} or float, default="scale"
        "scale" is 1 / (n_features * X.var()), and "auto" is 1 / n_features. Rows of weight 0 are
        left out of the variance.
    coef0 : float, default=0.0
        The constant in the polynomial and sigmoid kernels.
    shrinking : bool, default=True
        Drop rows that rest at a bound from the working set. The stopping test still sees them all.
"""
SHARED_CONSTRAINTS: dict[str, Any] = {
    "C": [Interval(Real, 0, math.inf, closed="right")],
    "kernel": [StrOptions({"linear", "poly", "rbf", "sigmoid", "precomputed"}), callable],
    "degree": [allowed.COUNT_OR_ZERO],
    "gamma": [StrOptions({"scale", "auto"}), allowed.NOT_NEGATIVE],
    "coef0": [Interval(Real, None, None, closed="neither")],
    "shrinking": ["boolean"],
    "tol": [allowed.POSITIVE],
    "cache_size": [allowed.POSITIVE],
    "verbose": ["verbose"],
    "max_iter": [allowed.COUNT, Options(Integral, {-1})],
    "n_jobs": allowed.N_JOBS,
}


class BaseSVM(SnapshotMixin, BaseEstimator):  # type: ignore[misc]
    """Checks X for each kind of kernel. A fit leaves its `DecisionFunctions` in `_functions`."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    @property
    @on_snapshot
    def coef_(self) -> Checked:
        check_is_fitted(self)
        if self._functions.kernel.name != "linear":
            raise AttributeError("coef_ exists only for the linear kernel.")
        coef = self._in_format_of_X(self._sign() * self._functions.weights)
        # This is a copy, so forbid writes that the model would never see.
        (coef.data if sparse.issparse(coef) else coef).flags.writeable = False
        return coef

    def _check_training_data(self, X: Table, y: Table) -> tuple[Checked, Array]:
        """Return the checked X or, if the kernel is a function, its kernel matrix; and y."""
        self._callable_kernel: Any = None  # or the function, and the rows that it is called with
        if callable(self.kernel):
            refuse_damaged(X)
            self._callable_kernel = self.kernel, copy.copy(X)
            require_memory(8 * count_rows(X) ** 2, "The kernel's table", "Use a named kernel.")
            self.shape_fit_ = getattr(X, "shape", (count_rows(X),))
            K = call_kernel(X, *self._callable_kernel)
            X, y = check_table_and_target(self, K, y, reset=True)
            del self.n_features_in_
        else:
            X, y = check_table_and_target(self, X, y, reset=True)
            if self.kernel == "precomputed" and X.shape[0] != X.shape[1]:
                raise ValueError(f"A precomputed kernel must be square, and X is {X.shape}.")
            self.shape_fit_ = X.shape
        return X, flatten_column(y)

    def _settings(self, n_rows: int) -> Settings:
        limit = max(_STEP_LIMIT, _STEPS_PER_ROW * n_rows) if self.max_iter == -1 else self.max_iter
        n_bytes = self.cache_size * 2**20
        return Settings(float(self.tol), int(limit), self.shrinking, n_bytes, self.n_jobs)

    def _bounds(self, weights: Vector) -> Vector:
        """Return C times each weight. That is 0 for a weight of 0, even if C is infinite."""
        return np.where(weights > 0, float(self.C), 0.0) * weights

    def _sign(self) -> int:
        """Return the factor between our decision functions and those that scikit-learn shows."""
        return 1

    def _publish(self, violation: float, settings: Settings) -> None:
        """Set the fitted attributes, in scikit-learn's layout, and warn if SMO was cut short."""
        fitted = self._functions
        self.support_ = fitted.support.astype(np.int32)
        self.support_vectors_ = self._in_format_of_X(fitted.vectors)
        self.dual_coef_ = self._in_format_of_X(self._sign() * fitted.beta)
        self.intercept_ = self._sign() * fitted.intercepts
        self.fit_status_ = int(violation > settings.tol)
        if self.fit_status_:
            warn(
                f"{type(self).__name__} stopped at its limit of {settings.max_steps:,} steps, with "
                f"a violation of {violation:.3g} against tol={self.tol}. Scale the columns, for "
                "example with StandardScaler, or lower C. Raise max_iter to let it run longer.",
                ConvergenceWarning,
            )

    def _in_format_of_X(self, values: Checked) -> Checked:
        return as_configured_csr(values) if sparse.issparse(self._functions.vectors) else values

    def _from_decisions(self, X: Table, convert: Callable[[Matrix], Array], width: int) -> Array:
        """Return convert(F), a table of `width` columns. F holds f(q) for each query and pair.

        With many classes F is far larger than the result, so it is held only a block at a time.
        """
        if self._callable_kernel:
            refuse_damaged(X)
            n_rows, kernel_width = count_rows(X), self.shape_fit_[0]
        else:
            X = check_table(self, X, reset=False)
            n_rows, kernel_width = X.shape[0], 0
        require_memory(16 * n_rows * width, "The table of results", "Pass fewer rows at a time.")
        n_pairs = len(self._functions.intercepts)
        blocks = row_blocks(n_rows, 8 * (n_pairs + kernel_width), _DECISIONS_PER_BLOCK // n_pairs)
        parts = iter([X]) if len(blocks) <= 1 else map(partial(take_rows, *indexable(X)), blocks)
        if self._callable_kernel:
            parts = (call_kernel(Q, *self._callable_kernel) for Q in parts)
        return np.concatenate([convert(self._functions.evaluate(Q, self.n_jobs)) for Q in parts])
