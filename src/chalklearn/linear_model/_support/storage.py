"""What a model file holds of these estimators, and the checks that loading makes."""

from typing import Any

from chalklearn import linear_model
from chalklearn._model_files._schema import Part, State, is_array
from chalklearn.linear_model._classifier import n_scores
from chalklearn.linear_model._factorisation.factor import Factor
from chalklearn.linear_model._kernels.local_moments import TrainingRows


def _rows_are_sound(model: Any) -> bool:
    (positions, values, log_weights), d = model._rows, model.n_features_in_
    n, (rank, n_targets) = len(log_weights), model._slopes.shape
    return (
        isinstance(model._rows, TrainingRows)
        and n > 0
        and all(is_array(x, float, d) for x in (model._x_mean, model._units))
        and is_array(positions, float, d, n)
        and is_array(values, float, rank + n_targets, n)
        and is_array(log_weights, float, n)
    )


def _totals_are_sound(model: Any) -> bool:
    return is_array(model._totals, float, n_scores(model.classes_), model.n_features_in_ + 1)


_FACTOR = {"factor": Part(Factor, "n_rows weight origin offset R Z rss resolution")}
_PENALISED = "coef_ intercept_ dual_gap_ n_iter_"
_GENERALISED = State(
    "coef_ intercept_ loss_curve_ n_iter_ _standard_errors _dispersion _has_log_link",
    checks={"_has_log_link": lambda model: isinstance(model._has_log_link, bool)},
)
BY_CLASS = {
    linear_model.LinearRegression: State(
        "coef_ intercept_ singular_ rank_ n_iter_ _factor _statistics",
        _FACTOR,
        on_request="singular_ _statistics",
    ),
    linear_model.Ridge: State("coef_ intercept_ n_iter_ solver_ _factor", _FACTOR),
    linear_model.RidgeCV: State("coef_ intercept_ alpha_ best_score_ cv_scores_ cv_results_"),
    linear_model.Lasso: State(_PENALISED),
    linear_model.ElasticNet: State(_PENALISED),
    linear_model.LassoCV: State(f"{_PENALISED} alpha_ alphas_ mse_path_"),
    linear_model.ElasticNetCV: State(f"{_PENALISED} alpha_ alphas_ mse_path_ l1_ratio_"),
    linear_model.LogisticRegression: State(
        "classes_ coef_ intercept_ loss_curve_ n_iter_ _errors _weight_seen",
        attributes={"_errors": "_standard_errors"},
    ),
    linear_model.LogisticRegressionCV: State(
        "classes_ coef_ intercept_ loss_curve_ n_iter_ _errors _weight_seen "
        "Cs_ alphas_ l1_ratios_ C_ alpha_ l1_ratio_ scores_ coefs_paths_",
        attributes={"_errors": "_standard_errors"},
    ),
    linear_model.PoissonRegressor: _GENERALISED,
    linear_model.GammaRegressor: _GENERALISED,
    linear_model.TweedieRegressor: _GENERALISED,
    linear_model.Perceptron: State(
        "classes_ coef_ intercept_ n_updates_ t_ n_iter_ _totals _n_visits _last",
        checks={"_totals": _totals_are_sound},
    ),
    linear_model.LocallyWeightedRegression: State(
        "bandwidth_ cv_results_ _is_vector _x_mean _y_mean _to_coordinates _slopes _units _rows",
        parts={"local rows": Part(TrainingRows, "positions values log_weights")},
        checks={"_rows": _rows_are_sound},
        attributes={"_to_coordinates": "_whitening"},
    ),
}
