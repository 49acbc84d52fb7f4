import dask.array as da
import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import linear_model as peer
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, DataConversionWarning
from sklearn.model_selection import GroupKFold, KFold, LeaveOneOut, ShuffleSplit, TimeSeriesSplit

from chalklearn.distributed import fit as fit_on_dask
from chalklearn.linear_model import (
    ElasticNet,
    ElasticNetCV,
    Lasso,
    LassoCV,
    LogisticRegressionCV,
    enet_path,
    lasso_path,
)
from tests.helpers import needs_peer
from tests.linear_model.problems import parameters, regression

each_container = pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
each_shape = pytest.mark.parametrize("shape", [(60, 5), (30, 220)], ids=str)
TIGHT = {"tol": 1e-13, "max_iter": 10**5}


def errors_by_refitting(model, X, y, weights, splits):
    def error(alpha, train, test):
        fit = Lasso(alpha, fit_intercept=model.fit_intercept).fit(
            X[train], y[train], weights[train]
        )
        return np.average((fit.predict(X[test]) - y[test]) ** 2, weights=weights[test])

    return [[error(alpha, *split) for split in splits] for alpha in model.alphas_]


@each_container
@each_shape
@pytest.mark.parametrize("l1_ratio", [0.3, 1])
def test_a_path_agrees_with_the_peer(container, shape, l1_ratio):
    X, y, _ = regression(*shape)
    alphas, coefs, gaps = enet_path(container(X), y, l1_ratio=l1_ratio, eps=0.05)
    expected = peer.enet_path(X, y, l1_ratio=l1_ratio, eps=0.05, **TIGHT)
    assert_allclose(alphas, expected[0])
    assert_allclose(coefs, expected[1], atol=1e-6)
    assert gaps.shape == (100,)
    assert gaps.max() < 1e-5
    assert (coefs[:, 0].any(), coefs[:, 1].any()) == (False, True)


@each_shape
def test_a_path_may_end_with_no_penalty_or_have_no_l1(shape):
    X, y, _ = regression(*shape)
    fitted = X @ lasso_path(X, y, alphas=[0, 1])[1][:, 1]
    assert_allclose(fitted, X @ np.linalg.lstsq(X, y, rcond=None)[0], atol=1e-8)
    ridge = np.linalg.solve(X.T @ X / len(y) + 2 * np.eye(shape[1]), X.T @ y / len(y))
    assert_allclose(enet_path(X, y, l1_ratio=0, alphas=[2])[1][:, 0], ridge, atol=1e-6)
    with pytest.raises(ValueError, match="Pass a list of alphas"):
        enet_path(X, y, l1_ratio=0)


@each_container
@each_shape
@pytest.mark.parametrize("l1_ratio", [0.3, 1])
def test_several_targets_share_their_columns_as_in_the_peer(container, shape, l1_ratio):
    X, Y, _ = regression(*shape, n_targets=3)
    options = {"l1_ratio": l1_ratio, "eps": 0.05}
    alphas, coefs, gaps = enet_path(container(X), Y, **options, tol=1e-9)
    expected = peer.enet_path(X, Y, **options, **TIGHT)
    assert_allclose(alphas, expected[0])
    assert_allclose(coefs, expected[1], atol=1e-6)
    assert_array_equal(coefs.any(axis=0), coefs.all(axis=0))
    assert gaps.max() < 1e-6


def test_the_options_of_a_path_on_several_targets():
    X, Y, _ = regression(n_targets=2)
    coefs = lasso_path(X, Y, alphas=[1])[1]
    assert lasso_path(X, Y, alphas=[1], coef_init=coefs[..., 0], return_n_iter=True)[3] == [0]
    doubled = lasso_path(X, Y, alphas=[2], precompute=X.T @ X, Xy=2 * X.T @ Y)[1]
    assert_allclose(doubled, 2 * coefs)
    with pytest.raises(ValueError, match="positive=True"):
        lasso_path(X, Y, positive=True)


def test_the_options_of_a_path():
    X, y, _ = regression()
    alphas, coefs, _, n_iters = Lasso.path(X, y, l1_ratio=1, alphas=[0.1, 1], return_n_iter=True)
    assert (alphas.tolist(), len(n_iters)) == ([1, 0.1], 2)
    assert LassoCV.path(X, y, alphas=[1], coef_init=coefs[:, 0], return_n_iter=True)[3] == [0]
    doubled = lasso_path(X, y, alphas=2 * alphas, precompute=X.T @ X, Xy=2 * X.T @ y)[1]
    assert_allclose(doubled, 2 * coefs)
    assert lasso_path(X, y, n_alphas=4)[1].shape == lasso_path(X, y, alphas=4)[1].shape == (5, 4)
    in_float32 = lasso_path(X.astype("f"), y[:, None], alphas=3)[1]
    assert (in_float32.shape, in_float32.dtype) == ((1, 5, 3), np.float32)
    assert lasso_path(X, y, positive=True)[1].min() == 0 > coefs.min()


def test_a_long_elastic_net_path_ends_where_one_fit_does():
    X, y, _ = regression(400, 200)
    alphas, coefs, _ = enet_path(X, y, eps=1e-4, alphas=60)
    assert_allclose(coefs[:, -1], ElasticNet(alphas[-1], fit_intercept=False).fit(X, y).coef_, 1e-6)


def test_a_weight_in_a_path_counts_its_row_that_often():
    X, y, _ = regression()
    counts = np.arange(60) % 3
    repeated = lasso_path(X.repeat(counts, axis=0), y.repeat(counts), alphas=5)[1]
    assert_allclose(lasso_path(X, y, alphas=5, sample_weight=counts)[1], repeated, atol=1e-10)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"eps": 0}, "eps"), ({"alphas": [-1]}, "negative"), ({"coef_init": [1]}, "coef_init")],
)
def test_a_path_refuses_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        lasso_path(*regression()[:2], **options)


@each_container
@each_shape
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize(
    "cv",
    [KFold(3), KFold(3, shuffle=True, random_state=0), ShuffleSplit(2, random_state=0)],
    ids=["in order", "shuffled", "overlapping"],
)
def test_errors_are_those_of_refitting(container, shape, fit_intercept, cv):
    X, y, w = regression(*shape)
    model = LassoCV(alphas=4, cv=cv, fit_intercept=fit_intercept).fit(container(X), y, w)
    assert_allclose(model.mse_path_, errors_by_refitting(model, X, y, w, list(cv.split(X))), 1e-6)
    assert model.alpha_ == model.alphas_[model.mse_path_.mean(axis=1).argmin()]
    refitted = Lasso(model.alpha_, fit_intercept=fit_intercept).fit(X, y, w)
    assert_allclose(parameters(model), parameters(refitted), atol=1e-7)


@pytest.mark.parametrize("cv", [TimeSeriesSplit(3), LeaveOneOut(), KFold(3)], ids=repr)
def test_errors_keep_their_digits_beside_a_large_signal_and_offset(cv):
    X, y, _ = regression(24)
    X, y = X + 1e4, y + 1e8 * X[:, 0]
    model = LassoCV(alphas=[0.1, 0.01], cv=cv).fit(X - 1e4, y)
    expected = errors_by_refitting(model, X - 1e4, y, np.ones(24), list(cv.split(X)))
    assert_allclose(model.mse_path_, expected, atol=1e-4)
    assert_allclose(model.fit(X, y).mse_path_, expected, atol=1e-2)


@pytest.mark.parametrize(
    "options",
    [
        {"alphas": 7},
        {"alphas": 7, "l1_ratio": [0.2, 1]},
        {"alphas": [0.1, 1.0], "l1_ratio": [0, 0.5]},
        {"alphas": [0.1], "l1_ratio": [0.5]},
        pytest.param({"alphas": 7, "positive": True}, marks=needs_peer("scikit-learn", (1, 9))),
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore:Coordinate descent without L1", "ignore:Objective did not")
def test_a_search_agrees_with_the_peer(options):
    X, y, w = regression()
    ours, theirs = ElasticNetCV(**options), peer.ElasticNetCV(**options, tol=1e-13)
    ours.fit(X, y, w), theirs.fit(X, y, w)
    for name in "alpha_", "alphas_", "l1_ratio_", "mse_path_", "coef_", "intercept_":
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-7, strict=True)


def test_the_grid_follows_the_units_of_y():
    X, y, _ = regression()
    model, tiny = LassoCV().fit(X, y), LassoCV().fit(X, y * 1e-20)
    assert_allclose(tiny.alphas_ * 1e20, model.alphas_)
    assert_allclose(tiny.coef_ * 1e20, model.coef_)
    assert_array_equal(LassoCV().fit(X, np.full(60, 0.1)).predict(X), 0.1)


def test_the_older_way_to_count_the_alphas():
    X, y, _ = regression()
    assert len(LassoCV(n_alphas=7).fit(X, y).alphas_) == 7
    assert len(LassoCV(n_alphas=7, alphas=None).fit(X, y).alphas_) == 7


def test_groups_are_routed_to_the_splitter():
    (X, y, w), groups = regression(), np.arange(60) % 4
    expected = LassoCV(cv=list(GroupKFold(2).split(X, y, groups))).fit(X, y, w).mse_path_
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        LassoCV(cv=GroupKFold(2)).fit(X, y, groups=groups)
    with sklearn.config_context(enable_metadata_routing=True):
        assert_array_equal(
            LassoCV(cv=GroupKFold(2)).fit(X, y, w, groups=groups).mse_path_, expected
        )
        assert "check_input" not in str(ElasticNet().get_metadata_routing())


def test_a_search_says_what_is_wrong():
    X, y, _ = regression()
    with pytest.raises(ValueError, match="y has 2 columns"):
        LassoCV().fit(X, np.c_[y, y])
    with pytest.warns(DataConversionWarning):
        assert LassoCV().fit(X, y[:, None]).coef_.shape == (5,)
    with pytest.raises(ValueError, match="no row with weight"):
        LassoCV().fit(X, y, np.arange(60) > 20)
    with pytest.raises(ValueError, match="used up"):
        LassoCV(cv=iter([])).fit(X, y)
    with pytest.raises(ValueError, match="l1_ratio"):
        ElasticNetCV(l1_ratio=[0.5, 2]).fit(X, y)


def test_a_search_or_a_path_warns_once_of_all_that_stopped_short():
    X, y, _ = regression(30, 220)
    with pytest.warns(ConvergenceWarning, match="for 2 of the alphas") as caught:
        lasso_path(X, y, alphas=[0.1, 0.01], max_iter=1)
    assert len(caught) == 1
    with pytest.warns(ConvergenceWarning) as caught:
        LassoCV(alphas=[0.1, 0.01], max_iter=1).fit(X, y)
    assert ["in 10 of the folds' fits" in str(x.message) for x in caught] == [True, False]


@each_container
@pytest.mark.parametrize("chunks", [(61,), (7, 0, 4, 30, 20), (1,) * 61], ids=len)
@pytest.mark.parametrize(
    "model",
    [LassoCV(alphas=9), ElasticNetCV(l1_ratio=[0.2, 1], cv=KFold(3), fit_intercept=False)],
    ids=["lasso", "net"],
)
def test_dask_gives_the_search_in_memory(container, chunks, model):
    X, y, w = regression(61, 5)
    w[:7] = 0
    expected = clone(model).fit(X, y, w)
    blocks = da.from_array(container(X), (chunks, -1), asarray=False)
    found = fit_on_dask(clone(model), blocks, y, sample_weight=w)
    for name in "alphas_", "mse_path_", "alpha_", "coef_", "intercept_":
        assert_allclose(getattr(found, name), getattr(expected, name), 1e-7, 1e-10)


def test_dask_reads_the_rows_again_for_errors_that_the_sums_would_round():
    X, _, w = regression(61, 5)
    y, model = X @ np.arange(1.0, 6), LassoCV(alphas=[1e-9, 1e-3, 1])
    expected = clone(model).fit(X, y, w).mse_path_
    assert expected.min() < 1e-15
    found = fit_on_dask(model, da.from_array(X, (9, -1)), y, sample_weight=w)
    assert_allclose(found.mse_path_, expected, 1e-3)


def test_dask_does_not_recommend_the_search_that_it_refuses():
    X, y, _ = regression(61, 5)
    with pytest.raises(TypeError, match=r"LassoCV, LinearRegression, LogisticRegression, Poisson"):
        fit_on_dask(LogisticRegressionCV(), da.from_array(X), y > 0)


def test_dask_names_the_folds_that_it_cannot_make():
    X, y, _ = regression(61, 5)
    blocks = da.from_array(X, (9, -1))
    for cv in KFold(shuffle=True), TimeSeriesSplit():
        with pytest.raises(ValueError, match="cv must be their number"):
            fit_on_dask(LassoCV(cv=cv), blocks, y)
    with pytest.raises(ValueError, match="A fold has no row"):
        fit_on_dask(LassoCV(cv=62), blocks, y)
