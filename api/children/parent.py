"""The parent, as a task in a child sees it."""

import threading
from ctypes import c_bool
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from typing import Any


@dataclass(frozen=True)
class Parent:
    """What a task gets from its parent. It also serves as a verb's `cancel`."""

    blobs: dict[str, bytes]
    pipe: Connection
    flag: c_bool
    _sending: threading.Lock = field(default_factory=threading.Lock)

    def send(self, message: Any) -> None:
        with self._sending:
            self.pipe.send(message)

    def is_set(self) -> bool:
        return self.flag.value
