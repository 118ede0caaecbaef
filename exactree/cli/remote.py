"""What the commands that call a server share."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import click

from exactree.envelope import JobSummary
from exactree.model.outline import plain

if TYPE_CHECKING:
    from exactree.client import Client

# A mistyped URL should fail soon, yet a restart of the server should not end a long wait.
_PATIENCE_SECONDS = 10


def server_flag(purpose: str, required: bool) -> click.Option:
    help = f"{purpose} Its key is read from EXACTREE_API_KEY."
    return click.Option(
        ["--server"], metavar="URL", envvar="EXACTREE_SERVER", required=required, help=help
    )


def job_flags() -> list[click.Parameter]:
    return [
        click.Option(["--json"], is_flag=True, help="Write each job as JSON, one a line."),
        server_flag("The server that has the jobs.", required=True),
    ]


def connect(url: str) -> "Client":
    from exactree.client import Client  # only here, since httpx is slow to import

    return Client(url, patience=_PATIENCE_SECONDS)


def show_jobs(jobs: Iterable[JobSummary], as_json: bool) -> None:
    for job in jobs:
        if as_json:
            click.echo(job.model_dump_json(include=set(JobSummary.model_fields)))
        else:
            created = job.created_at.isoformat(timespec="seconds")
            title = f"  {plain(job.question.title)}" if job.question.title else ""
            click.echo(f"{job.id}  {job.state:9}  {created}  {job.verb}{title}")
