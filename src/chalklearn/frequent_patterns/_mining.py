"""frequent_itemsets: check the arguments, read the baskets, and run a search."""

from collections.abc import Hashable
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from chalklearn._core import parameters as allowed
from chalklearn._core.sklearn_private import Interval, StrOptions, validate_parameter_constraints
from chalklearn._core.types import Indices
from chalklearn.frequent_patterns._apriori import apriori_search, count
from chalklearn.frequent_patterns._baskets import read_baskets
from chalklearn.frequent_patterns._criteria import KINDS, search_criteria
from chalklearn.frequent_patterns._eclat import eclat
from chalklearn.frequent_patterns._itemsets import FrequentItemsets, as_result
from chalklearn.frequent_patterns._machinery.projection import as_database
from chalklearn.frequent_patterns._machinery.stack import search_on_threads

FRACTION = Interval(Real, 0, 1, closed="right")
CONSTRAINTS = {
    "min_support": [FRACTION, allowed.COUNT],
    "max_len": [allowed.COUNT, None],
    "kind": [StrOptions(set(KINDS))],
    "method": [StrOptions({"auto", "apriori", "eclat"})],
    "max_itemsets": [allowed.COUNT],
    "n_jobs": allowed.N_JOBS,
}


def frequent_itemsets(
    transactions: Any,
    min_support: float,
    *,
    max_len: int | None = None,
    kind: str = "all",
    method: str = "auto",
    basket: Hashable = None,
    item: Hashable = None,
    max_itemsets: int = 10_000_000,
    n_jobs: int | None = None,
) -> FrequentItemsets:
    """Find the sets of items that occur together in at least `min_support` of the baskets.

    Parameters
    ----------
    transactions : iterable of baskets, frame, array or sparse matrix
        Baskets of any hashable items, in which repeats count once and None or NaN is no item; or
        a one-hot table with a row for each basket; or, with `basket` and `item`, a long table.
    min_support : float or int
        A float is a share of the baskets, and an integer is a count. So 1.0 means all the baskets,
        and 1 means one basket.
    max_len : int or None, default=None
        Leave out itemsets with more items than this.
    kind : {"all", "closed", "maximal"}, default="all"
        An itemset is closed if no superset has its count, and maximal if no superset is frequent.
        Supersets longer than `max_len` are considered too.
    method : {"auto", "apriori", "eclat"}, default="auto"
        All give the same result. "auto" is "eclat", the faster. "apriori" records `candidates`.
    basket, item : column names, default=None
        The two columns of a long table, which has a row for each purchase.
    max_itemsets : int, default=10_000_000
        Raise ValueError once the search has visited more frequent itemsets than this. Those that
        are not closed or maximal count too, whatever the `kind`.
    n_jobs : int or None, default=None
        The most threads for Eclat to use; None takes all that are allowed.

    Examples
    --------
    >>> from chalklearn.frequent_patterns import frequent_itemsets
    >>> found = frequent_itemsets([["tea", "milk"], ["tea"], ["milk", "tea", "jam"]], 0.5)
    >>> [(sorted(itemset), count) for itemset, count in found]
    [(['milk'], 2), (['tea'], 3), (['milk', 'tea'], 2)]

    References
    ----------
    Agrawal, R. and Srikant, R. (1994). Fast algorithms for mining association rules. *Proceedings
    of the 20th International Conference on Very Large Data Bases*, 487–499.

    Zaki, M. J. (2000). Scalable algorithms for association mining. *IEEE Transactions on Knowledge
    and Data Engineering* 12(3), 372–390.
    """
    validate_parameter_constraints(CONSTRAINTS, locals(), "frequent_itemsets")
    table, items = read_baskets(transactions, basket, item)
    item_counts, n_baskets = np.diff(table.indptr), table.shape[0]
    criteria = search_criteria(min_support, max_len, kind, max_itemsets, n_baskets)
    order = rarest_first(item_counts, criteria.min_count)  # step 1 of both algorithms
    data = as_database(table[:, order])
    if method == "apriori":
        counts_of = partial(count, data=data, min_count=criteria.min_count)
        levels, passes = apriori_search(item_counts[order], len(items), counts_of, criteria)
        return as_result(levels, passes, items, order, n_baskets, criteria)
    tree = search_on_threads(eclat, data, criteria, n_jobs)
    return as_result(tree, None, items, order, n_baskets, criteria)


def rarest_first(item_counts: Indices, min_count: int) -> Indices:
    """Step 1 of both searches: return the positions of the frequent items, the rarest first.

    A search numbers the items in this order, which tends to give the fewest candidates.
    """
    frequent = np.flatnonzero(item_counts >= min_count)
    return frequent[np.argsort(item_counts[frequent], kind="stable")]
