import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import ensemble as peer
from sklearn.base import clone
from sklearn.inspection import partial_dependence
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor

from chalklearn import ensemble
from chalklearn.ensemble import _losses
from chalklearn.ensemble._histogram_trees import frontier
from chalklearn.tree import DecisionTreeRegressor
from tests.ensemble.problems import BOOSTERS, new, scores, table, target
from tests.helpers import needs_peer

Hist = ensemble.HistGradientBoostingRegressor


def assert_as_peer(name, settings, X, y, w=None, atol=1e-6, **options):
    ours, theirs = (getattr(x, name)(random_state=0, **settings) for x in (ensemble, peer))
    ours.fit(X, y, w, **options), theirs.fit(X, y, w, **options)
    assert_allclose(scores(ours, X), scores(theirs, X), atol=atol)
    for curve in "train_score_", "validation_score_":
        assert_allclose(getattr(ours, curve, []), getattr(theirs, curve, []), atol=atol)
    return ours, theirs


@pytest.mark.parametrize(
    "loss",
    [
        *(cls() for cls in (_losses.SquaredError, _losses.Poisson, _losses.Gamma)),
        *(_losses.Binomial(), _losses.Exponential(), _losses.Multinomial(3)),
    ],
    ids=lambda x: type(x).__name__,
)
def test_derivatives_are_those_of_the_loss_and_vanish_at_its_best_constant(loss):
    rng, step = np.random.default_rng(0), 1e-4
    y = rng.integers(max(loss.n_scores, 2), size=30) + (loss.link == "log") * 0.5
    f, w = rng.normal(size=(loss.n_scores, 30)), rng.random(30)
    loss.write_derivatives(y, f, *(found := np.empty((2, *f.shape))))
    for k, shift in enumerate(step * np.eye(len(f))[..., None]):
        below, at, above = (loss.of_each(y, f + sign * shift) for sign in (-1, 0, 1))
        assert_allclose(found[0, k], (above - below) / (2 * step), atol=1e-6)
        assert_allclose(found[1, k], (above - 2 * at + below) / step**2, atol=1e-5)
    loss.write_derivatives(y, loss.best_constant(y, w)[:, None] + 0 * f, *found)
    assert_allclose(found[0] @ w, 0, atol=1e-12)


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error", "huber", "quantile"])
def test_exact_regression_is_the_peers(loss):
    X, y, _ = table()
    settings = {"loss": loss, "n_estimators": 2, "max_depth": 2, "min_samples_leaf": 20}
    ours, theirs = assert_as_peer("GradientBoostingRegressor", settings, X, y, atol=1e-10)
    assert_array_equal(ours.apply(X), theirs.apply(X))
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-10)
    assert_allclose(ours.init_.predict(X), theirs.init_.predict(X))
    assert_allclose(ours.estimators_[1, 0].predict(X), theirs.estimators_[1, 0].predict(X))


@pytest.mark.parametrize(
    ("n_classes", "settings"),
    [
        (2, {}),
        (2, {"loss": "exponential", "init": LogisticRegression()}),
        (2, {"n_iter_no_change": 2, "learning_rate": 0.9, "n_estimators": 60}),
        (4, {"init": "zero"}),
        (3, {"init": LogisticRegression(), "max_leaf_nodes": 3}),
    ],
    ids=str,
)
def test_exact_classification_is_the_peers(n_classes, settings):
    X, y, w = table()
    settings = {"n_estimators": 8, "max_depth": 2, "min_samples_leaf": 20} | settings
    y = target("Classifier", y, n_classes)
    ours, theirs = assert_as_peer("GradientBoostingClassifier", settings, X, y, w)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-6)
    assert ours.n_estimators_ == theirs.n_estimators_ < 60


@pytest.mark.parametrize("kind", ["Classifier", "Regressor"])
def test_exact_boosting_carries_on_after_a_perfect_fit(kind):
    x = np.arange(100)[:, None]
    model = new("GradientBoosting", kind, 800, learning_rate=0.9).fit(x, x[:, 0] > 50)
    assert model.score(x, x[:, 0] > 50) == 1


def test_out_of_bag_losses_and_the_monitor():
    (X, y, _), seen = table(), []

    def monitor(m, model, facts):
        seen.append(model.predict(X))
        assert_allclose(facts["raw_predictions"][:, 0], seen[-1])
        return m == 4

    model = new("GradientBoosting", "Regressor", 50, subsample=0.25).fit(X, y, monitor=monitor)
    assert_allclose(list(model.staged_predict(X)), seen)
    assert [tree.tree_.n_node_samples[0] for (tree,) in model] == [150] * 5
    overall = np.square(np.array(seen) - y).mean(axis=1)
    assert_allclose(model.train_score_ / 4 + model.oob_scores_ * 3 / 4, overall)
    assert_allclose(model.oob_improvement_[1:], -np.diff(model.oob_scores_))


def test_another_model_can_give_the_first_scores_but_has_no_shapley_values():
    X, y, w = table()
    model = new("GradientBoosting", "Regressor", learning_rate=0, init=Ridge()).fit(X, y)
    assert_allclose(model.predict(X), Ridge().fit(X, y).predict(X))
    with pytest.raises(AttributeError, match="init=None"):
        model.shap_values(X)
    with pytest.raises(ValueError, match="takes no sample_weight"):
        model.set_params(init=KNeighborsRegressor()).fit(X, y, w)


@needs_peer("scikit-learn", (1, 9))
@pytest.mark.parametrize(
    "settings",
    [
        {},
        *({"loss": loss, "max_iter": 2} for loss in ("absolute_error", "quantile")),
        *({"loss": loss} for loss in ("poisson", "gamma")),
        {"l2_regularization": 5, "max_depth": 3, "max_bins": 16},
        {"monotonic_cst": [1, -1, 0, 0, 1]},
        {"interaction_cst": [[0, 1], [1, 2]]},
        {"interaction_cst": "no_interactions"},
        {"interaction_cst": "pairwise", "max_leaf_nodes": None},
        {"early_stopping": True, "learning_rate": 0.8, "n_iter_no_change": 2, "max_iter": 50},
        {"early_stopping": True, "validation_fraction": None, "tol": 0.02, "n_iter_no_change": 2},
        {"early_stopping": True, "scoring": "neg_mean_absolute_error", "validation_fraction": 99},
    ],
    ids=str,
)
@pytest.mark.parametrize("is_weighted", [False, True])
def test_histogram_regression_is_the_peers(settings, is_weighted):
    X, y, w = table(900)
    settings = {"max_iter": 8, "quantile": 0.75, "max_leaf_nodes": 8} | settings
    assert_as_peer("HistGradientBoostingRegressor", settings, X, abs(y), w if is_weighted else None)


@needs_peer("scikit-learn", (1, 9))
@pytest.mark.parametrize("n_classes", [2, 3])
def test_histogram_classification_is_the_peers_with_gaps_categories_and_validation(n_classes):
    X, y, w = table(1500, missing=0.1)
    X[:, 0], y = np.round(3 * X[:, 0]) * 7 % 12, target("Classifier", y, n_classes)
    settings = {
        "max_iter": 6,
        "max_leaf_nodes": 6,
        "categorical_features": [0],
        "early_stopping": True,
    }
    validation = {"X_val": X[1200:], "y_val": y[1200:], "sample_weight_val": w[1200:]}
    w = w[:1200] / w[:1200].mean()
    assert_as_peer("HistGradientBoostingClassifier", settings, X[:1200], y[:1200], w, **validation)


def test_with_a_bin_for_each_value_the_tree_is_carts():
    X, y, w = table(250)
    booster = Hist(max_iter=1, learning_rate=1, max_leaf_nodes=12, min_samples_leaf=5).fit(X, y, w)
    cart = DecisionTreeRegressor(max_leaf_nodes=12, min_samples_leaf=5).fit(X, y, w)
    assert_allclose(booster.predict(X), cart.predict(X), atol=1e-9)
    assert_allclose(booster.feature_importances_, cart.feature_importances_, atol=1e-9)
    assert booster.expected_value_ == pytest.approx(cart.expected_value_)


def test_threads_sparseness_and_a_shortage_of_slots_change_no_bit(monkeypatch):
    X, y, w = table(30_000, 11, missing=0.02)
    X[abs(X) < 0.5] = 0
    model = Hist(max_iter=3, max_leaf_nodes=60, subsample=0.7, max_features=0.8, random_state=0)
    expected = clone(model).fit(X, y, w).predict(X)
    assert_array_equal(clone(model).fit(sparse.csr_array(X), y, w).predict(X), expected)
    for n_threads in "1", "3", "8":
        monkeypatch.setenv("OMP_NUM_THREADS", n_threads)
        assert_array_equal(clone(model).fit(X, y, w).predict(X), expected)
    monkeypatch.setattr(frontier, "_HISTOGRAM_BYTES", 0)
    assert_array_equal(clone(model).fit(X, y, w).predict(X), expected)


def test_subsample_draws_that_share_anew_in_each_round():
    trees = Hist(max_iter=30, subsample=0.3, random_state=0).fit(*table(2000)[:2])._trees
    counts = trees.n_rows[trees.roots[:-1]]
    assert counts.mean() == pytest.approx(600, abs=15)
    assert len(set(counts)) > 15


def test_a_scorer_gets_the_users_own_rows_and_the_model_so_far():
    (X, y, _), calls = table(200), []
    X, labels = pd.DataFrame(X, columns=list("abcde")), np.where(y > 0, "up", "down")

    def scorer(model, rows, truth):
        calls.append(len(rows))
        assert_array_equal(truth, labels[rows.index])
        assert_allclose(model.predict_proba(rows), model.predict_proba(rows.copy()))
        return model.score(rows, truth)

    model = new("HistGradientBoosting", "Classifier", 3, scoring=scorer)
    model.fit(X[:150], labels[:150], X_val=X[150:], y_val=labels[150:])
    assert calls == [150, 50] * 4
    assert model.validation_score_[-1] == model.score(X[150:], labels[150:])


@pytest.mark.parametrize("family", BOOSTERS)
def test_a_class_of_one_row_is_not_held_out(family):
    X, y, _ = table(200)
    stopping = {"early_stopping": True} if family.startswith("Hist") else {"n_iter_no_change": 3}
    model = new(family, "Classifier", 2, **stopping).fit(X, np.r_[2, y[1:] > 0])
    assert model.predict_proba(X)[:, 2].max() > 1e-3


@pytest.mark.parametrize("family", BOOSTERS)
@pytest.mark.parametrize("high", [10, -10])
@pytest.mark.parametrize("loss", ["absolute_error", "quantile", "huber"])
def test_ties_in_the_residuals_do_not_stall_a_median(family, high, loss):
    settings = (
        {"loss": loss, "quantile": 0.6}
        if family.startswith("Hist")
        else {"loss": loss, "alpha": 0.6}
    )
    settings["loss"] = "absolute_error" if family.startswith("Hist") and loss == "huber" else loss
    model = new(family, "Regressor", 100, **settings).fit(
        [[0]] * 70 + [[1]] * 30, [0] * 70 + [high] * 30
    )
    assert_allclose(model.predict([[0], [1]]), [0, high], atol=0.01)


@pytest.mark.parametrize(
    "loss", ["squared_error", "absolute_error", "quantile", "poisson", "gamma"]
)
@pytest.mark.parametrize("direction", [1, -1])
def test_a_monotonic_constraint_holds_under_every_loss(loss, direction):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((300, 2)), columns=["x", "z"])
    y = np.exp(direction * X.x + X.z + rng.normal(size=300) / 2)
    model = Hist(loss, quantile=0.9, monotonic_cst={"x": direction}, min_samples_leaf=5).fit(X, y)
    for z in 0.1, 0.5, 0.9:
        steps = direction * np.diff(
            model.predict(pd.DataFrame({"x": np.linspace(0, 1, 500), "z": z}))
        )
        assert steps.min() >= 0
        assert steps.sum() > 0.5


def test_partial_dependence_is_of_the_predictions_themselves():
    X, y, _ = table()
    model = new(BOOSTERS[1], "Classifier").fit(X, y > 0)
    found = partial_dependence(model, X, [0], custom_values={0: [1.0]})
    X[:, 0] = 1
    assert found.average.item() == pytest.approx(model.predict_proba(X)[:, 1].mean())


def test_a_frequent_value_does_not_use_up_the_bins():
    x = np.r_[np.zeros(99_700), 1:301][:, None]
    predictions = (
        Hist(max_iter=60, early_stopping=False).fit(x, x[:, 0] > 150).predict([[50], [250]])
    )
    assert_allclose(predictions, [0, 1], atol=0.01)


def test_infinity_is_a_value_beyond_all_others():
    x = np.repeat([-np.inf, 0, 1, np.inf, np.nan], 20)[:, None]
    model = Hist(max_iter=1, learning_rate=1).fit(x, np.arange(100) // 20)
    assert_allclose(model.predict([*x[::20], [1e300], [-1e300]]), [0, 1, 2, 3, 4, 2, 1], atol=1e-12)


@pytest.mark.parametrize("family", BOOSTERS)
def test_a_calibrated_interval_covers_what_it_says(family):
    X, y, _ = table(8000)
    y, name = (
        y + np.random.default_rng(1).normal(size=8000),
        "quantile" if family.startswith("Hist") else "alpha",
    )
    ends = [new(family, "Regressor", 100, loss="quantile", **{name: q}) for q in (0.05, 0.95)]

    def coverage():
        lower, upper = (model.predict(X[3000:]) for model in ends)
        return np.mean((lower <= y[3000:]) & (y[3000:] <= upper))

    for model in ends:
        model.fit(X[:1000], y[:1000])
    assert coverage() < 0.87
    for model in ends:
        model.calibrate(X[1000:3000], y[1000:3000])
    assert coverage() == pytest.approx(0.9, abs=0.02)
    with pytest.raises(ValueError, match="too few"):
        ends[0].calibrate(X[:18], y[:18])
    with pytest.raises(ValueError, match="loss='quantile'"):
        new(family, "Regressor").fit(X[:99], y[:99]).calibrate(X, y)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"loss": "quantile"}, "needs a quantile"),
        ({"loss": "poisson"}, "needs y >= 0"),
        ({"loss": "gamma"}, "needs y > 0"),
        ({"monotonic_cst": [1, 2, 0, 0, 0]}, "1, 0 or -1"),
        ({"monotonic_cst": {"x": 1}}, "not columns of X"),
        ({"monotonic_cst": [1, 0, 0, 0, 0], "categorical_features": [0]}, "0 for categories"),
        ({"interaction_cst": [[0, 5]]}, "positions from 0 to 4"),
        ({"interaction_cst": [0, 1]}, "groups of positions"),
        ({"early_stopping": True, "validation_fraction": 100}, "cannot divide these 100 rows"),
        ({"learning_rate": 1e30}, "diverged"),
    ],
    ids=str,
)
def test_settings_that_cannot_be_met(settings, message):
    with pytest.raises(ValueError, match=message):
        Hist(**settings).fit(*table(100)[:2])


@pytest.mark.parametrize("loss", ["linear", "square", "exponential"])
@pytest.mark.parametrize(
    "learner", [DecisionTreeRegressor(max_depth=2), KNeighborsRegressor()], ids=str
)
def test_adaboost_r2_is_the_peers(loss, learner):
    X, y, w = table()
    ours, theirs = (
        x.AdaBoostRegressor(learner, n_estimators=6, loss=loss, learning_rate=0.7, random_state=0)
        for x in (ensemble, peer)
    )
    assert_allclose(
        list(ours.fit(X, y, w).staged_predict(X)), list(theirs.fit(X, y, w).staged_predict(X))
    )
    assert_allclose(ours.estimator_weights_, theirs.estimator_weights_)
    assert_allclose(ours.predict(X.tolist()), theirs.predict(X))


def test_adaboost_r2_says_why_it_stopped():
    X, y = np.arange(100)[:, None] % 2, np.arange(100) % 2
    assert ensemble.AdaBoostRegressor().fit(X, y).stop_reason_ == "perfect"
    with pytest.warns(UserWarning, match="stops with it alone"):
        model = ensemble.AdaBoostRegressor(random_state=0).fit(0 * X, y)
    assert (model.stop_reason_, len(model)) == ("useless", 1)
    assert model.feature_importances_.tolist() == [0]
