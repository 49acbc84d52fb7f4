"""Small fits that reach every kernel of this family, in every type."""

import numpy as np

from chalklearn._warmup.exercises import fit_and_use
from chalklearn.naive_bayes import BernoulliNB, CategoricalNB, GaussianNB, MixedNB, MultinomialNB


def naive_bayes() -> None:
    fit_and_use(BernoulliNB(), BernoulliNB(binarize=None), GaussianNB(), MultinomialNB())
    fit_and_use(MixedNB(), dense_only=True)
    CategoricalNB().fit(np.eye(2), [0, 1]).predict(np.eye(2))
