"""Decision trees proven to be the best possible.

The public names are listed in __init__.pyi. Each loads on first use, so that predicting with a
tree or checking a certificate imports no engine.
"""

import importlib
from typing import Any

import lazy_loader

_public_name, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    # These stay out of `__all__`, so that `from exactree import *` does not load them.
    if name in ("client", "estimators", "theory"):
        return importlib.import_module(f"exactree.{name}")
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("exactree")
    return _public_name(name)
