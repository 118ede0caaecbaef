"""Write a question as a formula for an outside solver."""

from collections.abc import Mapping
from typing import Any

import click
from pydantic import BaseModel

from exactree.cli import flags
from exactree.cli.files import read_data, read_model, require_writable, write_text
from exactree.model.errors import InputError
from exactree.problem.minimize.options import DecideOptions
from exactree.solver.formulas import encode
from exactree.verbs import VERBS
from exactree.verbs.verb import ReadOptions, categorical

_OF_SOLVING = ("engine", "threads", "certificate", "certificate_rows", "regions")
# For the flag that chooses each question: its options, and the formats that can state it.
_QUESTIONS: dict[str, tuple[type[BaseModel], str]] = {
    "max_size": (DecideOptions, "cnf"),
    "target": (VERBS["fit"].options, "wcnf"),
    "claim": (VERBS["prove"].options, "cnf"),
    "versus": (VERBS["equivalent"].options, "cnf"),
    "row": (VERBS["explain"].options, "wcnf"),
}


def _parameters() -> list[click.Parameter]:
    shared: list[click.Parameter] = []
    taken = {*_OF_SOLVING}
    for schema, _ in _QUESTIONS.values():
        shared += flags.flags_of(schema, taken)
        taken |= schema.model_fields.keys()
    for flag in shared:
        flag.required = False
    formats = click.Choice(["cnf", "wcnf", "cpsat"])
    return [
        click.Argument(["input"]),
        click.Option(["--format"], type=formats, help="Default: cnf, or wcnf for an optimum."),
        click.Option(["-o", "--output"], metavar="FILE", help="Default: standard output."),
        click.Option(["--data"], metavar="FILE", help="Rows, as the question's own verb takes."),
        click.Option(["--versus"], metavar="MODEL", help="A model to compare INPUT with."),
        *shared,
        *flags.flags_of(ReadOptions),
    ]


def _header(values: Mapping[str, Any]) -> dict[str, Any]:
    asked = [name for name in _QUESTIONS if values[name] is not None]
    if len(asked) != 1:
        raise InputError(
            "give --max-size with a model, or --target and --penalty with a table; or ask about a "
            "model's points with one of --claim, --versus and --row"
        )
    (schema, format), is_fit = _QUESTIONS[asked[0]], asked == ["target"]
    allowed = {
        *schema.model_fields,
        *ReadOptions.model_fields,
        *asked,
        "input",
        "format",
        "output",
        *(() if is_fit else ["data"]),
    }
    for name, value in values.items():
        if value is not None and name not in allowed:
            raise InputError("is for another question", flags.spelled(name))
    if values["format"] not in (None, format, "cpsat"):
        raise InputError(f"this question is encoded as {format} or cpsat", "--format")
    flags.checked(schema, values)
    options = flags.given(schema, values)
    header = {"language": "cpsat" if values["format"] == "cpsat" else "cnf", "options": options}
    if is_fit:
        if "penalty" not in options:
            raise InputError("is required with --target", "--penalty")
        header["target"] = options.pop("target")
    else:
        header["model"] = read_model(values["input"]).to_dict()
    if values["versus"] is not None:
        header["versus"] = read_model(values["versus"]).to_dict()
    if path := values["input" if is_fit else "data"]:
        table = read_data(path, values["sheet"], values["decimal"])
        header["data"] = table.with_written(categorical(options.get("types"))).to_dict()
    return header


def _run(**values: Any) -> None:
    if values["output"]:
        require_writable(values["output"])
    text = "\n".join(encode(_header(values))) + "\n"
    if values["output"]:
        write_text(values["output"], text)
    else:
        click.echo(text, nl=False)


command = click.Command(
    "encode",
    short_help="Write a question as DIMACS CNF, WCNF or a CP-SAT model.",
    help="Write a question as DIMACS CNF, WCNF or a CP-SAT model, for an outside solver.\n\n"
    "INPUT is a table, with --target and --penalty (fit); or a model, with --max-size (decide), "
    "--claim (prove), --versus (equivalent) or --row (explain).",
    epilog="\b\nExample:\n  exactree encode tree.json --max-size 4 -o tree.cnf",
    params=_parameters(),
    callback=_run,
)
