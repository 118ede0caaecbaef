"""The DBOS queue. A workflow carries only a job's id; the job itself is in our tables."""

import secrets

import sqlalchemy as sa
from dbos import DBOSClient, DBOSPortableJSONSerializer

# These names are stored with every waiting job, so no release may change them.
APPLICATION = "exactree"
APPLICATION_VERSION = "1"
QUEUE = "exactree"
WORKFLOW = "solve"
HELP_WORKFLOW = "help"

POLL_SECONDS = 0.1


class Queue:
    def __init__(self, engine: sa.Engine) -> None:
        self._client = DBOSClient(
            system_database_engine=engine,
            serializer=DBOSPortableJSONSerializer(),
            application_name=APPLICATION,
            retry_connection_errors=False,
        )

    def configure(self, concurrency: int) -> None:
        """Set how many jobs a worker solves at once.

        DBOS keeps this in the database, so it holds for every worker.
        """
        self._client.register_queue(
            QUEUE,
            worker_concurrency=concurrency,
            polling_interval_sec=POLL_SECONDS,
            on_conflict="always_update",
        )

    def put(self, connection: sa.Connection, job_id: str) -> None:
        """Queue a job in the caller's transaction, so that the two are stored together."""
        self._put(connection, WORKFLOW, job_id, job_id)

    def call_for_help(self, connection: sa.Connection, job_id: str, number: int) -> None:
        """Queue a place in a job's team. Its workflow is not named for the job, as the job does
        not depend on it."""
        self._put(connection, HELP_WORKFLOW, f"{HELP_WORKFLOW}-{job_id}", job_id, number)

    def has_a_waiting_job(self) -> bool:
        return bool(
            self._client.list_workflows(
                name=WORKFLOW, status="ENQUEUED", limit=1, load_input=False, load_output=False
            )
        )

    def _put(self, connection: sa.Connection, workflow: str, name: str, *given: str | int) -> None:
        self._client.enqueue_in_transaction(
            connection,
            {
                "workflow_name": workflow,
                "queue_name": QUEUE,
                "app_version": APPLICATION_VERSION,
                "workflow_id": f"{name}.{secrets.token_hex(4)}",
            },
            *given,
        )


def job_of(workflow_id: str) -> str:
    return workflow_id.partition(".")[0]
