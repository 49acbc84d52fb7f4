"""The instructions for `_numerics/wide_vectors.py`."""

from numba import types

from chalklearn._core.compiler.emitters import Code, emitter


@emitter(lambda: types.void())
def use_wide_vectors(code: Code) -> None:
    """Mark the function. If it were inlined, its loops would get their caller's width."""
    attributes = code.builder.function.attributes
    set.add(attributes, '"prefer-vector-width"="512"')  # llvmlite's `add` knows only plain names
    attributes.add("noinline")
