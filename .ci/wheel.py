"""Runs a command of an environment that has the wheel, and fails if it compiles any of our kernels.

Usage: wheel.py WHEEL COMMAND [ARGUMENT...]
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

MAX_BYTES = 30_000_000
# Only other kernels call these, and so contain them, but their own tests call them from Python.
CALLEES = {
    "add_gram",
    "add_row_products",
    "add_transposed_product",
    "drop_out",
    "extend",
    "find_bins",
    "multiply_rows",
    "remove",
    "scaled_differences",
}

wheel, program, *arguments = sys.argv[1:]
if (size := Path(wheel).stat().st_size) > MAX_BYTES:
    sys.exit(f"The wheel has {size:,} bytes, and may have {MAX_BYTES:,}.")
subprocess.run([Path(program).with_name("chalklearn"), "--version"], check=True)
with tempfile.TemporaryDirectory() as cache:
    subprocess.run([program, *arguments], env={**os.environ, "NUMBA_CACHE_DIR": cache}, check=True)
    compiled = {path.name.rsplit(".", 2)[0] for path in Path(cache).rglob("chalklearn.*")}
if lacking := sorted(name for name in compiled if name.rpartition(".")[2] not in CALLEES):
    sys.exit("\n".join(["The wheel lacks types of these kernels. Exercise them:", *lacking]))
