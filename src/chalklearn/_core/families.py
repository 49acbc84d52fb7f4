"""The packages of algorithms, as a user names them to a command."""

from collections.abc import Sequence

FAMILIES = (
    *("stats", "preprocessing", "linear_model", "neighbors", "naive_bayes", "tree", "svm"),
    *("ensemble", "mixture", "hmm", "crf", "neural_network", "semi_supervised"),
    *("frequent_patterns", "pipeline"),
)


def chosen_families(names: Sequence[str]) -> list[str]:
    """Return those that are named, or all if none is."""
    wanted = {name.lower().replace("-", "_").removeprefix("chalklearn.") for name in names}
    if strangers := sorted(wanted - set(FAMILIES)):
        raise ValueError(f"There is no family {strangers[0]!r}. Choose from {', '.join(FAMILIES)}.")
    return [family for family in FAMILIES if family in wanted or not wanted]
