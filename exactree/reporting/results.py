"""The solver's results that a report is given, each with the options under which it was found."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from pydantic import ValidationError

from exactree.formats import strict_json
from exactree.formats.files import decode
from exactree.model.errors import InputError, InternalError, placed
from exactree.problem.fit.alternatives import AlternativesResult
from exactree.problem.fit.options import LearnOptions
from exactree.problem.fit.results import FitPathResult, FitResult
from exactree.problem.forests.prove import ProveResult
from exactree.problem.minimize.frontier import FrontierOptions, FrontierResult
from exactree.problem.minimize.options import MinimizeOptions
from exactree.problem.minimize.results import MinimizeResult
from exactree.problem.options import DomainOptions, Settings
from exactree.problem.results import Facts
from exactree.problem.stored import stored_result

# Each kind of result is known by a field that those before it lack.
_KINDS: dict[str, tuple[type[Facts], type[Settings]]] = {
    "claim": (ProveResult, DomainOptions),
    "minimized": (MinimizeResult, MinimizeOptions),
    "points": (FrontierResult, FrontierOptions),
    "steps": (FitPathResult, LearnOptions),
    "within": (AlternativesResult, LearnOptions),
    "objective": (FitResult, LearnOptions),
}
_VERBS = "fit, fit-cv, fit-path, alternatives, minimize, frontier or prove"


class Solved(NamedTuple):
    """A verb's result that was given to the report.

    `options` is None where the result does not say what they were.
    """

    result: Any
    options: Any
    place: str


def read_results(raw: Any) -> list[Solved]:
    """Read one result or a list of them: objects, JSON, or one JSON object on each line."""
    if isinstance(raw, bytes | str):
        with placed("results"):
            raw = _parsed(decode(raw) if isinstance(raw, bytes) else raw.removeprefix("\ufeff"))
    entries = [] if raw is None else raw if isinstance(raw, list | tuple) else [raw]
    return [_read(entry, f"results[{at}]") for at, entry in enumerate(entries)]


def _parsed(text: str) -> Any:
    lines = [line.strip() for line in re.split("[\r\n]", text) if line.strip()]
    if len(lines) > 1 and all(line.startswith("{") and line.endswith("}") for line in lines):
        return [strict_json.loads(line) for line in lines]
    return strict_json.loads(text)


def _read(entry: Any, place: str) -> Solved:
    written = entry.to_dict() if isinstance(entry, Facts) else entry
    field = next((key for key in _KINDS if isinstance(written, Mapping) and key in written), None)
    if field is None:
        raise InputError(f"expected a result of {_VERBS}", place)
    kind, schema = _KINDS[field]
    with placed(place):
        try:
            result = stored_result(kind, written)
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(first["msg"].lower(), ".".join(map(str, first["loc"]))) from None
        except InternalError as error:
            raise InputError(f"it contradicts itself: {error}") from None
        if (given := written.get("chosen") or written.get("options")) is None:
            return Solved(result, None, place)
        if not isinstance(given, Mapping):
            raise InputError("expected an object", "options")
        known = {name: value for name, value in given.items() if name in schema.model_fields}
        return Solved(result, schema.of(**known), place)
