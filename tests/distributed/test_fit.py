"""What `fit` does with any estimator: its input, pipelines, partial_fit, and refusals."""

import dask.array as da
import dask.bag as db
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import pipeline as peer
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import SGDRegressor
from sklearn.preprocessing import MinMaxScaler

from chalklearn.distributed import fit
from chalklearn.linear_model import LogisticRegression, Perceptron, Ridge
from chalklearn.mixture import GaussianMixture
from chalklearn.naive_bayes import GaussianNB, MixedNB, MultinomialNB
from chalklearn.neural_network import BernoulliRBM, MLPClassifier, MLPRegressor
from chalklearn.pipeline import make_pipeline
from chalklearn.preprocessing import StandardScaler, TextVectorizer
from chalklearn.svm import SVC
from tests.distributed.helpers import SIZES, assert_same_model, cut, examples

X, LABELS, TARGET, WEIGHTS = examples()
BLOCKS = [rows for rows in np.split(np.arange(600), np.cumsum(SIZES)) if len(rows)]
EXACT = [
    StandardScaler(),
    Ridge(),
    GaussianNB(),
    LogisticRegression(),
    GaussianMixture(),
    MLPRegressor(solver="lbfgs"),
]


def test_unknown_chunk_sizes_and_chunked_columns():
    data = da.from_array(np.c_[X, LABELS], (100, 2))
    data, keep = data[data[:, 0] > 0], X[:, 0] > 0
    assert np.isnan(data.shape[0])
    model = fit(LogisticRegression(), data[:, :-1], data[:, -1])
    assert_same_model(model, LogisticRegression().fit(X[keep], LABELS[keep] * 1.0))


def test_y_may_be_in_memory_or_of_another_kind():
    expected = Ridge().fit(X, TARGET)
    assert_same_model(fit(Ridge(), cut(X), TARGET.tolist()), expected)
    assert_same_model(fit(Ridge(), cut(X), cut(pd.Series(TARGET))), expected)


@pytest.mark.parametrize("estimator", [*EXACT[1:4], EXACT[5], Perceptron()])
@pytest.mark.parametrize("convert", [np.asarray, pd.DataFrame])
def test_partitions_that_do_not_line_up(estimator, convert):
    labels = pd.Series(LABELS) if convert is pd.DataFrame else LABELS
    with pytest.raises(ValueError, match="do not line up: X has 2, and y has 3"):
        fit(estimator, cut(convert(X), (300, 300)), cut(labels, (200, 200, 200)))
    with pytest.raises(ValueError, match=r"line up: one has 300 rows in X, and (299|301) in y"):
        fit(estimator, cut(convert(X), (300, 300)), cut(labels, (299, 301)))


@pytest.mark.parametrize("estimator", [*EXACT, MLPRegressor()])
@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (cut(np.where(np.arange(600)[:, None] == 300, np.inf, X)), {}, "(?s)infinity.*partition 4"),
        (cut(X), {"sample_weight": cut(0 * WEIGHTS)}, "weight"),
        (cut(X), {"sample_weight": cut(-WEIGHTS)}, "negative"),
    ],
    ids=["infinity", "no weight", "negative weight"],
)
def test_bad_data_leaves_the_estimator_as_it_was(estimator, data, options, message):
    model = clone(estimator)
    with pytest.raises(ValueError, match=message):
        fit(model, data, cut(LABELS), **options)
    assert vars(model) == vars(estimator)


@pytest.mark.parametrize("estimator", [*EXACT, Perceptron()])
def test_no_rows(estimator):
    with pytest.raises(ValueError, match="X has no rows"):
        fit(clone(estimator), cut(X[:0], (0, 0)), cut(LABELS[:0], (0, 0)))


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((SVC(), cut(X), cut(LABELS)), {}, "SVC cannot be fitted .* What can: .*Ridge"),
        ((make_pipeline(StandardScaler(), SVC()), cut(X)), {}, r"SVC \(the step 'svc'\) cannot"),
        ((type("Mine", (GaussianMixture,), {"fit": print})(), cut(X)), {}, "Mine cannot"),
        ((Ridge(), X, TARGET), {}, "X must be a Dask array"),
        ((Ridge(), cut(pd.DataFrame(X)), TARGET), {}, "y is in memory"),
        ((Ridge(), cut(X), TARGET[1:]), {}, r"y has shape \(599,\)"),
        ((Ridge(), cut(X)), {}, "requires y"),
        ((Ridge(), cut(X), TARGET), {"n_passes": 2}, "n_passes is for partial_fit"),
        ((Ridge(), cut(X), TARGET), {"weights": 1}, "takes no argument 'weights'"),
        ((Ridge(alpha=-1), cut(X), TARGET), {}, "alpha"),
        ((LogisticRegression(), cut(X), 0 * LABELS), {}, "Only one class"),
        ((GaussianNB(), cut(X), TARGET), {}, "continuous"),
        ((make_pipeline(Ridge()), cut(X), TARGET), {"sample_weight": WEIGHTS}, "ridge__sample_w"),
    ],
)
def test_refusals(arguments, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fit(*arguments, **options)


def test_partitions_that_disagree_on_a_column():
    mixed = np.array([[None], [None], ["a"], ["b"]], object)
    with pytest.raises(ValueError, match="categorical_features would settle"):
        fit(MixedNB(), cut(mixed, (2, 2)), [0, 1, 0, 1])


@pytest.mark.parametrize(
    ("estimator", "y"),
    [
        (MLPClassifier(4, random_state=0), LABELS),
        (Perceptron(random_state=0), LABELS),
        (LogisticRegression(solver="sgd", random_state=0, learning_rate=0.01), LABELS),
        (BernoulliRBM(3, random_state=0), None),
        (SGDRegressor(random_state=0), TARGET),
        (make_pipeline(StandardScaler(), Perceptron(random_state=0)), LABELS),
    ],
)
def test_partial_fit_is_fed_block_by_block(estimator, y):
    expected, data = clone(estimator), 1.0 * (X > 0)
    options = {"classes": [0, 1, 2]} if y is LABELS else {}
    for rows in BLOCKS * 2:
        expected.partial_fit(data[rows], None if y is None else y[rows], **options)
    model = fit(clone(estimator), cut(data), cut(y), n_passes=2)
    last = (each[-1] if hasattr(each, "steps") else each for each in (model, expected))
    assert_same_model(*last, rtol=0)


def test_a_warning_from_partial_fit_reaches_the_caller():
    model = LogisticRegression(solver="sgd", learning_rate=100.0, random_state=0)
    with pytest.warns(ConvergenceWarning, match="diverge"):
        fit(model, cut(X), cut(np.arange(600) % 2))


@pytest.mark.parametrize("make", [make_pipeline, peer.make_pipeline])
@pytest.mark.parametrize(
    "steps",
    [
        (StandardScaler(), Ridge(100.0)),
        (MinMaxScaler(), "passthrough", LogisticRegression()),
        (FrozenEstimator(StandardScaler().fit(X[:9])), make_pipeline(StandardScaler(), Ridge())),
    ],
)
def test_a_pipeline_is_fitted_step_by_step(make, steps):
    pipeline = make(*steps)
    name = pipeline.steps[-1][0] + "__ridge" * hasattr(pipeline[-1], "steps") + "__sample_weight"
    model = fit(clone(pipeline), cut(X), cut(LABELS), **{name: cut(WEIGHTS)})
    assert_allclose(model.predict(X), clone(pipeline).fit(X, LABELS, **{name: WEIGHTS}).predict(X))


def test_a_pipeline_that_fails_is_left_as_it_was():
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    with pytest.raises(ValueError, match="Only one class"):
        fit(pipeline, cut(X), 0 * LABELS)
    assert not hasattr(pipeline[0], "mean_")


@pytest.mark.parametrize("is_frozen", [False, True])
def test_a_bag_of_texts(is_frozen):
    texts, y = ["good fine", "fine day", "bad day", "bad awful", "good"], [1, 1, 0, 0, 1]
    words = HashingVectorizer(n_features=64, alternate_sign=False)
    words = FrozenEstimator(TextVectorizer().fit(texts)) if is_frozen else words
    pipeline = make_pipeline(words, MultinomialNB())
    model = fit(clone(pipeline), db.from_sequence(texts, 2), db.from_sequence(y, 2))
    assert_allclose(model.predict_proba(texts), pipeline.fit(texts, y).predict_proba(texts))
