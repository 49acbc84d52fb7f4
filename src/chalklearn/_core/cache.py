"""An on-disk cache of compiled kernels that cannot go stale.

Numba's own cache watches only the file that defines a function, although the machine code also
holds its callees and the constants that they import. Here an entry's name is a digest of all that
decides its code, so an entry is either right or never looked for.
"""

import ast
import hashlib
import pickle
import sys
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import llvmlite
import numba
import numpy as np
from numba.core.caching import FunctionCache, NullCache


class _Source(NamedTuple):
    spec: object  # a reload replaces the module's spec, which tells us to read the file again
    digest: str
    imports: frozenset[str]


_sources: dict[str, _Source] = {}


def cache_for(function: Callable[..., Any], source: str | None) -> Any:
    """Return a kernel's cache, which stores nothing without a source or a writable folder."""
    if source is not None:
        with suppress(RuntimeError):  # Numba's word for no writable folder
            cache = FunctionCache(function)
            name = f"{function.__module__}.{function.__qualname__}.{sys.implementation.cache_tag}"
            release = _digest((source, numba.__version__, llvmlite.__version__, np.__version__))
            cache._cache_file = _Entries(Path(cache.cache_path), name, release)
            return cache
    return NullCache()


def source_digest(*modules: str) -> str | None:
    """Digest modules and all that they import from their own package, directly or not.

    Return None if one has no source file, as in a notebook or a frozen application.
    """
    digests: dict[str, str] = {}
    pending = list(modules)
    while pending:
        name = pending.pop()
        if name not in digests:
            try:
                source = _source_of(name)
            except OSError:
                return None
            digests[name] = source.digest
            pending.extend(other for other in source.imports if other in sys.modules)
    return _digest(sorted(digests.items()))


def _source_of(name: str) -> _Source:
    """Read a module once, so that an edit after its import cannot label the old code as new."""
    module = sys.modules[name]
    if name not in _sources or _sources[name].spec is not module.__spec__:
        text = Path(getattr(module, "__file__", None) or "").read_bytes()
        package = name.partition(".")[0]
        own = frozenset(other for other in _imports(text) if other.partition(".")[0] == package)
        _sources[name] = _Source(module.__spec__, _digest(text), own)
    return _sources[name]


def _imports(text: bytes) -> Iterator[str]:
    """Yield every name at the top level of a file that may be an imported module."""
    for node in ast.parse(text).body:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


class _Entries:
    """One file for each compiled signature. With no shared index, processes cannot race."""

    def __init__(self, folder: Path, name: str, release: str) -> None:
        self.folder, self.name, self.release = folder, name, release

    def load(self, key: object) -> object:
        with suppress(OSError):
            content = self._path(key).read_bytes()
            checksum, payload = content[:32], content[32:]
            if hashlib.sha256(payload).digest() == checksum:
                return pickle.loads(payload)
        return None

    def save(self, key: object, entry: object) -> None:
        payload = numba.core.serialize.dumps(entry)
        draft = self.folder / f"{self.name}.{self.release}.{uuid.uuid4().hex}.tmp"
        with suppress(OSError):  # a full disk costs a later compilation, not this result
            draft.write_bytes(hashlib.sha256(payload).digest() + payload)
            draft.replace(self._path(key))
            self._remove_other_releases()

    def _remove_other_releases(self) -> None:
        for path in self.folder.glob(f"{self.name}.*"):
            if not path.name.startswith(f"{self.name}.{self.release}."):
                path.unlink(missing_ok=True)

    def _path(self, key: object) -> Path:
        variant = _digest((key, numba.config.BOUNDSCHECK, numba.config.OPT))
        return self.folder / f"{self.name}.{self.release}.{variant}.nbc"
