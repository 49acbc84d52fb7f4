"""scikit-learn's callbacks see our fits as they see its own."""

from inspect import signature

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model, pipeline, preprocessing
from sklearn.datasets import load_iris
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV

from chalklearn import load, save
from chalklearn.linear_model import LogisticRegression, LogisticRegressionCV
from chalklearn.pipeline import make_pipeline
from chalklearn.preprocessing import StandardScaler

callback = pytest.importorskip("sklearn.callback")
X, y = load_iris(return_X_y=True, as_frame=True)


class Recorder(callback.FitCallback):
    def __init__(self, stop_at=None, error=None):
        self.events, self.stop_at, self.error = [], stop_at, error

    def setup(self, estimator, context):
        self.events.append("setup")

    def teardown(self, estimator, context):
        self.events.append("teardown")

    def on_fit_task_begin(self, estimator, context):
        self.events.append(("begin", context.estimator_name, context.task_name))

    def on_fit_task_end(self, estimator, context):
        self.events.append(("end", context.estimator_name, context.task_name))
        if self.error:
            raise self.error
        return context.task_name.endswith("iter") and context.task_id == self.stop_at


def monitor():
    """Release 1.10 names the scorer after the rows that it is for."""
    name = next(iter(signature(callback.ScoringMonitor).parameters))
    return callback.ScoringMonitor(**{name: "neg_log_loss"})


def log_of(watcher):
    logs = watcher.get_logs()
    return logs.data_as_pandas if hasattr(logs, "data") else logs.train_scores_as_pandas


@pytest.mark.parametrize("method", ["fit", "fit_transform"])
def test_a_pipelines_tasks_are_the_peers(method):
    def events(make, scaler):
        steps = scaler().set_callbacks(inner := Recorder()), "passthrough", scaler()
        getattr(make(*steps).set_callbacks(outer := Recorder()), method)(X, y)
        return outer.events, inner.events

    expected = events(pipeline.make_pipeline, preprocessing.StandardScaler)
    assert events(make_pipeline, StandardScaler) == expected


def test_a_search_sees_the_same_tree_of_tasks():
    def paths(make, scaler, classifier):
        model = make(scaler(), classifier(solver="lbfgs").set_callbacks(watcher := monitor()))
        GridSearchCV(model, {"logisticregression__tol": [1e-3, 1e-4]}, cv=2).fit(X, y)
        log = log_of(watcher).query("task_name == 'lbfgs-iter' and task_id == 0")
        return sorted(log["task_id_path"])

    theirs = pipeline.make_pipeline, preprocessing.StandardScaler, linear_model.LogisticRegression
    assert len(expected := paths(*theirs)) == 5
    assert paths(make_pipeline, StandardScaler, LogisticRegression) == expected


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("solver", ["lbfgs", "gd"])
def test_each_iteration_is_scored_and_the_fit_is_unchanged(solver):
    w = np.arange(150) % 3 + 1.0
    model = LogisticRegression(solver=solver).set_callbacks(watcher := monitor()).fit(X, y, w)
    assert_array_equal(model.coef_, LogisticRegression(solver=solver).fit(X, y, w).coef_)
    scores = log_of(watcher).query(f"task_name == '{solver}-iter'").iloc[:, -1]
    assert len(scores) == model.n_iter_[0]
    assert_allclose(-scores.iloc[-1], log_loss(y, model.predict_proba(X), sample_weight=w))


def test_a_callback_stops_the_fit():
    model = LogisticRegression(alpha=0).set_callbacks(Recorder(stop_at=1)).fit(X, y)
    assert model.n_iter_.tolist() == [2]
    assert_allclose(model.loss_curve_[-1], log_loss(y, model.predict_proba(X)))
    with pytest.raises(ValueError, match="A callback stopped"):
        model.summary()


def test_a_callbacks_error_undoes_the_fit_and_tears_it_down():
    model = make_pipeline(StandardScaler(), LogisticRegression())
    model[-1].set_callbacks(recorder := Recorder(error=KeyError("mine")))
    before = [dict(vars(part)) for part in (model, *model)]
    with pytest.raises(KeyError, match="mine"):
        model.fit(X, y)
    assert [vars(part) for part in (model, *model)] == before
    assert recorder.events[-1] == "teardown"


def test_weights_that_no_callback_asks_for_are_not_routed():
    with sklearn.config_context(enable_metadata_routing=True):
        model = LogisticRegressionCV(Cs=[1, 2], cv=2, scoring=None)
        model.set_callbacks(recorder := Recorder()).fit(X, y)
        StandardScaler().set_callbacks(recorder).fit(X, sample_weight=np.ones(150))
    assert [x[1] for x in recorder.events[1::4]] == ["LogisticRegressionCV", "StandardScaler"]


def test_a_model_file_leaves_callbacks_out(tmp_path):
    model = make_pipeline(StandardScaler().set_callbacks(Recorder()), LogisticRegression())
    save(model.set_callbacks(Recorder()).fit(X, y), tmp_path / "model.chalk")
    assert_array_equal(load(tmp_path / "model.chalk").predict_proba(X), model.predict_proba(X))
