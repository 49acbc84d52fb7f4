"""A public name that we lack is the peer's own object, and we claim nothing for it."""

import importlib
import pkgutil
import sys

import pytest

import chalklearn
from chalklearn._core.peers import STANDS_IN_FOR, peer_module_of, public_names
from tests.helpers import run_python

MODULES = ["chalklearn", "chalklearn.datasets", *STANDS_IN_FOR]


@pytest.mark.parametrize("name", MODULES)
def test_every_public_name_of_the_peers_can_be_imported(name):
    ours, peer = importlib.import_module(name), peer_module_of(name)
    submodules = {found.name for found in pkgutil.iter_modules(getattr(ours, "__path__", []))}
    submodules -= {"image"}  # which is the peer's
    for public in public_names(peer):
        found = getattr(__import__(name, fromlist=[public]), public)
        theirs = getattr(__import__(peer, fromlist=[public]), public)
        assert (found is theirs) == (public not in {*ours.__all__, *submodules}), public


def test_a_line_may_mix_our_names_and_the_peers():
    import sklearn.preprocessing

    from chalklearn import preprocessing
    from chalklearn.preprocessing import OneHotEncoder, StandardScaler

    assert importlib.import_module("chalklearn.feature_extraction.image").__name__.startswith("sk")
    assert OneHotEncoder is sklearn.preprocessing.OneHotEncoder
    assert StandardScaler.__module__.startswith("chalklearn.")
    assert "OneHotEncoder" not in [*preprocessing.__all__, *dir(preprocessing)]


@pytest.mark.parametrize("name", ["np", "Parallel", "_name_estimators", "Nothing", "a.b", ""])
def test_other_names_are_absent(name):
    with pytest.raises(AttributeError, match=r"module 'chalklearn\.pipeline' has no attribute"):
        getattr(chalklearn.pipeline, name)


@pytest.mark.parametrize(
    ("module", "name", "package"),
    [
        ("hmm", "GMMHMM", "hmmlearn"),
        ("frequent_patterns", "hmine", "mlxtend"),
        ("crf", "metrics", "sklearn-crfsuite"),
    ],
)
def test_an_absent_peer_is_named(module, name, package, monkeypatch):
    monkeypatch.setitem(sys.modules, package.replace("-", "_"), None)
    with pytest.raises(ImportError, match=f"not installed. Install {package}"):
        exec(f"from chalklearn.{module} import {name}", {})
    assert not hasattr(importlib.import_module(f"chalklearn.{module}"), "anything_else")


@pytest.mark.subprocess
def test_a_peer_is_imported_only_when_one_of_its_names_is_needed():
    script = """
        import sys
        from chalklearn import hmm, metrics, svm

        print(hmm.__name__, metrics.__name__, svm.__name__)
        print("hmmlearn" in sys.modules, "sklearn.svm" in sys.modules)
        print(svm.NuSVC.__module__.startswith("sklearn.svm"))
    """
    expected = "chalklearn.hmm sklearn.metrics chalklearn.svm False False True"
    assert run_python(script).split() == expected.split()
