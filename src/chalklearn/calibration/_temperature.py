"""Temperature scaling (Guo and others, 2017): P = softmax(β z), for the logits z of all classes.

β minimises the log-loss L(β) = -Σ w_i ln P_(i, y_i). That is convex, so β is the root of

    L'(β) = Σ_i w_i Σ_k P_ik (z_ik - z_(i, y_i)).

The order of a row's classes is kept, and so is the classifier's accuracy.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn._core.views import flat
from chalklearn._numerics.elementary import exp
from chalklearn._numerics.scores import probabilities
from chalklearn._numerics.vectors import fill

_TILE_ROWS = 512
_MAX_LOG = 10.0  # the limit of |ln β|, as in scikit-learn
_FLAT = 1e-16  # If no row is wrong, L falls for ever. β is then where its fall is lost in rounding.


class Temperature(NamedTuple):
    beta_: float

    def predict(self, Z: Matrix) -> Matrix:
        return probabilities(self.beta_ * np.ascontiguousarray(Z, float))


def temperature_scaling(Z: Matrix, y: Indices, w: Vector) -> Temperature:
    M, w = np.array(Z.T, np.float64, order="C"), w / w.sum()
    M -= M.max(axis=0)  # which changes no softmax, and keeps the exponentials in range
    own, buffers = M[y, np.arange(len(y))], np.empty((2, _TILE_ROWS))

    @cache  # since brentq asks again for the ends of its interval
    def derivative(log_beta: float) -> float:
        return _derivative(math.exp(log_beta), M, own, w, buffers) + _FLAT

    if derivative(-_MAX_LOG) >= 0:  # the scores are no better than chance
        log_beta = -_MAX_LOG
    elif derivative(_MAX_LOG) <= 0:
        log_beta = _MAX_LOG
    else:
        log_beta = brentq(derivative, -_MAX_LOG, _MAX_LOG, xtol=1e-10)
    return Temperature(math.exp(log_beta))


@kernel
def _derivative(beta: float, M: Matrix, own: Vector, w: Vector, buffers: Matrix) -> float:
    """L'(β), given z_ik in M[k, i] and z_(i, y_i) in own[i]. P_ik is e^(β z_ik) over their sum."""
    result = 0.0
    for top in range(0, len(w), _TILE_ROWS):
        weights, z_y, sums, slopes = w[top : top + _TILE_ROWS], own[top:], buffers[0], buffers[1]
        fill(flat(buffers), 0.0)
        for k in range(len(M)):
            z = M[k][top:]
            for i in range(len(weights)):
                power = exp(beta * z[i])
                sums[i] += power
                slopes[i] += power * (z[i] - z_y[i])
        for i in range(len(weights)):
            result += weights[i] * slopes[i] / sums[i]
    return result
