"""Principal component analysis (Li Hang, chapter 16).

1. Subtract the mean from each of the n rows of X, which gives A.
2. Take the truncated SVD of A, with singular values s_j and right singular vectors v_j. The v_j are
   the eigenvectors of the covariance matrix AᵀA / (n − 1), and its eigenvalues are
   λ_j = s_j² / (n − 1).
3. The j-th principal component of a row x is the score z_j = (x − mean) · v_j. It has the variance
   λ_j, which is the share λ_j / Σ λ of the total.

`fit` runs steps 1 and 2, and `transform` runs step 3.
"""

from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from scipy.sparse import issparse

from chalklearn._core import parameters as allowed
from chalklearn._core.alerts import warn
from chalklearn._core.checks import check_finite_table, check_is_fitted, check_numbers, check_table
from chalklearn._core.docstrings import with_sections
from chalklearn._core.fitting import Attempt, fitting
from chalklearn._core.memory import require_memory, row_blocks
from chalklearn._core.parameters import keep_parameters
from chalklearn._core.sklearn_private import Interval, RealNotInt, StrOptions
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Checked, Matrix, Seed, Table, Vector
from chalklearn._numerics.moments import Moments
from chalklearn.decomposition import _svd
from chalklearn.decomposition._linear_algebra.data_matrix import DataMatrix
from chalklearn.decomposition._linear_algebra.dense import centred, serial_blas
from chalklearn.decomposition._linear_algebra.factor import Factor, factor_from_scatter, factor_of
from chalklearn.decomposition._linear_algebra.rounding import RoundingErrors, unexplained
from chalklearn.decomposition._probabilistic_pca import (
    log_densities,
    log_evidence,
    with_eigenvalues,
)
from chalklearn.decomposition._projection import SOLVER_CONSTRAINTS, Projection, in_type
from chalklearn.decomposition._randomized_svd import randomized_svd
from chalklearn.decomposition._svd import Spectrum, computing, truncated_svd


def count_for_share(s: Vector, share: float, total: float) -> int:
    """Return the least k for which s_1² + ... + s_k² is more than `share` of the total ‖A‖²."""
    n_within = int(np.searchsorted(np.cumsum(s**2), share * total, "right"))
    return min(n_within + 1, len(s)) if total else 1


def most_probable_count(s: Vector, rank: int, n: int) -> int:
    """Return the k with the most evidence. If the rows lie in a subspace, that is its dimension."""
    if rank < len(s) or len(s) == 1:
        return max(rank, 1)
    return int(log_evidence(s**2, n).argmax()) + 1


@with_sections()
class PCA(Projection):
    """Finds the orthogonal directions in which the rows vary most, and projects on them.

    Parameters
    ----------
    n_components : int, float, "mle" or None, default None
        How many components to keep. A share between 0 and 1 keeps the fewest that explain more
        than that much of the variance, and "mle" chooses by Minka's approximation to the evidence.
        None keeps min(n_samples, n_features), or one fewer for "arpack" or for "auto" on sparse X.
    copy : bool, default True
        Accepted for compatibility. The caller's data is never changed.
    whiten : bool, default False
        Divide each score by its standard deviation. A component that is only rounding error gets
        the score 0, with a warning.
    svd_solver : {"auto", "full", "covariance_eigh", "arpack", "randomized"}, default "auto"
        "randomized" is the approximation of Halko, Martinsson and Tropp. The others all give the
        converged answer, by whichever method is quickest.
    tol : float, default 0
        Where the Lanczos method is used, it stops when each eigenvector's residual is at most this
        share of its eigenvalue. 0 means full precision, or 1e-6 for "auto" on a large dense X.
    iterated_power : int or "auto", default "auto"
        The number of power iterations of "randomized". "auto" is 7 if `n_components` is under a
        tenth of min(n_samples, n_features), and otherwise 4.
    n_oversamples : int, default 10
        How many more random vectors than components "randomized" uses.
    power_iteration_normalizer : {"auto", "QR", "LU", "none"}, default "auto"
        Accepted for compatibility. The iterates are always made orthonormal.
    random_state : int, RandomState or None, default None
        Draws the random vectors of "randomized". The other solvers do not depend on it.
    {n_jobs}

    Attributes
    ----------
    components_ : array of shape (n_components, n_features)
        The directions v_j, as rows. The largest entry of each is positive.
    explained_variance_, explained_variance_ratio_ : arrays of shape (n_components,)
        Each λ_j, and its share of the total variance.
    singular_values_ : array of shape (n_components,)
    mean_ : array of shape (n_features,)
    noise_variance_ : float
        The mean of the min(n_samples, n_features) − n_components eigenvalues that were left out.
    n_components_, n_samples_ : int

    Examples
    --------
    >>> from chalklearn.decomposition import PCA
    >>> X = [[1e9 - 3, 0], [1e9 + 3, 0], [1e9, 1], [1e9, -1], [1e9, 0]]
    >>> PCA().fit(X).explained_variance_.round(6).tolist()
    [4.5, 0.5]

    References
    ----------
    Tipping, M. E. and Bishop, C. M. (1999). Probabilistic principal component analysis. Journal of
    the Royal Statistical Society B, 61(3), 611-622.

    Minka, T. P. (2000). Automatic choice of dimensionality for PCA. NIPS 13, 598-604.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "n_components": [
            allowed.COUNT_OR_ZERO,
            Interval(RealNotInt, 0, 1, closed="neither"),
            StrOptions({"mle"}),
            None,
        ],
        **{name: ["boolean"] for name in ("copy", "whiten")},
        "svd_solver": [StrOptions({"auto", "full", "covariance_eigh", "arpack", "randomized"})],
        "iterated_power": [StrOptions({"auto"}), allowed.COUNT_OR_ZERO],
        **SOLVER_CONSTRAINTS,
    }

    def __init__(
        self,
        n_components: int | float | str | None = None,
        *,
        copy: bool = True,
        whiten: bool = False,
        svd_solver: str = "auto",
        tol: float = 0.0,
        iterated_power: int | str = "auto",
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        keep_parameters(self, locals())

    def fit(self, X: Table, y: None = None) -> Self:
        """Find the components of X."""
        with fitting(self) as attempt:
            self._fit(attempt, X)
        return self

    def fit_transform(self, X: Table, y: None = None) -> Matrix:
        """Find the components of X, and return its scores."""
        with fitting(self) as attempt:
            return self._scores(self._fit(attempt, X))

    def _fit(self, attempt: Attempt, X: Table) -> Checked:
        """Run steps 1 and 2, and return the checked X."""
        attempt.start_afresh("_factor")
        X = check_table(self, X, reset=True, lazily=True)
        A = DataMatrix(X, is_centred=True, n_jobs=self.n_jobs)  # step 1
        k = self._most_components(*A.shape, A.is_sparse)
        with computing(A.shape):
            spectrum = self._decompose(A, k)  # step 2
            self._store(spectrum, A.moments, A, A.dtype)
            if A.shape[1] <= _svd.FEW_COLUMNS:  # so that `partial_fit` can carry on
                self._factor = spectrum.factor or self._factor_from(spectrum, A)
        return X

    def _factor_from(self, spectrum: Spectrum, A: DataMatrix) -> Factor:
        """If no component was left out, diag(s) Vᵀ has the Gram matrix AᵀA."""
        if A.comoments is None or len(spectrum.s) < A.shape[1]:
            return factor_from_scatter(A)
        return Factor(*A.comoments[:3], spectrum.s[:, None] * spectrum.Vt)

    def partial_fit(self, X: Table, y: None = None) -> Self:
        """Take in more rows. The result is that of one exact `fit` on all the rows so far.

        The model keeps a matrix of up to n_features² numbers for this. `fit` keeps one too if X has
        at most 256 columns, and only then can this follow it.
        """
        with fitting(self):
            is_first = not hasattr(self, "components_")
            X = check_table(self, X, reset=is_first, lazily=True)
            factor, dtype = self._factor_of(X), X.dtype
            if not is_first:
                dtype = np.result_type(dtype, self._components().dtype)
                with computing(factor.R.shape):
                    factor = self._earlier_factor().merge(factor)
            self._finish(factor, dtype, issparse(X))
        return self

    def _most_components(self, n: int, d: int, is_sparse: bool) -> int:
        """Return how many singular values to compute, or refuse `n_components`."""
        k, solver, size = self.n_components, self.svd_solver, min(n, d)
        if k is None:
            return max(size - (solver == "arpack" or (solver == "auto" and is_sparse)), 1)
        if k == "mle" and n < d:
            raise ValueError("n_components='mle' is only supported if n_samples >= n_features.")
        if not isinstance(k, Integral) and solver == "randomized":
            raise ValueError(f"n_components={k!r} needs every eigenvalue. Use svd_solver='auto'.")
        if isinstance(k, Integral) and int(k) > size:
            raise ValueError(
                f"n_components={k} must be between 0 and min(n_samples, n_features)={size}, since "
                f"X has n_samples={n} and n_features={d}."
            )
        return int(k) if isinstance(k, Integral) else size

    def _decompose(self, A: DataMatrix, k: int) -> Spectrum:
        if self.svd_solver == "randomized":
            q = self.iterated_power
            q = (7 if k < 0.1 * min(A.shape) else 4) if q == "auto" else q
            return Spectrum(*randomized_svd(A, k, self.n_oversamples, q, self.random_state))
        n, d = A.shape  # Where scikit-learn's "auto" is exact, ours must be too.
        may_be_rough = not A.is_sparse and max(n, d) > 500 and (n < 10 * d or d > 1000)
        is_default = self.svd_solver == "auto" and may_be_rough
        tol = self.tol or (_svd.DEFAULT_TOL if is_default else _svd.FULL_PRECISION)
        if isinstance(share := self.n_components, RealNotInt):
            return truncated_svd(A, k, tol, lambda s: count_for_share(s, share, A.squares.sum()))
        return truncated_svd(A, k, tol)

    def _store(self, spectrum: Spectrum, moments: Moments, A: DataMatrix, dtype: Any) -> None:
        """Choose among the components, and set the attributes."""
        self._check_underflow(moments)
        n, errors = int(moments.weight[0]), RoundingErrors.of(moments, dtype)
        s, V, _ = spectrum
        if self.n_components == "mle":
            s = s[: most_probable_count(s, int((s > errors.along(V)).sum()), n)]
        elif isinstance(self.n_components, RealNotInt):
            s = s[: count_for_share(s, self.n_components, moments.scatter.sum())]
        s, V, _ = Spectrum(s, V[: len(s)]).with_fixed_signs()
        total, n_left, dof = moments.scatter.sum(), min(n, A.shape[1]) - len(s), max(n - 1, 1)
        rest = unexplained(A, s, V) if n_left else 0.0
        noise = rest / n_left / dof if n_left and rest > errors.outside(V) ** 2 else 0.0
        self.explained_variance_, self.singular_values_ = in_type(dtype, s**2 / dof, s)
        self.explained_variance_ratio_ = (s**2 / (total or 1)).astype(dtype)
        self.components_, self.mean_ = V.astype(dtype, "C"), moments.mean.astype(dtype)
        self.noise_variance_, self.n_samples_ = dtype.type(noise), n
        self.n_components_: Any = len(s)
        if isinstance(self.n_components, str | RealNotInt):  # scikit-learn's is NumPy's type then
            self.n_components_ = np.int64(len(s))
        self._is_rounding_error = s <= errors.along(V)
        if self.whiten:
            self._warn_of_whitening(errors.may_explain(s, V))

    def _warn_of_whitening(self, is_doubtful: Any) -> None:
        if n_lost := np.count_nonzero(self._is_rounding_error):
            warn(
                f"{n_lost} of the {self.n_components_} components vary only by rounding error, "
                "which whitening would magnify, so their scores are 0. Lower n_components."
            )
        elif is_doubtful.any():
            warn(
                f"Whitening magnifies {np.count_nonzero(is_doubtful)} of the components more than "
                "a million times. If they are rounding error, as when a column was computed from "
                "others, lower n_components."
            )

    def _earlier_factor(self) -> Factor:
        if not hasattr(self, "_factor"):
            raise ValueError(
                f"fit keeps what partial_fit needs only for up to {_svd.FEW_COLUMNS} columns. "
                "Give every batch, the first included, to partial_fit of a new PCA."
            )
        return self._factor

    def _factor_of(self, X: Checked) -> Factor:
        with computing(X.shape):
            return factor_of(DataMatrix(X, is_centred=True, n_jobs=self.n_jobs))

    def _finish(self, factor: Factor, dtype: Any, is_sparse: bool) -> None:
        """Step 2, on the few rows R that have the same singular values and vectors as A."""
        n, d = int(factor.weight), len(factor.origin)
        k = self._most_components(n, d, is_sparse)
        rows = np.vstack([factor.R, np.zeros((max(min(n, d) - len(factor.R), 0), d))])
        R = DataMatrix(rows, is_centred=False, n_jobs=self.n_jobs)
        with computing(R.shape):
            self._store(truncated_svd(R, k, _svd.FULL_PRECISION), factor.of_columns(), R, dtype)
        self._factor = factor

    def _centre(self) -> Vector:
        return check_numbers(self.mean_, (self.n_features_in_,), float, "mean_").copy()

    def _scales(self) -> Vector:
        return np.sqrt(self._variances()) if self.whiten else super()._scales()

    def _variances(self) -> Vector:
        """Return each λ_j, or 0 where it is only rounding error."""
        k = len(self.components_)
        variances = check_numbers(self.explained_variance_, (k,), float, "explained_variance_")
        if (variances < 0).any():
            raise ValueError("explained_variance_ holds a negative number. Fit again.")
        return np.where(np.resize(getattr(self, "_is_rounding_error", False), k), 0, variances)

    def _gaussian(self) -> tuple[Matrix, Vector, float]:
        check_is_fitted(self)
        noise = float(check_numbers(self.noise_variance_, (), float, "noise_variance_"))
        return self._components().astype(np.float64), self._variances(), noise

    def _is_singular(self, consequence: str) -> bool:
        V, variances, noise = self._gaussian()
        if variances.all() and (noise > 0 or len(V) == V.shape[1]):
            return False
        warn(f"The model has no variance in some direction, so {consequence}. Lower n_components.")
        return True

    def _square_matrix(self, V: Matrix, along: Vector, elsewhere: float) -> Matrix:
        require_memory(24.0 * V.shape[1] ** 2, "A covariance matrix", "Use components_ instead.")
        return with_eigenvalues(V, along, elsewhere).astype(self._components().dtype)

    def get_covariance(self) -> Matrix:
        """Return the covariance matrix of the probabilistic model."""
        return self._square_matrix(*self._gaussian())

    def get_precision(self) -> Matrix:
        """Return the inverse of `get_covariance()`, or with a warning its pseudo-inverse."""
        V, variances, noise = self._gaussian()
        self._is_singular("this is the pseudo-inverse of its covariance")
        inverses = 1 / np.where(variances > 0, variances, np.inf)
        return self._square_matrix(V, inverses, 1 / noise if noise > 0 else 0.0)

    def score_samples(self, X: Table) -> Vector:
        """Return each row's log-density under the probabilistic model."""
        V, variances, noise = self._gaussian()
        X, mean = check_table(self, X, reset=False, lazily=True), self._centre()
        dtype, (n, d) = np.result_type(X.dtype, self._components().dtype), X.shape
        if self._is_singular("it has no density, and each score is -inf"):
            check_finite_table(X)
            return np.full(n, -np.inf, dtype)

        def of_block(rows: slice) -> Vector:
            return log_densities(centred(X[rows], mean), V, variances, noise)

        with serial_blas(X.shape), np.errstate(all="ignore"):
            blocks = row_blocks(n, 24 * d, max(2**17 // d, 64))
            scores = np.concatenate(parallel_map(of_block, blocks, self.n_jobs)).astype(dtype)
        if not np.isfinite(scores).all():
            check_finite_table(X)
        return np.where(np.isnan(scores), -np.inf, scores)  # a row so far out that it overflowed

    def score(self, X: Table, y: None = None) -> float:
        """Return the mean of `score_samples`."""
        return float(self.score_samples(X).mean(dtype=np.float64))
