"""One against one: a two-class problem for each pair of classes, on threads."""

import math
import threading
from dataclasses import dataclass
from functools import partial
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from chalklearn._core.memory import require_memory
from chalklearn._core.progress import Progress
from chalklearn._core.threads import parallel_map, thread_count
from chalklearn._core.types import Checked, Indices, Matrix, Vector
from chalklearn.svm._cache import RowCache
from chalklearn.svm._kernels import Kernel
from chalklearn.svm._probabilities import platt_scaling
from chalklearn.svm._smo import MOST_ROWS
from chalklearn.svm._solver import Solver

_FEWEST_CACHED = 32  # rows, however small cache_size is
_ROWS_FOR_THREADS = 500  # in smaller problems, threads would only wait for Python's lock
_ROWS_PER_TASK, _ENTRIES_PER_TASK = 48, 2**15
_PAIRS_AT_ONCE = 2**16  # listing millions would hold up Ctrl-C
_BYTES_PER_SOLUTION = 600  # of Python's objects


class Settings(NamedTuple):
    tol: float
    max_steps: int
    shrinking: bool
    cache_bytes: float
    n_jobs: int | None


class Solution(NamedTuple):
    """Of classes a < b, where a is positive. Only the support vectors are listed."""

    rows: Indices
    beta: Vector
    intercept: float
    n_steps: int
    violation: float  # the worst that the limit on steps left, in any fold too; or 0
    sigmoid: tuple[float, float] | None  # Platt's A and B


def require_memory_for_pairs(n_classes: int, n_rows: int) -> None:
    """Each row may be a support vector against each other class, and β is held three times."""
    n_pairs = math.comb(n_classes, 2)
    require_memory(
        _BYTES_PER_SOLUTION * n_pairs + 32 * (n_classes - 1) * n_rows,
        f"A machine for each of the {n_pairs:,} pairs of {n_classes:,} classes",
        "Use fewer classes, or a model that has no pairs, such as KNeighborsClassifier.",
    )


@dataclass
class Tournament:
    """members[c] lists the rows of class c, and C[t] bounds row t's multiplier.

    If the rows are given `folds`, each pair also gets a sigmoid, fitted to held-out decisions.
    """

    X: Checked
    members: list[Indices]
    C: Vector
    kernel: Kernel
    settings: Settings
    report: Progress
    folds: Indices | None

    def __post_init__(self) -> None:
        self.stopped, self.report_lock = threading.Event(), threading.Lock()
        longest = sum(sorted(map(len, self.members))[-2:])
        self.n_threads = thread_count(self.settings.n_jobs) if longest > _ROWS_FOR_THREADS else 1
        # Pairs that run together share the cache, and each needs room for a working set.
        n_rows = max(int(min(self.settings.cache_bytes / (8 * longest), 2**40)), _FEWEST_CACHED)
        self.size = min(n_rows, longest, MOST_ROWS)
        self.n_together = min(self.n_threads, math.comb(len(self.members), 2), n_rows // self.size)
        self.capacity = min(n_rows // self.n_together, longest)
        n_bytes = 8 * longest * self.capacity * self.n_together
        require_memory(n_bytes, "The kernel cache", "Lower cache_size.")
        self.tables = parallel_map(
            partial(self.kernel.against, self.X), self.members, self.n_threads
        )

    def solve(self) -> list[Solution]:
        pairs, solutions = combinations(range(len(self.members)), 2), []
        try:
            while batch := list(islice(pairs, _PAIRS_AT_ONCE)):
                solutions += parallel_map(self._solve_or_stop_all, batch, self.n_together)
            return solutions
        finally:
            self.stopped.set()

    def _solve_or_stop_all(self, pair: tuple[int, int]) -> Solution:
        try:
            return self._solve(*pair)
        except BaseException:
            self.stopped.set()
            raise

    def _solve(self, a: int, b: int) -> Solution:
        rows = np.concatenate([self.members[a], self.members[b]])
        y = np.repeat([1.0, -1.0], [len(self.members[a]), len(self.members[b])])
        cache = RowCache(len(rows), min(self.capacity, len(rows)), partial(self._fill, a, b, rows))
        train, C = partial(self._train, a, b, y, cache), self.C[rows]
        solver = train(C)
        violation, sigmoid = self._violation_at_limit(solver), None
        if self.folds is not None:
            f, folds = solver.decisions(), self.folds[rows]
            for fold in range(folds.max() + 1):
                # C = 0 holds a row out, so that all the folds share one cache of the kernel.
                partial_solver = train(np.where(folds == fold, 0.0, C))
                f = np.where(folds == fold, partial_solver.decisions(), f)
                violation = max(violation, self._violation_at_limit(partial_solver))
            sigmoid = platt_scaling(f, y)
        support = np.flatnonzero(solver.dual.beta)
        outcome = solver.intercept(), solver.n_steps, violation, sigmoid
        return Solution(rows[support], solver.dual.beta[support], *outcome)

    def _train(self, a: int, b: int, y: Vector, cache: RowCache, C: Vector) -> Solver:
        solver = Solver(y, C, cache, self.size, self.settings.shrinking)
        while not self.stopped.is_set() and solver.improve(
            self.settings.tol, self.settings.max_steps
        ):
            with self.report_lock:
                self.report.advance(first_class=a, second_class=b, violation=solver.violation)
        return solver

    def _violation_at_limit(self, solver: Solver) -> float:
        return solver.violation if solver.n_steps == self.settings.max_steps else 0.0

    def _fill(
        self, a: int, b: int, rows: Indices, wanted: Indices, out: Matrix, slots: Indices
    ) -> None:
        """out[slots] <- the kernel between the wanted rows and those of classes a and b"""
        middle, height = len(self.members[a]), max(_ROWS_PER_TASK, _ENTRIES_PER_TASK // len(rows))

        def fill(task: tuple[int, int]) -> None:
            c, start = task
            block, columns = (
                slice(start, start + height),
                slice(middle) if c == a else slice(middle, None),
            )
            out[slots[block], columns] = self.tables[c](self.X[rows[wanted[block]]])

        tasks = [(c, start) for start in range(0, len(wanted), height) for c in (a, b)]
        parallel_map(fill, tasks, self.n_threads // self.n_together)
