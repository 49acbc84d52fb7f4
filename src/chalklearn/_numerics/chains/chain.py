"""The model that inference is given, in the symbols of a hidden Markov model.

    π_i        the probability that a sequence begins in state i
    a_ij       the probability of a transition from state i to state j; these form the matrix A
    b_j(o_t)   the probability that state j emits o_t, the observation at step t

A path of states z_1, ..., z_T has the score

    s(z) = ln π[z_1] + Σ_t ln a[z_t-1, z_t] + Σ_t ln b[z_t](o_t)

and the partition function is Z = Σ_z e^s(z). In a hidden Markov model with parameters λ and
observations O, e^s(z) = P(O, z | λ) and so Z = P(O | λ). In a CRF, ln a and ln b are sums of
weights, and Z is the normaliser Z(x). A score of minus infinity forbids a path.

The forward and Viterbi algorithms take a `Chain`, the table log_b[t, j] = ln b_j(o_t), and the
`Batch` that says where in that table each sequence begins. They overwrite the table. Formulas count
steps from 1, and the code counts them from 0. The book writes i_t for the state z_t.
"""

from typing import NamedTuple

import numpy as np

from chalklearn._core.types import Array, Indices, Matrix, Vector
from chalklearn._numerics.row_products import padded_rows


class Chain(NamedTuple):
    """π and A, in each form that is needed. No entry is above 1, so no product overflows."""

    log_pi: Vector
    log_A: Matrix
    log_A_T: Matrix  # the transpose, whose row j holds the transitions into state j
    pi: Vector
    log_A_rows: Vector  # these three are padded for vector instructions
    A_rows: Vector
    A_T_rows: Vector


def new_chain(log_pi: Vector, log_A: Matrix) -> Chain:
    log_pi, log_A = np.array(log_pi, np.float64), np.array(log_A, np.float64, order="C")
    k, log_A_T = len(log_pi), log_A.T.copy()
    rows = padded_rows(3 * k, k).reshape(3, k, -1)
    rows[:2, :, :k], rows[2, :, :k] = log_A, log_A_T
    np.exp(both := rows[1:], out=both)  # the padding becomes 1, so it never seems to underflow
    return Chain(log_pi, log_A, log_A_T, np.exp(log_pi), *rows.reshape(3, -1))


class Lattice(NamedTuple):
    """The trellis that the forward algorithm fills and the backward one reads. Row t is step t."""

    is_first: Array  # whether step t begins a sequence; true just past the last step, too
    log_b: Matrix  # ln b_j(o_t) - offset_t
    offsets: Vector  # taken from each row of ln b, so that e^log_b stays in range
    p: Matrix  # p_t(j) ∝ P(z_t = j | o_1, ..., o_t-1), or its logarithm if it is tiny
    is_in_logs: Array  # whether row t of p holds a logarithm
    alpha: Matrix  # α_t(j) ∝ P(z_t = j | o_1, ..., o_t)
    c: Vector  # what α_t was divided by
    scratch: Vector  # a padded row to work in


def path_score(chain: Chain, log_b: Matrix, is_first: Array, z: Indices) -> float:
    """Return s(z), added over the sequences."""
    transitions = np.where(is_first[:-1], chain.log_pi[z], chain.log_A[np.roll(z, 1), z])
    return float(transitions.sum() + log_b[np.arange(len(z)), z].sum())
