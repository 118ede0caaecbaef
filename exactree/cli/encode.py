"""Write a question as a formula for an outside solver."""

from collections.abc import Mapping
from typing import Any

import click

from exactree.cli import flags
from exactree.cli.files import read_data, read_model, require_writable, write_text
from exactree.model.errors import InputError
from exactree.problem.minimize.options import DecideOptions
from exactree.solver.formulas import encode
from exactree.verbs import VERBS
from exactree.verbs.verb import ReadOptions, categorical

_FIT = VERBS["fit"].options
_OF_SOLVING = ("engine", "threads", "certificate")


def _parameters() -> list[click.Parameter]:
    both = [*flags.flags_of(DecideOptions, _OF_SOLVING)]
    both += flags.flags_of(_FIT, (*_OF_SOLVING, *DecideOptions.model_fields))
    for flag in both:
        flag.required = False
    formats = click.Choice(["cnf", "wcnf", "cpsat"])
    return [
        click.Argument(["input"]),
        click.Option(
            ["--format"], type=formats, help="Default: cnf for a model, wcnf for a table."
        ),
        click.Option(["-o", "--output"], metavar="FILE", help="Default: standard output."),
        click.Option(["--data"], metavar="FILE", help='The rows that scope "data" is about.'),
        *both,
        *flags.flags_of(ReadOptions),
    ]


def _header(values: Mapping[str, Any]) -> dict[str, Any]:
    if (values["max_size"] is None) == (values["target"] is None):
        raise InputError("give --max-size with a model, or --target and --penalty with a table")
    is_fit = values["target"] is not None
    schema = _FIT if is_fit else DecideOptions
    allowed = {
        *schema.model_fields,
        *ReadOptions.model_fields,
        "input",
        "format",
        "output",
        *(() if is_fit else ["data"]),
    }
    for name, value in values.items():
        if value is not None and name not in allowed:
            raise InputError("is for the other question", flags.spelled(name))
    if values["format"] == ("cnf" if is_fit else "wcnf"):
        raise InputError("a model is encoded as cnf or cpsat, and a table as wcnf or cpsat")
    flags.checked(schema, values)
    options = flags.given(schema, values)
    header = {"language": "cpsat" if values["format"] == "cpsat" else "cnf", "options": options}
    if is_fit:
        if "penalty" not in options:
            raise InputError("is required with --target", "--penalty")
        header["target"] = options.pop("target")
    else:
        header["model"] = read_model(values["input"]).to_dict()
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
    "INPUT is a model, with --max-size; or a table, with --target and --penalty.",
    epilog="\b\nExample:\n  exactree encode tree.json --max-size 4 -o tree.cnf",
    params=_parameters(),
    callback=_run,
)
