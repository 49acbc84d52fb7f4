import array_api_strict as xp
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
import sklearn.pipeline as peer
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from chalklearn.pipeline import FeatureUnion, make_union
from tests.pipeline.steps import Plain, Times, X

FRAME = pd.DataFrame(X, columns=list("abc"), index=np.arange(40)[::-1])


def branches():
    return [("none", "drop"), ("pca", PCA(2)), ("raw", "passthrough"), ("unit", StandardScaler())]


@pytest.mark.parametrize("n_jobs", [None, 2])
@pytest.mark.parametrize("output", ["default", "pandas", "polars"])
def test_results_are_scikit_learns(n_jobs, output):
    settings = {"transformer_weights": {"pca": 10, "raw": -1}, "n_jobs": n_jobs}
    ours, theirs = (
        clone(cls(branches(), **settings).set_output(transform=output))
        for cls in (FeatureUnion, peer.FeatureUnion)
    )
    for method in "fit_transform", "transform":
        result, expected = getattr(ours, method)(FRAME), getattr(theirs, method)(FRAME)
        assert type(result) is type(expected)
        assert_allclose(result, expected)
        if output != "default":
            assert list(result.columns) == list(expected.columns)
    assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())
    assert ours.named_transformers.pca is ours["pca"]
    assert ours["pca"].n_components_ == 2


def test_drop_and_passthrough_are_invisible_to_tags_and_attributes():
    union = FeatureUnion(branches())
    with pytest.raises(NotFittedError):
        check_is_fitted(union)
    assert (union.fit(FRAME).n_features_in_, union.feature_names_in_.tolist()) == (3, list("abc"))
    assert get_tags(make_union("drop", "passthrough", PCA())).input_tags.sparse
    assert make_union("drop").fit_transform(X).shape == (40, 0)
    assert union.set_params(pca="drop", unit="drop").transform(FRAME).shape == (40, 3)


def test_passthrough_holds_input_to_the_training_columns():
    with pytest.raises(ValueError, match="same order"):
        make_union("passthrough").fit(FRAME).transform(FRAME[["b", "a", "c"]])


def test_a_union_never_adds_rows_and_keeps_each_columns_type():
    frame = pd.DataFrame({"n": [1, 2], "kind": pd.Categorical(["x", "y"])}, index=[7, 8])
    resetting = FunctionTransformer(lambda table: table.reset_index(drop=True))
    union = FeatureUnion([("new", resetting), ("old", "passthrough")]).set_output(
        transform="pandas"
    )
    result = union.fit_transform(frame)
    assert result.index.tolist() == [7, 8]
    assert result["new__n"].tolist() == result["old__n"].tolist() == [1, 2]
    assert result.dtypes.tolist() == frame.dtypes.tolist() * 2


@pytest.mark.parametrize(("output", "kind"), [("pandas", pd.DataFrame), ("polars", pl.DataFrame)])
def test_the_global_setting_frames_even_a_plain_branch(output, kind):
    with sklearn.config_context(transform_output=output):
        result = make_union(Plain(), PCA(1)).fit_transform(X)
    assert isinstance(result, kind)
    assert list(result.columns) == ["plain__x0", "plain__x1", "plain__x2", "pca__pca0"]


@pytest.mark.parametrize("container", [sparse.csc_array, sparse.csr_matrix])
def test_one_sparse_branch_makes_it_sparse(container):
    union = make_union(Times(), FunctionTransformer(container), "passthrough")
    result = union.fit_transform(FRAME)
    assert result.format == "csr"
    assert_array_equal(result.toarray(), np.hstack([2 * X, X, X]))
    with pytest.raises(ValueError, match="'passthrough' returned sparse"):
        make_union("passthrough").set_output(transform="pandas").fit_transform(container(X))


def test_arrays_stay_in_their_namespace():
    result = make_union(Plain(), "passthrough").fit_transform(xp.asarray(X))
    assert result.__array_namespace__() is xp
    assert_array_equal(np.from_dlpack(result), np.hstack([X + 1, X]))


def test_names_without_prefixes_must_not_clash():
    union = make_union(PCA(1), "passthrough", verbose_feature_names_out=False).fit(FRAME)
    assert union.get_feature_names_out().tolist() == ["pca0", "a", "b", "c"]
    twice = make_union(StandardScaler(), "passthrough", verbose_feature_names_out=False)
    with pytest.raises(
        ValueError, match=r"\['x0', 'x1', 'x2', 'x3', 'x4', \.\.\.\] are not unique"
    ):
        twice.fit(np.eye(7)).get_feature_names_out()


@pytest.mark.parametrize(
    ("union", "error", "message"),
    [
        (make_union(SVC()), TypeError, "'svc' must implement"),
        (make_union(None), TypeError, "must implement"),
        (FeatureUnion(branches(), transformer_weights={"PCA": 1}), ValueError, r"\['PCA'\]"),
        (make_union(FunctionTransformer(lambda X: X[:, 0])), ValueError, "1 dimensions"),
        (make_union(PCA(), FunctionTransformer(lambda X: X[:5])), ValueError, "numbers of rows"),
    ],
    ids=range(5),
)
def test_bad_branches_are_named(union, error, message):
    with pytest.raises(error, match=message):
        union.fit_transform(X)


def test_an_error_in_a_worker_names_its_branch():
    with pytest.raises(ValueError, match=r"step 'pca' \(PCA\), given X of shape \(40, 3\)"):
        make_union(StandardScaler(), PCA(9), n_jobs=2).fit(X)


def test_verbose_gives_each_branch_with_an_output_a_line(capsys):
    FeatureUnion(branches(), verbose=True).fit(X)
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) == 3
    assert "(step 2 of 3) Processing raw, total=" in lines[1]


@pytest.mark.parametrize("labels", [[7, 9, 8], [0, 1, 2], [2, 0, 1]])
def test_a_branch_that_sorts_its_rows_is_joined_by_their_labels(labels):
    frame = pd.DataFrame({"n": [30, 10, 20]}, index=labels)
    sorting = FunctionTransformer(lambda table: table.sort_values("n"))
    union = make_union(FunctionTransformer(), sorting).set_output(transform="pandas")
    assert union.fit_transform(frame).to_numpy().tolist() == [[30, 30], [10, 10], [20, 20]]
