"""CRF: the estimator of a linear-chain conditional random field.

`fit` runs the numbered steps of `_training.py`, which minimise the function in `_likelihood.py`.
`predict` uses the Viterbi algorithm, in `_numerics/chains/viterbi.py`.
"""

from collections.abc import Callable, Collection, Iterable
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator

from chalklearn._core.checks import check_is_fitted
from chalklearn._core.fitting import fitting
from chalklearn._core.parameters import COUNT, check_argument, keep_parameters
from chalklearn._core.progress import progress
from chalklearn._core.snapshots import SnapshotMixin
from chalklearn._core.types import Array
from chalklearn._numerics.chains.backward import marginals
from chalklearn._numerics.chains.forward import log_partition
from chalklearn._numerics.chains.machinery.batches import ScoredSequences
from chalklearn._numerics.chains.n_best import n_best
from chalklearn._numerics.chains.viterbi import viterbi
from chalklearn.crf._encoding.labels import by_sequence, classes_in, label_numbers, read_labels
from chalklearn.crf._encoding.tokens import read_corpus, renumbered
from chalklearn.crf._likelihood import NegativeLogLikelihood
from chalklearn.crf._rules import Rules, rules_for, warn_of_unused_rules
from chalklearn.crf._settings import CONSTRAINTS, settings_of
from chalklearn.crf._training import check_scales, choose_features, minimise
from chalklearn.crf._weights import Weights

Sequences = Iterable[Any]


class CRF(SnapshotMixin, BaseEstimator):  # type: ignore[misc]
    """Labels each token of a sequence, from its features and from its neighbours' labels.

    X is a list of sequences, and a sequence is a list of tokens. A token is a list of strings, or a
    dict whose values are strings, numbers, or further lists and dicts. A sequence may also be a
    `pycrfsuite.ItemSequence`. y has a list of labels for each sequence. For every parameter, None
    means the default that is given here.

    Parameters
    ----------
    c1, c2 : float, default=0 and 1
        The penalty on the weights is c1 Σ |w| + c2 Σ w². With c1, many become exactly zero.
    max_iterations : int or None
        The most iterations of L-BFGS. By default there is no limit.
    min_freq : float, default=0
        Leave out a feature whose values add up to less than this in size.
    all_possible_states, all_possible_transitions : bool, default=False
        Also give a weight to each attribute with each label, or to each pair of labels, that the
        training data never shows together. It can then count against them.
    scheme : "BIO" or None
        Forbid I-X anywhere but after B-X or I-X.
    forbidden_starts : list of labels, or None
        Labels that may not begin a sequence.
    forbidden_transitions : list of pairs of labels, or None
        In each pair, the second may not follow the first. These rules hold in training and in
        prediction, and may also be set after `fit`.
    epsilon : float, default=1e-5
        Stop once the gradient g and the weights w have ‖g‖ <= epsilon max(‖w‖, 1).
    period, delta : int and float, default=10 and 1e-5
        Also stop once `period` iterations lower the loss by less than `delta` of itself.
    num_memories, max_linesearch : int, default=6 and 20
        How many steps L-BFGS remembers, and how many lengths it tries for each.
    algorithm : {"lbfgs", "l2sgd"}, default="lbfgs"
        Both minimise the same loss, and here both mean L-BFGS.
    linesearch : str or None
        Accepted; there is one line search.
    calibration_eta, calibration_rate, calibration_samples : number or None
        Accepted; L-BFGS has no learning rate to calibrate.
    calibration_candidates, calibration_max_trials : int or None
        Likewise.
    pa_type, c, error_sensitive, averaging, variance, gamma : None
        Refused, as are their algorithms "ap", "pa" and "arow".
    model_filename, keep_tempfiles, trainer_cls : None
        Refused: nothing is written to a file.
    verbose : bool, default=False
        Show progress.
    n_jobs : int or None
        Threads. None means all that the process may use. The result does not depend on it.

    Attributes
    ----------
    classes_ : list
        The labels, in order of appearance.
    state_features_ : dict
        The weight of each (attribute, label) that has one. {"word": "cat"} is "word:cat".
    transition_features_ : dict
        The weight of each (label, next label) that has one.
    attributes_ : list of str
        The attributes that have a weight. `num_attributes_` counts them.
    loss_ : float
        Minus the log-likelihood of the training labels, plus the penalty.
    loss_curve_ : list of float
        The loss after each of the `n_iter_` iterations.
    validation_scores_ : list of float
        The accuracy on `X_dev` after each iteration, if that was given.

    Examples
    --------
    >>> from chalklearn.crf import CRF
    >>> X = [[{"word": word} for word in text.split()] for text in ("dogs bark", "cats sleep")]
    >>> model = CRF().fit(X, [["NOUN", "VERB"]] * 2)
    >>> model.predict_single([{"word": "cats"}, {"word": "purr"}])
    ['NOUN', 'VERB']

    References
    ----------
    Lafferty, McCallum and Pereira (2001). Conditional random fields: probabilistic models for
    segmenting and labeling sequence data. ICML, 282-289.

    Andrew and Gao (2007). Scalable training of L1-regularized log-linear models. ICML.

    Li Hang. Statistical Learning Methods, chapter 11: the BFGS algorithm for learning, and the
    Viterbi algorithm for prediction.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = CONSTRAINTS

    def __init__(
        self,
        algorithm: str | None = None,
        min_freq: float | None = None,
        all_possible_states: bool | None = None,
        all_possible_transitions: bool | None = None,
        c1: float | None = None,
        c2: float | None = None,
        max_iterations: int | None = None,
        num_memories: int | None = None,
        epsilon: float | None = None,
        period: int | None = None,
        delta: float | None = None,
        linesearch: str | None = None,
        max_linesearch: int | None = None,
        calibration_eta: float | None = None,
        calibration_rate: float | None = None,
        calibration_samples: int | None = None,
        calibration_candidates: int | None = None,
        calibration_max_trials: int | None = None,
        pa_type: None = None,
        c: None = None,
        error_sensitive: None = None,
        averaging: None = None,
        variance: None = None,
        gamma: None = None,
        verbose: bool = False,
        model_filename: None = None,
        keep_tempfiles: bool = False,
        trainer_cls: None = None,
        *,
        scheme: str | None = None,
        forbidden_starts: Collection[Any] | None = None,
        forbidden_transitions: Collection[tuple[Any, Any]] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        keep_parameters(self, locals())

    def fit(
        self,
        X: Sequences,
        y: Sequences,
        X_dev: Sequences | None = None,
        y_dev: Sequences | None = None,
    ) -> Self:
        """Find the weights by L-BFGS. Held-out sequences are only scored, at each iteration."""
        with fitting(self):
            settings, corpus = settings_of(self), read_corpus(X)
            labels = read_labels(y, corpus.bounds)
            self.classes_ = classes_in(labels)
            numbers, rules = label_numbers(labels, self.classes_), self._rules()
            rules.check(numbers, corpus.bounds, self.classes_)
            warn_of_unused_rules(self.classes_, self.forbidden_starts, self.forbidden_transitions)
            validate = self._validation_scorer(X_dev, y_dev, corpus.names)
            check_scales(corpus, settings)

            features = choose_features(corpus, numbers, rules, settings)  # Step 1
            f = NegativeLogLikelihood(corpus, numbers, features, rules, settings.c2, self.n_jobs)
            iterates = minimise(f, settings)  # Steps 2 to 4
            self.loss_curve_: list[float] = []
            self.validation_scores_: list[float] = []
            with progress(self, settings.max_iterations) as report:
                last = next(iterates)  # w = 0
                for last in iterates:
                    self.loss_curve_.append(last.value)
                    measures = {"accuracy": validate(f.weights(last.theta))} if validate else {}
                    self.validation_scores_ += measures.values()
                    report.advance(loss=last.value, **measures)
            self.loss_, self.n_iter_ = last.value, len(self.loss_curve_)
            self._weights, kept = f.weights(last.theta).without_zeros()
            self._attribute_numbers = {corpus.names[a]: i for i, a in enumerate(kept.tolist())}
        return self

    def predict(self, X: Sequences) -> Array:
        """Return each sequence's likeliest labels by Viterbi's algorithm, as an array of lists."""
        scored = self._scored(X)
        return by_sequence(self._named(scored.run(viterbi)[1]), scored.bounds)

    def predict_single(self, xseq: Iterable[Any]) -> list[Any]:
        """Return one sequence's likeliest labels."""
        return list(self.predict([xseq])[0])

    def predict_marginals(self, X: Sequences) -> Array:
        """Return a list for each sequence, with a dict of label probabilities at each token."""
        scored = self._scored(X)
        rows = scored.run(marginals)[1].tolist()
        return by_sequence([dict(zip(self.classes_, p, strict=True)) for p in rows], scored.bounds)

    def predict_marginals_single(self, xseq: Iterable[Any]) -> list[dict[Any, float]]:
        """Return `predict_marginals` of one sequence."""
        return list(self.predict_marginals([xseq])[0])

    def n_best(self, X: Sequences, n: int) -> list[list[tuple[float, list[Any]]]]:
        """Return each sequence's n likeliest labellings, as pairs (ln P(labels | X), labels)."""
        check_argument("n_best", "n", n, COUNT)
        scored = self._scored(X)
        ranked = scored.each_sequence(partial(n_best, n=n))
        return [
            [(min(score - log_Z, 0.0), self._named(path)) for score, path in paths]
            for paths, log_Z in zip(ranked, scored.each_sequence(log_partition), strict=True)
        ]

    def score(self, X: Sequences, y: Sequences) -> float:
        """Return the share of tokens that `predict` labels correctly."""
        scored = self._scored(X)
        return _accuracy(scored, label_numbers(read_labels(y, scored.bounds), self.classes_))

    @property
    def attributes_(self) -> list[str]:
        check_is_fitted(self)
        return list(self._attribute_numbers)

    @property
    def num_attributes_(self) -> int:
        return len(self.attributes_)

    @property
    def state_features_(self) -> dict[tuple[str, Any], float]:
        names, (features, w, _) = self.attributes_, self._weights
        attributes = [names[a] for a in features.attributes().tolist()]
        pairs = zip(attributes, self._named(features.labels), strict=True)
        return dict(zip(pairs, w.tolist(), strict=True))

    @property
    def transition_features_(self) -> dict[tuple[Any, Any], float]:
        check_is_fitted(self)
        labels, w = self.classes_, self._weights.transitions
        return {(labels[i], labels[j]): float(w[i, j]) for i, j in np.argwhere(w)}

    def _validation_scorer(
        self, X: Sequences | None, y: Sequences | None, names: list[str]
    ) -> Callable[[Weights], float] | None:
        """Return the function from weights to their accuracy on X_dev, if that was given."""
        if X is None and y is None:
            return None
        if X is None or y is None:
            raise ValueError("Give X_dev and y_dev together, or neither.")
        corpus = renumbered(read_corpus(X), {name: a for a, name in enumerate(names)})
        truth, rules = label_numbers(read_labels(y, corpus.bounds), self.classes_), self._rules()
        return lambda weights: _accuracy(weights.scored(corpus, rules, self.n_jobs), truth)

    def _rules(self) -> Rules:
        rules = self.scheme, self.forbidden_starts, self.forbidden_transitions
        check_argument("CRF", "scheme", self.scheme, *CONSTRAINTS["scheme"])
        return rules_for(self.classes_, *rules)

    def _scored(self, X: Sequences) -> ScoredSequences:
        check_is_fitted(self)
        self._weights.check(len(self._attribute_numbers), len(self.classes_))
        corpus = renumbered(read_corpus(X), self._attribute_numbers)
        return self._weights.scored(corpus, self._rules(), self.n_jobs)

    def _named(self, numbers: Array) -> list[Any]:
        return [self.classes_[j] for j in numbers.tolist()]


def _accuracy(scored: ScoredSequences, truth: Array) -> float:
    return float(np.mean(scored.run(viterbi)[1] == truth))
