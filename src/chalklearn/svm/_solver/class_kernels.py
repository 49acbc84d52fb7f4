"""Computing rows of the kernel matrix for a cache, a class of columns at a time."""

from functools import partial

import numpy as np

from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Checked, Indices, Matrix
from chalklearn.svm._kernels import Kernel
from chalklearn.svm._panels import Panels, centre, origin_for

_ROWS_PER_TASK, _ENTRIES_PER_TASK = 96, 2**15


class ClassKernels:
    """members[c] lists the rows of class c.

    The kernel within a class is part of each of its pairs' matrices. If `is_shared`, those of its
    rows that have been computed are kept for the other pairs.
    """

    def __init__(
        self, X: Checked, members: list[Indices], kernel: Kernel, is_shared: bool, n_threads: int
    ) -> None:
        self.X, self.members, self.panels = X, members, _pack(X, members, kernel, n_threads)
        unpacked = [] if self.panels else members
        self.in_general = parallel_map(lambda rows: kernel.in_general(X, rows), unpacked, n_threads)
        self.within = [np.empty((len(rows), len(rows))) for rows in members] if is_shared else []
        self.is_known = [np.zeros(len(K), bool) for K in self.within]

    def fill(
        self, pair: tuple[int, ...], rows: Indices, n_threads: int,
        wanted: Indices, out: Matrix, slots: Indices,
    ) -> None:  # fmt: skip
        """out[slots] <- the kernel between rows[wanted] and all the rows of the pair's classes"""
        size = max(_ROWS_PER_TASK, _ENTRIES_PER_TASK // len(rows))
        fill = self._fill_and_share if self.within else self._compute

        def run(task: tuple[int, slice]) -> None:
            c, block = task
            first = 0 if c == pair[0] else len(self.members[pair[0]])
            fill(c, first, rows, wanted[block], out, slots[block])

        size = size if n_threads > 1 else max(size, len(wanted))
        tasks = [(c, slice(i, i + size)) for i in range(0, len(wanted), size) for c in pair]
        parallel_map(run, tasks, n_threads)

    def _compute(
        self, c: int, first: int, rows: Indices, wanted: Indices, out: Matrix, slots: Indices
    ) -> None:
        """Fill the columns of class c, which begin at `first`."""
        if self.panels:
            panels = self.panels[c]
            panels.fill(centre(self.X, rows[wanted], panels.origin), out, slots, first)
        elif len(wanted):
            K = self.in_general[c](self.X[rows[wanted]])
            out[slots, first : first + K.shape[1]] = K

    def _fill_and_share(
        self, c: int, first: int, rows: Indices, wanted: Indices, out: Matrix, slots: Indices
    ) -> None:
        """Two threads may store the same row at once. They then write the same numbers."""
        K, places = self.within[c], wanted - first
        is_own, columns = (places >= 0) & (places < len(K)), slice(first, first + len(K))
        is_known = is_own & self.is_known[c].take(places, mode="clip")
        self._compute(c, first, rows, wanted[~is_known], out, slots[~is_known])
        out[slots[is_known], columns] = K[places[is_known]]
        is_new = is_own & ~is_known
        K[places[is_new]] = out[slots[is_new], columns]
        self.is_known[c][places[is_new]] = True


def _pack(X: Checked, members: list[Indices], kernel: Kernel, n_threads: int) -> list[Panels]:
    """Return each class's panels, or none if they would not suit all the rows."""
    if not kernel.has_panels(X):
        return []
    formula = kernel.formula
    origin = origin_for(formula, X, np.concatenate(members))
    panels = parallel_map(partial(Panels, formula, X, origin=origin), members, n_threads)
    is_safe = formula.is_safe(2 * max(part.largest_norm for part in panels), X.shape[1])
    return panels if is_safe else []
