import dask.bag as db
import numpy as np
import pandas as pd
import pytest
from hmmlearn.base import ConvergenceMonitor
from numpy.testing import assert_allclose
from sklearn.base import clone

from chalklearn.distributed import fit, predict, predict_proba
from chalklearn.hmm import CategoricalHMM, GaussianHMM, MultinomialHMM, PoissonHMM
from tests.distributed.helpers import assert_same_model, cut, examples

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X, STATES, _, _ = examples(d=2)
CODES = np.floor(np.abs(X[:, :1]) * 2).astype(int)
WITH_NAN = np.where(np.random.default_rng(1).random(X.shape) < 0.2, np.nan, X)
LENGTHS = [100, 70, 1, 200, 29, 150, 50]
SOME_STATES = np.where(np.arange(600) % 7, -1, STATES)
CASES = [
    (CategoricalHMM(3, random_state=0, n_init=2), CODES),
    (GaussianHMM(3, random_state=0), X),
    (GaussianHMM(3, "full", random_state=0, n_init=2), WITH_NAN),
]


def sequences(steps):
    return np.split(steps, np.cumsum(LENGTHS)[:-1])


@pytest.mark.parametrize("states", [None, SOME_STATES, STATES], ids=["none", "some", "all"])
@pytest.mark.parametrize(("hmm", "X"), CASES, ids=["symbols", "numbers", "missing"])
@pytest.mark.long
def test_equals_the_fit_in_memory(hmm, X, states):
    expected = clone(hmm).fit(X, LENGTHS, states=states)
    assert_same_model(fit(clone(hmm), cut(X), LENGTHS, states=cut(states)), expected, 1e-8)
    bags = [db.from_sequence(sequences(a), 1) if a is not None else None for a in (X, states)]
    assert_same_model(fit(clone(hmm), bags[0], states=bags[1]), expected, 1e-8)


@pytest.mark.parametrize("states", [None, SOME_STATES], ids=["none", "some"])
@pytest.mark.parametrize("cls", [PoissonHMM, MultinomialHMM])
def test_counts_equal_the_fit_in_memory(cls, states):
    counts = np.where(np.isnan(WITH_NAN[:, :1]), np.nan, np.floor(3 * np.abs(X)))
    expected = cls(3, random_state=0).fit(counts, LENGTHS, states=states)
    model = fit(cls(3, random_state=0), cut(counts), LENGTHS, states=cut(states))
    assert_same_model(model, expected, 1e-8)
    paths = predict(model, cut(counts), lengths=LENGTHS).compute()
    assert (paths == expected.predict(counts, LENGTHS)).all()


def test_the_number_of_trials_comes_from_every_row():
    counts = np.random.default_rng(0).multinomial(4, [0.5, 0.5], 9000)
    for expected in 4, None:
        model = fit(MultinomialHMM(), cut(counts, (4000, 0, 5000)), [4000, 5000])
        assert model.n_trials_ == expected
        counts[-1] += 1
    with pytest.raises(ValueError, match="n_trials must be one number"):
        fit(MultinomialHMM(n_trials=counts.sum(axis=1)), cut(counts, (4000, 5000)), [4000, 5000])


def test_a_long_frame_starts_from_the_same_subsample():
    frame = pd.DataFrame(examples(9000, 2)[0], columns=["a", "b"])
    frame.iloc[::5] = np.nan
    ids = cut(pd.Series(np.arange(9000) // 500), (4000, 0, 5000))
    lengths = ids.map_partitions(lambda part: part.value_counts(sort=False))
    model = fit(GaussianHMM(2, random_state=0), cut(frame, (4000, 0, 5000)), lengths=lengths)
    assert_same_model(model, GaussianHMM(2, random_state=0).fit(frame, [500] * 18), 1e-8)


def test_a_bag_of_words_and_tags():
    words = [["the", "dog"], [], ["a"], ["dogs", None, "run"], ["the", "run"]]
    tags = [["D", "N"], [], ["D"], ["N", "V", "V"], None]
    model = fit(
        CategoricalHMM(random_state=0), db.from_sequence(words, 1), states=db.from_sequence(tags, 1)
    )
    expected = CategoricalHMM(random_state=0).fit(words, states=tags)
    assert_same_model(model, expected)
    paths = predict(model, db.from_sequence(words, 2)).compute(scheduler="sync")
    assert [list(path) for path in paths] == expected.predict(words)


def test_given_parameters_are_the_start():
    tables = [0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], np.random.default_rng(0).dirichlet([1] * 12, 2)
    model, expected = (CategoricalHMM.from_probabilities(*tables) for _ in range(2))
    assert_same_model(fit(model, cut(CODES), LENGTHS), expected.fit(CODES, LENGTHS))


@pytest.mark.parametrize(("hmm", "X"), CASES[:2], ids=["symbols", "numbers"])
def test_decoding_respects_the_lengths(hmm, X):
    model = clone(hmm).fit(X, LENGTHS)
    assert (predict(model, cut(X), lengths=LENGTHS).compute() == model.predict(X, LENGTHS)).all()
    assert_allclose(predict_proba(model, cut(X), lengths=LENGTHS), model.predict_proba(X, LENGTHS))


@pytest.mark.parametrize(
    ("data", "lengths", "message"),
    [
        (cut(X), None, "Nothing says where X's sequences end"),
        (cut(X), [100, 500], "Partition 1 ends in the middle of sequence 1"),
        (cut(X), [170], "must sum to X's 600 rows"),
        (cut(X * np.nan), LENGTHS, "Every observation in X is missing"),
        (cut(X * [1, np.nan]), LENGTHS, "Column 1 of X is always missing"),
        (db.from_sequence([X]), [600], "leave lengths out"),
        (db.from_sequence([1.0, 2.0]), None, "must be a sequence"),
    ],
)
def test_bad_sequences(data, lengths, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fit(GaussianHMM(2), data, lengths)


def test_an_assigned_monitor_is_obeyed():
    model = GaussianHMM(3, random_state=0)
    model.monitor_ = ConvergenceMonitor(-np.inf, 2, False)
    assert fit(model, cut(X), LENGTHS).monitor_.iter == 2
