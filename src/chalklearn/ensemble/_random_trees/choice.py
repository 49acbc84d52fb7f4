"""Choosing the grower of a forest's trees, and giving each thread its own."""

from collections.abc import Callable
from typing import Any

import numpy as np

from chalklearn._core.threads import one_thread
from chalklearn._core.types import Checked, Indices, Matrix, Vector
from chalklearn.ensemble._random_trees.columns import ranked_columns, value_columns
from chalklearn.ensemble._random_trees.growing import RandomTreeGrower, Training
from chalklearn.tree._support.ensembles import (
    GINI,
    SQUARED_ERROR,
    CartGrower,
    PackedTrees,
    as_feature_matrix,
    cart_rules,
    packed,
    prune_cost_complexity,
    unpacked,
)

_MODERATE = 1e40  # within this factor of 1, products of a few sums neither overflow nor underflow


def tree_grower(
    member: Any,
    X: Checked,
    targets: Matrix,
    n_classes: Indices,
    n_categories: Indices,
    weights: Vector,
    n_jobs: int | None,
    cancelled: Indices,
) -> Callable[[Vector, int], PackedTrees]:
    """Return a function from the rows' weights and a seed to a tree with the member's settings.

    Several outputs, monotonic constraints, the rarer criteria and extreme units are left to the
    single tree's grower, which has them all.
    """
    criterion, settings = cart_rules(member, weights)
    sizes = weights.max(), float(np.ptp(targets / 2)) or 1
    is_moderate = min(sizes) > 1 / _MODERATE and max(sizes) < _MODERATE
    if not (
        criterion <= SQUARED_ERROR
        and len(targets) == 1
        and member.monotonic_cst is None
        and is_moderate
    ):
        return _on_one_thread(CartGrower(member, X, targets), targets)
    is_binary = criterion == GINI and n_classes[0] == 2  # so it is twice the variance of y
    columns = (
        value_columns(X, n_categories)
        if settings.has_random_splits
        else ranked_columns(X, n_categories, n_jobs)
    )
    training = Training(as_feature_matrix(X), columns, targets[0], cancelled)
    idle: list[RandomTreeGrower] = []
    kind = (SQUARED_ERROR, 1) if is_binary else (criterion, int(n_classes[0]))

    def grow(weights: Vector, seed: int) -> PackedTrees:
        try:
            grower = idle.pop()
        except IndexError:
            grower = RandomTreeGrower(training, *kind, settings)
        own = cart_rules(member, weights)[1]
        tree = grower.grow(
            weights, own._replace(min_gain=own.min_gain / (1 + bool(is_binary))), seed
        )
        idle.append(grower)
        if is_binary:
            shares = np.hstack([1 - tree.values, tree.values])
            tree = tree._replace(values=shares, impurities=2 * tree.impurities)
        if member.ccp_alpha:
            whole = unpacked(tree, n_categories, n_classes)
            return packed(prune_cost_complexity(whole, member.ccp_alpha), n_categories)
        return tree

    return grow


def _on_one_thread(grower: CartGrower, targets: Matrix) -> Callable[[Vector, int], PackedTrees]:
    def grow(weights: Vector, seed: int) -> PackedTrees:
        with one_thread():
            return grower.grow(targets, weights, seed)

    return grow
