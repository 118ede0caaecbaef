"""JSON text as plain data."""

from typing import Any

import jiter

from exactree.model.errors import InputError

_PLAINER = {
    "recursion limit exceeded": "it is nested too deeply, past 200 levels",
    "unexpected end of hex escape": "the text holds half of a surrogate pair",
}


def loads(text: str | bytes, allow_nan: bool = True) -> Any:
    """Refuses a repeated key, half of a surrogate pair, and more than 200 levels.

    NaN and Infinity are not JSON, but XGBoost writes them.
    """
    content = text.encode(errors="surrogatepass") if isinstance(text, str) else text
    try:
        return jiter.from_json(content, allow_inf_nan=allow_nan, catch_duplicate_keys=True)
    except ValueError as error:
        cause, _, place = str(error).rpartition(" at line ")
        cause = _PLAINER.get(cause, cause.replace("Detected duplicate", "duplicate (repeated)"))
        place = f"line {place.replace(' column', ', column')}"
        raise InputError(f"not valid JSON: {cause}", place) from None
