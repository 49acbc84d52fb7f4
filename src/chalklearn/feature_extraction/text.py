"""Counts of words, and TF-IDF, with scikit-learn's vocabulary and values."""

from chalklearn.feature_extraction._count_vectorizer import CountVectorizer
from chalklearn.feature_extraction._tfidf_vectorizer import TfidfVectorizer

__all__ = ["CountVectorizer", "TfidfVectorizer"]
