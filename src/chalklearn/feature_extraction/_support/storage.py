"""What a model file holds of these estimators. Columns and idf are checked as they are used."""

from chalklearn._model_files._schema import State
from chalklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

BY_CLASS = {
    CountVectorizer: State("vocabulary_ fixed_vocabulary_"),
    TfidfVectorizer: State("vocabulary_ fixed_vocabulary_ idf_", attributes={"idf_": "_idf"}),
}
