"""What a statement is, and what it needs to know of the question."""

import json
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from exactree.model.outline import plain
from exactree.statements.words import past_the_cap, stop_of

# An `empty` claim holds only because no input meets its premise. A `measured` one is an estimate.
Verdict = Literal["proven", "refuted", "open", "empty", "measured"]

_WIDTH = 96


@dataclass(frozen=True)
class Values:
    """A table of text. The first cell of each row is its heading, and a second line is an aside."""

    title: str
    head: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Statement:
    """One thing that a result shows. Its `headline` is true only under all of its `conditions`.

    `label` is the verdict in a word or two. `values` may be shown, and typed back in, as they are.
    """

    verdict: Verdict
    label: str
    headline: str
    details: Sequence[str] = ()
    conditions: Sequence[str] = ()
    notes: Sequence[str] = ()
    values: Sequence[Values] = ()

    def __str__(self) -> str:
        """Give all but the values, which each result prints in its own compact way."""
        opening = " ".join([f"{self.label}: {self.headline}", *self.details])
        conditions = [wrapped(each, "- ") for each in self.conditions]
        return "\n".join([wrapped(opening), *conditions, *map(wrapped, self.notes)])


@dataclass(frozen=True)
class Asked:
    """What a result does not record of its question.

    `options` are None if they are not known. `names` says what to call each input, and `outcomes`
    what to call each label, by the label's text.
    """

    options: Mapping[str, Any] | None = None
    names: Mapping[str, str] = field(default_factory=dict)
    outcomes: Mapping[str, str] = field(default_factory=dict)

    def option(self, name: str) -> Any:
        return (self.options or {}).get(name)

    def name(self, given: str, otherwise: str) -> str:
        return plain(self.names.get(given, otherwise))

    def label(self, label: Any) -> str:
        if isinstance(label, float) and label.is_integer():
            text = str(int(label))  # JSON does not keep 1.0 apart from 1
        else:
            text = label if isinstance(label, str) else json.dumps(label)
        return plain(self.outcomes.get(text, label))


def wrapped(text: str, mark: str = "") -> str:
    return textwrap.fill(
        text,
        _WIDTH,
        initial_indent=mark,
        subsequent_indent=" " * len(mark),
        break_long_words=False,
        break_on_hyphens=False,
    )


def said(*sentences: Any) -> list[str]:
    """Keep those of the sentences that there is cause to say."""
    return [each for each in sentences if each]


def unanswered(result: Any, notes: Iterable[str] = (), is_a_fit: bool = False) -> Statement:
    headline = f"{stop_of(result.stopped_by)} before there was an answer."
    advice = said(
        result.stopped_by == "time" and "A longer time limit may give one.",
        past_the_cap(result.stopped_by, is_a_fit),
    )
    return Statement("open", "No answer", headline, advice, notes=list(notes))
