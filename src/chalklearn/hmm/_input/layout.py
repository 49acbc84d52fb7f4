"""How a user's sequences are laid out: end to end with their `lengths`, or as a list of them."""

from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
from pandas import DataFrame
from scipy import sparse

from chalklearn._core.types import Array, Indices
from chalklearn._numerics.chains.machinery.batches import bounds_of
from chalklearn.hmm._input.symbols import is_code


class Layout(NamedTuple):
    bounds: Indices  # sequence i has the steps bounds[i] : bounds[i + 1]
    is_nested: bool  # whether X was a list of sequences

    def arrange(self, steps: Any) -> Any:
        """Given a result for each step, split them into sequences if X was a list of sequences."""
        if not self.is_nested:
            return steps
        steps = self.in_input_type(steps)
        return [steps[start:stop] for start, stop in pairwise(self.bounds.tolist())]

    def in_input_type(self, steps: Array) -> Any:
        """Return names as a list if X was a list of sequences. Anything else stays an array."""
        return steps.tolist() if self.is_nested and steps.dtype == object else steps

    def one_or_each(self, results: list[Any], lengths: Any) -> Any:
        """Given a result for each sequence, return the list, or its one item if X was just one."""
        return results if self.is_nested or lengths is not None else results[0]

    def flatten(self, values: Any, name: str) -> Any:
        """Return a user's value for each step, end to end. A sequence of them may be None."""
        if not self.is_nested:
            steps = flat_items(_row_as_column(values), name)
            if isinstance(steps, list) and all(type(s) is list and len(s) == 1 for s in steps):
                steps = [step for (step,) in steps]
            if len(steps) != self.bounds[-1]:
                raise ValueError(f"{name} has {len(steps)} entries, and X has {self.bounds[-1]}.")
            return steps
        lengths = np.diff(self.bounds).tolist()
        if len(values) != len(lengths):
            raise ValueError(f"{name} has {len(values)} sequences, and X has {len(lengths)}.")
        parts = [[None] * n if v is None else v for v, n in zip(values, lengths, strict=True)]
        for i, (part, length) in enumerate(zip(parts, lengths, strict=True)):
            if not hasattr(part, "__len__") or len(part) != length:
                raise ValueError(f"Sequence {i} of {name} must have {length} entries, as X's has.")
        return list(chain.from_iterable(parts))


def end_to_end(n_steps: int, lengths: Any) -> Layout:
    if n_steps == 0:
        raise ValueError("X is empty. Give at least one observation.")
    if lengths is None:
        return Layout(np.array([0, n_steps], np.int64), is_nested=False)
    sizes = np.asarray(lengths)
    if sizes.ndim != 1 or sizes.dtype.kind not in "iuf" or (sizes % 1 != 0).any():
        raise ValueError(
            "lengths must list a whole number for each sequence. Labels go in states=."
        )
    if ((sizes < 0) | (sizes > n_steps)).any() or sizes.sum() != n_steps:
        raise ValueError(
            f"lengths must not be negative, and must sum to X's {n_steps} rows. They run from "
            f"{sizes.min(initial=n_steps)} and sum to {sizes.sum()}."
        )
    return Layout(bounds_of(sizes.astype(np.int64)), is_nested=False)


def nested(sequences: Any, lengths: Any) -> Layout:
    if lengths is not None:
        raise ValueError("X is a list of sequences, so leave lengths out. Labels go in states=.")
    sizes = list(map(len, sequences))
    return end_to_end(sum(sizes), sizes)._replace(is_nested=True)


def split_symbols(X: Any, lengths: Any, known: Any = ()) -> tuple[Any, Layout]:
    """Return X's symbols end to end, and its layout.

    A list of lists is a list of sequences, unless it is a column of codes such as [[0], [1]].
    """
    if (column := _row_as_column(X)) is not X:
        X, lengths = column, [len(column)] if np.array_equal(lengths, [1]) else lengths
    items = flat_items(X, "X")
    if isinstance(items, list) and items and _is_sequence(items[0], known):
        if not all(_is_sequence(item, ()) for item in items):
            raise ValueError("X mixes sequences with single symbols. Make each sequence a list.")
        steps = list(chain.from_iterable(items))
        is_column = set(map(len, items)) == {1}
        if not (is_column and (lengths is not None or all(map(is_code, steps)))):
            return steps, nested(items, lengths)
        items = steps
    return items, end_to_end(len(items), lengths)


def split_measurements(X: Any, lengths: Any) -> tuple[Any, Layout]:
    """Return X as one table, still unchecked, and its layout. A lone series becomes a column."""
    if isinstance(X, list | tuple) and len(X) and np.ndim(X[0]) == 2:
        if len({(np.shape(part)[1:], *getattr(part, "columns", ())) for part in X}) > 1:
            raise ValueError("The sequences in X must be tables with the same columns.")
        table, layout = np.concatenate(list(map(_unmasked, X))), nested(X, lengths)
        has_names = hasattr(X[0], "columns")
        return DataFrame(table, columns=list(X[0].columns)) if has_names else table, layout
    if sparse.issparse(X) or not hasattr(X, "__len__"):
        raise TypeError(f"X must be a dense table or a list of them, not {type(X).__name__}.")
    if len(X) and (len(X.shape) == 1 if hasattr(X, "shape") else np.ndim(X[0]) == 0):
        return _unmasked(X).reshape(-1, 1), end_to_end(len(X), lengths)
    return _unmasked(X) if np.ma.isMaskedArray(X) else X, end_to_end(len(X), lengths)


def _unmasked(values: Any) -> Array:
    """Return an array with NaN for what was masked."""
    array = np.asarray(values)
    if array is values or not np.ma.is_masked(values):
        return array
    return np.where(values.mask, np.nan, array if array.dtype.kind in "biuf" else array.astype("O"))


def flat_items(values: Any, name: str) -> Array | list[Any]:
    """Return the entries of a vector, a column or any collection: numbers stay in their array."""
    if sparse.issparse(values) or not hasattr(values, "__iter__") or isinstance(values, dict | set):
        raise TypeError(f"{name} must be a list or a dense array, not {type(values).__name__}.")
    if not hasattr(values, "shape"):
        return list(values)
    array = _unmasked(values)
    if array.shape[1:] not in ((), (1,)):
        raise ValueError(
            f"{name} has shape {array.shape}, and must be one column or one row. "
            f"If each row is a sequence, pass list({name})."
        )
    return array.ravel() if array.dtype.kind in "biuf" else array.ravel().tolist()


def _row_as_column(values: Any) -> Any:
    """A table of one row is one sequence. hmmlearn counts its length in rows, as [1]."""
    shape: Any = getattr(values, "shape", ())
    return values.T if len(shape) == 2 and shape[0] == 1 else values


def _is_sequence(item: Any, known: Any) -> bool:
    """A tuple is a sequence too, unless the model knows it as a symbol."""
    if isinstance(item, tuple):
        return item not in known
    return isinstance(item, list | range) or bool(getattr(item, "shape", ()))
