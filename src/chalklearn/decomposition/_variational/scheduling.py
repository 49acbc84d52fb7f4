"""Cutting a step's work into parts for threads.

The cuts depend on the number of threads, so the result for a document, a word or a topic must not
depend on the part that it is in.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from chalklearn._core.threads import parallel_map, thread_count
from chalklearn._core.types import Indices

# Costs are in rough nanoseconds.
_WORTH_A_THREAD = 5e5
_LONGEST_PART = 5e7  # so that Ctrl-C gets through
_SHORTEST_TASK, _USUAL_TASK = 5e5, 2.5e6  # of documents, whose cost is harder to foresee


def in_parts(work: Callable[[int, int], object], n: int, cost: float, n_jobs: int | None) -> None:
    """Call work(first, stop) on equal parts of range(n), which has that cost in all."""
    n_threads = min(thread_count(n_jobs), 1 + int(cost / _WORTH_A_THREAD))
    n_parts = min(n_threads * (1 + int(cost / n_threads / _LONGEST_PART)), n)
    parallel_map(lambda i: work(n * i // n_parts, n * (i + 1) // n_parts), range(n_parts), n_jobs)


def document_ranges(starts: Indices, n_topics: int, n_jobs: int | None) -> list[tuple[int, int]]:
    """Cut a corpus into ranges of documents whose inference costs about the same."""
    sizes = starts + 24 * np.arange(len(starts))  # even an empty document costs as 24 words do
    cost, n_threads = 2.5 * sizes[-1] * (n_topics + 20), thread_count(n_jobs)
    n_wanted = 2 * n_threads if n_threads > 1 else 1
    n_tasks = max(int(cost / _USUAL_TASK), min(int(cost / _SHORTEST_TASK), n_wanted), 1)
    cuts = np.searchsorted(sizes, np.arange(n_tasks + 1) * sizes[-1] // n_tasks)
    return [(first, stop) for first, stop in pairwise(cuts.tolist()) if first < stop]
