"""The parts that the routes share."""

from typing import Annotated

import sqlalchemy as sa
from fastapi import Depends, Request

from exactree.api.jobs.intake import Intake
from exactree.api.jobs.watch import Watch
from exactree.api.jobs.worker import Worker
from exactree.api.metrics import Metrics
from exactree.api.settings import ServerSettings
from exactree.api.store.datasets import Datasets
from exactree.api.store.health import WriteProbe
from exactree.api.store.heartbeats import Heartbeats
from exactree.api.store.jobs import Jobs
from exactree.api.store.models import Models
from exactree.api.store.queue import Queue


class Service:
    def __init__(self, engine: sa.Engine, settings: ServerSettings, worker: Worker | None) -> None:
        self.settings = settings
        self.owners = settings.owners
        self.jobs = Jobs(engine, Queue(engine))
        self.datasets = Datasets(engine)
        self.models = Models(engine)
        self.heartbeats = Heartbeats(engine)
        self.probe = WriteProbe(engine)
        self.watch = Watch(self.jobs)
        wake = worker.wake if worker else lambda: None
        self.metrics = Metrics(self.jobs, self.heartbeats, self.probe)
        self.intake = Intake(self.jobs, self.datasets, settings, self.metrics, wake)
        self.bytes_held = 0


async def _service(request: Request) -> Service:
    return request.app.state.service


ServiceOf = Annotated[Service, Depends(_service)]
