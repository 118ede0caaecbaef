"""Arguments as JSON, and JSON as the library's results."""

import json
from collections.abc import Mapping
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from exactree.envelope import Dataset, Job
from exactree.formats.models import as_model
from exactree.model.errors import InputError, quote
from exactree.model.table import Table, as_column, as_table
from exactree.problem.results import Facts
from exactree.problem.stored import stored_result
from exactree.verbs import VERBS


def write_fields(verb: str, fields: Mapping[str, Any]) -> dict[str, Any]:
    if verb not in VERBS:
        raise InputError(f"expected one of {', '.join(VERBS)}, not {quote(verb)}", "verb")
    written = dict(fields)
    inputs = VERBS[verb].inputs
    for given in inputs:
        if (value := fields.get(given.name)) is not None:
            if hasattr(value, "toarray"):  # what it does not store depends on the model
                models = (fields.get(other.name) for other in inputs if other.kind == "model")
                value = as_table(
                    value, any(as_model(m).domain.absent_is_missing for m in models if m)
                )
            rows = fields.get("rows", fields.get("data", fields.get("row")))
            write_model = partial(_write_model, data=rows)
            write: Any = {"model": write_model, "table": _write_table}.get(given.kind)
            written[given.name] = write(value) if write else value
    return written


def training_fields(X: Any, y: Any, sample_weight: Any) -> dict[str, Any]:
    """Give a request's fields for rows to learn from.

    The server takes one table, so the target and the weights become columns of it.
    """
    if isinstance(X, Dataset):
        if sample_weight is not None:
            raise InputError("with a dataset, name its weight_column", "sample_weight")
        return {"data": X, "target": y}
    table, fields = as_table(X), {}
    for field, values in (("target", y), ("weight_column", sample_weight)):
        if values is not None:
            name = field
            while name in table.headers:
                name += "_"
            fields[field] = name
            table = Table((*table.headers, name), (*table.columns, as_column(values)), table.height)
    return {"data": table, **fields}


def to_json(document: Mapping[str, Any]) -> bytes:
    try:
        return json.dumps(document, allow_nan=False, default=_plain).encode()
    except (TypeError, ValueError) as error:
        raise InputError(f"the request cannot be written as JSON: {error}") from None


def read_result(verb: str, result: Mapping[str, Any]) -> Any:
    return stored_result(VERBS[verb].result, result)


def read_job(envelope: Mapping[str, Any]) -> Job[Any]:
    result = envelope["result"] and read_result(envelope["verb"], envelope["result"])
    return Job.model_validate({**envelope, "result": result})


def _write_model(model: Any, data: Any) -> Any:
    """Give a model as it is sent.

    JSON does not show the types of the rows, so the model is imported for them here.
    """
    return model if isinstance(model, dict | str) else as_model(model, data).to_dict()


def _write_table(data: Any) -> dict[str, Any]:
    if isinstance(data, Dataset):
        return {"dataset": data.id}
    return as_table(data).to_dict()


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, Fraction):
        return float(value)
    if isinstance(value, Facts):
        return value.to_dict()
    if isinstance(value, Job):
        return value.model_dump(mode="json")
    raise TypeError(f"it holds a {type(value).__name__}")
