"""Every form of baskets gives the same itemsets, and bad input is named."""

import inspect

import numpy as np
import pandas as pd
import polars as pl
import pytest
from mlxtend import frequent_patterns as peer
from scipy import sparse

from chalklearn import frequent_patterns
from chalklearn.frequent_patterns import apriori, frequent_itemsets
from chalklearn.frequent_patterns._machinery import projection
from tests.frequent_patterns import oracles
from tests.frequent_patterns.oracles import NINE
from tests.helpers import needs_peer

ONE_HOT = pd.DataFrame({item: [item in basket for basket in NINE] for item in "12345"})
LONG = pd.DataFrame(
    [(f"b{b}", item) for b, basket in enumerate(NINE) for item in basket], columns=["bill", "good"]
)
EXPECTED = list(oracles.itemsets(NINE, 2).items())

NAMED = {
    "sets": [set(basket) for basket in NINE],
    "repeats": [basket + basket[::-1] for basket in NINE],
    "padded with None": np.array([(basket + [None] * 2)[:4] for basket in NINE]),
    "padded with NaN": [[*basket, float("nan"), pd.NA] for basket in NINE],
    "dict": dict(enumerate(NINE)),
    "pandas series": LONG.groupby("bill").good.agg(list),
    "polars series": pl.Series(NINE),
    "frame": ONE_HOT,
    "mixed frame": ONE_HOT.astype({"1": int, "2": float, "3": "boolean", "4": "Int8"}),
    "sparse frame": ONE_HOT.astype(pd.SparseDtype(bool, False)),
    "sparse frame filled with True": ONE_HOT.astype(pd.SparseDtype(bool, True)),
    "polars frame": pl.DataFrame(ONE_HOT.to_dict("list")),
}


@pytest.mark.parametrize("form", NAMED)
def test_every_form_gives_the_same_itemsets_and_is_left_alone(form):
    before = repr(NAMED[form])
    assert list(frequent_itemsets(NAMED[form], 0.2)) == EXPECTED
    assert repr(NAMED[form]) == before


def test_generators():
    assert list(frequent_itemsets((iter(basket) for basket in NINE), 2)) == EXPECTED


def with_stored_zeros(X):
    matrix = sparse.csr_array(np.ones(X.shape))
    matrix.data[:] = X.ravel()
    return matrix


@pytest.mark.parametrize(
    "convert", [np.array, np.float32, sparse.csr_matrix, sparse.coo_array, with_stored_zeros]
)
def test_matrices_number_their_items(convert):
    expected = [(frozenset(int(item) - 1 for item in s), count) for s, count in EXPECTED]
    assert list(frequent_itemsets(convert(ONE_HOT.to_numpy()), 2)) == expected


@pytest.mark.parametrize(
    "convert", [pd.DataFrame, lambda t: pd.DataFrame(t, dtype="category"), pl.DataFrame]
)
def test_a_long_table_in_any_order_with_repeats_and_gaps(convert):
    rows = sorted([*LONG.to_numpy().tolist(), ["b0", "1"]], key=lambda row: row[1])
    bills, goods = zip(*rows, ["empty", None], strict=True)
    found = frequent_itemsets(
        convert({"bill": bills, "good": goods}), 2, basket="bill", item="good"
    )
    assert (list(found), found.n_baskets) == (EXPECTED, 10)


@pytest.mark.parametrize("last", [0, 7, -1, 2**31, 2**70, 2.5, "3"])
def test_small_integers_mix_with_any_other_item(last):
    found = frequent_itemsets([[3, 5, 3]] * 3 + [[5, last]], 1, kind="maximal")
    assert dict(found) == {frozenset({3, 5}): 3, frozenset({5, last}): 1}


def test_items_of_any_hashable_kind_keep_their_identity():
    items = [("a", 1), 1, "1", 2.5, frozenset("x")]
    assert dict(frequent_itemsets([items], 1, kind="maximal")) == {frozenset(items): 1}


@pytest.mark.parametrize(
    ("transactions", "options", "message"),
    [
        (["milk,tea", "tea"], {}, "Basket 0 is 'milk,tea'"),
        ([["tea"], None], {}, "Basket 1 is None"),
        ([{"tea": 0}], {}, "list or set of items"),
        ("baskets.csv", {}, "baskets or a table"),
        ([[["tea"]]], {}, "hashable"),
        ([[1, 0, 1], [0, 0, 1]], {}, "one-hot"),
        (LONG, {}, "Column 'bill' holds b0 .* basket= and item="),
        (LONG, {"basket": "bill"}, "item=None must name one of"),
        (LONG.shift(), {"basket": "bill", "item": "good"}, "'bill' is missing in row 0"),
        (NINE, {"basket": 0, "item": 1}, "data frame"),
        (ONE_HOT * 2, {}, "Column '1' holds 2 in row 0"),
        (ONE_HOT.astype(float).shift(), {}, "holds nan"),
        (ONE_HOT.astype("boolean").shift(), {}, "holds <NA>"),
        (np.ma.masked_equal(np.eye(2), 0), {}, "holds nan"),
        (sparse.csr_array(np.eye(2) * 3), {}, "holds 3"),
        (ONE_HOT.rename(columns={"2": "1"}), {}, "Two columns are named '1'"),
        *((NINE, {"min_support": bad}, "min_support") for bad in (0, 0.0, -1, 2.5, np.nan, "1%")),
        *((NINE, {name: 0}, name) for name in ("max_len", "kind", "method", "max_itemsets")),
    ],
)
def test_bad_input_is_named(transactions, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        frequent_itemsets(transactions, **{"min_support": 2, **options})


def test_apriori_takes_only_tables_and_shares():
    with pytest.raises(TypeError, match="use frequent_itemsets"):
        apriori(NINE)
    with pytest.raises(ValueError, match="min_support"):
        apriori(ONE_HOT, 2)


@pytest.mark.parametrize("name", ["apriori", "association_rules"])
@needs_peer("mlxtend", (0, 25))
def test_signatures_extend_mlxtends(name):
    def positional(library):
        parameters = inspect.signature(getattr(library, name)).parameters.values()
        return [
            (p.name, tuple(p.default) if isinstance(p.default, list) else p.default)
            for p in parameters
            if p.kind != p.KEYWORD_ONLY
        ]

    assert positional(frequent_patterns) == positional(peer)


@pytest.mark.parametrize("shape", [(0, 0), (5, 0), (1, 3), (1001, 7)])
def test_a_database_that_is_transposed_in_blocks_lists_each_basket(shape, monkeypatch):
    monkeypatch.setattr(projection, "_ENTRIES_PER_BLOCK", 1)
    table = np.random.default_rng(0).random(shape) < 0.3
    data, expected = projection.as_database(sparse.csc_array(table)), sparse.csr_array(table)
    assert data.items.tolist() == expected.indices.tolist()
    assert data.basket_starts.tolist() == expected.indptr.tolist()
