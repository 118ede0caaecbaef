"""A child's tasks that make a document of what the server has stored."""

import json
from dataclasses import asdict
from typing import Any

from pydantic import TypeAdapter

from exactree.api.children.messages import to_json
from exactree.api.children.parent import Parent
from exactree.api.children.reading import parse_object, placed, read_model, read_table_file
from exactree.api.schemas import AddedColumns, ModelUpload
from exactree.api.settings import Limits
from exactree.envelope import StoredModel
from exactree.formats.exporters import digest_of, export
from exactree.formats.tables.extending import extended
from exactree.model.alignment import renamed
from exactree.model.errors import InputError
from exactree.problem.options import validate
from exactree.reporting.findings import statement_of_a_claim
from exactree.reporting.handouts import handout_of, references_in
from exactree.reporting.results import Solved, read_job
from exactree.reporting.shown import Shown, shown_of
from exactree.verbs import VERBS
from exactree.verbs.verb import ReadOptions

_SHOWN = TypeAdapter(Shown)


def import_model(parent: Parent, limits: Limits) -> tuple[str, bytes]:
    """Give a model's id, and the document that is stored under it."""
    upload = validate(ModelUpload, parse_object(parent.blobs["request"]))
    with placed("model"):
        model = read_model(upload.model, limits)
    if (names := upload.features) is not None:
        if not len(set(names)) == len(names) == len(model.domain.features):
            cause = f"expected {len(model.domain.features)} different names"
            raise InputError(cause, "features")
        model = renamed(model, dict(zip(model.domain.by_name, names, strict=True)))
    stored = StoredModel(id=digest_of(model), name=upload.name, content=export(model))
    return stored.id, to_json(stored.model_dump())


def extend_table(parent: Parent, limits: Limits) -> tuple[str, bytes]:
    asked = validate(AddedColumns, parse_object(parent.blobs["request"]))
    file = extended(parent.blobs["table"], asked.columns, sheet=asked.sheet, decimal=asked.decimal)
    return file.ending, file.content


def show_job(parent: Parent, limits: Limits) -> bytes:
    return _SHOWN.dump_json(shown_of(_solved(json.loads(parent.blobs["job"]))))


def state_claims(parent: Parent, limits: Limits) -> bytes:
    claims = json.loads(parent.blobs["claims"])
    for claim in claims:
        claim["statement"] = asdict(statement_of_a_claim(_solved(claim)))
    return to_json({"claims": claims})


def write_handout(parent: Parent, limits: Limits, row: int | None, by: str | None) -> str:
    job, references = json.loads(parent.blobs["job"]), None
    if by is not None:
        reading = job["question"]["tables"]["rows"]
        options = ReadOptions(sheet=reading.get("sheet"), decimal=reading.get("decimal"))
        with placed("by"):
            references = references_in(read_table_file(parent.blobs["table"], limits, options), by)
    return handout_of(_solved(job), row, references)


def _solved(job: dict[str, Any]) -> Solved:
    return read_job(job, "job", VERBS[job["verb"]].result)
