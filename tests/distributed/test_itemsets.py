import dask.bag as db
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from chalklearn import distributed
from chalklearn.frequent_patterns import association_rules, frequent_itemsets
from tests.distributed.helpers import cut

# Each item is common in some partitions and absent from others.
_CHANCES = 0.8 * (np.sin(np.arange(600)[:, None] / 90 + np.arange(12)) > -0.3)
ONE_HOT = pd.DataFrame(np.random.default_rng(0).random((600, 12)) < _CHANCES)
ONE_HOT = ONE_HOT.set_axis(list("lkjihgfedcba"), axis=1).assign(never=False)
BASKETS = [list(ONE_HOT.columns[row]) for row in ONE_HOT.to_numpy()] + [[]]
LONG = pd.DataFrame([(b, x) for b, items in enumerate(BASKETS) for x in items], columns=["b", "x"])
SHUFFLED = LONG.sample(frac=1, random_state=0, ignore_index=True)
FORMS = {
    "bag": (BASKETS, db.from_sequence([*BASKETS[:99], *[None] * 99, *BASKETS[99:]], 33), {}),
    "frame": (ONE_HOT, cut(ONE_HOT), {}),
    "array": (ONE_HOT.to_numpy(), cut(ONE_HOT.to_numpy()), {}),
    "long": (LONG, dd.from_pandas(SHUFFLED, npartitions=4), {"basket": "b", "item": "x"}),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("support", "options"),
    [(0.05, {}), (40, {"kind": "closed", "max_len": 3}), (0.1, {"kind": "maximal"}), (1.0, {})],
)
@pytest.mark.long
def test_equals_the_search_in_memory(form, support, options):
    whole, parts, columns = FORMS[form]
    parts = parts.filter(lambda basket: basket is not None) if form == "bag" else parts
    found = distributed.frequent_itemsets(parts, support, **options, **columns)
    expected = frequent_itemsets(whole, support, **options, **columns)
    assert list(found) == list(expected)
    assert (found.items, repr(found)) == (expected.items, repr(expected))


def test_rules_and_candidates():
    found = distributed.frequent_itemsets(cut(ONE_HOT), 0.2, persist=True)
    expected = frequent_itemsets(ONE_HOT, 0.2, method="apriori")
    assert found.candidates.equals(expected.candidates)
    assert association_rules(found).equals(association_rules(expected))


def test_no_baskets():
    assert list(distributed.frequent_itemsets(db.from_sequence([[1]]).filter(lambda _: 0), 1)) == []


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (BASKETS, {}, "must be a Dask"),
        (cut(ONE_HOT), {"max_itemsets": 20}, "passed max_itemsets=20"),
        (cut(ONE_HOT * 2), {}, "a one-hot table holds only"),
        (cut(ONE_HOT), {"basket": "who", "item": "a"}, "basket='who' must name"),
        (cut(ONE_HOT), {"kind": "open"}, "kind"),
    ],
)
def test_errors(data, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        distributed.frequent_itemsets(data, 0.05, **options)
