"""A restricted Boltzmann machine's energy, and the probabilities that follow from it.

The binary visible units v and hidden units h are row vectors. With the weights W, the visible
biases b and the hidden biases c, their energy and their probability are

    E(v, h) = -v·b - h·c - v W hᵀ,    P(v, h) ∝ exp(-E(v, h))

σ is the logistic function. The matrices V and H have one v or h in each row.
"""

from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import read_only
from chalklearn._core.types import Array, Checked, Indices, Matrix, Vector
from chalklearn._core.views import flat
from chalklearn._numerics.elementary import sigmoid, softplus
from chalklearn._numerics.products import affine
from chalklearn._numerics.rows import as_rows, rows_affine
from chalklearn._numerics.wide_vectors import use_wide_vectors


class Machine(NamedTuple):
    """An RBM's parameters, checked and all of one float type."""

    W: Matrix  # (visible, hidden)
    b: Vector
    c: Vector

    def hidden_inputs(self, V: Checked) -> Matrix:
        """z = v W + c, the net inputs of the hidden units"""
        Z = np.empty((V.shape[0], len(self.c)), self.W.dtype)
        rows = as_rows(V.astype(Z.dtype, copy=False))
        rows_affine(rows, 0, 0, read_only(self.W), self.c.copy(), Z)
        return _finite(Z)

    def hidden_probabilities(self, V: Checked) -> Matrix:
        """P(h = 1 | v) = σ(v W + c)"""
        Z = self.hidden_inputs(V)
        _apply_sigmoid(Z)
        return Z

    def visible_probabilities(self, H: Matrix) -> Matrix:
        """P(v = 1 | h) = σ(h Wᵀ + b)"""
        Z = np.empty((len(H), len(self.b)), self.W.dtype)
        affine(H.astype(Z.dtype, order="C"), read_only(self.W).T, self.b.copy(), Z)
        _apply_sigmoid(_finite(Z))
        return Z

    def gibbs_step(self, V: Checked, rng: np.random.RandomState) -> Array:
        """Draw h ~ P(h | v), and then v ~ P(v | h)."""
        H = rng.random_sample((V.shape[0], len(self.c))) < self.hidden_probabilities(V)
        return np.asarray(rng.random_sample(V.shape) < self.visible_probabilities(H))

    def free_energy(self, V: Checked) -> Vector:
        """F(v) = -ln Σ_h e^-E(v, h) = -v·b - Σ_j ln(1 + e^z_j), summed in float64"""
        energy: Vector = -(V @ self.b.astype(np.float64)) - _softplus_sums(self.hidden_inputs(V))
        return energy.astype(self.W.dtype)

    def free_energy_change(self, V: Checked, units: Indices) -> Vector:
        """F(v') - F(v), where v' is v with unit i flipped. The flip adds (1 - 2 v_i) W_i to z."""
        change = 1 - 2 * V[np.arange(len(units)), units].astype(self.W.dtype)
        Z = self.hidden_inputs(V)
        flipped = Z + change[:, None] * self.W[units]
        return np.asarray(_softplus_sums(Z) - _softplus_sums(flipped) - change * self.b[units])


def _finite(Z: Matrix) -> Matrix:
    if not np.isfinite(Z).all():
        raise ValueError("X is so large that the units' inputs overflow. Scale it to [0, 1].")
    return Z


def _softplus_sums(Z: Matrix) -> Vector:
    """Return Σ_j ln(1 + e^z_j) for each row."""
    sums = np.zeros(len(Z))
    _add_softplus(Z, sums)
    return sums


@kernel
def _apply_sigmoid(Z: Matrix) -> None:
    use_wide_vectors()
    z = flat(Z)
    for j in range(len(z)):
        z[j] = sigmoid(z[j])


@kernel
def _add_softplus(Z: Matrix, sums: Vector) -> None:
    use_wide_vectors()
    for i in range(len(Z)):
        z, total = Z[i], 0.0
        for j in range(len(z)):
            total += softplus(z[j])
        sums[i] += total
