"""The linear scan, or brute-force search, for many dimensions and for sparse data.

For each query, measure its distance to every row, and keep the k nearest. That is `scan_all`. For
the Euclidean, cosine and dense Manhattan distances, `LowerBounds.scan` finds the same rows faster,
by skipping those that a cheap lower bound on the distance rules out. Where the processor
multiplies bytes quickly, `search_grid` gets such a bound from rows that are rounded to 8 bits.

A search within a radius marks each near row with one bit, and then lists the marked rows.
"""

import threading
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import read_only
from chalklearn._core.types import Checked, Indices, Matrix, Vector
from chalklearn._numerics.byte_tiles import can_use_vnni
from chalklearn._numerics.distances import COSINE, distance, minkowski
from chalklearn._numerics.pairwise import PANEL_WIDTH, in_format_of
from chalklearn._numerics.rows import Rows, as_rows
from chalklearn.neighbors._search.grid import MAX_COLUMNS, TILE_QUERIES, Grid
from chalklearn.neighbors._search.grid_balls import mark_balls
from chalklearn.neighbors._search.heap import Neighbors, empty_heaps, keep_if_nearer
from chalklearn.neighbors._search.lower_bounds import Candidates, LowerBounds
from chalklearn.neighbors._search.pairs import Pairs, list_marked, positions_of, sorted_batches
from chalklearn.neighbors._search.shortlists import can_shortlist, search_grid
from chalklearn.neighbors._search.two_bounds import Balls, TwoBounds, mark_all

Part = TypeVar("Part")

_WORK_PER_BLOCK = 2e9  # multiply-adds in a dense matrix product: some tens of milliseconds
_SLOWDOWN_WITHOUT_PRODUCT = 20
_SPEEDUP_ON_GRID = 4
_MIN_GRID_QUERIES = 256  # fewer would not repay the trial
_MIN_GRID_ROWS = 512
TRIAL_QUERIES, _MAX_FAILED = 24, 3


class LinearScan:
    """Finds neighbours by a Minkowski distance, or by the cosine distance of rows of length 1.

    The copies of X from which bounds are computed are made when a search first needs them.
    """

    def __init__(self, X: Checked, p: float) -> None:
        row_numbers = _shuffled(X.shape[0])
        self.__setstate__({"X": X[row_numbers], "row_numbers": row_numbers, "p": p})

    def __getstate__(self) -> dict[str, Any]:
        return {"X": self.X, "row_numbers": self.row_numbers, "p": self.p}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.X, self.row_numbers, self.p = state["X"], state["row_numbers"], state["p"]
        self._has_bounds = self.p in (2, COSINE) or (self.p == 1 and not sparse.issparse(self.X))
        self._parts: dict[type, Any] = {}
        self._lock = threading.RLock()

    def search(self, Q: Checked, heaps: Neighbors) -> None:
        """Fill each query's heap with its nearest rows."""
        Q = in_format_of(Q, self.X)
        if self._has_bounds:
            self._bounds().scan(Q, self._candidates(), heaps)
        else:
            scan_all(as_rows(Q), self._candidates(), heaps)

    def search_on_grid(self, Q: Checked, heaps: Neighbors) -> None:
        """Do the same, in integers for every query whose answer they prove."""
        Q = in_format_of(Q, self.X)
        if len(unproven := search_grid(self._grid(1), Q, self._candidates(), heaps)):
            self.search(Q[unproven], found := empty_heaps(len(unproven), heaps.rows.shape[1]))
            heaps.distances[unproven], heaps.rows[unproven] = found

    def suits_grid(self, n_queries: int, k: int) -> bool:
        """Return whether the processor, the metric and the sizes make the grid worth a trial."""
        is_large = n_queries >= _MIN_GRID_QUERIES and can_shortlist(len(self.row_numbers), k)
        return is_large and self._can_have_grid()

    def passes_trial(self, sample: Checked, k: int, n_jobs: int | None) -> bool:
        """Return whether the grid proves nearly all the answers for a sample of the queries."""
        Q, heaps = in_format_of(sample, self.X), empty_heaps(sample.shape[0], k)
        return len(search_grid(self._grid(n_jobs), Q, self._candidates(), heaps)) <= _MAX_FAILED

    def within(self, Q: Checked, radii: Vector) -> Iterator[tuple[slice, Pairs]]:
        """Yield runs of the queries, with the rows that are within each query's radius."""
        Q, candidates = in_format_of(Q, self.X), self._candidates()
        list_keys = partial(list_marked, self.mark_within(Q, radii, 0), candidates.row_numbers)
        positions = self._part(np.ndarray, lambda: positions_of(self.row_numbers))
        for run, pairs in sorted_batches(list_keys, len(radii), len(self.row_numbers)):
            _measure(as_rows(Q), candidates, read_only(positions), pairs)
            yield run, pairs

    def mark_within(
        self, Q: Checked, radii: Vector, first: int, are_squared: bool = False
    ) -> Indices:
        """Return marks: bit b of marks[i, w] says if X[64 w + b] is within query i's radius.

        The rows before `first` may be left unmarked. Euclidean radii may be given as their squares.
        """
        is_large = len(radii) >= TILE_QUERIES and len(self.row_numbers) >= _MIN_GRID_ROWS
        tries_grid = self.p == 2 and (is_large or Grid in self._parts) and self._can_have_grid()
        if tries_grid and (marks := self.mark_on_grid(Q, radii, first, are_squared)) is not None:
            return marks
        balls, marks = Balls(as_rows(Q), radii, are_squared), self._no_marks(len(radii))
        if self._has_bounds:
            two_bounds = self._part(TwoBounds, lambda: TwoBounds(self._bounds(), self.X))
            two_bounds.mark(Q, balls, self._candidates(), first, marks)
        else:
            mark_all(balls, self._candidates(), first, marks)
        return marks

    def mark_on_grid(
        self, Q: Matrix, radii: Vector, first: int, are_squared: bool
    ) -> Indices | None:
        """Do the same in integers, or return None if they leave too many rows in doubt."""
        balls, marks = Balls(as_rows(Q), radii, are_squared), self._no_marks(len(radii))
        is_done = mark_balls(self._grid(1), Q, balls, self._candidates(), first, marks)
        return marks if is_done else None

    def queries_per_block(self, is_on_grid: bool = False) -> int:
        has_product = self._has_bounds and not sparse.issparse(self.X)
        slowdown = 1 if has_product else _SLOWDOWN_WITHOUT_PRODUCT
        work_per_query = slowdown * (self.X.size + 16 * self.X.shape[0])
        work_per_query /= _SPEEDUP_ON_GRID if is_on_grid else 1
        return int(min(max(_WORK_PER_BLOCK / work_per_query, 6), 480))

    def _candidates(self) -> Candidates:
        return Candidates(as_rows(self.X), read_only(self.row_numbers), self.p)

    def _no_marks(self, n_queries: int) -> Indices:
        return np.zeros((n_queries, -(-len(self.row_numbers) // 64)), np.int64)

    def _can_have_grid(self) -> bool:
        is_euclidean = self.p in (2, COSINE) and not sparse.issparse(self.X)
        return is_euclidean and self.X.shape[1] <= MAX_COLUMNS and can_use_vnni()

    def _bounds(self) -> LowerBounds:
        return self._part(LowerBounds, lambda: LowerBounds(self.X, self.p))

    def _grid(self, n_jobs: int | None) -> Grid:
        return self._part(Grid, lambda: Grid(self.X, n_jobs))

    def _part(self, kind: type[Part], make: Callable[[], Part]) -> Part:
        """Return the part of this kind. The first thread to need it makes it, and others wait."""
        with self._lock:
            if kind not in self._parts:
                self._parts[kind] = make()
            part: Part = self._parts[kind]
        return part


def _shuffled(n_rows: int) -> Indices:
    """In sorted data each row could be the nearest so far. Any fixed shuffle prevents that."""
    order = np.arange(n_rows)
    _shuffle(order)
    return order


@kernel
def _shuffle(order: Indices) -> None:
    """The Fisher-Yates shuffle. Seeding NumPy's generator would take longer than a small fit."""
    random = 1
    for i in range(1, len(order)):
        random = random * 48271 % (2**31 - 1)
        j = random % (i + 1)
        order[i], order[j] = order[j], order[i]


@kernel
def scan_all(Q: Rows, candidates: Candidates, heaps: Neighbors) -> None:
    """Measure every row j from every query i, taking as many rows at a time as fit in the cache."""
    X, row_numbers, p = candidates
    for first in range(0, len(row_numbers), PANEL_WIDTH):
        for i in range(len(heaps.rows)):
            for j in range(first, min(first + PANEL_WIDTH, len(row_numbers))):
                d = minkowski(Q, i, X, j, p)
                keep_if_nearer(heaps.distances[i], heaps.rows[i], d, row_numbers[j])


@kernel
def _measure(Q: Rows, candidates: Candidates, positions: Indices, pairs: Pairs) -> None:
    X, _, p = candidates
    for m in range(len(pairs.rows)):
        pairs.distances[m] = distance(Q, pairs.queries[m], X, positions[pairs.rows[m]], p)
