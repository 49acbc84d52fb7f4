"""fpgrowth and fpmax give mlxtend's results."""

import inspect

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mlxtend import frequent_patterns as peer

from chalklearn import frequent_patterns as ours
from chalklearn.frequent_patterns import association_rules, fpgrowth, fpmax

both = pytest.mark.parametrize("name", ["fpgrowth", "fpmax"])
BASKETS = pd.Series(["125", "24", "23", "124", "13", "23", "13", "1235", "123"])
TABLE = BASKETS.map("|".join).str.get_dummies().astype(bool)


def supports(frame):
    assert list(frame.columns) == ["support", "itemsets"]
    assert frame.index.tolist() == list(range(len(frame)))
    return dict(zip(frame.itemsets, frame.support, strict=True))


@both
def test_the_arguments_are_the_peers(name):
    mine, theirs = (
        list(inspect.signature(getattr(x, name)).parameters.values()) for x in (ours, peer)
    )
    assert [(x.name, x.default) for x in mine[: len(theirs)]] == [
        (x.name, x.default) for x in theirs
    ]


def test_han_and_kambers_nine_baskets():
    assert len(fpgrowth(TABLE, 2 / 9)) == 13
    assert len(association_rules(fpgrowth(TABLE, 2 / 9), min_threshold=0.7)) == 6
    maximal = fpmax(TABLE, 2 / 9, use_colnames=True)
    assert supports(maximal) == dict.fromkeys(map(frozenset, ["24", "123", "125"]), 2 / 9)
    assert len(association_rules(maximal, min_threshold=0, support_only=True)) == 2 + 6 + 6


@both
@given(
    seed=st.integers(0, 10**6),
    least=st.integers(1, 12),
    max_len=st.none() | st.integers(1, 4),
    use_colnames=st.booleans(),
)
def test_the_itemsets_are_the_peers(name, seed, least, max_len, use_colnames):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.random((16, 6)) < rng.random(6), columns=list("abcdef"))
    arguments = table, least / 16, False, use_colnames, max_len
    expected = supports(getattr(peer, name)(*arguments))
    expected.pop(frozenset(), None)
    assert supports(getattr(ours, name)(*arguments)) == expected


def test_a_long_maximal_itemset_is_found_without_its_subsets():
    table = pd.DataFrame(~np.eye(200, 60, dtype=bool))  # all 2 ** 60 itemsets are closed
    assert supports(fpmax(table, 0.5, max_itemsets=100)) == {frozenset(range(60)): 0.7}
    assert fpmax(table, 0.5, max_len=59).empty


def test_an_itemset_at_the_threshold_is_kept():
    table = pd.DataFrame([[1, 1, 0]] * 7 + [[0, 0, 1]] * 18).astype(bool)
    for mine in fpgrowth, fpmax:
        assert supports(mine(table, 0.28))[frozenset({0, 1})] == 0.28


@both
def test_unknown_entries_are_refused_by_name(name):
    mine, with_gap = getattr(ours, name), TABLE.astype(float).mask(np.eye(9, 5, dtype=bool))
    assert mine(TABLE, 0.2, null_values=True).equals(mine(TABLE, 0.2))
    with pytest.raises(ValueError, match="null_values=True"):
        mine(with_gap, null_values=True)
    with pytest.raises(ValueError, match="holds nan in row 0"):
        mine(with_gap)
    with pytest.raises(ValueError, match=f"'min_support' parameter of {name}"):
        mine(TABLE, 2)
