"""One module of workloads for each table."""

from importlib import import_module

from benchmarks.workload import Workload

FAMILIES = [
    "scripts",
    "shipped",
    "neural_network",
    "neighbors",
    "semi_supervised",
    "pipeline",
    "linear_model",
    "naive_bayes",
    "tree",
    "frequent_patterns",
    "sequences",
    "svm",
    "ensemble",
    "small_calls",
    "scaling",
    "table_files",
    "command_line",
    "distributed",
]


def workloads_of(family: str) -> dict[str, Workload]:
    workloads: dict[str, Workload] = import_module(f"{__name__}.{family}").WORKLOADS
    return workloads


def needless_columns(family: str) -> tuple[str, ...]:
    return getattr(import_module(f"{__name__}.{family}"), "NEEDLESS_COLUMNS", ())
