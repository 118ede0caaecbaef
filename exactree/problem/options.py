"""Every option, declared once. The command line and the HTTP schemas derive from these."""

import inspect
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, Self, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from exactree.model.errors import InputError
from exactree.problem.refusals import refusal_for

EngineName = Literal["auto", "search", "sat", "cpsat"]
Splits = Literal["multiway", "value", "subset"]
Scope = Literal["domain", "data"]
Objective = Literal["size", "leaves", "depth"]
Keep = Literal["label", "output"]
# Long work calls it now and then. It raises when a limit is reached.
Poll = Callable[[], None]

LARGEST_COUNT = 2**31 - 1
MIB = 2**20
WantsCertificate = Annotated[
    bool, Field(description="Also give a certificate of the answer, for `verify` to check.")
]
HoldsRows = Annotated[
    bool, Field(description="Put the rows in the certificate. Without, `verify` needs the table.")
]
ModelSplits = Annotated[
    Splits | None,
    Field(description="The tests on categorical features. Default: the kind the model uses."),
]
DepthLimit = Annotated[
    int | None,
    Field(ge=0, le=LARGEST_COUNT, description="The most tests on any path. Default: any."),
]


Schema = TypeVar("Schema", bound=BaseModel)
Function = TypeVar("Function", bound=Callable[..., Any])


def validate(schema: type[Schema], options: Mapping[str, Any]) -> Schema:
    """Validate keyword arguments, and name the first that is wrong."""
    plain = {k: v.item() if isinstance(v, np.generic) else v for k, v in options.items()}
    try:
        return schema(**plain)
    except ValidationError as error:
        raise refusal_for(error.errors(), plain, list(schema.model_fields)) from None
    except RecursionError:
        name = next((name for name, value in plain.items() if _is_too_deep(value)), "")
        raise InputError("its lists are nested too deeply", name) from None


def _is_too_deep(value: Any) -> bool:
    try:
        as_plain(value)
    except RecursionError:
        return True
    return False


def as_plain(value: Any) -> Any:
    """Turn the tuples, sets, arrays and series in an option into lists and dicts, as JSON has."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, list | tuple | set | frozenset):
        return [as_plain(entry) for entry in value]
    if hasattr(value, "items"):  # a pandas Series, too
        return {key: as_plain(entry) for key, entry in value.items()}
    return value


class Settings(BaseModel):
    """The options of a verb. One that is quick enough to need no limits starts from these."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    @classmethod
    def of(cls, /, **options: Any) -> Self:
        return validate(cls, options)

    @classmethod
    def documents(cls, verb: Function) -> Function:
        """List the options in the docstring of the function that takes them, for `help`."""
        lines = [inspect.cleandoc(verb.__doc__ or ""), "", "Options:"]
        for name, field in cls.model_fields.items():
            default = "" if field.is_required() else f"={field.default!r}"
            lines.append(f"    {name}{default}: {field.description}")
        verb.__doc__ = "\n".join(lines)
        return verb


class Options(Settings):
    time_limit: float = Field(60, ge=0, le=1e9, description="Seconds of solving.")
    memory_limit: int | None = Field(
        None,
        ge=1,
        le=LARGEST_COUNT,
        description="MiB that solving may take. Default: half of the memory available.",
    )


class SolveOptions(Options):
    """What every verb that races engines takes."""

    engine: EngineName = Field("auto", description="Which engine solves; auto races them.")
    threads: int | None = Field(
        None, ge=1, le=1024, description="Cores to use. Default: all that are available."
    )
    max_depth: DepthLimit = None


class DomainOptions(Settings):
    """What the user knows about the points that can occur."""

    constraints: list[dict[str, Any]] | None = Field(
        None, description="Constraints to add to the domain, written as in a tree file."
    )
    missing: bool = Field(
        True, description="Keep the missing values that the model allows. Without, trees shrink."
    )


class FunctionOptions(DomainOptions):
    """What it means for a tree to compute the same function as a model."""

    scope: Scope = Field(
        "domain", description="Agree on the whole domain, or only on the rows of the data."
    )
    keep: Keep = Field(
        "label", description="Agree on the label, or on the whole output with its scores."
    )
