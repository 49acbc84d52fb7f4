"""The order of the rows in each pass. One `random_state` gives the same as in scikit-learn."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from sklearn.utils import check_random_state

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Array, Indices, Seed

_SEEDS = 2**31 - 1


def shuffling_seeds(random_state: Seed, n_scores: int) -> tuple[int, ...]:
    """Return a seed for each score. It is the second number that the score's generator draws."""
    return (_seeds_of_number if isinstance(random_state, int) else _seeds)(random_state, n_scores)


def _seeds(random_state: Seed, n_scores: int) -> tuple[int, ...]:
    generators = [check_random_state(random_state)]
    if n_scores > 1:
        generators = [check_random_state(x) for x in generators[0].randint(_SEEDS, size=n_scores)]
    return tuple(int((x.randint(1, _SEEDS), x.randint(_SEEDS))[1]) for x in generators)


_seeds_of_number = lru_cache(maxsize=64)(
    _seeds
)  # a generator takes longer to make than many passes


def row_orders(is_held_out: Array, seed: int | None) -> Iterator[Indices]:
    """Yield the other rows for each pass, permuted again each time unless the seed is None."""
    order, permutation = np.arange(len(is_held_out)), np.arange(len(is_held_out))
    if seed is not None:
        _fisher_yates(permutation, seed or 1)
    holds_out = is_held_out.any()
    while True:
        order = order.take(permutation)
        yield order[~is_held_out[order]] if holds_out else order


@kernel
def _fisher_yates(order: Indices, state: int) -> None:
    """Swap each entry with a later one, drawn by Marsaglia's 32-bit xorshift."""
    for i in range(len(order) - 1):
        state ^= (state << 13) & 0xFFFFFFFF
        state ^= state >> 17
        state ^= (state << 5) & 0xFFFFFFFF
        j = i + (state & 0x7FFFFFFF) % (len(order) - i)
        order[i], order[j] = order[j], order[i]
