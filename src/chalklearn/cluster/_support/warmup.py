"""Small fits that reach every kernel of this family, in every type."""

from chalklearn.cluster._support import hierarchy_warmup

NEEDS = ("neighbors",)


def small_hierarchies() -> None:
    hierarchy_warmup.fit_small_hierarchies()


def large_hierarchies() -> None:
    hierarchy_warmup.start_large_hierarchies()
