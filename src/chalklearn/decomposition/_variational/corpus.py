"""Documents as runs of distinct words and their counts."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import read_only, row_blocks
from chalklearn._core.types import Checked, Indices, Vector

_MOST_ROWS = 2**15


class Corpus(NamedTuple):
    """Document m has counts[p] of words[p], for p from starts[m] up to starts[m + 1].

    Only the words that occur are numbered, so that a few documents cost little however large the
    vocabulary is. Word j is the table's column columns[j].
    """

    starts: Indices
    words: Indices
    counts: Vector
    columns: Indices

    @property
    def n_documents(self) -> int:
        return len(self.starts) - 1


def as_corpus(X: Checked, rows: slice = slice(None)) -> Corpus:
    """Return some consecutive rows of a checked table of counts."""
    if not sparse.issparse(X):
        X, rows = sparse.csr_array(X[rows]), slice(None)
    first, stop, _ = rows.indices(X.shape[0])
    starts = X.indptr[first : stop + 1].astype(np.int64)
    entries = slice(starts[0], starts[-1])
    words, numbers = X.indices[entries].astype(np.int32), np.zeros(X.shape[1], np.int32)
    columns = np.empty(min(len(words), len(numbers)), np.int64)
    n_words = _renumber(words, numbers, columns)
    counts = read_only(np.ascontiguousarray(X.data[entries], np.float64))
    return Corpus(starts - starts[0], words, counts, columns[:n_words])


@kernel
def _renumber(words: Indices, numbers: Indices, columns: Indices) -> int:
    """Replace each column by its rank among those that occur. List those, and return how many."""
    for p in range(len(words)):
        numbers[words[p]] = 1
    n_words = 0
    for v in range(len(numbers)):
        if numbers[v]:
            numbers[v], columns[n_words] = n_words, v
            n_words += 1
    for p in range(len(words)):
        words[p] = numbers[words[p]]
    return n_words


def blocks_of(X: Checked, n_topics: int) -> Iterator[tuple[slice, Corpus]]:
    """Yield blocks of documents whose inference fits in `working_memory`."""
    bytes_per_row = 16 * n_topics + 48 * X.size / X.shape[0]  # a sparse size counts stored entries
    for rows in row_blocks(X.shape[0], bytes_per_row, _MOST_ROWS):
        yield rows, as_corpus(X, rows)


def total_count(X: Checked) -> float:
    with np.errstate(over="ignore"):
        return float((X.data if sparse.issparse(X) else X).sum(dtype=np.float64))
