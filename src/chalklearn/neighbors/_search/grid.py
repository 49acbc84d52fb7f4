"""Dense rows rounded to a grid of 256 levels in each column, so that their entries are bytes.

A row x is first clipped to the grid's box, which can only bring two rows closer. It is then
rounded to the grid point x̂, which moves it by a distance e_x. With lengths measured in steps of
the grid, the triangle inequality gives

    ‖q - x‖  >=  ‖q̂ - x̂‖ - e_q - e_x.

In ‖q̂ - x̂‖² = ‖q̂‖² + ‖x̂‖² - 2 q̂·x̂ every term is an integer, so none is rounded. The part that
differs among the rows is a pair's score,  s = q̂·x̂ - ⌊‖x̂‖² / 2⌋,  and  ‖q̂ - x̂‖² >= ‖q̂‖² - 2 s.
"""

import math
from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import aligned_zeros, read_only
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Array, Indices, Matrix, Real, Vector
from chalklearn._numerics.byte_tiles import TILE_COLUMNS, TILE_ROWS, can_use_vnni, multiply_bytes
from chalklearn.neighbors._search.pairs import as_marks

MAX_COLUMNS = 2**14  # with more, a score could overflow
LEAST_SCORE, ABOVE_ALL_SCORES = -(2**30), 2**30
TILE_QUERIES = 8 * TILE_ROWS  # whose scores stay in the first-level cache
ROWS_PER_MEASUREMENT = 48  # one exact distance takes about as long as this many bounds in float32
_SAMPLE_ROWS = 1000
_WIDENING = 1.25  # of the sample's range, so that few of the other rows are clipped
_MIN_STEP, _MAX_STEP = 1e-100, 1e100  # so that a distance on the grid can be squared
_ROUNDING = 1e-6  # in steps: more than float64 loses in an e_x
_ENTRIES_PER_TASK = 2**20


class _Rounded(NamedTuple):
    levels: Array  # x̂, padded with zeros to whole words and tiles
    sums: Vector  # Σ_k x̂_k
    norms: Vector  # ‖x̂‖²
    errors: Vector  # e_x
    is_clipped: Array


class GridRows(NamedTuple):
    """The rows x̂, packed for `multiply_bytes`."""

    panels: Indices  # panels[m, k, j] is the k-th word of row TILE_COLUMNS · m + j
    starts: Indices  # what turns a row's product into its score; below any score for padding
    clipped: Indices  # a bit for each row
    has_vnni: bool


class GridQueries(NamedTuple):
    """The queries q̂, and room for one tile of their scores."""

    words: Indices  # of q̂ + 128, which is unsigned, in whole tiles
    norms: Vector  # ‖q̂‖²
    errors: Vector  # e_q + the largest e_x
    is_clipped: Array
    limits: Indices  # the least score that is of interest to each
    scores: Indices
    masks: Indices


class Grid:
    """The grid for the rows X. Its step is the same in every column, as distances require."""

    def __init__(self, X: Matrix, n_jobs: int | None) -> None:
        sample = X[:_SAMPLE_ROWS]  # the rows are in a random order
        low, high = sample.min(axis=0).astype(np.float64), sample.max(axis=0).astype(np.float64)
        halves = high / 2 - low / 2
        self.step = min(max(float(halves.max()) / 127.5 * _WIDENING, _MIN_STEP), _MAX_STEP)
        # Each column's least value lies on the grid, since it is often a common one, such as 0.
        self.origin = low + np.rint(halves / self.step) * self.step
        self.n_words, n_panels = -(-X.shape[1] // 4), -(-len(X) // TILE_COLUMNS)
        self.panels = aligned_zeros((n_panels, self.n_words, TILE_COLUMNS), np.int32)
        self.starts = np.full(n_panels * TILE_COLUMNS, LEAST_SCORE - 1, np.int32)
        self.n_rows, self.clipped = len(X), np.empty(n_panels, np.int64)
        size = TILE_COLUMNS * max(_ENTRIES_PER_TASK // (TILE_COLUMNS * X.shape[1]), 1)
        blocks = [slice(start, min(start + size, len(X))) for start in range(0, len(X), size)]
        self.error = max(parallel_map(lambda block: self._pack(X, block), blocks, n_jobs))

    def rows(self) -> GridRows:
        return GridRows(self.panels, self.starts, self.clipped, can_use_vnni())

    def queries(self, Q: Matrix) -> GridQueries:
        levels, _, norms, errors, is_clipped = self._round(Q, TILE_ROWS)
        words = (levels.view(np.uint8) ^ 128).view(np.int32)
        limits = np.full(len(words), ABOVE_ALL_SCORES, np.int32)
        limits[: len(Q)] = LEAST_SCORE
        scores = aligned_zeros((TILE_QUERIES, TILE_COLUMNS), np.int32)
        masks = np.zeros(TILE_QUERIES, np.int64)
        return GridQueries(words, norms, errors + self.error, is_clipped, limits, scores, masks)

    def _pack(self, X: Matrix, block: slice) -> float:
        """Pack a block of whole panels, and return its largest e_x."""
        levels, sums, norms, errors, is_clipped = self._round(X[block], TILE_COLUMNS)
        panels = levels.view(np.int32).reshape(-1, TILE_COLUMNS, self.n_words).transpose(0, 2, 1)
        own = slice(block.start // TILE_COLUMNS, block.start // TILE_COLUMNS + len(panels))
        self.panels[own], self.clipped[own] = panels, as_marks(is_clipped)
        self.starts[block] = -128 * sums - np.floor(norms / 2)
        return float(errors.max())

    def _round(self, X: Matrix, multiple: int) -> _Rounded:
        levels = np.zeros((-(-len(X) // multiple) * multiple, 4 * self.n_words), np.int8)
        sums, norms, errors = np.empty((3, len(X)))
        rounded = _Rounded(levels, sums, norms, errors, np.empty(len(X), bool))
        _round_rows(read_only(X), self.origin, 1 / self.step, rounded)
        return rounded


@kernel
def _round_rows(X: Matrix, origin: Vector, factor: float, out: _Rounded) -> None:
    for i in range(len(X)):
        x, levels, total, norm, error, excess = X[i], out.levels[i], 0.0, 0.0, 0.0, 0.0
        for k in range(len(x)):
            level, remainder, clipped_off = _nearest_level(x[k], origin[k], factor)
            levels[k] = np.int32(level)
            total, norm = total + level, norm + level * level
            error, excess = error + remainder * remainder, excess + clipped_off
        out.sums[i], out.norms[i], out.errors[i] = total, norm, math.sqrt(error) + _ROUNDING
        out.is_clipped[i] = excess > _ROUNDING / 2


@kernel(exact=True, inline=True)
def _nearest_level(x: Real, origin: float, factor: float) -> tuple[float, float, float]:
    """Return x's level, how far rounding moved it, and how far clipping did."""
    steps = (np.float64(x) - origin) * factor
    inside = min(max(steps, -128.0), 127.0)
    return np.rint(inside), inside - np.rint(inside), abs(steps - inside)


@kernel(inline=True)
def score_tile(Q: GridQueries, first: int, X: GridRows, panel: int) -> int:
    """Score a panel for the queries from `first` on, and mark the scores that reach their limits.

    Return a word whose bit t says whether query `first` + t has a mark.
    """
    A, starts = Q.words[first : first + TILE_QUERIES], X.starts[panel * TILE_COLUMNS :]
    multiply_bytes(A, X.panels[panel], starts, Q.limits[first:], Q.scores, Q.masks, X.has_vnni)
    hits = np.int64(0)
    for t in range(len(A)):
        hits |= np.int64(Q.masks[t] != 0) << t
    return int(hits)


@kernel(inline=True)
def least_score_within(reach: float, norm: float) -> int:
    """Return a score below which ‖q̂ - x̂‖ > reach, given ‖q̂‖²."""
    return math.floor(max((norm - reach * reach) / 2, LEAST_SCORE))
