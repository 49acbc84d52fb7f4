"""Hidden Markov models: their probabilities, or the Viterbi trellis of one sequence."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from chalklearn._explanations._explanation import Explanation, Section
from chalklearn._explanations._question import Question
from chalklearn._explanations._trellis import VITERBI, Trellis, decode, explain_path, path_section
from chalklearn._explanations._truncation import rounds_table, top_columns, top_rows
from chalklearn.hmm import CategoricalHMM, MultinomialHMM, PoissonHMM
from chalklearn.hmm._base import BaseHMM
from chalklearn.hmm._input.layout import split_symbols

_VITERBI = VITERBI.format("ln P(state | i)", "ln P(seen | state)", "ln P, if it ends in that state")


def explain_hmm(model: BaseHMM, question: Question) -> Explanation:
    if question.X is None:
        return question.answer(model, _probabilities(model, question))
    trellis = trellis_of(model, question)
    path = path_section(trellis, question.top, "emission", "ln P(seen)", " = ln P(seen, path)")
    if model.algorithm == "map":
        path = path.noting("With algorithm='map', predict may give another path.")
    return explain_path(model, question, trellis, _VITERBI, path)


def trellis_of(model: Any, question: Question) -> Trellis:
    def observations(_: int, rows: slice) -> Any:
        if isinstance(model, CategoricalHMM):
            return split_symbols(question.X, None, model._symbols() or ())[0][rows]
        return model._read(question.X, None, reset=False)[0][rows]

    return decode(model._scored(question.X, None)[0], question, observations, model._states())


def _probabilities(model: Any, question: Question) -> Iterator[Section]:
    (start, A, emissions), top = model._model(), question.top
    kept, note = top_columns(start + A.sum(axis=0), top, "states")
    states = pd.Index(model._states(), object, name="from", tupleize_cols=False)[kept]
    table = pd.DataFrame(np.vstack([start, A[kept]])[:, kept], states.insert(0, "(start)"), states)
    yield Section("moves", "P(the column's state | the row's before it)", table).noting(note)
    if isinstance(model, CategoricalHMM):
        symbols = pd.Index(emissions.names or range(emissions.B.shape[1]), tupleize_cols=False)
        table = pd.DataFrame(emissions.B[kept].T, symbols.rename("symbol"), states)
        sizes = table.max(axis=1)
        yield top_rows("emissions", "P(symbol | state)", table, sizes, top, "likeliest", "symbols")
    elif isinstance(model, MultinomialHMM):
        names = question.column_names(model, model.n_features)
        table, formula = pd.DataFrame(emissions.B[kept].T, names, states), "P(symbol | state)"
        yield top_rows("emissions", formula, table, table.max(axis=1), top, "likeliest", "symbols")
    elif isinstance(model, PoissonHMM):
        names = question.column_names(model, model.n_features)
        table = pd.DataFrame(emissions.rates[kept].T, names, states)
        formula, sizes = "each state's mean count", np.ptp(np.sqrt(emissions.rates), axis=0)
        yield top_rows("rates", formula, table, sizes, top, "most informative", "columns")
    else:
        names = question.column_names(model, model.n_features)
        deviations = np.sqrt(model.covars_.diagonal(axis1=1, axis2=2))
        sizes = np.ptp(emissions.means, axis=0) / deviations.mean(axis=0)
        for name, values in ("means", emissions.means), ("deviations", deviations):
            table, formula = pd.DataFrame(values[kept].T, names, states), "of each state's Gaussian"
            yield top_rows(name, formula, table, sizes, top, "most informative", "columns")
    if history := list(getattr(model.monitor_, "history", ())):
        table = pd.DataFrame({"ln P(X)": history}, dtype=float)
        yield rounds_table("rounds", "at the start of each round of Baum-Welch", table, top)


BY_CLASS = {BaseHMM: explain_hmm}
