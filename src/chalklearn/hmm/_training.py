"""From an estimator's settings to a run of Baum-Welch: its states, priors and starting points."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from chalklearn._core.alerts import warn
from chalklearn._core.checks import check_numbers
from chalklearn._core.memory import require_memory
from chalklearn._core.progress import progress
from chalklearn._core.types import Array, Indices
from chalklearn._numerics.distributions import check_distributions
from chalklearn._numerics.em import Run, Steps, best_run, moves_less_than
from chalklearn.hmm._baum_welch import BaumWelch, Labelled, Learner, Model
from chalklearn.hmm._markov import Markov
from chalklearn.hmm._monitoring import AssignedMonitor
from chalklearn.hmm._symbols import UNSEEN, are_codes, as_codes, look_up, names_in

if TYPE_CHECKING:
    from chalklearn.hmm._base import BaseHMM

_SLIGHT = 0.01  # a fall in the log-likelihood of the whole data: one per cent of the likelihood


class Monitor(NamedTuple):
    """How a fit went. Pickles and model files know it by this module and name."""

    history: list[float]  # the log-likelihood at the start of each iteration
    converged: bool  # whether the last two differ by less than tol, and not after a fall
    iter: int
    n_iter: int
    tol: float
    verbose: bool


def number_states(
    given: Any, n_components: int, kept: list[Any] | None
) -> tuple[list[Any], Indices | None]:
    """Return the names of the states, and the number of each step's label.

    The default of one component leaves their count to the labels. States without a name get their
    number for one.
    """
    if given is None:
        return kept or list(range(n_components)), None
    if kept:
        labels = look_up(given, kept, "states")
        if (strangers := np.flatnonzero(labels == UNSEEN)).size:
            raise ValueError(
                f"states holds {given[strangers[0]]!r}, and the parameters that init_params keeps "
                f"are for {kept[:10]}. Assign their names to states_, or initialise them all."
            )
        return kept, labels
    if are_codes(given):
        labels = as_codes(given, "states")
        _require_room(int(labels.max()) + 1)
        names: list[Any] = list(range(labels.max() + 1))
    else:
        names = names_in(given, "states")
        labels = look_up(given, names, "states")
    if 1 < n_components < len(names):
        raise ValueError(f"states calls for {len(names)} states, so raise n_components to that.")
    return names + list(range(len(names), n_components)), labels


def _require_room(k: int) -> None:
    require_memory(16 * 8 * k * k, f"A chain of {k:,} states", "Use fewer, numbered from 0.")


def check_prior(
    hmm: "BaseHMM", name: str, shape: tuple[int, ...], least: float = 0, *, per_state: bool = False
) -> Array:
    """Return a parameter that is a number or an array, spread over the shape that it applies to.

    With `per_state`, a vector that does not fit the last axis may fit the first.
    """
    values = np.asarray(getattr(hmm, name), np.float64)
    if per_state and values.shape == shape[:1] != shape[-1:]:
        values = values.reshape(-1, *[1] * (len(shape) - 1))
    try:
        values = np.broadcast_to(values, shape)
    except ValueError:
        raise ValueError(f"{name} has shape {values.shape}. Give a number, or {shape}.") from None
    if check_numbers(values, shape, np.float64, name).min() < least:
        raise ValueError(f"{name} holds {values.min():g}, and must not be negative.")
    return values


def extra_counts(
    hmm: "BaseHMM", letter: str, prior: str, shape: tuple[int, ...], has_labels: bool
) -> Array | None:
    """A Dirichlet prior's mode adds its parameter less one. None means not in `params`."""
    extra: Array = check_prior(hmm, prior, shape) - 1 + has_labels * hmm.smoothing
    return extra if letter in hmm.params else None


def baum_welch(
    hmm: "BaseHMM", learner: Learner, bounds: Indices, labels: Indices | None
) -> BaumWelch:
    k, has_labels = len(hmm.states_), labels is not None
    _require_room(k)
    extra_starts = extra_counts(hmm, "s", "startprob_prior", (k,), has_labels)
    extra_moves = extra_counts(hmm, "t", "transmat_prior", (k, k), has_labels)
    return BaumWelch(learner, bounds, labels, extra_starts, extra_moves, hmm.n_jobs)


def train(hmm: "BaseHMM", steps: Steps, learner: Learner, labelled: Labelled | None) -> None:
    is_hidden = labelled is None or labelled.n_unlabelled > 0
    n_init, n_iter = (hmm.n_init, hmm.n_iter) if is_hidden else (1, 2)
    assigned = None if type(hmm.monitor_) is Monitor else AssignedMonitor(hmm.monitor_)

    def has_converged(history: list[float], model: Model) -> bool:
        if assigned:
            _store(hmm, model)  # a monitor may score the model as it learns
            is_met = assigned.hears(history)
        else:
            is_met = moves_less_than(hmm.tol)(history, model)
        # With nothing hidden, count once and score the result.
        return is_met if is_hidden else len(history) == 2

    with progress(hmm, n_init * n_iter) as report:
        starts = _starts(hmm, learner, labelled, n_init)
        run = best_run(steps, starts, ("n_iter", n_iter), has_converged, report)
    _store(hmm, run.parameters)
    hmm._review(learner)
    if assigned is None:
        hmm.monitor_ = _record(hmm, run, is_hidden)
    elif n_init > 1 or not n_iter:
        assigned.show(run.history)


def _store(hmm: "BaseHMM", model: Model) -> None:
    hmm.startprob_, hmm.transmat_ = map(np.array, model.markov)
    hmm._store(model.emissions)


def _record(hmm: "BaseHMM", run: Run, is_hidden: bool) -> Monitor:
    history, converged = run.history, run.converged
    if converged and is_hidden and (fall := max(history) - history[-1]) > min(hmm.tol, _SLIGHT):
        converged = False
        warn(
            f"The log-likelihood came to rest {fall:.3g} below its highest value, so the fit has "
            "not converged to a peak. A prior can pull it down, and so can collinear columns. "
            "Weaken the priors, unless you mean them to prevail.",
            ConvergenceWarning,
        )
    return Monitor(history, converged, len(history), hmm.n_iter, hmm.tol, hmm.verbose)


def _starts(
    hmm: "BaseHMM", learner: Learner, labelled: Labelled | None, n_init: int
) -> Iterator[Model]:
    """EM cannot leave zero and is slow to leave its neighbourhood, so no guess comes near it."""
    k, rng = len(hmm.states_), check_random_state(hmm.random_state)
    for attempt in range(n_init):
        if labelled is not None:
            start, transitions = labelled.markov()
        else:
            start, transitions = np.full(k, 1 / k), hmm._guess_transitions(k, attempt == 0, rng)
        if hmm._keeps("s"):
            start = check_distributions(hmm.startprob_, (k,), "startprob_")
        if hmm._keeps("t"):
            transitions = check_distributions(hmm.transmat_, (k, k), "transmat_", hmm.states_)
        emissions = learner.guess(labelled and labelled.emitted, attempt == 0, rng)
        yield Model(Markov(start, transitions), emissions)
