"""Finding a model's converter, and refusing a model that has none."""

from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from chalklearn._core.capabilities import real_steps
from chalklearn._core.families import FAMILIES, declared_for, declaring_class, support_of
from chalklearn._onnx._features import Features
from chalklearn._onnx._graph import Graph
from chalklearn._onnx._inputs import RawTable

_PREDICTING = {"predict", "predict_proba", "decision_function", "transform"}
_NOT_PREDICTING = ("__", "fit", "partial_fit", "score", "get_", "set_")  # how their names begin


def convert(graph: Graph, model: Any, X: Features) -> Any:
    """Add a fitted model to the graph, and return its `Numbers`, `Classified` or `Estimates`."""
    model = _unwrapped(model)
    base = declaring_class(type(model), "export")
    if base is None:
        raise _refusal(model)
    _refuse_overrides(model, base)
    check_is_fitted(model)
    _check_columns(model, X)
    return declared_for(base, "export")(graph, model, X)


def convert_steps(graph: Graph, pipeline: Any, X: Features) -> Any:
    """Convert each step of a pipeline in turn, and return what the last one gives."""
    result: Any = X
    for name, step in real_steps(pipeline):
        if not isinstance(result, Features):
            raise TypeError(
                f"The step before {name!r} is a predictor, and cannot be exported there."
            )
        result = convert(graph, step, result)
    return result


def first_reader(model: Any) -> Any:
    """Return the estimator that recorded the raw table's columns."""
    model = _unwrapped(model)
    readers = (first_reader(step) for _, step in real_steps(model))
    return next((reader for reader in readers if hasattr(reader, "n_features_in_")), model)


def _unwrapped(model: Any) -> Any:
    """Return the model that predicts for one of scikit-learn's searches, or a frozen estimator."""
    if type(model) is FrozenEstimator:
        return _unwrapped(model.estimator)
    owner = next((cls for cls in type(model).__mro__ if "predict" in vars(cls)), object)
    if not owner.__module__.startswith("sklearn.model_selection."):
        return model
    if not hasattr(owner, "_run_search"):  # such as a tuned threshold, which is no search
        return model
    if not hasattr(model, "best_estimator_"):
        raise ValueError(
            f"This {type(model).__name__} has no best estimator to export. Fit it with refit=True."
        )
    return _unwrapped(model.best_estimator_)


def _refusal(model: Any) -> TypeError:
    cls = model if isinstance(model, type) else type(model)
    problem = f"{cls.__module__.partition('.')[0]}'s {cls.__name__} cannot be exported to ONNX."
    if cls is model:
        return TypeError(f"to_onnx takes a fitted model, and {cls.__name__} is a class.")
    if hasattr(model, "best_estimator_"):
        return TypeError(f"{problem} Export its best_estimator_, if that makes its predictions.")
    for family in FAMILIES:
        if any(
            x.__name__ == cls.__name__ for x in support_of(family, "export").get("BY_CLASS", ())
        ):
            return TypeError(f"{problem} Use chalklearn.{family}.{cls.__name__} in its place.")
    return TypeError(
        f"{problem} chalklearn's linear models, networks, trees, forests, boosting, naive Bayes, "
        "nearest neighbours and KMeans can, with StandardScaler, TableEncoder and PCA before them."
    )


def _refuse_overrides(model: Any, base: type) -> None:
    """The converter computes what `base` would, which a subclass may have changed."""
    added = [cls for cls in type(model).__mro__ if cls not in base.__mro__]
    names = {name for cls in added for name, x in vars(cls).items() if hasattr(x, "__get__")}
    names |= {name for name, x in vars(model).items() if callable(x) and hasattr(base, name)}
    for name in sorted(names):
        if name in _PREDICTING or (hasattr(base, name) and not name.startswith(_NOT_PREDICTING)):
            raise TypeError(
                f"This {type(model).__name__} has its own {name}, so it may not predict as "
                f"{base.__name__} does, and cannot be exported to ONNX. Fit a {base.__name__}."
            )


def _check_columns(model: Any, X: Features) -> None:
    """Steps that were fitted apart, and then put together, may not agree on the table."""
    name, width = type(model).__name__, vars(model).get("n_features_in_", X.width)
    if width != X.width:
        raise ValueError(f"{name} takes {width} columns, and is given {X.width}. Fit again.")
    names = vars(model).get("feature_names_in_")
    if isinstance(X, RawTable) and X.has_names and names is not None and list(names) != X.names:
        raise ValueError(f"{name} was fitted on other columns than it is given. Fit again.")
