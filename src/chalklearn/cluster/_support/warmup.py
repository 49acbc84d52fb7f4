"""Small fits that reach every kernel of this family, in every type."""

from typing import Any

from chalklearn._warmup.exercises import fit_and_use
from chalklearn.cluster import KMeans
from chalklearn.cluster._support import dbscan_warmup, hierarchy_warmup

NEEDS = ("neighbors",)


def small_hierarchies() -> None:
    hierarchy_warmup.fit_small_hierarchies()


def large_hierarchies() -> None:
    hierarchy_warmup.start_large_hierarchies()


def kmeans(dtype: Any) -> None:
    fit_and_use(KMeans(3, random_state=0), dtype=dtype)


def density_in_trees() -> None:
    dbscan_warmup.fit_with_trees()


def density_by_scans() -> None:
    dbscan_warmup.fit_with_scans()
