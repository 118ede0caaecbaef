"""The `exactree` command: finds the sub-command, and turns every failure into one line."""

import atexit
import gc
import importlib
import io
import os
import signal
import sys
import traceback
from typing import NoReturn

import click

from exactree.cli.verb import verb_command
from exactree.envelope import ServerError
from exactree.model.errors import InputError
from exactree.verbs import SECTIONS, VERBS

# Each is the `command` of the module of that name, which is imported only when it is needed.
_OWN_COMMANDS = ("serve", "worker", "jobs", "cancel", "encode", "decode", "checker")

_OBJECTS_BETWEEN_COLLECTIONS = 100_000

BAD_INPUT = 2
SERVER_UNAVAILABLE = 69
INTERNAL_FAULT = 70


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*VERBS, *_OWN_COMMANDS]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _OWN_COMMANDS:
            return importlib.import_module(f"exactree.cli.{cmd_name}").command
        # Collecting garbage as the libraries load, and at exit, would be a fifth of a short run.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)
        return verb_command(VERBS[cmd_name]) if cmd_name in VERBS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in {**SECTIONS, "Service and outside tools": _OWN_COMMANDS}.items():
            commands = (self.get_command(ctx, name) for name in names)
            with formatter.section(title):
                formatter.write_dl(
                    [(c.name or "", c.get_short_help_str(99)) for c in commands if c]
                )


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="exactree", message="exactree %(version)s")
def exactree() -> None:
    """Decision trees proven to be the best possible."""


def main() -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        sys.exit(exactree.main(prog_name="exactree", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(BAD_INPUT)
    except click.ClickException as error:
        _fail(error.format_message(), BAD_INPUT)
    except InputError as error:
        _fail(str(error), BAD_INPUT)
    except ServerError as error:
        _fail(str(error), SERVER_UNAVAILABLE)
    except click.Abort:
        _fail("interrupted", 128 + signal.SIGINT)
    except Exception as fault:
        if os.environ.get("EXACTREE_DEBUG"):
            traceback.print_exc()
        hint = "EXACTREE_DEBUG=1 shows where"
        _fail(f"internal fault ({hint}): {type(fault).__name__}: {fault}", INTERNAL_FAULT)


def _fail(message: str, code: int) -> NoReturn:
    click.echo(f"exactree: {' '.join(message.split())}", err=True)
    sys.exit(code)
