"""apriori, fpgrowth and fpmax: mlxtend's functions, from a one-hot frame to a frame of itemsets.

They are named after three algorithms, but the itemsets do not depend on the algorithm. All three
call `frequent_itemsets`, and so run Eclat.
"""

from typing import Any

import numpy as np
import pandas as pd

from chalklearn._core import parameters as allowed
from chalklearn._core.parameters import NotOfferedError
from chalklearn._core.sklearn_private import validate_parameter_constraints
from chalklearn._core.types import Table
from chalklearn.frequent_patterns._baskets import from_one_hot, is_one_hot
from chalklearn.frequent_patterns._mining import CONSTRAINTS, FRACTION, frequent_itemsets

_CONSTRAINTS = {
    **CONSTRAINTS,
    "min_support": [FRACTION],
    **{name: ["boolean", allowed.COUNT_OR_ZERO] for name in ("use_colnames", "null_values")},
    "verbose": ["verbose"],
}


def apriori(
    df: Table,
    min_support: float = 0.5,
    use_colnames: bool = False,
    max_len: int | None = None,
    verbose: int = 0,
    low_memory: bool = False,
    n_jobs: int | None = 1,
    *,
    max_itemsets: int = 10_000_000,
) -> pd.DataFrame:
    """Return the frequent itemsets of a one-hot table, in the columns `support` and `itemsets`.

    This is `frequent_itemsets` with mlxtend's name and arguments. Despite the name it runs Eclat
    (`_eclat.py`), which is faster than Apriori and finds the same itemsets. For Apriori itself
    (`_apriori.py`), call `frequent_itemsets(..., method="apriori")`.

    Parameters
    ----------
    df : frame, array or sparse matrix
        A row for each basket and a column for each item, of True and False or 1 and 0.
    min_support : float, default=0.5
        The least share of the baskets that must hold an itemset.
    use_colnames : bool, default=False
        Call items by their columns' names, rather than numbers.
    max_len : int or None, default=None
        Leave out itemsets with more items than this.
    verbose : int, default=0
        Print how many itemsets of each length were found.
    low_memory : bool, default=False
        Has no effect. The search's memory is always in proportion to its input and output.
    n_jobs : int or None, default=1
        The most threads to use; -1 or None takes all that are allowed.
    max_itemsets : int, default=10_000_000
        Raise ValueError rather than find more than this many.

    Examples
    --------
    >>> import pandas as pd
    >>> from chalklearn.frequent_patterns import apriori
    >>> baskets = pd.DataFrame({"tea": [1, 1, 1, 0], "milk": [1, 0, 1, 1]})
    >>> apriori(baskets, 0.5, use_colnames=True).support.tolist()
    [0.75, 0.75, 0.5]

    References
    ----------
    Agrawal, R. and Srikant, R. (1994). Fast algorithms for mining association rules. *Proceedings
    of the 20th International Conference on Very Large Data Bases*, 487–499.
    """
    return _itemsets_frame("apriori", "all", locals())


def fpgrowth(
    df: Table,
    min_support: float = 0.5,
    null_values: bool = False,
    use_colnames: bool = False,
    max_len: int | None = None,
    verbose: int = 0,
    *,
    max_itemsets: int = 10_000_000,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Return the frequent itemsets of a one-hot table, in the columns `support` and `itemsets`.

    This is `frequent_itemsets` with mlxtend's name and arguments. It builds no FP-tree: it runs
    Eclat (`_eclat.py`), which finds the same itemsets. The shorter ones come first.

    Parameters
    ----------
    df : frame, array or sparse matrix
        A row for each basket and a column for each item, of True and False or 1 and 0.
    min_support : float, default=0.5
        The least share of the baskets that must hold an itemset.
    null_values : bool, default=False
        mlxtend's switch for baskets with unknown entries. True is refused if `df` has any.
    use_colnames : bool, default=False
        Call items by their columns' names, rather than numbers.
    max_len : int or None, default=None
        Leave out itemsets with more items than this.
    verbose : int, default=0
        Print how many itemsets of each length were found.
    max_itemsets : int, default=10_000_000
        Raise ValueError once the search has visited more frequent itemsets than this.
    n_jobs : int or None, default=None
        The most threads to use; None takes all that are allowed.

    Examples
    --------
    >>> import pandas as pd
    >>> from chalklearn.frequent_patterns import fpgrowth
    >>> baskets = pd.DataFrame({"tea": [1, 1, 1, 0], "milk": [1, 0, 1, 1]})
    >>> [sorted(itemset) for itemset in fpgrowth(baskets, 0.5, use_colnames=True).itemsets]
    [['tea'], ['milk'], ['milk', 'tea']]

    References
    ----------
    Zaki, M. J. (2000). Scalable algorithms for association mining. *IEEE Transactions on Knowledge
    and Data Engineering* 12(3), 372–390.
    """
    return _itemsets_frame("fpgrowth", "all", locals())


def fpmax(
    df: Table,
    min_support: float = 0.5,
    null_values: bool = False,
    use_colnames: bool = False,
    max_len: int | None = None,
    verbose: int = 0,
    *,
    max_itemsets: int = 10_000_000,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Return the maximal itemsets of a one-hot table: the frequent ones with no frequent superset.

    This is `frequent_itemsets(..., kind="maximal")` with mlxtend's name and arguments. It builds no
    FP-tree, and runs Eclat (`_eclat.py`). A superset counts even if it is longer than `max_len`.
    The parameters are those of `fpgrowth`.

    Examples
    --------
    >>> import pandas as pd
    >>> from chalklearn.frequent_patterns import fpmax
    >>> baskets = pd.DataFrame({"tea": [1, 1, 1, 0], "milk": [1, 0, 1, 1]})
    >>> [sorted(itemset) for itemset in fpmax(baskets, 0.5, use_colnames=True).itemsets]
    [['milk', 'tea']]

    References
    ----------
    Zaki, M. J. (2000). Scalable algorithms for association mining. *IEEE Transactions on Knowledge
    and Data Engineering* 12(3), 372–390.
    """
    return _itemsets_frame("fpmax", "maximal", locals())


def _itemsets_frame(caller: str, kind: str, arguments: dict[str, Any]) -> pd.DataFrame:
    """Check the arguments that one of these functions was given, and run the search."""
    validate_parameter_constraints(_CONSTRAINTS, arguments, caller)
    df, min_support = arguments["df"], arguments["min_support"]
    if not is_one_hot(df):
        raise TypeError("df must be a one-hot table. For lists of items, use frequent_itemsets.")
    if arguments.get("null_values") and np.any(np.asarray(pd.isna(df))):
        raise NotOfferedError("null_values=True is not offered. Fill or drop the unknown entries.")
    baskets = from_one_hot(df, use_names=arguments["use_colnames"])
    share = 1.0 if min_support == 1 else min_support  # here the integer 1 is not a count
    options = {name: arguments[name] for name in ("max_len", "max_itemsets", "n_jobs")}
    frame = frequent_itemsets(baskets, share, kind=kind, **options).to_frame()
    if arguments["verbose"]:
        for length, n_itemsets in frame.itemsets.map(len).value_counts(sort=False).items():
            print(f"Itemsets of length {length}: {n_itemsets:,}")
    return frame
