"""RidgeCV: choosing ridge's penalty α by leave-one-out cross-validation, with no refitting.

1. Take the singular value decomposition of the centred X = U diag(s) Vᵀ. Along direction j, ridge
   takes the share α / (s_j² + α) away from the least squares fit.
2. For each α, find each row's residual r_i, and its leverage h_i: the weight of y_i in its own fit.
3. Had row i been left out, its error would have been e_i = r_i / (1 - h_i).
4. Choose the α with the least Σ e_i², and return its coefficients.
"""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg
from sklearn import get_config
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import check_scoring
from sklearn.model_selection import check_cv
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from chalklearn._core import parameters as allowed
from chalklearn._core.docstrings import with_sections
from chalklearn._core.fitting import fitting
from chalklearn._core.kernel import kernel
from chalklearn._core.memory import require_memory, row_blocks
from chalklearn._core.parameters import keep_parameters
from chalklearn._core.sklearn_private import StrOptions, select_metadata, takes_sample_weight
from chalklearn._core.types import Array, Matrix, Table, Vector
from chalklearn._numerics.merging import merged
from chalklearn._numerics.moments import block_weights
from chalklearn._numerics.streaming import dense_block
from chalklearn._numerics.vectors import copy
from chalklearn.linear_model._base import LinearRegressor, Sample, read_sample
from chalklearn.linear_model._factorisation.spectrum import Spectrum, spectrum_of
from chalklearn.linear_model._kernels.projections import (
    Projections,
    Tile,
    new_projections,
    new_tile,
    project,
)
from chalklearn.linear_model._ridge import Ridge, checked_alphas
from chalklearn.linear_model._sparse_least_squares import CentredSparse, is_wide_and_sparse

_BLOCK_WORK = 2**26  # multiplications


def leave_one_out(
    sample: Sample, spectrum: Spectrum, alphas: Vector,
    has_intercept: bool, keeps_errors: bool, n_jobs: int | None,
) -> tuple[Matrix, Array | None]:  # fmt: skip
    """Take steps 2 and 3. Return Σ w e² for each target and α, and if asked every e too.

    Both r and 1 - h are computed as their least squares values, plus what α adds to them.
    """
    factor, s, V, C = spectrum
    x_mean, y_mean = factor.means()
    shape = len(sample.Y), len(y_mean), len(alphas)
    # Along each direction: the share of the fit that each α takes away, and last the whole of it.
    shares = np.ones((len(s), len(alphas) + 1))
    shares[:, :-1] = alphas / (np.square(s)[:, None] + alphas)
    fits = (C[:, :, None] * shares[:, None, :]).reshape(len(s), shape[1] * shares.shape[1])
    P = new_projections(x_mean, V / s, fits, shares)
    settings = float(has_intercept / factor.weight), bool(len(s) + has_intercept >= factor.n_rows)
    if keeps_errors:
        require_memory(8.0 * np.prod(shape), "Keeping each row's error", "Use fewer alphas.")
    errors = np.empty((shape[0] * keeps_errors, *shape[1:]))

    def of_block(block: slice) -> Matrix:
        X, Y = dense_block(sample.X, block), np.subtract(sample.Y[block], y_mean, order="C")
        w, totals = block_weights(sample.weights, block), np.zeros(shape[1:])
        _left_out_errors(X, Y, w, *settings, P, new_tile(P), errors[block], totals)
        return totals

    d, work = sample.X.shape[1], P.to_U.size + P.to_E.size + P.to_H.size + 200  # for one row
    blocks = row_blocks(shape[0], 8 * d, max(_BLOCK_WORK // work, 192))
    return merged(of_block, blocks, n_jobs, at_once=256), errors if keeps_errors else None


@kernel(exact=True)
def _left_out_errors(
    X: Matrix, Y: Matrix, w: Vector, of_intercept: float, fits_every_row: bool,
    P: Projections, tile: Tile, errors: Array, totals: Matrix,
) -> None:  # fmt: skip
    """errors <- r / (1 - h) unless it is empty, and totals += Σ w e².

    The tile's E and H have what each α takes from a row's fit, and from its leverage per unit of
    weight. After those come the fit and the leverage of least squares.
    """
    n_alphas = totals.shape[1]
    for top in range(0, len(X), len(tile.U)):
        for i in range(top, top + project(X, top, P, tile)):
            lost_h, w_i = tile.H[i - top], w[i]
            one_minus_h = 1 - w_i * (lost_h[n_alphas] + of_intercept)
            # Where least squares passes through a row, both are zero, and α alone sets their ratio.
            is_exact = one_minus_h < 1e-10 or (fits_every_row and w_i > 0)
            one_minus_h = 0.0 if is_exact else one_minus_h
            for k in range(len(totals)):
                e, total = tile.E[i - top][k * (n_alphas + 1) :], totals[k]
                r = 0.0 if is_exact else Y[i, k] - e[n_alphas]  # step 2
                for a in range(n_alphas):
                    e[a] = (r + e[a]) / (one_minus_h + w_i * lost_h[a])  # step 3
                    total[a] += w_i * (e[a] * e[a])
                if len(errors):
                    copy(e[:n_alphas], errors[i, k])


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

    References
    ----------
    Allen (1974). The relationship between variable selection and data augmentation and a method for
    prediction. Technometrics 16(1).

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
            alphas = checked_alphas(self.alphas, "alphas", np.size(self.alphas))
            if self.cv is None and not alphas.all():
                raise ValueError("alphas must be positive for leave-one-out, and one is 0.")
            is_wide = is_wide_and_sparse(given.X) and given.X.shape[0] < given.X.shape[1]
            sample = _with_same_gram(given, self.fit_intercept) if is_wide else given
            spectrum = spectrum_of(sample, self.fit_intercept, self.n_jobs)  # step 1
            for_scorer, for_splitter = self._metadata(given.weights, params)
            if self.cv is None:
                scores = self._score_left_out(sample, spectrum, alphas, for_scorer, is_vector)
            else:
                scores = self._score_folds(sample, alphas, for_scorer, for_splitter, is_vector)
            self._choose(alphas, scores)  # step 4
            if (
                is_wide or not np.asarray(self.alpha_).all()
            ):  # with no penalty, Ridge checks the columns
                best = Ridge(self.alpha_, fit_intercept=self.fit_intercept, tol=1e-8).fit(*given)
                W, b = np.atleast_2d(best.coef_).T, np.atleast_1d(best.intercept_)
            else:
                W, b = spectrum.solve(self.alpha_)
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
        return (weighted if weighted and takes_sample_weight(self._scorer()) else {}), {}

    def _score_left_out(
        self, sample: Sample, spectrum: Spectrum, alphas: Vector, metadata: Any, is_vector: bool
    ) -> Array:
        """Return each α's score on the rows left out, by target if each has its own α."""
        if spectrum.factor.n_rows < 2:
            raise ValueError("Leave-one-out needs two rows, and there is 1 sample with weight.")
        settings, Y = (self.fit_intercept, bool(self.store_cv_results or self.scoring)), sample.Y
        with np.errstate(all="ignore"):
            totals, errors = leave_one_out(sample, spectrum, alphas, *settings, self.n_jobs)
        if not np.isfinite(totals).all():
            raise ValueError("The left-out errors are out of range. Rescale X, y or the weights.")
        is_per_target = self.alpha_per_target and Y.shape[1] > 1
        if errors is not None:
            weights = sample.all_weights()[:, None, None]
            results = Y[:, :, None] - errors if self.scoring else weights * errors**2
            if self.store_cv_results:
                self.cv_results_ = results[:, 0] if is_vector else results
        if not self.scoring:
            return np.asarray(
                -(totals if is_per_target else totals.sum(axis=0) / len(totals)) / len(Y)
            )
        scorer, by_alpha = self._scorer(), np.moveaxis(results, 2, 0)

        def scores_of(k: int | slice) -> list[float]:
            return [scorer(_Predictions(), P[:, k], Y[:, k], **metadata) for P in by_alpha]

        if is_per_target:
            return np.array([scores_of(k) for k in range(Y.shape[1])])
        return np.array(scores_of(0 if is_vector else slice(None)))

    def _score_folds(
        self, sample: Sample, alphas: Vector, for_scorer: Any, for_splitter: Any, is_vector: bool
    ) -> Vector:
        """Return each α's mean score over the folds. One SVD of a fold serves every α."""
        if self.store_cv_results or self.alpha_per_target:
            raise ValueError("store_cv_results and alpha_per_target need cv=None.")
        y, scorer, scores = sample.Y[:, 0] if is_vector else sample.Y, self._scorer(), []
        model = Ridge(fit_intercept=self.fit_intercept, n_jobs=self.n_jobs)
        model.n_features_in_ = sample.X.shape[1]
        for train, test in check_cv(self.cv).split(sample.X, y, **for_splitter):
            spectrum = spectrum_of(sample.rows(train), self.fit_intercept, self.n_jobs)
            held_out, metadata = (sample.X[test], y[test]), select_metadata(y, for_scorer, test)
            for model.alpha in alphas:
                W, b = spectrum.solve(model.alpha)
                model.coef_, model.intercept_ = (W[:, 0], b[0]) if is_vector else (W.T, b)
                scores.append(scorer(model, *held_out, **metadata))
        if not scores:
            raise ValueError("cv gave no folds. If it is a generator, it has been used up.")
        return np.asarray(np.reshape(scores, (-1, len(alphas))).mean(axis=0))

    def _choose(self, alphas: Vector, scores: Array) -> None:
        self.cv_scores_, self.best_score_ = scores, np.fmax.reduce(scores, axis=-1)  # skips NaN
        if np.isnan(self.best_score_).any():
            raise ValueError("Every penalty scored NaN. Use larger folds, or another scoring.")
        best = (self.best_score_ == scores.T).argmax(axis=0)
        self.alpha_ = alphas[best] if scores.ndim == 2 else float(alphas[best])


def _with_same_gram(sample: Sample, fit_intercept: bool) -> Sample:
    """Replace a wide sparse X by n dense columns. Ridge's predictions depend only on X Xᵀ."""
    n = len(sample.Y)
    require_memory(48.0 * n * n, "RidgeCV", "Search over Ridge with GridSearchCV instead.")
    X = CentredSparse(sample, fit_intercept, 1).X
    L, order, rank, _ = linalg.lapack.dpstrf((X @ X.T).toarray(), lower=True)
    return sample._replace(X=np.tril(L[:, : max(rank, 1)])[np.argsort(order)])


class _Predictions(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Lets a scorer, which wants a model, score predictions that are already made."""

    def predict(self, predictions: Array) -> Array:
        return predictions
