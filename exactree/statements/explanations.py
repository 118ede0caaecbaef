"""What `explain` shows: why a row gets its label, and the nearest change that gives another."""

from typing import Any

from exactree.model.outline import plain
from exactree.statements.inputs import point_values, which_inputs
from exactree.statements.statement import Asked, Statement, Values, said, unanswered
from exactree.statements.words import counted, exact, listed, number, sentence, stop_of

DISTANCES = {
    "l1": "the sum of the changes, each divided by its feature's scale",
    "l0": "the number of features that change",
    "linf": "the largest change, divided by its feature's scale",
}


def of_an_explanation(result: Any, asked: Asked) -> list[Statement]:
    if result.label is None:
        return [unanswered(result)]
    inputs = which_inputs(result, asked)
    if result.whole:
        inputs.append(f"Only whole values of {listed([plain(name) for name in result.whole])}.")
    return [_reason(result, inputs, asked), _change(result, inputs, asked)]


def _reason(result: Any, inputs: list[str], asked: Asked) -> Statement:
    headline = f"The model says {asked.label(result.label)} for {asked.name('row', 'this row')}."
    if not result.reason:
        return Statement("proven", "Proven", headline, ["Every input gets that label."], inputs)
    count = len(result.reason)
    details = [
        f"{count} of its {counted(len(result.row), 'value')} {'forces' if count == 1 else 'force'} "
        "that label, whatever the others are.",
        "None of them can be dropped." if result.reason_is_minimal else "Fewer might do.",
    ]
    rows = [[plain(name), exact(result.row.get(name))] for name in result.reason]
    values = [Values("The reason", ["Feature", "Value"], rows)]
    return Statement("proven", "Proven", headline, details, inputs, values=values)


def _change(result: Any, inputs: list[str], asked: Asked) -> Statement:
    wanted = asked.option("label") if result.conditions is None else result.conditions.wanted
    goal = "another label" if wanted is None else f"the label {asked.label(wanted)}"
    fixed = ", ".join(map(plain, result.fixed))
    conditions = said(fixed and f"Fixed: {fixed}.", *inputs, "No value is blanked.")
    notes = [sentence(note) for note in result.notes]
    if result.status == "infeasible":
        headline = f"No change that is allowed gives {goal}."
        return Statement("proven", "Proven", headline, conditions=conditions, notes=notes)
    if result.counterfactual is None:
        headline = f"{stop_of(result.stopped_by)} before a change that gives {goal} was found."
        return Statement("open", "Open", headline, conditions=conditions, notes=notes)
    # The nearest point may lie a hair past a threshold. The changes are rounded, and still work.
    changed = result.counterfactual | result.changes
    names = [name for name in changed if changed[name] != result.row[name]]
    labels = [asked.label(result.label), asked.label(result.counterfactual_label)]
    headline = f"Changing {counted(len(names), 'value')} makes it {labels[1]}."
    is_proven = result.status == "optimal"
    bound = "" if is_proven else f" than {number(result.lower_bound)}"
    details = [
        f"The distance is {number(result.distance)}: {DISTANCES[result.norm]}.",
        f"No allowed change that gives {goal} is nearer{bound}.",
    ]
    notes += said(
        changed != result.counterfactual
        and "The new values are rounded to a side that works, so they lie a little farther."
    )
    values = point_values({"This row": result.row, "Changed": changed}, names, labels)
    if is_proven:
        return Statement("proven", "Proven nearest", headline, details, conditions, notes, values)
    return Statement("open", "Nearest found", headline, details, conditions, notes, values)
