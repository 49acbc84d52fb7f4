"""The rows of an explanation add up, and what they add up to is the model's own answer."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import logsumexp, softmax
from sklearn.base import is_classifier

from chalklearn import explain
from chalklearn.linear_model import LocallyWeightedRegression, LogisticRegression, Ridge
from chalklearn.mixture import GaussianMixture
from chalklearn.naive_bayes import BernoulliNB, CategoricalNB, MultinomialNB
from chalklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from chalklearn.neural_network import MLPClassifier, MLPRegressor
from chalklearn.semi_supervised import LabelPropagation
from chalklearn.svm import SVC
from chalklearn.tree import C45Classifier, DecisionTreeClassifier, DecisionTreeRegressor
from tests.helpers import short_fits
from tests.promises.cases import CASES

pytestmark = short_fits
TRANSFORMERS = {"FeatureUnion", "StandardScaler", "TableEncoder"}
NO_SUM = {"BernoulliRBM", "NearestNeighbors", "GaussianMixture", "BernoulliMixture"}
NO_SUM |= {"AdaBoostRegressor", "IsolationForest"}  # a median, and a sum that is not the prediction
NO_SUM |= {"CalibratedClassifierCV", "CalibratedClassifierCV-temperature"}  # sums of scores
NO_SUM |= {"LatentDirichletAllocation"}  # a sum that holds to a tolerance, and no prediction
NO_SUM |= {"PCA", "PCA-whiten", "TruncatedSVD"}  # whose sums are scores, and not predictions
NO_SUM |= {"NMF-cd", "NMF-plsa"}  # a sum of rows, which its own tests check
NO_SUM |= {"KMeans"}  # sums of squares, of which the least wins
EXPLAINED = [case for case in CASES if case.name not in TRANSFORMERS and case.takes_queries]
RESULTS = ["(total)", "(probability)", "(output)", "(delta)", "(prediction)"]


def checked_total(table):
    """Return the row of totals, once the rows above it are seen to add up to it."""
    total = table.loc["(total)"].dropna().astype(float)
    terms = table.loc[~table.index.isin(RESULTS), total.index].astype(float)
    assert_allclose(terms.sum(), total, atol=1e-9)
    return total.to_numpy()


def last_total(explanation):
    totals = [checked_total(x) for x in explanation.tables.values() if "(total)" in x.index]
    return totals[-1]


@pytest.mark.parametrize("top", [2, None])
@pytest.mark.parametrize("case", [x for x in EXPLAINED if x.name not in NO_SUM], ids=str)
def test_the_terms_add_up_to_the_prediction(case, top):
    X, y = case.data()
    model = case.new().fit(X, y)
    query = sparse.csr_array(X + 0.01) if case.takes_sparse and top else X + 0.01
    explanation = explain(model, query, row=7, top=top)
    total, row = last_total(explanation), X[[7]] + 0.01
    assert explanation.prediction == pytest.approx(model.predict(row)[0])
    if "exp(total)" in str(explanation) and not is_classifier(model):
        assert_allclose(np.exp(total), model.predict(row))
    elif not is_classifier(model):
        assert_allclose(total, model.predict(row))
    elif case.name == "SVC":
        assert total[0] in model.set_params(decision_function_shape="ovo").decision_function(row)
    elif case.name in ("Perceptron", "LinearSVC"):
        assert_allclose(total, model.decision_function(row)[0])
    else:
        shares = total if total.min() >= 0 and np.isclose(total.sum(), 1) else softmax(total)
        assert_allclose(shares, model.predict_proba(row)[0], atol=1e-12)


@pytest.mark.parametrize("case", EXPLAINED, ids=str)
def test_every_model_shows_itself_in_every_form_and_stays_as_it_was(case):
    X, y = case.data()
    model = case.new().fit(X, y)
    before = case.dense_output(model, X)
    for data in (), (X,), (X, y):
        explanation = explain(model, *data, top=3)
        plain = json.loads(json.dumps(explanation.to_dict(), allow_nan=False))
        assert list(plain["tables"]) == list(explanation) != []
        assert explanation._repr_html_().count("<table>") == len(explanation.tables)
        assert all(f"{name}: " in str(explanation) for name in explanation)
        assert all(len(table) <= 3 + 6 for table in explanation.tables.values())
    assert (case.dense_output(model, X) == before).all()


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80, 3))
    return X, (X[:, 0] + rng.normal(size=80) > 0).astype(int), X[:, :2] ** 2


@pytest.mark.parametrize("kernel", ["rbf", "linear", "precomputed", lambda A, B: A @ B.T])
def test_two_classes_have_the_sign_of_the_decision_function(data, kernel):
    X, y, _ = data
    X = X @ X.T if kernel == "precomputed" else X
    model = SVC(kernel=kernel).fit(X, y)
    assert_allclose(last_total(explain(model, X, row=3)), model.decision_function(X)[3])


@pytest.mark.parametrize("model", [LogisticRegression(), MLPClassifier(max_iter=5)], ids=str)
def test_one_score_is_the_second_class_s_log_odds(data, model):
    X, y, _ = data
    log_odds = np.diff(model.fit(X, y).predict_log_proba(X[:1]))[0]
    assert_allclose(last_total(explain(model, X)), log_odds)


@pytest.mark.parametrize(
    "model",
    [Ridge(), LocallyWeightedRegression(0.8), DecisionTreeRegressor(), MLPRegressor(max_iter=5)],
    ids=str,
)
def test_several_targets(data, model):
    X, _, Y = data
    assert_allclose(last_total(explain(model.fit(X, Y), X, Y)), model.predict(X)[0])


def test_several_outputs_of_neighbours_and_trees(data):
    X, y, Y = data
    model = KNeighborsRegressor().fit(X, Y)
    totals = [checked_total(table)[0] for table in explain(model, X).tables.values()]
    assert_allclose(totals, model.predict(X)[0])
    labels = np.column_stack([y, np.arange(80) % 3])
    model = KNeighborsClassifier().fit(X, labels)
    assert_allclose(last_total(explain(model, X)), model.predict_proba(X)[1][0])
    model = DecisionTreeClassifier(max_depth=2).fit(X, labels)
    assert_allclose(last_total(explain(model, X, labels)), np.hstack(model.predict_proba(X))[0])


def test_a_missing_value_is_shared_among_leaves(data):
    model, row = C45Classifier(confidence=None).fit(*data[:2]), [[np.nan] * 3]
    explanation = explain(model, row)
    assert len(explanation["leaves"]) > 2
    assert_allclose(last_total(explanation), model.predict_proba(row)[0])


def test_a_local_fit_on_one_heavy_row_takes_the_global_slope():
    model = LocallyWeightedRegression(0.001).fit([[0], [1], [2], [3]], [0, 1, 4, 9])
    explanation = explain(model, [3.4])
    assert explanation["rows"].loc["(global slope)", "share"] == pytest.approx(0.4 * 3)
    assert_allclose(last_total(explanation), model.predict([[3.4]]))


@pytest.mark.parametrize("kernel", ["precomputed", lambda A, B: np.abs(A @ B.T)])
def test_graphs_that_are_given(data, kernel):
    X, y, _ = data
    X = np.abs(X @ X.T) if kernel == "precomputed" else X
    model = LabelPropagation(kernel).fit(X, np.where(np.arange(80) < 9, y, -1))
    assert_allclose(last_total(explain(model, X, row=20)), model.predict_proba(X)[20])


@pytest.mark.parametrize("cls", [MultinomialNB, BernoulliNB, CategoricalNB])
def test_an_impossible_word_is_minus_infinity_and_one_that_no_class_has_is_nothing(cls):
    model = cls(alpha=0).fit([[1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 1, 0]], [0, 0, 1, 1])
    explanation = explain(model, [1, 1, 1])
    assert explanation["shares"].loc["x0", 1] == -np.inf
    assert explanation["shares"].loc["x2", [0, 1]].tolist() == [0, 0]
    assert_allclose(last_total(explanation), model.predict_joint_log_proba([[1, 1, 1]])[0])
    assert "-inf" in json.dumps(explanation.to_dict(), allow_nan=False)


def test_a_mixture_s_responsibilities_follow_from_its_table(data):
    model = GaussianMixture(3, n_init=3, random_state=0).fit(data[0])
    explanation = explain(model, data[0], row=2, top=None)
    table = explanation["components"].sort_index()
    joint = np.log(table["weight"]) + table["ln density"]
    assert_allclose(softmax(joint), table["responsibility"])
    assert logsumexp(joint) == pytest.approx(model.score_samples(data[0])[2])
    assert_allclose(explanation["rounds"].filter(like="weight").sum(axis=1), 1)
    assert "weight 0" not in explain(model, data[0][1:])["rounds"]


@pytest.mark.parametrize("activation", ["tanh", "gelu"])
def test_deltas_are_the_slopes_of_the_loss(data, activation):
    X, y = data[0], np.arange(80) % 3
    model = MLPClassifier((4, 3), activation, max_iter=5, random_state=0).fit(X, y)
    explanation = explain(model, X, y, row=4, top=None)

    def loss(layer, unit, nudge):
        model.intercepts_[layer][unit] += nudge
        value = -model.predict_log_proba(X[[4]])[0, y[4]]
        model.intercepts_[layer][unit] -= nudge
        return value

    deltas = [explanation[f"layer {l}"]["delta"].sort_index() for l in (1, 2)]
    for layer, delta in enumerate([*deltas, explanation["output"].loc["(delta)"].dropna()]):
        slopes = [(loss(layer, j, 1e-6) - loss(layer, j, -1e-6)) / 2e-6 for j in range(len(delta))]
        assert_allclose(delta, slopes, atol=1e-8)
