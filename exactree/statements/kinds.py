"""The statements of any result."""

from collections.abc import Callable
from typing import Any

from exactree.statements import claims, explanations, fits, notices, smaller
from exactree.statements.statement import Asked, Statement

# Each kind of result is known by a field that those before it lack.
_WRITERS: dict[str, Callable[[Any, Asked], list[Statement]]] = {
    "claim": claims.of_a_claim,
    "differing_rows": claims.of_a_comparison,
    "reason_is_minimal": explanations.of_an_explanation,
    "without_recourse": notices.of_notices,
    "minimized": smaller.of_a_minimum,
    "sampled": smaller.of_stand_ins,
    "steps": fits.of_a_path,
    "within": fits.of_alternatives,
    "estimate": fits.of_a_fit,
}


def statements_of(result: Any, asked: Asked) -> list[Statement]:
    """A kind of result that has no statement of its own has none."""
    fields = type(result).model_fields
    return next((write(result, asked) for key, write in _WRITERS.items() if key in fields), [])
