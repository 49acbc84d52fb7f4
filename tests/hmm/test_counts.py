"""PoissonHMM and MultinomialHMM: against enumeration, exact arithmetic and hmmlearn."""

import inspect
from decimal import Decimal, localcontext

import numpy as np
import pandas as pd
import pytest
from hmmlearn import hmm as peer
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.metrics import adjusted_rand_score

from chalklearn import explain, hmm, load, save
from chalklearn.hmm import MultinomialHMM, PoissonHMM
from tests.helpers import short_fits
from tests.hmm.models import BOX, assigned, every_path

pytestmark = short_fits
both = pytest.mark.parametrize("cls", [PoissonHMM, MultinomialHMM])
SHARES = np.array([[0.6, 0.3, 0.1], [0.2, 0.2, 0.6], [0.1, 0.8, 0.1]])
X = np.random.default_rng(0).poisson(8 * SHARES[np.arange(120) // 10 % 3])


def name_of_B(cls):
    return "lambdas_" if cls.__name__ == "PoissonHMM" else "emissionprob_"


def written(cls, B=None, **settings):
    if B is None:
        B = 5 * SHARES if name_of_B(cls) == "lambdas_" else SHARES
    model = assigned(cls(3, init_params="", **settings), startprob_=BOX[0], transmat_=BOX[1])
    return assigned(model, **{name_of_B(cls): B})


def one_state(cls, B):
    return assigned(cls(), startprob_=[1.0], transmat_=[[1.0]], **{name_of_B(cls): [B]})


def likelihoods(model, X):
    if isinstance(model, PoissonHMM):
        return np.nanprod(stats.poisson.pmf(X[:, None], model.lambdas_), axis=2)
    B = model.emissionprob_
    return np.array(
        [[1] * 3 if np.isnan(x).all() else stats.multinomial.pmf(x, x.sum(), B) for x in X]
    )


@both
@given(seed=st.integers(0, 10**6), size=st.sampled_from([0.5, 5, 3000]))
def test_inference_and_learning_equal_a_sum_over_every_path(cls, seed, size):
    rng = np.random.default_rng(seed)
    shares = rng.dirichlet(np.full(3, size + 1), 3)
    X = rng.poisson(size * shares[rng.integers(3, size=5)]).astype(float)
    X[rng.integers(1, 5), 0 if cls is PoissonHMM else slice(None)] = np.nan
    model = written(cls, size * shares if cls is PoissonHMM else shares, n_iter=1)
    paths, p = every_path(model, likelihoods(model, X))
    gamma = np.einsum("p,ptj->tj", p / p.sum(), np.eye(3)[paths])
    assert_allclose(model.score(X), np.log(p.sum()), atol=1e-9)
    assert_allclose(model.predict_proba(X), gamma, atol=1e-9)
    assert_allclose(model.decode(X)[0], np.log(p.max()), atol=1e-9)
    counts = gamma.T @ np.nan_to_num(X)
    totals = gamma.T @ ~np.isnan(X) if cls is PoissonHMM else counts.sum(axis=1, keepdims=True)
    if totals.min() > 1e-9:
        assert_allclose(getattr(model.fit(X), name_of_B(cls)), counts / totals, 1e-7)


def exact_log_factorial(n):
    """Stirling's series, in 60 digits."""
    n, pi = Decimal(n), Decimal("3.14159265358979323846264338327950288")
    if n < 100:
        return sum((Decimal(i).ln() for i in range(1, int(n) + 1)), Decimal(0))
    return (
        n * n.ln() - n + (2 * pi * n).ln() / 2 + 1 / (12 * n) - 1 / (360 * n**3) + 1 / (1260 * n**5)
    )


@pytest.mark.parametrize("size", [1000, 1024, 10**6, 10**9, 10**12, 10**15])
@pytest.mark.parametrize("ratio", [1, 1 + 1e-7, 1.01, 1.22, 1.23, 0.3])
def test_large_counts_keep_their_digits(size, ratio):
    x, rates = [size, 3, 3 * size], [size * ratio, 2.5, 3.0 * size]
    p = [0.25 - 2**-40, 2**-40, 0.75]  # which add up to exactly 1
    y = [round(size * ratio), 3, 3 * size]
    with localcontext(prec=60):
        pairs = zip(x, map(Decimal, rates), strict=True)
        events = sum(n * r.ln() - r - exact_log_factorial(n) for n, r in pairs)
        pairs = zip(y, map(Decimal, p), strict=True)
        trials = sum(n * r.ln() - exact_log_factorial(n) for n, r in pairs)
        trials += exact_log_factorial(sum(y))
    assert_allclose(one_state(PoissonHMM, rates).score([x]), float(events), 1e-12)
    assert_allclose(one_state(MultinomialHMM, p).score([y]), float(trials), 1e-8)


@both
@pytest.mark.parametrize("size", [1, 10**3, 10**9, 10**14])
def test_regimes_are_found_for_every_seed_and_size(cls, size):
    states = np.arange(600) // 50 % 2
    rates = size + 2 * np.sqrt(size) * np.array([[0, 1], [1, 0]])
    for seed in range(5):
        X = np.random.default_rng(seed).poisson(rates[states])
        assert adjusted_rand_score(cls(2, random_state=seed).fit(X).predict(X), states) > 0.85


def test_rare_events_are_found_in_the_default_ten_iterations():
    states = np.arange(4000) // 500 % 2
    for seed in range(5):
        X = np.random.default_rng(seed).poisson(0.02 + 0.3 * states)
        assert adjusted_rand_score(PoissonHMM(2, random_state=seed).fit(X).predict(X), states) > 0.8


@pytest.mark.parametrize("name", ["PoissonHMM", "MultinomialHMM"])
def test_the_parameters_are_the_peers(name):
    ours, theirs = (
        list(inspect.signature(getattr(x, name)).parameters.values()) for x in (hmm, peer)
    )
    assert [(x.name, x.default) for x in ours[: len(theirs)]] == [
        (x.name, x.default) for x in theirs
    ]


@pytest.mark.filterwarnings("ignore:The log-likelihood came to rest")
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("PoissonHMM", {}),
        ("PoissonHMM", {"lambdas_prior": 3.0, "lambdas_weight": 5.0, "transmat_prior": 2.0}),
        ("PoissonHMM", {"lambdas_prior": np.arange(3.0), "lambdas_weight": np.eye(3)}),
        ("PoissonHMM", {"params": "st"}),
        ("MultinomialHMM", {}),
        ("MultinomialHMM", {"n_trials": X.sum(axis=1), "params": "te"}),
    ],
)
def test_from_the_same_start_the_fit_is_the_peers(name, settings):
    results = []
    for cls in getattr(hmm, name), getattr(peer, name):
        model = written(cls, n_iter=4, tol=-np.inf, **settings).fit(X, [70, 50])
        fitted = model.startprob_, model.transmat_, getattr(model, name_of_B(cls)), model.n_features
        answers = *model.score_samples(X), *model.decode(X), model.aic(X), model.bic(X)
        results.append([*fitted, *answers, list(model.monitor_.history)])
    for ours, theirs in zip(*results, strict=True):
        assert_allclose(ours, theirs, 1e-9, 1e-12)


@both
@pytest.mark.parametrize("count", [1, 5000])
def test_an_impossible_count_yields_no_path(cls, count):
    model = written(cls, [[0.5, 0.5, 0]] * 3)
    assert np.isfinite(model.score([[count, 2, 0]]))
    assert model.score([[1, 2, 0], [1, 1, count]]) == -np.inf
    with pytest.raises(ValueError, match="position 1 of sequence 0"):
        model.predict([[1, 2, 0], [1, 1, count]])


@both
def test_a_state_that_is_never_visited_keeps_its_parameters(cls):
    model = assigned(written(cls), startprob_=[0.5, 0.5, 0], transmat_=[[0.5, 0.5, 0]] * 3)
    before = getattr(model, name_of_B(cls))[2]
    assert_array_equal(getattr(model.fit(X), name_of_B(cls))[2], before)


@both
@pytest.mark.parametrize(
    "X", [[[0, 0]] * 40, [[3, 1]], [[2, 2]] * 70, [[0, 1], [10**15, 0]]], ids=len
)
@pytest.mark.parametrize("n_init", [1, 3])
def test_degenerate_counts_give_a_valid_model(cls, X, n_init):
    assert np.isfinite(cls(3, n_init=n_init, random_state=0).fit(X).score(X))


@both
def test_labels_name_the_states_and_are_counted(cls):
    labels = np.array(list("abc"))[np.arange(120) // 10 % 3]
    means = pd.DataFrame(X).groupby(labels).mean().to_numpy()
    expected = means if cls is PoissonHMM else means / means.sum(axis=1, keepdims=True)
    assert_allclose(getattr(cls(smoothing=0).fit(X, states=labels), name_of_B(cls)), expected)
    few = [label if t in (0, 1, 10, 11) else None for t, label in enumerate(labels.tolist())]
    found = cls(3, random_state=0).fit(X, states=few).predict(X)
    assert np.mean(found == np.where(labels == "c", 2, labels.astype(object))) > 0.9
    assert np.isfinite(cls().fit([[1, 0], [2, 0]], states=[0, 1]).score([[1, 1]]))


@both
def test_samples_and_forecasts_have_the_models_moments(cls):
    model = written(cls, **({} if cls is PoissonHMM else {"n_trials": 5}))
    drawn, states = model.sample(30_000, random_state=0)
    assert drawn.dtype.kind == "i"
    assert_allclose([drawn[states == j].mean(axis=0) for j in range(3)], 5 * SHARES, atol=0.06)
    future = model.forecast(X, 50)
    if cls is PoissonHMM:
        assert_allclose(future.means[-1], drawn.mean(axis=0), 0.03)
        assert_allclose(future.variances[-1], drawn.var(axis=0), 0.05)
    else:
        assert_allclose(5 * future.symbols[-1], drawn.mean(axis=0), 0.03)


def test_the_number_of_trials():
    fives = np.random.default_rng(0).multinomial(5, [0.3, 0.7], 20)
    model = MultinomialHMM(2, random_state=0).fit(fives)
    assert (model.n_trials, model.n_trials_) == (None, 5)
    assert set(model.sample(9)[0].sum(axis=1)) == {5}
    assert np.isfinite(model.score([[100, 3]]))
    with pytest.raises(ValueError, match="Set n_trials"):
        model.fit(X).sample()
    assert model.set_params(n_trials=7).sample()[0].sum() == 7
    with pytest.raises(ValueError, match="Row 0 of X adds up to 5, and n_trials is 7"):
        model.fit(fives)
    with pytest.raises(ValueError, match="n_trials has shape"):
        model.set_params(n_trials=[5, 5]).fit(fives)
    for wrong in [2.5, 2.5], [-1], [], ["a"]:
        with pytest.raises(ValueError, match="n_trials"):
            model.set_params(n_trials=wrong).sample()


@both
@pytest.mark.parametrize("value", [-1, 0.5, 2.0**53])
def test_what_is_no_count_is_named(cls, value):
    for method in cls(2).fit, written(cls).score:
        with pytest.raises(ValueError, match=r"row 1\b"):
            method([[1, 2, 3], [0, 0, value]])


@pytest.mark.filterwarnings("ignore")
def test_the_listed_differences_hold_of_the_peer():
    assert written(peer.PoissonHMM).score([[1, 2, 0.5]]) == -np.inf
    with pytest.raises(ValueError, match="integers"):
        peer.MultinomialHMM(2).fit(X.astype(float))
    fives = np.random.default_rng(0).multinomial(5, [0.3, 0.7], 20)
    assert peer.MultinomialHMM(2, random_state=0).fit(fives).n_trials is not None
    assert_allclose(peer.MultinomialHMM(2, random_state=0).fit(X[:, :1]).emissionprob_, 1)
    exact = -np.log(2 * np.pi * 1e15) / 2
    assert abs(one_state(peer.PoissonHMM, np.array([1e15])).score([[10**15]]) - exact) > 1e-3
    assert_allclose(one_state(PoissonHMM, [1e15]).score([[10**15]]), exact, 1e-12)


def test_other_mistakes_are_named():
    with pytest.raises(ValueError, match="Row 1 of X is partly missing"):
        MultinomialHMM().fit([[1, 2], [3, None]])
    with pytest.warns(UserWarning, match="use CategoricalHMM"):
        MultinomialHMM(2).fit([[0], [2], [1]])
    with pytest.raises(ValueError, match="Column 1 of X is always missing"):
        PoissonHMM().fit([[1, None], [2, None]])
    with pytest.raises(ValueError, match="lambdas_ holds -"):
        written(PoissonHMM, -SHARES).score(X)
    for cls in PoissonHMM, MultinomialHMM:
        for method in "fit", "score":
            with pytest.raises(ValueError, match=name_of_B(cls)):
                getattr(written(cls), method)(X[:, :2])


@both
def test_any_table_gives_the_same_model(cls):
    expected = cls(3, random_state=0).fit(X).transmat_
    frame = pd.DataFrame(X, columns=list("abc")).astype("Int64")
    for table in X.astype(np.uint8), np.asfortranarray(X, "f"), X.tolist(), [X], frame:
        assert_array_equal(cls(3, random_state=0).fit(table).transmat_, expected)


@both
def test_a_model_is_stored_and_explained(cls, tmp_path):
    frame = pd.DataFrame(X, columns=["ash", "elm", "oak"])
    save(model := cls(3, random_state=0).fit(frame), tmp_path / "model.chalk")
    assert load(tmp_path / "model.chalk").score(frame) == model.score(frame)
    table = explain(model)["rates" if cls is PoissonHMM else "emissions"]
    assert_allclose(table.loc[frame.columns].T, getattr(model, name_of_B(cls)))
    assert len(explain(model, frame[:4])["path"]) >= 4
