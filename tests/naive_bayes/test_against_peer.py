import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn import naive_bayes as peer

from chalklearn import naive_bayes

SHARED = ["MultinomialNB", "BernoulliNB", "CategoricalNB", "GaussianNB"]


def counts(n_rows=80):
    rng = np.random.default_rng(0)
    y = np.arange(n_rows) % 3
    return rng.poisson(1 + y[:, None] * rng.random(5)), y, rng.integers(1, 4, n_rows)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        *[(name, {}) for name in SHARED[:3]],
        ("MultinomialNB", {"alpha": np.arange(1, 6) / 10, "fit_prior": False}),
        ("BernoulliNB", {"binarize": 1.5, "class_prior": [0.2, 0.3, 0.5]}),
        ("CategoricalNB", {"alpha": 0.3, "min_categories": 12}),
        ("GaussianNB", {"var_smoothing": 0}),
        ("GaussianNB", {"var_smoothing": 0, "priors": [0.2, 0.3, 0.5]}),
    ],
    ids=str,
)
def test_it_has_the_peers_attributes_and_predictions(name, settings):
    X, y, w = counts()
    ours, theirs = (
        getattr(family, name)(**settings).fit(X, y, w) for family in (naive_bayes, peer)
    )
    for attribute in [key for key in vars(theirs) if key.endswith("_")]:
        values = [getattr(model, attribute) for model in (ours, theirs)]
        assert_allclose(*(np.hstack(x) if isinstance(x, list) else x for x in values), atol=1e-12)
    for method in "predict_joint_log_proba", "predict_log_proba", "predict_proba", "predict":
        assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-12)


@pytest.mark.parametrize("name", [*SHARED, "MixedNB"])
@given(st.sets(st.integers(1, 79), max_size=4))
def test_weighted_batches_equal_one_fit_on_repeated_rows(name, cuts):
    X, y, w = counts()
    settings = {"categorical_features": [0, 3]} if name == "MixedNB" else {}
    streamed, whole = (getattr(naive_bayes, name)(**settings) for _ in range(2))
    for rows in np.split(np.arange(len(y)), sorted(cuts)):
        streamed.partial_fit(X[rows], y[rows], [0, 1, 2], w[rows])
    whole.fit(X.repeat(w, axis=0), y.repeat(w))
    assert_allclose(streamed.predict_log_proba(X), whole.predict_log_proba(X), atol=1e-10)
