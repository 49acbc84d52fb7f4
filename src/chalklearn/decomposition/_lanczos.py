"""The largest eigenvalues of a positive semidefinite G, by the block Lanczos method.

G is needed only for its products. Vectors are rows here, and a block Q is eight of them.

1. Start the orthonormal basis V with a random block.
2. Multiply the newest block by G. The result has the coordinates Q G Vᵀ in the basis, which are new
   rows of H = V G Vᵀ, and a remainder W that is orthogonal to it.
3. Each eigenpair (θ, y) of the small matrix H gives an approximate one, (θ, v = y V), of G. Its
   residual v G − θ v equals y' W, where y' is the part of y in the newest block. G has an
   eigenvalue within that residual's length of θ. So stop if the length is at most tol · θ for each
   of the largest k.
4. Otherwise make W orthonormal, add it to the basis, and go to step 2. If the basis is full, first
   replace it by the best of the vectors v, which is known as a thick restart.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy import linalg
from sklearn.exceptions import ConvergenceWarning

from chalklearn._core.alerts import warn
from chalklearn._core.memory import require_memory
from chalklearn._core.threads import parallel_map, single_threaded_blas
from chalklearn._core.types import Matrix, Vector
from chalklearn._numerics.merging import merged

BLOCK = 8
MAX_STEPS = 5000
_ROUNDING = 16 * np.finfo(np.float64).eps
_TASK_ENTRIES = 2**19


@single_threaded_blas()
def top_eigenpairs(
    times_G: Callable[[Matrix], Matrix], size: int, k: int, tol: float,
    n_jobs: int | None, noise: float = 0.0,
) -> tuple[Vector, Matrix]:  # fmt: skip
    """Return the k largest eigenvalues, and their eigenvectors as rows. k is at most size / 8.

    The eigenvalues should be at most about 1. `noise` is the rounding error in a product with the
    square root of G, if it is more than the size of G suggests.
    """
    block = BLOCK
    while True:
        theta, vectors = _lanczos(times_G, Basis(size, k, block, n_jobs), k, tol, noise)
        if not _may_lack_copies(theta, block, tol):
            return theta, vectors
        block *= 2


def _lanczos(
    times_G: Callable[[Matrix], Matrix], basis: "Basis", k: int, tol: float, noise: float
) -> tuple[Vector, Matrix]:
    next_check, earlier = float(k + basis.block), (0, math.inf)
    for step in range(1, MAX_STEPS + 1):
        W = basis.remainder_of(times_G(basis.newest))  # step 2
        if basis.n >= next_check or basis.is_full or step == MAX_STEPS:
            theta, Y = basis.ritz_pairs(2 * k + basis.block if basis.is_full else k)  # step 3
            last = Y[:k, -basis.block :]
            residuals = np.sqrt(np.abs(np.sum(last @ (W @ W.T) * last, axis=1)))
            floor = _ROUNDING * theta[0] + noise * (math.sqrt(theta[0]) + noise) + 1e-300
            excess = (residuals / np.maximum(tol * theta[:k], floor)).max()
            if excess <= 1 or step == MAX_STEPS:
                break
            if basis.is_full:
                basis.restart(theta, Y)
            n_steps = _steps_to_next_check(earlier, now := (step, math.log(excess)))
            next_check, earlier = basis.n + n_steps * basis.block, now
        basis.extend(W)  # step 4
    if excess > 1:
        warn(
            f"The Lanczos method stopped after {MAX_STEPS} steps, with residuals {excess:.3g} "
            "times its tolerance. Raise tol, or ask for another number of components.",
            ConvergenceWarning,
        )
    return theta[:k], basis.combine(Y[:k])


def _steps_to_next_check(earlier: tuple[int, float], now: tuple[int, float]) -> float:
    """Step 3 costs as much as several products, so put it off until it is likely to succeed.

    Each pair is a step, and the logarithm of the factor by which its residuals were too large.
    """
    rate = (earlier[1] - now[1]) / (now[0] - earlier[0])
    return min(0.8 * now[1] / rate if 0 < rate < math.inf else math.inf, now[0] * 0.75 + 1)


def _may_lack_copies(theta: Vector, block: int, tol: float) -> bool:
    """A block of b vectors finds at most b copies of a repeated eigenvalue. Was any found b times?

    Further copies of the last eigenvalue would not matter.
    """
    margin = max(10 * tol, 1e-9) * theta + _ROUNDING * theta[0]
    is_repeated = (theta - margin)[: 1 - block] <= theta[block - 1 :]
    return bool((is_repeated & ((theta - margin)[: 1 - block] > theta[-1])).any())


class Basis:
    """The first n rows of V are orthonormal, and H = V G Vᵀ on and below its diagonal."""

    def __init__(self, size: int, k: int, block: int, n_jobs: int | None) -> None:
        capacity = min(max(4 * k, 16 * block), size - block)
        require_memory(8.0 * capacity * size, "The Lanczos basis", "Ask for fewer components.")
        self.V, self.H = np.empty((capacity, size)), np.zeros((capacity, capacity))
        self.n, self.block, self.n_jobs = 0, block, n_jobs
        self._rng = np.random.default_rng(0)  # the answer depends on it only within tol
        self._length = 0.0  # of the longest vector before its last orthogonalisation
        self.extend(self._rng.uniform(-1, 1, (block, size)))  # step 1

    @property
    def newest(self) -> Matrix:
        return self.V[self.n - self.block : self.n]

    @property
    def is_full(self) -> bool:
        return self.n + self.block > len(self.V)

    def remainder_of(self, product: Matrix) -> Matrix:
        """Record the product's coordinates in H, and return the part outside the basis.

        In exact arithmetic only the last two blocks have any. A pass over all of them then removes
        the rounding error, which would otherwise grow into false copies of eigenvalues.
        """
        W, H = np.ascontiguousarray(product), self.H[self.n - self.block : self.n, : self.n]
        recent = max(self.n - 2 * self.block, 0)
        H[:, :recent], H[:, recent:] = 0, self._project_out(W, recent)
        self._length = math.sqrt(np.einsum("ij,ij->i", W, W).max())
        H += self._project_out(W, 0)
        return W

    def extend(self, W: Matrix) -> None:
        """Add an orthonormal basis of W's rows."""
        squares, directions = np.linalg.eigh(W @ W.T)
        if squares[0] > 1e-4 * max(squares[-1], self._length**2):
            Q = (directions / np.sqrt(squares)).T @ W
        else:  # some direction is mostly rounding error, or missing: any new one will serve
            Q = W + self._rng.uniform(-1e-18, 1e-18, W.shape) * (self._length or 1)
            for _ in range(3):
                self._project_out(Q, 0)
                Q = np.ascontiguousarray(np.linalg.qr(Q.T)[0].T)
        self.V[self.n : self.n + self.block] = Q
        self.n += self.block

    def ritz_pairs(self, k: int) -> tuple[Vector, Matrix]:
        """Return the k largest eigenvalues θ of H, and their eigenvectors y as rows."""
        return largest_eigenpairs(self.H[: self.n, : self.n], k)

    def combine(self, Y: Matrix) -> Matrix:
        """Return Y V."""
        V = self.V[: self.n]
        return np.hstack(parallel_map(lambda part: Y @ V[:, part], self._parts(0), self.n_jobs))

    def restart(self, theta: Vector, Y: Matrix) -> None:
        self.V[: len(Y)], self.n = self.combine(Y), len(Y)
        self.H[: self.n, : self.n] = np.diag(theta)

    def _project_out(self, W: Matrix, first: int) -> Matrix:
        """Subtract from W its parts along the basis vectors from `first` on, and return those."""
        V, parts = self.V[first : self.n], self._parts(first)
        if len(parts) == 1:
            W -= (C := W @ V.T) @ V
            return np.asarray(C)
        C = merged(lambda part: W[:, part] @ V[:, part].T, parts, self.n_jobs)

        def subtract(part: slice) -> None:
            W[:, part] -= C @ V[:, part]

        parallel_map(subtract, parts, self.n_jobs)
        return C

    def _parts(self, first: int) -> list[slice]:
        """Cut the vectors into stretches, for threads to share."""
        size = self.V.shape[1]
        n_parts = max(min((self.n - first) * size // _TASK_ENTRIES // 2 * 2, 16), 1)
        return [slice(size * i // n_parts, size * (i + 1) // n_parts) for i in range(n_parts)]


def largest_eigenpairs(G: Matrix, k: int) -> tuple[Vector, Matrix]:
    """Return what `top_eigenpairs` does, by LAPACK, from the lower triangle of a stored G."""
    size, values = len(G), np.empty(0)
    if size > 32 and 0 < 8 * k < size:
        values, vectors = linalg.eigh(G, subset_by_index=(size - k, size - 1), check_finite=False)
    if len(values) < max(k, 1):  # LAPACK can find too few among equal eigenvalues
        values, vectors = np.linalg.eigh(G)
    return np.maximum(values[::-1][:k], 0), np.ascontiguousarray(vectors.T[::-1][:k])
