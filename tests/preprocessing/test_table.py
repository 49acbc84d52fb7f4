from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from numpy.testing import assert_allclose
from scipy import sparse

from chalklearn.preprocessing import TableEncoder, TextVectorizer
from tests.helpers import needs_peer

COLUMNS = {
    "age": [20, 40, None, 30],
    "town": ["Ayr", "Hull", "Ayr", None],
    "paid": [True, False, True, True],
    "day": [date(2020, 1, 1), date(2020, 1, 3), date(2020, 1, 1), date(2020, 1, 3)],
    "note": ["came far too late", "送得很快", None, "late once again"],
}


def encoded(model, X):
    return model.set_output(transform="pandas").transform(X)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_each_kind_of_column(frame):
    model = TableEncoder().fit(X := frame(COLUMNS))
    assert model.kinds_ == ["number", "category", "category", "date", "text"]
    matrix = model.transform(X)
    assert sparse.issparse(matrix)
    Z = encoded(model, X)
    assert_allclose(matrix.toarray(), Z)
    assert_allclose(Z["age"], np.sqrt(1.5) * np.array([-1, 1, 0, 0]))
    assert_allclose(Z["day"], [-1, 1, -1, 1])
    assert Z["age is missing"].tolist() == [0, 0, 1, 0]
    assert Z.filter(like="town").to_numpy().argmax(axis=1).tolist() == [0, 1, 0, 2]
    assert Z["paid=True"].tolist() == [1, 0, 1, 1]
    assert (Z[["note: late", "note: 很快"]] > 0).T.to_numpy().tolist() == [
        [1, 0, 0, 1],
        [0, 1, 0, 0],
    ]


def test_a_table_read_back_from_csv_is_encoded_the_same(tmp_path):
    X = pd.DataFrame(COLUMNS)
    X.to_csv(tmp_path / "table.csv", index=False)
    expected, read = encoded(TableEncoder().fit(X), X), pd.read_csv(tmp_path / "table.csv")
    assert_allclose(encoded(TableEncoder().fit(X), read), expected)
    assert_allclose(encoded(TableEncoder().fit(read), read), expected)


def test_a_row_alone_is_encoded_as_among_the_others():
    model = TableEncoder().fit(X := pd.DataFrame(COLUMNS))
    for i in range(4):
        alone = pd.DataFrame({name: [values[i]] for name, values in COLUMNS.items()})
        assert_allclose(encoded(model, alone), encoded(model, X)[i : i + 1])


@pytest.mark.parametrize("settings", [{"min_frequency": 2}, {"max_categories": 1}], ids=str)
def test_rare_and_unseen_categories_share_a_column(settings):
    model = TableEncoder(**settings).fit([["a"], ["a"], ["b"], ["c"]])
    assert model.get_feature_names_out().tolist() == ["x0=a", "x0 is other"]
    assert model.transform([["a"], ["b"], ["z"], [None]]).tolist() == [
        [1, 0],
        [0, 1],
        [0, 1],
        [0, 0],
    ]


def test_columns_can_be_declared():
    X = pd.DataFrame({"zip": [10, 20, 10], "review": ["bad", "so good", "bad"]})
    model = TableEncoder(categorical_features=["zip"], text_features="review").fit(X)
    names = ["zip=10", "zip=20", "review: bad", "review: good", "review: so"]
    assert model.get_feature_names_out().tolist() == names
    with pytest.raises(ValueError, match="'postcode'"):
        TableEncoder(categorical_features=["postcode"]).fit(X)


@pytest.mark.parametrize(("name", "value"), [("age", "old"), ("age", np.inf), ("day", "03/01/20")])
def test_a_value_of_the_wrong_kind_names_its_column(name, value):
    model = TableEncoder().fit(X := pd.DataFrame(COLUMNS))
    with pytest.raises(ValueError, match=f"'{name}'"):
        model.transform(X.assign(**{name: value}))


@pytest.mark.parametrize("unit", [1e-211, 1e-160, 1e200])
def test_numbers_of_any_size_are_standardised(unit):
    X = np.array([[1], [2], [np.nan], [6]])
    assert_allclose(TableEncoder().fit_transform(X * unit), TableEncoder().fit_transform(X))


def test_a_constant_with_rounding_error_is_not_magnified():
    assert abs(TableEncoder().fit_transform([[0.1 + 0.2], [0.3]] * 10)).max() < 1e-15


@needs_peer("scikit-learn", (1, 9))
@pytest.mark.parametrize(
    ("interface", "cls"), [("sparray", sparse.csr_array), ("spmatrix", sparse.csr_matrix)]
)
def test_sparse_results_follow_the_sparse_interface(interface, cls):
    with sklearn.config_context(sparse_interface=interface):
        assert type(TableEncoder().fit_transform(pd.DataFrame(COLUMNS))) is cls
        vectorizer = TextVectorizer("tfidf")
        assert type(vectorizer.fit_transform(COLUMNS["note"])) is cls
        assert type(vectorizer.transform(COLUMNS["note"])) is cls


@pytest.mark.parametrize("cls", [TableEncoder, TextVectorizer])
def test_sparse_input_is_refused_unread(cls):
    with pytest.raises(TypeError, match="sparse"):
        cls().fit(sparse.csc_array(([1.0], [2**30], [0, 1]), shape=(2, 1)))
