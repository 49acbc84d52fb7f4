"""Latent semantic analysis (Li Hang, chapter 17): the truncated SVD of a table that is not centred.

1. X has a row for each document, and a column for each term.
2. Take its truncated SVD, X ≈ U diag(s) Vᵀ. Each of the k rows of Vᵀ is a topic: a weight for each
   term.
3. A document x has the coordinates x V among the topics. For the rows of X these are U diag(s).

The book's matrix has the terms as rows, so its U and V are our V and U.
"""

from typing import Any, ClassVar, Self

from chalklearn._core import parameters as allowed
from chalklearn._core.checks import check_table
from chalklearn._core.docstrings import with_sections
from chalklearn._core.fitting import fitting
from chalklearn._core.parameters import keep_parameters
from chalklearn._core.sklearn_private import StrOptions
from chalklearn._core.types import Matrix, Seed, Table
from chalklearn._numerics.moments import moments_of
from chalklearn.decomposition import _svd
from chalklearn.decomposition._linear_algebra.data_matrix import DataMatrix
from chalklearn.decomposition._projection import SOLVER_CONSTRAINTS, Projection, in_type
from chalklearn.decomposition._randomized_svd import randomized_svd
from chalklearn.decomposition._svd import Spectrum, computing, truncated_svd

_DEFAULT_EFFORT = 5, 10  # n_iter and n_oversamples


@with_sections()
class TruncatedSVD(Projection):
    """Projects rows on the leading right singular vectors of X, which may be large and sparse.

    Parameters
    ----------
    n_components : int, default 2
        How many to keep. A table with fewer rows than this gives one for each row.
    algorithm : {"randomized", "arpack"}, default "randomized"
        Both give the converged answer, unless `n_iter` or `n_oversamples` is changed.
    n_iter, n_oversamples : int, default 5 and 10
        Any other values make "randomized" the approximation of Halko, Martinsson and Tropp, with
        that many power iterations and that many more random vectors than components.
    power_iteration_normalizer : {"auto", "QR", "LU", "none"}, default "auto"
        Accepted for compatibility. The iterates are always made orthonormal.
    random_state : int, RandomState or None, default None
        Draws the random vectors of that approximation. The converged answer does not depend on it.
    tol : float, default 0
        Where the Lanczos method is used, it stops when each eigenvector's residual is at most this
        share of its eigenvalue. 0 means 1e-6 for "randomized", and full precision for "arpack".
    {n_jobs}

    Attributes
    ----------
    components_ : array of shape (n_components, n_features)
        The right singular vectors, as rows. The largest entry of each is positive.
    singular_values_ : array of shape (n_components,)
    explained_variance_, explained_variance_ratio_ : arrays of shape (n_components,)
        The variance of each score over the training rows, and its share of the columns' total.
        These need not fall, since the first component mostly points at the mean.

    Examples
    --------
    >>> from chalklearn.decomposition import TruncatedSVD
    >>> TruncatedSVD(2).fit([[3, 0, 0], [4, 0, 0], [0, 2, 0], [0, 0, 1]]).singular_values_.tolist()
    [5.0, 2.0]

    References
    ----------
    Deerwester, S., Dumais, S. T., Furnas, G. W., Landauer, T. K. and Harshman, R. (1990). Indexing
    by latent semantic analysis. Journal of the American Society for Information Science, 41(6).
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "n_components": [allowed.COUNT],
        "algorithm": [StrOptions({"randomized", "arpack"})],
        "n_iter": [allowed.COUNT_OR_ZERO],
        **SOLVER_CONSTRAINTS,
    }

    def __init__(
        self,
        n_components: int = 2,
        *,
        algorithm: str = "randomized",
        n_iter: int = 5,
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
        random_state: Seed = None,
        tol: float = 0.0,
        n_jobs: int | None = None,
    ) -> None:
        keep_parameters(self, locals())

    def fit(self, X: Table, y: None = None) -> Self:
        """Find the singular vectors of X."""
        self._fit(X)
        return self

    def fit_transform(self, X: Table, y: None = None) -> Matrix:
        """Find the singular vectors of X, and return its scores."""
        return self._fit(X)

    def _fit(self, X: Table) -> Matrix:
        with fitting(self) as attempt:
            attempt.start_afresh()
            X = check_table(self, X, reset=True, lazily=True)
            A = DataMatrix(X, is_centred=False, n_jobs=self.n_jobs)
            with computing(A.shape):
                s, V, _ = self._decompose(A).with_fixed_signs()  # step 2
                self._check_underflow(A.moments)
                Z = A.times(V.T)  # step 3
                variances = moments_of(Z, None, self.n_jobs).variance(ddof=0)
            total = A.moments.variance(ddof=0).sum()
            self.singular_values_, self.explained_variance_ = in_type(X.dtype, s, variances)
            self.explained_variance_ratio_ = (variances / (total or 1)).astype(X.dtype)
            self.components_ = V.astype(X.dtype, "C")
        return Z.astype(X.dtype, copy=False)

    def _decompose(self, A: DataMatrix) -> Spectrum:
        n, d = A.shape
        if self.n_components > d:
            raise ValueError(f"n_components={self.n_components} must be at most n_features={d}.")
        k, is_arpack = min(int(self.n_components), n), self.algorithm == "arpack"
        if not is_arpack and (self.n_iter, self.n_oversamples) != _DEFAULT_EFFORT:
            p, q = self.n_oversamples, self.n_iter
            return Spectrum(*randomized_svd(A, k, p, q, self.random_state))
        tol = self.tol or (_svd.FULL_PRECISION if is_arpack else _svd.DEFAULT_TOL)
        return truncated_svd(A, k, tol)
