"""From raw tables and text to the matrices that models take."""

from chalklearn._core.peers import fall_through as _fall_through
from chalklearn.preprocessing._standard_scaler import StandardScaler
from chalklearn.preprocessing._table_encoder import TableEncoder
from chalklearn.preprocessing._text_vectorizer import TextVectorizer
from chalklearn.preprocessing._tokens import tokenize

__all__ = ["StandardScaler", "TableEncoder", "TextVectorizer", "tokenize"]
__getattr__ = _fall_through(__name__)
