"""Hidden Markov models and CRFs: the Viterbi trellis, its back-pointers, and the best path."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from chalklearn._explanations._cutting import (
    MOST_COLUMNS,
    cut_note,
    largest,
    ledger,
    likeliest,
    listing,
    rounds,
)
from chalklearn._explanations._explanation import Explanation, Section
from chalklearn._explanations._question import Question, working
from chalklearn._explanations._trellis import Trellis, as_sequences, trellis_of
from chalklearn.crf import CRF
from chalklearn.crf._tokens import read_corpus
from chalklearn.crf._weights import renumbered
from chalklearn.hmm import CategoricalHMM
from chalklearn.hmm._base import BaseHMM

_VITERBI = "δ(state) = max over the step before of (δ(i) + {}) + {}\nThat is the best path's {}."
_HMM = _VITERBI.format("ln P(state | i)", "ln P(seen | state)", "ln P, if it ends in that state")
_CRF = _VITERBI.format("move's weight", "Σ feature * weight", "score, if it ends in that state")


@working.register(BaseHMM)
@working.register(CRF)
def _(model: Any, question: Question) -> Explanation:
    is_crf, top = isinstance(model, CRF), question.top
    if question.X is None:
        return question.answer(model, (_weights if is_crf else _probabilities)(model, question))
    trellis = trellis_of(model, question)
    sections = [*_tables(trellis, _CRF if is_crf else _HMM, top), _path(trellis, is_crf, top)]
    if is_crf:
        sections.append(_features(model, question, trellis))
    elif model.algorithm == "map":
        sections[-1] = sections[-1].noting("With algorithm='map', predict may give another path.")
    path = [trellis.states[j] for j in trellis.path]
    start = path if len(path) <= (top or len(path)) else [*path[:top], "..."]
    return Explanation(
        question.title(model, start, trellis.n_sequences, "sequence"), path, sections
    )


def states_that_matter(trellis: Trellis, n_steps: int, most: int | None) -> Any:
    """Return all the states on the best path, and of the others those that came closest."""
    delta, on_path = trellis.delta[:n_steps], np.unique(trellis.path[:n_steps])
    closeness = (delta - delta.max(axis=1, keepdims=True)).max(axis=0)
    closeness[on_path] = np.inf
    return np.sort(largest(closeness, most and max(most, len(on_path))))


def _tables(trellis: Trellis, formula: str, top: int | None) -> Iterator[Section]:
    n = len(trellis.path[:top])
    kept, names = states_that_matter(trellis, n, top and MOST_COLUMNS), [*trellis.states, None]
    seen = pd.DataFrame({"seen": trellis.seen[:n]}).rename_axis("step")
    headings = pd.Index([names[j] for j in kept], object, tupleize_cols=False)

    def table(cells: Any, dtype: Any) -> pd.DataFrame:
        return pd.concat([seen, pd.DataFrame(cells, seen.index, headings, dtype)], axis="columns")

    yield Section("trellis", formula, table(trellis.delta[:n, kept], float)).noting(
        cut_note(n, len(trellis.path), "first", "steps"),
        cut_note(len(kept), len(trellis.states), "likeliest", "states"),
    )
    pointers = [[names[i] for i in trellis.back_pointers(t)[kept]] for t in range(n)]
    rule = "the state i that gave each maximum. The path follows them back from the last best δ."
    yield Section("back-pointers", rule, table(pointers, object))


def _path(trellis: Trellis, is_crf: bool, top: int | None) -> Section:
    facts: dict[str, Any] = {
        "seen": trellis.seen,
        "state": [trellis.states[j] for j in trellis.path],
    }
    facts |= {"move": trellis.arrivals, "features" if is_crf else "emission": trellis.emissions}
    whole, total = "ln Z" if is_crf else "ln P(seen)", trellis.log_total
    formula = (
        f"total = Σ (move + {list(facts)[-1]})" + " = ln P(seen, path)" * (not is_crf) + "\n"
        f"probability = exp(total - {whole}), where {whole} = {total:.6g} sums over all paths"
    )
    section = ledger(
        "path",
        formula,
        pd.DataFrame(facts).rename_axis("step"),
        (trellis.arrivals + trellis.emissions)[:, None],
        ["share"],
        top,
        after={"(total)": trellis.score, "(probability)": np.exp(min(trellis.score - total, 0))},
        sizes=np.zeros(len(trellis.path)),
    )
    return section._replace(notes=())  # the trellis has said where it was cut


def _features(model: Any, question: Question, trellis: Trellis) -> Section:
    sequence = as_sequences(question.X)[question.row]
    offsets, attributes, values = renumbered(read_corpus([sequence]), model._numbers).tokens
    ((starts, labels), weights, _), names = model._weights, model.attributes_
    steps = np.repeat(np.arange(len(sequence)), np.diff(offsets).astype(np.int64))
    rows = [
        (t, trellis.seen[t], model.classes_[labels[f]], names[a], x, weights[f], x * weights[f])
        for t, a, x in zip(steps, attributes, values, strict=True)
        for f in range(starts[a], starts[a + 1])
        if labels[f] == trellis.path[t]
    ]
    columns = ["step", "seen", "state", "feature", "value", "weight", "share"]
    table, formula = pd.DataFrame(rows, columns=columns).set_index("step"), "share = value * weight"
    sizes = table["share"].abs()
    return listing("features", formula, table, sizes, question.top, "weightiest", "on the path")


def _weights(model: Any, question: Question) -> Iterator[Section]:
    for name, weights, columns in (
        ("moves", model.transition_features_, ["label", "next"]),
        ("features", model.state_features_, ["feature", "label"]),
    ):
        table = pd.DataFrame(list(weights), columns=columns).assign(weight=list(weights.values()))
        formula = "P(labels | sequence) ∝ exp(Σ weight, of the moves and features that they use)"
        sizes, table = table["weight"].abs(), table.set_index(columns[0])
        yield listing(name, formula, table, sizes, question.top, "largest", "weights")


def _probabilities(model: Any, question: Question) -> Iterator[Section]:
    ((start, A), emissions), top = model._model(), question.top
    kept, note = likeliest(start + A.sum(axis=0), top, "states")
    states = pd.Index(model._states(), object, name="from", tupleize_cols=False)[kept]
    table = pd.DataFrame(np.vstack([start, A[kept]])[:, kept], states.insert(0, "(start)"), states)
    yield Section("moves", "P(the column's state | the row's before it)", table).noting(note)
    if isinstance(model, CategoricalHMM):
        symbols = pd.Index(emissions.names or range(emissions.B.shape[1]), tupleize_cols=False)
        table = pd.DataFrame(emissions.B[kept].T, symbols.rename("symbol"), states)
        sizes = table.max(axis=1)
        yield listing("emissions", "P(symbol | state)", table, sizes, top, "likeliest", "symbols")
    else:
        names = question.column_names(model, model.n_features)
        deviations = np.sqrt(model.covars_.diagonal(axis1=1, axis2=2))
        sizes = np.ptp(emissions.means, axis=0) / deviations.mean(axis=0)
        for name, values in ("means", emissions.means), ("deviations", deviations):
            table, formula = pd.DataFrame(values[kept].T, names, states), "of each state's Gaussian"
            yield listing(name, formula, table, sizes, top, "most telling", "columns")
    if history := list(getattr(model.monitor_, "history", ())):
        table = pd.DataFrame({"ln P(X)": history}, dtype=float)
        yield rounds("rounds", "at the start of each round of Baum-Welch", table, top)
