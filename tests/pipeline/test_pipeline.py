import numpy as np
import pandas as pd
import pytest
import sklearn.pipeline as peer
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils import estimator_html_repr, get_tags
from sklearn.utils.validation import check_is_fitted

from chalklearn.neural_network import MLPClassifier
from chalklearn.pipeline import Pipeline, make_pipeline, make_union
from tests.pipeline.steps import Plain, Recorder, Times, X, Y

METHODS = [
    *("fit_transform", "fit_predict", "predict", "predict_proba", "predict_log_proba"),
    *("decision_function", "score", "score_samples", "transform", "inverse_transform"),
]


def classifier(**parameters):
    return Pipeline([("scale", StandardScaler()), ("model", LogisticRegression())], **parameters)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "last", [LogisticRegression(), PCA(), KMeans(2, random_state=0), "passthrough", None], ids=str
)
def test_methods_and_results_are_scikit_learns(last, method):
    ours, theirs = (
        make(StandardScaler(), None, clone(last, safe=False)).fit(X, Y)
        for make in (make_pipeline, peer.make_pipeline)
    )
    assert ours.get_params().keys() == theirs.get_params().keys()
    assert hasattr(ours, method) == hasattr(theirs, method)
    if hasattr(ours, method):
        data = (X, Y) if method in ("score", "fit_transform", "fit_predict") else (X,)
        assert_allclose(getattr(ours, method)(*data), getattr(theirs, method)(*data))


def test_a_missing_method_names_the_step():
    with pytest.raises(AttributeError, match=r"'transform'.*'model' \(LogisticRegression\)"):
        classifier().transform(X)


def test_steps_are_fitted_in_place_and_shared_with_slices():
    steps = [("scale", StandardScaler()), ("plain", Plain()), ("model", LogisticRegression())]
    pipeline = Pipeline(steps, verbose=False, transform_input=["extra"]).fit(X, Y)
    assert pipeline.steps is steps
    assert len(pipeline) == 3
    assert pipeline[0] is pipeline["scale"] is pipeline.named_steps.scale is pipeline[:2][-2]
    assert_allclose(pipeline[:2].transform(X), steps[0][1].transform(X) + 1)
    assert pipeline[1:].transform_input == ["extra"]
    for bad, error in ("nobody", KeyError), (3, IndexError), (slice(None, None, 2), ValueError):
        with pytest.raises(error):
            pipeline[bad]


def test_parameters_nest_and_steps_can_be_replaced():
    pipeline = classifier()
    original = pipeline.steps
    pipeline.set_params(model=SVC(), model__C=5, scale="passthrough", verbose=False)
    assert (pipeline["scale"], pipeline.get_params()["model__C"]) == ("passthrough", 5)
    assert isinstance(original[1][1], LogisticRegression)
    pipeline.set_params(steps=[("new", PCA())], new__n_components=1)
    assert pipeline.fit_transform(X).shape == (40, 1)
    with pytest.raises(ValueError, match="nobody"):
        pipeline.set_params(nobody__C=1)


def test_a_search_can_switch_a_step_off():
    grid = {"scale": [StandardScaler(), "passthrough"], "model__class_weight": [{0: 1e-3}, None]}
    search = GridSearchCV(classifier(), grid, scoring="neg_log_loss")
    search.fit(X, Y, scale__sample_weight=np.ones(40))
    assert search.best_params_["model__class_weight"] is None


@pytest.mark.parametrize(
    ("steps", "error", "message"),
    [
        ([], ValueError, "empty"),
        ([("a", PCA()), ("a", PCA())], ValueError, "not unique"),
        ([("a__b", PCA())], ValueError, "'a__b'"),
        ([("memory", PCA())], ValueError, "'memory'"),
        ([("a", PCA)], TypeError, r"PCA\(\)"),
        ([("a", SVC()), ("b", SVC())], TypeError, "'a' must implement fit and transform"),
        ([("a", "drop"), ("b", SVC())], TypeError, "'a' must"),
        ([("a", PCA()), ("b", 3)], TypeError, "last step"),
        ([PCA(), SVC()], TypeError, "pairs"),
    ],
    ids=range(9),
)
def test_bad_steps_are_refused_at_fit(steps, error, message):
    pipeline = Pipeline(steps)
    assert "Pipeline" in repr(pipeline)
    with pytest.raises(error, match=message):
        pipeline.fit(X, Y)


def test_passthrough_is_invisible_to_tags_and_attributes():
    K, svc = X @ X.T, SVC(kernel="precomputed")
    padded = make_pipeline("passthrough", None, svc)
    assert is_classifier(padded)
    assert_array_equal(cross_val_score(padded, K, Y), cross_val_score(svc, K, Y))
    assert (padded.fit(K, Y).n_features_in_, padded.classes_.tolist()) == (40, [0, 1])

    trailing = make_pipeline(None, StandardScaler(), "passthrough")
    assert get_tags(trailing).transformer_tags
    with pytest.raises(NotFittedError):
        trailing.transform(X)
    check_is_fitted(trailing.fit(pd.DataFrame(X, columns=list("abc"))))
    assert (
        trailing.feature_names_in_.tolist()
        == trailing.get_feature_names_out().tolist()
        == list("abc")
    )


def test_steps_fitted_elsewhere_make_a_fitted_pipeline():
    fitted = classifier().fit(X, Y)
    assert_array_equal(make_pipeline(*fitted).predict(X), fitted.predict(X))


def test_frames_come_out_when_asked_for():
    pipeline = make_pipeline(StandardScaler(), None, PCA(2)).set_output(transform="pandas")
    assert list(clone(pipeline).fit_transform(X)) == ["pca0", "pca1"]
    with pytest.raises(AttributeError, match=r"pipeline\[:-1\]"):
        classifier().fit(X, Y).get_feature_names_out()


def test_an_error_keeps_its_type_and_says_where_it_arose():
    pipeline = make_pipeline(PCA(2), make_pipeline(Times(np.nan), SVC()))
    with pytest.raises(ValueError, match="NaN") as caught:
        pipeline.fit(X, Y)
    assert caught.value.__notes__ == [
        "In fit of the step 'svc' (SVC), given X of shape (40, 2).",
        "In fit of the step 'pipeline' (Pipeline), given X of shape (40, 2).",
    ]


def test_a_failed_fit_leaves_no_step_fitted_to_other_data():
    pipeline = make_pipeline(make_union(StandardScaler()), LogisticRegression()).fit(X, Y)
    expected = pipeline.predict_proba(X)
    with pytest.raises(ValueError, match="class"):
        pipeline.fit(X + 100, np.zeros(40))
    assert_array_equal(pipeline.predict_proba(X), expected)


def test_ctrl_c_keeps_the_steps_only_if_the_last_is_usable():
    def interrupt(*_):
        raise KeyboardInterrupt

    network = make_pipeline(StandardScaler(), MLPClassifier(early_stopping=True, scoring=interrupt))
    other = make_pipeline(StandardScaler(), SVC(kernel=interrupt))
    for pipeline in network, other:
        with pytest.raises(KeyboardInterrupt):
            pipeline.fit(X, Y)
    assert network.predict(X).shape == (40,)
    assert not hasattr(other[0], "mean_")


def test_verbose_gives_every_step_a_line(capsys):
    make_pipeline(Times(), None, Recorder(), "passthrough", verbose=True).fit(X)
    lines = capsys.readouterr().out.splitlines()
    for n, (line, name) in enumerate(
        zip(lines, ["times", "nonetype", "recorder", "passthrough"], strict=True), 1
    ):
        assert line.startswith("[Pipeline] ")
        assert f"(step {n} of 4) Processing {name}, total=" in line


def test_the_notebook_diagram_shows_the_structure():
    page = estimator_html_repr(make_pipeline(make_union(PCA(), "drop"), None, SVC()).fit(X, Y))
    for part in "sk-serial", "sk-parallel", "featureunion: FeatureUnion", "PCA", "SVC":
        assert part in page
