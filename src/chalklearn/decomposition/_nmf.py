"""Non-negative matrix factorisation: X ≈ W H, with no negative entry in W or H.

1. Choose a start for W and H (`_nonnegative/starts.py`).
2. With H fixed, lower the objective (`objective.py`) by changing W.
3. With W fixed, lower it by changing H.
4. Repeat steps 2 and 3 until they converge (`fit.py`).

Steps 2 and 3 are those of `coordinate_descent.py` or of `multiplicative_updates.py`. New rows get
their weights from step 2 alone (`weights.py`).
"""

from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from chalklearn._core import parameters as allowed
from chalklearn._core.alerts import warn
from chalklearn._core.checks import (
    check_is_fitted,
    check_matrix,
    check_not_negative,
    check_numbers,
    check_table,
)
from chalklearn._core.docstrings import with_sections
from chalklearn._core.fitting import fitting
from chalklearn._core.memory import aligned_copy, require_memory
from chalklearn._core.parameters import check_parameters, keep_parameters
from chalklearn._core.progress import progress
from chalklearn._core.sklearn_private import Interval, StrOptions
from chalklearn._core.snapshots import SnapshotMixin
from chalklearn._core.types import Checked, Indices, Matrix, Seed, Table
from chalklearn.decomposition._nonnegative import starts
from chalklearn.decomposition._nonnegative.fit import (
    Limits,
    Outcome,
    fit_by_descent,
    fit_by_updates,
)
from chalklearn.decomposition._nonnegative.machinery.blocks import Blocks
from chalklearn.decomposition._nonnegative.machinery.sums import FixedFactor, divergences
from chalklearn.decomposition._nonnegative.objective import (
    Objective,
    Penalty,
    error_of,
    least_value,
)
from chalklearn.decomposition._nonnegative.units import (
    Units,
    times_power_of_two,
    units_for_fit,
    units_for_transform,
)
from chalklearn.decomposition._nonnegative.weights import weights_by_descent, weights_by_updates

_BETAS = {"frobenius": 2, "kullback-leibler": 1, "itakura-saito": 0}


@with_sections()
class NMF(SnapshotMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Writes each row as a sum of a few components, where nothing is negative: X ≈ W H.

    H's rows are the components, such as topics or the parts of images, and W holds each row's
    weights. For an X of n rows and d columns, and with ρ = `l1_ratio`, it minimises

        Σ_ij d_β(x_ij, (W H)_ij) + alpha_W d R(W) + alpha_H n R(H),
        where R(A) = ρ Σ a + (1 − ρ) Σ a² / 2.

    With the Kullback-Leibler loss on counts of words, it is probabilistic latent semantic analysis.

    Parameters
    ----------
    n_components : int, "auto" or None, default="auto"
        How many components. None means one for each column, and so does "auto" unless
        `init="custom"`, where the start's shape decides.
    init : {"nndsvda", "nndsvd", "nndsvdar", "random", "custom"} or None, default=None
        The start. "nndsvd" takes the non-negative parts of X's singular vectors, "nndsvda" fills
        their zeros with X's mean, and "nndsvdar" with small random numbers. "custom" takes the W
        and H that are passed to `fit`. None means "nndsvda", or "random" if there are more
        components than rows or columns.
    solver : {"cd", "mu"}, default="cd"
        Coordinate descent, for the Frobenius loss only, or multiplicative updates.
    beta_loss : float or {"frobenius", "kullback-leibler", "itakura-saito"}, default="frobenius"
        The β of the divergence d_β. The names stand for 2, 1 and 0. For β ≤ 0, X may hold no zero.
    tol : float, default=1e-4
        "cd" stops when its projected gradient is this share of the first one. "mu" stops when ten
        iterations lower the error by less than this share of the start's error.
    max_iter : int, default=200
        The most iterations, in `fit` and in `transform`.
    random_state : int, RandomState or None, default=None
        Seeds the start and `shuffle`.
    alpha_W : float, default=0.0
        The strength of the penalty on W.
    alpha_H : float or "same", default="same"
        That of the penalty on H.
    l1_ratio : float, default=0.0
        The share of each penalty that is L1, which makes entries exactly 0.
    verbose : bool or int, default=0
        Whether to show the fit's progress.
    shuffle : bool, default=False
        Whether "cd" fits the components in a new random order each time.
    {n_jobs}

    Attributes
    ----------
    components_ : array of shape (n_components, n_features)
        H.
    n_components_ : int
        Its number of rows.
    reconstruction_err_ : float
        √(2 Σ d_β) on the training rows, which for the Frobenius loss is ‖X − W H‖.
    n_iter_ : int
        Iterations that the fit took.
    n_features_in_ : int
        Columns of X.
    feature_names_in_ : array of str
        Their names, if X had them.

    References
    ----------
    D. D. Lee and H. S. Seung (2001). Algorithms for non-negative matrix factorization. NIPS 13.

    A. Cichocki and A.-H. Phan (2009). Fast local algorithms for large scale nonnegative matrix
    and tensor factorizations. IEICE Transactions on Fundamentals E92-A(3), 708-721.

    C. Févotte and J. Idier (2011). Algorithms for nonnegative matrix factorization with the
    β-divergence. Neural Computation 23(9), 2421-2456.

    Li Hang (2019). Statistical Learning Methods, second edition, chapters 17 and 18.

    Examples
    --------
    Each of these rows is a sum of (1, 1, 0, 0) and (0, 0, 1, 2):

    >>> from chalklearn.decomposition import NMF
    >>> model = NMF(2).fit([[3, 3, 0, 0], [0, 0, 2, 4], [1, 1, 1, 2]])
    >>> H = model.components_
    >>> (H / H.max(axis=1, keepdims=True)).round(2).tolist()
    [[0.0, 0.0, 0.5, 1.0], [1.0, 1.0, 0.0, 0.0]]
    >>> model.inverse_transform(model.transform([[5, 5, 3, 6]])).round(1).tolist()
    [[5.0, 5.0, 3.0, 6.0]]
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "n_components": [allowed.COUNT, None, StrOptions({"auto"})],
        "init": [StrOptions({"random", "nndsvd", "nndsvda", "nndsvdar", "custom"}), None],
        "solver": [StrOptions({"cd", "mu"})],
        "beta_loss": [StrOptions(set(_BETAS)), Interval(Real, None, None, closed="neither")],
        "tol": [allowed.NOT_NEGATIVE],
        "max_iter": [allowed.COUNT],
        "random_state": ["random_state"],
        "alpha_W": [allowed.NOT_NEGATIVE],
        "alpha_H": [allowed.NOT_NEGATIVE, StrOptions({"same"})],
        "l1_ratio": [allowed.UP_TO_ONE],
        "verbose": ["verbose"],
        "shuffle": ["boolean"],
        "n_jobs": allowed.N_JOBS,
    }

    def __init__(
        self,
        n_components: int | str | None = "auto",
        *,
        init: str | None = None,
        solver: str = "cd",
        beta_loss: float | str = "frobenius",
        tol: float = 1e-4,
        max_iter: int = 200,
        random_state: Seed = None,
        alpha_W: float = 0.0,
        alpha_H: float | str = "same",
        l1_ratio: float = 0.0,
        verbose: bool | int = 0,
        shuffle: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        keep_parameters(self, locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def fit(self, X: Table, y: object = None, **params: Any) -> Self:
        """Find the components. `params` may hold the `W` and `H` of `fit_transform`."""
        self._fit(X, **params)
        return self

    def fit_transform(self, X: Table, y: object = None, W: Table = None, H: Table = None) -> Matrix:
        """Find the components, and return W. With `init="custom"`, start from this W and H."""
        return self._fit(X, W, H)

    def transform(self, X: Table) -> Matrix:
        """Return the weights of X's rows, in an array of shape (n_samples, n_components)."""
        check_is_fitted(self, "components_")
        return self._weights(X)[0]

    def inverse_transform(self, X: Table) -> Matrix:
        """Return W H, for weights W such as `transform` gives."""
        check_is_fitted(self, "components_")
        W, H = check_matrix(X, "X"), np.asarray(self.components_)
        if W.shape[1] != len(H):
            raise ValueError(f"X has {W.shape[1]} columns, for {len(H)} components.")
        return W @ H  # type: ignore[no-any-return]

    def _fit(self, X: Table, W: Table = None, H: Table = None) -> Matrix:
        with fitting(self) as attempt:
            attempt.start_afresh()
            X, dtype = self._table(X, reset=True)
            units = units_for_fit(X)
            X, objective = times_power_of_two(X, -units.x), self._objective(X, units)
            W, Ht = (aligned_copy(factor, X.dtype) for factor in self._start(X, W, H, units))
            blocks = Blocks(X, W.shape[1], objective.beta, self.n_jobs)
            outcome = self._solve(blocks, W, Ht, objective, units)
            error = error_of(divergences(blocks, W, FixedFactor(Ht), objective.beta))
            self.components_ = np.ascontiguousarray(_finished(Ht, units.h, dtype).T)
            self.n_components_, self.n_iter_ = W.shape[1], outcome.n_iter
            self.reconstruction_err_ = np.float64(error * _unit_of_error(units, objective.beta))
            W = _finished(W, units.w, dtype)
            self._warn_if_short(outcome)
            if not (W.any() and self.components_.any()) and blocks.row_totals().any():
                warn("The penalties have made W H all zeros. Lower alpha_W and alpha_H.")
        return W  # type: ignore[no-any-return]

    def _start(self, X: Checked, W: Table, H: Table, units: Units) -> tuple[Matrix, Matrix]:
        """Step 1: return W and Hᵀ."""
        (n, d), k = X.shape, self.n_components
        if self.init == "custom":
            H = _given_factor(H, "H", (None if k == "auto" else k or d, d))
            W = _given_factor(W, "W", (n, len(H)))
            return times_power_of_two(W, -units.w), times_power_of_two(H, -units.h).T
        if W is not None or H is not None:
            warn("The provided W or H is ignored. Pass init='custom' to use it.", RuntimeWarning)
        k = d if k in (None, "auto") else int(k)
        require_memory(8 * k * (4 * (n + d) + 3 * k), "Fitting", "Use a smaller n_components.")
        init = self.init or ("nndsvda" if k <= min(n, d) else "random")
        if init == "random":
            return starts.random_start(X, k, check_random_state(self.random_state))
        if k > min(n, d):
            raise ValueError(
                f"init = {init!r} can only be used when n_components <= min(n_samples, "
                f"n_features), which is {min(n, d)}. Use fewer components, or init='random'."
            )
        if (init, self.solver) == ("nndsvd", "mu"):
            warn(
                "The multiplicative update ('mu') solver cannot update zeros, and init='nndsvd' "
                "starts with many. Use 'nndsvda' or 'nndsvdar'."
            )
        W, Ht = starts.nndsvd(X, k, self.random_state, self.n_jobs)
        starts.fill_zeros(X, W, Ht, init, self.random_state, units.h)
        return W, Ht

    def _solve(
        self, X: Blocks, W: Matrix, Ht: Matrix, objective: Objective, units: Units
    ) -> Outcome:
        """Steps 2 to 4, in place."""
        limits, k = self._limits(), W.shape[1]
        with progress(self, limits.max_iter) as report, np.errstate(all="ignore"):
            if self.solver == "mu":
                unit = _unit_of_error(units, objective.beta)
                return fit_by_updates(X, W, Ht, objective, limits, report, unit)
            order: Callable[[], Indices] = np.arange(k).copy
            if self.shuffle:
                order = partial(check_random_state(self.random_state).permutation, k)
            return fit_by_descent(X, W, Ht, objective, limits, report, order)

    def _weights(self, X: Table) -> tuple[Matrix, Outcome]:
        check_parameters(self)
        X, dtype = self._table(X, reset=False)
        H = check_numbers(
            self.components_, (len(self.components_) or 1, X.shape[1]), float, "components_"
        )
        check_not_negative(H, "the components_ of NMF")
        units = units_for_transform(X, H)
        objective = self._objective(X, units)
        if objective.beta != 2 and not (is_used := H.any(axis=0)).all() and is_used.any():
            # No weights can fit such a column, and its vast divergence would hide their progress.
            X, H = X[:, is_used] if sparse.issparse(X) else X.compress(is_used, 1), H[:, is_used]
        blocks = Blocks(times_power_of_two(X, -units.x), len(H), objective.beta, self.n_jobs)
        fixed = FixedFactor(aligned_copy(times_power_of_two(H, -units.h).T, X.dtype))
        solve = weights_by_updates if self.solver == "mu" else weights_by_descent
        with np.errstate(all="ignore"):
            W, outcome = solve(blocks, fixed, objective, self._limits())
        W = _finished(W, units.w, dtype)
        self._warn_if_short(outcome)
        return W, outcome

    def _table(self, X: Table, reset: bool) -> tuple[Checked, Any]:
        """Return X in the precision to work in, and the precision to answer in."""
        X = check_table(self, X, reset=reset)
        check_not_negative(X, "factorised by NMF. Shift or scale X, as MinMaxScaler does")
        if self._beta() <= 0 and not X.min():
            raise ValueError(
                "When beta_loss <= 0 and X contains zeros, the divergence is infinite. "
                "Add a small number to X, or use a positive beta_loss."
            )
        return X.astype(np.float64, copy=False) if sparse.issparse(X) else X, X.dtype

    def _beta(self) -> float:
        beta = float(_BETAS[self.beta_loss] if isinstance(self.beta_loss, str) else self.beta_loss)
        if self.solver == "cd" and beta != 2:
            raise ValueError(
                f"Invalid beta_loss parameter: solver 'cd' does not handle beta_loss = "
                f"{self.beta_loss!r}. Pass solver='mu'."
            )
        return beta

    def _objective(self, X: Checked, units: Units) -> Objective:
        alpha_H = self.alpha_W if self.alpha_H == "same" else self.alpha_H
        on_w, on_h = (
            Penalty(strength * self.l1_ratio, strength * (1 - self.l1_ratio))
            for strength in (float(self.alpha_W) * X.shape[1], float(alpha_H) * X.shape[0])
        )
        return units.convert(Objective(self._beta(), on_w, on_h))

    def _limits(self) -> Limits:
        return Limits(float(self.tol), int(self.max_iter))

    def _warn_if_short(self, outcome: Outcome) -> None:
        if self.tol and not outcome.has_converged:
            message = (
                f"Maximum number of iterations {self.max_iter} reached. Raise max_iter or tol."
            )
            warn(message, ConvergenceWarning)


def non_negative_factorization(
    X: Table, W: Table = None, H: Table = None, n_components: int | str | None = "auto", *,
    init: str | None = None, update_H: bool = True, solver: str = "cd",
    beta_loss: float | str = "frobenius", tol: float = 1e-4, max_iter: int = 200,
    alpha_W: float = 0.0, alpha_H: float | str = "same", l1_ratio: float = 0.0,
    random_state: Seed = None, verbose: bool | int = 0, shuffle: bool = False,
) -> tuple[Matrix, Matrix, int]:  # fmt: skip
    """Return W, H and the number of iterations. The parameters are those of `NMF`.

    With `update_H=False`, H is held fixed and only W is found, as by `NMF.transform`.
    """
    model = NMF(**{name: x for name, x in locals().items() if name in NMF().get_params()})
    if update_H:
        return model._fit(X, W, H), model.components_, model.n_iter_  # noqa: SLF001
    check_parameters(model)
    if W is not None:
        warn("When update_H=False, the provided initial W is not used.", RuntimeWarning)
    X = check_matrix(X, "X")
    k = None if n_components == "auto" else n_components or X.shape[1]
    model.components_ = _given_factor(H, "H", (k, X.shape[1]))
    W, outcome = model._weights(X)  # noqa: SLF001
    return W, model.components_.astype(W.dtype), outcome.n_iter


def _given_factor(factor: Table, name: str, shape: tuple[Any, int]) -> Matrix:
    """Return a factor that the user gave. A length of None in `shape` allows any."""
    if factor is None:
        raise ValueError(f"{name} is missing. Pass it, as an array of shape {shape}.")
    factor = check_matrix(factor, name)
    factor = factor.toarray() if sparse.issparse(factor) else factor
    factor = check_numbers(factor, (shape[0] or len(factor), shape[1]), float, name)
    check_not_negative(factor, f"the factor {name} of NMF")
    if not factor.any():
        raise ValueError(f"{name} is full of zeros. Give it some positive entries.")
    return factor  # type: ignore[no-any-return]


def _finished(factor: Matrix, bits: int, dtype: Any) -> Matrix:
    """Return a factor in the user's units and precision, with 0 for entries at their bound."""
    factor[factor <= least_value(factor.dtype)] = 0
    with np.errstate(over="ignore"):
        factor = np.asarray(times_power_of_two(factor, bits), dtype)
    if not np.isfinite(factor).all():
        raise ValueError(
            f"The factors overflowed {factor.dtype}. Bring X's rows, and any start, to like "
            "sizes, or use a beta_loss nearer to 1."
        )
    return factor


def _unit_of_error(units: Units, beta: float) -> float:
    with np.errstate(over="ignore"):
        return float(np.exp2(units.x * beta / 2))
