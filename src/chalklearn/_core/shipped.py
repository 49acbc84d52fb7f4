"""The machine code that a wheel carries, and whether this process may run it.

The wheel has a folder of entries for each kind of processor, and a manifest of what they were built
with. An entry's name is a digest of its source and of the toolchain, as in the cache.
"""

import json
from functools import cache
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from typing import Any, NamedTuple

import llvmlite
import numba
from llvmlite import binding as llvm

from chalklearn._core.cache import read_entry
from chalklearn._core.sources import digest

PACKAGE = Path(__file__).parents[1]
FOLDER = PACKAGE / "_machine_code"
MANIFEST = "manifest.json"
_SETTINGS = ("BOUNDSCHECK", "OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE", "DEBUGINFO_DEFAULT")


class _Choice(NamedTuple):
    target: str | None  # the kind of processor whose code is in use
    refusal: str = ""


def toolchain() -> dict[str, str]:
    """Return what decides a kernel's machine code, besides its source, types and processor.

    NumPy is not part of it: compiled code reaches arrays only through Numba's own functions.
    """
    return {
        "Python": EXTENSION_SUFFIXES[0].split(".")[1],  # such as cpython-311-x86_64-linux-gnu
        "Numba": numba.__version__,
        "llvmlite": llvmlite.__version__,
        **{f"Numba's {name}": _setting(getattr(numba.config, name)) for name in _SETTINGS},
    }


def _setting(value: Any) -> str:
    return "max" if getattr(value, "is_opt_max", False) else str(int(value or 0))


def processor_features() -> set[str]:
    """Return the features that the processor has and the operating system has enabled."""
    try:
        return {name for name, is_present in llvm.get_host_cpu_features().items() if is_present}
    except RuntimeError:  # LLVM cannot tell on this system
        return set()


def load(name: str) -> bytes | None:
    target = _choice().target
    return read_entry(FOLDER / target / name) if target else None


def status() -> str:
    """Return a sentence that says whether shipped code is in use, and if not, why."""
    target, refusal = _choice()
    if target is None:
        return f"Shipped machine code is not in use: {refusal}."
    manifest = _manifest()
    if changed := [x for x, known in manifest["sources"].items() if _digest_of(x) != known]:
        return (
            f"Shipped machine code is not in use for the kernels that depend on {changed[0]}: "
            "that source has changed since the wheel was built."
        )
    if n_lost := sum(load(name) is None for name in manifest["entries"]):
        return f"Shipped machine code is not in use for {n_lost} of the kernels: it is damaged."
    return f"Shipped machine code is in use: {len(manifest['entries'])} kernels for {target}."


def _digest_of(source: str) -> str | None:
    path = PACKAGE / source
    return digest(path.read_bytes()) if path.is_file() else None


def _manifest() -> Any:
    return json.loads((FOLDER / MANIFEST).read_bytes())


@cache
def _choice() -> _Choice:
    if not FOLDER.is_dir():
        return _Choice(None, "this copy was installed from source, and compiles on first use")
    try:
        manifest = _manifest()
        built_with, targets = dict(manifest["toolchain"]), dict(manifest["targets"])
    except (OSError, ValueError, KeyError, TypeError):
        return _Choice(None, "its manifest is damaged")
    for name, found in toolchain().items():
        if (wanted := built_with.get(name)) != found:
            return _Choice(None, f"it was built with {name} {wanted}, and this is {found}")
    return _best_target(targets)


def _best_target(targets: dict[str, list[str]]) -> _Choice:
    """Choose the first of the targets, which come best first, that this process can run."""
    present = processor_features()
    allowed = _allowed_by_settings(present)
    refusal = "its manifest names no processor"
    for target, features in targets.items():
        if lacking := [name for name in features if name not in present]:
            refusal = f"it was built for {target}, and this processor lacks {', '.join(lacking)}"
        elif barred := [name for name in features if name not in allowed]:
            refusal = f"it was built for {target}, and Numba is set not to use {', '.join(barred)}"
        else:
            return _Choice(target)
    return _Choice(None, refusal)


def _allowed_by_settings(features: set[str]) -> set[str]:
    """Obey NUMBA_CPU_FEATURES and NUMBA_ENABLE_AVX, as code that is compiled here would."""
    if numba.config.CPU_FEATURES is not None:
        return {name.lstrip("+") for name in numba.config.CPU_FEATURES.split(",")}
    return {name for name in features if numba.config.ENABLE_AVX or not name.startswith("avx")}
