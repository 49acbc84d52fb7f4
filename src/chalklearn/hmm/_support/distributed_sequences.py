"""Sequences in partitions: a bag of them, or rows end to end with their lengths."""

from itertools import chain
from typing import Any

import dask
import dask.array as da
import dask.bag as db
import numpy as np

from chalklearn._core.types import Indices
from chalklearn._dask._blocks import Block, block_size
from chalklearn._dask._partitions import Partitions, delayed_job
from chalklearn._dask._results import apply_to_list, array_of, as_array
from chalklearn.hmm import MultinomialHMM
from chalklearn.hmm._input.layout import Layout, end_to_end, flat_items, nested


def with_lengths(X: Any, blocks: Partitions, lengths: Any) -> Partitions:
    """Give each block the lengths of its own sequences, as its y. A bag needs none."""
    if isinstance(X, db.Bag):
        if lengths is not None:
            raise ValueError("X is a bag of sequences, so leave lengths out.")
        return blocks
    if lengths is None:
        raise ValueError(
            "Nothing says where X's sequences end. Give lengths (X.chunks[0], if each partition "
            "is one sequence), or give X as a bag of sequences."
        )
    if isinstance(X, da.Array) and not np.isnan(X.shape[0]):
        sizes = list(X.chunks[0])
    else:
        sizes = [size or 0 for size in blocks.map(block_size).computed()]
    bounds = end_to_end(sum(sizes), dask.compute(lengths, traverse=False)[0]).bounds
    return blocks.map(_with_y, each=_cut(bounds, sizes))


def _cut(bounds: Indices, sizes: list[int]) -> list[Indices]:
    ends = np.cumsum(sizes)
    if not (is_whole := np.isin(ends, bounds)).all():
        number = int(is_whole.argmin())
        raise ValueError(
            f"Partition {number} ends in the middle of sequence "
            f"{np.searchsorted(bounds, ends[number]) - 1}. Cut X where sequences end."
        )
    return np.split(np.diff(bounds), np.searchsorted(bounds[1:], ends[:-1], side="right"))


def _with_y(block: Block, y: Any) -> Block:
    return block._replace(y=y)


def has_steps(block: Block) -> bool:
    if block.y is not None:
        return True
    for sequence in block.X:
        if isinstance(sequence, str | bytes) or not hasattr(sequence, "__len__"):
            raise TypeError(
                f"Each item of the bag must be a sequence, and one is {sequence!r:.60}."
            )
    return any(map(len, block.X))


def symbols_of(block: Block) -> tuple[Any, Layout]:
    """Return the symbols end to end. In a bag, a sequence of one step is still a sequence."""
    if block.y is not None:
        return (items := flat_items(block.X, "X")), end_to_end(len(items), block.y)
    parts = [flat_items(sequence, "X") for sequence in block.X]
    are_arrays = all(isinstance(part, np.ndarray) for part in parts)
    return np.concatenate(parts) if are_arrays else list(chain(*parts)), nested(parts, None)


def measurements_of(block: Block) -> tuple[Any, Any]:
    """Return X and lengths, as a model takes them. In a bag, a vector is a sequence of numbers."""
    if block.y is not None:
        return block.X, block.y
    return [np.reshape(x, (-1, 1)) if np.ndim(x) == 1 else x for x in block.X if len(x)], None


def apply_hmm(hmm: Any, method: str, X: Any, blocks: Partitions, lengths: Any) -> Any:
    blocks = with_lengths(X, blocks, lengths)
    if isinstance(X, db.Bag):
        hmm._model()
        return X.map_partitions(apply_to_list, delayed_job(_each_sequence, hmm, method))
    empty = getattr(hmm, method)(_example(hmm), [2])[:0]
    return as_array(X, blocks.map(array_of, hmm, method, empty), empty)


def _example(hmm: Any) -> Any:
    """Return two steps that the model allows. A multinomial may be unable to sample."""
    if isinstance(hmm, MultinomialHMM):
        hmm._model()
        return np.zeros((2, hmm.n_features))
    return hmm.sample(2, random_state=0)[0]


def _each_sequence(sequences: list[Any], hmm: Any, method: str) -> list[Any]:
    return [getattr(hmm, method)(sequence) if len(sequence) else [] for sequence in sequences]
