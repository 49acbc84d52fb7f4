"""Where the iterations start: at random, or from the singular value decomposition (NNDSVD).

NNDSVD (Boutsidis and Gallopoulos 2008) makes a component of each of the k largest terms σ u vᵀ.

1. Split u and v into their positive and negative parts. The positive entries of u vᵀ are those
   of u₊ v₊ᵀ and of u₋ v₋ᵀ.
2. Keep the larger of these two, and share its size equally between W's column and H's row.
3. About half of the entries are now 0. "nndsvda" fills them with the mean of X, and "nndsvdar"
   with random numbers of a hundredth of that size.
"""

import math

import numpy as np
from sklearn.utils import check_random_state

from chalklearn._core.types import Checked, Matrix, Seed, Vector
from chalklearn.decomposition._linear_algebra.data_matrix import DataMatrix
from chalklearn.decomposition._nonnegative.machinery.blocks import transposed
from chalklearn.decomposition._randomized_svd import randomized_svd
from chalklearn.decomposition._svd import computing

_NEARLY_ZERO = 1e-6
_LEAST_MAXIMUM, _GREATEST_MEAN = 0.01, 256  # of X in ordinary units


def random_start(X: Checked, k: int, rng: np.random.RandomState) -> tuple[Matrix, Matrix]:
    """Return W and Hᵀ, with entries |z| √(mean / k) for a standard normal z."""
    size = math.sqrt(_mean(X) / k)
    H = size * np.abs(rng.standard_normal((k, X.shape[1])))
    return size * np.abs(rng.standard_normal((X.shape[0], k))), H.T


def nndsvd(X: Checked, k: int, seed: Seed, n_jobs: int | None) -> tuple[Matrix, Matrix]:
    """Steps 1 and 2: return W and Hᵀ."""
    U, sigma, V = _singular_triplets(X, k, seed, n_jobs)
    positive, negative = (_balanced(sign * U, sigma, sign * V) for sign in (1, -1))
    is_larger = _lengths(positive[0]) >= _lengths(negative[0]) * (1 - 1e-9)  # or tied
    W, Ht = (np.where(is_larger, *parts) for parts in zip(positive, negative, strict=True))
    return W, Ht


def fill_zeros(X: Checked, W: Matrix, Ht: Matrix, init: str, seed: Seed, bits: int) -> None:
    """Step 3, in place, where the user's table is 4^bits X.

    The factors grow as the square root of X, so its mean is the right size for them only where X
    is near 1. In units that are far from ordinary, the mean is taken in units of X's maximum.
    """
    mean, largest = _mean(X), float(X.max())
    unit = 2.0**-bits
    if largest and (largest / unit < _LEAST_MAXIMUM * unit or mean / unit > _GREATEST_MEAN * unit):
        unit = math.sqrt(largest)
    rng = check_random_state(seed) if init == "nndsvdar" else None
    for factor in W, Ht.T:
        is_zero = factor < _NEARLY_ZERO * unit
        if rng is not None:
            factor[is_zero] = np.abs(rng.standard_normal(is_zero.sum())) * (mean / unit / 100)
        else:
            factor[is_zero] = mean / unit if init == "nndsvda" else 0


def _singular_triplets(
    X: Checked, k: int, seed: Seed, n_jobs: int | None
) -> tuple[Matrix, Vector, Matrix]:
    """Return U, σ and V, by the randomised SVD.

    A start need not be exact, and with these settings a seed leads to scikit-learn's minimum.
    """
    is_tall = X.shape[0] > X.shape[1]
    wide = DataMatrix(transposed(X, n_jobs) if is_tall else X, is_centred=False, n_jobs=n_jobs)
    with computing(X.shape):
        sigma, right = randomized_svd(wide, k, 10, 7 if 10 * k < min(X.shape) else 4, seed)
        left = wide.times(right.T.astype(X.dtype)) / np.where(sigma > 0, sigma, np.inf)
    return (right.T, sigma, left) if is_tall else (left, sigma, right.T)


def _balanced(U: Matrix, sigma: Vector, V: Matrix) -> tuple[Matrix, Matrix]:
    """Return columns w and h of equal length, for which w hᵀ = σ u₊ v₊ᵀ."""
    U, V = np.maximum(U, 0), np.maximum(V, 0)
    u, v = _lengths(U), _lengths(V)
    length = np.sqrt(sigma * u * v)
    return U * (length / np.where(u > 0, u, 1)), V * (length / np.where(v > 0, v, 1))


def _lengths(columns: Matrix) -> Matrix:
    return np.sqrt(np.einsum("ik,ik->k", columns, columns))  # type: ignore[no-any-return]


def _mean(X: Checked) -> float:
    values = X if isinstance(X, np.ndarray) else X.data
    return float(values.sum(dtype=np.float64)) / math.prod(X.shape)
