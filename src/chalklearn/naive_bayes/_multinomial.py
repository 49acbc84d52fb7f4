"""Multinomial naive Bayes: a document is a bag of words, drawn from its class's distribution.

The steps are those of `_naive_bayes.py`. Feature x_j is the count of word j, one of V words.

1b. P(word j | c) = (N_cj + α) / (Σ_j N_cj + α V), where N_cj is the word's count in class c.
2.  The log-likelihood of a document is Σ_j x_j ln P(word j | c).
"""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from chalklearn._core import parameters as allowed
from chalklearn._core.checks import check_finite_table, check_not_negative, check_table
from chalklearn._core.docstrings import with_sections
from chalklearn._core.parameters import keep_parameters
from chalklearn._core.types import Checked, Matrix, Table
from chalklearn._numerics.scores import linear_scores
from chalklearn.naive_bayes._machinery.class_statistics import Targets, class_sums
from chalklearn.naive_bayes._naive_bayes import NaiveBayes, log_frequencies, sum_with_log_zero
from chalklearn.naive_bayes._parameters import SMOOTHING, SMOOTHING_CONSTRAINTS, checked_alpha


@with_sections(smoothing=SMOOTHING)
class MultinomialNB(NaiveBayes):
    """Naive Bayes for counts, such as those of words.

        P(word j | c) = (N_cj + α) / (Σ_j N_cj + α V)

    N_cj is the word's count in class c, and V is the size of the vocabulary.

    Parameters
    ----------
    {smoothing}
    {n_jobs}

    Attributes
    ----------
    classes_, class_count_, class_log_prior_ : arrays of shape (n_classes,)
    feature_count_, feature_log_prob_ : arrays of shape (n_classes, n_features)
        N_cj and ln P(word j | c).

    Examples
    --------
    >>> from chalklearn.naive_bayes import MultinomialNB
    >>> model = MultinomialNB().fit([[3, 0], [1, 2]], ["ham", "spam"])
    >>> model.predict_proba([[0, 1]]).round(2).tolist()
    [[0.25, 0.75]]

    References
    ----------
    McCallum, A. and Nigam, K. (1998). A comparison of event models for naive Bayes text
    classification. *AAAI-98 Workshop on Learning for Text Categorization*, 41–48.

    Li Hang. *Statistical Learning Methods*, algorithm 4.1.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **SMOOTHING_CONSTRAINTS,
        "n_jobs": allowed.N_JOBS,
    }
    _statistics_attribute = "feature_count_"
    _input_tags = "sparse", "positive_only"
    _has_poor_score = True

    def __init__(
        self,
        *,
        alpha: ArrayLike = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: ArrayLike | None = None,
        n_jobs: int | None = None,
    ) -> None:
        keep_parameters(self, locals())

    def _check_input(self, X: Table, reset: bool) -> tuple[Checked, int]:
        # Both steps are sums over a sparse row's entries, so these may be unsorted or repeated.
        checked = check_table(self, X, reset=reset, lazily=sparse.issparse(X), sort=False)
        if (checked.data if sparse.issparse(checked) else checked).min(initial=0) < 0:
            check_not_negative(checked := check_table(self, X, reset=False), "counts")
        return checked, checked.shape[0]

    def _sufficient_statistics(self, X: Checked, targets: Targets) -> Matrix:
        return class_sums(X, targets, self.n_jobs)

    def _estimate_conditionals(self, N: Matrix) -> None:
        """Step 1b: P(word j | c) = (N_cj + α) / Σ_j (N_cj + α)"""
        # In Fortran order, one word's logs are adjacent in memory, as prediction reads them.
        self.feature_log_prob_ = np.asfortranarray(log_frequencies(N + checked_alpha(self)))

    def _log_likelihood(self, X: Checked) -> Matrix:
        """Step 2: Σ_j x_j ln P(word j | c)"""

        def weighted_sum(logs: Matrix) -> Matrix:
            return linear_scores(X, logs.T, np.zeros(len(logs)), self.n_jobs)

        log_p = np.asarray(self.feature_log_prob_, np.float64)
        if np.isfinite(L := weighted_sum(log_p)).all():
            return L
        check_finite_table(X)
        return sum_with_log_zero(weighted_sum, log_p)
