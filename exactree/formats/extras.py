"""The heavy libraries that only some formats need."""

import importlib
from typing import Any

from exactree.model.errors import InputError


def require(extra: str) -> Any:
    """The library of an extra, which has the name by which it is imported."""
    try:
        return importlib.import_module(extra)
    except ImportError:
        raise InputError(f"this needs another package: pip install {extra}") from None
