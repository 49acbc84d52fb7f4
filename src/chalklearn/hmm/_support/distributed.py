"""Hidden Markov models: Baum-Welch's counts are sums over sequences."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from chalklearn._core.fitting import fitting
from chalklearn._core.types import Array, Indices, Matrix
from chalklearn._dask import SequencesOnDask, refuse_arguments
from chalklearn._dask._blocks import Block, fetch_rows, read_blocks, require_rows
from chalklearn._dask._metadata import Schema
from chalklearn._dask._partitions import Partitions
from chalklearn.hmm import CategoricalHMM, MultinomialHMM
from chalklearn.hmm._base import BaseHMM
from chalklearn.hmm._baum_welch import e_step
from chalklearn.hmm._emissions.categorical import symbol_totals
from chalklearn.hmm._emissions.gaussian_initialisation import subsampled_rows
from chalklearn.hmm._initialisation import count_labels
from chalklearn.hmm._input.counts import common_total, trials_in
from chalklearn.hmm._input.layout import Layout, nested
from chalklearn.hmm._input.symbols import MISSING, are_codes, as_codes, look_up, names_in
from chalklearn.hmm._model import TrainingData
from chalklearn.hmm._support import distributed_sequences as sequences


class _Distinct(NamedTuple):
    """Symbols or states, once each. They give a model the names that all the steps would."""

    values: list[Any]

    @classmethod
    def of(cls, items: Any, name: str) -> "_Distinct":
        if are_codes(items):
            return cls(np.unique(as_codes(items, name)).tolist())
        return cls(names_in(items, name))

    def merge(self, other: "_Distinct") -> "_Distinct":
        return _Distinct(list(dict.fromkeys(self.values + other.values)))


class _First(NamedTuple):
    """The first value of each feature, or NaN."""

    values: Array

    def merge(self, other: "_First") -> "_First":
        return _First(np.where(np.isnan(self.values), other.values, self.values))


def fit_hmm(hmm: Any, X: Any, y: Any, persist: bool | None, params: dict[str, Any]) -> None:
    lengths, labels = params.pop("lengths", y), params.pop("states", None)
    refuse_arguments(hmm, params)
    if np.size(getattr(hmm, "n_trials", 1)) > 1:
        raise ValueError("On Dask, n_trials must be one number. Left out, each row has its own.")
    blocks = sequences.with_lengths(X, read_blocks(X, {"states": labels}, persist), lengths)
    has_labels = labels is not None
    with fitting(hmm):
        hmm._check_params_and_init_params()
        sizes, found = blocks.counts_and_total(_summarise, unfitted := clone(hmm))
        observed, states = require_rows(found)
        hmm._name_states(states.values if has_labels else None)
        if isinstance(hmm, CategoricalHMM):
            codes = hmm._read([observed.values], None, reset=True)[0]
            parts = blocks.map(_prepare, unfitted, hmm._symbols(), hmm.states_).persisted()
            hmm._require_observations(codes)
            learner: Any = hmm._learner(codes, has_labels)
            learner = learner._replace(totals=parts.merged(_totals, learner.shape[1]))
        else:
            parts = blocks.map(_prepare, unfitted, None, hmm.states_).persisted()
            learner = hmm._learner(_sample(hmm, parts, sizes, *observed), has_labels)
        if isinstance(hmm, MultinomialHMM):
            learner = learner._replace(n_trials=common_total(parts.merged(_trials).values))
        labelled = parts.merged(count_labels, learner, len(hmm.states_)) if has_labels else None
        hmm._run_baum_welch(partial(parts.merged, e_step), learner, labelled)


def _sample(hmm: Any, parts: Partitions, sizes: list[int], schema: Schema, first: _First) -> Matrix:
    """Return the very rows that a fit in memory would subsample."""
    for name in "n_features_in_", "feature_names_in_":
        vars(hmm).pop(name, None)
    schema.record_on(hmm)
    (X,) = fetch_rows(parts, sizes, subsampled_rows(sum(sizes)), _take_observed)
    hmm._require_observations(X if len(X) else first.values[None])
    return np.where(np.isnan(X).all(axis=0), first.values, X)


def _take_observed(part: TrainingData, chosen: Indices) -> list[Matrix]:
    return [part.X[np.flatnonzero(~np.isnan(part.X).all(axis=1))[chosen]]]


def _summarise(block: Block, unfitted: Any) -> Any:
    if not sequences.has_steps(block):
        return None
    items, layout = _read(block, model := clone(unfitted))
    states = _states(block, layout)
    distinct_states = _Distinct([MISSING]) if states is None else _Distinct.of(states, "states")
    if isinstance(unfitted, CategoricalHMM):
        return 0, (_Distinct.of(items, "X"), distinct_states)
    first = items[np.isnan(items).argmin(axis=0), np.arange(items.shape[1])]
    return model._count_observed(items), ((Schema.of(model), _First(first)), distinct_states)


def _prepare(block: Block, unfitted: Any, symbols: Any, names: list[Any]) -> TrainingData | None:
    if not sequences.has_steps(block):
        return None
    X, layout = _read(block, clone(unfitted))
    if isinstance(unfitted, CategoricalHMM):
        X = as_codes(X, "X") if symbols is None else look_up(X, symbols, "X")
    states = _states(block, layout)
    labels = None if states is None else look_up(states, names, "states")
    return TrainingData.of(X, layout.bounds, labels, n_jobs=1)


def _read(block: Block, model: Any) -> tuple[Any, Layout]:
    if isinstance(model, CategoricalHMM):
        return sequences.symbols_of(block)
    X, layout = model._read(*sequences.measurements_of(block), reset=True)
    return X, layout if block.y is not None else nested(block.X, None)


def _states(block: Block, layout: Layout) -> Any:
    return layout.flatten(block.extras["states"], "states") if "states" in block.extras else None


def _totals(part: TrainingData, n_symbols: int) -> Array:
    return symbol_totals(part.X, n_symbols)


def _trials(part: TrainingData) -> _Distinct:
    """Return the least and the greatest total of a row, if any row is not missing."""
    totals = trials_in(part.X)
    totals = totals[~np.isnan(totals)]
    return _Distinct([totals.min(), totals.max()] if totals.size else [])


BY_CLASS = {BaseHMM: SequencesOnDask(fit_hmm, sequences.apply_hmm)}
