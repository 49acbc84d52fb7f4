"""Checks of latent Dirichlet allocation."""

import numpy as np
from scipy.special import digamma, gammaln

from chalklearn._verification._check import Pair, beside_sklearn, check, counts
from chalklearn.decomposition._lda import LatentDirichletAllocation


@check("LatentDirichletAllocation", "one topic's closed form")
def lda_with_one_topic() -> Pair:
    """Nothing is hidden then, so λ is the exact posterior, and the bound is the evidence."""
    X, beta = counts()[0], 0.3
    model = LatentDirichletAllocation(1, topic_word_prior=beta, max_iter=1).fit(X)
    lam, V = beta + X.sum(axis=0), X.shape[1]
    evidence = gammaln(lam).sum() - gammaln(lam.sum()) - V * gammaln(beta) + gammaln(V * beta)
    score = X.sum(axis=0) @ (digamma(lam) - digamma(lam.sum()))
    ours = [model.components_[0], model.bound_, model.score(X)]
    return ours, [lam, np.exp(-evidence / X.sum()), score]


def _documents() -> Pair:
    return counts()[0], None


# scikit-learn's digamma function is good to about nine digits.
lda_batch, lda_online = (
    beside_sklearn(
        LatentDirichletAllocation(
            2,
            learning_method=method,
            max_iter=1,
            max_doc_update_iter=8,
            batch_size=50,
            random_state=0,
        ),
        _documents,
        "transform components_ bound_",
        1e-6,
        method,
    )
    for method in ("batch", "online")
)
