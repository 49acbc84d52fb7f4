"""The linear models in ONNX."""

from typing import Any

import numpy as np

from chalklearn._core.types import Matrix
from chalklearn._onnx import Classified, Estimates, Features, Graph, Tensor, from_scores
from chalklearn._onnx._functions import affine, in_blocks, softmax, where
from chalklearn.linear_model import (
    ElasticNet,
    ElasticNetCV,
    GammaRegressor,
    Lasso,
    LassoCV,
    LinearRegression,
    LocallyWeightedRegression,
    LogisticRegression,
    LogisticRegressionCV,
    Perceptron,
    PoissonRegressor,
    Ridge,
    RidgeCV,
    TweedieRegressor,
)
from chalklearn.linear_model._locally_weighted import _FLAT


def export_regressor(graph: Graph, model: Any, X: Features) -> Estimates:
    W, b = model._weights_and_intercepts()
    return Estimates(affine(X.finite(model), W, b), W.shape[1])


def export_generalised(graph: Graph, model: Any, X: Features) -> Estimates:
    Z = affine(X.finite(model), *model._weights_and_intercepts())
    return Estimates(Z.op("Exp") if model._has_log_link else Z, 1)


def export_classifier(graph: Graph, model: Any, X: Features) -> Classified:
    theta = model._fitted_theta()
    Z = affine(X.finite(model), theta[:-1], theta[-1])
    return from_scores(model.classes_, Z, 1.0 if isinstance(model, LogisticRegression) else None)


def export_local_regression(graph: Graph, model: Any, X: Features) -> Estimates:
    """The steps and symbols are those of `_locally_weighted.py`."""
    (positions, values, log_weights), (d, n_outputs) = model._rows, model._slopes.shape
    if d == 0:
        raise ValueError(
            "This LocallyWeightedRegression has no column that varies. Export a Ridge."
        )

    def predict(centred: Tensor) -> Tensor:
        U = affine(centred, model._whitening)
        differences = (centred / model._units).with_axis(2) - positions
        squares = (differences * differences).sum(axis=1)
        w = softmax(log_weights - squares * (0.5 / model.bandwidth_**2))  # step 1
        means, covariances = _local_moments(values.T, w)  # step 2
        return affine(U, model._slopes, model._y_mean) + _line_at(
            U, means, covariances, d, n_outputs
        )

    centred = X.finite(model) - model._x_mean
    return Estimates(in_blocks(predict, centred, positions.size + values.size), n_outputs)


def _local_moments(values: Matrix, w: Tensor) -> tuple[Tensor, Tensor]:
    """Return each query's weighted mean and covariance, summed about its heaviest row."""
    V = w.graph.tensor(values)
    origin = V.take(w.argmax(axis=1), axis=0)
    D = V - origin.with_axis(1)
    weighted = D * w.with_axis(2)
    m = weighted.sum(axis=1)
    products = weighted.op("Einsum", D, equation="qia,qib->qab")
    return origin + m, products - m.with_axis(2) * m.with_axis(1)


def _line_at(U: Tensor, means: Tensor, covariances: Tensor, d: int, n_outputs: int) -> Tensor:
    """Step 3, damped as in `line_at`."""
    u, r = np.arange(d), d + np.arange(n_outputs)
    offsets, cov_u = U - means.take(u, axis=1), covariances.take(u, axis=1)
    cov_uu, cov_ur = cov_u.take(u, axis=2), cov_u.take(r, axis=2)
    size = ((cov_uu * np.eye(d)).sum(axis=2) + offsets * offsets).sum(axis=1, keepdims=True)
    size = where(size > 1e-200, size, 1.0).with_axis(2)
    damped = cov_uu / size + _FLAT * np.eye(d)
    slopes = _solve(damped, cov_ur / size, d).take(r, axis=2)
    slopes = slopes + _solve(damped, _FLAT * slopes, d).take(r, axis=2)
    return means.take(r, axis=1) + (offsets.with_axis(2) * slopes).sum(axis=1)


def _solve(A: Tensor, B: Tensor, d: int) -> Tensor:
    """Return [I | A⁻¹ B] by Gauss–Jordan elimination. A positive definite A needs no pivoting."""
    M = A.op("Concat", B, axis=2)
    for j, unit in enumerate(np.eye(d)):
        row = M.take([j], axis=1)
        M = M - (M.take([j], axis=2) - unit[:, None]) * (row / row.take([j], axis=2))
    return M


BY_CLASS: dict[type, Any] = {
    **dict.fromkeys([LinearRegression, Ridge, RidgeCV], export_regressor),
    **dict.fromkeys([Lasso, ElasticNet, LassoCV, ElasticNetCV], export_regressor),
    **dict.fromkeys([LogisticRegression, Perceptron], export_classifier),
    **dict.fromkeys([PoissonRegressor, GammaRegressor, TweedieRegressor], export_generalised),
    LogisticRegressionCV: export_classifier,
    LocallyWeightedRegression: export_local_regression,
}
