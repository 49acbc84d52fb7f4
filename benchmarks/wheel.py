"""The wheel, for the contenders that run its machine code."""

import compileall
import os
import subprocess
import sys
import tempfile
import zipfile
from functools import cache
from pathlib import Path


@cache
def installed_wheel() -> Path:
    """Build the wheel as `make wheel` does, and return a folder that it is installed in."""
    folder = Path(tempfile.mkdtemp(dir=os.environ["TMPDIR"]))
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder],
        cwd=Path(__file__).parents[1],
        env={**os.environ, "HATCH_BUILD_HOOKS_ENABLE": "1"},
        check=True,
    )
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder)
    compileall.compile_dir(folder, quiet=1)
    return folder
