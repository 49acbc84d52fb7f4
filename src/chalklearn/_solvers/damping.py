"""Damping of Newton's steps, for a loss whose scores pass through a sigmoid or softmax.

A row whose probability is all but 0 or 1 has no curvature, so the quadratic model would let its
score move without limit. So H is formed from probabilities that are moved towards equal shares.
"""

import numpy as np

from chalklearn._solvers.objective import Point

_FIRST_RATE, _HIGHEST_RATE = 0.01, 0.1


class Damping:
    """The move is a rate times the last step's predicted decrease, so it fades near the minimum.

    As in Levenberg and Marquardt's method, the rate is lowered after a step that went well, and
    raised after one that overshot.
    """

    def __init__(self) -> None:
        self._rate, self._last_value, self.last_decrease = _FIRST_RATE, np.inf, np.inf

    def apply(self, point: Point) -> Point:
        fall = self._last_value - point.value
        if fall > self.last_decrease / 2:  # which is what a quadratic would have given
            self._rate /= 4
        elif fall < self.last_decrease / 4:
            self._rate = min(16 * self._rate, _HIGHEST_RATE)
        self._last_value = point.value
        share = self._rate * np.clip(self.last_decrease, 0, min(point.value, 1))
        return point._replace(P=point.P + share * (1 / max(point.P.shape[1], 2) - point.P))
