import dask.array as da
import dask.bag as db
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.ensemble import RandomForestRegressor
from sklearn.exceptions import NotFittedError
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from chalklearn.crf import CRF
from chalklearn.distributed import predict, predict_proba, transform
from chalklearn.linear_model import LogisticRegression, Ridge
from chalklearn.naive_bayes import GaussianNB, MultinomialNB
from chalklearn.pipeline import make_pipeline
from chalklearn.preprocessing import StandardScaler, TableEncoder, TextVectorizer
from tests.distributed.helpers import SIZES, cut, examples

X, LABELS, TARGET, _ = examples()
NAMES = np.array(["ash", "elm", "oak"])[LABELS]
FRAME = pd.DataFrame(X, columns=list("abcde"), index=np.arange(600) % 50)
CASES = [
    (predict, GaussianNB(), NAMES),
    (predict, Ridge(), np.c_[TARGET, LABELS]),
    (predict, RandomForestRegressor(3, random_state=0), TARGET),
    (predict_proba, LogisticRegression(), NAMES),
    (transform, StandardScaler(), None),
]


@pytest.mark.parametrize("data", [X, FRAME], ids=["array", "frame"])
@pytest.mark.parametrize(("function", "estimator", "y"), CASES)
def test_equals_the_method_in_memory(function, estimator, y, data):
    expected = getattr(estimator.fit(data, y), function.__name__)(data)
    lazy = function(estimator, cut(data))
    result = lazy.compute()
    compare = assert_allclose if expected.dtype.kind == "f" else assert_array_equal
    compare(np.asarray(result), expected)
    if data is X:
        assert (lazy.chunks[0], lazy.shape, lazy.dtype) == (SIZES, expected.shape, expected.dtype)
    else:
        assert result.index.equals(FRAME.index)


def test_nothing_is_read_until_asked_and_a_later_fit_changes_nothing():
    reads, model = [], Ridge().fit(X, TARGET)
    data = cut(X).map_blocks(lambda part: reads.append(1) or part, meta=X[:0])
    lazy, expected = predict(model, data), model.predict(X)
    assert not reads
    model.fit(X, -TARGET)
    assert_allclose(lazy.compute(), expected)


def test_columns_are_named():
    model = LogisticRegression().fit(FRAME, NAMES)
    assert list(predict_proba(model, cut(FRAME)).columns) == ["ash", "elm", "oak"]
    raw = FRAME.assign(kind=pd.array(NAMES, "string"))
    encoder = TableEncoder().fit(raw)
    encoded = transform(encoder, cut(raw))
    assert list(encoded.columns) == list(encoder.get_feature_names_out())
    assert_allclose(encoded.compute(), encoder.transform(raw))


def test_predictions_join_their_frame(tmp_path):
    dd.from_pandas(FRAME.reset_index(drop=True), npartitions=10).to_parquet(tmp_path)
    table, model = dd.read_parquet(tmp_path), Ridge().fit(FRAME[["a"]], TARGET)
    table = table[table.b > 0].reset_index(drop=True)
    joined = table.assign(guess=predict(model, table[["a"]])).compute()
    assert_allclose(joined.guess, model.predict(FRAME.loc[FRAME.b > 0, ["a"]]))


def test_a_model_that_rejects_made_up_rows_and_answers_sparsely():
    kinds = pd.DataFrame({"kind": pd.array(NAMES, "string")})
    encoder = OneHotEncoder().fit(kinds)
    result = transform(encoder, cut(kinds)).compute()
    assert sparse.issparse(result)
    assert_allclose(result.toarray(), encoder.transform(kinds).toarray())


def test_sparse_rows_and_unknown_chunks():
    model, data = Ridge().fit(X, TARGET), cut(X)
    assert_allclose(predict(model, cut(sparse.csr_matrix(X))).compute(), model.predict(X))
    assert_allclose(predict(model, data[data[:, 0] > 0]).compute(), model.predict(X[X[:, 0] > 0]))


def test_bags():
    texts = ["good fine", "fine day", "bad day", "bad awful"]
    model = make_pipeline(TextVectorizer(), MultinomialNB()).fit(texts, [1, 1, 0, 0])
    assert predict(model, db.from_sequence(texts, 3)).compute().tolist() == [1, 1, 0, 0]
    sentences = [[{"word": word} for word in text.split()] for text in texts]
    tagger = CRF().fit(sentences, [["A", "A"], ["A", "N"], ["A", "N"], ["A", "A"]])
    tags = predict(tagger, db.from_sequence(sentences, 3)).compute(scheduler="sync")
    assert list(map(list, tags)) == list(map(list, tagger.predict(sentences)))


def test_errors():
    with pytest.raises(NotFittedError):
        predict(Ridge(), cut(X))
    with pytest.raises(AttributeError, match="predict_proba"):
        predict_proba(Ridge().fit(X, TARGET), cut(X))
    with pytest.raises(ValueError, match="X has 2 features"):
        predict(Ridge().fit(X, TARGET), cut(X[:, :2]))
    with pytest.raises(TypeError, match="must be a Dask array"):
        predict(Ridge().fit(X, TARGET), X)
    with pytest.raises(ValueError, match="answer each row by itself"):
        transform(FunctionTransformer(lambda X: X[:1]), da.from_array(X, 300)).compute()
