"""The Baum-Welch algorithm (Li Hang, Algorithm 10.4): EM for a hidden Markov model λ = (π, A, B).

1. Initialisation: choose a first model, as `_initialisation.py` does.
2. Recursion: repeat these two steps.
   E step: with the forward and backward algorithms, compute
       γ_t(i)    = P(z_t = i | O, λ)
       ξ_t(i, j) = P(z_t = i, z_t+1 = j | O, λ)
   M step: re-estimate
       π_i    = γ_1(i)
       a_ij   = Σ_t ξ_t(i, j) / Σ_t γ_t(i),      over t = 1, ..., T - 1
       b_j(k) = Σ_(t: o_t = k) γ_t(j) / Σ_t γ_t(j)
3. Termination: return the last model, once the likelihood has converged.

Here z_t is the hidden state at step t, which the book writes as i_t. o_t is the observation, O is
all the observations, and k is a symbol. Each denominator is the sum of its row of numerators, so
the M step only has to normalise expected counts. For b_j(k), the methods of
`_emissions/categorical.py` call the functions `count_symbols` and `reestimate` of this file.

We go beyond the book in four ways. The counts are added over many sequences. Priors add
pseudocounts to them. A label rules out the other states at its step, so that with every step
labelled the expected counts are plain ones. And where b_j is a Gaussian, Poisson or multinomial
distribution, it is fitted to the observations with the weights γ_t(j), in `_emissions`.
"""

from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.progress import Progress
from chalklearn._core.threads import thread_count
from chalklearn._core.types import Array, Indices, Matrix, Vector
from chalklearn._numerics import em
from chalklearn._numerics.chains.backward import backward
from chalklearn._numerics.chains.forward import forward
from chalklearn._numerics.chains.long_sequences.pieces import Piece, pieces
from chalklearn._numerics.chains.machinery.batches import ScoredSequences
from chalklearn._numerics.merging import merged
from chalklearn._numerics.short_vectors import add_scaled
from chalklearn._numerics.vectors import total
from chalklearn.hmm._model import Learner, Model, TrainingData

Pseudocounts = tuple[Vector | None, Matrix | None]  # for π and A; None keeps a parameter fixed


class ExpectedCounts(NamedTuple):
    """The numerators of the M step, added over the sequences."""

    gamma_1: Vector  # γ_1(i)
    xi: Matrix  # Σ_t ξ_t(i, j)
    emitted: Any  # Σ_(t: o_t = k) γ_t(j), or weighted sums of the rows


def baum_welch(
    initial_models: Iterable[Model],
    e_step_on_data: em.EStep,
    priors: Pseudocounts,
    learner: Learner,
    n_iter: int,
    stop: em.StoppingRule,
    report: Progress,
) -> em.Run:
    """Run steps 2 and 3 from each of step 1's models, and return the likeliest run.

    `e_step_on_data` is `e_step` below, with the training data already given. (On Dask, it adds up
    `e_step` over the partitions.) The general EM loop alternates it with `m_step`, which is step 2,
    until `stop` finds that the likelihood has converged, which is step 3.
    """
    steps = em.Steps(e_step_on_data, partial(m_step, priors, learner))
    runs = (em.expectation_maximization(steps, x, n_iter, stop, report) for x in initial_models)
    return em.likeliest_run(runs, "n_iter")


def e_step(data: TrainingData, model: Model) -> tuple[float, ExpectedCounts]:
    """Step 2, the E step. Return ln P(O | λ), and the expected counts under λ."""
    sequences, n_jobs = _scored(data, model), data.n_jobs
    parts = pieces(sequences, model.emissions.min_batch_cells(data))
    if len(parts) > 1 and len(parts) >= thread_count(n_jobs):  # so each piece has one thread
        data = data._replace(n_jobs=1)
        sequences = _scored(data, model)

    def count(piece: Piece) -> tuple[float, ExpectedCounts]:
        log_likelihood, lattice = forward(piece.chain, piece.log_b(sequences), piece.batch)  # α
        gamma, gamma_1, xi = backward(piece.chain, lattice)  # β, and from both, γ and ξ
        del lattice  # frees α
        if piece.batch.first_position:  # this piece continues a sequence
            gamma_1[:] = 0
        emitted = model.emissions.statistics(data, piece.rows, piece.without_extra_step(gamma))
        return log_likelihood, ExpectedCounts(gamma_1, xi, emitted)

    return merged(count, parts, n_jobs)  # the sum over the pieces


def _scored(data: TrainingData, model: Model) -> ScoredSequences:
    """Return the sequences with their scores. A label rules out the other states at its step."""
    log_b_of = model.emissions.log_b_function(data.X, data.n_jobs)

    def labelled_log_b(rows: slice) -> Matrix:
        log_b = log_b_of(rows)
        if data.labels is not None:
            labels = data.labels[rows, None]
            log_b[(labels >= 0) & (labels != np.arange(len(model.pi)))] = -np.inf
        return log_b

    return ScoredSequences(model.chain(), labelled_log_b, data.bounds, data.n_jobs)


@kernel
def count_symbols(o: Indices, gamma: Matrix, counts: Matrix) -> None:
    """counts[k, j] += Σ_(t: o_t = k) γ_t(j). A missing o_t is negative, and counts for nothing."""
    for t in range(len(o)):
        if o[t] >= 0:
            add_scaled(1.0, gamma[t], counts[o[t]])


def m_step(priors: Pseudocounts, learner: Learner, old: Model, counts: ExpectedCounts) -> Model:
    """Step 2, the M step. A probability of zero in π or A stays zero, whatever its prior."""
    pi_prior, A_prior = priors
    pi = reestimate(old.pi, counts.gamma_1, pi_prior, keeps_zeros=True)  # π_i ∝ γ_1(i)
    A = reestimate(old.A, counts.xi, A_prior, keeps_zeros=True)  # a_ij ∝ Σ_t ξ_t(i, j)
    B = learner.reestimate(old.emissions, counts.emitted)  # b_j(k) ∝ Σ_(t: o_t = k) γ_t(j)
    return Model(pi, A, B)


def reestimate(old: Array, counts: Array, pseudocounts: Any, keeps_zeros: bool = False) -> Array:
    """Return π, A or B with each row re-estimated, or as it was if `pseudocounts` is None."""
    if pseudocounts is None:
        return old
    new, counts = np.array(old, order="C"), np.add(counts, pseudocounts, order="C")
    _normalise(counts.reshape(-1, new.shape[-1]), new.reshape(-1, new.shape[-1]), keeps_zeros)
    return new


@kernel
def _normalise(counts: Matrix, P: Matrix, keeps_zeros: bool) -> None:
    """P_ij <- n_ij / Σ_j n_ij, where n = max(count, 0). A row without any count stays as it is."""
    for i in range(len(P)):
        n, p = counts[i], P[i]
        for j in range(len(p)):
            n[j] = 0.0 if n[j] < 0 or (keeps_zeros and p[j] == 0) else n[j]
        row_total = total(n)
        for j in range(len(p) if row_total > 0 else 0):
            p[j] = n[j] / row_total
