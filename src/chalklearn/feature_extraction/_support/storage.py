"""What a model file holds of these estimators. Columns and idf are checked as they are used."""

from chalklearn._model_files._schema import Part, State
from chalklearn._text.numbering import IndexCache
from chalklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

_COUNTS = State(
    "vocabulary_ fixed_vocabulary_ _index_cache",
    {"index cache": Part(IndexCache, "")},  # which comes back empty
    {"_index_cache": lambda model: isinstance(model._index_cache, IndexCache)},
)
BY_CLASS = {
    CountVectorizer: _COUNTS,
    TfidfVectorizer: _COUNTS.plus("idf_")._replace(attributes={"idf_": "_idf"}),
}
