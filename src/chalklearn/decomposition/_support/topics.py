"""Each component's top terms, for any model whose `components_` has a column for each term."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from chalklearn._core.capabilities import real_steps
from chalklearn._core.checks import check_numbers
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn._explanations._explanation import Section
from chalklearn._explanations._question import Question, names_after
from chalklearn._explanations._rendering import in_words
from chalklearn._explanations._truncation import largest, top_rows, truncation_note

N_TERMS = 10


def top_terms(weights: Vector, n_terms: int) -> Indices:
    """Return the places of the weights that are largest in size, leaving out zeros."""
    chosen = largest(np.abs(weights), n_terms)
    return chosen.compress(weights[chosen] != 0)


def terms_section(
    components: Matrix,
    names: Sequence[Any] | pd.Index,
    question: Question,
    formula: str,
    *,
    unit: str = "topic",
    facts: dict[str, Vector] | None = None,
    sizes: Vector | None = None,
) -> Section:
    """List each component's top terms beside its `facts`, in order of `sizes` if those are given.

    A term whose weight is negative has a minus sign before it.
    """
    table = pd.DataFrame(facts or {}, pd.RangeIndex(len(components), name=unit))
    table["top terms"] = [_listed(weights, names) for weights in components]
    if sizes is not None:
        return top_rows(f"{unit}s", formula, table, sizes, question.top, "largest", f"{unit}s")
    shown = table.iloc[: question.top]
    note = truncation_note(len(shown), len(table), "first", f"{unit}s")
    return Section(f"{unit}s", formula, shown).noting(note)


def _listed(weights: Vector, names: Sequence[Any] | pd.Index) -> str:
    chosen = top_terms(weights, N_TERMS)
    return ", ".join("\N{MINUS SIGN}" * int(weights[j] < 0) + in_words(names[j]) for j in chosen)


def components_and_terms(model: Any, terms: Sequence[Any] | None = None) -> tuple[Matrix, pd.Index]:
    """Return `components_` and its columns' names, from a model, a pipeline or a search over one.

    The names are `terms` if given, else those that the pipeline's earlier steps give their output.
    """
    check_is_fitted(model)
    model, found = _last_with_components(model, None)
    if not hasattr(model, "components_"):
        raise ValueError(
            f"{type(model).__name__} has no components_. Pass LatentDirichletAllocation, NMF or "
            "TruncatedSVD, or a pipeline that holds one."
        )
    shape = len(model.components_), model.n_features_in_
    components = check_numbers(model.components_, shape, np.float64, "components_")
    question = Question(None, None, 0, None, None, found if terms is None else terms)
    if len(names := question.column_names(model)) != shape[1]:
        raise ValueError(f"There are {len(names):,} terms, and the model has {shape[1]:,} columns.")
    return components, names


def _last_with_components(model: Any, names: Any) -> tuple[Any, Any]:
    """Return the last step that has components, or else the model, and the names of its input."""
    model = getattr(model, "best_estimator_", model)
    found = model, names
    for _, step in real_steps(model):
        inner = _last_with_components(step, names)
        found = inner if hasattr(inner[0], "components_") else found
        names = names_after(step, names)
    return found
