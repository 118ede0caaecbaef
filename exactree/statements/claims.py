"""What `prove` and `equivalent` show."""

from collections.abc import Mapping, Sequence
from typing import Any

from exactree.model.outline import plain, rounded
from exactree.statements.inputs import condition_words, point_values, which_inputs
from exactree.statements.statement import Asked, Statement, said, unanswered
from exactree.statements.words import counted, listed, sentence, stop_of

_MOST_LISTED_LABELS = 10


def claim_words(claim: Mapping[str, Any], keep: str, is_regression: bool, asked: Asked) -> str:
    """A claim that was never read may be malformed, and is then given as it was written."""
    try:
        return _worded(claim, keep, is_regression, asked)
    except (AttributeError, KeyError, TypeError):
        return f"The claim {plain(claim)}."


def _worded(claim: Mapping[str, Any], keep: str, is_regression: bool, asked: Asked) -> str:
    score = "the prediction" if is_regression else "the score"
    output = score if keep == "output" or is_regression else "the label"
    if "ignores" in claim:
        names = listed([plain(name) for name in claim["ignores"]])
        return sentence(f"changing only {names} never changes {output}")
    if "monotone" in claim:
        parts = [
            f"{words} as {plain(name)} grows"
            for name, way in claim["monotone"].items()
            for words in _directions(way, output, keep, asked)
        ]
        return sentence(listed(parts))
    bounds = [
        f"at {end} {plain(claim[f'at_{end}'])}" for end in ("least", "most") if f"at_{end}" in claim
    ]
    then = (
        f"{score} is {listed(bounds)}" if bounds else f"the label is {asked.label(claim['then'])}"
    )
    tests = " and ".join(condition_words(test, is_premise=True) for test in claim.get("if", ()))
    return sentence(f"if {tests}, then {then}" if tests else f"{then} everywhere")


def _directions(way: Any, output: str, keep: str, asked: Asked) -> list[str]:
    moves, turns = {"increasing": "falls"}, {"increasing": "from"}
    if not isinstance(way, Mapping):
        return [f"{output} never {moves.get(way, 'rises')}"]
    return [
        f"the probability of {asked.label(label)} never {moves.get(direction, 'rises')}"
        if keep == "output"
        else f"the label never changes {turns.get(direction, 'to')} {asked.label(label)}"
        for label, direction in way.items()
    ]


def of_a_claim(result: Any, asked: Asked) -> list[Statement]:
    labels = None if result.conditions is None else result.conditions.labels
    headline = claim_words(result.claim, result.keep, labels == [], asked)
    conditions = [
        *which_inputs(result, asked),
        *(() if labels is None else _meanings(result, labels, asked)),
    ]
    # A cutoff is among the conditions, and an empty premise is the verdict itself.
    repeated = ("the model gives ", "no point passes") if result.conditions else ()
    notes = [sentence(note) for note in result.notes if not note.startswith(repeated)]
    if result.answer == "unknown":
        why = f"{stop_of(result.stopped_by)} before a proof or a counterexample was found."
        return [
            Statement("open", "Open", judged("is not settled", headline), [why], conditions, notes)
        ]
    if result.is_empty:
        why = "No input meets its premise."
        return [
            Statement("empty", "Empty", judged("says nothing", headline), [why], conditions, notes)
        ]
    if result.answer == "yes":
        return [Statement("proven", "Proven", headline, ["This claim holds."], conditions, notes)]
    first, second = result.counterexample, result.versus
    points, leading = {"Value": first}, [test["feature"] for test in result.claim.get("if", ())]
    where = "It fails at this point."
    if second is not None:
        points = {"One point": first, "Another": second}
        leading = [name for name in first if first[name] != second[name]]
        where = "It fails at two points that are the same in every other feature."
    values = point_values(points, leading, _outputs(result.outputs, labels == [], asked))
    headline = judged("is false", headline)
    return [Statement("refuted", "Refuted", headline, [where], conditions, notes, values)]


def judged(verdict: str, claim: str) -> str:
    """A claim that is not proven never stands alone, where it would read as a fact."""
    return f"This claim {verdict}: {claim[0].lower()}{claim[1:]}"


def _meanings(result: Any, labels: Sequence[Any], asked: Asked) -> list[str]:
    """Say what the score is, and which way is up, where the claim depends on that."""
    ways = result.claim.get("monotone", {}).values()
    is_plain = any(isinstance(way, str) for way in ways)
    is_of_scores = result.keep == "output" and (is_plain or "ignores" in result.claim)
    is_of_scores |= not result.claim.keys().isdisjoint(("at_least", "at_most"))
    names = [asked.label(label) for label in labels[:_MOST_LISTED_LABELS]]
    order = ", ".join(names) + (", …" if len(labels) > _MOST_LISTED_LABELS else "")
    return said(
        names and is_of_scores and f"The score grows with the model's belief in {names[-1]}.",
        names and is_plain and not is_of_scores and f"The labels rise in the order {order}.",
        ways and "A feature that grows is not missing, and all else stays the same.",
    )


def _outputs(outputs: Sequence[Any], is_regression: bool, asked: Asked) -> list[str]:
    """Write scores with as many digits as keep them apart."""
    scores = {each.score for each in outputs if each.score is not None}
    digits = next(
        (n for n in range(4, 16) if len({rounded(s, n) for s in scores}) == len(scores)), 0
    )

    def text(output: Any) -> str:
        if output.score is None:
            return asked.label(output.label)
        score = rounded(output.score, digits) if digits else repr(output.score)
        return score if is_regression else f"{asked.label(output.label)} (score {score})"

    return [text(each) for each in outputs]


def of_a_comparison(result: Any, asked: Asked) -> list[Statement]:
    models = f"{asked.name('a', 'the first model')} and {asked.name('b', 'the other')}"
    kept = "the same label" if result.keep == "label" else "the same label and scores"
    if result.tolerance:
        kept = f"outputs within {result.tolerance:g} of each other"
    elif result.conditions is not None and not result.conditions.labels:
        kept = "the same answer"
    conditions = [
        each.replace("the model takes", "both models take") for each in which_inputs(result, asked)
    ]
    table, notes = asked.name("data", "the data"), [sentence(note) for note in result.notes]
    differing = result.differing_rows
    rows = said(differing is not None and f"They differ on {counted(differing, 'row')} of {table}.")
    if result.answer == "unknown":
        return [unanswered(result, [*rows, *notes])]
    if result.answer == "yes":
        headline = f"The models agree: {models} give {kept}."
        return [Statement("proven", "Proven", headline, rows, conditions, notes)]
    headline = f"The models differ: {models} do not always give {kept}."
    values = point_values({"Value": result.counterexample}, ())
    return [Statement("refuted", "They differ", headline, rows, conditions, notes, values)]
