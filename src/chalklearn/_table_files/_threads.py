"""Arrow releases the GIL, so blocks of text and columns are worked on in threads.

The pool of `_core.threads` would cost a reader of tables the import of scikit-learn.
"""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import pyarrow as pa

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 8  # each holds a block or a column in memory


def map_ahead(
    function: Callable[[Item], Result], items: Iterable[Item]
) -> Generator[Result, None, None]:
    """Yield function(item) in order, working only a few items ahead of the consumer."""
    n_threads = min(pa.cpu_count(), _MOST_THREADS)
    started: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(n_threads, thread_name_prefix="chalklearn-tables") as pool:
        for item in items:
            started.append(pool.submit(function, item))
            if len(started) > n_threads:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
