"""Small fits that reach every kernel of this family, in every type."""

from chalklearn._warmup.exercises import fit_and_use
from chalklearn.preprocessing import StandardScaler, TextVectorizer


def preprocessing() -> None:
    fit_and_use(StandardScaler(with_mean=False))


def text() -> None:
    texts = [" ".join(map(str, range(i, i + 20))) for i in range(0, 4000, 20)]
    TextVectorizer("tfidf", ngram_range=(1, 4)).fit(texts).transform(texts)
