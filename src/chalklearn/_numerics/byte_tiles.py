"""Products of 8-bit integers, which are exact.

A processor with AVX-512 VNNI multiplies and adds 64 pairs of bytes in one instruction, which is
four times as many as of float32. It takes the bytes in words of four, which are held as int32.
"""

from functools import cache

import numpy as np

from chalklearn._core.compiler.emitters import byte_tiles as emit
from chalklearn._core.compiler.toolchain import processor_features
from chalklearn._core.kernel import intrinsic, kernel
from chalklearn._core.types import Indices

TILE_ROWS, TILE_COLUMNS = emit.TILE_ROWS, emit.TILE_COLUMNS


@cache
def can_use_vnni() -> bool:
    """Return whether the processor has the instruction, and kernels may use its registers."""
    return bool(_kernels_use_avx512()) and "avx512vnni" in processor_features()


@kernel
def _kernels_use_avx512() -> bool:
    return targets_avx512()


@intrinsic(emit.targets_avx512)
def targets_avx512() -> bool:
    """Return whether the calling code was compiled for AVX-512. Plain Python was not."""
    return False


@intrinsic(emit.multiply_bytes)
def multiply_bytes(
    A: Indices, B: Indices, start: Indices, limits: Indices, C: Indices, masks: Indices,
    has_vnni: bool,
) -> None:  # fmt: skip
    """C_ij <- start_j + Σ_k A_ik·B_kj, and set bit j of masks[i] if C_ij >= limits[i].

    The product of two words is the dot product of their bytes, unsigned in A and signed in B.
    A has a multiple of TILE_ROWS rows, and B has TILE_COLUMNS columns. `has_vnni` changes only the
    speed, and may be true only if `can_use_vnni` is.
    """
    a, b = A.view(np.uint8).reshape(len(A), -1, 4), B.view(np.int8).reshape(len(B), -1, 4)
    C[: len(A)] = start[:TILE_COLUMNS] + np.einsum("ikb,kjb->ij", a, b, dtype=np.int32)
    masks[: len(A)] = (C[: len(A)] >= limits[: len(A), None]) @ (1 << np.arange(TILE_COLUMNS))
