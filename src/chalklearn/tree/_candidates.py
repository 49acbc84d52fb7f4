"""The best test that each column offers at a node, found again by the code that grew the tree."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import entr

from chalklearn._core.types import Checked, Matrix, Vector
from chalklearn.tree._base import BaseTree
from chalklearn.tree._grower import Grower
from chalklearn.tree._layout import in_preorder
from chalklearn.tree._recipe import C45, NO_LIMIT, Recipe
from chalklearn.tree._sorting import sort_table
from chalklearn.tree._supplies import Problem
from chalklearn.tree._tree import Tree


class Candidate(NamedTuple):
    """Amounts are for each unit of the node's weight."""

    feature: int
    stump: Tree  # a lone leaf if C4.5 sees no gain in the test
    gain: float
    charge: float  # what C4.5 has taken from the gain, for choosing a threshold
    split_entropy: float  # of the branches' sizes


def candidates_at(
    model: BaseTree, X: Checked, targets: Matrix, weights: Vector, node: int
) -> tuple[Tree, list[Candidate]]:
    """Return the encoded rows that reach a node, as a lone leaf, and the tests that they allow."""
    recipe = model._recipe(weights[weights > 0])._replace(
        max_depth=1, max_leaves=NO_LIMIT, max_features=NO_LIMIT, min_gain=0.0, is_random=False
    )
    weights = weights * model.tree_.visits(X)[:, [node]].toarray()[:, 0]
    if not len(rows := np.flatnonzero(weights)):
        raise ValueError(f"No row of X reaches node {node}. Pass the rows that the tree grew on.")
    search = _Search(model, recipe, targets.take(rows, axis=1), weights[rows])
    X = X[rows].tocsc() if sparse.issparse(X) else X[rows]
    used = np.flatnonzero(np.diff(X.indptr)) if sparse.issparse(X) else range(X.shape[1])
    found = (search.candidate(int(j), _column(X, int(j))) for j in used)
    return search.stump(0, np.zeros(len(rows)))[0], [x for x in found if x]


def _column(X: Checked, j: int) -> Vector:
    return np.asarray(X[:, [j]].toarray()[:, 0] if sparse.issparse(X) else X[:, j], np.float64)


class _Search:
    def __init__(self, model: BaseTree, recipe: Recipe, targets: Matrix, weights: Vector) -> None:
        self.model, self.recipe, self.targets, self.weights = model, recipe, targets, weights
        self.n_categories = model._schema.n_categories(model.n_features_in_)
        constraints = getattr(model, "monotonic_cst", None)
        self.directions = np.zeros_like(self.n_categories) if constraints is None else constraints

    def stump(self, j: int, x: Vector) -> tuple[Tree, Any]:
        model, X, widths = self.model, np.array(x[:, None], order="C"), self.model._widths()
        n_categories, n_classes = self.n_categories[j : j + 1], int(widths.max())
        problem = Problem(X, sort_table(X), n_categories, self.targets, n_classes, self.weights)
        grower = Grower(problem, self.recipe, model._criterion(), self.directions[j])
        structure, record = in_preorder(grower.grow()), grower.last_column()
        structure.nodes["feature"][structure.nodes["n_children"] > 0] = j
        return Tree(structure, model.n_features_in_, widths, model._shares_missing), record

    def candidate(self, j: int, x: Vector) -> Candidate | None:
        stump, record = self.stump(j, x)
        if not record["is_found"]:
            return None
        weight = self.weights.sum()
        gain = record["gain"] / weight / stump.n_outputs
        if self.recipe.algorithm != C45:
            shares = stump.weighted_n_node_samples[1:] / weight
            return Candidate(j, stump, gain, 0.0, entr(shares).sum() / math.log(2))
        charge = math.log2(max(record["n_cuts"], 1)) / weight
        return Candidate(j, stump, gain, charge, math.log2(weight) - record["spread"] / weight)
