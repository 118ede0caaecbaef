"""The inputs of a model that an answer is about, and tests on them, in words."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from exactree.model.outline import plain
from exactree.statements.statement import Asked, Values
from exactree.statements.words import counted, exact, listed, number

_FEW_FEATURES = 6
_MOST_CONSTRAINTS = 10
_EVERY_INPUT = "For every input that the model takes."
_GROUPS = {"exactly_one": "Exactly one", "at_most_one": "At most one"}


def which_inputs(result: Any, asked: Asked) -> list[str]:
    """List all that narrows the inputs of which the result speaks, and any cutoff."""
    table, narrowed = asked.name("data", "the data"), getattr(result, "domain", None)
    recorded = getattr(result, "conditions", None)
    given = asked.options if recorded is None else recorded.model_dump()
    sentences = []
    if result.scope == "data":
        sentences.append(f"Only on the rows of {asked.name('data', 'its table')}.")
    elif narrowed is not None:
        sentences.append(f"Only within the ranges, types and categories of {table}.")
    if given is None:
        return [*sentences, "Only on the inputs that the options of its run allowed."]
    if not given.get("missing", True):
        sentences.append("Only where no value is missing.")
    elif narrowed is not None and not all(each.get("missing") for each in narrowed["features"]):
        sentences.append(f"A value may be missing only in a column where {table} has a gap.")
    constraints = narrowed["constraints"] if narrowed else given.get("constraints") or []
    sentences += [f"{_constraint(each)}." for each in constraints[:_MOST_CONSTRAINTS]]
    if len(constraints) > _MOST_CONSTRAINTS:
        sentences.append(
            f"And {counted(len(constraints) - _MOST_CONSTRAINTS, 'other constraint')}."
        )
    if left_out := given.get("rows_left_out"):
        sentences.append(f"That leaves out {left_out:,} of the rows of {table}.")
    sentences = sentences or [_EVERY_INPUT]
    for label, cutoff in (given.get("cutoff") or {}).items():
        sentences.append(cutoff_words(label, cutoff, asked))
    return sentences


def is_about_every_input(result: Any) -> bool:
    return which_inputs(result, Asked()) == [_EVERY_INPUT]


def cutoff_words(label: Any, cutoff: float, asked: Asked) -> str:
    least = f"{number(100 * cutoff, 10)}%"
    return f"The model gives {asked.label(label)} from a probability of {least} on."


def _constraint(constraint: Mapping[str, Any]) -> str:
    [(kind, parts)] = constraint.items()
    if kind in _GROUPS:
        return f"{_GROUPS[kind]} of {listed([plain(name) for name in parts])} is true"
    if kind == "never":
        return f"It never happens that {' and '.join(map(condition_words, parts))}"
    return f"The constraint {plain(dict(constraint))} holds"


def condition_words(test: Mapping[str, Any], is_premise: bool = False) -> str:
    """Word a test as a claim or a constraint writes it.

    In a claim's premise a missing value passes no test, unless `missing_as` says so.
    """
    name, is_negated = plain(test["feature"]), bool(test.get("not"))
    if test.get("is_missing"):
        return f"{name} is {'not ' if is_negated else ''}missing"
    if "le" in test:
        signs = ("is on or before", "is after") if isinstance(test["le"], str) else ("≤", ">")
        text = f"{name} {signs[is_negated]} {plain(test['le'])}"
    elif "in" in test:
        values = ("one of " if len(test["in"]) > 1 else "") + ", ".join(map(plain, test["in"]))
        text = f"{name} is {'not ' if is_negated else ''}{values}"
    else:
        text = f"{name} is {plain(not is_negated)}"
    takes_gaps = test.get("missing_as", is_premise and is_negated) != is_negated
    return f"({text} or missing)" if takes_gaps else text


def point_values(
    points: Mapping[str, Mapping[str, Any]], leading: Sequence[str], outputs: Sequence[str] = ()
) -> list[Values]:
    """Set points side by side, under their headings: the `leading` features, and then the rest."""
    names = list(next(iter(points.values())))
    first = [name for name in names if name in leading] or names[:_FEW_FEATURES]

    def rows(features: Sequence[str]) -> Iterator[list[str]]:
        return ([plain(n), *(exact(point.get(n)) for point in points.values())] for n in features)

    head, others = ["Feature", *points], list(rows([n for n in names if n not in first]))
    last = [["The model says", *outputs]] if outputs else []
    tables = [Values("Values", head, [*rows(first), *last])]
    return tables + (
        [Values(f"The other features ({len(others)})", head, others)] if others else []
    )
