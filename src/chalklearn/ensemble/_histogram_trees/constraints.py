"""Which features a node may try, and keeping a tree monotonic when its leaves get new values."""

from typing import Any, NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Array, Indices, Vector
from chalklearn.tree._support.ensembles import NO_LIMIT, PackedTrees, is_drawn


class Constraints(NamedTuple):
    directions: Indices  # [feature]: 1 if the prediction must rise with it, -1 if fall, or 0
    groups: Array  # [group, feature]: a path's features must lie in one group, if there are any
    most_on_a_path: int  # of different features
    share_drawn: float  # of the features that those two allow


def read_constraints(model: Any, d: int, categorical: list[int]) -> Constraints:
    """Check an estimator's constraints on d columns, of which some are categorical."""
    named = {"no_interactions": 1, "pairwise": 2}
    directions = _directions(model.monotonic_cst, d, getattr(model, "feature_names_in_", None))
    if directions[categorical].any():
        raise ValueError("monotonic_cst must be 0 for categories, which have no order.")
    choice = model.interaction_cst
    is_listed = not (choice is None or isinstance(choice, str))
    groups = _groups(choice, d) if is_listed else np.empty((0, d), bool)
    most = NO_LIMIT if is_listed else named.get(choice, NO_LIMIT)
    return Constraints(directions, groups, most, float(model.max_features))


def _directions(choice: Any, d: int, names: Array | None) -> Indices:
    if isinstance(choice, dict):
        if unknown := [name for name in choice if names is None or name not in names]:
            raise ValueError(f"monotonic_cst names {unknown[:5]}, which are not columns of X.")
        choice = [choice.get(name, 0) for name in ([None] * d if names is None else names)]
    directions = np.zeros(d) if choice is None else np.asarray(choice)
    if directions.shape != (d,) or not np.isin(directions, [-1, 0, 1]).all():
        raise ValueError("monotonic_cst needs an entry for each column of X: 1, 0 or -1.")
    return directions.astype(np.int64)


def _groups(choice: Any, d: int) -> Array:
    """The features that no group lists form one more group."""
    groups = np.zeros((len(choice) + 1, d), bool)
    for group, given in zip(groups, choice, strict=False):
        features = np.array(list(given) if np.iterable(given) else None)
        if features.size and not (
            features.dtype.kind in "iu" and np.isin(features, range(d)).all()
        ):
            raise ValueError(
                f"interaction_cst must hold groups of positions from 0 to {d - 1}, not {given!r}."
            )
        group[features.astype(int)] = True
    groups[-1] = ~groups.any(axis=0)
    return groups


@kernel
def choose_features(
    constraints: Constraints, nodes: Array, t: int, seed: Indices, is_on_path: Array, allowed: Array
) -> None:
    """Mark the features that node t may try. `is_on_path` is all false, before and after."""
    n_on_path = _mark_path(nodes, t, is_on_path, True)
    for j in range(len(allowed)):
        allowed[j] = len(constraints.groups) == 0
    for group in constraints.groups:
        n_inside = 0
        for j in range(len(allowed)):
            n_inside += group[j] and is_on_path[j]
        if n_inside == n_on_path:
            for j in range(len(allowed)):
                allowed[j] |= group[j]
    n_remaining = 0
    for j in range(len(allowed)):
        allowed[j] &= is_on_path[j] or n_on_path < constraints.most_on_a_path
        n_remaining += allowed[j]
    n_wanted = int(np.ceil(constraints.share_drawn * n_remaining))
    if n_wanted < n_remaining:
        for j in range(len(allowed)):
            if allowed[j]:
                allowed[j] = is_drawn(seed, n_wanted, n_remaining)
                n_wanted, n_remaining = n_wanted - allowed[j], n_remaining - 1
    _mark_path(nodes, t, is_on_path, False)


@kernel(inline=True)
def _mark_path(nodes: Array, t: int, is_on_path: Array, mark: bool) -> int:
    n_changed = 0
    while t > 0:
        t = nodes[t].parent
        n_changed += is_on_path[nodes[t].feature] != mark
        is_on_path[nodes[t].feature] = mark
    return n_changed


def monotonic_values(tree: PackedTrees, values: Vector, directions: Indices) -> Vector:
    """Return the leaves' values, clipped so that the tree obeys the directions.

    A constrained test puts a bound between its two sides, halfway between their mean values.
    """
    tests, means = np.flatnonzero(~tree.is_leaf).tolist(), values.copy()
    left, bounds = tree.tests["left"].tolist(), np.tile([-np.inf, np.inf], (len(values), 1))
    for t in reversed(tests):
        children = slice(left[t], left[t] + 2)
        means[t] = np.average(means[children], weights=tree.n_rows[children])
    for t in tests:
        children = slice(left[t], left[t] + 2)
        bounds[children] = bounds[t]
        if direction := directions[tree.tests["feature"][t]]:
            lower, higher = (left[t], left[t] + 1)[::direction]
            bounds[lower, 1] = bounds[higher, 0] = means[children].mean().clip(*bounds[t])
    return np.asarray(means.clip(*bounds.T))
