"""Flags from the fields of a pydantic class, which also checks their values."""

import contextlib
import types
from collections.abc import Collection, Mapping
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import click
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from exactree.formats import strict_json
from exactree.formats.files import decode, read_bytes
from exactree.model.errors import InputError
from exactree.problem.options import Schema, validate

_PLAIN_TYPES: dict[Any, click.ParamType[Any]] = {
    int: click.INT,
    float: click.FLOAT,
    str: click.STRING,
}


def flags_of(schema: type[BaseModel], leave_out: Collection[str] = ()) -> list[click.Parameter]:
    fields = sorted(schema.model_fields.items(), key=lambda item: not item[1].is_required())
    return [_flag(name, field) for name, field in fields if name not in leave_out]


def given(schema: type[BaseModel], values: Mapping[str, Any]) -> dict[str, Any]:
    """The values of the flags that were passed. The defaults stay with the schema."""
    return {name: values[name] for name in schema.model_fields if values.get(name) is not None}


def checked(schema: type[Schema], values: Mapping[str, Any]) -> Schema:
    try:
        return validate(schema, given(schema, values))
    except InputError as error:
        raise InputError(error.cause, error.place and spelled(error.place)) from None


def _flag(name: str, field: FieldInfo) -> click.Option:
    flag, kinds = spelled(name), _alternatives(field.annotation)
    help = field.description or ""
    if isinstance(field.default, bool | int | float | str) and field.default != "":
        shown = str(field.default).lower() if isinstance(field.default, bool) else field.default
        help += f" Default: {shown}."
    if kinds == [bool]:
        return click.Option([f"{flag}/--no-{flag[2:]}"], default=None, help=help)
    if kinds == [list[str]]:
        help += " Give the flag once for each."
        return click.Option([flag], multiple=True, metavar="NAME", callback=_names, help=help)
    kind: click.ParamType[Any] = _Json()
    if len(kinds) == 1 and get_origin(kinds[0]) is Literal:
        kind = click.Choice(get_args(kinds[0]))
    elif len(kinds) == 1:
        kind = _PLAIN_TYPES.get(kinds[0], kind)
    return click.Option([flag], type=kind, required=field.is_required(), help=help)


def _names(context: click.Context, flag: click.Parameter, words: tuple[str, ...]) -> Any:
    """Read the words of a flag as names. Each word is a name, or a list of names in JSON."""
    names: list[Any] = []
    for word in words:
        is_list = word.lstrip().startswith(("[", "@"))
        given = _Json().convert(word, flag, context) if is_list else word
        names += given if isinstance(given, list) else [given]
    return names or None


def _alternatives(annotation: Any) -> list[Any]:
    if get_origin(annotation) is Annotated:
        return _alternatives(get_args(annotation)[0])
    if get_origin(annotation) in (Union, types.UnionType):
        return [kind for member in get_args(annotation) for kind in _alternatives(member)]
    return [] if annotation is type(None) else [annotation]


def spelled(name: str) -> str:
    return f"--{name.replace('_', '-')}"


class _Json(click.ParamType[Any]):
    """Reads a list, an object or mixed types from JSON, `@FILE` with JSON, or a plain word."""

    name = "json|@file"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            if value.startswith("@"):
                return strict_json.loads(decode(read_bytes(value[1:])))
            if value.lstrip().startswith(("{", "[", '"')):
                return strict_json.loads(value)
        except InputError as error:
            self.fail(str(error), param, ctx)
        for number in (int, float):
            with contextlib.suppress(ValueError):
                return number(value)
        return value
