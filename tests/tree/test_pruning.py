"""Pruning finds the best of all subtrees."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from chalklearn.tree import (
    C45Classifier,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ID3Classifier,
)
from tests.tree.oracles import prunings
from tests.tree.tables import mixed

X, Y = mixed(0, 200, missing=0)
X_VAL, Y_VAL = mixed(1, 100, missing=0)
W_VAL = np.random.default_rng(0).integers(1, 4, 100)
each_model = pytest.mark.parametrize(
    "model",
    [
        ID3Classifier(max_depth=3, categorical_features=[2]),
        C45Classifier(max_depth=4, confidence=None),
        DecisionTreeClassifier(max_depth=4, categorical_features=[2, 3]),
        DecisionTreeRegressor(max_depth=4),
    ],
    ids=lambda model: type(model).__name__,
)


def node_losses(model):
    values, paths = model.tree_.value[:, 0], model.decision_path(X_VAL).toarray().T
    if isinstance(model, DecisionTreeRegressor):
        return (paths * (values - Y_VAL) ** 2) @ W_VAL
    return (paths * (values.argmax(axis=1)[:, None] != Y_VAL)) @ W_VAL


def loss_and_size(model):
    return pytest.approx(node_losses(model)[model.tree_.is_leaf].sum()), model.get_n_leaves()


@each_model
def test_reduced_error_pruning_leaves_the_smallest_of_the_best_subtrees(model):
    losses, n_leaves = node_losses(model.fit(X, Y)), model.get_n_leaves()
    best = min((round(losses[leaves].sum(), 9), len(leaves)) for leaves in prunings(model.tree_))
    assert 1 < best[1] < n_leaves
    assert loss_and_size(model.prune(X_VAL, Y_VAL, W_VAL)) == best


@each_model
def test_pre_pruning_stops_at_each_split_that_does_harm(model):
    losses, tree = node_losses(model.fit(X, Y)), model.tree_

    def leaves(node):
        children = tree.children_of(node)
        below = [leaf for child in children for leaf in leaves(child)]
        is_harmless = len(children) and losses[children].sum() <= losses[node]
        return below if is_harmless and losses[below].sum() < losses[node] else [node]

    model.fit(X, Y, X_val=X_VAL, y_val=Y_VAL, sample_weight_val=W_VAL)
    assert 1 < model.get_n_leaves() < tree.n_leaves
    assert loss_and_size(model) == (losses[leaves(0)].sum(), len(leaves(0)))


@pytest.mark.parametrize("alpha", [1e-3, 0.01, 0.03, 0.1, 1])
def test_cost_complexity_pruning_minimises_its_objective(alpha):
    full, pruned = (
        DecisionTreeClassifier(max_depth=4, ccp_alpha=a).fit(X, Y).tree_ for a in (0, alpha)
    )

    def objective(tree, leaves):
        return (tree.impurity * tree.n_node_samples / len(Y) + alpha)[leaves].sum()

    least = min(objective(full, leaves) for leaves in prunings(full))
    assert objective(pruned, pruned.is_leaf) == pytest.approx(least)


def test_each_alpha_of_the_path_gives_its_tree():
    path = DecisionTreeClassifier().cost_complexity_pruning_path(X, Y)
    is_last_of_its_ties = np.diff(path.ccp_alphas, append=1) > 1e-12
    trees = [DecisionTreeClassifier(ccp_alpha=a).fit(X, Y).tree_ for a in path.ccp_alphas]
    risks = np.array([(t.impurity * t.n_node_samples)[t.is_leaf].sum() / len(Y) for t in trees])
    assert_allclose(risks[is_last_of_its_ties], path.impurities[is_last_of_its_ties], atol=1e-12)
    assert trees[-1].node_count == 1


def test_c45_prunes_more_with_less_confidence_and_otherwise_without_raising():
    X, y = mixed(0, 1500)
    sizes = [C45Classifier(confidence=c).fit(X, y).get_n_leaves() for c in (None, 0.25, 0.01)]
    assert sizes[0] > sizes[1] > sizes[2]
    assert sizes[0] > C45Classifier(subtree_raising=False).fit(X, y).get_n_leaves() != sizes[1]


def test_held_out_labels_that_training_lacked_are_reported():
    model = DecisionTreeClassifier().fit(X, Y.astype(str))
    tree = model.tree_
    with pytest.raises(ValueError, match=r"such as '0\.'"):
        model.prune(X[Y == 0], ["0."] * (Y == 0).sum())
    with pytest.raises(ValueError, match="both X_val and y_val"):
        model.fit(X, Y, X_val=X_VAL)
    assert model.tree_ is tree
    with pytest.warns(UserWarning, match="1 rows cannot guide"):
        model.prune(X_VAL, ["new", *Y_VAL[1:].astype(str)])


def test_pre_pruning_passes_a_split_that_changes_no_prediction():
    X = np.indices((2, 3)).reshape(2, -1).T
    y = (X[:, 0] == 1) & (X[:, 1] == 2)
    assert DecisionTreeClassifier().fit(X, y, X_val=X, y_val=y).score(X, y) == 1
