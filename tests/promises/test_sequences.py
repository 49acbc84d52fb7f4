"""The promises, for the models whose input is sequences and not a table."""

import pickle
from typing import Any, NamedTuple

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from chalklearn.crf import CRF
from chalklearn.hmm import CategoricalHMM, GaussianHMM, MultinomialHMM, PoissonHMM
from tests.helpers import short_fits


class Case(NamedTuple):
    estimator: Any
    data: tuple
    method: str

    def output(self, model):
        return pickle.dumps(getattr(model, self.method)(self.data[0][:3]))

    def fitted(self, **parameters):
        return clone(self.estimator).set_params(**parameters).fit(*self.data)


CODES = np.random.default_rng(0).integers(20, size=(400, 60))  # enough for several batches
COUNTS = list(np.stack([CODES, CODES**3 // 4], axis=2))  # some of them large
CASES = [
    Case(CategoricalHMM(9, n_iter=3, random_state=0), (CODES.tolist(),), "predict_proba"),
    Case(GaussianHMM(9, n_iter=3, random_state=0), (list(CODES[..., None] / 3),), "predict_proba"),
    Case(PoissonHMM(9, n_iter=3, random_state=0), (COUNTS,), "predict_proba"),
    Case(MultinomialHMM(9, n_iter=3, random_state=0), (COUNTS,), "predict_proba"),
    Case(
        CRF(max_iterations=3),
        (CODES[..., None].astype(str).tolist(), (CODES % 9).tolist()),
        "predict_marginals",
    ),
]
pytestmark = [
    short_fits,
    pytest.mark.parametrize("case", CASES, ids=lambda case: type(case.estimator).__name__),
]


def test_threads_pickles_and_refits_change_no_bit(case):
    before, model = pickle.dumps(case.data), case.fitted(n_jobs=1)
    expected = case.output(model)
    assert case.output(case.fitted(n_jobs=3)) == expected
    assert case.output(pickle.loads(pickle.dumps(model))) == expected
    assert case.output(model.fit(*case.data)) == expected
    assert pickle.dumps(case.data) == before


def test_a_failed_fit_costs_nothing(case):
    fresh, fitted = clone(case.estimator), case.fitted()
    expected = case.output(fitted)
    for model in fresh, fitted:
        with pytest.raises(ValueError, match=r"empty|no token"):
            model.fit(*([] for _ in case.data))
    assert case.output(fitted) == expected
    with pytest.raises(NotFittedError):
        case.output(fresh)


def test_verbose_prints_plain_lines(case, capsys):
    case.fitted(verbose=True)
    assert "Iteration 1, " in capsys.readouterr().out
