"""The OpenAPI document.

Bodies are parsed in children and not by FastAPI, so their schemas are added here.
"""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from exactree.api.problems import MEDIA_TYPE
from exactree.api.schemas import REQUESTS, AddedColumns, BatchRequest, ModelUpload
from exactree.envelope import ProblemDocument

_REFERENCE = "#/components/schemas/{model}"

_ID = "065d2c1a9b3e40c1f7a85e0d4b6c2a91"
_SUMMARY = {
    "id": _ID,
    "verb": "minimize",
    "state": "running",
    "cached": False,
    "created_at": "2026-01-01T12:00:00.000+00:00",
    "ended_at": None,
    "progress": {"seconds": 1.5, "incumbent": 44, "lower_bound": 33, "gap": 0.25},
    "error": None,
    "question": {"title": "The smallest tree", "options": {"time_limit": 10}},
}
_DATASET = {"id": _ID, "columns": ["age", "buys"], "rows": 2, "bytes": 22}
_EXAMPLES = {
    "MinimizeJob": _SUMMARY | {"state": "queued", "progress": None, "result": None},
    "JobPage": {"jobs": [_SUMMARY], "next": None},
    "Batch": {"jobs": [_SUMMARY]},
    "Dataset": _DATASET,
    "DatasetPage": {"datasets": [_DATASET], "next": None},
    "Health": {"status": "ok"},
    "ProblemDocument": {
        "type": "about:blank",
        "title": "Unprocessable Entity",
        "status": 422,
        "detail": "input should be greater than or equal to 0",
        "place": "max_size",
    },
}


def json_body(schema: type[BaseModel], example: Mapping[str, Any]) -> dict[str, Any]:
    content = {"application/json": {"schema": _reference(schema), "example": example}}
    return {"requestBody": {"required": True, "content": content}}


def complete(document: dict[str, Any]) -> None:
    """Add the request schemas and the examples, and make every error a problem document."""
    schemas = document["components"]["schemas"]
    models: list[type[BaseModel]] = [*REQUESTS.values(), BatchRequest, ProblemDocument]
    models += [ModelUpload, AddedColumns]
    _, added = models_json_schema([(m, "validation") for m in models], ref_template=_REFERENCE)
    schemas |= added["$defs"]
    del schemas["HTTPValidationError"], schemas["ValidationError"]
    for name, example in _EXAMPLES.items():
        schemas[name]["examples"] = [example]
    problem = {MEDIA_TYPE: {"schema": _reference(ProblemDocument)}}
    for operations in document["paths"].values():
        for operation in operations.values():
            operation["responses"].pop("422", None)
            for status, meaning in _errors(operation).items():
                operation["responses"][str(status)] = {"description": meaning, "content": problem}
            if "security" in operation:
                operation["security"].append({})


def _errors(operation: Mapping[str, Any]) -> dict[int, str]:
    errors = {503: "The database is away or full, or the server is stopping. See `Retry-After`."}
    if "security" in operation:
        errors[401] = "The server has keys, and the request has none of them."
        errors[403] = "The request comes from a page on another site."
        errors[404] = "There is no such job, dataset or model, or it belongs to another key."
        errors[422] = "The request is wrong, or asks for more than a limit allows."
    if "requestBody" in operation:
        errors[408] = "The body stopped arriving."
        errors[413] = "The body, a model or a table is too large, or the quota is used up."
        errors[415] = "The body is a form, or is compressed."
        errors[429] = "Too much is waiting. See `Retry-After`."
    return dict(sorted(errors.items()))


def _reference(schema: type[BaseModel]) -> dict[str, str]:
    return {"$ref": _REFERENCE.format(model=schema.__name__)}
