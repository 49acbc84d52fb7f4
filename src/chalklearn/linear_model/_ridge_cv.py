"""RidgeCV and ridge_trace: ridge regression along a grid of penalties."""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import check_scoring
from sklearn.model_selection import check_cv
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from chalklearn._core import parameters as allowed
from chalklearn._core.checks import check_numbers
from chalklearn._core.docstrings import with_sections
from chalklearn._core.fitting import fitting
from chalklearn._core.parameters import keep_parameters
from chalklearn._core.sklearn_private import StrOptions, select_metadata, takes_sample_weight
from chalklearn._core.types import Array, Matrix, Table, Vector
from chalklearn.linear_model._base import LinearRegressor, Sample, read_sample
from chalklearn.linear_model._factor import column_norms, factor_of
from chalklearn.linear_model._iterative import is_wide_and_sparse
from chalklearn.linear_model._least_squares import Ridge
from chalklearn.linear_model._spectrum import (
    Spectrum,
    decompose,
    leave_one_out,
    spectrum_of,
    with_same_products,
)


@with_sections()
class RidgeCV(LinearRegressor):
    """Ridge regression that picks its penalty by cross-validation, from one factorisation a fold.

    Parameters
    ----------
    alphas : array of shape (n_alphas,), default (0.1, 1, 10)
        The penalties to try. Leave-one-out needs them positive.
    fit_intercept : bool, default True
    scoring : str or callable, optional
        By default, minus the mean squared error for leave-one-out, and R² for a splitter.
    cv : int, splitter or iterable, optional
        By default, exact leave-one-out, which costs about as much as one fit.
    gcv_mode : {"auto", "svd", "eigen"}, optional
        Accepted for compatibility. All give the same result.
    store_cv_results : bool, default False
        Keep `cv_results_`. Leave-one-out only.
    alpha_per_target : bool, default False
        Pick a penalty for each target. Leave-one-out only.
    {n_jobs}

    Attributes
    ----------
    alpha_, best_score_ : floats, or arrays of shape (n_targets,)
    cv_scores_ : array of shape (n_alphas,) or (n_targets, n_alphas)
        The score of each penalty.
    cv_results_ : array of shape (n_rows, n_alphas) or (n_rows, n_targets, n_alphas)
        Each row's weighted squared error when left out, or with `scoring` its prediction.
    coef_, intercept_ : as in `Ridge`

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from chalklearn.linear_model import RidgeCV
    >>> RidgeCV([0.001, 0.01, 0.1, 1]).fit(*load_diabetes(return_X_y=True)).alpha_
    0.01
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **{name: ["boolean"] for name in ("fit_intercept", "store_cv_results", "alpha_per_target")},
        "alphas": ["array-like", allowed.POSITIVE],
        "scoring": [str, callable, None],
        "cv": ["cv_object"],
        "gcv_mode": [StrOptions({"auto", "svd", "eigen"}), None],
        "n_jobs": allowed.N_JOBS,
    }

    def __init__(
        self,
        alphas: ArrayLike = (0.1, 1.0, 10.0),
        *,
        fit_intercept: bool = True,
        scoring: str | Callable[..., float] | None = None,
        cv: Any = None,
        gcv_mode: str | None = None,
        store_cv_results: bool = False,
        alpha_per_target: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        keep_parameters(self, locals())

    def fit(self, X: Table, y: ArrayLike, sample_weight: Any = None, **params: Any) -> Self:
        """Score each penalty, and fit the best. `params` are routed to the splitter and scorer."""
        with fitting(self) as attempt:
            attempt.start_afresh()
            given, is_vector = read_sample(self, X, y, sample_weight)
            alphas = _checked_alphas(self.alphas, may_be_zero=self.cv is not None)
            is_wide = is_wide_and_sparse(given.X) and given.X.shape[0] < given.X.shape[1]
            sample = with_same_products(given, self.fit_intercept) if is_wide else given
            spectrum = spectrum_of(sample, self.fit_intercept, self.n_jobs)
            for_scorer, for_splitter = self._metadata(given.weights, params)
            if self.cv is None:
                scores = self._score_left_out(sample, spectrum, alphas, for_scorer, is_vector)
            else:
                scores = self._score_folds(sample, alphas, for_scorer, for_splitter, is_vector)
            self._choose(alphas, scores)
            if is_wide or not np.all(self.alpha_):  # with no penalty, Ridge checks the columns
                best = Ridge(self.alpha_, fit_intercept=self.fit_intercept, tol=1e-8)
                best.fit(*given)
                W, b = np.atleast_2d(best.coef_).T, np.atleast_1d(best.intercept_)
            else:
                W = spectrum.coefficients(self.alpha_)
                b = spectrum.factor.intercept(W)
            self._keep_solution(W, b, given.X.dtype, is_vector)
            self.coef_ = self.coef_.ravel() if W.shape[1] == 1 else self.coef_
        return self

    def get_metadata_routing(self) -> Any:
        """Return how `fit` passes its arguments to the scorer and the splitter."""
        router = MetadataRouter(owner=self).add_self_request(self)
        router.add(
            splitter=self.cv, method_mapping=MethodMapping().add(caller="fit", callee="split")
        )
        to_scorer = MethodMapping().add(caller="fit", callee="score")
        return router.add(scorer=self._scorer() if self.scoring else None, method_mapping=to_scorer)

    def _scorer(self) -> Any:
        return check_scoring(scoring=self.scoring or "r2")

    def _metadata(self, weights: Vector | None, params: dict[str, Any]) -> tuple[Any, Any]:
        """Return the scorer's arguments and the splitter's."""
        weighted = {} if weights is None else {"sample_weight": weights}
        if get_config()["enable_metadata_routing"]:
            routed = process_routing(self, "fit", **weighted, **params)
            return routed.scorer.score if self.scoring else weighted, routed.splitter.split
        if params:
            raise ValueError(f"To pass {sorted(params)}, set enable_metadata_routing=True.")
        return weighted if weighted and takes_sample_weight(self._scorer()) else {}, {}

    def _score_left_out(
        self, sample: Sample, spectrum: Spectrum, alphas: Vector, metadata: Any, is_vector: bool
    ) -> Array:
        if spectrum.factor.n_rows < 2:
            raise ValueError("Leave-one-out needs two rows, and there is 1 sample with weight.")
        keep, Y = bool(self.store_cv_results or self.scoring), sample.Y
        with np.errstate(all="ignore"):
            totals, errors = leave_one_out(sample, spectrum, alphas, keep, self.n_jobs)
        if not np.isfinite(totals).all():
            raise ValueError("The left-out errors are out of range. Rescale X, y or the weights.")
        is_apart = self.alpha_per_target and Y.shape[1] > 1
        if errors is not None:
            weights = sample.all_weights()[:, None, None]
            results = Y[:, :, None] - errors if self.scoring else weights * errors**2
            if self.store_cv_results:
                self.cv_results_ = results[:, 0] if is_vector else results
        if not self.scoring:
            return np.asarray(-(totals if is_apart else totals.mean(axis=0)) / len(Y))
        scorer = self._scorer()

        def scores_of(k: int | slice) -> list[float]:
            return [
                scorer(_Given(), P[:, k], Y[:, k], **metadata) for P in np.moveaxis(results, 2, 0)
            ]

        if is_apart:
            return np.array([scores_of(k) for k in range(Y.shape[1])])
        return np.array(scores_of(0 if is_vector else slice(None)))

    def _score_folds(
        self, sample: Sample, alphas: Vector, for_scorer: Any, for_splitter: Any, is_vector: bool
    ) -> Vector:
        if self.store_cv_results or self.alpha_per_target:
            raise ValueError("store_cv_results and alpha_per_target need cv=None.")
        y, scorer, scores = sample.Y[:, 0] if is_vector else sample.Y, self._scorer(), []
        model = Ridge(fit_intercept=self.fit_intercept, n_jobs=self.n_jobs)
        model.n_features_in_ = sample.X.shape[1]
        for train, test in check_cv(self.cv).split(sample.X, y, **for_splitter):
            spectrum = spectrum_of(sample.rows(train), self.fit_intercept, self.n_jobs)
            held_out, metadata = (sample.X[test], y[test]), select_metadata(y, for_scorer, test)
            for model.alpha in alphas:
                W = spectrum.coefficients(model.alpha)
                model._keep_solution(W, spectrum.factor.intercept(W), np.float64, is_vector)
                scores.append(scorer(model, *held_out, **metadata))
        if not scores:
            raise ValueError("cv gave no folds. If it is a generator, it has been used up.")
        return np.asarray(np.reshape(scores, (-1, len(alphas))).mean(axis=0))

    def _choose(self, alphas: Vector, scores: Array) -> None:
        if np.isnan(scores).all(axis=-1).any():
            raise ValueError("Every penalty scored NaN. Use larger folds, or another scoring.")
        best, self.cv_scores_ = np.nanargmax(scores, axis=-1), scores
        self.alpha_ = alphas[best] if scores.ndim == 2 else float(alphas[best])
        self.best_score_ = np.nanmax(scores, axis=-1)


class _Given(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Lets a scorer, which wants a model, score predictions that are already made."""

    def predict(self, predictions: Array) -> Array:
        return predictions


class RidgeTrace(NamedTuple):
    alphas: Vector
    coefs: Matrix


def ridge_trace(
    X: Table,
    y: ArrayLike,
    alphas: ArrayLike | None = None,
    *,
    standardize: bool = True,
    sample_weight: ArrayLike | None = None,
) -> RidgeTrace:
    """Return the penalties, and a row of `Ridge`'s coefficients for each.

    With `standardize` they are the coefficients of columns scaled to variance 1, and so comparable.
    By default, 50 penalties run from one that changes nothing to one that leaves nearly nothing.
    For several targets, `coefs` has shape (n_alphas, n_targets, n_features).

    >>> from chalklearn.linear_model import ridge_trace
    >>> ridge_trace([[0], [10]], [0, 2], alphas=[0, 2, 6]).coefs.round(6).tolist()
    [[1.0], [0.5], [0.25]]
    """
    sample, is_vector = read_sample(Ridge(), X, y, sample_weight)
    factor = factor_of(sample, None)
    if standardize:
        lengths = column_norms(factor.R)
        is_varied = lengths > factor.noise()
        units = np.where(is_varied, np.sqrt(factor.weight) / np.where(is_varied, lengths, 1), 0)
        means = np.append(factor.means()[0] * units, factor.means()[1])
        factor = factor._replace(R=factor.R * units, origin=means, offset=0 * means)
    spectrum = decompose(factor, has_intercept=True)
    if alphas is None:
        squares = np.square(spectrum.s) if len(spectrum.s) else np.ones(1)
        alphas = np.geomspace(squares.min() / 1000, squares.max() * 1000, 50)
    grid = _checked_alphas(alphas, may_be_zero=True)
    coefs = np.array([spectrum.coefficients(alpha).T for alpha in grid])
    return RidgeTrace(grid, coefs[:, 0] if is_vector else coefs)


def _checked_alphas(alphas: Any, may_be_zero: bool) -> Vector:
    grid = check_numbers(np.ravel(alphas), (max(np.size(alphas), 1),), np.float64, "alphas")
    if grid.min() < 0 or (grid.min() == 0 and not may_be_zero):
        limit = "cannot be negative" if may_be_zero else "must be positive for leave-one-out"
        raise ValueError(f"alphas {limit}, and go down to {grid.min()}.")
    return grid
