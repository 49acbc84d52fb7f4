"""The penalties that `LogisticRegressionCV` tries, and the attributes that hold their results.

scikit-learn's releases spell both differently, and a default follows the one that is installed.
"""

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import sklearn

from chalklearn._core.alerts import warn
from chalklearn._core.types import Indices, Vector
from chalklearn.linear_model._logistic.folds import FoldResults

BY_RELEASE = "warn"  # scikit-learn's default for a parameter whose default is changing
_RELEASE = tuple(map(int, sklearn.__version__.split(".")[:2]))
_NAMES = "Cs_ alphas_ l1_ratios_ C_ alpha_ l1_ratio_ scores_ coefs_paths_ n_iter_"


class Grid(NamedTuple):
    Cs: Vector
    alphas: Vector  # 1 / Cs
    l1_ratios: Vector

    def strongest_first(self) -> Indices:
        return np.argsort(-self.alphas, kind="stable")


def _has_l1_ratios(model: Any) -> bool:
    return not (model.l1_ratios is None or isinstance(model.l1_ratios, str))


def grid_of(model: Any) -> Grid:
    has_Cs, has_alphas = (not _is_default(x) for x in (model.Cs, model.alphas))
    if has_Cs and has_alphas:
        raise ValueError("Cs and alphas are both given, and alphas is 1 / Cs. Give only one.")
    given = model.Cs if has_Cs else model.alphas
    with np.errstate(divide="ignore"):
        if isinstance(given, Integral) or has_Cs:
            is_count = isinstance(given, Integral)
            Cs = np.logspace(-4, 4, given) if is_count else _listed(given, "Cs", 1e-300, np.inf)
            return Grid(Cs, 1 / Cs, _l1_ratios(model))
        alphas = _listed(given, "alphas", 0, 1e300)
        return Grid(1 / alphas, alphas, _l1_ratios(model))


def _l1_ratios(model: Any) -> Vector:
    implied = float(model.penalty == "l1")
    if not _has_l1_ratios(model):
        if model.penalty == "elasticnet":
            raise ValueError("penalty='elasticnet' needs l1_ratios between 0 and 1.")
        return np.array([implied])
    ratios = _listed(model.l1_ratios, "l1_ratios", 0, 1)
    if model.penalty in ("l1", "l2") and (ratios != implied).any():
        warn(f"penalty={model.penalty!r} overrides l1_ratios={model.l1_ratios}. Give only one.")
        return np.full(len(ratios), implied)
    return ratios


def is_in_alphas(model: Any) -> bool:
    """Return whether the mean of several penalties is that of their α, and not of their C."""
    return (_RELEASE >= (1, 10) and _is_default(model.Cs)) or not _is_default(model.alphas)


def scores_by_class_weight() -> bool:
    """Return whether `class_weight` is part of the weights that the scorer gets."""
    return _RELEASE >= (1, 10) and not sklearn.get_config()["enable_metadata_routing"]


def attributes_of(
    model: Any, grid: Grid, results: FoldResults, C: float, rho: float
) -> dict[str, Any]:
    """Return the results by name, in the shapes that scikit-learn gives them."""
    paths = results.coefficients[..., : model.n_features_in_ + model.fit_intercept]
    has_ratios = _has_l1_ratios(model) or (_RELEASE >= (1, 10) and model.l1_ratios is not None)
    chosen: list[Any] = [C, 1 / C, rho]
    tables: list[Any] = [results.scores, paths, results.n_iter]
    choice = model.use_legacy_attributes
    if _RELEASE < (1, 10) if isinstance(choice, str) else choice:
        classes = model.classes_[-len(model.coef_) :].tolist()
        chosen[2] = rho if has_ratios or (not model.refit and _RELEASE >= (1, 9)) else None
        chosen = [np.full(len(classes), value) for value in chosen]
        scores, paths, n_iter = (x.swapaxes(1, 2) if has_ratios else x[:, 0] for x in tables)
        by_class = dict(zip(classes, np.moveaxis(paths, -2, 0), strict=True))
        tables = [dict.fromkeys(classes, scores), by_class, n_iter[None]]
    tried = grid.Cs, grid.alphas, grid.l1_ratios if has_ratios else np.array([None])
    return dict(zip(_NAMES.split(), [*tried, *chosen, *tables], strict=True))


def _is_default(grid: Any) -> bool:
    return isinstance(grid, str) or (isinstance(grid, Integral) and grid == 10)


def _listed(values: Any, name: str, least: float, most: float) -> Vector:
    array = np.array(values, np.float64)
    if array.ndim != 1 or not len(array) or not ((least <= array) & (array <= most)).all():
        raise ValueError(f"{name} must list numbers from {least:g} to {most:g}, and is {values}.")
    return array
