"""Runs a command of an environment that has the wheel, and fails if it compiles any of our kernels.

Usage: wheel.py WHEEL COMMAND [ARGUMENT...]
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

MOST_BYTES = 30_000_000

wheel, program, *arguments = sys.argv[1:]
if (size := Path(wheel).stat().st_size) > MOST_BYTES:
    sys.exit(f"The wheel has {size:,} bytes, and may have {MOST_BYTES:,}.")
subprocess.run([Path(program).with_name("chalklearn"), "--version"], check=True)
with tempfile.TemporaryDirectory() as cache:
    subprocess.run([program, *arguments], env={**os.environ, "NUMBA_CACHE_DIR": cache}, check=True)
    if compiled := sorted(path.name for path in Path(cache).rglob("chalklearn.*")):
        sys.exit("\n".join(["The wheel lacks these kernels. Add them to an exercise:", *compiled]))
