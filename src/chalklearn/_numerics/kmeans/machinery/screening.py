"""Estimates of many distances at once, in float32, with a bound on their error.

Rows and centres are centred, scaled and rounded, and a matrix product gives the estimate
E = ‖x‖² + ‖m‖² − 2 x·m of D = ‖x − m‖². Its error is at most e (‖x‖² + ‖m‖²), where e allows one
rounding for each term. Since ‖m‖² ≤ 2 ‖x‖² + 2 D, the error is also at most e (3 ‖x‖² + 2 D). So

    (E − 3 e ‖x‖²) (1 − 4 e)  ≤  D  ≤  (E + 3 e ‖x‖²) (1 + 4 e).

Wherever these bounds leave a choice open, the caller computes D itself. A bound that is NaN or
infinite, after an overflow, leaves every choice open.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from chalklearn._core.checks import check_finite_table
from chalklearn._core.kernel import kernel
from chalklearn._core.memory import read_only
from chalklearn._core.team import steps_per_call, team_size
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Checked, Indices, Matrix, Real, Vector
from chalklearn._numerics.kmeans.distances import Centres, sparse_products
from chalklearn._numerics.moments import moments_of
from chalklearn._numerics.pairwise import largest_entry, power_of_two_near
from chalklearn._numerics.products import multiply
from chalklearn._numerics.rows import Rows, as_rows
from chalklearn._numerics.streaming import prefetch_start_of_row
from chalklearn._numerics.vectors import copy, squared_norm

Result = TypeVar("Result")

TILE = 64  # rows that are screened together, and the bits of one word
_SAMPLE_ROWS = 15
_ROUNDING = 2.0**-24
_SMALLEST, _LARGEST = 1e-30, 1e36  # squares that float32 holds with room to spare
_TOO_SMALL, _TOO_LARGE = 1e-280, 1e307  # the same for their sums in float64
_LINE = 16  # floats in a cache line
_ROWS_AHEAD = 8


class Rounded(NamedTuple):
    """Vectors as (x − origin) / scale in float32, and their squared lengths in those units."""

    values: Matrix  # empty for sparse rows, whose products are taken in float64
    norms: Vector


class Screen(NamedTuple):
    """All that a kernel needs to estimate the distances from the rows to some centres."""

    rows: Rounded
    centres: Rounded
    scale: float
    error: float  # e
    floor: float  # the error of underflow, or infinity if no estimate can be trusted


class Buffers(NamedTuple):
    batch: Matrix  # a tile's rounded rows
    products: Matrix  # x_t·m_l at [l, t]
    wide: Vector  # one sparse row's products, with room to store whole vectors
    reals: Matrix  # three numbers for each row of a tile
    labels: Indices
    chosen: Indices  # the rows to screen


class Frame(NamedTuple):
    """An origin among the rows, and a power of two that is about as large as their spread."""

    origin: Vector
    scale: float

    @classmethod
    def of(cls, X: Checked) -> "Frame":
        if not isinstance(X, np.ndarray):
            return cls(np.empty(0), max(power_of_two_near(largest_entry(X)), _TOO_SMALL**0.5))
        sample = np.sort(X[:: -(-len(X) // _SAMPLE_ROWS)], axis=0).astype(np.float64, "C")
        with np.errstate(all="ignore"):
            spread = float((sample[-1] - sample[0]).max())
        return cls(sample[len(sample) // 2], max(power_of_two_near(spread), _TOO_SMALL**0.5))


class Points:
    """Weighted rows, dense or sparse, with the rounded copy that screens them."""

    def __init__(
        self, X: Checked, weights: Vector | None, n_jobs: int | None, frame: Frame | None = None
    ) -> None:
        self.X, self.rows, self.n_jobs, (n, d) = X, as_rows(X), n_jobs, X.shape
        self.is_sparse = self.rows.is_sparse
        self.weights = read_only(np.ones(n) if weights is None else weights)
        self.frame = frame or Frame.of(X)
        self._rounded = new_rounded(n, 0 if self.is_sparse else d)
        self._blocks: dict[int, list[slice]] = {}  # these two are by the number of centres
        self._buffers: dict[int, Buffers] = {}
        self._squares = total = sum(self.in_blocks(self._round, n_centres=_LINE))
        check_squares(X, total)
        if frame is None and total < _TOO_SMALL and _varies(X):
            raise ValueError("X is too small to square in float64. Rescale it.")

    def _round(self, block: slice) -> float:
        return round_rows(self.rows, block.start, block.stop, *self.frame, self._rounded)

    def __len__(self) -> int:
        return len(self.weights)

    def mean_variance(self) -> float:
        """Return the mean of the columns' variances, without weights."""
        X, n = self.X, len(self)
        if self.is_sparse:  # the sum of squares is known, and serves unless there is an offset
            sums = np.bincount(X.indices, X.data)
            if (scatter := self._squares - np.einsum("j,j", sums, sums) / n) > self._squares / 1e4:
                return float(scatter / n / X.shape[1])
        return float(moments_of(X, None, self.n_jobs).scatter.mean() / n)

    def take(self, positions: Indices) -> Matrix:
        """Return some rows, dense and in float64."""
        return np.asarray(
            self.X[positions].toarray() if self.is_sparse else self.X[positions], float
        )

    def in_blocks(self, work: Callable[[slice], Result], n_centres: int) -> list[Result]:
        """Call `work` on blocks of whole tiles, on threads if there is enough of it."""
        if n_centres not in self._blocks:
            n, per_row = len(self), work_per_row(self.X, n_centres)
            size = min(-(-n // team_size(n * per_row, 1, self.n_jobs)), steps_per_call(per_row))
            size = -(-size // TILE) * TILE
            self._blocks[n_centres] = [slice(i, min(i + size, n)) for i in range(0, n, size)]
        return parallel_map(work, self._blocks[n_centres], self.n_jobs)

    def centres_at_rows(self, positions: Indices) -> Centres:
        if not self.is_sparse:
            return Centres.at(self.take(positions), is_sparse=False)
        k = len(positions)
        centres = Centres(np.zeros((self.X.shape[1], k)), np.empty(k), np.empty(0))
        _scatter_rows(self.rows, positions, centres)
        return centres

    def screen_for(self, centres: Centres) -> Screen:
        return new_screen(self._rounded, centres, self.frame)

    def buffers_for(self, block: slice, k: int) -> Buffers:
        """Those of a whole table are kept, since a small one's work is quicker than making them."""
        n = block.stop - block.start
        if n == len(self.weights) and k in self._buffers:
            return self._buffers[k]
        buffers = new_buffers(n, self._rounded.values.shape[1], k)
        return self._buffers.setdefault(k, buffers) if n == len(self.weights) else buffers


def work_per_row(X: Checked, n_centres: int) -> float:
    """Return about how many multiply-adds it takes to screen a row. A sparse entry costs more."""
    length = X.shape[1] if isinstance(X, np.ndarray) else 4 * X.nnz / X.shape[0]
    return float((length + _LINE) * (n_centres + _LINE))


def check_squares(X: Checked, total: float) -> None:
    """Refuse rows whose Σ ‖x − origin‖² is not finite, or so large that a later sum may not be."""
    if not total * X.shape[0] < _TOO_LARGE:
        check_finite_table(X)
        raise ValueError("X is too large to square in float64. Rescale it.")


def new_screen(rows: Rounded, centres: Centres, frame: Frame) -> Screen:
    k, d = len(centres.as_matrix()), rows.values.shape[1]
    is_in_range = _round_centres(centres, *frame, rounded := new_rounded(k, d))
    error = (16 + d) * _ROUNDING
    floor = _SMALLEST if is_in_range and error < 0.1 else math.inf
    return Screen(rows, rounded, frame.scale, error, floor)


def new_buffers(n: int, d: int, k: int) -> Buffers:
    batch, products, reals = [np.empty(x, np.float32) for x in [(TILE, d), (k, TILE), (3, TILE)]]
    labels, chosen = np.empty(TILE, np.int32), np.empty(n, np.int64)
    return Buffers(batch, products, np.empty(k + 2 * _LINE), reals, labels, chosen)


def new_rounded(n: int, d: int) -> Rounded:
    return Rounded(np.empty((n, d), np.float32), np.empty(n, np.float32))


def _varies(X: Checked) -> bool:
    return bool((X[0] != X).any() if isinstance(X, np.ndarray) else X.data.any())


@kernel
def round_rows(X: Rows, start: int, stop: int, origin: Vector, scale: float, out: Rounded) -> float:
    """Round the rows from `start` up to `stop`, and return their Σ ‖x − origin‖²."""
    total, factor = 0.0, 1 / scale
    for i in range(start, stop):
        if X.is_sparse:
            norm = squared_norm(X.values[X.spans[i, 0] : X.spans[i, 1]])
        else:
            norm = _round_vector(X.dense[i], origin, factor, out.values[i])
        total, scaled = total + norm, norm * (factor * factor)
        out.norms[i] = scaled if scaled < _LARGEST else np.inf
    return total


@kernel(exact=True, inline=True)
def _centred(x: Real, origin: float, factor: float) -> tuple[float, Real]:
    return x - origin, np.float32((x - origin) * factor)


@kernel(inline=True)
def _round_vector(x: Vector, origin: Vector, factor: float, rounded: Vector) -> float:
    """rounded = (x − origin) · factor, and return ‖x − origin‖²"""
    norm = 0.0
    for j in range(len(x)):
        difference, rounded[j] = _centred(np.float64(x[j]), origin[j], factor)
        norm += difference * difference
    return norm


@kernel
def _round_centres(centres: Centres, origin: Vector, scale: float, out: Rounded) -> bool:
    """Round the centres, and return whether float32 can hold them all."""
    is_in_range, factor = True, 1 / scale
    for c in range(len(out.norms)):
        if len(centres.norms):
            norm = centres.norms[c]
        else:
            norm = _round_vector(centres.values[c], origin, factor, out.values[c])
        out.norms[c] = norm * (factor * factor)
        is_in_range = is_in_range and out.norms[c] < _LARGEST
    return is_in_range


@kernel
def _scatter_rows(X: Rows, positions: Indices, centres: Centres) -> None:
    """Write sparse rows into centres that are zero."""
    for c in range(len(positions)):
        start, stop = X.spans[positions[c], 0], X.spans[positions[c], 1]
        centres.norms[c] = squared_norm(X.values[start:stop])
        for p in range(start, stop):
            centres.values[X.columns[p], c] = X.values[p]


@kernel
def tile_products(X: Rows, centres: Centres, screen: Screen, chosen: Indices, b: Buffers) -> None:
    """products[l, t] = x·m_l in the rounded units, for x in the first TILE of the chosen rows"""
    rows, n = screen.rows.values, min(len(chosen), TILE)
    if X.is_sparse:
        factor = 1 / (screen.scale * screen.scale)
        for t in range(n):
            sparse_products(X, chosen[t], centres.values, b.wide)
            for c in range(len(b.products)):
                b.products[c, t] = b.wide[c] * factor
        return
    if chosen[n - 1] - chosen[0] == n - 1:
        multiply(screen.centres.values, rows[chosen[0] : chosen[0] + n].T, b.products[:, :n])
        return
    for t in range(n):
        prefetch_start_of_row(rows, chosen[min(t + _ROWS_AHEAD, len(chosen) - 1)])
        copy(rows[chosen[t]], b.batch[t])
    multiply(screen.centres.values, b.batch[:n].T, b.products[:, :n])


@kernel(exact=True, inline=True)
def score(centre_norm: Real, product: Real) -> Real:
    """‖m‖² − 2 x·m, which is the part of the estimate that differs among the centres"""
    return centre_norm - np.float32(2) * product


@kernel(exact=True, inline=True)
def bounds(score: Real, norm: Real, error: float, floor: float) -> tuple[Real, Real]:
    """Return a lower and an upper bound on D, from a score and its row's ‖x‖²."""
    estimate, slack = score + norm, np.float32(3 * error) * norm + np.float32(floor)
    low, high = np.float32(1 - 4 * error), np.float32(1 + 4 * error)
    return (estimate - slack) * low, (estimate + slack) * high
