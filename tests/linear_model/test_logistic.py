import pickle

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import linear_model as peer
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV

from chalklearn.linear_model import LogisticRegression
from tests.helpers import needs_peer, short_fits, tiny_columns
from tests.linear_model.problems import classification, parameters

each_size = pytest.mark.parametrize("n_classes", [2, 3])


def distance_from_optimal(model, X, y, weights):
    """Return the largest entry of the objective's smallest subgradient, for each unit of weight."""
    errors = weights[:, None] * (model.predict_proba(X) - (y[:, None] == model.classes_))
    errors, W = errors[:, -len(model.coef_) :], model.coef_.T
    slopes, l1 = X.T @ errors + (1 - model.l1_ratio) * W / model.C, model.l1_ratio / model.C
    gaps = np.where(W == 0, np.maximum(np.abs(slopes) - l1, 0), slopes + l1 * np.sign(W))
    of_intercept = model.fit_intercept * np.abs(errors.sum(axis=0)).max()
    return max(np.abs(gaps).max(), of_intercept) / weights.sum()


@each_size
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("shape", [(200, 4), (400, 120), (90, 400), (25_000, 3)], ids=str)
def test_every_method_reaches_the_optimum(n_classes, l1_ratio, fit_intercept, container, shape):
    X, y, w = classification(*shape, n_classes)
    model = LogisticRegression(C=0.3, l1_ratio=l1_ratio, fit_intercept=fit_intercept, tol=1e-7)
    assert distance_from_optimal(model.fit(container(X), y, w), X, y, w) < 1e-7
    assert (np.diff(model.loss_curve_) < 1e-13).all()


@each_size
@pytest.mark.long
def test_l1_converges_on_many_columns_that_nearly_repeat_one_another(n_classes):
    few, y, w = classification(60, 6, n_classes)
    rng = np.random.default_rng(0)
    X = few @ rng.normal(size=(6, 1100)) + 0.1 * rng.normal(size=(60, 1100))
    model = LogisticRegression(C=100, l1_ratio=1, tol=1e-7).fit(X, y, w)
    assert distance_from_optimal(model, X, y, w) < 1e-7


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.long
def test_a_tol_beneath_the_rounding_of_a_tiny_loss_still_ends_at_the_optimum(seed):
    X, y, w = classification(40, 400, 4, seed)
    model = LogisticRegression(C=1e4, l1_ratio=0.5, tol=1e-12).fit(sparse.csr_array(X), y, w)
    assert model.n_iter_[0] < 50
    assert distance_from_optimal(model, X, y, w) < 1e-10


@each_size
@pytest.mark.parametrize("class_weight", [None, "balanced", {1: 3}], ids=str)
def test_it_agrees_with_the_peer(n_classes, class_weight):
    X, y, w = classification(n_classes=n_classes)
    ours = LogisticRegression(class_weight=class_weight).fit(X, y, w)
    theirs = peer.LogisticRegression(class_weight=class_weight, solver="newton-cg", tol=1e-10)
    assert_allclose(parameters(ours), parameters(theirs.fit(X, y, w)), atol=1e-6)
    for method in "decision_function", "predict_proba", "predict_log_proba", "predict":
        assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-5)


@pytest.mark.filterwarnings(
    "ignore:The solver 'liblinear' was deprecated:FutureWarning",
    "ignore:The parameter 'intercept_scaling' was deprecated:FutureWarning",
)
@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("intercept_scaling", [1, 0.3])
def test_liblinear_penalises_the_intercept(l1_ratio, intercept_scaling):
    X, y, _ = classification()
    settings = {"l1_ratio": l1_ratio, "intercept_scaling": intercept_scaling, "tol": 1e-8}
    ours, theirs = (
        cls(solver="liblinear", random_state=0, **settings).fit(X + 1, y)
        for cls in (LogisticRegression, peer.LogisticRegression)
    )
    assert_allclose(parameters(ours), parameters(theirs), atol=1e-5)


@needs_peer("scikit-learn", (1, 10))
@each_size
@pytest.mark.parametrize(
    ("solver", "alpha", "l1_ratio"),
    [
        ("auto", 0, 0),
        ("auto", 7, 0),
        ("auto", 7, 1),
        ("newton-cd", 7, 0.5),
        ("newton-cd-gram", 0.2, 0.5),
    ],
)
def test_the_newest_peers_parameters_give_its_model(n_classes, solver, alpha, l1_ratio):
    X, y, w = classification(n_classes=n_classes)
    theirs = peer.LogisticRegression(alpha=alpha, l1_ratio=l1_ratio, solver=solver, tol=1e-10)
    ours = LogisticRegression(**theirs.get_params()).fit(X, y, w)
    assert_allclose(ours.predict_proba(X), theirs.fit(X, y, w).predict_proba(X), atol=1e-6)
    assert ours.solver_.removesuffix("-gram") == theirs.solver_.removesuffix("-gram")


@short_fits
@pytest.mark.parametrize("solver", ["lbfgs", "liblinear", "gd", "sgd"])
@pytest.mark.parametrize(("alpha", "C"), [(4, 0.25), (0, np.inf)])
def test_alpha_is_the_reciprocal_of_c(solver, alpha, C):
    X, y, w = classification()
    model = LogisticRegression(l1_ratio=0.5, solver=solver, random_state=0)
    expected = parameters(clone(model).set_params(C=C).fit(X, y, w))
    for settings in {}, {"C": C}, {"C": "deprecated", "intercept_scaling": "deprecated"}:
        fitted = clone(model).set_params(alpha=alpha, **settings).fit(X, y, w)
        assert (parameters(fitted) == expected).all()


def test_alpha_reaches_searches_partial_fits_and_the_summary():
    X, y, _ = classification()
    results = []
    for name, values in ("alpha", [0, 1, 8]), ("C", [np.inf, 1, 0.125]):
        search = GridSearchCV(LogisticRegression(), {name: values}, scoring="neg_log_loss")
        streamed = LogisticRegression(solver="sgd", random_state=0, **{name: values[2]})
        results.append(
            [
                search.fit(X, y).cv_results_["mean_test_score"].tolist(),
                streamed.partial_fit(X, y, [0, 1]).coef_.tolist(),
                LogisticRegression(**{name: values[0]}).fit(X, y).summary().to_dict(),
            ]
        )
    assert results[0] == results[1]


def test_penalties_that_disagree_are_named():
    X, y, _ = classification()
    with pytest.raises(ValueError, match="alpha=3 and C=2 disagree"):
        LogisticRegression(alpha=3, C=2).fit(X, y)
    with pytest.raises(ValueError, match="alpha=3 and C=inf disagree"):
        LogisticRegression(alpha=3, C=np.inf, solver="sgd").partial_fit(X, y, [0, 1])
    with pytest.warns(UserWarning, match="penalty=None overrides alpha=3"):
        LogisticRegression(None, alpha=3).fit(X, y)


@pytest.mark.parametrize(
    ("solver", "l1_ratio", "name"),
    [
        ("auto", 0, "lbfgs"),
        ("auto", 0.5, "newton-cd"),
        ("newton-cd", 0, "newton-cd"),
        ("newton-cd-gram", 1, "newton-cd-gram"),
    ],
)
def test_solvers_names_change_no_result(solver, l1_ratio, name):
    X, y, w = classification()
    model = LogisticRegression(solver=solver, l1_ratio=l1_ratio, tol=1e-7)
    assert not hasattr(model, "solver_")
    assert distance_from_optimal(model.fit(X, y, w), X, y, w) < 1e-7
    assert model.solver_ == name


def test_a_pickle_without_alpha_is_whole():
    X, y, _ = classification()
    model = LogisticRegression(C=0.1).fit(X, y)
    expected, settings = model.predict_proba(X), model.get_params()
    del vars(model)["alpha"]
    old = pickle.loads(pickle.dumps(model))
    assert (old.get_params(), repr(old)) == (settings, "LogisticRegression(C=0.1)")
    assert (old.predict_proba(X) == expected).all()
    for each in clone(old), old:
        assert (each.fit(X, y).predict_proba(X) == expected).all()


def test_the_defaults_converge_on_unscaled_data():
    X, y = load_breast_cancer(return_X_y=True)
    assert len(y) * LogisticRegression().fit(X, y).loss_curve_[-1] == pytest.approx(53.7946, 1e-6)


@each_size
@tiny_columns
@given(st.lists(st.integers(-12, 12), min_size=4, max_size=4))
def test_unpenalised_fits_do_not_depend_on_units_or_offsets(n_classes, powers):
    X, _, _ = classification()
    # A column as small as rounding error is kept if it predicts y, so let each do that.
    scores = X.sum(axis=1) + np.random.default_rng(0).logistic(size=len(X))
    y = np.digitize(scores, np.quantile(scores, np.arange(1, n_classes) / n_classes))
    moved = (X + 1e6) * 10.0 ** np.array(powers)
    plain, other = (LogisticRegression(C=np.inf).fit(table, y) for table in (X, moved))
    assert_allclose(other.predict_proba(moved), plain.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize("solver", ["lbfgs", "gd"])
@pytest.mark.parametrize("settings", [{"C": np.inf}, {"alpha": 0}, {"penalty": None}], ids=str)
def test_complete_separation_is_named(solver, settings):
    model = LogisticRegression(solver=solver, **settings)
    with pytest.warns(ConvergenceWarning, match="separation"):
        model.fit([[1], [2], [3], [4]], [0, 0, 1, 1])
    with pytest.raises(ValueError, match="separation"):
        model.summary()


@pytest.mark.parametrize(
    "data", [([[1], [2], [2], [3]], [0, 0, 1, 1]), load_iris(return_X_y=True)], ids=["tie", "iris"]
)
def test_quasi_complete_separation_is_named(data):
    with pytest.warns(ConvergenceWarning, match="separation"):
        LogisticRegression(C=np.inf).fit(*data)


def test_a_confident_log_probability_is_finite():
    model = LogisticRegression().fit([[0], [1]], [0, 1])
    assert model.predict_log_proba([[1e4]])[0, 0] == -model.decision_function([[1e4]])[0] < -1000


def test_a_warm_start_begins_at_the_last_optimum():
    X, y, _ = classification()
    model = LogisticRegression(warm_start=True).fit(X, y)
    assert model.n_iter_[0] > 2 > model.fit(X, y).n_iter_[0]
    cold = LogisticRegression(C=0.01).fit(X, 1 - y)
    assert_allclose(parameters(model.set_params(C=0.01).fit(X, 1 - y)), parameters(cold), atol=1e-6)


@short_fits
def test_batch_ascent_is_the_textbooks_rule():
    X, y, _ = classification()
    A, theta = np.column_stack([np.ones(len(X)), X]), np.zeros(5)
    for _ in range(7):
        theta += 0.2 * A.T @ (y - 1 / (1 + np.exp(-A @ theta))) / len(y)
    model = LogisticRegression(C=np.inf, solver="gd", learning_rate=0.2, max_iter=7).fit(X, y)
    assert_allclose(parameters(model), theta)


@each_size
@pytest.mark.parametrize("solver", ["gd", "sgd"])
@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_gradient_ascent_ends_within_tol_of_the_optimum(n_classes, solver, l1_ratio, container):
    X, y, w = classification(n_classes=n_classes)
    best = LogisticRegression(l1_ratio=l1_ratio).fit(X, y, w).loss_curve_[-1]
    model = LogisticRegression(l1_ratio=l1_ratio, solver=solver, max_iter=5000, random_state=0)
    assert best <= model.fit(container(X), y, w).loss_curve_[-1] <= best * (1 + 1.2e-4)


@pytest.mark.parametrize("solver", ["gd", "sgd"])
def test_a_rate_that_diverges_says_so(solver):
    with pytest.warns(ConvergenceWarning, match="diverge.*Lower learning_rate"):
        LogisticRegression(solver=solver, learning_rate=500, random_state=0).fit(*classification())


def test_partial_fits_approach_one_fit():
    X, y, _ = classification(20_000, n_classes=3)
    model = LogisticRegression(solver="sgd", random_state=0)
    for rows in np.split(np.arange(len(y)), 200):
        model.partial_fit(X[rows], y[rows], classes=[0, 1, 2])
    best = LogisticRegression().fit(X, y)
    assert np.abs(model.predict_proba(X) - best.predict_proba(X)).mean() < 0.04
    assert not hasattr(best, "partial_fit")


@each_size
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_the_summary_agrees_with_statsmodels(n_classes, fit_intercept):
    X, y, _ = classification(n_classes=n_classes)
    counts = 1 + np.arange(len(y)) % 3
    table = LogisticRegression(C=np.inf, fit_intercept=fit_intercept).fit(X, y, counts).summary()
    A = (sm.add_constant(X) if fit_intercept else X).repeat(counts, axis=0)
    theirs = sm.MNLogit(y.repeat(counts), A).fit(disp=False)
    tests = [theirs.params, theirs.bse, theirs.tvalues, theirs.pvalues]
    assert_allclose(table.iloc[:, :4].T, [column.T.ravel() for column in tests], rtol=1e-4)
    assert_allclose(table.iloc[:, 4:], theirs.conf_int().reshape(-1, 2), atol=1e-6)


def test_what_has_no_meaning_is_refused():
    X, y, _ = classification(n_classes=3)
    with pytest.raises(ValueError, match="penalised"):
        LogisticRegression().fit(X, y).summary()
    with pytest.raises(ValueError, match="two classes"):
        LogisticRegression(solver="liblinear").fit(X, y)
    with pytest.raises(ValueError, match="learning_rate is for"):
        LogisticRegression(learning_rate=0.1).fit(X, y)
    with pytest.raises(ValueError, match="one class"):
        LogisticRegression().fit(X, y, sample_weight=y == 1)
