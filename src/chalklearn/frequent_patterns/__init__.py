"""Items that occur together in baskets, and the rules that they suggest.

The algorithms are in `_apriori.py`, `_eclat.py` and `_rule_generation.py`.
"""

from chalklearn._core.peers import fall_through as _fall_through
from chalklearn.frequent_patterns._itemsets import FrequentItemsets
from chalklearn.frequent_patterns._mining import frequent_itemsets
from chalklearn.frequent_patterns._one_hot_functions import apriori, fpgrowth, fpmax
from chalklearn.frequent_patterns._rules import association_rules

__all__ = [
    "FrequentItemsets",
    "apriori",
    "association_rules",
    "fpgrowth",
    "fpmax",
    "frequent_itemsets",
]
__getattr__ = _fall_through(__name__)
