"""Checks of the encoders."""

import pandas as pd

from chalklearn._verification._check import Pair, beside_sklearn, check, rows_alone
from chalklearn.preprocessing import StandardScaler, TableEncoder, TextVectorizer, tokenize
from chalklearn.testing._reference import results_of


@check("StandardScaler", "a worked example")
def scaled() -> Pair:
    return StandardScaler().fit([[1], [5]]).transform([[3], [7]]), [[0], [2]]


scaler = beside_sklearn(StandardScaler(), rows_alone, "transform mean_ var_")


@check("TableEncoder", "a worked example")
def encoded() -> Pair:
    table = pd.DataFrame({"age": [20, 40, None], "town": ["Ayr", "Hull", "Ayr"]})
    return TableEncoder().fit_transform(table), [[-1, 0, 1, 0], [1, 0, 0, 1], [0, 1, 1, 0]]


@check("tokenize, TextVectorizer", "a worked example")
def counted() -> Pair:
    counts = TextVectorizer().fit(["red wine", "white wine"]).transform(["Red, red wine!"])
    return [tokenize("Tea 不好"), counts], [["tea", "不", "好", "不好"], [[2, 0, 1]]]


@check("TextVectorizer", "counting the tokens of tokenize")
def counted_one_by_one() -> Pair:
    texts = [f"Teapots at £{i}, teapotted in 好不好看 or हिन्दी" for i in range(12)]
    X = (model := TextVectorizer()).fit_transform(texts)
    return X, [[tokenize(text).count(term) for term in model.vocabulary_] for text in texts]


@check("TextVectorizer tfidf", "scikit-learn", library="sklearn")
def weighted() -> Pair:
    from sklearn.feature_extraction.text import TfidfVectorizer

    texts = ["red wine red rose", "white wine", "white rose of york", "wine"]
    return results_of(TextVectorizer("tfidf"), TfidfVectorizer(), texts)
