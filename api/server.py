"""The server's process. SIGTERM and Ctrl-C drain it."""

import contextlib
import socket
from types import FrameType

import uvicorn

from exactree.api.app import create_app
from exactree.api.children.child import start_fork_server
from exactree.api.jobs.worker import Worker, stop_signal
from exactree.api.logs import configure_logs, log
from exactree.api.prefix import Prefix
from exactree.api.service import Service
from exactree.api.settings import ServerSettings, is_loopback
from exactree.api.store.database import open_database
from exactree.model.errors import InputError

# Requests under way get this long to be answered.
ANSWER_SECONDS = 10


def serve(settings: ServerSettings) -> None:
    if not (settings.owners or is_loopback(settings.host) or settings.allow_anonymous):
        cause = "to listen beyond loopback, set EXACTREE_API_KEYS or pass --allow-anonymous"
        raise InputError(cause, "host")
    configure_logs(settings.log_level)
    with _listen(settings.host, settings.port) as listener:
        engine = open_database(settings.database)
        start_fork_server()
        worker = Worker(engine, settings) if settings.worker else None
        service = Service(engine, settings, worker)
        server = _Server(service)
        stop = stop_signal()
        running = worker.running() if worker else contextlib.nullcontext()
        with contextlib.closing(service.intake), running:
            host = f"[{settings.host}]" if ":" in settings.host else settings.host
            log("listening", url=f"http://{host}:{listener.getsockname()[1]}")
            if not stop.is_set():
                server.run([listener])


class _Server(uvicorn.Server):
    def __init__(self, service: Service) -> None:
        config = uvicorn.Config(
            Prefix(create_app(service), service.settings.root_path),
            log_config=None,
            access_log=False,
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=ANSWER_SECONDS,
        )
        super().__init__(config)
        self._service = service

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        # Callers that wait for a job get their 202 now, and can ask another server.
        self._service.watch.closed = True
        super().handle_exit(sig, frame)


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as fault:
        raise InputError(f"cannot listen there: {fault.strerror}", f"{host}:{port}") from None
    # Accepted sockets inherit this. Without it a small answer waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
