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

from chalklearn._core.types import Checked, Matrix
from chalklearn.decomposition._svd import top_singular_triplets

_NEARLY_ZERO = 1e-6
_LEAST_MAXIMUM, _GREATEST_MEAN = 0.01, 256  # of X in ordinary units


def random_start(X: Checked, k: int, rng: np.random.RandomState) -> tuple[Matrix, Matrix]:
    """Return W and Hᵀ, with entries |z| √(mean / k) for a standard normal z."""
    size = math.sqrt(_mean(X) / k)
    H = size * np.abs(rng.standard_normal((k, X.shape[1])))
    return size * np.abs(rng.standard_normal((X.shape[0], k))), H.T


def nndsvd(X: Checked, k: int, n_jobs: int | None) -> tuple[Matrix, Matrix]:
    """Steps 1 and 2: return W and Hᵀ."""
    U, sigma, Vt = top_singular_triplets(X, k, n_jobs)
    positive, negative = (_balanced(sign * U, sigma, sign * Vt.T) for sign in (1, -1))
    is_larger = _lengths(positive[0]) >= _lengths(negative[0]) * (1 - 1e-9)  # or tied
    W, Ht = (np.where(is_larger, *parts) for parts in zip(positive, negative, strict=True))
    return W, Ht


def fill_zeros(
    X: Checked, W: Matrix, Ht: Matrix, init: str, rng: np.random.RandomState, is_rescaled: bool
) -> None:
    """Step 3, in place.

    The factors grow as the square root of X, so its mean is the right size for them only where X
    is near 1. In units that are far from ordinary, the mean is taken in units of X's maximum.
    """
    mean, largest = _mean(X), float(X.max())
    is_ordinary = largest >= _LEAST_MAXIMUM and mean <= _GREATEST_MEAN and not is_rescaled
    unit = 1 if is_ordinary or not largest else math.sqrt(largest)
    for factor in W, Ht.T:
        is_zero = factor < _NEARLY_ZERO * unit
        if init == "nndsvdar":
            factor[is_zero] = np.abs(rng.standard_normal(is_zero.sum())) * (mean / unit / 100)
        else:
            factor[is_zero] = mean / unit if init == "nndsvda" else 0


def _balanced(U: Matrix, sigma: Matrix, V: Matrix) -> tuple[Matrix, Matrix]:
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
