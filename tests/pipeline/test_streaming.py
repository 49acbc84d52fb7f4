import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.naive_bayes import MultinomialNB
from sklearn.preprocessing import MinMaxScaler, Normalizer, StandardScaler

from chalklearn.neural_network import MLPClassifier
from chalklearn.pipeline import make_pipeline, make_union
from tests.pipeline.steps import Recorder, X, Y

TEXTS, MOODS = np.array(["good film", "bad film", "good fun", "so bad"] * 5), np.tile([1, 0], 10)


@pytest.mark.parametrize("has_routing", [False, True])
def test_hashed_text_in_batches_equals_one_fit(has_routing):
    def new():
        return make_pipeline(
            HashingVectorizer(n_features=64, alternate_sign=False), MultinomialNB()
        )

    streamed = new()
    with sklearn.config_context(enable_metadata_routing=has_routing):
        for rows in np.split(np.arange(20), 4):
            streamed.partial_fit(TEXTS[rows], MOODS[rows], classes=[0, 1])
    assert_allclose(streamed.predict_proba(TEXTS), new().fit(TEXTS, MOODS).predict_proba(TEXTS))


def test_a_stream_trains_a_network():
    network = MLPClassifier(learning_rate_init=0.05, random_state=0)
    pipeline = make_pipeline(HashingVectorizer(n_features=64, alternate_sign=False), network)
    for _ in range(10):
        pipeline.partial_fit(TEXTS, MOODS, mlpclassifier__classes=[0, 1])
    assert pipeline.score(TEXTS, MOODS) == 1


@pytest.mark.parametrize("n_jobs", [None, 2])
@pytest.mark.long
def test_each_kind_of_step_in_a_stream(n_jobs):
    frozen = FrozenEstimator(StandardScaler().fit(X + 5))
    stateless = make_pipeline(Normalizer(), "passthrough")
    union = make_union(MinMaxScaler(), frozen, stateless, "passthrough", "drop", n_jobs=n_jobs)
    pipeline = make_pipeline(union, Recorder())
    for batch in np.split(X, 4):
        pipeline.partial_fit(batch)
    blocks = MinMaxScaler().fit(X), StandardScaler().fit(X + 5), Normalizer()
    expected = np.hstack([*(block.transform(X) for block in blocks), X])
    assert_allclose(pipeline[-1].seen_["X"], expected[30:])
    assert_array_equal(union["frozenestimator"].mean_, frozen.mean_)


@pytest.mark.parametrize("make", [make_pipeline, make_union])
def test_a_step_that_cannot_stream_is_named_before_anything_changes(make):
    composite = make(StandardScaler(), PCA())
    assert not hasattr(composite, "partial_fit")
    with pytest.raises(TypeError, match=r"'pca' \(PCA\) has no partial_fit.*FrozenEstimator"):
        composite.partial_fit(X, Y)
    assert not hasattr(composite["standardscaler"], "mean_")


def test_a_batch_that_the_last_step_refuses_moves_no_step():
    pipeline = make_pipeline(StandardScaler(), MLPClassifier()).partial_fit(X, Y, classes=[0, 1])
    expected = pipeline.predict_proba(X)
    with pytest.raises(ValueError, match="labels"):
        pipeline.partial_fit(X + 9, Y + 5)
    assert_array_equal(pipeline.predict_proba(X), expected)
    assert pipeline[0].n_samples_seen_ == 40
