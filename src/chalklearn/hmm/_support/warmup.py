"""Small fits that reach every kernel of this family, in every type."""

import numpy as np

from chalklearn._warmup.exercises import labels, tables
from chalklearn.hmm import CategoricalHMM, GaussianHMM, MultinomialHMM, PoissonHMM


def hmm() -> None:
    X = next(tables())
    gaussians = [(GaussianHMM(2, kind), X) for kind in ("diag", "full")]
    counts = [(cls(2), np.eye(2)[np.arange(8) % 2]) for cls in (MultinomialHMM, PoissonHMM)]
    for model, steps in [(CategoricalHMM(2), labels(X)), *gaussians, *counts]:
        model.fit(steps).sample(2)
        for method in model.score, model.predict, model.predict_proba, model.filter:
            method(steps)
        model.n_best(steps, 2)
