"""A sparse matrix whose arrays have been spoilt is refused, before anything follows its indices."""

import numpy as np
import pytest
from scipy import sparse

import chalklearn
from chalklearn import stats
from chalklearn.frequent_patterns import apriori, frequent_itemsets
from chalklearn.linear_model import LogisticRegression
from chalklearn.neural_network import MLPClassifier
from chalklearn.pipeline import make_pipeline
from chalklearn.preprocessing import StandardScaler
from chalklearn.tree import DecisionTreeClassifier
from tests.helpers import short_fits
from tests.promises.cases import CASES

pytestmark = short_fits
FAR = 2**30


def setting(attribute, place, value):
    return lambda X: getattr(X, attribute).__setitem__(place, value)


def shortening(attribute):
    return lambda X: setattr(X, attribute, getattr(X, attribute)[:-1])


DAMAGES = {
    "csr, a negative column": ("csr", setting("indices", 0, -1)),
    "csr, indptr ends in 0": ("csr", setting("indptr", [1, -1], [10**8, 0])),
    "csr, indptr falls": ("csr", setting("indptr", 1, FAR)),
    "csr, too few values": ("csr", shortening("data")),
    "csc, a far row": ("csc", setting("indices", -1, FAR)),
    "csc, too few columns": ("csc", shortening("indptr")),
    "coo, a far row": ("coo", setting("row", 1, FAR)),
    "coo, too few values": ("coo", shortening("data")),
    "bsr, a far block": ("bsr", setting("indices", 0, FAR)),
    "lil, a column without a value": ("lil", lambda X: X.rows[0].append(FAR)),
    "dia, too few offsets": ("dia", shortening("offsets")),
}
each_damage = pytest.mark.parametrize("damage", DAMAGES)


def damaged(X, damage):
    layout, spoil = DAMAGES[damage]
    spoil(X := sparse.csr_array(X).asformat(layout))
    return X


@pytest.mark.parametrize("case", [case for case in CASES if case.takes_sparse], ids=str)
def test_every_estimator_refuses_it(case):
    X, y = case.data()
    model = case.new().fit(sparse.csr_array(X), y)
    for damage in DAMAGES:
        with pytest.raises(ValueError, match="damaged"):
            case.new().fit(damaged(X, damage), y)
        with pytest.raises(ValueError, match="damaged"):
            getattr(model, case.method)(damaged(X, damage))


@each_damage
def test_so_does_everything_else_that_takes_one(damage, tmp_path):
    X, y = np.eye(6)[np.arange(12) % 6], np.arange(12) % 3
    linear, scaler = LogisticRegression().fit(X, y), StandardScaler(with_mean=False).fit(X)
    assigned = LogisticRegression().fit(X, y)
    assigned.coef_ = damaged(assigned.coef_, damage)
    uses = [
        lambda bad: apriori(bad, 0.1),
        lambda bad: frequent_itemsets(bad, 0.1),
        stats.var,
        scaler.inverse_transform,
        lambda bad: chalklearn.explain(linear, bad),
        lambda bad: make_pipeline(scaler, memory=tmp_path).fit(bad),
        lambda bad: MLPClassifier().fit(X, bad),
        lambda bad: DecisionTreeClassifier().fit(X, bad),
        lambda _: assigned.predict(X),
        lambda _: chalklearn.save(assigned, tmp_path / "model"),
    ]
    for use in uses:
        with pytest.raises(ValueError, match="damaged"):
            use(damaged(X, damage))
