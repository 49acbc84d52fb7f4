"""Short names for the arrays in signatures. Kernels compile once for each float type."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Vector: TypeAlias = NDArray[Any]
"""One dimension, float32 or float64."""
Matrix: TypeAlias = NDArray[Any]
"""Two dimensions, float32 or float64."""
Indices: TypeAlias = NDArray[Any]
"""Integers: positions, sizes or codes."""
Real: TypeAlias = Any
"""A float32 or float64 inside a kernel."""
Table: TypeAlias = Any
"""A user's rows: an array, nested lists, a data frame or a sparse matrix."""
Checked: TypeAlias = Any
"""What `check_table` returns: a finite C-ordered array or canonical CSR matrix, of floats."""
Seed: TypeAlias = int | np.random.RandomState | None
Integer: TypeAlias = Any
"""An integer of any width inside a kernel."""
