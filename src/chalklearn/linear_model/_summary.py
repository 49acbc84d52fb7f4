"""The table of coefficients that `summary` returns."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from chalklearn._core.parameters import check_argument
from chalklearn._core.sklearn_private import Interval
from chalklearn._core.types import Vector


def term_names(estimator: Any, has_intercept: bool) -> list[str]:
    """Return the columns' names, or x0, x1, ..., after "intercept" if there is one."""
    numbered = (f"x{j}" for j in range(estimator.n_features_in_))
    return ["intercept"] * has_intercept + list(getattr(estimator, "feature_names_in_", numbered))


def coefficient_table(
    names: Sequence[Any],
    estimates: Vector,
    standard_errors: Vector,
    *,
    confidence: float,
    degrees_of_freedom: float | None = None,
) -> Any:
    """Return two-sided tests against zero, by Student's t or with no degrees the normal's z."""
    import pandas as pd  # here, since both take longer to import than most fits take to run
    from scipy import stats

    check_argument("summary", "confidence", confidence, Interval(Real, 0, 1, closed="neither"))
    law, letter = (
        (stats.norm, "z") if degrees_of_freedom is None else (stats.t(degrees_of_freedom), "t")
    )
    with np.errstate(divide="ignore", invalid="ignore"):  # an exact fit has no error
        ratios = estimates / standard_errors
    margins = law.isf((1 - confidence) / 2) * standard_errors
    columns = {
        "coef": estimates,
        "std_err": standard_errors,
        letter: ratios,
        "p_value": 2 * law.sf(np.abs(ratios)),
        "ci_lower": estimates - margins,
        "ci_upper": estimates + margins,
    }
    return pd.DataFrame(columns, index=pd.Index(list(names)))
