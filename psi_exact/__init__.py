"""Find the training labels behind a wrong prediction, by exact probability of sufficiency."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from psi_exact.errors import InputError, PsiError, TooLargeError, UnsupportedError

if TYPE_CHECKING:
    from psi_exact import encoders
    from psi_exact.engines.choice import score
    from psi_exact.engines.circuit import Circuit, compile
    from psi_exact.explaining import explain
    from psi_exact.network import Network
    from psi_exact.result import Result
    from psi_exact.scores import Scores

__all__ = [
    "Circuit",
    "InputError",
    "Network",
    "PsiError",
    "Result",
    "Scores",
    "TooLargeError",
    "UnsupportedError",
    "compile",
    "encoders",
    "explain",
    "score",
]

# Loaded on first use, so that `psi-exact --help` does not wait for scikit-learn.
_HOMES = {
    "Circuit": "engines.circuit",
    "Network": "network",
    "Result": "result",
    "Scores": "scores",
    "compile": "engines.circuit",
    "explain": "explaining",
    "score": "engines.choice",
}


def __getattr__(name: str) -> Any:
    if name == "encoders":
        return import_module("psi_exact.encoders")
    if name in _HOMES:
        return getattr(import_module(f"psi_exact.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'psi_exact' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
