"""Rules against enumeration, the textbook and mlxtend."""

import io
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mlxtend import frequent_patterns as peer
from numpy.testing import assert_allclose

from chalklearn.frequent_patterns import apriori, association_rules, frequent_itemsets
from tests.frequent_patterns import oracles
from tests.frequent_patterns.oracles import NINE

some_items = st.none() | st.frozensets(st.sampled_from("abcdefg"), min_size=3)
some_length = st.none() | st.integers(1, 3)
each_form = pytest.mark.parametrize(
    "form", [lambda found: found, lambda found: found.to_frame()[::-1]], ids=["compact", "frame"]
)


def by_sides(rules, column="confidence"):
    sides = list(zip(rules.antecedents, rules.consequents, strict=True))
    assert len(set(sides)) == len(sides)
    return dict(zip(sides, rules[column], strict=True))


def random_itemsets(n_items=6, min_support=0.05):
    table = pd.DataFrame(np.random.default_rng(0).random((97, n_items)) < 0.7)
    return apriori(table.assign(always=True), min_support, use_colnames=True)


def test_the_nine_baskets_of_han_and_kamber():
    found = frequent_itemsets(NINE, 2)
    assert [len(association_rules(found, min_threshold=t)) for t in (0, 0.7)] == [24, 6]


@pytest.mark.filterwarnings("ignore:No itemset holds")
@each_form
@pytest.mark.parametrize("remove_redundant", [False, True])
@given(oracles.some_baskets, st.integers(0, 10), some_items, some_items, some_length, some_length)
def test_against_enumeration(form, remove_redundant, baskets, tenths, left, right, n_left, n_right):
    every = oracles.confidences(oracles.itemsets(baskets, 1))
    expected = {
        (a, c): float(confidence)
        for (a, c), confidence in every.items()
        if confidence >= Fraction(tenths, 10)
        and (a <= (left or a) and len(a) <= (n_left or 9))
        and (c <= (right or c) and len(c) <= (n_right or 9))
        and not (
            remove_redundant
            and any(every[b, c] >= confidence for b in oracles.subsets(a) if b != a)
        )
    }
    rules = association_rules(
        form(frequent_itemsets(baskets, 1)),
        min_threshold=tenths / 10,
        antecedent_items=left,
        consequent_items=right,
        max_antecedent_len=n_left,
        max_consequent_len=n_right,
        remove_redundant=remove_redundant,
    )
    assert by_sides(rules) == expected


@pytest.mark.filterwarnings("ignore::RuntimeWarning:mlxtend")
@pytest.mark.parametrize(
    ("metric", "threshold"),
    [("confidence", 0.6001), ("lift", 1.0101), ("support", 0.3), ("zhangs_metric", -0.0101)],
)
def test_every_metric_agrees_with_mlxtend(metric, threshold):
    ours, theirs = (
        function(random_itemsets(), metric=metric, min_threshold=threshold)
        for function in (association_rules, peer.association_rules)
    )
    assert ours.dtypes.equals(theirs.dtypes)
    assert len(ours) == len(theirs) > 100
    for column in theirs.columns[2:]:
        found, expected = by_sides(ours, column), by_sides(theirs, column)
        assert_allclose([found[rule] for rule in expected], list(expected.values()), atol=1e-12)


@each_form
def test_confidence_is_compared_on_counts(form):
    found = frequent_itemsets([["A", "B"]] * 4 + [["A"], ["C"]], 1)
    assert by_sides(association_rules(form(found)))[frozenset("A"), frozenset("B")] == 0.8


def test_counts_are_recovered_from_supports_that_have_been_through_a_file():
    n = 999_983
    supports = pd.Series([35 / n, 28 / n, 28 / n]).to_csv(index=False, float_format="%.15g")
    frame = pd.read_csv(io.StringIO(supports), names=["support"], header=0)
    frame["itemsets"] = [["A"], ["B"], ["A", "B"]]
    assert sorted(association_rules(frame).confidence) == [0.8, 1]


def test_supports_that_are_no_fractions_are_taken_as_they_are():
    frame = pd.DataFrame({"support": [np.pi / 4, np.e / 4, 0.5], "itemsets": [{1}, {2}, {1, 2}]})
    assert_allclose(association_rules(frame, min_threshold=0).confidence, [2 / np.e, 2 / np.pi])


@pytest.mark.parametrize("metric", ["confidence", "lift", "conviction"])
def test_top_k_is_the_head_of_all_the_rules_sorted(metric):
    itemsets, options = random_itemsets(8, 0.01), {"metric": metric, "min_threshold": 0}
    every = association_rules(itemsets, **options)
    assert len(every) > 10_000
    expected = every.sort_values([metric, "support"], ascending=False, ignore_index=True)[:50]
    best = association_rules(itemsets, top_k=50, max_rules=50, **options)
    pd.testing.assert_frame_equal(best, expected)


def test_support_only_needs_no_subsets():
    maximal = frequent_itemsets(NINE, 2, kind="maximal")
    options = {"support_only": True, "min_threshold": 0.1}
    rules = association_rules(maximal, **options)
    expected = peer.association_rules(maximal.to_frame(), **options)
    assert by_sides(rules, "support") == by_sides(expected, "support")
    assert rules.drop(columns=["antecedents", "consequents", "support"]).isna().all(axis=None)


@each_form
@pytest.mark.parametrize("options", [{}, {"support_only": True}, {"top_k": 3}])
@pytest.mark.parametrize("min_count", [7, 100])
def test_nothing_found_is_an_empty_table_with_its_columns(form, min_count, options):
    rules = association_rules(form(frequent_itemsets(NINE, min_count)), **options)
    assert rules.empty
    assert rules.dtypes.equals(association_rules(frequent_itemsets(NINE, 2)).dtypes)


def test_the_limit_is_exact_and_names_the_remedy():
    found = frequent_itemsets(NINE, 2)
    assert len(association_rules(found, min_threshold=0, max_rules=24)) == 24
    with pytest.raises(ValueError, match=r"max_rules=23 rules. Raise min_threshold"):
        association_rules(found, min_threshold=0, max_rules=23)


def test_a_string_is_one_item_and_an_unknown_one_warns():
    found = frequent_itemsets([["tea", "milk"]], 1)
    assert association_rules(found, consequent_items="tea").consequents.tolist() == [{"tea"}]
    with pytest.warns(UserWarning, match="consequent_items={'Tea'}"):
        assert association_rules(found, consequent_items=["Tea"]).empty


FRAME = frequent_itemsets(NINE, 2).to_frame()


@pytest.mark.parametrize(
    ("itemsets", "options", "message"),
    [
        (FRAME[1:], {}, "but not its subset {'1'}"),
        (FRAME.drop(index=range(5, 11)), {}, "but not its subset"),
        (FRAME.assign(support=FRAME.support.to_numpy()[::-1]), {}, "more support than its subset"),
        (FRAME.assign(support=FRAME.support * 9), {}, r"not in \(0, 1\]"),
        (FRAME.astype({"itemsets": str}), {}, "needs sets of items"),
        (pd.concat([FRAME, FRAME[:1].assign(support=1.0)]), {}, "two different supports"),
        (FRAME[["support"]], {}, "columns 'support' and 'itemsets'"),
        (frequent_itemsets(NINE, 2, kind="closed"), {}, 'kind="all"'),
        (FRAME, {"null_values": True}, "null_values"),
        (FRAME, {"support_only": True, "remove_redundant": True}, "needs confidences"),
        (FRAME, {"num_itemsets": "lift"}, "num_itemsets"),
        (FRAME, {"metric": "Lift"}, "metric"),
        (FRAME, {"min_threshold": np.nan}, "min_threshold"),
        (FRAME, {"return_metrics": ["Lift"]}, "return_metrics"),
    ],
)
def test_bad_input_is_named(itemsets, options, message):
    with pytest.raises(ValueError, match=message):
        association_rules(itemsets, **options)
