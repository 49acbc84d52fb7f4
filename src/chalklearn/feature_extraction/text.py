"""Counts of words, and TF-IDF, with scikit-learn's vocabulary and values."""

from chalklearn._core.peers import fall_through as _fall_through
from chalklearn.feature_extraction._count_vectorizer import CountVectorizer
from chalklearn.feature_extraction._tfidf_vectorizer import TfidfVectorizer

__all__ = ["CountVectorizer", "TfidfVectorizer"]
__getattr__ = _fall_through(__name__)
