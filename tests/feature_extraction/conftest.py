import pytest


@pytest.fixture(params=["in Python", "compiled", "in many blocks"])
def each_path(request, monkeypatch):
    """A few short texts would otherwise never reach the kernels that split them."""
    if request.param != "in Python":
        monkeypatch.setattr("chalklearn._text.documents._MIN_COMPILED", 1)
    if request.param == "in many blocks":
        monkeypatch.setattr("chalklearn._text.documents._BLOCK_SIZE", 12)
