"""`chalklearn warmup`: compile each family's kernels ahead, by using it on a few made-up rows."""

from collections.abc import Callable, Sequence

from chalklearn._core.alerts import quietly
from chalklearn._core.families import chosen_families
from chalklearn._core.kernel import has_cache_folder
from chalklearn._warmup import exercises


def warm_up(families: Sequence[str], announce: Callable[[str], object]) -> list[str]:
    """Return the families that are now compiled."""
    chosen = chosen_families(families)
    if not has_cache_folder():
        raise ValueError("No folder can keep the compiled code. Name one in NUMBA_CACHE_DIR.")
    for family in chosen:
        announce(family)
        with quietly():  # the fits are cut short on purpose
            getattr(exercises, family)()
    return chosen
