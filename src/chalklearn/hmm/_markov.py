"""The Markov chain of hidden states, apart from what they emit."""

from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn._numerics.chain import Chain, new_chain
from chalklearn._numerics.distributions import log


class Markov(NamedTuple):
    start: Vector  # π_j = P(z_0 = j)
    transitions: Matrix  # A_ij = P(z_t+1 = j | z_t = i)

    def chain(self) -> Chain:
        return new_chain(log(self.start), log(self.transitions))

    def ahead(self, now: Vector | None, n_steps: int) -> Matrix:
        """P(z_t+h) = P(z_t) A^h for h = 1, 2, ... With no present state, begin at π."""
        future = np.empty((n_steps, len(self.start)))
        for h in range(n_steps):
            future[h] = self.start if now is None else now @ self.transitions
            now = future[h] = future[h] / future[h].sum()
        return future

    def walk(self, n_steps: int, first: int | None, rng: np.random.RandomState) -> Indices:
        """Draw a path, from π or from a given state."""
        start = self.start if first is None else np.eye(len(self.start))[first]
        states = np.empty(n_steps, np.int64)
        _walk(ladders(np.vstack([self.transitions, start])), rng.random(n_steps), states)
        return states


def ladders(P: Matrix) -> Matrix:
    """Return each row's running sums, which end at exactly 1."""
    sums = np.cumsum(P, axis=1)
    return np.ascontiguousarray(sums / sums[:, -1:])


@kernel
def _walk(ladders: Matrix, draws: Vector, states: Indices) -> None:
    """z_t is the first rung above a uniform draw, on z_t-1's ladder. The last ladder is π's."""
    state = len(ladders) - 1
    for t in range(len(draws)):
        ladder, state = ladders[state], 0
        while ladder[state] <= draws[t]:
            state += 1
        states[t] = state


def stationary_distribution(A: Matrix) -> Vector:
    """Solve π A = π. All of π lies on the one group of states that the chain cannot leave."""
    n_groups, groups = connected_components(A > 0, connection="strong")
    leaks = (A > 0) & (groups[:, None] != groups)
    closed = np.setdiff1d(np.arange(n_groups), groups[leaks.any(axis=1)])
    if len(closed) > 1:
        raise ValueError(
            f"transmat_ has {len(closed)} groups of states that never reach each other, so no one "
            "stationary distribution. Use forecast, which knows where the chain has been."
        )
    pi, inside = np.zeros(len(A)), groups == closed[0]
    pi[inside] = _balance(A[np.ix_(inside, inside)])
    return pi


def _balance(A: Matrix) -> Vector:
    """Fold each state's flows into the earlier states', then unfold. No step subtracts."""
    for n in range(len(A) - 1, 0, -1):
        A[:n, n] /= A[n, :n].sum()
        A[:n, :n] += np.outer(A[:n, n], A[n, :n])
    pi = np.eye(len(A))[0]
    for n in range(1, len(A)):
        pi[n] = pi[:n] @ A[:n, n]
        pi /= pi.sum()
    return np.asarray(pi)
