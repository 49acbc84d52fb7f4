import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import ensemble as peer
from sklearn.metrics import r2_score

from chalklearn import load, save
from chalklearn.ensemble import (
    ExtraTreesRegressor,
    IsolationForest,
    RandomForestClassifier,
    RandomForestRegressor,
)
from chalklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, export_text
from tests.ensemble.problems import FORESTS, frame, new, table, target
from tests.helpers import needs_peer


@pytest.mark.parametrize(
    "limits",
    [
        {},
        {"max_leaf_nodes": 6},
        {"max_depth": 3, "max_samples": 0.6},
        {"min_impurity_decrease": 0.03},
        {"ccp_alpha": 0.03},
        {"min_weight_fraction_leaf": 0.11, "bootstrap": False},
        {"criterion": "poisson"},
    ],
    ids=str,
)
def test_with_every_column_and_no_ties_it_is_the_peers_forest(limits):
    (X, y, _), limits = table(), {"min_samples_leaf": 20, "random_state": 0, **limits}
    ours, theirs = (
        x(5, **limits).fit(X, abs(y)) for x in (RandomForestRegressor, peer.RandomForestRegressor)
    )
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-12)
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-12)
    assert_array_equal(ours.estimators_samples_, theirs.estimators_samples_)


@needs_peer("scikit-learn", (1, 9))
@pytest.mark.parametrize("class_weight", [None, {0: 3}, "balanced", "balanced_subsample"], ids=str)
@pytest.mark.parametrize(("criterion", "n_classes"), [("gini", 2), ("gini", 4), ("entropy", 3)])
def test_and_so_it_is_with_classes_and_weights(criterion, n_classes, class_weight):
    X, y, w = table()
    limits = {"criterion": criterion, "class_weight": class_weight, "max_features": None}
    ours, theirs = (
        cls(4, max_depth=2, min_samples_leaf=40, random_state=0, **limits)
        for cls in (RandomForestClassifier, peer.RandomForestClassifier)
    )
    y = target("Classifier", y, n_classes)
    assert_allclose(
        ours.fit(X, y, w).predict_proba(X), theirs.fit(X, y, w).predict_proba(X), atol=1e-12
    )


@settings(deadline=None, derandomize=True, max_examples=120)
@given(st.integers(0, 10**6), st.sampled_from([3, 40, 300]), st.sampled_from([1, 2, 3]))
def test_a_split_gains_as_much_as_the_single_trees(seed, n, n_classes):
    """Repeats, zeros, gaps and weights, in nodes on both sides of the change of sorting method."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3)).round(seed % 3) * (rng.random((n, 3)) < 0.7)
    X[rng.random(X.shape) < 0.1 * (seed % 2)] = np.nan
    y, w = np.r_[0, 1, rng.integers(max(n_classes, 2), size=n - 2)], rng.uniform(0.5, 2, n)
    X[:2, 0], y[2] = (1, 2), n_classes - 1
    kinds = (
        (RandomForestClassifier, DecisionTreeClassifier)
        if n_classes > 1
        else (RandomForestRegressor, DecisionTreeRegressor)
    )
    stump = kinds[1](max_depth=1).fit(X, y, w).tree_
    for given_X in X, sparse.csr_array(X):
        forest = kinds[0](1, max_depth=1, max_features=None, bootstrap=False).fit(given_X, y, w)
        costs = [
            (x.impurity * x.weighted_n_node_samples)[1:].sum() for x in (forest[0].tree_, stump)
        ]
        assert costs[0] == pytest.approx(costs[1], abs=1e-9)
        assert_array_equal(
            np.bincount(forest.apply(X)[:, 0])[1:], forest[0].tree_.n_node_samples[1:]
        )


def test_ranks_of_several_digits_are_sorted():
    x = np.random.default_rng(0).permutation(70_000) - 1000.0
    model = RandomForestClassifier(1, bootstrap=False).fit(x[:, None], x > 65_600)
    assert model[0].tree_.threshold.tolist() == [65_600.5, -2, -2]


@pytest.mark.parametrize("family", FORESTS)
@pytest.mark.parametrize("kind", ["Classifier", "Regressor"])
def test_the_forest_is_the_mean_of_its_members_which_hold_their_own_rows(family, kind):
    X, y = frame()
    model = new(family, kind, 4, bootstrap=True).fit(X, target(kind, y, 3))
    method = "predict_proba" if kind == "Classifier" else "predict"
    each = [getattr(tree, method)(X) for tree in model.estimators_]
    assert_allclose(getattr(model, method)(X), np.mean(each, axis=0), atol=1e-12)
    paths, starts = model.decision_path(X)
    for tree, rows, start in zip(model, model.estimators_samples_, starts, strict=False):
        visits = paths[rows].sum(axis=0).ravel().tolist()
        assert_array_equal(
            np.ravel(visits)[start:][: tree.tree_.node_count], tree.tree_.weighted_n_node_samples
        )


def test_a_random_threshold_is_uniform_over_the_range():
    model = ExtraTreesRegressor(2000, max_depth=1, random_state=0).fit(
        [[-1], [0], [0.1], [3]], range(4)
    )
    thresholds = np.sort([tree.tree_.threshold[0] for tree in model])
    assert_allclose(thresholds, np.linspace(-1, 3, 2000), atol=0.15)


def test_a_node_draws_until_a_column_varies():
    X = np.column_stack([np.zeros((8, 30)), np.arange(8)])
    assert (
        RandomForestClassifier(3, max_features=1, bootstrap=False)
        .fit(X, X[:, -1] > 3)
        .score(X, X[:, -1] > 3)
        == 1
    )


@pytest.mark.parametrize("family", FORESTS)
def test_several_outputs_and_monotonic_constraints(family):
    X, y, _ = table(300)
    labels = np.column_stack(
        [np.where(y > 0, "a", "b"), np.array(list("xyz"))[target("Classifier", y, 3)]]
    )
    model = new(family, "Classifier", 30, bootstrap=True, oob_score=True).fit(X, labels)
    assert [P.shape for P in model.predict_proba(X)] == [(300, 2), (300, 3)]
    assert np.mean(model.predict(X) == labels) > 0.98
    assert 0.4 < model.oob_score_ < 0.95
    grid = np.linspace([-3, 1, 1, 1, 1], [3, 1, 1, 1, 1], 99)
    falling = new(family, "Regressor", monotonic_cst=[-1, 0, 0, 0, 0]).fit(X, y)
    assert np.diff(falling.predict(grid)).max() <= 0


def test_a_row_that_every_tree_saw_has_no_out_of_bag_prediction():
    X, y = np.arange(40)[:, None], np.arange(100.0, 140)
    with pytest.warns(UserWarning, match="Every tree saw .* NaN"):
        model = RandomForestRegressor(3, oob_score=True, random_state=0).fit(X, y)
    is_out = np.array([~np.isin(range(40), rows) for rows in model.estimators_samples_])
    each, has_one = np.array([tree.predict(X) for tree in model]), is_out.any(axis=0)
    assert_array_equal(np.isnan(model.oob_prediction_), ~has_one)
    expected = (each * is_out).sum(axis=0)[has_one] / is_out.sum(axis=0)[has_one]
    assert_allclose(model.oob_prediction_[has_one], expected)
    assert model.oob_score_ == pytest.approx(r2_score(y[has_one], expected))
    assert model.oob_score_ > 0.9


def test_held_out_importances_give_noise_nothing():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(2, size=1500), rng.normal(size=1500)])
    y = X[:, 0] != (rng.random(1500) < 0.25)
    model = RandomForestClassifier(30, random_state=0).fit(X[:500], y[:500])
    useful, noise = model.held_out_importances(X[500:], y[500:])
    assert model.feature_importances_[1] > 0.7
    assert abs(noise) < 0.03 < 0.08 < useful


def test_the_list_of_estimators_may_be_changed(tmp_path):
    X, y, _ = table(100)
    first, second = (RandomForestRegressor(3, random_state=seed).fit(X, y) for seed in (0, 1))
    both = (first.predict(X) + second.predict(X)) / 2
    first.estimators_ += second.estimators_
    save(first, tmp_path / "model")
    for model in first, pickle.loads(pickle.dumps(first)), load(tmp_path / "model"):
        assert_allclose(model.predict(X), both)
    del first.estimators_[:3]
    assert_allclose(first.predict(X), second.predict(X))
    with pytest.raises(ValueError, match="chalklearn's own decision trees"):
        first.estimators_ = peer.RandomForestRegressor(1).fit(X, y).estimators_
    first.estimators_[0] = DecisionTreeRegressor().fit(np.hstack([X, X]), y)
    with pytest.raises(ValueError, match="same columns"):
        first.predict(X)


def test_a_member_says_which_columns_it_reads_as_numbers(tmp_path):
    X, y = [[f"c{i % 300}"] for i in range(1500)], np.arange(1500) % 2
    member = RandomForestRegressor(1).fit(X, y)[0]
    assert "encoded(x0) <=" in export_text(member, feature_names=["x0"])
    save(member, tmp_path / "tree")
    assert_array_equal(load(tmp_path / "tree").predict(X), y)


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"oob_score": True}, "oob_score needs bootstrap"), ({"max_samples": 5}, "max_samples needs")],
)
def test_what_needs_a_bootstrap(settings, message):
    with pytest.raises(ValueError, match=message):
        ExtraTreesRegressor(**settings).fit(*table(20)[:2])


def test_a_share_of_weights_that_sum_to_one_warns():
    X, y, w = table(100)
    with pytest.warns(UserWarning, match="draws only 1 of 100"), pytest.warns(match="No tree"):
        RandomForestRegressor(2, max_samples=0.5).fit(X, y, w / w.sum())


@pytest.mark.parametrize("n", [1, 2, 10, 50, 300])
def test_identical_rows_are_not_outliers(n):
    X = np.tile([3.0, 7.0], (n, 1))
    assert (IsolationForest(random_state=0).fit(X).predict(X) == 1).all()


def test_an_isolation_forest_counts_a_weight_as_repeats():
    X, w = np.r_[np.linspace(0, 1, 20), 10][:, None], np.r_[np.ones(20, int), 200]
    weighted = IsolationForest(random_state=0, contamination=0.05).fit(X, sample_weight=w / 7)
    repeated = IsolationForest(random_state=0, contamination=0.05).fit(X.repeat(w, axis=0))
    assert weighted.score_samples(X).argmax() == 20
    assert_allclose(weighted.score_samples(X), repeated.score_samples(X))


def test_but_a_share_is_of_the_rows_as_given():
    model = IsolationForest(n_estimators=1, max_samples=0.5)
    assert model.fit(table(300)[0], sample_weight=np.r_[1e-9, np.ones(299)]).max_samples_ == 150


def test_anomaly_scores_are_the_peers_on_average():
    X = table(400)[0]
    ours, theirs = (
        cls(n_estimators=400, max_features=3, contamination=0.1, random_state=0).fit(X)
        for cls in (IsolationForest, peer.IsolationForest)
    )
    assert_allclose(ours.score_samples(X), theirs.score_samples(X), atol=0.04)
    assert np.mean(ours.predict(X) == -1) == 0.1
    for tree, features in zip(ours[:20], ours.estimators_features_, strict=False):
        assert set(tree.tree_.feature) <= {*features, -2}


def test_a_rare_or_unseen_category_is_unusual():
    X = [[kind] for kind in "a" * 150 + "b" * 100 + "c" * 60 + "d" * 3 + "e"]
    common, rare, unseen = (
        IsolationForest(random_state=0).fit(X).score_samples([["b"], ["d"], ["?"]])
    )
    assert common > -0.55 > rare > unseen


def test_an_isolation_forest_refuses_what_it_cannot_draw():
    X = table(50)[0]
    with pytest.raises(ValueError, match="max_features=6 is more"):
        IsolationForest(max_features=6).fit(X)
    with pytest.warns(UserWarning, match="max_samples=99 is more"):
        model = IsolationForest(n_estimators=2, max_samples=99, warm_start=True).fit(X)
    with pytest.raises(ValueError, match="cannot be compared"):
        model.set_params(n_estimators=3, max_samples=20).fit(X)


def test_a_warm_start_leaves_no_outdated_out_of_bag_score():
    X, y, _ = table(100)
    model = RandomForestRegressor(30, oob_score=True, warm_start=True, random_state=0).fit(X, y)
    with pytest.warns(UserWarning, match="adds no tree"):
        assert model.oob_score_ == model.fit(X, y).oob_score_
    assert not hasattr(model.set_params(n_estimators=31, oob_score=False).fit(X, y), "oob_score_")
