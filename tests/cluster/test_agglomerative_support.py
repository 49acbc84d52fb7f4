"""A hierarchy's explanation, picture and model file."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import cluster

import chalklearn
from chalklearn import plot
from chalklearn.cluster import AgglomerativeClustering
from chalklearn.pipeline import make_pipeline
from chalklearn.preprocessing import StandardScaler

X = [[0], [1], [4], [10], [12]]


@pytest.fixture
def model():
    return AgglomerativeClustering(linkage="complete").fit(X)


def drawn(model, *labels, **options):
    return plot.dendrogram(model, *labels, ax=Figure().subplots(), **options)


def names(ax):
    return [text.get_text() for text in ax.get_xticklabels()]


def test_explain_lists_the_last_merges_and_the_clusters(model):
    explanation = chalklearn.explain(model, top=3)
    merges = explanation["merges"]
    assert merges["height"].to_dict() == {8: 12, 7: 4, 6: 2}
    assert merges["undone"].tolist() == [True, False, False]
    assert merges.loc[8, ["left rows", "right rows", "clusters before"]].tolist() == [2, 3, 2]
    assert explanation["clusters"].to_numpy().tolist() == [[7, 3, 4], [6, 2, 2]]
    assert explanation.notes == ["Cut to the 3 last of 4 merges."]


def test_explain_follows_a_training_row_and_no_other(model):
    explanation = chalklearn.explain(model, X, row=3)
    assert (explanation.prediction, explanation["merges"].index.tolist()) == (1, [8, 6])
    assert "no new rows" in chalklearn.explain(model, [7]).notes[0]


def test_the_dendrogram_draws_each_merge_at_its_height(model):
    ax = drawn(model, ["a", "b", "$c$", "d", "e"])
    assert names(ax) == ["d", "e", r"\$c\$", "a", "b"]
    branches = ax.collections[0].get_segments()
    assert [branch[-1].tolist() for branch in branches[::2]] == [
        [3.5, 1],
        [0.5, 2],
        [2.75, 4],
        [1.625, 12],
    ]
    assert ax.lines[0].get_ydata()[0] == 8
    assert len(np.unique(ax.collections[0].get_colors(), axis=0)) == 2
    assert names(drawn(model, max_leaves=3)) == ["(2)", "2", "(2)"]


def test_the_dendrogram_takes_a_pipeline_or_the_peers_model():
    assert len(names(drawn(make_pipeline(StandardScaler(), AgglomerativeClustering()).fit(X)))) == 5
    assert len(names(drawn(cluster.AgglomerativeClustering(compute_distances=True).fit(X)))) == 5
    with pytest.raises(ValueError, match="compute_distances=True"):
        drawn(cluster.AgglomerativeClustering().fit(X))


def test_what_cannot_be_drawn_is_named(model):
    with pytest.raises(ValueError, match="2 names"):
        drawn(model, "ab")
    with pytest.raises(TypeError, match="no dendrogram"):
        drawn(StandardScaler())
    short = AgglomerativeClustering(connectivity=np.eye(5, k=1), compute_full_tree=False).fit(X)
    with pytest.raises(ValueError, match="compute_full_tree=True"):
        drawn(short)
    assert len(chalklearn.explain(short)["clusters"]) == 2
    model.children_ = model.children_[::-1]
    with pytest.raises(ValueError, match="not a tree"):
        drawn(model)


def test_a_model_file_keeps_the_heights(model, tmp_path):
    chalklearn.save(model, tmp_path / "model")
    loaded = chalklearn.load(tmp_path / "model")
    assert_array_equal(loaded.labels_, model.labels_)
    assert_allclose(chalklearn.explain(loaded)["merges"]["height"], [12, 4, 2, 1])
