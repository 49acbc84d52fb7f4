import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone

import chalklearn
from chalklearn.distributed import fit
from chalklearn.linear_model import LinearRegression, Ridge
from chalklearn.naive_bayes import BernoulliNB, CategoricalNB, GaussianNB, MixedNB, MultinomialNB
from chalklearn.preprocessing import StandardScaler
from chalklearn.stats import RunningMoments
from tests.distributed.helpers import assert_same_model, cut, examples

X, LABELS, TARGET, WEIGHTS = examples()
COUNTS = np.floor(np.abs(X) * 2)
NAMES = np.array(["ash", "elm", "oak"], object)[LABELS]
CASES = [
    (StandardScaler(), np.where(X > 2, np.nan, X + 1e6), None),
    (StandardScaler(with_mean=False), sparse.csr_matrix(COUNTS), None),
    (LinearRegression(), X, TARGET),
    (LinearRegression(fit_intercept=False, positive=True), X, np.c_[TARGET, LABELS]),
    (Ridge(3.0), sparse.csr_matrix(COUNTS), TARGET),
    (Ridge([0.1, 30.0]), X, np.c_[TARGET, LABELS]),
    (GaussianNB(), X, NAMES),
    (MultinomialNB(), sparse.csr_matrix(COUNTS), LABELS),
    (BernoulliNB(binarize=0.5), X, LABELS),
    (CategoricalNB(), COUNTS, NAMES),
    (MixedNB(categorical_features=[0]), np.c_[COUNTS[:, 0], X], LABELS),
]


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize(("estimator", "X", "y"), CASES, ids=[repr(case[0]) for case in CASES])
def test_equals_the_fit_in_memory(estimator, X, y, weights, tmp_path):
    expected = clone(estimator).fit(X, y, sample_weight=weights)
    model = clone(estimator)
    assert fit(model, cut(X), cut(y), sample_weight=cut(weights)) is model
    assert_same_model(model, expected)
    assert set(vars(model)) == set(vars(expected))
    chalklearn.save(model, tmp_path / "model.chalk")
    assert_same_model(chalklearn.load(tmp_path / "model.chalk"), expected)


@pytest.mark.parametrize("estimator", [Ridge(), GaussianNB(), MultinomialNB(), StandardScaler()])
def test_a_second_fit_starts_afresh_and_partial_fit_carries_on(estimator):
    model = fit(clone(estimator).fit(COUNTS[:, :2], LABELS), cut(COUNTS), cut(LABELS))
    model.partial_fit(COUNTS[::2], LABELS[::2])
    both = np.r_[COUNTS, COUNTS[::2]], np.r_[LABELS, LABELS[::2]]
    assert_same_model(model, clone(estimator).fit(*both))


def test_a_raw_frame():
    frame = pd.DataFrame({"size": X[:, 0], "kind": pd.array(NAMES, "string"), "flag": X[:, 1] > 0})
    frame.loc[:200, "kind"] = None
    y = pd.Series(X[:, 2] > 0)
    assert_same_model(fit(MixedNB(), cut(frame), cut(y)), MixedNB().fit(frame, y))


@pytest.mark.parametrize("covariance", [False, True])
def test_moments(covariance):
    frame = pd.DataFrame(np.where(X > 2, np.nan, X + 1e9), columns=list("abcde"))
    options = {"covariance": covariance, "nan_policy": "omit"}
    seen = RunningMoments(**options).update([1.0])
    fit(seen, cut(frame), sample_weight=cut(pd.Series(WEIGHTS)))
    expected = RunningMoments(**options).update(frame, WEIGHTS)
    for name in ["count", "mean", "var", *["cov"] * covariance]:
        assert_allclose(getattr(seen, name), getattr(expected, name), 1e-9)
    assert list(seen.mean.index) == list("abcde")
    assert fit(RunningMoments(), cut(X[:, 0])).var == pytest.approx(X[:, 0].var(ddof=1))


def test_ill_conditioned_least_squares():
    """The normal equations would have a condition number of 1e20."""
    x = np.linspace(0, 1, 60_000)
    powers, truth = x[:, None] ** np.arange(1, 14), np.ones(13)
    model = fit(LinearRegression(), *(da.from_array(a, 5000) for a in (powers, powers @ truth)))
    assert_allclose(model.coef_, truth, atol=1e-4)


def test_collinear_columns_warn_here():
    with pytest.warns(UserWarning, match="'x0', 'x5' are collinear"):
        model = fit(LinearRegression(), cut(np.c_[X, X[:, 0]]), cut(TARGET))
    assert model.coef_[0] == pytest.approx(model.coef_[5])


def test_standard_errors():
    expected = LinearRegression().fit(X, TARGET).summary()
    assert_allclose(fit(LinearRegression(), cut(X), cut(TARGET)).summary(), expected, 1e-7)


def test_float32_stays():
    assert fit(Ridge(), cut(X.astype("f")), cut(TARGET)).coef_.dtype == np.float32


@pytest.mark.parametrize("estimator", [Ridge(), GaussianNB(), StandardScaler()])
def test_each_partition_is_read_once(estimator):
    reads = []
    data = da.from_array(np.c_[X, LABELS], (100, -1))
    data = data.map_blocks(lambda part: reads.append(len(part)) or part, meta=data._meta)
    fit(clone(estimator), data[:, :-1], data[:, -1])
    assert reads == [100] * 6


@pytest.mark.parametrize(
    "reshape",
    [
        lambda frame: frame,
        lambda frame: frame[frame.a > 0],
        lambda frame: frame.shuffle("label"),
        lambda frame: frame.set_index("label"),
    ],
    ids=["plain", "filtered", "shuffled", "indexed"],
)
def test_columns_of_parquet_files_stay_in_line(reshape, tmp_path):
    frame = pd.DataFrame(X, columns=list("abcde")).assign(label=LABELS, y=TARGET)
    dd.from_pandas(frame, npartitions=10).to_parquet(tmp_path)
    table = reshape(dd.read_parquet(tmp_path))
    whole = table.compute()
    expected = Ridge().fit(whole[list("abcde")], whole.y)
    assert_same_model(fit(Ridge(), table[list("abcde")], table.y), expected)


def test_wide_sparse_least_squares_is_refused():
    wide = sparse.random(600, 1001, 0.01, "csr", rng=0)
    with pytest.raises(ValueError, match="up to 1,000 columns"):
        fit(Ridge(), cut(wide), cut(TARGET))


def test_a_model_of_raw_tables_keeps_its_dates_and_what_to_expect():
    table = pd.DataFrame({"tree": NAMES, "day": [f"2024-03-0{k + 1}" for k in LABELS]})
    model = fit(MixedNB(), cut(table), cut(pd.Series(LABELS)))
    assert model._coverage == MixedNB().fit(table, LABELS)._coverage
    with pytest.warns(UserWarning, match="'tree' is unseen"):
        assert model.score(table.assign(tree="yew"), LABELS) == 1
