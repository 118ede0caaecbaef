"""The solver's results that a report is given, each with the options under which it was found."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError

from exactree.formats import expect, strict_json
from exactree.formats.files import decode
from exactree.model.errors import InputError, InternalError, placed
from exactree.model.tree import Tree
from exactree.problem.fit.alternatives import AlternativesResult
from exactree.problem.fit.options import LearnOptions
from exactree.problem.fit.results import FitPathResult, FitResult
from exactree.problem.forests.prove import ProveResult, SubjectOptions
from exactree.problem.minimize.frontier import FrontierOptions, FrontierResult
from exactree.problem.minimize.options import MinimizeOptions
from exactree.problem.minimize.results import MinimizeResult
from exactree.problem.options import Settings
from exactree.problem.recourse.options import RecourseOptions
from exactree.problem.recourse.results import RecourseResult
from exactree.problem.refusals import refusal_for
from exactree.problem.results import Facts
from exactree.problem.stored import stored_result
from exactree.statements.kinds import statements_of
from exactree.statements.statement import Asked, Statement

# Each kind of result is known by a field that those before it lack.
_KINDS: dict[str, tuple[type[Facts], type[Settings]]] = {
    "claim": (ProveResult, SubjectOptions),
    "without_recourse": (RecourseResult, RecourseOptions),
    "minimized": (MinimizeResult, MinimizeOptions),
    "points": (FrontierResult, FrontierOptions),
    "steps": (FitPathResult, LearnOptions),
    "within": (AlternativesResult, LearnOptions),
    "objective": (FitResult, LearnOptions),
}
_WORDED_RULES = ("monotone", "fairness", "at_least", "at_most", "max_columns", "min_rows_per_arm")
_VERBS = "fit, fit-cv, fit-path, alternatives, minimize, frontier, prove or recourse"


class _Question(BaseModel):
    """The parts of a job's question that a report reads."""

    target: str | None = None
    options: dict[str, Any] | None = None
    models: dict[str, str] = {}
    names: dict[str, str] = {}
    outcomes: dict[str, str] = {}


class Solved(NamedTuple):
    """A verb's result that was given to the report.

    `options` is None where the result does not say what they were. Of a job, `asked` and `model`,
    the digest of its model, come from its question. `result` is None unless the job has ended with
    one, and `verdict` is what is left of the result of a claim that was deleted.
    """

    result: Any
    options: Any
    place: str
    asked: Asked = Asked()
    state: str = "done"
    model: str | None = None
    verdict: Mapping[str, Any] | None = None

    @property
    def is_a_claim(self) -> bool:
        if self.result is None:
            return self.asked.option("claim") is not None
        return isinstance(self.result, ProveResult)

    def statements(self) -> list[Statement]:
        return statements_of(self.result, self.asked)


def read_results(raw: Any) -> list[Solved]:
    """Read one result or a list of them: objects, JSON, or one JSON object on each line.

    A job of the service may stand for its result.
    """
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
    written = entry.model_dump() if isinstance(entry, BaseModel) else entry
    if isinstance(written, Mapping) and "state" in written and "question" in written:
        return read_job(written, place)
    return _read_result(written, place, None)


def read_job(job: Mapping[str, Any], place: str, kind: type[BaseModel] | None = None) -> Solved:
    """Read a job's envelope. With no `kind`, its result must be one that a report takes."""
    with placed(place):
        try:
            question = _Question.model_validate(job["question"])
        except ValidationError as error:
            raise _refusal(error, job["question"], _Question).within("question") from None
        state, written = expect.text(job["state"], "state"), job.get("result")
    names = question.names | ({} if question.target is None else {"target": question.target})
    asked = Asked(question.options, names, question.outcomes)
    solved = Solved(None, None, place, asked, state, question.models.get("model"))
    if state == "deleted":
        return solved._replace(verdict=written if isinstance(written, Mapping) else {})
    if written is None or state in ("queued", "running"):
        return solved
    if kind is not None:
        return solved._replace(result=stored_result(kind, written))
    read = _read_result(written, place, question.options)
    return solved._replace(result=read.result, options=read.options)


def _read_result(written: Any, place: str, options: Mapping[str, Any] | None) -> Solved:
    field = next((key for key in _KINDS if isinstance(written, Mapping) and key in written), None)
    if field is None:
        raise InputError(f"expected a result of {_VERBS}", place)
    kind, schema = _KINDS[field]
    with placed(place):
        try:
            result = stored_result(kind, written)
        except ValidationError as error:
            raise _refusal(error, written, kind) from None
        except InternalError as error:
            raise InputError(f"it contradicts itself: {error}") from None
        if isinstance(result, FitResult) and result.tree is not None:
            _check_rules(result.tree)
        recorded = written.get("chosen") or written.get("conditions") or written.get("options")
        if (given := recorded or options) is None:
            return Solved(result, None, place)
        if not isinstance(given, Mapping):
            raise InputError("expected an object", "options")
        known = {name: value for name, value in given.items() if name in schema.model_fields}
        checked = schema.of(**known)
        return Solved(result, checked, place, Asked(checked.model_dump(exclude_unset=True)))


def _check_rules(tree: Tree) -> None:
    """A fit's statement words the rules of its tree, which a tree file holds unchecked."""
    worded = {name: rule for name, rule in (tree.rules or {}).items() if name in _WORDED_RULES}
    with placed("tree.rules"):
        LearnOptions.of(**worded, treatment=tree.purpose.treatment)


def _refusal(error: ValidationError, given: Any, schema: type[BaseModel]) -> InputError:
    return refusal_for(error.errors(), given, list(schema.model_fields))
