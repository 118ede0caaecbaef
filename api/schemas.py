"""The bodies of requests and answers, derived from the table of verbs."""

import functools
import operator
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, create_model

from exactree.envelope import Job, Question, State
from exactree.model.feature import Value
from exactree.problem.options import Settings
from exactree.statements.statement import Statement
from exactree.verbs import VERBS, Input, Verb
from exactree.verbs.verb import ReadOptions

ID_PATTERN = "^[0-9a-f]{32}$"
HASH_PATTERN = "^[0-9a-f]{64}$"
Caption = Annotated[str, Field(max_length=1000)]
JOB_VERBS = tuple(name for name, verb in VERBS.items() if verb.is_job)


class Rows(Settings):
    """A table. A cell is text, a number, a boolean, or null for a missing value."""

    columns: list[str] | None = Field(None, description="Without names, columns go by position.")
    rows: Annotated[list[Any], Field(json_schema_extra={"items": {"type": "array"}})]


class DatasetName(ReadOptions):
    """An uploaded table. How to read it, if given here, wins over what the request says."""

    dataset: str = Field(pattern=ID_PATTERN, description="The id that an upload gave.")


class JobOptions(Settings):
    workers: int = Field(
        1,
        ge=1,
        le=256,
        description="How many workers may share a fit or its folds. Other jobs use one.",
    )
    title: Caption | None = Field(None, description="What the list of jobs calls this one.")
    names: dict[Caption, Caption] = Field(
        {}, max_length=16, description='What to call each input, such as {"data": "loans.csv"}.'
    )
    outcomes: dict[Caption, Caption] = Field(
        {}, max_length=1000, description='What to call each label, such as {"0": "declined"}.'
    )


class ModelUpload(Settings):
    model: dict[str, Any] | str = Field(description="A model, in any form that a verb takes.")
    name: Caption = Field("a model", description="What to call it.")
    features: list[str] | None = Field(None, description="New names for its features, in order.")


class AddedColumns(ReadOptions):
    columns: dict[str, list[Value | None]] = Field(
        min_length=1, description="Each new column, with a value for each of the table's rows."
    )


class Claim(BaseModel):
    """A job of `prove` about a stored model, or what is left of one that was deleted."""

    id: str
    verb: Literal["prove"]
    state: Literal[State, "deleted"]
    question: Question
    result: dict[str, Any] | None = Field(description="Of a deleted job, only its verdict.")
    statement: Statement


class Claims(BaseModel):
    claims: list[Claim] = Field(description="The oldest first.")


class BatchRequest(Settings):
    verb: Literal[JOB_VERBS]  # type: ignore[valid-type]
    shared: dict[str, Any] = Field({}, description="The fields that all the requests have.")
    items: list[dict[str, Any]] = Field(min_length=1, description="Each request's other fields.")


BATCH_EXAMPLE = {
    "verb": "minimize",
    "shared": {"time_limit": 10},
    "items": [{"model": "p(q(1,0),q(1,0))"}, {"model": "p(q(1,1),0)"}],
}


class Health(BaseModel):
    status: Literal["ok"] = "ok"


_INPUT_TYPES: dict[str, tuple[Any, str]] = {
    "model": (
        dict[str, Any] | str,
        'A JSON model, the text of a model file, or {"base64": …} for a binary one.',
    ),
    "table": (Rows | DatasetName | str, "Rows, an uploaded dataset, or the text of a CSV file."),
    "text": (str, "The text of the file."),
    "document": (dict[str, Any] | list[Any] | str, "JSON, or its text."),
    "word": (str, ""),
}


def _input_field(given: Input) -> tuple[Any, Any]:
    kind, forms = _INPUT_TYPES[given.kind]
    description = f"{given.description} {forms}"
    if given.required:
        return kind, Field(description=description)
    return kind | None, Field(None, description=description)


def _request_schema(verb: Verb) -> type[BaseModel]:
    fields: dict[str, Any] = {given.name: _input_field(given) for given in verb.inputs}
    if verb.reads_tables:
        fields |= {name: (f.annotation, f) for name, f in ReadOptions.model_fields.items()}
    if verb.is_job:
        fields |= {name: (f.annotation, f) for name, f in JobOptions.model_fields.items()}
    return create_model(f"{_title(verb)}Request", __base__=verb.options, **fields)


@functools.cache
def job_schema(verb: Verb) -> type[BaseModel]:
    return create_model(f"{_title(verb)}Job", __base__=Job[verb.result])  # type: ignore[name-defined]


def _title(verb: Verb) -> str:
    return verb.name.title().replace("-", "")


REQUESTS = {name: _request_schema(verb) for name, verb in VERBS.items()}
AnyJob = functools.reduce(operator.or_, [job_schema(VERBS[name]) for name in JOB_VERBS])
