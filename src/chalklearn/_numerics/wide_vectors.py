"""Asking the compiler for the processor's widest vectors."""

from chalklearn._core.compiler.emitters import wide_vectors as emit
from chalklearn._core.kernel import intrinsic


@intrinsic(emit.use_wide_vectors)
def use_wide_vectors() -> None:
    """Vectorise the calling kernel's loops with 512 bits, if the processor has them.

    On Intel's processors the compiler stops at 256. That suits short loops and those that wait for
    memory, but long loops of arithmetic, such as `exp`, gain from the full width. The kernel must
    not be marked `inline`.
    """
