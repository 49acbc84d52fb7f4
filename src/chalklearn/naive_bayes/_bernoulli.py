"""BernoulliNB: each word is in a document or not, by the toss of its own coin."""

from numbers import Real
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from chalklearn._core import parameters as allowed
from chalklearn._core.checks import check_table
from chalklearn._core.docstrings import with_sections
from chalklearn._core.parameters import keep_parameters
from chalklearn._core.sklearn_private import Interval
from chalklearn._core.types import Checked, Matrix, Table
from chalklearn._numerics.distributions import log
from chalklearn._numerics.scores import linear_scores
from chalklearn.naive_bayes._base import (
    SMOOTHING,
    SMOOTHING_CONSTRAINTS,
    Labelled,
    NaiveBayes,
    checked_alpha,
    log_shares,
    smoothed_log_prior,
)
from chalklearn.naive_bayes._counts import class_sums


@with_sections(smoothing=SMOOTHING)
class BernoulliNB(NaiveBayes):
    """Naive Bayes for yes-or-no features, where a no is evidence too.

        p_cj = P(x_j = 1 | c) = (N_cj + α) / (N_c + 2α)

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
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **SMOOTHING_CONSTRAINTS,
        "binarize": [Interval(Real, 0, None, closed="left"), None],
        "n_jobs": allowed.N_JOBS,
    }
    _kept_as = "feature_count_"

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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.classifier_tags.poor_score = True
        return tags

    def _read(self, X: Table, reset: bool) -> tuple[Checked, int]:
        X = check_table(self, X, reset=reset)
        values = X.data if sparse.issparse(X) else X
        if self.binarize is None:
            if values.size and not 0 <= values.min() <= values.max() <= 1:
                raise ValueError("X has values outside 0 to 1. Give binarize a threshold.")
            return X, X.shape[0]
        yes = (values > self.binarize).view(np.uint8)
        if sparse.issparse(X):
            yes = sparse.csr_array((yes, X.indices, X.indptr), X.shape)
        return yes, X.shape[0]

    def _summarise(self, X: Checked, rows: Labelled) -> Matrix:
        return class_sums(X, rows, self.n_jobs)

    def _estimate(self, N: Matrix) -> None:
        self.feature_count_, self.class_log_prior_ = N, smoothed_log_prior(self)
        yes_and_no = np.stack([N, np.maximum(self.class_count_[:, None] - N, 0)])
        logs = log_shares(yes_and_no + checked_alpha(self), axis=0)
        self.feature_log_prob_ = np.asfortranarray(logs[0])

    def _log_likelihood(self, X: Checked) -> Matrix:
        """Σ_j ln(1 - p_cj) + Σ_j x_j (ln p_cj - ln(1 - p_cj)), so that only a yes costs time"""
        log_yes = np.asarray(self.feature_log_prob_, np.float64)
        if not log_yes.max() <= 0:
            raise ValueError("feature_log_prob_ must hold logs of probabilities. Fit again.")
        log_no = log(-np.expm1(log_yes))
        if min(log_yes.min(), log_no.min()) != -np.inf:
            return self._sum(X, log_yes, log_no)
        # Unsmoothed, some answers are impossible. Those that no class allows tell nothing.
        never = [logs == -np.inf for logs in (log_yes, log_no)]
        sums = self._sum(X, np.where(never[0], 0, log_yes), np.where(never[1], 0, log_no))
        n_impossible = self._sum(X, *(1.0 * (mask & ~mask.all(axis=0)) for mask in never))
        return np.where(n_impossible > 0, -np.inf, sums)

    def _sum(self, X: Checked, if_yes: Matrix, if_no: Matrix) -> Matrix:
        return linear_scores(X, (if_yes - if_no).T, if_no.sum(axis=1), self.n_jobs)
