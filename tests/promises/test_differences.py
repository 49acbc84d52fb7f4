"""Differences from the peers that the migration page lists, and that belong to no one formula."""

import numpy as np
import pytest
from scipy import sparse

from chalklearn.hmm import GaussianHMM
from chalklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeCV
from chalklearn.mixture import GaussianMixture
from chalklearn.neighbors import NearestNeighbors
from chalklearn.preprocessing import StandardScaler
from chalklearn.svm import SVC
from chalklearn.tree import DecisionTreeClassifier

X = np.random.default_rng(0).random((30, 2))
Y = (X[:, 0] > 0.5).astype(int)


@pytest.mark.parametrize("weight", [1e299, 1e-300])
def test_weights_beyond_summing(weight):
    with pytest.raises(ValueError, match="too large or too small to sum"):
        Ridge().fit(X, Y, sample_weight=np.full(30, weight))


def test_what_only_a_solver_rules_out_is_taken():
    dense, spare = (LinearRegression(positive=True).fit(A, Y) for A in (X, sparse.csr_array(X)))
    np.testing.assert_allclose(spare.coef_, dense.coef_)
    assert Ridge(solver="sag", max_iter=1).fit(X, Y).n_iter_ is None


@pytest.mark.filterwarnings("ignore:R.2 score is not well-defined")
def test_ridge_cv_chooses_nothing_by_nan():
    with pytest.raises(ValueError, match="Every penalty scored NaN"):
        RidgeCV(cv=30).fit(X, Y)


def test_float_types():
    assert LogisticRegression(solver="liblinear").fit(X.astype("f"), Y).coef_.dtype == np.float32
    assert StandardScaler().fit_transform(X.astype(np.float16)).dtype == np.float64


def test_a_component_on_one_point():
    with pytest.raises(ValueError, match="ill-defined"):
        GaussianMixture(2, reg_covar=0, random_state=0).fit(np.vstack([X, [[99, 99]]]))


def test_a_leaf_within_rounding_of_the_least_weight():
    tree = DecisionTreeClassifier(min_weight_fraction_leaf=0.1 + 0.2)
    assert tree.fit(np.arange(30)[:, None], np.arange(30) < 9).tree_.threshold[0] == 8.5


def test_a_row_exactly_on_the_radius_under_a_low_power():
    search = NearestNeighbors(p=0.5, radius=4).fit([[1, 0], [0, 0], [0, 1]])
    distances, rows = search.radius_neighbors([[1, 0]])
    assert (distances[0].tolist(), rows[0].tolist()) == ([0, 1, 4], [0, 1, 2])


def test_an_svm_s_coefficients_cannot_be_written_to_no_effect():
    with pytest.raises(ValueError, match="read-only"):
        SVC(kernel="linear").fit(X, Y).coef_[0, 0] = 0


def test_an_hmm_s_number_of_features_may_be_assigned():
    model = GaussianHMM()
    model.n_features = 2
    assert model.n_features == 2
    model.means_ = np.zeros((1, 2))
    with pytest.raises(ValueError, match="means_ has 2 columns"):
        model.n_features = 3
