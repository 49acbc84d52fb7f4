"""The warnings of a logistic fit that has found no optimum."""

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from chalklearn._core.alerts import warn
from chalklearn.linear_model._inference import FitCheck


class LogisticCheck(FitCheck):
    separation = "The classes show complete or quasi-complete separation"
    separation_advice = (
        "some rows can be classified with certainty, so no finite coefficients are best, and these "
        "are arbitrary. Add a penalty with a finite C, or an alpha above 0."
    )
    no_penalty = "C=np.inf or alpha=0"

    def warn_not_converged(self, loss_curve: list[float]) -> None:
        model, curve = self.model, loss_curve
        remedy = "lower C" if model.alpha == 1 else "raise alpha"
        if model.solver in ("gd", "sgd"):
            remedy = "scale X, or use the default solver"
            recent, loss_at_zero = np.array(curve[-10:]), np.log(len(model.classes_))
            rise = 1e-9 if model.solver == "gd" else 0.5  # stochastic steps are noisy
            has_risen = (recent[1:] > (1 + rise) * recent[:-1]).any()
            if curve and (has_risen or curve[-1] > loss_at_zero * 1.001):
                return warn_of_divergence(min(*curve, loss_at_zero), recent.max())
        message = f"Not converged after {len(curve)} iterations. Raise max_iter, {remedy}."
        return warn(message, ConvergenceWarning)


def warn_of_divergence(before: float, after: float) -> None:
    warn(
        f"The steps are too long, and diverge: the loss rose from {before:.4g} to {after:.4g}. "
        "Lower learning_rate, or scale X.",
        ConvergenceWarning,
    )
