"""The numbers of `RandomState.random_sample`, several times sooner.

NumPy runs its Mersenne Twister (Matsumoto and Nishimura, 1998) one word at a time, which takes a
quarter of a small RBM's training. The same recurrence vectorises.
"""

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Array, Indices, Vector
from chalklearn._numerics.wide_vectors import use_wide_vectors

_N, _M = 624, 397  # the state's length, and the lag of its recurrence
_FEW = 2**14  # numbers, which do not repay reading and writing the generator's state
_BLOCK = 1024


def draw_uniforms(rng: np.random.RandomState, shape: tuple[int, ...]) -> Array:
    """Return rng.random_sample(shape), and leave rng in the state that this would."""
    uniforms = np.empty(shape)
    if uniforms.size > _FEW and type(rng) is np.random.RandomState:
        state = rng.get_state(legacy=False)
        if state["bit_generator"] == "MT19937":
            twister, words = state["state"], np.empty(2 * _BLOCK, np.uint32)
            used = _fill(twister["key"], int(twister["pos"]), words, uniforms.reshape(-1))
            twister["key"], twister["pos"] = twister["key"].tolist(), used  # a list is read sooner
            rng.set_state(state)
            return uniforms
    return rng.random_sample(shape)


@kernel
def _fill(key: Indices, used: int, words: Indices, uniforms: Vector) -> int:
    """Make each number of 27 bits from one word and 26 from the next. Return the new `used`."""
    use_wide_vectors()
    for start in range(0, len(uniforms), _BLOCK):
        u = uniforms[start : start + _BLOCK]
        used = _next_words(key, used, words[: 2 * len(u)])
        for j in range(len(u)):
            u[j] = (
                np.int32(words[2 * j] >> 5) * 2.0**-27 + np.int32(words[2 * j + 1] >> 6) * 2.0**-53
            )
    return used


@kernel(inline=True)
def _next_words(key: Indices, used: int, words: Indices) -> int:
    """Temper the words of the state after the `used` ones, and renew it whenever it runs out."""
    while len(words):
        if used >= _N:
            _twist(key)
            used = 0
        unused = key[used : used + len(words)]
        for j in range(len(unused)):
            y = np.uint32(unused[j] ^ (unused[j] >> 11))
            y = np.uint32(y ^ ((y << 7) & 0x9D2C5680))
            y = np.uint32(y ^ ((y << 15) & 0xEFC60000))
            words[j] = y ^ (y >> 18)
        used, words = used + len(unused), words[len(unused) :]
    return used


@kernel(inline=True)
def _twist(key: Indices) -> None:
    """x_(i + N) = x_(i + M) ⊕ mix(x_i, x_(i + 1)), in three parts so that no index wraps round."""
    for i in range(_N - _M):
        key[i] = key[i + _M] ^ _mix(key[i], key[i + 1])
    for i in range(_M - 1):
        key[i + _N - _M] = key[i] ^ _mix(key[i + _N - _M], key[i + _N - _M + 1])
    key[_N - 1] = key[_M - 1] ^ _mix(key[_N - 1], key[0])


@kernel(inline=True)
def _mix(upper: np.uint32, lower: np.uint32) -> np.uint32:
    y = np.uint32((upper & 0x80000000) | (lower & 0x7FFFFFFF))
    return np.uint32((y >> 1) ^ (0x9908B0DF if y & 1 else 0))
