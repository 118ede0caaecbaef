"""A result, from the JSON that it was written as."""

from collections.abc import Mapping
from typing import Any

from exactree.formats.models import as_model
from exactree.model.document import FORMATS
from exactree.problem.options import Schema


def stored_result(kind: type[Schema], written: Mapping[str, Any]) -> Schema:
    return kind.model_validate(_with_trees(written))


def _with_trees(value: Any) -> Any:
    if isinstance(value, list):
        return [_with_trees(entry) for entry in value]
    if not isinstance(value, dict):
        return value
    if value.get("format") in FORMATS and isinstance(value.get("features"), list):
        return as_model(value)
    return {key: v if key == "certificate" else _with_trees(v) for key, v in value.items()}
