"""Classical machine learning that reads like a textbook and outruns the compiled libraries.

Modules are named after the ones that they stand in for, as in
``from chalklearn.neural_network import MLPClassifier``. This one imports nothing until it is asked.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from chalklearn._core.peers import fall_through as _fall_through

if TYPE_CHECKING:
    from chalklearn._acceleration import accelerate
    from chalklearn._explanations import Explanation, explain
    from chalklearn._model_files import load, save
    from chalklearn._onnx import to_onnx
    from chalklearn._table_files import read_table

__version__ = "0.1.0"
__all__ = ["Explanation", "accelerate", "explain", "load", "read_table", "save", "to_onnx"]

_HOMES = {
    "Explanation": "_explanations",
    "accelerate": "_acceleration",
    "explain": "_explanations",
    "load": "_model_files",
    "load_ipython_extension": "_acceleration",
    "read_table": "_table_files",
    "save": "_model_files",
    "to_onnx": "_onnx",
    "unload_ipython_extension": "_acceleration",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        return _fall_through(__name__)(name)
    return getattr(import_module(f"chalklearn.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
