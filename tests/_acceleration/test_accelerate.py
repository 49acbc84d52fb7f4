"""`accelerate` gives the user's code our classes, and leaves everybody else the peers'."""

import copy
import importlib
import inspect
import pickle
import runpy
import sys
from unittest import mock

import cloudpickle
import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn.ensemble
import sklearn.linear_model
import sklearn.naive_bayes
import sklearn.neighbors
import sklearn.pipeline
import sklearn.tree
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier

import chalklearn
from chalklearn._core.peers import STANDS_IN_FOR, public_names
from tests.helpers import needs_peer, run_python

X, y = load_iris(return_X_y=True)
GAPPY = np.where(np.arange(X.size).reshape(X.shape) % 17, X, np.nan)


def library_of(value):
    return (value if inspect.isclass(value) else type(value)).__module__.partition(".")[0]


@pytest.fixture
def accelerated():
    with chalklearn.accelerate():
        yield


@pytest.mark.parametrize(("ours", "theirs"), STANDS_IN_FOR.items())
def test_each_name_is_ours_if_we_have_it_and_is_the_peers_again_afterwards(ours, theirs):
    names = public_names(theirs)
    ours, theirs = importlib.import_module(ours), importlib.import_module(theirs)
    before = {name: getattr(theirs, name) for name in names & set(vars(theirs)) - {"text"}}
    with chalklearn.accelerate():
        during = {name: inspect.unwrap(getattr(theirs, name)) for name in before}
    assert all(during[name] is inspect.unwrap(getattr(ours, name)) for name in before)
    assert all(getattr(theirs, name) is before[name] for name in before)


def test_every_form_of_import_is_swapped(accelerated):
    names = {}
    exec("from sklearn.svm import *\nfrom sklearn import tree\nimport sklearn.mixture as m", names)
    exec("found = SVC, tree.DecisionTreeClassifier, m.GaussianMixture, NuSVC", names)
    assert list(map(library_of, names["found"])) == 3 * ["chalklearn"] + ["sklearn"]


def test_undoing_leaves_no_trace():
    from chalklearn.neighbors import KNeighborsClassifier

    before = list(sys.meta_path), dict(vars(KNeighborsClassifier)), type(sklearn.neighbors)
    chalklearn.accelerate()
    chalklearn.accelerate()
    assert sklearn.neighbors.KNeighborsClassifier is KNeighborsClassifier
    with chalklearn.accelerate(False):
        assert library_of(sklearn.neighbors.KNeighborsClassifier) == "sklearn"
    assert sklearn.neighbors.KNeighborsClassifier is KNeighborsClassifier
    chalklearn.accelerate(False)
    assert (sys.meta_path, vars(KNeighborsClassifier), type(sklearn.neighbors)) == before
    with pytest.raises(ValueError, match="metric"):
        KNeighborsClassifier(metric="nan_euclidean").fit(GAPPY, y)


def test_ipython_finds_the_extension():
    chalklearn.load_ipython_extension(None)
    during = sklearn.linear_model.Ridge
    chalklearn.unload_ipython_extension(None)
    assert [library_of(during), library_of(sklearn.linear_model.Ridge)] == ["chalklearn", "sklearn"]


def test_kept_names_stay_the_peers():
    with chalklearn.accelerate(keep="Ridge"):
        assert library_of(sklearn.linear_model.Ridge) == "sklearn"
        assert library_of(sklearn.linear_model.RidgeCV) == "chalklearn"
    with pytest.raises(ValueError, match="Did you mean 'Ridge'"):
        chalklearn.accelerate(keep=["Rigde"])
    with pytest.raises(TypeError, match="keep="):
        chalklearn.accelerate(["Ridge"])


@pytest.mark.parametrize(
    ("folder", "library"), [("src", "chalklearn"), ("site-packages", "sklearn")]
)
def test_installed_libraries_get_the_peers_classes(accelerated, tmp_path, folder, library):
    (tmp_path / folder).mkdir()
    (path := tmp_path / folder / "module.py").write_text("from sklearn.pipeline import Pipeline")
    assert library_of(runpy.run_path(str(path))["Pipeline"]) == library


def test_a_mock_is_left_in_place(accelerated):
    with mock.patch("sklearn.linear_model.Ridge") as replacement:
        assert sklearn.linear_model.Ridge is replacement
    assert library_of(sklearn.linear_model.Ridge) == "chalklearn"


def test_the_peers_meta_estimators_keep_working(accelerated):
    logistic, tree = (
        sklearn.linear_model.LogisticRegression(),
        sklearn.tree.DecisionTreeClassifier(),
    )
    parts = [("logistic", logistic), ("tree", tree)]
    for model in (
        sklearn.ensemble.BaggingClassifier(random_state=0),
        sklearn.ensemble.BaggingClassifier(tree, random_state=0),
        sklearn.ensemble.StackingClassifier(parts),
        sklearn.ensemble.VotingClassifier(parts, voting="soft"),
        sklearn.pipeline.make_pipeline(sklearn.ensemble.RandomTreesEmbedding(random_state=0), tree),
        sklearn.pipeline.make_pipeline(SelectFromModel(tree), logistic),
        OneVsRestClassifier(logistic),
        OneVsOneClassifier(logistic),
        RFE(logistic),
    ):
        assert model.fit(X, y).score(X, y) > 0.9
    ransac = sklearn.linear_model.RANSACRegressor(sklearn.linear_model.LinearRegression())
    assert ransac.fit(X, X.sum(axis=1)).score(X, X.sum(axis=1)) == pytest.approx(1)


@pytest.mark.parametrize("protocol", [1, pickle.HIGHEST_PROTOCOL])
def test_the_peers_pickles_are_written_and_read_as_the_peers(protocol, tmp_path):
    theirs = sklearn.pipeline.make_pipeline(sklearn.naive_bayes.GaussianNB()).fit(X, y)
    stored = pickle.dumps(theirs, protocol)
    with chalklearn.accelerate():
        assert pickle.dumps(theirs, protocol) == stored
        joblib.dump(theirs, tmp_path / "model")
        for model in pickle.loads(stored), joblib.load(tmp_path / "model"), copy.deepcopy(theirs):
            assert [library_of(model), library_of(model[0])] == ["sklearn", "sklearn"]
            assert_array_equal(model.predict_proba(X), theirs.predict_proba(X))
        assert library_of(sklearn.pipeline.Pipeline) == "chalklearn"


def test_our_models_and_the_modules_can_be_pickled():
    with chalklearn.accelerate():
        ours = sklearn.pipeline.make_pipeline(sklearn.naive_bayes.GaussianNB()).fit(X, y)
        stored = pickle.dumps(ours)
        assert pickle.loads(cloudpickle.dumps(sklearn.pipeline)) is sklearn.pipeline
        assert library_of(pickle.loads(pickle.dumps(sklearn.pipeline.make_union))()) == "chalklearn"
    assert library_of(pickle.loads(stored)[0]) == "chalklearn"
    assert_array_equal(pickle.loads(stored).predict(X), ours.predict(X))


def test_a_refused_parameter_goes_to_the_peer():
    expected = sklearn.neighbors.KNeighborsClassifier(3, metric="nan_euclidean").fit(GAPPY, y)
    with chalklearn.accelerate():
        model = sklearn.neighbors.KNeighborsClassifier(3, metric="nan_euclidean")
        assert model.fit(GAPPY, y) is model
        assert library_of(sklearn.neighbors.KNeighborsClassifier().fit(X, y)) == "chalklearn"
    assert type(model) is type(expected)
    assert_array_equal(model.predict_proba(GAPPY), expected.predict_proba(GAPPY))


def test_a_search_may_set_a_refused_parameter_of_a_step():
    def search():
        pipeline = sklearn.pipeline.Pipeline([("knn", sklearn.neighbors.KNeighborsRegressor())])
        grid = {"knn__metric": ["nan_euclidean", "manhattan"]}
        rows = np.random.default_rng(0).normal(size=(60, 3))
        return GridSearchCV(pipeline, grid, error_score="raise").fit(rows, rows[:, 0])

    with chalklearn.accelerate():
        ours = search()
    assert library_of(ours.best_estimator_) == "chalklearn"
    assert_allclose(ours.cv_results_["mean_test_score"], search().cv_results_["mean_test_score"])


def test_a_search_may_set_a_refused_parameter_of_its_own_estimator(accelerated):
    model, grid = sklearn.neighbors.KNeighborsClassifier(), {"metric": ["nan_euclidean"]}
    assert GridSearchCV(model, grid, error_score="raise").fit(GAPPY, y).best_score_ > 0.9
    model.remark = "mine"
    assert model.set_params(metric="nan_euclidean").fit(GAPPY, y).remark == "mine"


@needs_peer("scikit-learn", (1, 9))
def test_code_that_imports_callbacks_keeps_the_classes_that_call_them(accelerated):
    names = {}
    first = "from sklearn.linear_model import LogisticRegression, Ridge"
    exec(f"{first}\nfrom sklearn.callback import ScoringMonitor", names)
    exec("from sklearn.pipeline import make_pipeline", names)
    model = names["make_pipeline"](names["LogisticRegression"](solver="lbfgs").set_callbacks())
    assert [library_of(model), library_of(names["Ridge"])] == ["sklearn", "chalklearn"]


@pytest.mark.parametrize("name", ["tree.DecisionTreeRegressor", "ensemble.RandomForestRegressor"])
def test_a_refused_combination_goes_to_the_peer(name):
    def fitted():
        module, cls = name.split(".")
        settings = {"criterion": "absolute_error", "monotonic_cst": [0, 0, 1, 0], "max_depth": 2}
        return getattr(getattr(sklearn, module), cls)(**settings, random_state=0).fit(X, y)

    with chalklearn.accelerate():
        assert library_of(sklearn.tree.DecisionTreeRegressor) == "chalklearn"
        model = fitted()
    assert library_of(model) == "sklearn"
    assert_array_equal(model.predict(X), fitted().predict(X))


def test_refused_settings_of_the_other_peers_go_to_them(accelerated):
    from mlxtend.frequent_patterns import apriori, association_rules
    from sklearn_crfsuite import CRF

    tagger = CRF(algorithm="ap").fit([[{"w": "a"}, {"w": "b"}]], [["A", "B"]])
    assert library_of(tagger) == "sklearn_crfsuite"
    baskets = pd.DataFrame({"tea": [True, True, False, False], "milk": [True, True, True, False]})
    itemsets = apriori(baskets, 0.5, use_colnames=True)
    rules = association_rules(itemsets, 3, baskets, null_values=True, min_threshold=0.9)
    assert rules["antecedents"].tolist() == [frozenset(["tea"])]


def test_a_parameter_that_we_do_not_know_goes_to_the_peer(accelerated, monkeypatch):
    class Newer(vars(sklearn.naive_bayes)["GaussianNB"]):
        __module__ = "sklearn.naive_bayes"

        def __init__(self, *, novelty=None):
            self.novelty = novelty

    monkeypatch.setitem(vars(sklearn.naive_bayes), "GaussianNB", Newer)
    assert type(sklearn.naive_bayes.GaussianNB(novelty=1)) is Newer
    assert library_of(sklearn.naive_bayes.GaussianNB()) == "chalklearn"
    with pytest.raises(TypeError, match="typo"):
        sklearn.naive_bayes.GaussianNB(typo=1)


def test_what_both_refuse_is_an_error_that_changes_nothing(accelerated):
    model = sklearn.neighbors.KNeighborsClassifier().fit(X, y).set_params(n_neighbors=-1)
    with pytest.raises(ValueError, match="n_neighbors"):
        sklearn.pipeline.make_pipeline(model).fit(X[::2], y[::2])
    assert library_of(model) == "chalklearn"
    assert model.n_samples_fit_ == len(X)


def test_a_fit_that_the_peer_could_not_carry_on_stays_refused(accelerated):
    settings = {"criterion": "absolute_error", "monotonic_cst": [0, 0, 1, 0]}
    forest = sklearn.ensemble.RandomForestRegressor(2, warm_start=True).fit(X, y)
    with pytest.raises(ValueError, match="not offered"):
        forest.set_params(n_estimators=4, **settings).fit(X, y)


def test_a_parameter_that_only_we_have_is_not_dropped(accelerated):
    from sklearn_crfsuite import CRF

    with pytest.raises(ValueError, match="not offered"):
        CRF(algorithm="ap", n_jobs=1).fit([[{"w": "a"}]], [["A"]])


@pytest.mark.subprocess
def test_workers_follow_the_switch_and_nothing_is_imported_early():
    script = """
        import sys
        import chalklearn

        with chalklearn.accelerate():
            print(sorted({"numpy", "sklearn", "joblib"} & set(sys.modules)))
        from joblib import Parallel, delayed

        def library():
            from sklearn.svm import SVC
            return SVC.__module__.partition(".")[0]

        for enabled in False, True, False:
            chalklearn.accelerate(enabled)
            print(*set(Parallel(2)(delayed(library)() for _ in range(4))))
    """
    assert run_python(script).split() == ["[]", "sklearn", "chalklearn", "sklearn"]
