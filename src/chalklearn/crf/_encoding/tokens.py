"""From sequences of feature dicts or string lists to a sparse table of attributes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import count
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from chalklearn._core.garbage import collection_paused
from chalklearn._core.types import Indices, Vector
from chalklearn._numerics.chains.machinery.batches import bounds_of

_COLLECTIONS = (Mapping, list, tuple, set, frozenset, np.ndarray)


class Tokens(NamedTuple):
    """Token t has values[p] of attributes[p], for p from offsets[t] up to offsets[t + 1]."""

    offsets: Indices
    attributes: Indices
    values: Vector

    def take(self, rows: slice) -> "Tokens":
        """Return some consecutive tokens, without a copy."""
        return self._replace(offsets=self.offsets[rows.start : rows.stop + 1])


class Corpus(NamedTuple):
    bounds: Indices  # of the sequences
    tokens: Tokens
    names: list[str]  # of the attributes


@collection_paused()  # it would scan all of X again and again
def read_corpus(X: Iterable[Any]) -> Corpus:
    """Turn sequences of tokens into a sparse table of attributes.

    An entry is one string or one (key, value) of a token. Entries repeat, so we number them first,
    and then work out the attribute and value of each distinct one only once.
    """
    numbers: defaultdict[Any, int] = defaultdict(count().__next__)
    codes: list[int] = []
    lengths, offsets, number = [], [0], numbers.__getitem__
    for i, sequence in enumerate(X):
        first = len(offsets)
        for token in _tokens_of(sequence, i):
            entries = token.items() if type(token) is dict else _entries(token, i)
            try:
                codes += list(map(number, entries))
            except TypeError:  # a value is a collection
                codes += map(number, _flattened(token, ""))
            offsets.append(len(codes))
        lengths.append(len(offsets) - first)
    names, attributes, values = _as_attributes(numbers)
    entry = np.fromiter(codes, np.int32, len(codes))
    tokens = Tokens(np.array(offsets, np.uint64), attributes[entry], values[entry])
    return Corpus(bounds_of(lengths), tokens, names)


def renumbered(corpus: Corpus, numbers: dict[str, int]) -> Corpus:
    """Give the attributes a model's numbers, and drop those that the model has never seen."""
    known = np.array([numbers.get(name, -1) for name in corpus.names], np.int64)
    offsets, attributes, values = corpus.tokens
    is_known = known[attributes] >= 0
    offsets = np.append(0, np.cumsum(is_known))[offsets].astype(np.uint64)
    attributes = known.astype(np.uint32)[attributes[is_known]]
    return corpus._replace(tokens=Tokens(offsets, attributes, values[is_known]))


def _tokens_of(sequence: Any, number: int) -> Any:
    if hasattr(sequence, "__iter__") and not isinstance(sequence, str | Mapping):
        return sequence
    if hasattr(sequence, "items") and not isinstance(sequence, Mapping):  # an ItemSequence
        return sequence.items()
    raise TypeError(f"Sequence {number} of X must be a list of tokens. For one, pass [X].")


def _entries(token: Any, sequence: int) -> Iterable[Any]:
    if not isinstance(token, _COLLECTIONS):
        raise TypeError(
            f"Sequence {sequence} of X holds {token!r}. Each token must be a dict of features or a "
            "list of strings, such as {'word': 'cat'} or ['cat']."
        )
    if isinstance(token, set | frozenset):
        return sorted(token)  # a set's order changes from one process to the next
    return token.items() if isinstance(token, Mapping) else token


def _flattened(token: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    """{"a": {"b": 2, "c": ["x"]}} holds ("a:b", 2) and ("a:c:x", 1)."""
    for entry in _entries(token, 0):
        key, value = entry if isinstance(token, Mapping) else (entry, 1)
        if isinstance(value, _COLLECTIONS):
            yield from _flattened(value, f"{prefix}{_text(key)}:")
        else:
            yield prefix + _text(key), value


def _as_attributes(entries: Iterable[Any]) -> tuple[list[str], Indices, Vector]:
    """Return the attributes' names, and each entry's attribute and value."""
    numbers: defaultdict[str, int] = defaultdict(count().__next__)
    attributes, values = [], []
    for name, value in map(_name_and_value, entries):
        attributes.append(numbers[name])
        values.append(value)
    names, weights = list(numbers), np.array(values, np.float64)
    if not (is_finite := np.isfinite(weights)).all():
        name = names[attributes[is_finite.argmin()]]
        raise ValueError(f"The feature {name!r} is NaN or infinite. Leave it out of that token.")
    return names, np.array(attributes, np.uint32), weights


def _name_and_value(entry: Any) -> tuple[str, float]:
    """("word", "cat") is the attribute "word:cat", with the value 1."""
    if not isinstance(entry, tuple):
        return _text(entry), 1
    key, value = entry
    if type(key) is type(value) is str:  # the commonest case
        return f"{key}:{value}", 1
    if isinstance(value, str | bytes):
        return f"{_text(key)}:{_text(value)}", 1
    if isinstance(value, Real | np.bool_):
        return _text(key), float(value)
    raise TypeError(f"The feature {key!r} is {value!r}. Give a string, a number, a list or a dict.")


def _text(name: Any) -> str:
    if type(name) is str:
        return name
    if not isinstance(name, str | bytes):
        raise TypeError(f"A feature is named {name!r}. Names must be strings.")
    return name.decode() if isinstance(name, bytes) else str(name)
