"""The lasso and the elastic net, with the penalty chosen by cross-validation.

1. Lay a grid of penalties from all the rows, for each share of L1.
2. For each fold, follow the regularisation path on its training rows, and take each solution's mean
   squared error on the rows that it holds out.
3. Choose the penalty whose mean error over the folds is least.
4. Fit all the rows with that penalty.
"""

from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.model_selection import check_cv
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
    process_routing,
)

from chalklearn._core import parameters as allowed
from chalklearn._core.checks import flatten_column
from chalklearn._core.docstrings import with_sections
from chalklearn._core.fitting import fitting
from chalklearn._core.interruptible import map_interruptibly
from chalklearn._core.parameters import check_argument, keep_parameters
from chalklearn._core.progress import Progress, progress
from chalklearn._core.sklearn_private import Hidden, StrOptions
from chalklearn._core.threads import single_threaded_blas
from chalklearn._core.types import Array, Matrix, Seed, Table, Vector
from chalklearn.linear_model import _lasso
from chalklearn.linear_model import _lasso_path as paths
from chalklearn.linear_model._base import Sample, read_sample
from chalklearn.linear_model._elastic_net.folds import FEW_COLUMNS, Fold, Folds, folds_of


def held_out_errors(fold: Fold, alphas: Vector, settings: paths.Settings) -> tuple[Vector, int]:
    """Take step 2 for one fold. Return each α's error, and how many fits did not converge."""
    q, has_converged, report = fold.training.quadratics[0], [], Progress(is_shown=False)

    def path() -> Iterator[Vector]:
        for solution in paths.solutions(q, alphas, np.zeros(len(q.lengths)), settings):
            has_converged.append(solution.has_converged)
            report.advance()  # which ends a fold on another thread after Ctrl-C
            yield solution.x.theta

    return fold.errors_of(path()), has_converged.count(False)


_CONSTRAINTS = {
    **_lasso.CONSTRAINTS,
    "eps": [allowed.POSITIVE],
    "alphas": [allowed.COUNT, "array-like", Hidden(None), Hidden(StrOptions({"warn"}))],
    "n_alphas": [allowed.COUNT, StrOptions({"deprecated"})],
    "cv": ["cv_object"],
    "verbose": ["verbose"],
}
_PARAMETERS = """
    eps : float, default 1e-3
        The smallest penalty of the grid, as a share of the largest.
    alphas : int or array, default 100
        How many penalties the grid has, or the penalties themselves.
    n_alphas : int, optional
        The older way to give their number.
    cv : int, splitter or iterable of splits, default 5 folds
    precompute : "auto", bool or array, default "auto"
        Accepted for compatibility. The shape of X decides whether each fold's XᵀX is formed.
    verbose : int, default 0
"""
_ATTRIBUTES = """
    alpha_ : float
        The penalty that was chosen.
    coef_, intercept_, dual_gap_, n_iter_
        Those of the fit to all the rows, with that penalty.
"""


class CrossValidatedRegressor(_lasso.PenalisedRegressor):
    def fit(self, X: Table, y: ArrayLike, sample_weight: Any = None, **params: Any) -> Self:
        """Score each penalty, and fit the best. `params` are routed to the splitter."""
        with fitting(self) as attempt, np.errstate(all="ignore"), single_threaded_blas():
            attempt.start_afresh()
            sample = self._read(X, y, sample_weight)
            folds = folds_of(sample, self._splits(sample, params), self.fit_intercept, self.n_jobs)
            self._fit_folds(folds, sample.X.dtype)
        return self

    def _fit_folds(self, folds: Folds, dtype: Any) -> None:
        paths.check_columns(self, whole := folds.whole)
        settings, alphas = self._each_setting(), paths.alphas_asked(self.alphas, self.n_alphas)
        grids = np.array([paths.alpha_grid(whole, alphas, self.eps, x) for x in settings])  # step 1
        errors = self._errors(folds, grids, settings)  # step 2
        best = np.unravel_index(errors.mean(axis=2).argmin(), grids.shape)  # step 3
        self.alpha_, l1_ratio = np.float64(grids[best]), settings[best[0]].l1_ratio
        self._solve(whole, self.alpha_, l1_ratio, dtype, True)  # step 4
        self.alphas_ = grids if len(grids) > 1 and not np.ndim(alphas) else grids[0]
        self.mse_path_ = np.squeeze(errors)
        if isinstance(self, ElasticNetCV):
            self.l1_ratio_ = np.float64(l1_ratio)

    def get_metadata_routing(self) -> Any:
        """Return how `fit` passes its arguments to the splitter."""
        to_split = MethodMapping().add(caller="fit", callee="split")
        router = MetadataRouter(owner=self).add_self_request(self)
        return router.add(splitter=check_cv(self.cv), method_mapping=to_split)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = False
        return tags

    def _read(self, X: Table, y: ArrayLike, sample_weight: Any) -> Sample:
        sample, is_vector = read_sample(self, X, y, sample_weight)
        if sample.Y.shape[1] > 1:
            raise ValueError(
                f"y has {sample.Y.shape[1]} columns, and {type(self).__name__} takes one. "
                f"Fit each by itself, or use MultiTask{type(self).__name__}."
            )
        if not is_vector:
            flatten_column(sample.Y)
        return sample

    def _each_setting(self) -> list[paths.Settings]:
        ratios = np.ravel(self.l1_ratio).tolist() or [None]
        for ratio in ratios:
            check_argument(type(self).__name__, "l1_ratio", ratio, allowed.UP_TO_ONE)
        return [self._settings(ratio) for ratio in ratios]

    def _splits(self, sample: Sample, params: dict[str, Any]) -> Any:
        if get_config()["enable_metadata_routing"]:
            of_splitter = get_routing_for_object(check_cv(self.cv))
            if sample.weights is not None and of_splitter.consumes("split", ["sample_weight"]):
                params = {**params, "sample_weight": sample.weights}
            params = process_routing(self, "fit", **params).splitter.split if params else {}
        elif params:
            raise ValueError(f"To pass {sorted(params)}, set enable_metadata_routing=True.")
        return check_cv(self.cv).split(sample.X, sample.Y[:, 0], **params)

    def _errors(self, folds: Folds, grids: Matrix, settings: list[paths.Settings]) -> Array:
        """Return the errors by share of L1, penalty and fold."""
        with progress(self, folds.n_folds) as report:

            def of_fold(k: int) -> Any:
                fold = folds.fold(k)
                results = [held_out_errors(fold, *x) for x in zip(grids, settings, strict=True)]
                report.advance(least_error=min(errors.min() for errors, _ in results))
                return results

            n_jobs = self.n_jobs if self.n_features_in_ > FEW_COLUMNS else 1
            by_fold = map_interruptibly(of_fold, range(folds.n_folds), n_jobs)
        if n_failed := sum(n for results in by_fold for _, n in results):
            paths.warn_not_converged(self.max_iter, f", in {n_failed} of the folds' fits")
        errors = np.array([[errors for errors, _ in results] for results in by_fold])
        if not np.isfinite(errors).all():
            raise ValueError("The held-out errors are too large for float64. Rescale X or y.")
        return np.moveaxis(errors, 0, 2)


@with_sections(parameters=_lasso.PARAMETERS, of_the_search=_PARAMETERS, attributes=_ATTRIBUTES)
class ElasticNetCV(CrossValidatedRegressor):
    """`ElasticNet`, with the penalty and the share of L1 that have the least held-out error.

    Parameters
    ----------
    l1_ratio : float or list of float, default 0.5
        The shares of L1 to try.
    {of_the_search}
    {parameters}
    {n_jobs}

    Attributes
    ----------
    {attributes}
    l1_ratio_ : float
    alphas_ : array of shape (n_alphas,), or (n_l1_ratios, n_alphas) if each has its own grid
    mse_path_ : array of shape (n_l1_ratios, n_alphas, n_folds), without any axis of length 1

    References
    ----------
    Zou and Hastie (2005). Regularization and variable selection via the elastic net. Journal of the
    Royal Statistical Society, Series B, 67(2).

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from chalklearn.linear_model import ElasticNetCV
    >>> float(ElasticNetCV(l1_ratio=[0.1, 0.5, 1]).fit(*load_diabetes(return_X_y=True)).l1_ratio_)
    1.0
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **_CONSTRAINTS,
        "l1_ratio": [allowed.UP_TO_ONE, "array-like"],
    }
    path = staticmethod(paths.enet_path)

    def __init__(
        self,
        *,
        l1_ratio: ArrayLike = 0.5,
        eps: float = 1e-3,
        alphas: ArrayLike = 100,
        fit_intercept: bool = True,
        precompute: Any = "auto",
        max_iter: int = 1000,
        tol: float = 1e-4,
        cv: Any = None,
        copy_X: bool = True,
        verbose: int = 0,
        n_jobs: int | None = None,
        positive: bool = False,
        random_state: Seed = None,
        selection: str = "cyclic",
        n_alphas: int | str = "deprecated",
    ) -> None:
        keep_parameters(self, locals())


@with_sections(parameters=_lasso.PARAMETERS, of_the_search=_PARAMETERS, attributes=_ATTRIBUTES)
class LassoCV(CrossValidatedRegressor):
    """`Lasso`, with the penalty that has the least held-out error.

    Parameters
    ----------
    {of_the_search}
    {parameters}
    {n_jobs}

    Attributes
    ----------
    {attributes}
    alphas_ : array of shape (n_alphas,)
    mse_path_ : array of shape (n_alphas, n_folds), without any axis of length 1

    References
    ----------
    Friedman, Hastie and Tibshirani (2010). Regularization paths for generalized linear models via
    coordinate descent. Journal of Statistical Software 33(1).

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from chalklearn.linear_model import LassoCV
    >>> model = LassoCV().fit(*load_diabetes(return_X_y=True))
    >>> round(float(model.alpha_), 4), int((model.coef_ == 0).sum())
    (0.0038, 1)
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = _CONSTRAINTS
    l1_ratio = 1.0
    path = staticmethod(paths.lasso_path)

    def __init__(
        self,
        *,
        eps: float = 1e-3,
        alphas: ArrayLike = 100,
        fit_intercept: bool = True,
        precompute: Any = "auto",
        max_iter: int = 1000,
        tol: float = 1e-4,
        copy_X: bool = True,
        cv: Any = None,
        verbose: int = False,
        n_jobs: int | None = None,
        positive: bool = False,
        random_state: Seed = None,
        selection: str = "cyclic",
        n_alphas: int | str = "deprecated",
    ) -> None:
        keep_parameters(self, locals())
