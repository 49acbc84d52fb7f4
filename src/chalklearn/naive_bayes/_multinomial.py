"""MultinomialNB: a document is a bag of words, drawn from its class's distribution."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from chalklearn._core import parameters as allowed
from chalklearn._core.checks import check_not_negative, check_table
from chalklearn._core.docstrings import with_sections
from chalklearn._core.parameters import keep_parameters
from chalklearn._core.types import Checked, Matrix, Table
from chalklearn.naive_bayes._base import (
    SMOOTHING,
    SMOOTHING_CONSTRAINTS,
    Labelled,
    NaiveBayes,
    checked_alpha,
    log_shares,
    smoothed_log_prior,
)
from chalklearn.naive_bayes._counts import class_sums, weighted_logs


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
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **SMOOTHING_CONSTRAINTS,
        "n_jobs": allowed.N_JOBS,
    }
    _kept_as = "feature_count_"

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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        tags.classifier_tags.poor_score = True
        return tags

    def _read(self, X: Table, reset: bool) -> tuple[Checked, int]:
        X = check_table(self, X, reset=reset, lazily=sparse.issparse(X))
        check_not_negative(X, "counts")
        return X, X.shape[0]

    def _summarise(self, X: Checked, rows: Labelled) -> Matrix:
        return class_sums(X, rows, self.n_jobs)

    def _estimate(self, N: Matrix) -> None:
        self.feature_count_, self.class_log_prior_ = N, smoothed_log_prior(self)
        # In Fortran order a word's logs lie together, as prediction reads them.
        self.feature_log_prob_ = np.asfortranarray(log_shares(N + checked_alpha(self)))

    def _log_likelihood(self, X: Checked) -> Matrix:
        """Σ_j x_j ln P(word j | c)"""
        return weighted_logs(X, np.asarray(self.feature_log_prob_, np.float64), self.n_jobs)
