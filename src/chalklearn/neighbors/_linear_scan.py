"""The linear scan, or brute-force search, for many dimensions and for sparse data.

For each query, measure its distance to every row, and keep the k nearest. That is `scan_all`. For
the Euclidean, cosine and dense Manhattan distances, `LowerBounds.scan` finds the same rows faster,
by skipping those that a cheap lower bound on the distance rules out.

A search within a radius marks each near row with one bit, and then lists the marked rows.
"""

from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np
from scipy import sparse

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import read_only
from chalklearn._core.types import Checked, Indices, Vector
from chalklearn._numerics.distances import COSINE, distance, minkowski
from chalklearn._numerics.pairwise import PANEL_WIDTH, in_format_of
from chalklearn._numerics.rows import Rows, as_rows
from chalklearn.neighbors._search.heap import Neighbors, keep_if_nearer
from chalklearn.neighbors._search.lower_bounds import Candidates, LowerBounds
from chalklearn.neighbors._search.pairs import Pairs, list_marked, positions_of, sorted_batches
from chalklearn.neighbors._search.two_bounds import Balls, TwoBounds, mark_all

_WORK_PER_BLOCK = 2e9  # multiply-adds in a dense matrix product: some tens of milliseconds
_SLOWDOWN_WITHOUT_PRODUCT = 20


class LinearScan:
    """Finds neighbours by a Minkowski distance, or by the cosine distance of rows of length 1."""

    def __init__(self, X: Checked, p: float) -> None:
        # In sorted data each row could be the nearest so far. Any fixed shuffle prevents that.
        self.row_numbers = np.random.default_rng(0).permutation(X.shape[0])
        self.X, self.p = X[self.row_numbers], p
        has_bounds = p in (2, COSINE) or (p == 1 and not sparse.issparse(X))
        self.bounds = LowerBounds(self.X, p) if has_bounds else None

    def search(self, Q: Checked, heaps: Neighbors) -> None:
        """Fill each query's heap with its nearest rows."""
        Q = in_format_of(Q, self.X)
        if self.bounds:
            self.bounds.scan(Q, self._candidates(), heaps)
        else:
            scan_all(as_rows(Q), self._candidates(), heaps)

    def within(self, Q: Checked, radii: Vector) -> Iterator[tuple[slice, Pairs]]:
        """Yield runs of the queries, with the rows that are within each query's radius."""
        Q, candidates = in_format_of(Q, self.X), self._candidates()
        list_keys = partial(list_marked, self.mark_within(Q, radii, 0), candidates.row_numbers)
        for run, pairs in sorted_batches(list_keys, len(radii), len(self.row_numbers)):
            _measure(as_rows(Q), candidates, read_only(self._positions), pairs)
            yield run, pairs

    def mark_within(
        self, Q: Checked, radii: Vector, first: int, are_squared: bool = False
    ) -> Indices:
        """Return marks: bit b of marks[i, w] says if X[64 w + b] is within query i's radius.

        The rows before `first` may be left unmarked. Euclidean radii may be given as their squares.
        """
        marks = np.zeros((len(radii), -(-len(self.row_numbers) // 64)), np.int64)
        balls = Balls(as_rows(Q), radii, are_squared)
        if self._two_bounds:
            self._two_bounds.mark(Q, balls, self._candidates(), first, marks)
        else:
            mark_all(balls, self._candidates(), first, marks)
        return marks

    def queries_per_block(self) -> int:
        slowdown = 1 if self.bounds and not sparse.issparse(self.X) else _SLOWDOWN_WITHOUT_PRODUCT
        work_per_query = slowdown * (self.X.size + 16 * self.X.shape[0])
        return int(min(max(_WORK_PER_BLOCK / work_per_query, 6), 480))

    def _candidates(self) -> Candidates:
        return Candidates(as_rows(self.X), read_only(self.row_numbers), self.p)

    @cached_property
    def _two_bounds(self) -> TwoBounds | None:
        return TwoBounds(self.bounds, self.X) if self.bounds else None

    @cached_property
    def _positions(self) -> Indices:
        return positions_of(self.row_numbers)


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
