"""association_rules: check the arguments, generate the rules, and lay them out as a frame."""

import math
from collections.abc import Hashable, Iterable, Sequence
from itertools import combinations
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from chalklearn._core import parameters as allowed
from chalklearn._core.alerts import warn
from chalklearn._core.parameters import NotOfferedError, check_argument
from chalklearn._core.sklearn_private import Interval, StrOptions, validate_parameter_constraints
from chalklearn.frequent_patterns._frames import as_lattice, read_supports
from chalklearn.frequent_patterns._itemsets import FrequentItemsets, rule_lattice
from chalklearn.frequent_patterns._machinery.rule_lattice import RuleLattice, check_rule_limit
from chalklearn.frequent_patterns._metrics import METRICS
from chalklearn.frequent_patterns._rule_generation import Selection, Side, generate_rules

_METRIC = StrOptions(set(METRICS))
_CONSTRAINTS = {
    "num_itemsets": [allowed.COUNT_OR_ZERO, None],
    "df_orig": [pd.DataFrame, None],
    "metric": [_METRIC],
    "min_threshold": [Interval(Real, -math.inf, math.inf, closed="both")],
    "return_metrics": [list, tuple],
    **{name: ["boolean"] for name in ("null_values", "support_only", "remove_redundant")},
    **{name: [Iterable, None] for name in ("antecedent_items", "consequent_items")},
    **{name: [allowed.COUNT, None] for name in ("max_antecedent_len", "max_consequent_len")},
    "top_k": [allowed.COUNT, None],
    "max_rules": [allowed.COUNT],
}


def association_rules(
    df: FrequentItemsets | pd.DataFrame,
    num_itemsets: int | None = 1,
    df_orig: pd.DataFrame | None = None,
    null_values: bool = False,
    metric: str = "confidence",
    min_threshold: float = 0.8,
    support_only: bool = False,
    return_metrics: Sequence[str] = tuple(METRICS),
    *,
    antecedent_items: Iterable[Hashable] | None = None,
    consequent_items: Iterable[Hashable] | None = None,
    max_antecedent_len: int | None = None,
    max_consequent_len: int | None = None,
    remove_redundant: bool = False,
    top_k: int | None = None,
    max_rules: int = 5_000_000,
) -> pd.DataFrame:
    """Return the rules A -> C whose `metric` reaches `min_threshold`, where A ∪ C is frequent.

    The columns are `antecedents` and `consequents`, of frozensets, and then the metrics.

    Parameters
    ----------
    df : FrequentItemsets or frame
        The result of `frequent_itemsets` or `apriori`. It must hold every itemset's subsets.
    num_itemsets, df_orig, null_values : default=1, None, False
        mlxtend's arguments for baskets with unknown entries. `null_values=True` is refused, and
        without it the other two have no bearing on any metric.
    metric : str, default="confidence"
        Any name among the default `return_metrics`.
    min_threshold : float, default=0.8
        The least value of the metric to keep.
    support_only : bool, default=False
        Select by support, and leave the other metrics NaN. Subsets may then be missing.
    return_metrics : list of str, default=all twelve
        The columns to compute.
    antecedent_items, consequent_items : collection of items or None, default=None
        The only items that this side of a rule may hold.
    max_antecedent_len, max_consequent_len : int or None, default=None
        The most items on this side of a rule.
    remove_redundant : bool, default=False
        Leave out A -> C if a part of A predicts C with at least the same confidence.
    top_k : int or None, default=None
        Return only this many rules, the best by `metric` first. Ties go to the higher support.
    max_rules : int, default=5_000_000
        Raise ValueError rather than return more than this many.

    Examples
    --------
    >>> from chalklearn.frequent_patterns import association_rules, frequent_itemsets
    >>> found = frequent_itemsets([["tea", "milk"], ["tea"], ["milk", "tea"], ["jam"]], 0.5)
    >>> association_rules(found, return_metrics=["confidence", "lift"]).values.tolist()
    [[frozenset({'milk'}), frozenset({'tea'}), 1.0, 1.3333333333333333]]

    References
    ----------
    Agrawal, R. and Srikant, R. (1994). Fast algorithms for mining association rules. *Proceedings
    of the 20th International Conference on Very Large Data Bases*, 487–499.
    """
    validate_parameter_constraints(_CONSTRAINTS, locals(), "association_rules")
    for name in return_metrics:
        check_argument("association_rules", "return_metrics", name, _METRIC)
    if null_values:
        raise NotOfferedError("null_values=True is not offered. Fill or drop the unknown entries.")
    if support_only and remove_redundant:
        raise ValueError("remove_redundant needs confidences, which support_only leaves out.")
    lattice = _with_subsets(df, min_threshold, max_rules) if support_only else _read_itemsets(df)
    left = _side(lattice, "antecedent_items", antecedent_items, max_antecedent_len)
    right = _side(lattice, "consequent_items", consequent_items, max_consequent_len)
    metric = "support" if support_only else metric
    options = left, right, remove_redundant, top_k, max_rules
    rules = generate_rules(Selection(lattice, metric, min_threshold, *options))

    sets = lattice.frozensets(np.concatenate([rules["a"], rules["c"]]))
    sides = {"antecedents": sets[rules["a"]], "consequents": sets[rules["c"]]}
    a, c, both = (lattice.counts[rules[part]] for part in ("a", "c", "both"))
    metrics = {name: METRICS[name](a, c, both, lattice.n_baskets) for name in return_metrics}
    frame = pd.DataFrame(sides | metrics, copy=False)
    if support_only:
        frame[[name for name in return_metrics if name != "support"]] = np.nan
    return frame


def _read_itemsets(found: Any) -> RuleLattice:
    if not isinstance(found, FrequentItemsets):
        return as_lattice(read_supports(found))
    if found.kind != "all":
        raise ValueError(
            f"Rules need the support of every subset, and these are only the {found.kind} "
            'itemsets. Mine with kind="all"; remove_redundant=True then thins the rules.'
        )
    return rule_lattice(found)


def _with_subsets(found: Any, min_support: float, max_rules: int) -> RuleLattice:
    """Add the missing subsets. Their support is NaN, so they make no rules of their own."""
    supports = read_supports(found.to_frame() if isinstance(found, FrequentItemsets) else found)
    supports = {itemset: support for itemset, support in supports.items() if support >= min_support}
    check_rule_limit(sum(2 ** len(itemset) - 2 for itemset in supports), max_rules)
    subsets = (x for each in supports for k in range(1, len(each)) for x in combinations(each, k))
    return as_lattice(dict.fromkeys(map(frozenset, subsets), math.nan) | supports)


def _side(lattice: RuleLattice, name: str, chosen: Any, max_len: int | None) -> Side:
    if chosen is None:
        return Side(np.ones(len(lattice.items), bool), max_len or math.inf)
    chosen = {chosen} if isinstance(chosen, str) else set(chosen)
    if chosen and chosen.isdisjoint(lattice.items):
        warn(f"No itemset holds any of {name}={chosen!r:.80}. Check them, or lower min_support.")
    return Side(np.array([item in chosen for item in lattice.items], bool), max_len or math.inf)
