"""What forests and boosting promise alike."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import r2_score

from chalklearn import load, save
from chalklearn.ensemble._categories import folds_of, target_encoding
from chalklearn.tree._packed.trees import checked
from tests.ensemble.problems import BOOSTERS, FORESTS, frame, new, scores, table, target

each_family = pytest.mark.parametrize("family", FORESTS + BOOSTERS)
each_kind = pytest.mark.parametrize("kind", ["Classifier", "Regressor"])
STEP_X, STEP_Y = np.r_[0:20, 40:60][:, None].repeat(2, axis=0), np.arange(80) // 40


@each_family
def test_an_offset_in_x_changes_nothing(family):
    assert new(family, "Classifier").fit(1.7e9 + STEP_X, STEP_Y).score(1.7e9 + STEP_X, STEP_Y) == 1


@each_family
@pytest.mark.parametrize(
    ("offset", "unit"), [(1e9, 1), (0, 1e-9), (0, 1e9), (0, 1e-100), (0, 1e100)]
)
def test_nor_do_the_units_of_y(family, offset, unit):
    stopping = {
        "HistGradientBoosting": {"early_stopping": True},
        "GradientBoosting": {"n_iter_no_change": 5},
    }
    X, y = STEP_X.repeat(2, axis=0), STEP_Y.repeat(2)
    model = new(family, "Regressor", 60, **stopping.get(family, {})).fit(X, offset + unit * y)
    assert r2_score(y, (model.predict(X) - offset) / unit) > 0.995


@each_family
@each_kind
@pytest.mark.parametrize("unit", [2.0**-40, 2.0**40])
def test_nor_those_of_the_weights(family, kind, unit):
    (X, y), w = frame(), table(500)[2]
    plain, scaled = (new(family, kind).fit(X, target(kind, y), x) for x in (w, unit * w))
    assert_allclose(scores(scaled, X), scores(plain, X), atol=1e-9)


def test_nor_those_of_counts():
    X, y, _ = table()
    plain, scaled = (
        new(BOOSTERS[1], "Regressor", loss="poisson").fit(X, abs(y) * x) for x in (1, 1e-9)
    )
    assert_allclose(scaled.predict(X) * 1e9, plain.predict(X))


@each_family
@each_kind
def test_a_warm_start_grows_what_one_fit_would(family, kind):
    X, y = frame()
    draws = {"subsample": 0.8, "max_features": 0.6} if family in BOOSTERS else {}
    warm = new(family, kind, 3, warm_start=True, **draws).fit(X, y := target(kind, y, 3))
    whole = new(family, kind, 7, **draws).fit(X, y)
    warm.set_params(**whole.get_params() | {"warm_start": True}).fit(X, y)
    assert_allclose(scores(warm, X), scores(whole, X), atol=1e-12)
    with pytest.raises(ValueError, match="fewer than the 7"):
        warm.set_params(**new(family, kind, 2, warm_start=True).get_params()).fit(X, y)


@each_family
def test_a_warm_start_keeps_its_classes_and_its_members(family):
    X, y, _ = table(100)
    model = new(family, "Classifier", 2, max_depth=1, warm_start=True).fit(X, y > 0)
    model.set_params(**new(family, "Classifier", 3, max_depth=2, warm_start=True).get_params())
    with pytest.raises(ValueError, match="cannot carry on with the classes"):
        model.fit(X, target("Classifier", y, 3))
    members = np.ravel(getattr(model.fit(X, y > 0), "estimators_", []))
    assert [tree.max_depth for tree in members] == ([] if family.startswith("Hist") else [1, 1, 2])


@each_family
def test_a_model_that_could_not_split_says_so(family):
    X = np.arange(39)[:, None]
    with pytest.warns(UserWarning, match="min_samples_leaf=20 need more than 39 rows"):
        model = new(family, "Regressor", min_samples_leaf=20).fit(X, X[:, 0])
    assert np.ptp(model.predict(X)) == 0
    assert_array_equal(new(family, "Regressor").fit(X, 0 * X[:, 0] + 3.25).predict(X), 3.25)


@each_family
@pytest.mark.parametrize("n_classes", [1, 2, 7])
@pytest.mark.parametrize("n_levels", [100, 300, 500])
def test_a_column_of_many_categories_is_learnt(family, n_levels, n_classes):
    rng, kind = np.random.default_rng(0), "Classifier" if n_classes > 1 else "Regressor"
    codes = rng.integers(n_levels, size=8000)
    X = pd.DataFrame({"level": pd.Categorical(codes), "noise": rng.normal(size=8000)})
    y = target(kind, rng.normal(size=n_levels)[codes], n_classes)
    assert new(family, kind, 40).fit(X[:6000], y[:6000]).score(X[6000:], y[6000:]) > 0.97


@each_family
@pytest.mark.parametrize("n_levels", [150, 3000])
def test_and_one_of_noise_does_no_harm(family, n_levels):
    (X, y, _), rng = table(6000, 3), np.random.default_rng(1)
    X, y = pd.DataFrame(X, columns=list("abc")), y + rng.normal(size=6000)
    plain, noisy = (
        new(family, "Regressor", 40).fit(Z[:3000], y[:3000]).score(Z[3000:], y[3000:])
        for Z in (X, X.assign(noise=[f"n{x}" for x in rng.integers(n_levels, size=6000)]))
    )
    assert noisy > plain - 0.015


@pytest.mark.parametrize("n_levels", [40, 260])
@each_family
def test_categories_that_matter_only_in_an_interaction_are_learnt(family, n_levels):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"level": pd.Categorical(rng.integers(n_levels, size=9000)), "x": rng.normal(size=9000)}
    )
    y = X.x * np.where(X.level.cat.codes % 2, 1, -1)
    assert new(family, "Regressor", 60).fit(X[:8000], y[:8000]).score(X[8000:], y[8000:]) > 0.7


@each_family
@pytest.mark.parametrize("n_levels", [250, 1500])
def test_one_telling_category_among_many_is_found(family, n_levels):
    rng = np.random.default_rng(0)
    codes = np.r_[np.zeros(150, int), rng.integers(1, n_levels, size=6000)]
    y = rng.random(len(codes)) < np.where(codes, 0.5, 0.95)
    model = new(family, "Classifier", 50, categorical_features=[0]).fit(codes[:, None], y)
    assert model.predict_proba([[0]])[0, 1] > 0.85


def thin_categories():
    """Return a column of categories with few rows each, beside a number, and the first's effect."""
    rng = np.random.default_rng(0)
    codes = rng.integers(400, size=4000)
    X = pd.DataFrame({"level": [f"c{x}" for x in codes], "x": rng.random(4000)})
    return X, rng.normal(size=400)[codes]


def test_a_column_is_encoded_by_the_output_that_it_says_most_about():
    X, effect = thin_categories()
    model = new("RandomForest", "Regressor").fit(X[:3000], np.column_stack([X.x, effect])[:3000])
    assert r2_score(effect[3000:], model.predict(X[3000:])[:, 1]) > 0.9


@each_family
def test_a_warm_start_on_other_rows_keeps_the_encoding(family):
    X, y = thin_categories()
    model = new(family, "Regressor", 3, warm_start=True).fit(X, y)
    X.loc[:199, "level"], y[:200], y[-1] = "new", 5, 30
    model.set_params(**new(family, "Regressor", 80, warm_start=True).get_params()).fit(X, y)
    assert model.score(X[:-1], y[:-1]) > 0.75
    assert model.predict(X[:1])[0] > 3


def test_max_bins_does_not_limit_the_categories():
    codes = np.arange(5000)[:, None] % 250
    model = new(BOOSTERS[1], "Regressor", 40, max_bins=2, categorical_features=[0])
    assert model.fit(codes, codes[:, 0] % 7).score(codes, codes[:, 0] % 7) > 0.99


def test_a_training_row_is_encoded_by_the_other_folds():
    rng, rows = np.random.default_rng(0), np.arange(400)
    codes, w = rng.integers(20, size=400).astype(float), rng.random(400)
    y = codes + rng.normal(size=400)
    found = target_encoding(codes, 20, y, 1, w, rows).of_training_rows(codes, rows)
    y, folds = y - np.average(y, weights=w), folds_of(rows)
    others = (codes == codes[:, None]) & (folds != folds[:, None])
    assert_allclose(found * abs(y).max(), others @ (w * y) / (others @ w), rtol=0.02, atol=2e-3)
    assert np.ptp(np.bincount(folds_of(np.arange(0, 10**6, 10)))) < 500


@each_family
@each_kind
def test_one_row_gets_what_it_gets_among_many(family, kind):
    """Few rows, many rows and sparse rows take different ways down the trees."""
    X, y = frame(700)
    model = new(family, kind, 20).fit(X, target(kind, y, 3))
    assert_allclose(
        np.concatenate([scores(model, X[i : i + 7]) for i in range(0, 70, 7)]),
        scores(model, X)[:70],
        1e-13,
        1e-13,
    )
    X, y, _ = table(700, missing=0.05)
    model.fit(X, target(kind, y, 3))
    for rows in X, np.nan_to_num(X):
        expected = scores(model, rows)
        assert_allclose(scores(model, sparse.csr_array(rows)), expected, 1e-13, 1e-13)
        assert_allclose(scores(model, rows[5:6]), expected[5:6], 1e-13, 1e-13)


@each_family
def test_a_model_file_keeps_the_encodings(family, tmp_path):
    X, y = [[f"c{i % 300}"] for i in range(1500)], np.arange(1500) % 3
    save(model := new(family, "Regressor").fit(X, y), tmp_path / "model")
    queries = [*X[:50], ["unseen"], [None]]
    assert_array_equal(load(tmp_path / "model").predict(queries), model.predict(queries))


@pytest.mark.parametrize(
    "damage",
    [
        lambda x: x.tests["left"].put(0, 10**6),
        lambda x: x.tests["left"].put(x.roots[1], 1),
        lambda x: x.tests["threshold"].put(x.is_leaf.argmax(), 0),
        lambda x: x.flags.put(x.is_leaf.argmax(), 1),
        lambda x: x.tests["threshold"].put((x.flags & 4).argmax(), -8),
        lambda x: x.roots.put(1, 0),
        lambda x: x.values.put(3, np.nan),
        lambda x: x.weights.put(3, np.inf),
    ],
)
def test_arrays_that_are_not_trees_are_refused(damage):
    trees = checked(new("RandomForest", "Regressor", 2).fit(*frame(100))._packed())
    damage(trees)
    with pytest.raises(ValueError, match="do not form trees"):
        checked(trees)
