"""DBSCAN's explanation, and its model file."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris

import chalklearn
from chalklearn.cluster import DBSCAN

X = np.array([[0, 1, 2, 4, 6, 7, 8, 20.0]]).T


@pytest.mark.parametrize(
    ("table", "metric"),
    [
        (X, "euclidean"),
        (sparse.csr_array(X), "manhattan"),
        (cdist(X, X), "precomputed"),
        (sparse.csr_array(cdist(X, X)), "precomputed"),
    ],
    ids=range(4),
)
def test_why_a_row_is_core_border_or_noise(table, metric):
    model = DBSCAN(2, min_samples=4, metric=metric).fit(table)
    assert chalklearn.explain(model)["clusters"].to_numpy().tolist() == [[1, 3, 4], [1, 2, 3]]
    assert "Noise: 1 of 8 rows" in chalklearn.explain(model).to_text()
    for row, neighbours, kind in (2, [2, 1, 0, 3], "core"), (3, [3, 2, 4], "border"):
        explanation = chalklearn.explain(model, table, row=row)
        assert explanation["neighbours"].index.tolist() == neighbours
        assert explanation["verdict"]["value"].tolist() == [len(neighbours), 4, kind, 0]
    assert chalklearn.explain(model, table, row=7)["verdict"]["value"].tolist()[2:] == ["noise", -1]


@pytest.mark.parametrize(
    "parameters", [{}, {"metric": "mahalanobis"}, {"metric": "minkowski", "p": 3}], ids=str
)
def test_the_weights_shown_agree_with_the_fit_on_the_boundary(parameters):
    flowers, weights = load_iris().data, 1 + np.arange(150) % 2
    model = DBSCAN(0.5, min_samples=9, **parameters).fit(flowers, sample_weight=weights)
    for row in range(0, 150, 3):
        verdict = chalklearn.explain(model, flowers, row=row)["verdict"]["value"]
        assert (verdict["weight"] >= 9) == (row in model.core_sample_indices_)


def test_other_rows_cannot_be_explained():
    model = DBSCAN(2, min_samples=4).fit(X)
    for other in X[:3], X + 1:
        with pytest.raises(ValueError, match="fitted on"):
            chalklearn.explain(model, other)


def test_a_fit_with_no_cluster_says_what_to_change():
    assert "Raise eps" in chalklearn.explain(DBSCAN().fit(X), X).to_text()


def test_a_model_file_keeps_sparse_components_and_the_weights(tmp_path):
    table = sparse.csr_matrix(X)
    model = DBSCAN(2, min_samples=4).fit(table, sample_weight=[1] * 7 + [5])
    chalklearn.save(model, tmp_path / "model")
    loaded = chalklearn.load(tmp_path / "model")
    assert_array_equal(loaded.components_.toarray(), [[2], [6], [20]])
    assert chalklearn.explain(loaded, table, row=7)["verdict"]["value"]["weight"] == 5
