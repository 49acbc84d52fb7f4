"""Adds a reference page for each public package, which mkdocstrings fills from the docstrings."""

import inspect
import pkgutil
from importlib import import_module

from mkdocs.structure.files import File

import chalklearn


def on_files(files, config):
    packages = (x.name for x in pkgutil.iter_modules(chalklearn.__path__) if x.name[0] != "_")
    names = ["chalklearn", *(x for name in packages for x in _with_modules(f"chalklearn.{name}"))]
    for name in names:
        files.append(File.generated(config, f"reference/{name}.md", content=_page(name)))
    config.nav.append({"Reference": [f"reference/{name}.md" for name in names]})


def _members(name):
    package = import_module(name)
    return [getattr(package, member) for member in package.__all__]


def _with_modules(name):
    """A module that its package lists as public has a page of its own."""
    return [name, *(x.__name__ for x in _members(name) if inspect.ismodule(x))]


def _page(name):
    entries = map(_entry, _members(name))
    return "\n\n".join([f"# {name}", inspect.getdoc(import_module(name)), *entries])


def _entry(member):
    """A class lists what it has from chalklearn, and not all that it inherits from the protocol."""
    if inspect.ismodule(member):
        return f"See [{member.__name__}]({member.__name__}.md)."
    entry = f"::: {member.__module__}.{member.__name__}"
    if not inspect.isclass(member):
        return entry
    ours = [vars(cls) for cls in member.__mro__ if cls.__module__.startswith("chalklearn.")]
    names = {x: None for own in ours for x in own if x[0] != "_" and _is_documented(member, x)}
    return f"{entry}\n    options:\n      members: [{', '.join(names)}]"


def _is_documented(cls, name):
    return not name.endswith("_request") and bool(getattr(getattr(cls, name), "__doc__", None))
