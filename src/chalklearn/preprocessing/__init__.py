"""From raw tables and text to the matrices that models take."""

from chalklearn.preprocessing._scaler import StandardScaler
from chalklearn.preprocessing._table import TableEncoder
from chalklearn.preprocessing._tokens import tokenize
from chalklearn.preprocessing._vectorizer import TextVectorizer

__all__ = ["StandardScaler", "TableEncoder", "TextVectorizer", "tokenize"]
