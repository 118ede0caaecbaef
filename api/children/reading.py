"""From the bytes of a request to the arguments of a verb, within the server's limits."""

import base64
import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

from exactree.api.problems import Problem
from exactree.api.schemas import DatasetName, JobOptions, Rows
from exactree.api.settings import Limits
from exactree.envelope import Question
from exactree.formats import expect, strict_json
from exactree.formats.models import as_model
from exactree.formats.tables import read_table
from exactree.model import errors
from exactree.model.errors import InputError
from exactree.model.forest import Model, trees_of
from exactree.model.table import Table, from_rows
from exactree.problem.options import validate
from exactree.verbs import VERBS
from exactree.verbs.verb import SHARED_VERBS, ReadOptions


def parse_object(body: bytes) -> dict[str, Any]:
    document = strict_json.loads(body.removeprefix(b"\xef\xbb\xbf"), allow_nan=False)
    if not isinstance(document, dict):
        raise InputError("the body must be a JSON object")
    return document


class Request:
    """A verb's request whose fields have the right shapes. Its inputs are read on demand."""

    def __init__(self, verb: str, document: dict[str, Any], limits: Limits) -> None:
        self.verb = VERBS[verb]
        self._limits = limits
        self.inputs = {
            given.name: _shaped(given.kind, document[given.name], given.name)
            for given in self.verb.inputs
            if document.get(given.name) is not None
        }
        for given in self.verb.inputs:
            if given.required and given.name not in self.inputs:
                raise InputError("this field is required", given.name)
        names = {given.name for given in self.verb.inputs}
        reading = ReadOptions.model_fields.keys() & document if self.verb.reads_tables else set()
        self._reading = ReadOptions.of(**{name: document[name] for name in reading})
        names |= reading
        of_the_job = JobOptions.model_fields.keys() & document if self.verb.is_job else set()
        self._job = JobOptions.of(**{name: document[name] for name in of_the_job})
        self.workers = self._job.workers if self.verb.name in SHARED_VERBS else 1
        names |= of_the_job
        self.options = {name: value for name, value in document.items() if name not in names}
        self.checked = validate(self.verb.options, self.options)
        for name, most in (("time_limit", limits.max_time), ("memory_limit", limits.max_memory)):
            if (self.options.get(name) or 0) > most:
                raise InputError(f"this server allows at most {most:g}", name)

    @property
    def datasets(self) -> list[str]:
        return [raw.dataset for raw in self.inputs.values() if isinstance(raw, DatasetName)]

    @property
    def time_limit(self) -> float:
        return min(getattr(self.checked, "time_limit", 0), self._limits.max_time)

    def question(self, models: dict[str, str]) -> Question:
        """`models` has the digest of each input that is a model."""
        reading = self._reading.model_dump(exclude_none=True)
        return Question(
            target=self.options.get("target"),
            options={name: value for name, value in self.options.items() if name != "target"},
            tables={
                name: reading | raw.model_dump(exclude_none=True)
                for name, raw in self.inputs.items()
                if isinstance(raw, DatasetName)
            },
            models=models,
            **self._job.model_dump(exclude={"workers"}),
        )

    def read(self, name: str, blobs: Mapping[str, bytes]) -> Model | Table | str:
        raw = self.inputs[name]
        kind = next(given.kind for given in self.verb.inputs if given.name == name)
        with placed(name):
            if kind in ("text", "word", "document"):
                return raw
            if kind == "model":
                return read_model(raw, self._limits)
            if isinstance(raw, Rows):
                _require_at_most(len(raw.rows), self._limits.max_rows, "rows")
                return from_rows(raw.rows, raw.columns)
            if isinstance(raw, str):
                return read_table_file(raw.encode(), self._limits, self._reading)
            own = raw.model_dump(exclude={"dataset"}, exclude_none=True)
            reading = self._reading.model_copy(update=own)
            return read_table_file(blobs[raw.dataset], self._limits, reading)

    def arguments(self, blobs: Mapping[str, bytes]) -> dict[str, Any]:
        return {name: self.read(name, blobs) for name in self.inputs} | self.options


def read_table_file(content: bytes, limits: Limits, reading: ReadOptions) -> Table:
    table = read_table(content, sheet=reading.sheet, decimal=reading.decimal)
    _require_at_most(table.height, limits.max_rows, "rows")
    return table


def _shaped(kind: str, raw: Any, name: str) -> Any:
    with placed(name):
        if kind in ("text", "word"):
            return expect.text(raw, "")
        if not isinstance(raw, dict | str) and not (kind == "document" and isinstance(raw, list)):
            raise InputError("expected an object or text")
        if kind == "table" and isinstance(raw, dict):
            return validate(DatasetName if "dataset" in raw else Rows, raw)
        return raw


def read_model(raw: dict[str, Any] | str, limits: Limits) -> Model:
    if isinstance(raw, dict) and isinstance(raw.get("nodes"), list):
        _require_at_most(len(raw["nodes"]), limits.max_nodes, "nodes")  # before the slow part
    is_binary = isinstance(raw, dict) and raw.keys() == {"base64"}
    model = as_model(_decoded(raw) if is_binary else raw)
    _require_at_most(sum(len(tree.nodes) for tree in trees_of(model)), limits.max_nodes, "nodes")
    return model


def _decoded(raw: Any) -> bytes:
    text = expect.text(raw["base64"], "base64")
    try:
        return base64.b64decode("".join(text.split()), validate=True)
    except ValueError:
        raise InputError("not valid Base64", "base64") from None


def _require_at_most(count: int, most: int, things: str) -> None:
    if count > most:
        raise Problem(413, f"it has {count} {things}, and this server takes at most {most}")


@contextlib.contextmanager
def placed(place: str) -> Iterator[None]:
    try:
        with errors.placed(place):
            yield
    except Problem as problem:
        raise problem.within(place) from None
