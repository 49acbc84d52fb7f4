"""Which rules to keep: the threshold, the constraints on each side, and the best few."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from chalklearn._core.types import Array
from chalklearn.frequent_patterns._metrics import METRICS
from chalklearn.frequent_patterns._splitting import Split, Splitter

# The three itemsets are numbered through all the levels.
RULE = np.dtype([("a", np.int64), ("c", np.int64), ("both", np.int64), ("score", np.float64)])
_FALLS_AS_ITEMS_CROSS = ("confidence", "support")
_SPARE_RULES = 4096  # gathered beyond top_k, to make a sort worth its cost


@dataclass
class Side:
    """What an antecedent or a consequent may hold."""

    allows: Array  # for each item
    max_len: float


@dataclass
class Selection:
    splitter: Splitter
    metric: str
    threshold: float
    left: Side
    right: Side
    remove_redundant: bool
    top_k: int | None
    max_rules: int

    def __post_init__(self) -> None:
        levels = self.splitter.levels
        self.starts = np.cumsum([0, *(len(level.counts) for level in levels)])
        self.counts = np.concatenate([level.counts for level in levels])
        self.count_to_beat = 0.0

    def rules(self) -> Array:
        """Return the rules by itemset or, with `top_k`, the best first."""
        parts, n_rules = [np.empty(0, RULE)], 0
        for length in range(2, len(self.splitter.levels)):
            for part in self._search(self._eligible(length)):
                parts.append(part)
                n_rules += len(part)
                if self.top_k and n_rules > 2 * self.top_k + _SPARE_RULES:
                    parts, n_rules = [self._in_order(parts)], self.top_k
                    self._raise_the_bar(parts[0][-1])
                check_room(min(n_rules, self.top_k or n_rules), self.max_rules)
        return self._in_order(parts)

    def _raise_the_bar(self, last: Array) -> None:
        """Later rules must beat the last of the best: in support, if it is certain."""
        self.threshold = float(last["score"])
        if self.metric == "confidence" and self.threshold == 1:
            self.count_to_beat = self.counts[last["both"]]

    def _eligible(self, length: int) -> Split:
        """Return the itemsets, still unsplit, whose items could each find a side."""
        members, counts = self.splitter.levels[length]
        fits: Any = (self.left.allows | self.right.allows)[members].all(axis=1)
        is_short = length <= self.left.max_len + self.right.max_len
        return self.splitter.unsplit(length).select(fits & is_short & (counts > self.count_to_beat))

    def _search(self, parents: Split) -> Iterator[Array]:
        if not len(parents.whole) or parents.lengths()[1] == self.right.max_len:
            return
        for rules in self.splitter.moves(parents, self.right.allows):
            scores = METRICS[self.metric](*self.splitter.counts(rules))
            passes = scores >= self.threshold
            if len(rules.positions) <= self.left.max_len and passes.any():
                yield self._admitted(rules.select(passes), scores[passes])
            is_falling = self.metric in _FALLS_AS_ITEMS_CROSS
            yield from self._search(rules.select(passes) if is_falling else rules)

    def _admitted(self, rules: Split, scores: Array) -> Array:
        n_left, n_right, length = rules.lengths()
        keep: Any = np.ones(len(scores), bool)
        if not self.left.allows.all():
            keep = self.left.allows[self.splitter.levels[n_left].members[rules.antecedent]].all(1)
        if self.remove_redundant:
            keep[keep] = self.splitter.improves(rules.select(keep))
        admitted = np.empty(len(scores), RULE)
        admitted["a"] = self.starts[n_left] + rules.antecedent
        admitted["c"] = self.starts[n_right] + rules.consequent
        admitted["both"], admitted["score"] = self.starts[length] + rules.whole, scores
        return admitted.compress(keep)

    def _in_order(self, parts: list[Array]) -> Array:
        rules = np.concatenate(parts)
        keys = [rules["c"], rules["both"]]
        if self.top_k:
            keys += [-self.counts[rules["both"]], -rules["score"]]
        return rules[np.lexsort(keys)[: self.top_k]]


def check_room(n_rules: int, max_rules: int) -> None:
    if n_rules > max_rules:
        raise ValueError(
            f"There are more than max_rules={max_rules:,} rules. Raise min_threshold or the "
            "itemsets' min_support, set top_k or max_consequent_len, or raise max_rules."
        )
