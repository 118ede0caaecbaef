"""What the HTTP routes, the commands and the client know of a verb."""

import inspect
import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from pydantic import BaseModel, Field, create_model

from exactree.model.table import Table
from exactree.problem.options import Options, Settings


@dataclass(frozen=True)
class Input:
    """An argument that is a file on the command line, and JSON or text over HTTP.

    A `word` is text that stands on the command line itself, and a `document` is JSON.
    """

    name: str
    kind: Literal["model", "table", "text", "word", "document"]
    description: str
    required: bool = True


class ReadOptions(Settings):
    """What a table file may leave in doubt. Every verb that takes a table takes these."""

    sheet: str | None = Field(
        None, description="The sheet of a workbook. Default: the first that holds a table."
    )
    decimal: Literal[".", ","] | None = Field(
        None, description="The decimal mark of a table file. Default: as its numbers show."
    )


MODEL = Input("model", "model", "A tree or a forest.")
TRAINING = Input("data", "table", "The rows to learn from.")
# The verbs whose job several of a server's workers can share.
SHARED_VERBS = ("fit", "fit-cv", "recourse")
# A minimisation accepts `workers` and uses one. Its search lives on a memo that workers cannot
# share, so several of them would repeat most of each other's work.
VERBS_WITH_WORKERS = (*SHARED_VERBS, "minimize", "decide")


@dataclass(frozen=True, eq=False)
class Verb:
    """One thing that a user can ask for, from which its route, command and client call derive.

    `function`, as `module:name`, takes the inputs and the options by name.

    If it takes `X` and `y`, they are `data` split at the option `target`, as is `held_out`. It is
    given `progress`, `cancel` and `start` if it has such parameters.
    """

    name: str
    summary: str
    function: str
    inputs: tuple[Input, ...]
    options: type[BaseModel]
    result: type[BaseModel]
    example: Mapping[str, Any]  # the body of a request
    usage: str  # the arguments of a command

    @property
    def is_job(self) -> bool:
        """Whether the verb makes a job, as each with a time limit does. Others answer at once."""
        return issubclass(self.options, Options)

    @property
    def reads_tables(self) -> bool:
        return any(given.kind == "table" for given in self.inputs)

    def takes(self, hook: str) -> bool:
        return hook in self._parameters

    def call(self, arguments: Mapping[str, Any], **hooks: Any) -> Any:
        taken = {name: hook for name, hook in hooks.items() if self.takes(name)}
        if "data" in arguments and self.takes("X"):
            arguments = _split_at_target(**arguments)
        return pkgutil.resolve_name(self.function)(**arguments, **taken)

    @cached_property
    def _parameters(self) -> frozenset[str]:
        return frozenset(inspect.signature(pkgutil.resolve_name(self.function)).parameters)


def with_target(options: type[BaseModel]) -> type[BaseModel]:
    target: Any = (str, Field(description="The column to predict."))
    if "cost_columns" in options.model_fields:
        target = str | None, Field(None, description="The column to predict, unless cost_columns.")
    return create_model(options.__name__, __base__=options, target=target)


def categorical(types: Mapping[str, str] | None) -> list[str]:
    """The columns that are declared so, in which a word such as NA is a category."""
    return [name for name, kind in (types or {}).items() if kind == "categorical"]


def _split_at_target(data: Table, target: str | None = None, **others: Any) -> dict[str, Any]:
    data = data.with_written(categorical(others.get("types")))
    if "held_out" in others:
        others["held_out"] = others["held_out"].split_off(target)
    X, y = (data, None) if target is None else data.split_off(target)
    return {"X": X, "y": y, **others}
