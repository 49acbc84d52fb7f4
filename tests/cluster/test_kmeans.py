import inspect

import numpy as np
import pytest
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_digits, load_iris, make_blobs
from sklearn.exceptions import ConvergenceWarning

import chalklearn
from chalklearn import cluster
from chalklearn.cluster import KMeans, k_means, kmeans_plusplus
from chalklearn.pipeline import make_pipeline
from chalklearn.preprocessing import TableEncoder
from tests._onnx.runtime import outputs, raw_table

X, _ = make_blobs(400, 5, centers=6, cluster_std=3, random_state=0)
WEIGHTS = np.random.default_rng(0).uniform(0, 2, len(X))
containers = pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])


def column(*values, dtype=np.float64):
    return np.array(values, dtype).reshape(-1, 1)


def assert_same_fit(ours, theirs):
    assert_array_equal(ours.labels_, theirs.labels_, strict=True)
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-9, strict=True)
    assert (ours.n_iter_, ours.inertia_) == (theirs.n_iter_, pytest.approx(theirs.inertia_))


@containers
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"n_init": 4},
        {"init": "random"},
        {"init": X[:8]},
        {"tol": 0},
        {"tol": 0.1, "algorithm": "elkan", "copy_x": False},
    ],
    ids=lambda settings: " ".join(settings),
)
def test_a_seed_gives_the_peers_fit(container, weights, settings):
    rows = container(X)
    ours, theirs = (
        library.KMeans(random_state=1, **settings).fit(rows.copy(), sample_weight=weights)
        for library in (cluster, sklearn.cluster)
    )
    assert_same_fit(ours, theirs)
    assert_array_equal(ours.predict(rows), theirs.predict(rows), strict=True)
    assert_allclose(ours.transform(rows), theirs.transform(rows), strict=True)
    assert ours.score(rows, None, weights) == pytest.approx(theirs.score(rows, None, weights))
    assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())


@pytest.mark.parametrize(("load", "k"), [(load_iris, 3), (load_digits, 10)])
def test_real_tables_give_the_peers_fit(load, k):
    models = (x.KMeans(k, random_state=0).fit(load().data) for x in (cluster, sklearn.cluster))
    assert_same_fit(*models)


@containers
@pytest.mark.parametrize("settings", [{}, {"n_local_trials": 1}, {"sample_weight": WEIGHTS}])
def test_the_seeds_are_the_peers(container, settings):
    ours = kmeans_plusplus(container(X), 12, random_state=3, **settings)
    theirs = sklearn.cluster.kmeans_plusplus(container(X), 12, random_state=3, **settings)
    for found, expected in zip(ours, theirs, strict=True):
        assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize("name", ["KMeans", "k_means", "kmeans_plusplus"])
def test_the_parameters_are_the_peers(name):
    ours, theirs = (
        [
            (x.name, x.kind, x.default)
            for x in inspect.signature(getattr(library, name)).parameters.values()
        ]
        for library in (cluster, sklearn.cluster)
    )
    assert [x for x in ours if x[0] != "n_jobs"] == theirs


def test_the_function_returns_the_fit():
    model = KMeans(4, random_state=0).fit(X, sample_weight=WEIGHTS)
    centres, labels, *rest = k_means(
        X, 4, sample_weight=WEIGHTS, random_state=0, return_n_iter=True
    )
    assert_array_equal(centres[labels], model.cluster_centers_[model.labels_])
    assert rest == [model.inertia_, model.n_iter_]


@containers
@pytest.mark.parametrize(("dtype", "offset"), [(np.float64, 1.7e12), (np.float32, 1e7)])
def test_distances_survive_an_offset(container, dtype, offset):
    rows = container(column(0, 1, 2, 10, 11, 12, dtype=dtype) + dtype(offset))
    model = KMeans(2, random_state=0).fit(rows)
    order = model.cluster_centers_[:, 0].argsort()
    assert_array_equal(model.predict(rows), order.repeat(3))
    expected = abs(column(0, 1, 2, 10, 11, 12) - [1, 11])
    assert_allclose(model.transform(rows)[:, order], expected, atol=1e-3)
    assert_allclose([model.inertia_, model.score(rows)], [4, -4], rtol=1e-6)


@containers
@pytest.mark.parametrize(("dtype", "gap"), [(np.float64, 1e10), (np.float32, 1e6)])
def test_centring_alone_is_not_enough(container, dtype, gap):
    near = column(0, 1, 10, 11, dtype=dtype)
    rows = container(np.vstack([near, near + dtype(gap)]))
    for seed in range(5):
        model = KMeans(4, random_state=seed).fit(rows)
        assert (model.inertia_, model.score(rows)) == (2, -2)
        assert_array_equal(model.transform(rows).min(axis=1), 0.5)


def test_a_wide_gap_does_not_end_the_fit_early():
    rows, start = np.vstack([X, X + 1e8]), np.vstack([X[:4], X[:4] + 1e8])
    alone = KMeans(4, init=X[:4]).fit(X)
    assert KMeans(init=start).fit(rows).inertia_ == pytest.approx(2 * alone.inertia_, rel=1e-3)
    assert KMeans(4, init=X[:4], tol=1e9).fit(X).inertia_ > 1.01 * alone.inertia_


@containers
def test_an_empty_cluster_takes_the_row_that_fits_worst(container):
    rows, start = container(column(0, 1, 2, 3, 10, 11, 15, 30)), column(1, 100, 12, 200)
    model = KMeans(4, init=start).fit(rows)
    assert_allclose(model.cluster_centers_, column(1.5, 30, 10.5, 15))


@containers
def test_a_row_without_weight_neither_starts_nor_fills_a_cluster(container):
    rows, weights = container(column(0, 1, 5, 6, 400)), [1, 1, 1, 1, 0]
    for init in "k-means++", "random", column(3, 900):
        model = KMeans(2, init=init, random_state=0).fit(rows, sample_weight=weights)
        assert_allclose(np.sort(model.cluster_centers_, axis=0), column(0.5, 5.5))


@containers
def test_too_few_distinct_rows_end_at_once_with_a_warning(container):
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(2\).*Lower n_clusters"):
        model = KMeans(4, tol=0, random_state=0).fit(container(column(0.1, 0.7).repeat(49, 0)))
    assert model.n_iter_ <= 4
    assert model.inertia_ < 1e-25


def test_stopping_at_max_iter_warns_and_the_labels_fit_the_centres():
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        model = KMeans(max_iter=1, random_state=0).fit(X)
    assert_array_equal(model.labels_, model.predict(X))


def test_a_callable_sees_the_rows_as_given_and_its_centres_stay_where_they_are():
    def fixed(rows, k, random_state):
        assert_array_equal(rows, X)
        return X[:k]

    assert_same_fit(KMeans(init=fixed, n_init=1).fit(X), KMeans(init=X[:8]).fit(X))


def test_the_draws_from_float32_rows_are_those_from_the_same_in_float64():
    rows = np.random.default_rng(0).normal(size=(50_000, 2)).astype(np.float32)
    single, double = (kmeans_plusplus(x, 20, random_state=0) for x in (rows, rows.astype(float)))
    assert_array_equal(single[1], double[1])
    assert single[0].dtype == np.float32


def test_given_centres_make_one_start():
    with pytest.warns(RuntimeWarning, match="one start"):
        KMeans(init=X[:8], n_init=3).fit(X)


def test_assigned_centres_are_used():
    model = KMeans(3, random_state=0).fit(column(0, 5, 9))
    model.cluster_centers_ = np.array([[8], [1]])
    assert model.predict(column(0, 5, 9)).tolist() == [1, 0, 0]


@containers
def test_threads_change_no_bit(container):
    rows = container(np.random.default_rng(0).normal(size=(40_000, 30)))
    one, three = (KMeans(9, tol=0.1, random_state=0, n_jobs=n).fit(rows) for n in (1, 3))
    assert_array_equal(one.cluster_centers_, three.cluster_centers_)
    assert one.inertia_ == three.inertia_
    assert_array_equal(three.predict(rows), one.labels_)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: KMeans(9).fit(X[:8]), "n_samples=8 should be >= n_clusters=9"),
        (lambda: KMeans(3, init=X[:2]).fit(X), r"init has shape \(2, 5\)"),
        (lambda: KMeans(2, init=X[:2] * np.nan).fit(X), "init contains NaN"),
        (lambda: KMeans(2, init=X[:2] * 1e200).fit(X), "init is too large"),
        (lambda: KMeans().fit(X * 1e200), "too large"),
        (lambda: KMeans().fit(X * 1e-200), "too small"),
        (lambda: KMeans().fit(X).predict(X * 1e200), "too large"),
        (lambda: KMeans().fit(X).predict(np.tile(X, (9, 1)) * np.nan), "NaN"),
        (lambda: kmeans_plusplus(X, 0), "n_clusters"),
        (lambda: kmeans_plusplus(X, 2, x_squared_norms=[1]), "x_squared_norms has shape"),
    ],
)
def test_bad_input_is_named(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt()


@containers
def test_explain_shows_sizes_centres_and_distances_by_column(container):
    model = KMeans(3, random_state=0).fit(container(X))
    whole, one = chalklearn.explain(model), chalklearn.explain(model, container(X), row=7)
    assert_array_equal(whole["clusters"]["size"].sort_index(), np.bincount(model.labels_))
    assert_allclose(whole["centres"].sort_index(), model.cluster_centers_.T)
    assert one.prediction == one["clusters"].index[0] == model.labels_[7]
    assert_allclose(one["clusters"]["distance"].sort_index(), model.transform(X[7:8])[0])
    terms = one["squared distances"]["cluster 2"]
    assert_allclose(terms[:5].sort_index(), (X[7] - model.cluster_centers_[2]) ** 2)
    assert terms["distance²"] == pytest.approx(terms[:5].sum())


@pytest.mark.parametrize(
    ("model", "rows"),
    [
        (KMeans(random_state=0), X + 1e10),
        (KMeans(random_state=0), X.astype(np.float32)),
        (make_pipeline(TableEncoder(), KMeans(4, random_state=0)), raw_table(200, 0)[0]),
    ],
    ids=["an offset", "float32", "a raw table"],
)
def test_onnx_predicts_the_same_clusters(model, rows):
    found = outputs(chalklearn.to_onnx(model.fit(rows)), rows)
    assert_array_equal(found["prediction"], model.predict(rows))


@containers
def test_a_model_file_keeps_the_fit(container, tmp_path):
    chalklearn.save(model := KMeans(random_state=0).fit(container(X)), tmp_path / "model")
    assert_same_fit(chalklearn.load(tmp_path / "model"), model)


def test_given_centres_are_left_alone():
    start = X[:8].copy()
    KMeans(init=start).fit(X)
    assert_array_equal(start, X[:8])


@pytest.mark.parametrize("n_rows", [1, 64, 65, 30_001])
@pytest.mark.parametrize("container", [np.asarray, np.asfortranarray, sparse.csr_array])
def test_prediction_gives_ties_to_the_first_centre_in_every_tile(n_rows, container):
    rng = np.random.default_rng(0)
    centres, X = (rng.integers(4, size=(n, 5)).astype(float) for n in (20, n_rows))
    model = KMeans(1).fit(centres)
    model.cluster_centers_ = centres
    expected = np.square(X[:, None] - centres).sum(axis=2).argmin(axis=1)
    assert_array_equal(model.predict(container(X)), expected)
