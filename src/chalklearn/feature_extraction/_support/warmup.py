"""Small fits that reach every kernel of this family, in every type."""

from chalklearn.feature_extraction.text import TfidfVectorizer

_TEXTS = [f"These few words are document number {i}" for i in range(200)]


def vectorizers() -> None:
    for analyzer in "word", "char", "char_wb":
        # With this many n-grams, the table of terms has to grow.
        model = TfidfVectorizer(analyzer=analyzer, ngram_range=(1, 40))
        model.fit(_TEXTS).transform(_TEXTS)
