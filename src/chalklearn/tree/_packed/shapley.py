"""Exact path-dependent Shapley values (Lundberg et al. 2020), by Gauss-Legendre quadrature.

Given only the features in a set S, a tree predicts as follows. At a test of a feature in S, the row
takes its own branch. At any other test it takes both, in proportion to their training weights. So

    f(S) = Σ_leaves v Π_(j in S) o_j Π_(j not in S) z_j,

where v is the leaf's value, o_j is 1 if the row passes all the path's tests of feature j and else
0, and z_j is the product of those branches' shares of the weight. The Shapley value φ_j is the mean
of f(S + j) - f(S) when each other feature is in S with probability t, and t is uniform on [0, 1]:

    φ_j = Σ_leaves v ∫ P(t) (o_j - z_j) / F_j(t) dt,

where F_j(t) = (1 - t) z_j + t o_j, and P(t) = Π_j F_j(t).

On a path with D features the integrand is a polynomial of degree D - 1, which ⌈D / 2⌉ points
integrate exactly. Every F_j lies in [0, 1], so the error does not grow with the depth.

One walk over a tree serves all its leaves. On the way down, each branch updates P by its own
feature's factor. On the way up, H = Σ v P sums the leaves below the branch, and the branch adds
∫ H (a - a') dt to φ_j. Here a = (o_j - z_j) / F_j after the branch, and a' is the same before it.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import roots_legendre

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import require_memory
from chalklearn._core.types import Array, Checked, Indices, Matrix, Vector
from chalklearn._core.views import flat
from chalklearn._numerics.vectors import add_multiple, copy, fill
from chalklearn.tree._fitted.matrix import FeatureMatrix, value_at
from chalklearn.tree._packed.prediction import in_blocks
from chalklearn.tree._packed.trees import PackedTrees, depths_of, goes_right

_BLOCK_ROWS, _BLOCK_BYTES, _WORK_PER_CALL = 128, 2**25, 2**26

_LEVEL = np.dtype(
    [
        ("node", "i8"),
        ("n_visited", "i8"),  # of its children
        ("feature", "i8"),  # that the branch into this node tests
        ("earlier", "i8"),  # the last level above that has the same feature, or 0
        ("z", "f8"),  # of that feature, after the branch
    ],
    align=True,
)


class _Path(NamedTuple):
    """The state at each level from the root down, for a block of rows. Rows are the last axis."""

    levels: Array
    last_level: Indices  # [feature]
    is_right: Matrix  # [level, row]: whether the row goes right at that level's node
    o: Matrix  # [level, row]
    P: Array  # [level, point, row]
    H: Array  # [level, output, point, row]
    has_H: Array  # [level, output]: if not, H is zero, as it is for most classes of a deep node


def shapley_values(trees: PackedTrees, X: Checked, n_sums: int, n_jobs: int | None) -> Array:
    """Return φ[row, feature, sum], for the sums that `add_leaf_values` makes of the trees."""
    (n, d), width, n_levels = X.shape, trees.values.shape[1], int(depths_of(trees).max()) + 1
    require_memory(8 * n * d * n_sums, "The Shapley values", "Pass fewer rows at a time.")
    t, w = _quadrature(max(min(n_levels - 1, d) + 1, 2) // 2)
    row_bytes = 8 * (n_levels * (width + 1) * len(t) + d * n_sums)
    size = min(max(_BLOCK_BYTES // row_bytes, 1), _BLOCK_ROWS, max((n + 1) // 2, 16))
    n_together = max(_WORK_PER_CALL * trees.n_trees // (len(trees.tests) * len(t) * size), 1)
    phi = np.empty((n, d, n_sums))

    def explain(rows: slice, cells: FeatureMatrix) -> None:
        B = len(phi[rows])
        H, has_H = np.empty((n_levels, width, len(t), B)), np.empty((n_levels, width), bool)
        by_row = np.empty((n_levels, B)), np.ones((n_levels, B)), np.ones((n_levels, len(t), B))
        path = _Path(np.zeros(n_levels, _LEVEL), np.zeros(d, np.int64), *by_row, H, has_H)
        block = np.zeros((d, n_sums, B))
        for m in range(0, trees.n_trees, n_together):
            _explain_trees(trees, m, min(m + n_together, trees.n_trees), cells, t, w, path, block)
        phi[rows] = block.transpose(2, 0, 1)

    in_blocks(explain, X, size, n_jobs)
    return phi


def expected_values(trees: PackedTrees, n_sums: int) -> Vector:
    """Return f(∅) for each sum: the mean of each tree's leaves by their weights, added up."""
    each = []
    for tree in map(trees.tree, range(trees.n_trees)):
        shares = tree.weights * tree.is_leaf
        each.append(np.einsum("t,tk", shares / shares.sum(), tree.values))
    return np.asarray(np.reshape(each, (-1, n_sums)).sum(axis=0))


@cache
def _quadrature(n_points: int) -> tuple[Vector, Vector]:
    """Return the Gauss-Legendre points and weights on [0, 1]."""
    points, weights = roots_legendre(n_points)
    return (points + 1) / 2, weights / 2


@kernel
def _explain_trees(
    trees: PackedTrees, first: int, stop: int, X: FeatureMatrix, t: Vector, w: Vector,
    path: _Path, phi: Array,
) -> None:  # fmt: skip
    """Walk each tree depth first, and add its values to phi[feature, sum, row]."""
    levels = path.levels
    for m in range(first, stop):
        column = m * trees.values.shape[1] % phi.shape[1]
        levels[0].node, levels[0].z, depth = trees.roots[m], 1.0, 0
        _enter(trees, X, path, 0)
        while depth > 0 or levels[0].n_visited < 2:
            if levels[depth].n_visited < 2:
                _take_branch(trees, t, path, depth)
                depth += 1
                _enter(trees, X, path, depth)
            else:
                _leave(t, w, path, depth, phi[levels[depth].feature], column)
                depth -= 1


@kernel(inline=True)
def _enter(trees: PackedTrees, X: FeatureMatrix, path: _Path, depth: int) -> None:
    """At a leaf, H = v P. At a test, start H from zero, and find each row's branch."""
    level = path.levels[depth]
    test, v = trees.tests[level.node], trees.values[level.node]
    is_leaf = test.left == level.node
    level.n_visited = 2 if is_leaf else 0
    for k in range(len(v)):
        path.has_H[depth, k] = is_leaf and v[k] != 0
        if path.has_H[depth, k]:
            fill(flat(path.H[depth, k]), 0.0)
            add_multiple(v[k], flat(path.P[depth]), flat(path.H[depth, k]))
    if not is_leaf:
        is_right, flags = path.is_right[depth], trees.flags[level.node]
        for i in range(len(is_right)):
            x = value_at(X, i, np.int64(test.feature))
            is_right[i] = goes_right(test, flags, trees.subsets, x)


@kernel(inline=True)
def _take_branch(trees: PackedTrees, t: Vector, path: _Path, depth: int) -> None:
    """Go to the next child, where P is the parent's times F / F' for the feature tested."""
    parent, child = path.levels[depth], path.levels[depth + 1]
    test, branch = trees.tests[parent.node], parent.n_visited
    child.node, child.feature, parent.n_visited = test.left + branch, test.feature, branch + 1
    child.earlier, path.last_level[test.feature] = path.last_level[test.feature], depth + 1
    share = trees.weights[child.node] / (trees.weights[test.left] + trees.weights[test.left + 1])
    z_before, o_before = path.levels[child.earlier].z, path.o[child.earlier]
    child.z, o, is_right = z_before * share, path.o[depth + 1], path.is_right[depth]
    for i in range(len(o)):
        o[i] = o_before[i] if is_right[i] == branch else 0.0
    for q in range(len(t)):
        inverse = 1 / ((1 - t[q]) * z_before + t[q])  # 1 / F', for the rows that have passed so far
        if_failing, if_passing = (1 - t[q]) * child.z * inverse, t[q] * inverse
        P, P_before = path.P[depth + 1, q], path.P[depth, q]
        for i in range(len(P)):
            P[i] = P_before[i] * (if_failing + o[i] * if_passing if o_before[i] > 0 else share)


@kernel(inline=True)
def _leave(t: Vector, w: Vector, path: _Path, depth: int, phi_j: Matrix, column: int) -> None:
    """φ_j += Σ_q w_q H (a - a') for the branch into this level. Then pass H up to the parent."""
    level, o = path.levels[depth], path.o[depth]
    z, z_before, o_before = level.z, path.levels[level.earlier].z, path.o[level.earlier]
    path.last_level[level.feature] = level.earlier
    for k in range(path.H.shape[1]):
        if not path.has_H[depth, k]:
            continue
        phi = phi_j[column + k]
        for q in range(len(t)):
            a_failing = -1 / (1 - t[q])  # where o = 0, whatever z is
            now = w[q] * ((1 - z) / ((1 - t[q]) * z + t[q]) - a_failing)
            before = w[q] * ((1 - z_before) / ((1 - t[q]) * z_before + t[q]) - a_failing)
            H = path.H[depth, k, q]
            for i in range(len(H)):
                phi[i] += H[i] * (o[i] * now - o_before[i] * before)
        if path.has_H[depth - 1, k]:
            add_multiple(1.0, flat(path.H[depth, k]), flat(path.H[depth - 1, k]))
        else:
            copy(flat(path.H[depth, k]), flat(path.H[depth - 1, k]))
            path.has_H[depth - 1, k] = True
