"""A command from an entry of the table of verbs."""

import json
import time
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, SupportsBytes

import click

from exactree.cli import flags
from exactree.cli.display import Display, show_columns, show_warnings
from exactree.cli.files import (
    read_data,
    read_file,
    read_model,
    read_text,
    require_writable,
    write_bytes,
    write_text,
    write_tree,
)
from exactree.cli.remote import connect, server_flag
from exactree.model.errors import InputError, ResultWarning
from exactree.verbs import Verb
from exactree.verbs.verb import SHARED_VERBS, VERBS_WITH_WORKERS, ReadOptions

_EXIT_CODES = {"no": 1, "infeasible": 1, "unknown": 3}


def verb_command(verb: Verb) -> click.Command:
    needed = [given for given in verb.inputs if given.required]
    files = " ".join(f"{given.name.upper()}: {given.description}" for given in needed)
    if any(given.kind != "word" for given in needed):
        files += " Give a path, or - for standard input."
    return click.Command(
        verb.name,
        help=f"{verb.summary}\n\n{files}",
        short_help=verb.summary,
        epilog=f"\b\nExample:\n  exactree {verb.name} {verb.usage}",
        params=_parameters(verb),
        callback=lambda **values: _run(verb, values),
    )


def _parameters(verb: Verb) -> list[click.Parameter]:
    parameters: list[click.Parameter] = [
        click.Argument([given.name])
        if given.required
        else click.Option([flags.spelled(given.name)], metavar="FILE", help=given.description)
        for given in verb.inputs
    ]
    parameters += flags.flags_of(verb.options, ["certificate"])
    parameters += flags.flags_of(ReadOptions) if verb.reads_tables else []
    if "certificate" in verb.options.model_fields:
        help = "Also write a certificate of the answer, for `exactree verify`."
        parameters.append(
            click.Option(["--certificate", "certificate_file"], metavar="FILE", help=help)
        )
    is_file = issubclass(verb.result, SupportsBytes)
    if is_file or "tree" in verb.result.model_fields:
        help = "Write to this file instead." if is_file else "Also write the tree to this file."
        parameters.append(click.Option(["-o", "--output"], metavar="FILE", help=help))
    if _gives_a_table(verb):
        help = "Write the CSV to this file instead."
        parameters.append(click.Option(["-o", "--output"], metavar="FILE", help=help))
    if verb.is_job:
        parameters.append(click.Option(["-q", "--quiet"], is_flag=True, help="Show no progress."))
    if verb.name in VERBS_WITH_WORKERS:
        help = "How many of the server's workers may share the job."
        if verb.name not in SHARED_VERBS:
            help = "Accepted, but one worker does this job. Use --threads for more cores."
        parameters.append(click.Option(["--workers"], type=int, metavar="N", help=help))
    return [
        *parameters,
        click.Option(["--json"], is_flag=True, help="Write the result as JSON."),
        server_flag("Run on this server.", required=False),
    ]


def _run(verb: Verb, values: Mapping[str, Any]) -> int:
    if certificate := values.get("certificate_file"):
        require_writable(certificate)
        values = {**values, "certificate": True}
    options = flags.checked(verb.options, values)
    if sum(values[given.name] == "-" for given in verb.inputs) > 1:
        raise InputError("only one input can come from standard input")
    if values.get("workers") is not None and not values["server"]:
        raise InputError("it needs --server; on this machine, use --threads", "--workers")
    if output := values.get("output"):
        require_writable(output)
    with Display(counts_rows=_gives_a_table(verb)) as display:
        progress = None if values.get("quiet") else display
        if values["server"]:
            result = _on_server(verb, values, progress)
        else:
            result = _here(verb, values, getattr(options, "time_limit", None), progress)
    if isinstance(result, SupportsBytes):
        _deliver_file(result, values)
        return 0
    if "types" in verb.options.model_fields:
        show_columns(result, values.get("quiet", False))
    show_warnings(getattr(result, "warnings", ()))
    if _gives_a_table(verb):
        try:
            result = _deliver_certificate(result, certificate)
        finally:
            _deliver_table(result, values)
        return _EXIT_CODES.get(result.status, 0)
    try:
        result = _deliver_certificate(result, certificate)
        if output and result.tree is not None:
            write_tree(output, result.tree)
    finally:
        if text := json.dumps(result.model_dump()) if values["json"] else str(result):
            click.echo(text)
    return _EXIT_CODES.get(getattr(result, "status", None) or getattr(result, "answer", ""), 0)


def _gives_a_table(verb: Verb) -> bool:
    return hasattr(verb.result, "to_csv")


def _deliver_certificate(result: Any, path: str | None) -> Any:
    """Write the certificate, if a file is named for it, and give the result without it."""
    if not path:
        return result
    if result.certificate is None:
        show_warnings([f"there is no certificate of this answer, so {path} is not written"])
        return result
    write_text(path, json.dumps(result.certificate, separators=(",", ":")) + "\n")
    return result.model_copy(update={"certificate": None})


def _deliver_table(result: Any, values: Mapping[str, Any]) -> None:
    """The summary goes to standard error, so that standard output is a clean CSV or JSON."""
    if not values["quiet"]:
        click.echo(result.summary(), err=True)
    if values["output"]:
        write_bytes(values["output"], result.to_csv().encode())
    if values["json"]:
        click.echo(json.dumps(result.model_dump()))
    elif not values["output"]:
        click.echo(result.to_csv().encode(), nl=False)


def _deliver_file(result: Any, values: Mapping[str, Any]) -> None:
    if values["output"]:
        write_bytes(values["output"], bytes(result))
    if values["json"]:
        click.echo(json.dumps(result.model_dump()))
    elif not values["output"]:
        click.echo(bytes(result), nl=False)


def _here(
    verb: Verb, values: Mapping[str, Any], time_limit: float | None, progress: Display | None
) -> Any:
    began = time.monotonic()
    arguments = _arguments(verb, values, partial(read_data, **flags.given(ReadOptions, values)))
    if time_limit is not None:
        arguments["time_limit"] = max(0.0, time_limit - (time.monotonic() - began))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ResultWarning)  # they are shown with the result
        return verb.call(arguments, progress=progress)


def _on_server(verb: Verb, values: Mapping[str, Any], progress: Display | None) -> Any:
    with connect(values["server"]) as client:
        reading = flags.given(ReadOptions, values)
        upload = partial(client.upload, **reading)
        arguments = _arguments(verb, values, lambda path: read_file(path, upload))
        if values.get("workers") is not None:
            arguments["workers"] = values["workers"]
        return client.run(verb.name, progress=progress, **arguments, **reading)


def _arguments(
    verb: Verb, values: Mapping[str, Any], read_table: Callable[[str], Any]
) -> dict[str, Any]:
    readers = {
        "model": read_model,
        "table": read_table,
        "text": read_text,
        "word": str,
        "document": read_text,
    }
    inputs = {
        given.name: readers[given.kind](values[given.name])
        for given in verb.inputs
        if values[given.name] is not None
    }
    if "names" in verb.options.model_fields:
        tables_and_models = (given.name for given in verb.inputs if given.kind != "document")
        paths = {
            name: values[name] for name in tables_and_models if values[name] not in (None, "-")
        }
        inputs["names"] = {name: Path(path).name for name, path in paths.items()}
    return inputs | flags.given(verb.options, values)
