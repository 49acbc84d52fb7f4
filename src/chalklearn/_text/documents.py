"""Reading a collection of documents once, a block at a time."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from chalklearn._core.types import Indices
from chalklearn._text.slices import Slices

_BLOCK_SIZE = 1 << 16  # characters or terms, so that a block's arrays stay in the cache
_MIN_COMPILED = 400  # characters; on fewer, Python is done before the arrays would be set up


class Listed(NamedTuple):
    """Terms as Python objects. Document d has items[offsets[d]:offsets[d + 1]]."""

    items: list[Any]
    offsets: Indices


Terms = Slices | Listed
"""The terms of a block of documents."""


def refuse_other_than_documents(X: Any, name: str) -> None:
    """Refuse what can be iterated over, but would not give documents."""
    if isinstance(X, str | bytes):
        raise ValueError(f"{name} is a single text. Give a list of documents: [{name}].")
    if sparse.issparse(X):
        raise TypeError(f"{name} is a sparse matrix. Give the documents themselves, as strings.")


def only_column(X: Any, name: str) -> Any:
    """Return the column of a table that has just one. What is not a table is returned as it is."""
    if len(shape := getattr(X, "shape", [])) != 2:
        return X
    if shape[1] != 1:
        raise ValueError(f"{name} has {shape[1]} columns. Give one of them, or use TableEncoder.")
    return np.asarray(X)[:, 0]


def quick_to_read(X: Any) -> Any:
    """Return an array or series as a list, which it makes far sooner than it yields each item."""
    return X.tolist() if getattr(X, "ndim", 0) == 1 and hasattr(X, "tolist") else X


def in_blocks(texts: Iterable[str]) -> Iterator[list[str]]:
    """Yield the texts in lists of about equal size. The last may be empty."""
    block, size = [], 0
    for text in texts:
        block.append(text)
        if (size := size + len(text) + 1) >= _BLOCK_SIZE:
            yield block
            block, size = [], 0
    yield block


def listed(documents: Iterable[Iterable[Any]]) -> Iterator[Listed]:
    """Yield in blocks the terms that Python has found in each document."""
    items: list[Any] = []
    offsets = [0]
    for terms in documents:
        items.extend(terms)
        offsets.append(len(items))
        if len(items) >= _BLOCK_SIZE:
            yield Listed(items, np.array(offsets))
            items, offsets = [], [0]
    yield Listed(items, np.array(offsets))


def analysed(
    blocks: Iterator[list[str]],
    of_text: Callable[[str], Iterable[str]],
    of_block: Callable[[list[str]], Slices],
) -> Iterator[Terms]:
    """Return each block's terms, from whichever of two equivalent functions is the quicker."""
    first = next(blocks)
    if sum(map(len, first)) + len(first) < _MIN_COMPILED:  # so it is the only block
        return listed(map(of_text, chain(first, *blocks)))
    return map(of_block, filter(None, chain([first], blocks)))
