"""The table of verbs. The HTTP routes, the commands and the client's calls derive from it."""

import importlib
from collections.abc import Iterable, Iterator, Mapping

from exactree.verbs.verb import Input, Verb

__all__ = ["SECTIONS", "VERBS", "Input", "Verb"]


class _Table(Mapping[str, Verb]):
    """The verbs of some modules. So that a command starts soon, each is imported when reached."""

    def __init__(self, modules: Iterable[str]) -> None:
        self.modules = tuple(modules)

    def __getitem__(self, name: str) -> Verb:
        for verb in self._verbs():
            if verb.name == name:
                return verb
        raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        return (verb.name for verb in self._verbs())

    def __len__(self) -> int:
        return sum(1 for _ in self._verbs())

    def _verbs(self) -> Iterator[Verb]:
        for module in self.modules:
            yield from importlib.import_module(f"{__name__}.{module}").VERBS


SECTIONS = {
    "Solving": _Table(["minimizing", "solving"]),
    "Auditing": _Table(["auditing"]),
    "Reading and predicting": _Table(["describing", "predicting"]),
    "Writing out": _Table(["exporting"]),
    "Theory": _Table(["theory"]),
}
VERBS = _Table(module for section in SECTIONS.values() for module in section.modules)
