"""Checks of the vectorizers."""

import math
from collections import Counter
from typing import Any

import numpy as np

from chalklearn._verification._check import Check, Pair, check
from chalklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from chalklearn.testing._reference import results_of


def _texts() -> list[str]:
    """Return enough text for the kernels to take it, with short, long and accented words."""
    words = ["The", "a", "red", "rosé", "of", "wine,", "winemaker", "winemaking", " Вино", "1982"]
    rng = np.random.default_rng(0)
    return [" ".join(rng.choice(words, size)) for size in rng.integers(12, size=20)]


@check("CountVectorizer", "a worked example")
def counted() -> Pair:
    model = CountVectorizer().fit(["red wine", "white wine"])
    return model.transform(["Red, red wine!"]), [[2, 0, 1]]


@check("TfidfVectorizer", "a worked example")
def weighted() -> Pair:
    model = TfidfVectorizer().fit(["red wine", "white wine"])
    weights = np.array([[2 * (1 + math.log(3 / 2)), 0, 1]])
    return model.transform(["Red, red wine!"]), weights / np.linalg.norm(weights)


@check("CountVectorizer n-grams", "counting in Python")
def counted_one_by_one() -> Pair:
    model = CountVectorizer(analyzer="char", ngram_range=(1, 9))
    counts = [Counter(terms) for terms in map(model.build_analyzer(), _texts())]
    terms = sorted(set().union(*counts))
    return model.fit_transform(_texts()), [[row[term] for term in terms] for row in counts]


def _beside_sklearn(model: Any, variant: str) -> Check:
    def run() -> Pair:
        from sklearn.feature_extraction import text

        reference = getattr(text, type(model).__name__)(**model.get_params())
        return results_of(model, reference, _texts(), names=["transform"])

    return check(f"{type(model).__name__} {variant}", "scikit-learn", library="sklearn")(run)


words = _beside_sklearn(TfidfVectorizer(ngram_range=(1, 2), stop_words="english"), "words")
characters = _beside_sklearn(CountVectorizer(analyzer="char_wb", ngram_range=(2, 4)), "char_wb")
