"""The Poisson, gamma and Tweedie regressors, each of which names a family for `_generalised.py`."""

from numbers import Real
from typing import Any, ClassVar

from chalklearn._core.docstrings import with_sections
from chalklearn._core.parameters import keep_parameters
from chalklearn._core.sklearn_private import Interval, StrOptions
from chalklearn.linear_model._generalised import GeneralisedLinearModel
from chalklearn.linear_model._glm.deviance import Family

_SECTIONS = {
    "objective": """
    It minimises  Σ w d(y, μ) / (2 Σ w) + alpha (r ‖coef‖₁ + ½ (1 - r) ‖coef‖²),  where d is the
    unit deviance, w is a row's weight, and r is `l1_ratio`.
    """,
    "parameters": """
    alpha : float, default 1
        The weight of the penalty against the mean loss. 0 is no penalty.
    l1_ratio : float, default 0
        L1's share of the penalty. L1 makes coefficients exactly zero.
    fit_intercept : bool, default True
    solver : str, default "lbfgs"
        All of scikit-learn's names, "auto" among them, run Newton's method, with any penalty.
    max_iter : int, default 100
        The most Newton steps.
    tol : float, default 1e-4
        The fit ends with a step whose predicted decrease is under tol² times the objective.
    warm_start : bool, default False
        Start from the coefficients of the last fit.
    verbose : int, default 0
    """,
    "attributes": """
    Attributes
    ----------
    coef_ : array of shape (n_features,)
    intercept_ : float
    n_iter_ : int
    loss_curve_ : list of float
        The objective after each iteration.
    solver_ : str
        `solver`, with "auto" read as "newton-cd" if there is an L1 penalty, and else as "lbfgs".

    References
    ----------
    Nelder and Wedderburn (1972). Generalized linear models. Journal of the Royal Statistical
    Society, Series A, 135(3).

    Jørgensen (1987). Exponential dispersion models. Journal of the Royal Statistical Society,
    Series B, 49(2).
    """,
}


@with_sections(**_SECTIONS)
class PoissonRegressor(GeneralisedLinearModel):
    """Models a count or a rate y >= 0, whose variance is its mean μ = exp(x·coef + intercept).

    {objective}

    Parameters
    ----------
    {parameters}
    {n_jobs}

    {attributes}

    Examples
    --------
    >>> from chalklearn.linear_model import PoissonRegressor
    >>> model = PoissonRegressor(alpha=0).fit([[0], [0], [1], [1]], [1, 3, 4, 8])
    >>> model.predict([[0], [1], [2]]).round(5).tolist()
    [2.0, 6.0, 18.0]
    """

    _known_dispersion = 1.0

    def _family(self) -> Family:
        return Family.of(1, has_log_link=True)


@with_sections(**_SECTIONS)
class GammaRegressor(GeneralisedLinearModel):
    """Models an amount y > 0, whose spread grows as its mean μ = exp(x·coef + intercept) does.

    {objective}

    Parameters
    ----------
    {parameters}
    {n_jobs}

    {attributes}

    Examples
    --------
    >>> from chalklearn.linear_model import GammaRegressor
    >>> model = GammaRegressor(alpha=0).fit([[0], [0], [1], [1]], [1, 3, 10, 30])
    >>> round(model.summary().attrs["dispersion"], 5)
    0.5
    """

    def _family(self) -> Family:
        return Family.of(2, has_log_link=True)


@with_sections(**_SECTIONS)
class TweedieRegressor(GeneralisedLinearModel):
    """Models a y whose variance is in proportion to a power of its mean μ.

    {objective}

    Parameters
    ----------
    power : float, default 0
        0 is the normal distribution, 1 Poisson's, 2 the gamma and 3 the inverse Gaussian. Between
        1 and 2, y is a sum of a Poisson number of gamma amounts, and so may be exactly 0.
        A power above 0 needs y >= 0, and one of 2 or more needs y > 0.
    link : {"auto", "identity", "log"}, default "auto"
        The function of μ that is linear in x. "auto" is "log" for a power above 0.
    {parameters}
    {n_jobs}

    {attributes}

    Examples
    --------
    >>> from chalklearn.linear_model import TweedieRegressor
    >>> model = TweedieRegressor(power=1.5, alpha=0).fit([[0], [0], [1], [1]], [0, 5, 0, 20])
    >>> model.predict([[0], [1]]).round(5).tolist()
    [2.5, 10.0]
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **GeneralisedLinearModel._parameter_constraints,  # noqa: SLF001
        "power": [Interval(Real, None, None, closed="neither")],
        "link": [StrOptions({"auto", "identity", "log"})],
    }

    def __init__(
        self,
        *,
        power: float = 0.0,
        alpha: float = 1.0,
        l1_ratio: float = 0.0,
        fit_intercept: bool = True,
        link: str = "auto",
        solver: str = "lbfgs",
        max_iter: int = 100,
        tol: float = 1e-4,
        warm_start: bool = False,
        verbose: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        keep_parameters(self, locals())

    def _family(self) -> Family:
        has_log_link = self.link == "log" or (self.link == "auto" and self.power > 0)
        return Family.of(self.power, has_log_link)
