"""Rules, made by splitting each itemset into an antecedent A and a consequent C.

All the itemsets of one length are split at the same positions at once, as arrays. Items cross
from A to C one at a time, the last first. Confidence can only fall as they do, so a rule that
lacks it is not split further.
"""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from chalklearn._core.types import Array, Indices, Vector
from chalklearn.frequent_patterns._frames import Family
from chalklearn.frequent_patterns._lattice import ABSENT, Lattice


class Split(NamedTuple):
    """Rules whose antecedents have the same positions in their itemsets. The rest are rows."""

    length: int
    positions: tuple[int, ...]
    whole: Indices
    antecedent: Indices
    consequent: Indices

    def select(self, chosen: Array) -> "Split":
        rows = self.whole[chosen], self.antecedent[chosen], self.consequent[chosen]
        return Split(self.length, self.positions, *rows)

    def lengths(self) -> tuple[int, int, int]:
        """Return |A|, |C| and |A ∪ C|."""
        return len(self.positions), self.length - len(self.positions), self.length


class Splitter:
    """A family of itemsets that holds all their subsets, and the rules that can be made of it."""

    def __init__(self, family: Family) -> None:
        self.items, self.n_baskets = family.items, family.n_baskets
        self.lattice = Lattice(family.n_baskets)
        self.levels = self.lattice.levels
        self.without = [np.empty((0, 1), np.int64)]  # [length][p, r]: row r without its p-th item
        for level in family.levels:
            self.without.append(self.lattice.subsets(level.members))
            self.lattice.add(level)
            self._check_subsets()

    def unsplit(self, length: int) -> Split:
        """Return A -> {} for each itemset A of this length."""
        rows = np.arange(len(self.levels[length].counts))
        return Split(length, tuple(range(length)), rows, rows, np.zeros_like(rows))

    def moves(self, rules: Split, may_cross: Array) -> Iterator[Split]:
        """Yield A - i -> C + i, for each item i that may cross and comes before all of C."""
        n_left, n_right, length = rules.lengths()
        for p in range(n_left if n_left > 1 else 0):
            if rules.positions[p] != p:
                return
            items = self.levels[length].members[rules.whole, p]
            antecedent = self.without[n_left][p, rules.antecedent]
            consequent = self.lattice.prepend(n_right + 1, items, rules.consequent)
            positions = rules.positions[:p] + rules.positions[p + 1 :]
            yield Split(length, positions, rules.whole, antecedent, consequent).select(
                may_cross[items]
            )

    def counts(self, rules: Split) -> tuple[Vector, Vector, Vector, float]:
        """Return the counts of A, of C, of both, and of all the baskets."""
        left, right, whole = (self.levels[length].counts for length in rules.lengths())
        return left[rules.antecedent], right[rules.consequent], whole[rules.whole], self.n_baskets

    def improves(self, rules: Split) -> Array:
        """Return whether confidence(A -> C) > confidence(B -> C) for all non-empty B inside A."""
        a, _, both, _ = self.counts(rules)
        improves = np.ones(len(a), bool)
        pending = deque([(len(rules.positions), np.arange(len(a)), rules)])
        while pending:
            stop, origins, wider = pending.popleft()
            origins, wider = origins[improves[origins]], wider.select(improves[origins])
            for p in range(stop if len(origins) and len(wider.positions) > 1 else 0):
                simpler = self._drop(wider, p)
                b, _, both_b, _ = self.counts(simpler)
                improves[origins] &= both[origins] * b > both_b * a[origins]
                pending.append((p, origins, simpler))
        return improves

    def _drop(self, rules: Split, p: int) -> Split:
        """Return the rules without the p-th item of their antecedents."""
        whole = self.without[rules.length][rules.positions[p], rules.whole]
        antecedent = self.without[len(rules.positions)][p, rules.antecedent]
        positions = rules.positions[:p] + tuple(q - 1 for q in rules.positions[p + 1 :])
        return Split(rules.length - 1, positions, whole, antecedent, rules.consequent)

    def _check_subsets(self) -> None:
        (members, counts), subsets = self.levels[-1], self.without[-1]
        for p, r in np.argwhere(subsets == ABSENT)[:1]:
            raise ValueError(
                f"The itemsets include {self._named(members[r])} but not its subset "
                f"{self._named(np.delete(members[r], p))}, whose support a rule needs. "
                "Pass all the frequent itemsets, or support_only=True."
            )
        for p, r in np.argwhere(self.levels[-2].counts[subsets] < counts)[:1]:
            raise ValueError(
                f"{self._named(members[r])} has more support than its subset "
                f"{self._named(np.delete(members[r], p))}, so they are not from the same baskets."
            )

    def _named(self, members: Indices) -> set[object]:
        return {self.items[j] for j in members}
