"""Bernoulli naive Bayes: each feature is 1 or 0, as when a word is in a document or is not.

The steps are those of `_naive_bayes.py`. Of the N_c rows in class c, N_cj have x_j = 1.

1b. p_cj = P(x_j = 1 | c) = (N_cj + α) / (N_c + 2α)
2.  The log-likelihood of a row is Σ_j x_j ln p_cj + (1 − x_j) ln(1 − p_cj).
"""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from chalklearn._core import parameters as allowed
from chalklearn._core.checks import check_finite_table, check_table
from chalklearn._core.docstrings import with_sections
from chalklearn._core.memory import row_blocks
from chalklearn._core.parameters import keep_parameters
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Array, Checked, Matrix, Table
from chalklearn._numerics.distributions import log
from chalklearn._numerics.scores import linear_scores
from chalklearn.naive_bayes._machinery.class_statistics import Targets, class_sums
from chalklearn.naive_bayes._naive_bayes import NaiveBayes, frequencies, sum_with_log_zero
from chalklearn.naive_bayes._parameters import SMOOTHING, SMOOTHING_CONSTRAINTS, checked_alpha

_BLOCK_ENTRIES = 2**17


@with_sections(smoothing=SMOOTHING)
class BernoulliNB(NaiveBayes):
    """Naive Bayes for yes-or-no features, where a no is evidence too.

        p_cj = P(x_j = 1 | c) = (N_cj + α) / (N_c + 2α)

    Of the N_c training rows in class c, N_cj have a yes for feature j.

    Parameters
    ----------
    {smoothing}
    binarize : float or None, default 0
        A value above this is a yes. With None, X must already lie between 0 and 1.
    {n_jobs}

    Attributes
    ----------
    classes_, class_count_, class_log_prior_ : arrays of shape (n_classes,)
    feature_count_, feature_log_prob_ : arrays of shape (n_classes, n_features)
        N_cj and ln p_cj.

    Examples
    --------
    >>> from chalklearn.naive_bayes import BernoulliNB
    >>> model = BernoulliNB().fit([[1, 0], [0, 1]], ["ham", "spam"])
    >>> model.predict_proba([[0, 5]]).round(2).tolist()
    [[0.2, 0.8]]

    References
    ----------
    McCallum, A. and Nigam, K. (1998). A comparison of event models for naive Bayes text
    classification. *AAAI-98 Workshop on Learning for Text Categorization*, 41–48.

    Li Hang. *Statistical Learning Methods*, algorithm 4.1.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **SMOOTHING_CONSTRAINTS,
        "binarize": [allowed.NOT_NEGATIVE, None],
        "n_jobs": allowed.N_JOBS,
    }
    _statistics_attribute = "feature_count_"
    _input_tags = ("sparse",)
    _has_poor_score = True

    def __init__(
        self,
        *,
        alpha: ArrayLike = 1.0,
        force_alpha: bool = True,
        binarize: float | None = 0.0,
        fit_prior: bool = True,
        class_prior: ArrayLike | None = None,
        n_jobs: int | None = None,
    ) -> None:
        keep_parameters(self, locals())

    def _check_input(self, X: Table, reset: bool) -> tuple[Checked, int]:
        X = check_table(self, X, reset=reset, lazily=self.binarize is not None)
        values = X.data if sparse.issparse(X) else X
        if self.binarize is None:
            if values.size and not 0 <= values.min() <= values.max() <= 1:
                raise ValueError("X has values outside 0 to 1. Give binarize a threshold.")
            return X, X.shape[0]
        yes = _binarised(values, self.binarize, self.n_jobs)
        if sparse.issparse(X):
            yes = sparse.csr_array((yes, X.indices, X.indptr), X.shape)
        return yes, X.shape[0]

    def _sufficient_statistics(self, X: Checked, targets: Targets) -> Matrix:
        return class_sums(X, targets, self.n_jobs)

    def _estimate_conditionals(self, N: Matrix) -> None:
        """Step 1b: add α to the counts of both yes and no, and take the share of yes."""
        yes_and_no = np.stack([N, np.maximum(self.class_count_[:, None] - N, 0)])
        yes_and_no += checked_alpha(self)
        self.feature_log_prob_ = np.asfortranarray(log(frequencies(yes_and_no, axis=0)[0]))

    def _log_likelihood(self, X: Checked) -> Matrix:
        """Step 2, as Σ_j ln(1 − p_cj) + Σ_j x_j (ln p_cj − ln(1 − p_cj)): zeros cost no time."""

        def weighted_sum(if_yes: Matrix, if_no: Matrix) -> Matrix:
            return linear_scores(X, (if_yes - if_no).T, if_no.sum(axis=1), self.n_jobs)

        log_yes = np.asarray(self.feature_log_prob_, np.float64)
        if not log_yes.max() <= 0:
            raise ValueError("feature_log_prob_ must hold logs of probabilities. Fit again.")
        log_no = log(-np.expm1(log_yes))
        if min(log_yes.min(), log_no.min()) == -np.inf:
            return sum_with_log_zero(weighted_sum, log_yes, log_no)
        return weighted_sum(log_yes, log_no)


def _binarised(values: Array, threshold: float, n_jobs: int | None) -> Array:
    """Return 1 where a value is above the threshold. Each block is checked while it is cached."""
    yes = np.empty(values.shape, bool)

    def fill(block: slice) -> bool:
        np.greater(values[block], threshold, out=yes[block])
        return bool(np.isfinite(values[block]).all())

    most_rows = _BLOCK_ENTRIES * len(values) // (values.size + 1) + 1
    if not all(parallel_map(fill, row_blocks(len(values), 0, most_rows), n_jobs)):
        check_finite_table(values)
    return yes.view(np.uint8)
