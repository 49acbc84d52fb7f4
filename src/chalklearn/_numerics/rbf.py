"""The Gaussian (RBF) kernel exp(-γ ‖q - x‖²), a block of rows q at a time.

The exponents z = γ ‖q - x‖² come from a matrix product. Any that its rounding could spoil are
computed again from the differences q - x.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from chalklearn._core.alerts import warn
from chalklearn._core.kernel import kernel
from chalklearn._core.memory import read_only, row_blocks
from chalklearn._core.types import Checked, Matrix, Vector
from chalklearn._numerics import lanes
from chalklearn._numerics.distances import power_sum
from chalklearn._numerics.elementary import exp
from chalklearn._numerics.lane_functions import exp as exp_in_lanes
from chalklearn._numerics.pairwise import (
    PANEL_WIDTH,
    PackedRows,
    in_format_of,
    largest_entry,
    panel_products,
)
from chalklearn._numerics.rows import Rows, as_rows

_RESOLUTION = 1e-10  # of an exponent, and so the relative error of a weight
_UNDERFLOW = 750  # e^-750 is zero
_ENTRIES_PER_BLOCK = 2**16
_FLOAT = np.finfo(np.float64)


class _Constants(NamedTuple):
    gamma: float
    packed_gamma: float  # γ for distances between the packed rows, which are scaled
    error: float  # of the product, relative to ‖q‖² + ‖x‖²
    norms: Vector  # each ‖x‖²
    largest_norm: float


class OwnRows(NamedTuple):
    """What a kernel needs for the weights among the rows of X."""

    centred: Rows
    X: Rows
    panels: Rows
    constants: _Constants
    zeros: Vector


class GaussianKernel:
    """Weights between any rows and those of X, in float64."""

    def __init__(self, X: Checked, gamma: float) -> None:
        self.X, self.gamma = X.astype(np.float64, copy=False), float(gamma)
        self.packed = PackedRows(self.X, np.float64)
        norms, scale = read_only(self.packed.squared_norms), self.packed.scale
        constants = self.gamma, self.gamma * scale * scale, self.packed.error, norms, norms.max()
        self._fixed = as_rows(self.X), self.packed.panels(), _Constants(*constants)
        self._zeros = np.zeros(len(norms))

    def weights(self, Q: Checked, *, relative: bool = False, out: Matrix | None = None) -> Matrix:
        """Return a row of weights for each row of Q. A narrow `out` gets only the first columns.

        With `relative`, each row is divided by its largest weight. That is done in the exponent,
        so the weights of a far row do not all underflow.
        """
        Q = in_format_of(Q, self.X).astype(np.float64, copy=False)
        K = np.empty((Q.shape[0], len(self._zeros))) if out is None else out
        centred, norms = self.packed.centre(Q)
        _fill(as_rows(Q), as_rows(centred), norms, *self._fixed, self._zeros, relative, K)
        return K

    def own_rows(self) -> OwnRows:
        return OwnRows(as_rows(self.packed.centre(self.X)[0]), *self._fixed, self._zeros)


def choose_gamma(X: Checked, gamma: Any) -> float:
    """Return γ for X's d columns: a given number, 1 / d for "auto", or 1 / (d σ²) for "scale".

    σ² is the variance of all of X's entries. If they are equal, "scale" gives 1.
    """
    if gamma != "scale":
        given = 1 / int(X.shape[1]) if gamma == "auto" else float(gamma)
        warn_if_kernel_is_constant(X, given)
        return given
    n_entries = X.shape[0] * X.shape[1]
    stored = X.data if sparse.issparse(X) else X.reshape(-1)
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        mean = stored.sum(dtype=np.float64) / n_entries
        blocks = row_blocks(len(stored), 0, _ENTRIES_PER_BLOCK)
        squares = sum(np.square(stored[block] - mean).sum() for block in blocks)
        squares += (n_entries - len(stored)) * mean * mean
        scaled = float(X.shape[0] / squares)
    if not squares and X.min() == X.max():  # and not merely too close for their squares
        return 1.0
    if not 0 < scaled < np.inf:
        raise ValueError("The variance of X is beyond the range of a float. Scale its columns.")
    return scaled


def warn_if_kernel_is_constant(X: Checked, factor: float) -> None:
    """Warn if factor · q·x and factor · ‖q - x‖² are below rounding for all the rows of X."""
    size = largest_entry(X)
    is_lost = size * size < _FLOAT.tiny or 4 * X.shape[1] * factor * size * size < _FLOAT.eps
    if is_lost and size and factor:
        warn(
            f"X's entries are at most {size:.3g}, too small for the kernel with these parameters "
            "to tell any two rows apart. Scale the columns, for example with StandardScaler."
        )


@kernel(exact=True)  # so that the weight of (q, x) is that of (x, q) to the last bit
def _fill(
    Q: Rows, centred: Rows, norms: Vector, X: Rows, panels: Rows, c: _Constants,
    zeros: Vector, relative: bool, K: Matrix,
) -> None:  # fmt: skip
    """K_ij <- exp(-z_ij), where z_ij = γ (‖q_i‖² + ‖x_j‖² - 2 q_i·x_j) and norms[i] = ‖q_i‖²"""
    width = panels.dense.shape[1]
    for left in range(0, K.shape[1], width):
        block = K[:, left : left + width]
        panel_products(centred, 0, panels, left // width, zeros, block)
    for i in range(len(K)):
        _set_weights(Q, i, norms[i], X, 0, c, relative, K[i])


@kernel(exact=True)
def fill_own_weights(own: OwnRows, top: int, left: int, K: Matrix) -> None:
    """K_ij <- the weight of dense rows top + i and left + j, where a panel starts at `left`"""
    centred, X, panels, c, zeros = own
    panel_products(centred, top, panels, left // PANEL_WIDTH, zeros, K)
    norms = c.norms[left:]
    for i in range(len(K)):
        z, norm = K[i], c.norms[top + i]
        if _is_accurate(norm + c.largest_norm, c):  # the usual case, in the widest vectors
            for j in range(0, len(z), lanes.LANES):
                squares = (norm + lanes.load(norms, j, 0.0)) + lanes.load(z, j, 0.0)
                lanes.store(z, j, exp_in_lanes(-c.packed_gamma * lanes.maximum(squares, 0.0)))
        else:
            _set_weights(X, top + i, norm, X, left, c, False, z)


@kernel(exact=True, inline=True)
def _is_accurate(norms: float, c: _Constants) -> bool:
    """Return whether the product resolves the exponent of two rows with this ‖q‖² + ‖x‖²."""
    return c.packed_gamma * c.error * norms <= _RESOLUTION


@kernel(exact=True)
def _set_weights(
    Q: Rows, i: int, norm: float, X: Rows, left: int, c: _Constants, relative: bool, z: Vector
) -> None:
    """Turn z_j = -2 q_i·x into exp(-γ ‖q_i - x‖²), for the row x = X[left + j]."""
    norms = c.norms[left:]
    for j in range(len(z)):
        z[j] = c.packed_gamma * max((norm + norms[j]) + z[j], 0.0)
    if not _is_accurate(norm + c.largest_norm, c):
        _refine(Q, i, norm, X, left, c, _least(z) if relative else 0.0, z)
    least = _least(z) if relative else 0.0
    for j in range(len(z)):
        z[j] = exp(least - z[j])


@kernel
def _refine(
    Q: Rows, i: int, norm: float, X: Rows, left: int, c: _Constants, least: float, z: Vector
) -> None:
    """Compute z_j from the differences, if it is inexact and e^-z_j may not be 0."""
    cutoff = least + _UNDERFLOW + 2 * c.packed_gamma * c.error * (norm + c.largest_norm)
    for j in range(len(z)):
        if not (_is_accurate(norm + c.norms[left + j], c) or z[j] > cutoff):
            z[j] = c.gamma * power_sum(Q, i, X, left + j, 2.0, 1.0)


@kernel
def _least(z: Vector) -> float:
    least = np.inf
    for j in range(len(z)):
        least = z[j] if z[j] < least else least
    return least
