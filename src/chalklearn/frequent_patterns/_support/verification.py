"""Checks of itemsets and rules."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from chalklearn._verification._check import Pair, check
from chalklearn.frequent_patterns import (
    apriori,
    association_rules,
    fpgrowth,
    fpmax,
    frequent_itemsets,
)

_BASKETS = [set(basket) for basket in ["125", "24", "23", "124", "13", "23", "13", "1235", "123"]]
_METHODS = "apriori", "eclat"


@check("frequent_itemsets, association_rules", "Han and Kamber's nine baskets")
def nine_baskets() -> Pair:
    kinds = "all", "closed", "maximal"
    sizes = [
        [len(frequent_itemsets(_BASKETS, 2, kind=k, method=x)) for k in kinds] for x in _METHODS
    ]
    found = frequent_itemsets(_BASKETS, 2)
    n_rules = [len(association_rules(found, min_threshold=least)) for least in (0, 0.7)]
    return [sizes, n_rules], [[[13, 9, 3]] * 2, [24, 6]]


def _table() -> pd.DataFrame:
    return pd.DataFrame(np.random.default_rng(0).random((100, 6)) < 0.55, columns=list("abcdef"))


@check("frequent_itemsets", "a count of every subset")
def every_subset() -> Pair:
    table = _table()
    subsets = [subset for size in range(1, 7) for subset in combinations(table, size)]
    counts = {frozenset(subset): table[list(subset)].all(axis=1).sum() for subset in subsets}
    least = counts[frozenset("abcd")]  # so that one itemset is just frequent enough
    expected = {subset: count for subset, count in counts.items() if count >= least}
    return [dict(frequent_itemsets(table, least / 100, method=x)) for x in _METHODS], [expected] * 2


@check("apriori, association_rules", "mlxtend", library="mlxtend")
def metrics() -> Pair:
    from mlxtend import frequent_patterns as peer

    def rules_by(mine: Any, make_rules: Any) -> dict[Any, Any]:
        rules = make_rules(mine(_table(), 0.095, use_colnames=True), min_threshold=0.551)
        return {(row[0], row[1]): row[2:] for row in rules.itertuples(index=False)}

    return rules_by(apriori, association_rules), rules_by(peer.apriori, peer.association_rules)


@check("fpgrowth, fpmax", "mlxtend", library="mlxtend")
def frames() -> Pair:
    from mlxtend import frequent_patterns as peer

    def supports_by(mine: Any) -> dict[Any, Any]:
        return dict(mine(_table(), 0.095, use_colnames=True).set_index("itemsets").support)

    return [*map(supports_by, (fpgrowth, fpmax))], [*map(supports_by, (peer.fpgrowth, peer.fpmax))]
