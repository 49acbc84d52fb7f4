"""The kernel matrix K of rows with few columns, which is not cached.

To compute such an entry takes little longer than to read it back from memory, and threads share it.
"""

from functools import cached_property

import numpy as np

from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn.svm._formulas import LINEAR, RBF, Formula, apply_formula
from chalklearn.svm._panels import WIDTH, Centred, Panels
from chalklearn.svm._solver.kernel_matrix import FEW_ROWS, KernelMatrix, add_stored_rows
from chalklearn.svm._solver.submatrix import Submatrix

_ENTRIES_PER_TASK = 2**18  # about 0.3 ms
_MAX_ENTRIES_PER_TASK = 2**24  # so that Ctrl-C is prompt


class RecomputedKernel(KernelMatrix):
    """The kernel among the rows X. `buffer` holds one submatrix at a time."""

    can_shrink = True

    def __init__(self, formula: Formula, X: Centred, buffer: Matrix, n_threads: int) -> None:
        self.formula, self.X, self.buffer, self.n_threads = formula, X, buffer, n_threads
        # Few of a linear machine's variables are free, so its steps gain from a small working set.
        self.capacity = len(buffer)
        self.few_rows = min(len(buffer), FEW_ROWS) if formula.code == LINEAR else len(buffer)
        self._whole: Submatrix | None = None  # if all the rows are one working set

    def submatrix(self, rows: Indices) -> Submatrix:
        if len(self.X.norms) > self.few_rows:
            return self._submatrix_of(self.X.among(rows))
        self._whole = self._whole or self._submatrix_of(self.X)
        return self._whole

    def add_rows(self, rows: Indices, factors: Vector, E: Vector) -> None:
        if self._whole:
            add_stored_rows(self._whole.values, rows, factors, E)
        elif self.formula.code == LINEAR:  # the sum is X w, where w = Σ_s factors[s] x_s
            add_stored_rows(self.X.values, rows, factors, w := np.zeros(self.X.values.shape[1]))
            E += np.einsum("tk,k->t", self.X.values, w)
        else:
            Q, panels = self.X.among(rows), self._panels
            tasks = self._tasks(panels.n_panels, panels.n_panels * WIDTH * len(rows))
            parallel_map(lambda part: panels.add_sums(Q, factors, part, E), tasks, self.n_threads)

    def among(self, rows: Indices) -> KernelMatrix:
        return RecomputedKernel(self.formula, self.X.among(rows), self.buffer, self.n_threads)

    @cached_property
    def _panels(self) -> Panels:
        n, d = self.X.values.shape
        return Panels(self.formula, self.X.values, np.arange(n), np.zeros(d))

    def _submatrix_of(self, X: Centred) -> Submatrix:
        n, formula = len(X.norms), self.formula
        apply_formula(formula, diagonal := np.zeros(n) if formula.code == RBF else X.norms.copy())
        values, is_filled = self.buffer.reshape(-1)[: n * n].reshape(n, n), np.zeros(n, bool)
        return Submatrix(
            values, is_filled, diagonal, formula=formula, columns=X.values.T.copy(), norms=X.norms
        )

    def _tasks(self, n_panels: int, n_entries: int) -> list[range]:
        """Divide the panels among the threads. No result depends on how that is done."""
        n_tasks = min(n_entries // _ENTRIES_PER_TASK, 4 * (self.n_threads - 1))
        size = -(-n_panels // max(n_tasks, n_entries // _MAX_ENTRIES_PER_TASK, 1))
        return [range(start, min(start + size, n_panels)) for start in range(0, n_panels, size)]
