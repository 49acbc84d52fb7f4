import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import linear_model as peer
from sklearn.model_selection import GroupKFold, KFold

from chalklearn.linear_model import Ridge, RidgeCV, ridge_trace
from tests.linear_model.problems import parameters, regression

ALPHAS = [1e-3, 0.3, 3, 30, 300]


@pytest.mark.parametrize("shape", [(20, 4), (12, 30), (6, 5)])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("unit", [1, 1e9])
def test_leave_one_out_equals_refitting_without_each_row(shape, fit_intercept, unit):
    X, y, w = regression(*shape)
    X[:, 0] *= unit
    model = RidgeCV(ALPHAS, fit_intercept=fit_intercept, store_cv_results=True).fit(X, y, w)
    for i, k in np.ndindex(len(y), len(ALPHAS)):
        rest = np.arange(len(y)) != i
        refit = Ridge(ALPHAS[k], fit_intercept=fit_intercept).fit(X[rest], y[rest], w[rest])
        error = y[i] - refit.predict(X[[i]])[0]
        assert model.cv_results_[i, k] == pytest.approx(w[i] * error**2, rel=1e-6)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"alpha_per_target": True, "store_cv_results": True},
        {"scoring": "neg_mean_absolute_error", "store_cv_results": True},
        {"scoring": "r2"},
        {"cv": 4},
        {"cv": KFold(3, shuffle=True, random_state=0), "scoring": "neg_mean_squared_error"},
    ],
    ids=str,
)
@pytest.mark.parametrize("n_targets", [None, 3])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_it_agrees_with_the_peer(settings, n_targets, is_weighted):
    X, y, w = regression(n_targets=n_targets)
    ours, theirs = (
        cls(ALPHAS, **settings).fit(X, y, w if is_weighted else None)
        for cls in (RidgeCV, peer.RidgeCV)
    )
    for name in {"alpha_", "best_score_", "coef_", "intercept_", "cv_results_"} & set(vars(theirs)):
        assert np.shape(getattr(ours, name)) == np.shape(getattr(theirs, name))
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-7, err_msg=name)


@pytest.mark.parametrize("cv", [None, 3])
def test_wide_sparse_data_gives_the_dense_model(cv):
    X, y = sparse.random_array((50, 1200), density=0.05, format="csr", rng=0), regression(50)[1]
    thin, full = (RidgeCV(ALPHAS, cv=cv).fit(table, y) for table in (X, X.toarray()))
    assert_allclose(thin.cv_scores_, full.cv_scores_)
    assert_allclose(parameters(thin), parameters(full), atol=1e-6)


def test_groups_are_routed_to_the_splitter():
    (X, y, _), groups = regression(), np.arange(60) % 7
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        RidgeCV(cv=GroupKFold(3)).fit(X, y, groups=groups)
    with sklearn.config_context(enable_metadata_routing=True):
        routed = RidgeCV(cv=GroupKFold(3)).fit(X, y, groups=groups)
    listed = RidgeCV(cv=list(GroupKFold(3).split(X, y, groups))).fit(X, y)
    assert_allclose(routed.cv_scores_, listed.cv_scores_)


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"alphas": [0, 1]}, "must be positive"), ({"cv": 3, "store_cv_results": True}, "cv=None")],
)
def test_settings_that_have_no_meaning_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        RidgeCV(**settings).fit(*regression())


@pytest.mark.parametrize("standardize", [True, False])
def test_the_trace_is_ridge_at_each_penalty(standardize):
    X, y, _ = regression()
    X *= [1, 1e3, 1e-3, 1, 0]
    scaled = X / np.where(X.any(axis=0), X.std(axis=0), 1) if standardize else X
    alphas, coefs = ridge_trace(X, y, standardize=standardize)
    assert_allclose(coefs, [Ridge(alpha).fit(scaled, y).coef_ for alpha in alphas], atol=1e-9)
    assert np.abs(coefs[-1]).max() < 0.01 * np.abs(coefs[0]).max()
