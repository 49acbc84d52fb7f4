"""Before and after a search: which items take part, in what order, and their names again."""

from collections.abc import Callable, Hashable
from typing import NamedTuple

import numpy as np

from chalklearn._core.types import Indices
from chalklearn.frequent_patterns._apriori import Pass, Source
from chalklearn.frequent_patterns._goal import KINDS, Goal, least_count
from chalklearn.frequent_patterns._itemsets import FrequentItemsets
from chalklearn.frequent_patterns._lattice import Level
from chalklearn.frequent_patterns._outline import Outline


class Request(NamedTuple):
    min_support: float
    max_len: int | None
    kind: str
    max_itemsets: int


class Search:
    """A search's item i is items[order[i]]: the frequent ones, from the rarest."""

    def __init__(
        self, items: list[Hashable], counts: Indices, n_baskets: int, request: Request
    ) -> None:
        self.items, self.counts, self.n_baskets, self.kind = items, counts, n_baskets, request.kind
        min_count = least_count(request.min_support, max(n_baskets, 1))
        longest = int(min(request.max_len or len(items), len(items)))
        most = int(min(request.max_itemsets, 2**62))
        self.goal = Goal(min_count, longest, KINDS[request.kind], most)
        self._frequent = np.flatnonzero(counts >= min_count)
        self._rarest_first = np.argsort(counts[self._frequent], kind="stable").astype(np.int32)
        self.order = self._frequent[self._rarest_first]

    def source(self, count: Callable[[Indices], Indices]) -> Source:
        return Source(self.n_baskets, self.counts[self.order], len(self.items), count)

    def result(self, found: Outline | list[Level], passes: list[Pass] | None) -> FrequentItemsets:
        result = FrequentItemsets(found, self._rarest_first, passes)
        result.items = [self.items[j] for j in self._frequent.tolist()]
        result.n_baskets, result.kind = self.n_baskets, self.kind
        result.min_count = self.goal.min_count
        return result
