"""Cross-validating candidates on threads, and fitting one on all the rows."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from sklearn.base import clone

from chalklearn._core.interruptible import map_interruptibly
from chalklearn._core.threads import one_thread, thread_count
from chalklearn._core.types import Array
from chalklearn.auto._candidates import Candidate
from chalklearn.auto._fitted.bounds import smoothed
from chalklearn.auto._preparation import PreparedFold
from chalklearn.auto._training.learners import assembled, trained
from chalklearn.ensemble._support.rounds import keep_first_rounds

Item = TypeVar("Item")
Result = TypeVar("Result")


class Trial(NamedTuple):
    """A cross-validated candidate."""

    candidate: Candidate  # ready to be fitted on all the rows
    models: list[Any]  # one for each fold
    answers: Array  # for the held-out rows, fold after fold


def cross_validate(candidates: Sequence[Candidate], folds: list[PreparedFold]) -> list[Trial]:
    side_by_side(lambda fold: fold.prepare(x.steps for x in candidates), folds)
    pairs = [(candidate, fold) for candidate in candidates for fold in folds]
    learners = iter(side_by_side(lambda pair: trained(*pair), pairs))
    return [_trial(candidate, [next(learners) for _ in folds], folds) for candidate in candidates]


def _trial(candidate: Candidate, learners: list[Any], folds: list[PreparedFold]) -> Trial:
    if candidate.chooses_rounds:
        candidate = _with_best_rounds(candidate, learners, folds)
    pairs = list(zip(learners, folds, strict=True))
    answers = np.concatenate(
        [fold.problem.answers(x, fold.after(candidate.steps).test) for x, fold in pairs]
    )
    if not np.isfinite(answers).all():
        raise ValueError("Its predictions are not finite.")
    models = [assembled(candidate, learner, fold) for learner, fold in pairs]
    answers = smoothed(answers, candidate.smoothing) if candidate.smoothing else answers
    return Trial(candidate, models, np.maximum(answers, 0) if candidate.needs_floor else answers)


def _with_best_rounds(
    candidate: Candidate, learners: list[Any], folds: list[PreparedFold]
) -> Candidate:
    """Stop every fold at the round whose mean held-out loss is least.

    Each fold's own best round would flatter it. More rows bear more rounds, so the fit on all of
    them gets somewhat more.
    """
    curves = [learner.validation_score_ for learner in learners]
    length = max(map(len, curves))
    mean = np.mean([np.pad(curve, (0, length - len(curve)), "edge") for curve in curves], axis=0)
    n_rounds = int(mean[1:].argmax()) + 1
    for learner in learners:
        keep_first_rounds(learner, n_rounds)
    growth = len(folds[0].problem.y) / np.mean([len(fold.y) for fold in folds])
    rounds = {"max_iter": math.ceil(n_rounds * growth**0.5), "early_stopping": False}
    learner = clone(candidate.learner).set_params(**rounds)
    return candidate._replace(learner=learner, settings=candidate.settings | rounds)


def fit_on_all(candidates: Sequence[Candidate], rows: PreparedFold) -> list[Any]:
    rows.prepare(candidate.steps for candidate in candidates)
    return side_by_side(lambda x: assembled(x, trained(x, rows), rows), candidates)


def side_by_side(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Map over the items with a thread for each, or in turn if each can use the threads better."""
    if 2 * len(items) <= thread_count(None):
        return [function(item) for item in items]

    def run(item: Item) -> Result:
        with one_thread():
            return function(item)

    return map_interruptibly(run, items, None)
