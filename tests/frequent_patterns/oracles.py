"""Itemsets and rules by enumeration, in exact arithmetic."""

from fractions import Fraction
from itertools import chain, combinations

from hypothesis import strategies as st

NINE = [list(basket) for basket in ["125", "24", "23", "124", "13", "23", "13", "1235", "123"]]

some_baskets = st.lists(st.frozensets(st.sampled_from("abcdefg")), min_size=1, max_size=14)


def subsets(items):
    sizes = range(1, len(items) + 1)
    return map(frozenset, chain.from_iterable(combinations(sorted(items), n) for n in sizes))


def itemsets(baskets, min_count, kind="all", max_len=None):
    """Return {itemset: count}, by length and then in dictionary order."""
    baskets = [set(basket) for basket in baskets]
    counts = {s: sum(s <= basket for basket in baskets) for s in subsets(set().union(*baskets))}
    frequent = {s: count for s, count in counts.items() if count >= min_count}

    def is_wanted(s):
        above = [count for t, count in frequent.items() if s < t]
        is_of_kind = {"all": True, "closed": frequent[s] not in above, "maximal": not above}[kind]
        return is_of_kind and len(s) <= (max_len or len(s))

    return {s: count for s, count in frequent.items() if is_wanted(s)}


def confidences(counts):
    """Return {(antecedent, consequent): confidence}."""
    return {
        (a, whole - a): Fraction(count, counts[a])
        for whole, count in counts.items()
        for a in subsets(whole)
        if a != whole
    }
