"""PCA and TruncatedSVD with explain, the plot, model files, ONNX and Dask."""

import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import chalklearn
from chalklearn import distributed, plot
from chalklearn.decomposition import PCA, TruncatedSVD
from chalklearn.linear_model import Ridge
from chalklearn.pipeline import make_pipeline
from chalklearn.preprocessing import StandardScaler
from tests._onnx.runtime import assert_agrees
from tests.distributed.helpers import assert_same_model, cut, examples

X, _, Y, _ = examples()
FRAME = pd.DataFrame(X * [1, 1, 50, 1, 1], columns=["age", "height", "income", "pulse", "weight"])
each_model = pytest.mark.parametrize(
    "new", [lambda: PCA(3), lambda: PCA(3, whiten=True), lambda: TruncatedSVD(3)]
)


@each_model
def test_an_explanation_sums_to_the_scores_in_the_users_columns(new):
    model = new().fit(FRAME)
    shown, outputs = chalklearn.explain(model, FRAME, row=4), model.get_feature_names_out()
    assert_allclose(shown["components"]["variance"], model.explained_variance_)
    assert shown["components"]["largest weights"].iloc[0] == "+income"
    assert_allclose(shown["loadings"].loc[FRAME.columns], model.components_.T)
    terms, scores = shown["scores"][outputs], model.transform(FRAME)[4]
    assert_allclose([terms.loc[FRAME.columns].sum(), terms.loc["(total)"]], [scores, scores])


def test_an_explanation_says_when_one_column_has_nearly_all_the_variance():
    assert "'income' alone" in " ".join(chalklearn.explain(PCA(2).fit(FRAME)).notes)
    assert not chalklearn.explain(PCA(2).fit(X)).notes


def test_a_document_with_no_terms_has_scores_of_zero():
    shown = chalklearn.explain(TruncatedSVD().fit(X), sparse.csr_array((1, 5)))
    assert shown["scores"].loc["(total)"].dropna().tolist() == [0, 0]


def test_the_plot_shows_each_share_and_their_sum():
    model = make_pipeline(StandardScaler(), PCA(3), Ridge()).fit(X, Y)
    ax = plot.explained_variance(model, ax=Figure().subplots())
    shares = model[1].explained_variance_ratio_
    assert_allclose([bar.get_height() for bar in ax.patches], shares)
    assert_allclose(ax.lines[0].get_ydata(), shares.cumsum())
    with pytest.raises(ValueError, match="Pass a fitted PCA"):
        plot.explained_variance(model[2])


def test_a_saved_model_carries_on_with_more_batches(tmp_path):
    chalklearn.save(model := PCA(2).partial_fit(X[:100]), tmp_path / "pca.chalk")
    loaded = chalklearn.load(tmp_path / "pca.chalk").partial_fit(X[100:])
    assert_array_equal(loaded.components_, model.partial_fit(X[100:]).components_)


@each_model
def test_an_exported_pipeline_predicts_the_same(new):
    assert_agrees(make_pipeline(new(), Ridge()).fit(X, Y), X)


def test_an_export_survives_an_offset():
    assert_agrees(make_pipeline(PCA(3), Ridge()).fit(X + 1e9, Y), X + 1e9)


@pytest.mark.parametrize("n_components", [None, 2, 0.9, "mle"])
@pytest.mark.parametrize(
    "table", [X + 1e6, FRAME, sparse.csr_array(X.clip(0))], ids=["offset", "frame", "sparse"]
)
def test_a_fit_on_dask_is_the_fit_in_memory(table, n_components):
    model = distributed.fit(PCA(n_components), cut(table))
    assert_same_model(model, PCA(n_components).fit(table))
