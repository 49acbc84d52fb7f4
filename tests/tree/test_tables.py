"""Raw tables go in as they are, and what cannot be read is named."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from chalklearn.tree import (
    C45Classifier,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ID3Classifier,
)
from tests.helpers import needs_peer
from tests.tree.tables import mixed, weather

each_tree = pytest.mark.parametrize(
    "cls", [ID3Classifier, C45Classifier, DecisionTreeClassifier, DecisionTreeRegressor]
)


def output(model, X):
    return getattr(model, "predict_proba", model.predict)(X)


@each_tree
def test_text_categoricals_booleans_and_codes_give_one_model(cls):
    X, y = mixed(0)
    X[:, 2] %= 2
    expected = output(cls(categorical_features=[2, 3]).fit(X, y), X)
    kinds = [float, float, bool, lambda code: "abcde"[int(code)]]
    rows = [[None if np.isnan(x) else f(x) for f, x in zip(kinds, row, strict=True)] for row in X]
    frame = pd.DataFrame(rows, columns=list("pqrs"))
    tables = [frame, frame.convert_dtypes(), frame.astype({"r": "category", "s": "category"})]
    for table in rows, *tables, pl.DataFrame(rows, list("pqrs"), orient="row"):
        model = cls().fit(table, y)
        assert_array_equal(output(model, table), expected)
        assert model.categories_ == {2: [False, True], 3: list("abcde")}


@each_tree
def test_an_unseen_category_is_missing(cls):
    X, y = weather()
    model = cls().fit(X, list(map(int, y)))
    assert_array_equal(*(output(model, X.assign(outlook=value)) for value in ("fog", None)))


def test_c45_shares_a_missing_value_by_weight():
    X, y = weather()
    model, query = C45Classifier().fit(X, y), X[:1].assign(outlook=None)
    assert_allclose(model.predict_proba(query), [[5 / 14, 9 / 14]])
    assert model.tree_.is_leaf[model.decision_path(query).indices].sum() == 3
    assert model.rules().rule[model.apply(query)[0]] == "outlook = S and humidity = H"


@each_tree
def test_columns_with_nothing_to_offer(cls):
    X = pd.DataFrame({"none": np.nan, "no text": pd.Categorical([None] * 4), "one": "a", "zero": 0})
    model = cls().fit(X, [0, 1, 1, 1])
    assert model.rules().rule.tolist() == ["always"]
    assert (model.get_depth(), model.feature_importances_.tolist()) == (0, [0] * 4)
    assert output(model, X).ravel()[-1] == 0.75


def test_dates_are_ordered_and_shown_as_dates():
    X = pd.DataFrame({"day": pd.date_range("2024-03-01", periods=4)})
    model = C45Classifier().fit(X, list("aabb"))
    assert model.rules().rule.tolist() == ["day <= 2024-03-02", "day > 2024-03-02"]
    assert model.predict(pd.DataFrame({"day": ["2023-01-01", "2025-01-01"]})).tolist() == ["a", "b"]


def test_c45_is_not_lured_by_a_column_of_names():
    X, y = weather()
    named = X.assign(name=[f"day {i // 2}" for i in range(14)])
    assert C45Classifier().fit(named, y).feature_importances_[-1] == 0


def test_the_other_trees_warn_of_a_column_of_names():
    X = pd.DataFrame({"guest": [f"guest {i}" for i in range(60)]})
    with pytest.warns(UserWarning, match="'guest' has 60 categories in 60 rows"):
        ID3Classifier().fit(X, np.arange(60) % 2)


def test_measurements_that_were_read_as_text_are_reported():
    X, y = pd.DataFrame({"age": [*map(str, range(29)), "?"]}), np.arange(30) % 2
    with pytest.warns(UserWarning, match=r"'age' holds numbers and text, such as '\?'"):
        ID3Classifier().fit(X, y)
    assert ID3Classifier(categorical_features=["age"]).fit(X, y).get_n_leaves() == 30


def test_c45_reports_weights_too_small_to_split():
    with pytest.warns(UserWarning, match="Scale the weights"):
        C45Classifier().fit(*weather(), sample_weight=1 / 14)


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (ID3Classifier(), ["a", np.nan, "b"], "y contains NaN"),
        (ID3Classifier(), ["a", None, "b"], "y contains NaN"),
        (C45Classifier(), [[0, 1]] * 3, "1d array"),
        (C45Classifier(), [0, 1], "inconsistent"),
        (C45Classifier(categorical_features=["z"]), [0, 1, 1], "'z'"),
        (DecisionTreeClassifier(class_weight={0: 0, 1: 0}), [0, 1, 1], "zero"),
        (DecisionTreeClassifier(class_weight={0: 2}), [[0, 1]] * 3, "a dict for each"),
        (DecisionTreeClassifier(monotonic_cst=[1]), [0, 1, 2], "two classes"),
        (DecisionTreeRegressor(monotonic_cst=[2]), [0, 1, 2], "1, 0 or -1"),
        (DecisionTreeRegressor(monotonic_cst=[1], categorical_features=[0]), [0, 1, 2], "order"),
        (DecisionTreeRegressor(monotonic_cst=[1], criterion="absolute_error"), [0, 1, 2], "offer"),
        (DecisionTreeRegressor(criterion="poisson"), [1, -1, 2], "y >= 0"),
        (DecisionTreeRegressor(criterion="poisson"), [0, 0, 0], "positive"),
        (DecisionTreeRegressor(), [0, 1e200, 2], "overflows"),
    ],
)
def test_bad_input_is_named(model, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit([[1], [2], [3]], y)
    assert not hasattr(model, "n_features_in_")


def test_stored_zeros_are_zeros_and_stay_stored():
    X = sparse.csr_array(([0.0, -0.0, 1.0], [0, 0, 0], [0, 1, 2, 2, 3]))
    assert DecisionTreeClassifier().fit(X, [0, 1, 0, 1]).get_n_leaves() == 2
    assert X.nnz == 3


def test_the_arrays_cannot_be_changed_or_swapped_for_a_wider_trees():
    model = DecisionTreeClassifier().fit(*mixed(0))
    for name in "children_left", "threshold", "value":
        with pytest.raises(ValueError, match="read-only"):
            getattr(pickle.loads(pickle.dumps(model)).tree_, name)[0] = -1
    narrow = DecisionTreeClassifier().fit([[0], [1], [2]], [0, 1, 2])
    narrow.tree_ = model.tree_
    with pytest.raises(ValueError, match="4 columns"):
        narrow.predict([[0]])
    with pytest.raises(AttributeError, match="children_of"):
        _ = ID3Classifier().fit(*weather()).tree_.children_left


@pytest.mark.parametrize(
    "field", ["test", "feature", "first_code", "n_codes", "first_child", "missing_branch", None]
)
@pytest.mark.parametrize("value", [-1, 99])
def test_damaged_arrays_never_reach_a_kernel(field, value):
    rebuild, (structure, *rest) = DecisionTreeClassifier().fit(*weather()).tree_.__reduce__()
    nodes, children = structure.nodes.copy(), structure.children.copy()
    (nodes[field] if field else children)[0] = value
    with pytest.raises(ValueError, match="do not form a tree"):
        rebuild(structure._replace(nodes=nodes, children=children), *rest)


@each_tree
def test_from_dtype_picks_a_frames_categoricals(cls):
    codes, y = [1, 2, 3] * 8, [0, 1, 0] * 8
    frame = pd.DataFrame({"code": pd.Categorical(codes), "size": np.arange(24.0)})
    enums = pl.Series(map(str, codes), dtype=pl.Enum(["1", "2", "3"]))
    for table in frame, pl.DataFrame({"code": enums, "size": np.arange(24.0)}):
        model = cls(categorical_features="from_dtype", max_depth=1).fit(table, y)
        assert model.is_categorical_.tolist() == [True, False]
        assert_array_equal(model.predict(table), y)  # which no one threshold could


@each_tree
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array, pd.DataFrame])
def test_from_dtype_leaves_numbers_as_numbers(cls, container):
    X, y = container(np.arange(24).reshape(12, 2) % 5), np.arange(12) % 2
    model = cls(categorical_features="from_dtype").fit(X, y)
    assert model.is_categorical_ is None
    assert_array_equal(output(model, X), output(cls().fit(X, y), X))


def test_from_dtype_takes_a_categorical_at_its_word():
    X = pd.DataFrame({"dose": pd.Categorical([0.5, 1.5, "none"])})
    model = DecisionTreeClassifier(categorical_features="from_dtype").fit(X, [0, 1, 0])
    assert model.categories_ == {0: [0.5, 1.5, "none"]}


def test_a_column_may_be_named_from_dtype():
    X = pd.DataFrame({"size": [1, 2, 3], "from_dtype": [1, 2, 3]})
    model = DecisionTreeClassifier(categorical_features="from_dtype").fit(X, [0, 1, 0])
    assert model.categories_ == {1: [1, 2, 3]}


def damaged(layout):
    X = sparse.csr_array(np.eye(4)).asformat(layout)
    (X.coords[0] if layout == "coo" else X.indices)[-1] = 2**30
    return X


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr"])
@pytest.mark.parametrize(
    "use",
    [
        lambda model, bad: model.fit(bad, np.eye(4), check_input=False),
        lambda model, bad: model.fit(np.eye(4), bad),
        lambda model, bad: model.fit(np.eye(4), np.eye(4), X_val=bad, y_val=np.eye(4)),
        lambda model, bad: model.prune(np.eye(4), bad),
        lambda model, bad: model.predict(bad, check_input=False),
        lambda model, bad: model.decision_path(bad, check_input=False),
        lambda model, bad: model.tree_.apply(bad),
        lambda model, bad: model.tree_.decision_path(bad),
    ],
)
def test_a_damaged_sparse_matrix_is_refused(layout, use):
    with pytest.raises(ValueError, match="damaged sparse matrix"):
        use(DecisionTreeRegressor().fit(np.eye(4), np.eye(4)), damaged(layout))


@needs_peer("scikit-learn", (1, 9))
@pytest.mark.parametrize(
    ("interface", "cls"), [("sparray", sparse.csr_array), ("spmatrix", sparse.csr_matrix)]
)
def test_paths_follow_the_sparse_interface(interface, cls):
    X, y = weather()
    with sklearn.config_context(sparse_interface=interface):
        assert type(ID3Classifier().fit(X, y).decision_path(X)) is cls
