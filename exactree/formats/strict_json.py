"""JSON text as plain data."""

import json
from typing import Any

from exactree.model.errors import InputError, quote


def loads(text: str) -> Any:
    """Unlike `json.loads`, refuses a repeated key instead of keeping the last."""
    try:
        return json.loads(text, object_pairs_hook=_distinct_keys)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"not valid JSON: {error.msg}", place) from None
    except RecursionError:
        raise InputError("the JSON is nested too deeply") from None
    except InputError:
        raise
    except ValueError:
        raise InputError("the JSON holds a number with too many digits") from None


def _distinct_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    entries = dict(pairs)
    if len(entries) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise InputError(f"the key {quote(key)} is repeated in one object")
            seen.add(key)
    return entries
