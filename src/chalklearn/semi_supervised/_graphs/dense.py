"""An undirected graph in which any two rows may be joined, handled a strip of rows at a time."""

from collections.abc import Callable
from functools import partial
from operator import call

import numpy as np
from scipy import sparse

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import aligned_zeros, require_memory, row_blocks, working_bytes
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn._numerics.products import multiply, multiply_add
from chalklearn.semi_supervised._graphs.sparse import SparseGraph, symmetrised

_STRIP_ENTRIES = 2**18
_CHUNK_COLUMNS = 1024  # read from memory for one product, and still in the cache for the other
_ROWS_PER_TASK = 384
_FEW_COLUMNS = 1 / 16  # below this share, computing their weights again is quicker than a pass
_TASKS_AT_ONCE = 32
MANY_ROWS = 1000


class DenseGraph:
    """The graph of a symmetric matrix W, without its diagonal.

    `fill(rows, out)` computes W[rows, :m] into `out`, where m is the width of `out`.

    A strip is a block of consecutive rows. By symmetry, a product needs each strip only as far as
    the diagonal. Those parts are cached end to end if they fit scikit-learn's `working_memory`, and
    are otherwise computed again for every product.
    """

    def __init__(
        self, n_rows: int, fill: Callable[[Indices, Matrix], object], n_jobs: int | None
    ) -> None:
        self.is_large = n_rows > MANY_ROWS  # so that a product outweighs the overhead of a step
        self.fill, self.n_rows, self.n_jobs = fill, n_rows, n_jobs if self.is_large else 1
        self.strips = self._cut_into_strips()
        self.ends = np.cumsum([(strip.stop - strip.start) * strip.stop for strip in self.strips])
        is_kept = 8 * self.ends[-1] <= working_bytes()
        self.cache = aligned_zeros(int(self.ends[-1]), np.float64) if is_kept else None
        self.is_filled = False
        with np.errstate(over="ignore", invalid="ignore"):  # the estimator reports it
            self.degrees = self.times(np.ones((1, n_rows)))[0]
        self.is_filled = True

    def times(self, V: Matrix) -> Matrix:
        """Return W v for each row v of V. Each strip serves for its rows, and for its columns."""
        V, products = np.ascontiguousarray(V), np.zeros(V.shape)
        if not self.is_large:
            for number in range(len(self.strips)):
                self._add_products(number, V, products)
            return products
        if len(used := np.flatnonzero(V.any(axis=0))) < _FEW_COLUMNS * self.n_rows:
            tasks = [partial(self._share_of_rows, used[b], V) for b in self._blocks(len(used))]
        else:
            numbers, size = range(len(self.strips)), -(-_ROWS_PER_TASK // self.strips[0].stop)
            groups = [numbers[first : first + size] for first in numbers[::size]]
            tasks = [partial(self._share_of_strips, group, V) for group in reversed(groups)]
        for start in range(0, len(tasks), _TASKS_AT_ONCE):
            for part in parallel_map(call, tasks[start : start + _TASKS_AT_ONCE], self.n_jobs):
                products[:, : part.shape[1]] += part
        return products

    def times_among(self, rows: Indices, V: Matrix) -> Matrix:
        """Return W v for each row v of V, where W is the graph among these rows, in their order."""
        if len(rows) == self.n_rows and (np.diff(rows) > 0).all():
            return self.times(V)
        on_all_rows = np.zeros((len(V), self.n_rows))
        on_all_rows[:, rows] = V
        return self.times(on_all_rows).take(rows, axis=1)

    def laplacian_times(self, rows: Indices, alpha: float, V: Matrix) -> Matrix:
        """Return (D - α W) v in the same way."""
        return np.asarray(self.degrees[rows] * V - alpha * self.times_among(rows, V))

    def reached_from(self, seeds: Indices) -> Indices:
        """Return the seeds and all the rows that a path joins to them."""
        is_seen = np.zeros(self.n_rows, bool)
        self._flood_fill(seeds, is_seen)
        return np.flatnonzero(is_seen)

    def components(self, seeds: Indices) -> Indices:
        """Return the number of each row's connected component, for those that have a seed."""
        numbers, is_seen = np.full(self.n_rows, -1), np.zeros(self.n_rows, bool)
        for seed in seeds:
            if not is_seen[seed]:
                self._flood_fill(np.array([seed]), is_seen)
                numbers[is_seen & (numbers < 0)] = seed
        return numbers

    def write_among(self, rows: Indices, out: Matrix) -> None:
        """Write the weights among these rows into `out`, and free a large cache."""
        if len(self.strips) > 1:  # a single strip is small, and holds whole rows
            self.cache = None

        def write(block: slice) -> None:
            out[block] = self._whole_rows(rows[block]).take(rows, axis=1)

        parallel_map(write, self._blocks(len(rows)), self.n_jobs)

    def as_sparse(self) -> SparseGraph:
        numbers = range(len(self.strips))
        counts = parallel_map(lambda s: np.count_nonzero(self._strip(s)), numbers, self.n_jobs)
        require_memory(128 * int(sum(counts)), "The graph's list of edges", "Use kernel='knn'.")
        strips = parallel_map(lambda s: sparse.csr_array(self._strip(s)), numbers, self.n_jobs)
        self.cache = None
        for strip in strips:
            strip.resize(strip.shape[0], self.n_rows)
        return SparseGraph(symmetrised(sparse.vstack(strips, "csr")))

    def _flood_fill(self, frontier: Indices, is_seen: Indices) -> None:
        """Set `is_seen` for every row that a path joins to the frontier."""
        is_seen[frontier] = True
        pending, height = frontier.tolist(), self._blocks(self.n_rows)[0].stop
        while pending and not is_seen.all():
            rows = np.array(pending[-height:])
            del pending[-height:]
            found = np.flatnonzero(self._whole_rows(rows).any(axis=0) & ~is_seen)
            is_seen[found] = True
            pending += found.tolist()

    def _share_of_strips(self, numbers: range, V: Matrix) -> Matrix:
        part = np.zeros((len(V), self.strips[numbers[-1]].stop))
        for number in numbers:
            self._add_products(number, V, part)
        return part

    def _share_of_rows(self, rows: Indices, V: Matrix) -> Matrix:
        multiply(V.take(rows, axis=1), self._whole_rows(rows), part := np.empty(V.shape))
        return part

    def _add_products(self, number: int, V: Matrix, products: Matrix) -> None:
        _add_strip_products(self._strip(number), V, products)

    def _cut_into_strips(self) -> list[slice]:
        return self._blocks(self.n_rows)

    def _blocks(self, n_rows: int) -> list[slice]:
        return row_blocks(n_rows, 8 * self.n_rows, max(_STRIP_ENTRIES // self.n_rows, 24))

    def _strip(self, number: int) -> Matrix:
        """Return a strip's rows, as far as the column of its last row."""
        start, stop = self.strips[number].start, self.strips[number].stop
        if self.cache is None:
            return self._filled(np.arange(start, stop), np.empty((stop - start, stop)))
        W = self._cached(number).reshape(-1, stop)
        return W if self.is_filled else self._filled(np.arange(start, stop), W)

    def _cached(self, number: int) -> Vector:
        assert self.cache is not None
        return self.cache[self.ends[number - 1] if number else 0 : self.ends[number]]

    def _whole_rows(self, rows: Indices) -> Matrix:
        if len(self.strips) == 1 and self.cache is not None:
            return self._strip(0)[rows]
        return self._filled(rows, np.empty((len(rows), self.n_rows)))

    def _filled(self, rows: Indices, W: Matrix) -> Matrix:
        self.fill(rows, W)
        W[np.arange(len(rows)), rows] = 0
        return W


@kernel
def _add_strip_products(W: Matrix, V: Matrix, products: Matrix) -> None:
    """Add a strip's share of V W. Its last columns are the square on the diagonal."""
    top, bottom = W.shape[1] - len(W), W.shape[1]
    for left in range(0, top, _CHUNK_COLUMNS):
        right = min(left + _CHUNK_COLUMNS, top)
        multiply_add(V[:, left:right], W[:, left:right].T, products[:, top:bottom])
        multiply_add(V[:, top:bottom], W[:, left:right], products[:, left:right])
    multiply_add(V[:, top:bottom], W[:, top:], products[:, top:bottom])


Graph = DenseGraph | SparseGraph
