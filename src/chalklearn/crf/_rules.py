"""Which labels may begin a sequence, and which may follow which."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from chalklearn._core.types import Array, Indices, Matrix
from chalklearn._numerics.chain import Batch, Chain, new_chain

_BIO_HEADS = {"B", "I", "O", "B-", "I-", "B_", "I_"}


class Rules(NamedTuple):
    """True where a start or a move is allowed."""

    starts: Array
    moves: Array

    def chain(self, weights: Matrix) -> tuple[Chain, float]:
        """Return the chain, and what was taken from every move to keep its score below zero."""
        level = float(weights.max(where=self.moves, initial=0))
        start = np.where(self.starts, 0, -np.inf)
        return new_chain(start, np.where(self.moves, weights - level, -np.inf)), level

    def check(self, y: Indices, bounds: Indices, classes: list[Any]) -> None:
        whole = Batch(0, bounds)
        begins, before = whole.beginnings()[:-1], np.roll(y, 1)
        is_allowed = np.where(begins, self.starts[y], self.moves[before, y])
        if not is_allowed[t := int(is_allowed.argmin())]:
            where = "at the start" if begins[t] else f"after {classes[before[t]]!r}"
            raise ValueError(
                f"y has {classes[y[t]]!r} {where}, at {whole.place(t)}, and that is forbidden. "
                "Correct the label, or set the rule after fitting."
            )


def rules_for(
    classes: list[Any],
    scheme: str | None,
    starts: Collection[Any] | None,
    transitions: Collection[Any] | None,
) -> Rules:
    """A rule about a label that is not among the classes has nothing to forbid."""
    k, numbers = len(classes), {label: j for j, label in enumerate(classes)}
    rules = _bio(classes) if scheme else Rules(np.ones(k, bool), np.ones((k, k), bool))
    rules.starts[[numbers[label] for label in _listed(starts) if label in numbers]] = False
    for before, after in _pairs(transitions):
        if before in numbers and after in numbers:
            rules.moves[numbers[before], numbers[after]] = False
    return rules


def labels_in(starts: Collection[Any] | None, transitions: Collection[Any] | None) -> list[Any]:
    return [*_listed(starts), *(label for pair in _pairs(transitions) for label in pair)]


def _bio(classes: list[Any]) -> Rules:
    """I-X carries a chunk on, so it must follow B-X or I-X."""
    if strangers := [c for c in classes if not (isinstance(c, str) and c[:2] in _BIO_HEADS)]:
        raise ValueError(f"scheme='BIO' takes labels like B-X, I-X and O, not {strangers[0]!r}.")
    heads, kinds = np.array([c[0] for c in classes]), np.array([c[2:] for c in classes])
    may_start = heads != "I"
    return Rules(may_start, may_start | ((heads != "O")[:, None] & (kinds[:, None] == kinds)))


def _listed(rules: Collection[Any] | None) -> list[Any]:
    if isinstance(rules, str):
        raise TypeError(f"Give what is forbidden in a list, such as [{rules!r}].")
    return [] if rules is None else list(rules)


def _pairs(transitions: Collection[Any] | None) -> list[Any]:
    for pair in _listed(transitions):
        if not isinstance(pair, tuple | list | np.ndarray) or len(pair) != 2:
            raise ValueError(f"forbidden_transitions holds {pair!r}. Give pairs: (from, to).")
    return _listed(transitions)
