"""Each exported model, run in onnxruntime, gives our own predictions."""

from itertools import chain

import numpy as np
import onnx
import pytest
import sklearn.pipeline
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV

import chalklearn
from chalklearn import ensemble, linear_model, naive_bayes, neighbors, neural_network, svm, tree
from chalklearn._core.alerts import quietly
from chalklearn._onnx import Graph, Numbers, Tensor, convert
from chalklearn._onnx._answers import Estimates, add_outputs
from chalklearn._onnx._graph import Port
from chalklearn._onnx._protobuf import model_proto
from chalklearn.neural_network._activations import ACTIVATIONS
from chalklearn.pipeline import make_pipeline
from chalklearn.preprocessing import StandardScaler, TableEncoder
from tests._onnx.runtime import as_classes, assert_agrees, numeric_table, outputs, raw_table

FEW = {"n_estimators": 7, "random_state": 0}
SHORT = {"max_iter": 7, "random_state": 0}
FOREST = ensemble.RandomForestClassifier(min_samples_leaf=3, **FEW)  # whose leaves mix classes
NETWORK = neural_network.MLPClassifier((5, 4), **SHORT)
OF_RAW_TABLES = [
    tree.DecisionTreeClassifier(random_state=0),
    tree.DecisionTreeClassifier(max_depth=4, random_state=0),
    tree.DecisionTreeRegressor(random_state=0),
    tree.C45Classifier(),
    tree.ID3Classifier(),
    ensemble.RandomForestClassifier(**FEW),
    FOREST,
    ensemble.RandomForestRegressor(**FEW),
    ensemble.ExtraTreesClassifier(**FEW),
    ensemble.ExtraTreesRegressor(**FEW),
    ensemble.GradientBoostingClassifier(**FEW),
    ensemble.GradientBoostingRegressor(loss="huber", **FEW),
    ensemble.HistGradientBoostingClassifier(**SHORT),
    ensemble.HistGradientBoostingRegressor(**SHORT),
    ensemble.AdaBoostClassifier(**FEW),
    ensemble.AdaBoostClassifier(tree.C45Classifier(max_depth=2), **FEW),
    ensemble.AdaBoostRegressor(**FEW),
    naive_bayes.MixedNB(),
]
OF_NUMBERS = [
    linear_model.LinearRegression(),
    linear_model.Ridge(fit_intercept=False),
    linear_model.RidgeCV(),
    linear_model.Lasso(0.01),
    linear_model.ElasticNet(0.01),
    linear_model.LassoCV(alphas=5),
    linear_model.ElasticNetCV(alphas=5),
    linear_model.LogisticRegression(),
    linear_model.LogisticRegressionCV(Cs=2, cv=2),
    linear_model.TweedieRegressor(),
    linear_model.Perceptron(random_state=0),
    svm.LinearSVC(),
    svm.LinearSVC(fit_intercept=False),
    NETWORK,
    neural_network.MLPRegressor(hidden_layer_sizes=(5,), **SHORT),
    neighbors.KNeighborsClassifier(),
    neighbors.KNeighborsRegressor(weights="distance"),
    naive_bayes.GaussianNB(),
    naive_bayes.BernoulliNB(),
    ensemble.AdaBoostClassifier(linear_model.LogisticRegression(), **FEW),
    ensemble.AdaBoostRegressor(linear_model.Ridge(), **FEW),
]


def with_targets(models):
    cases = [(x, n) for x in models for n in ([2, 3] if is_classifier(x) else [None])]
    ids = [f"{type(model).__name__}-{n}" for model, n in cases]
    return pytest.mark.parametrize(("model", "n_classes"), cases, ids=ids)


def fitted(model, X, y, n_classes=None):
    with quietly():  # the fits are short
        return clone(model).fit(X, as_classes(y, n_classes) if n_classes else y)


@with_targets(OF_RAW_TABLES)
def test_a_raw_table_with_gaps_and_unseen_categories(model, n_classes):
    assert_agrees(fitted(model, *raw_table(400, 0), n_classes), raw_table(500, 1, True)[0])


@with_targets(OF_NUMBERS)
def test_after_the_table_encoder(model, n_classes):
    model = make_pipeline(TableEncoder(max_categories=5), StandardScaler(), model)
    assert_agrees(fitted(model, *raw_table(300, 0), n_classes), raw_table(300, 1, True)[0], 1e-9)


@with_targets(OF_RAW_TABLES + OF_NUMBERS)
def test_a_plain_array(model, n_classes):
    model, X = fitted(model, *numeric_table(200, 0), n_classes), numeric_table(200, 1)[0]
    assert_agrees(model, X)
    assert_agrees(model, X[:1])


@with_targets([x for x in OF_RAW_TABLES if not isinstance(x, naive_bayes.MixedNB)])
def test_values_on_a_threshold_and_next_to_it(model, n_classes):
    """Between whole numbers, the thresholds are at halves. The offset is beyond float32."""
    X, y = numeric_table(300, 0)
    model = fitted(model, (2 * X).round() + 1e9, y, n_classes)
    on = (4 * numeric_table(200, 1)[0]).round() / 2 + 1e9
    assert_agrees(model, np.vstack([on, np.nextafter(on, 0), np.nextafter(on, np.inf)]))


@pytest.mark.parametrize("step", [StandardScaler(), TableEncoder()])
def test_scaling_moves_no_value_across_a_threshold(step):
    X, y = numeric_table(300, 0)
    model = fitted(make_pipeline(step, tree.DecisionTreeRegressor()), (3 * X).round(), y)
    assert_agrees(model, (6 * numeric_table(2000, 1)[0]).round() / 2, tolerance=0)


@pytest.mark.parametrize(
    "model",
    [
        tree.DecisionTreeRegressor(),
        tree.C45Classifier(),
        ensemble.RandomForestClassifier(**FEW),
        ensemble.HistGradientBoostingRegressor(**SHORT),
    ],
)
def test_trees_that_are_one_leaf(model):
    X = np.ones((10, 2))
    model = fitted(model, X, np.arange(10) % 3 * 1.0)
    assert_agrees(model, np.array([[0, 1], [np.nan, 5]]))


def test_a_forest_in_which_only_some_trees_are_one_leaf():
    X, y = np.arange(12.0).reshape(6, 2), np.array([1.0, 1, 1, 1, 1, 5])
    model = fitted(ensemble.RandomForestRegressor(20, random_state=0), X, y)
    assert {member.tree_.node_count for member in model.estimators_} == {1, 3}
    assert_agrees(model, X)


@pytest.mark.parametrize(
    "model",
    [
        ensemble.HistGradientBoostingRegressor(loss="poisson", **SHORT),
        ensemble.HistGradientBoostingRegressor(loss="gamma", **SHORT),
        ensemble.HistGradientBoostingRegressor(loss="quantile", quantile=0.9, **SHORT),
        ensemble.GradientBoostingRegressor(init="zero", **FEW),
        ensemble.GradientBoostingClassifier(loss="exponential", **FEW),
        neural_network.MLPRegressor(hidden_layer_sizes=(4,), loss="poisson", **SHORT),
    ],
)
def test_links(model):
    X, y = numeric_table(200, 0)
    assert_agrees(fitted(model, X, np.exp(y / 3), 2 * is_classifier(model)), X)


def test_histogram_boosting_takes_infinity():
    X, y = numeric_table(300, 0)
    X[::5, 0], X[1::7, 0], X[2::9, 0] = np.inf, np.nan, -np.inf
    assert_agrees(fitted(ensemble.HistGradientBoostingRegressor(**SHORT), X, y), X)


@with_targets(
    [ensemble.HistGradientBoostingClassifier(**SHORT), ensemble.RandomForestRegressor(**FEW)]
)
def test_a_column_that_is_replaced_by_its_mean_target(model, n_classes):
    (X, y), new = raw_table(3000, 0), raw_table(500, 1, True)[0]
    X["shop"] = [f"shop {k}" for k in y.argsort().argsort() // 6]
    new["shop"] = [f"shop {k}" if k % 10 else None for k in range(100, 600)]
    model = fitted(model, X, y, n_classes)
    assert list(model._schema.encodings) == [6]
    assert model.feature_importances_[6] > 0.1
    assert_agrees(model, new)


def test_thousands_of_trees():
    X, y = raw_table(300, 0)
    model = ensemble.HistGradientBoostingClassifier(max_iter=700, max_leaf_nodes=4)
    assert_agrees(fitted(model, X, y, 3), raw_table(100, 1, True)[0])


def test_trees_avoid_what_older_runtimes_misread():
    """Those are tests of set membership, and a root whose two branches have one number."""
    model = ensemble.HistGradientBoostingRegressor(max_iter=20, max_leaf_nodes=4)
    for y in raw_table(300, 0)[1], np.ones(300):
        graph = chalklearn.to_onnx(fitted(model, raw_table(300, 0)[0], y)).graph
        bodies = [x.g.node for node in graph.node for x in node.attribute if x.name == "body"]
        (trees,) = (x for x in chain(graph.node, *bodies) if x.op_type == "TreeEnsemble")
        found = {x.name: onnx.helper.get_attribute_value(x) for x in trees.attribute}
        assert not onnx.numpy_helper.to_array(found["nodes_modes"]).any()
        assert np.not_equal(found["nodes_truenodeids"], found["nodes_falsenodeids"]).all()


def test_assigned_weights_with_a_softmax_of_two():
    model = neural_network.MLPClassifier()
    model.classes_ = np.array(["no", "yes"])
    model.coefs_ = [numeric_table(4, 0)[0], numeric_table(4, 1)[0][:, :2]]
    assert_agrees(model, numeric_table(50, 2)[0])


@pytest.mark.parametrize("last", [linear_model.Ridge(), linear_model.LocallyWeightedRegression()])
def test_the_scale_of_a_single_column_stays_a_double(last):
    X, y = numeric_table(50, 0)
    assert_agrees(fitted(make_pipeline(StandardScaler(), last), X[:, :1], y), X[:, 1:2], 1e-10)


@pytest.mark.parametrize("activation", [*ACTIVATIONS, ["gelu", "tanh"]], ids=str)
def test_activations(activation):
    X, y = numeric_table(200, 0)
    model = fitted(
        neural_network.MLPRegressor(hidden_layer_sizes=(6, 5), activation=activation, **SHORT), X, y
    )
    assert_agrees(model, np.vstack([X, 100 * X]))


@pytest.mark.parametrize("model", [NETWORK, FOREST, neighbors.KNeighborsClassifier()])
def test_a_model_fitted_on_float32_is_run_in_doubles(model):
    X, y = numeric_table(200, 0)
    assert_agrees(fitted(model, X.astype(np.float32), y, 3), X)


@pytest.mark.parametrize(
    "model",
    [
        linear_model.Ridge(),
        linear_model.LocallyWeightedRegression(1.0),
        neural_network.MLPRegressor(hidden_layer_sizes=(5,), **SHORT),
        neighbors.KNeighborsRegressor(),
        tree.DecisionTreeRegressor(),
        ensemble.RandomForestRegressor(**FEW),
    ],
)
def test_several_numeric_targets(model):
    X, y = numeric_table(100, 0)
    assert_agrees(fitted(model, X, np.column_stack([y, y**2])), numeric_table(50, 1)[0], 1e-9)


@pytest.mark.parametrize("bandwidth", ["auto", 0.05, 1e3])
def test_local_regression(bandwidth):
    """A narrow kernel leaves flat directions, in which the slopes are only good to six digits."""
    X, y = numeric_table(200, 0)
    X[:, 3] = 7
    model = fitted(linear_model.LocallyWeightedRegression(bandwidth), X, y)
    assert_agrees(model, np.vstack([X[:20], 3 * numeric_table(50, 1)[0]]), 1e-4)


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "manhattan", "chebyshev"])
@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_tied_neighbours_go_to_the_earlier_row(metric, weights):
    X, y = numeric_table(400, 0)
    X = X.round() + [0, 0, 1e9, 0] * (X[:, :1] > 0)  # too spread for a matrix product to order
    model = neighbors.KNeighborsRegressor(metric=metric, weights=weights)
    assert_agrees(fitted(model, X[:300], y[:300]), X[200:])


def test_neighbours_of_sparse_or_huge_rows():
    X, y = numeric_table(100, 0)
    assert_agrees(fitted(neighbors.KNeighborsRegressor(), sparse.csr_array(X), y), X + 0.1)
    assert_agrees(fitted(neighbors.KNeighborsRegressor(), 1e200 * X, y), 1.1e200 * X)


@pytest.mark.parametrize(
    "model",
    [
        naive_bayes.MultinomialNB(),
        naive_bayes.BernoulliNB(binarize=None),
        naive_bayes.CategoricalNB(),
    ],
)
def test_naive_bayes_of_counts_and_codes(model):
    X, y = numeric_table(200, 0)
    assert_agrees(fitted(model, 1.0 * (X > 0), y, 3), 1.0 * (X > 0.5))


def test_a_row_that_is_impossible_in_every_class_gets_the_prior():
    model = naive_bayes.CategoricalNB(alpha=0).fit([["a", "x"], ["a", "x"], ["b", "y"]], [0, 0, 1])
    assert_agrees(model, [["a", "y"], ["b", "y"], ["c", "x"]])


@pytest.mark.parametrize("model", [tree.C45Classifier(), FOREST, neighbors.KNeighborsClassifier()])
@pytest.mark.parametrize("n_rows", [0, 1, 2, 37])
def test_rows_in_several_blocks(model, n_rows, monkeypatch):
    monkeypatch.setattr("chalklearn._onnx._functions._BLOCK_ENTRIES", 200)
    model, X = fitted(model, *numeric_table(10, 0), 2), numeric_table(37, 1)[0]
    found = outputs(chalklearn.to_onnx(model), X[:n_rows])["probabilities"]
    np.testing.assert_allclose(found, model.predict_proba(X)[:n_rows], 1e-12, strict=True)


def test_searches_and_scikit_learns_pipelines():
    steps = [("skipped", "passthrough"), ("encoder", TableEncoder())]
    search = GridSearchCV(linear_model.LogisticRegression(), {"C": [0.1, 1]}, cv=2)
    inner = sklearn.pipeline.Pipeline(
        [("first", make_pipeline(StandardScaler())), ("last", search)]
    )
    model = GridSearchCV(sklearn.pipeline.Pipeline([*steps, ("model", inner)]), {}, cv=2)
    assert_agrees(fitted(model, *raw_table(200, 0), 3), raw_table(100, 1, True)[0], 1e-9)


def test_a_model_from_a_file_gives_the_same_bytes(tmp_path):
    model = fitted(FOREST, *raw_table(200, 0), 3)
    chalklearn.save(model, tmp_path / "model")
    assert chalklearn.to_onnx(chalklearn.load(tmp_path / "model")) == chalklearn.to_onnx(model)


@with_targets([x for x in OF_RAW_TABLES + OF_NUMBERS if hasattr(x, "decision_function")])
def test_a_wrapper_gets_the_decision_function(model, n_classes):
    X, y = numeric_table(100, 0)
    model, graph = fitted(model, X, y, n_classes), Graph()
    graph.inputs.append(Port("X", float, ("N", 4)))
    scores = convert(graph, model, Numbers(Tensor(graph, "X"), 4)).scores
    add_outputs(graph, Estimates(scores, 1 if n_classes == 2 else n_classes))
    found = outputs(model_proto(graph, "scores"), X)["prediction"]
    np.testing.assert_allclose(found, model.decision_function(X), 1e-11, 1e-11, strict=True)
