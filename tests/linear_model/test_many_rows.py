"""Fits that lean on samples of the rows, where a sample may mislead."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from chalklearn._solvers.loss import LinearLoss
from chalklearn._solvers.newton_step import NewtonSystem
from chalklearn.linear_model import LogisticRegression, PoissonRegressor

N = 135_000  # enough for a sample of the sample


def rows(kind):
    rng = np.random.default_rng(0)
    X, w, u = rng.normal(size=(N, 4)), np.ones(N), rng.random(N)
    if kind == "sorted":
        X = X[np.argsort(X[:, 0])]
    y = u < expit(X @ [1, -0.5, 0.3, 0] - (9 if kind == "rare class" else 0))
    if kind == "rare column":
        X[:, 3], X[1:9, 3], y[1:9] = 0, 1, np.arange(8) > 0
    if kind == "heavy weights":
        w = np.exp(3 * rng.normal(size=N))
    if kind == "a sample with no weight":
        w[::9] = 0
    return X, y.astype(int), w


@pytest.mark.parametrize(
    "kind", ["sorted", "rare class", "rare column", "heavy weights", "a sample with no weight"]
)
@pytest.mark.parametrize(
    "model",
    [
        LogisticRegression(),
        LogisticRegression(C=np.inf),
        LogisticRegression(l1_ratio=1),
        PoissonRegressor(alpha=1e-6),
    ],
    ids=str,
)
def test_samples_do_not_move_the_minimum(model, kind, monkeypatch):
    X, y, w = rows(kind)
    value, coef = model.fit(X, y, w).loss_curve_[-1], model.coef_
    monkeypatch.setattr(NewtonSystem, "sampling_stride", lambda _: 1)
    assert_allclose(value, model.fit(X, y, w).loss_curve_[-1], rtol=1e-8)
    assert_allclose(coef, model.coef_, atol=0.02 if kind == "rare column" else 1e-4)


@pytest.mark.parametrize("model", [LogisticRegression(), PoissonRegressor(alpha=1e-6)], ids=str)
def test_a_fit_makes_three_passes_over_all_the_rows(model, monkeypatch):
    sizes, evaluate = [], LinearLoss.value_and_gradient

    def counted(loss, Theta):
        sizes.append(loss.n_rows)
        return evaluate(loss, Theta)

    monkeypatch.setattr(LinearLoss, "value_and_gradient", counted)
    model.fit(*rows("plain"))
    assert 1 <= sizes.count(N) <= 3


def test_the_last_loss_is_that_of_the_coefficients():
    X, y, _ = rows("plain")
    model = LogisticRegression().fit(X, y)
    total = -model.predict_log_proba(X)[np.arange(N), y].sum() + np.square(model.coef_).sum() / 2
    assert_allclose(model.loss_curve_[-1], total / N, rtol=1e-10)


@pytest.mark.parametrize("model", [LogisticRegression(), PoissonRegressor()], ids=str)
@pytest.mark.parametrize("row", [1, 9, 63])
def test_nan_is_named_in_a_sample_or_out_of_it(model, row):
    X, y, _ = rows("plain")
    X[row, 0] = np.nan
    with pytest.raises(ValueError, match="contains NaN"):
        model.fit(X, y)
