"""Latent Dirichlet allocation, by variational EM (Li Hang, chapter 20).

Each of K topics is a distribution φ_k ~ Dir(β) over V words, and each of M documents is a mixture
θ_m ~ Dir(α) of the topics. Every word of document m picks a topic z from θ_m, and then comes from
φ_z. The data are the counts c_mv of word v in document m.

The posterior is replaced by the nearest product of q(θ_m) = Dir(γ_m), q(φ_k) = Dir(λ_k) and
q(z = k) = η_mvk. With ψ the digamma function, E[ln φ_kv] = ψ(λ_kv) − ψ(Σ_v λ_kv). Repeat:

1. The E step. For each document m, alternate until γ_m settles:
   a. η_mvk ∝ exp(E[ln φ_kv] + ψ(γ_mk)), with a sum of 1 over k
   b. γ_mk = α + Σ_v c_mv η_mvk
2. The M step: λ_kv = β + Σ_m c_mv η_mvk

The book's φ_kv is a parameter, in proportion to the sum in step 2. Here it keeps its prior, so that
no word has probability 0, and α is given rather than estimated.

The online method (Hoffman, Blei and Bach 2010) runs step 1 on a batch of S documents. Its t-th step
scales their sum by M / S, and moves λ only a share ρ_t = (τ + t)^(−κ) of the way to the result.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from numbers import Integral, Real
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from chalklearn._core import parameters as allowed
from chalklearn._core.alerts import warn
from chalklearn._core.checks import check_is_fitted, check_not_negative, check_table
from chalklearn._core.docstrings import with_sections
from chalklearn._core.fitting import fitting
from chalklearn._core.kernel import kernel
from chalklearn._core.memory import require_memory
from chalklearn._core.parameters import check_argument, check_parameters, keep_parameters
from chalklearn._core.progress import progress
from chalklearn._core.sklearn_private import Interval, StrOptions
from chalklearn._core.snapshots import SnapshotMixin
from chalklearn._core.types import Checked, Indices, Matrix, Table
from chalklearn.decomposition._variational import fitted
from chalklearn.decomposition._variational.bound import documents_bound, perplexity_of
from chalklearn.decomposition._variational.corpus import Corpus, as_corpus, blocks_of, total_count
from chalklearn.decomposition._variational.dirichlet import (
    Topics,
    as_topics,
    divergence,
    exp_expected_log,
    word_weights,
)
from chalklearn.decomposition._variational.inference import (
    Settings,
    expected_counts,
    infer,
    infer_from_ones,
)
from chalklearn.decomposition._variational.scheduling import in_parts


class WordCounts(NamedTuple):
    """counts[j, k] = Σ_m c_mv η_mvk, for the words v = columns[j] that some documents have."""

    columns: Indices
    counts: Matrix


def near_one(random: np.random.RandomState, n_rows: int, width: int) -> Matrix:
    """Return the start of λ or γ. The topics would never part if they began alike."""
    return random.gamma(100, 0.01, (n_rows, width))


def e_step(
    corpus: Corpus,
    topics: Topics,
    settings: Settings,
    random: np.random.RandomState,
    n_jobs: int | None,
) -> WordCounts:
    """Step 1, which returns the sum that step 2 needs."""
    phi = word_weights(topics, corpus.columns, n_jobs).weights
    start = partial(near_one, random, width=len(topics.lam))
    q = infer(corpus, phi, start, len(topics.lam), settings, n_jobs)
    return WordCounts(corpus.columns, expected_counts(corpus, phi, q, n_jobs))


def m_step(
    topics: Topics, found: WordCounts, beta: float, scale: float, rho: float, n_jobs: int | None
) -> None:
    """Step 2. In batch EM, ρ = scale = 1."""
    work = partial(_move_topics, topics, found, beta, scale, rho)
    in_parts(work, len(topics.lam), topics.lam.size / 2 + found.counts.size, n_jobs)


@kernel
def _move_topics(
    topics: Topics, found: WordCounts, beta: float, scale: float, rho: float, first: int, stop: int
) -> None:
    """λ_kv <- (1 − ρ) λ_kv + ρ (β + scale Σ_m c_mv η_mvk), for first <= k < stop"""
    for k in range(first, stop):
        lam, total = topics.lam[k], 0.0
        for v in range(len(lam)):
            lam[v] = (1 - rho) * lam[v] + rho * beta
            total += lam[v]
        for j in range(len(found.columns)):
            lam[found.columns[j]] += rho * scale * found.counts[j, k]
            total += rho * scale * found.counts[j, k]
        topics.totals[k] = total


class Batch(NamedTuple):
    """The documents of one step of EM."""

    e_step: Callable[[Topics], WordCounts]
    scale: float  # M / S


def variational_em(
    topics: Topics,
    batches: Iterable[Batch],
    beta: float,
    rates: Iterator[float],
    n_jobs: int | None,
) -> None:
    """Make one pass over the documents. Batch EM has them all in one batch, and rates of 1."""
    for batch in batches:
        found = batch.e_step(topics)
        m_step(topics, found, beta, batch.scale, next(rates), n_jobs)


_PRIOR = [None, Interval(Real, fitted.LEAST, fitted.MOST, closed="both")]


@with_sections()
class LatentDirichletAllocation(
    SnapshotMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator  # type: ignore[misc]
):  # fmt: skip
    """Finds topics in a table of word counts, and describes each document as a mixture of them.

    Parameters
    ----------
    n_components : int, default 10
        K, the number of topics.
    doc_topic_prior, topic_word_prior : float, optional
        α and β, which are 1 / K by default. A smaller α gives a document fewer topics, and a
        smaller β gives a topic fewer words.
    learning_method : {"batch", "online"}, default "batch"
        Whether `fit` updates the topics once in each pass, or after each `batch_size` documents.
    learning_decay, learning_offset : float, default 0.7 and 10
        κ and τ in the online rate (τ + t)^(−κ). Convergence needs κ above 0.5.
    max_iter : int, default 10
        The most passes that `fit` makes over the documents.
    batch_size : int, default 128
        The documents in an online step.
    evaluate_every : int, default -1
        If positive, compute `bound_` after this many passes, and stop once it has settled.
    total_samples : float, default 1e6
        M for `partial_fit`: the number of documents in the whole collection.
    perp_tol : float, default 0.1
        The change in `bound_` between evaluations below which `fit` stops.
    mean_change_tol : float, default 1e-3
        A document's inference stops when its γ_k change by less than this, on average.
    max_doc_update_iter : int, default 100
        The most updates of a document's γ in one E step.
    {n_jobs}
    verbose : int, default 0
    random_state : int or RandomState, optional
        Draws the start of λ and of each γ.

    Attributes
    ----------
    components_ : array of shape (n_components, n_features)
        λ, which is β plus the expected count of each word in each topic. Divide a row by its sum
        for the topic's probabilities.
    exp_dirichlet_component_ : array of shape (n_components, n_features)
        exp E[ln φ], which `transform` uses.
    bound_ : float
        exp(−evidence lower bound / words) at the end of `fit`; lower is better. Unlike
        `perplexity`, it includes the topics' divergence from their prior.
    doc_topic_prior_, topic_word_prior_ : float
    n_iter_ : int
        The passes that `fit` made.
    n_batch_iter_ : int
        t for the next step, which is one more than the M steps so far.
    random_state_ : RandomState

    Examples
    --------
    >>> from chalklearn.decomposition import LatentDirichletAllocation
    >>> X = [[5, 4, 0, 0], [6, 3, 0, 0], [0, 0, 4, 5], [0, 0, 5, 4]]
    >>> model = LatentDirichletAllocation(2, random_state=0).fit(X)
    >>> model.components_.round(1).tolist()
    [[11.5, 7.5, 0.5, 0.5], [0.5, 0.5, 9.5, 9.5]]
    >>> model.transform([[3, 3, 1, 1]]).round(2).tolist()
    [[0.73, 0.27]]

    References
    ----------
    Blei, D. M., Ng, A. Y. and Jordan, M. I. (2003). Latent Dirichlet allocation. *Journal of
    Machine Learning Research* 3, 993–1022.

    Hoffman, M. D., Blei, D. M. and Bach, F. (2010). Online learning for latent Dirichlet
    allocation. *Advances in Neural Information Processing Systems* 23.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "n_components": [allowed.COUNT],
        "doc_topic_prior": _PRIOR,
        "topic_word_prior": _PRIOR,
        "learning_method": [StrOptions({"batch", "online"})],
        "learning_decay": [allowed.UP_TO_ONE],
        "learning_offset": [Interval(Real, 1, None, closed="left")],
        "max_iter": [allowed.COUNT_OR_ZERO],
        "batch_size": [allowed.COUNT],
        "evaluate_every": [Integral],
        "total_samples": [allowed.POSITIVE],
        "perp_tol": [allowed.NOT_NEGATIVE],
        "mean_change_tol": [allowed.NOT_NEGATIVE],
        "max_doc_update_iter": [allowed.COUNT_OR_ZERO],
        "n_jobs": allowed.N_JOBS,
        "verbose": ["verbose"],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        n_components: int = 10,
        *,
        doc_topic_prior: float | None = None,
        topic_word_prior: float | None = None,
        learning_method: str = "batch",
        learning_decay: float = 0.7,
        learning_offset: float = 10.0,
        max_iter: int = 10,
        batch_size: int = 128,
        evaluate_every: int = -1,
        total_samples: float = 1e6,
        perp_tol: float = 0.1,
        mean_change_tol: float = 1e-3,
        max_doc_update_iter: int = 100,
        n_jobs: int | None = None,
        verbose: int = 0,
        random_state: Any = None,
    ) -> None:
        keep_parameters(self, locals())

    def fit(self, X: Table, y: Any = None) -> Self:
        """Learn the topics from X, which has a row for each document and a column for each word."""
        with fitting(self) as attempt:
            attempt.start_afresh()
            X = self._counts(X, reset=True)
            topics, corpus = self._start(), as_corpus(X)
            parts = self._mini_batches(X) if self.learning_method == "online" else [corpus]
            batches = [self._batch(part, X.shape[0]) for part in parts]
            bound = partial(documents_bound, corpus, settings=self._settings(), n_jobs=self.n_jobs)
            self._train(topics, batches, bound, total_count(X))
            self._store(topics, X.dtype)
        return self

    def partial_fit(self, X: Table, y: Any = None) -> Self:
        """Take online steps on X, as part of a collection of `total_samples` documents."""
        with fitting(self):
            is_first = not hasattr(self, "components_")
            X = self._counts(X, reset=is_first)
            if is_first:
                topics, dtype = self._start(), X.dtype
            else:
                topics, dtype = fitted.topics_of(self), fitted.float_type(self)
                self.random_state_ = fitted.own_generator(self)
            batches = (self._batch(part, self.total_samples) for part in self._mini_batches(X))
            beta = fitted.prior(self, "topic_word_prior_")
            variational_em(topics, batches, beta, self._rates(is_online=True), self.n_jobs)
            self._store(topics, dtype)
        return self

    def transform(self, X: Table, *, normalize: bool = True) -> Matrix:
        """Return each document's expected share of each topic, or without `normalize` its γ."""
        check_argument("transform", "normalize", normalize, "boolean")
        X, settings = self._query(X), self._settings()
        n_topics = self._n_features_out
        require_memory(8 * X.shape[0] * n_topics, "The result", "Transform fewer documents.")
        result = np.empty((X.shape[0], n_topics), fitted.float_type(self))
        for rows, corpus in blocks_of(X, n_topics):
            phi = fitted.weights_of(self, corpus.columns)
            gamma = infer_from_ones(corpus, phi, n_topics, settings, self.n_jobs).gamma
            result[rows] = gamma / gamma.sum(axis=1, keepdims=True) if normalize else gamma
        return result

    def fit_transform(self, X: Table, y: Any = None, *, normalize: bool = True) -> Matrix:
        """Learn the topics from X, and return `transform(X)`."""
        with fitting(self):
            return self.fit(X).transform(X, normalize=normalize)

    def score(self, X: Table, y: Any = None) -> float:
        """Return a lower bound on the log-likelihood of X's documents, given the fitted topics."""
        return self._score(self._query(X))

    def perplexity(self, X: Table, sub_sampling: bool = False) -> float:
        """Return exp(−score / words) for the documents of X. Lower is better.

        With `sub_sampling`, take X as a sample of the `total_samples` training documents, and
        estimate the `bound_` that they would have.
        """
        X = self._query(X)
        if not (n_words := total_count(X)):
            raise ValueError("X has no words that the model knows, so it has no perplexity.")
        bound = self._score(X)
        if sub_sampling:
            lam, beta = fitted.topics_of(self).lam, fitted.prior(self, "topic_word_prior_")
            bound -= divergence(lam, beta, self.n_jobs) * X.shape[0] / self.total_samples
        return perplexity_of(bound, n_words)

    def _score(self, X: Checked) -> float:
        topics, settings = fitted.topics_of(self), self._settings()
        parts = (corpus for _, corpus in blocks_of(X, len(topics.lam)))
        return sum(documents_bound(corpus, topics, settings, self.n_jobs) for corpus in parts)

    def _counts(self, X: Table, *, reset: bool) -> Checked:
        X = check_table(self, X, reset=reset)
        check_not_negative(X, "counts of words")
        if total_count(X) > fitted.MOST:
            raise ValueError(f"X's counts add up to more than {fitted.MOST:g}. Rescale them.")
        return X

    def _query(self, X: Table) -> Checked:
        check_is_fitted(self, "components_")
        check_parameters(self)
        return self._counts(X, reset=False)

    def _settings(self) -> Settings:
        alpha, most = fitted.prior(self, "doc_topic_prior_"), min(self.max_doc_update_iter, 2**62)
        return Settings(alpha, float(self.mean_change_tol), int(most))

    def _start(self) -> Topics:
        K, V = int(self.n_components), self.n_features_in_
        require_memory(32 * K * V, f"A model of {K:,} topics and {V:,} words", "Use fewer.")
        self.doc_topic_prior_ = self.doc_topic_prior or 1 / K
        self.topic_word_prior_ = self.topic_word_prior or 1 / K
        self.random_state_ = check_random_state(self.random_state)
        self.n_iter_, self.n_batch_iter_ = 0, 1
        return as_topics(near_one(self.random_state_, K, V))

    def _mini_batches(self, X: Checked) -> Iterator[Corpus]:
        size = int(self.batch_size)
        return (as_corpus(X, slice(first, first + size)) for first in range(0, X.shape[0], size))

    def _batch(self, corpus: Corpus, n_documents: float) -> Batch:
        settings, random = self._settings(), self.random_state_
        step = partial(e_step, corpus, settings=settings, random=random, n_jobs=self.n_jobs)
        return Batch(step, float(n_documents / corpus.n_documents))

    def _rates(self, is_online: bool) -> Iterator[float]:
        """Yield ρ_t for each step, and count the steps."""
        tau, kappa = float(self.learning_offset), float(self.learning_decay)
        while True:
            t, self.n_batch_iter_ = self.n_batch_iter_, self.n_batch_iter_ + 1
            yield float(tau + t) ** -kappa if is_online else 1.0

    def _train(
        self, topics: Topics, batches: list[Batch], bound: Callable[[Topics], float], n_words: float
    ) -> None:
        """Make passes until `max_iter`, or until the whole bound, as a perplexity, has settled."""
        if not n_words:
            warn("Every count in X is zero, so the topics learn nothing. Check the vectorizer.")
        beta, rates = float(self.topic_word_prior_), self._rates(self.learning_method == "online")

        def evaluate() -> float:
            return perplexity_of(bound(topics) - divergence(topics.lam, beta, self.n_jobs), n_words)

        latest, change, is_current = math.inf, math.inf, False
        with progress(self, self.max_iter) as report:
            while self.n_iter_ < self.max_iter and not change < self.perp_tol:
                variational_em(topics, batches, beta, rates, self.n_jobs)
                self.n_iter_ += 1
                is_current = self.evaluate_every > 0 and self.n_iter_ % self.evaluate_every == 0
                if is_current:
                    earlier, latest = latest, evaluate()
                    change = abs(latest - earlier)
                measures = {"perplexity": latest} if is_current else {}
                report.advance(steps=self.n_batch_iter_ - 1, **measures)
        self.bound_ = np.float64(latest if is_current else evaluate())
        if 0 < self.perp_tol <= change < math.inf:
            warn(
                f"After {self.n_iter_} passes the training perplexity was still changing by "
                f"{change:.3g}, and perp_tol is {self.perp_tol:g}. Raise max_iter.",
                ConvergenceWarning,
            )

    def _store(self, topics: Topics, dtype: Any) -> None:
        if not topics.totals.max() < np.finfo(np.float32).max:
            raise ValueError("A topic's counts add up to over 3e38. Lower total_samples.")
        weights = exp_expected_log(topics, self.n_jobs)
        self.components_ = topics.lam.astype(dtype, copy=False)
        self.exp_dirichlet_component_ = weights.astype(dtype, copy=False)

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float32", "float64"]
        return tags
