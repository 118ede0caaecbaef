"""Among which trees a search looked, which is what its "optimal" is about."""

from collections.abc import Iterator, Mapping
from typing import Any

from exactree.model.outline import arm_text, plain
from exactree.model.tree import Tree
from exactree.statements.statement import said
from exactree.statements.words import counted, leaves, listed, number, percent

_MOST_NAMED = 8
_RATES = {"npv": "negative predictive value", "share": "share picked"}
_MOVES = {"increasing": "falls", "decreasing": "rises"}
_SPLITS = {
    "value": "one value against the rest",
    "subset": "any set of values",
    "multiway": "one branch for each value",
}
_AMONG = {
    "parity": "",
    "opportunity": ", among the rows that truly have it",
    "odds": ", both among the rows that truly have it and among the others",
}


def which_trees(result: Any, options: Mapping[str, Any] | None, tree: Tree | None) -> list[str]:
    """A tree's file records its rules, so those are listed even where the options are unknown."""
    given = {**(options or {}), **(tree.rules or {} if tree else {})}
    option, ignored = given.get, given.get("ignore") or []
    ignored = [ignored] if isinstance(ignored, str) else ignored
    names = listed([plain(name) for name in ignored])
    if len(ignored) > _MOST_NAMED:
        names = counted(len(ignored), "column")
    return said(
        options is None and "Any limits that the run was given, which its result does not record.",
        option("max_depth") is not None and f"A depth of at most {option('max_depth')}.",
        option("max_leaves") and f"At most {leaves(given['max_leaves'])}.",
        (least := option("min_samples_leaf")) and f"At least {counted(least, 'row')} in each leaf.",
        (power := option("leaf_exponent")) and f"At least n^{power:g} of the n rows in each leaf.",
        (each := option("min_rows_per_arm"))
        and f"At least {counted(each, 'row')} of each arm in each leaf.",
        ignored and f"No test of {names}.",
        _tests(result, given),
        (bins := getattr(result, "bins", None)) and f"Numbers are cut into {bins} bins.",
        any(map(option, ("class_weight", "weight_column", "cost_matrix")))
        and "The rows or the errors are weighted, and do not all count alike.",
        (aside := option("set_aside"))
        and f"The training rows are those left when {percent(aside)} are set aside.",
        option("shape") not in (None, "tree") and f"The shape of a {option('shape')}.",
        option("top") and "It begins with the tests that were given.",
        (most := option("max_columns")) is not None and f"At most {counted(most, 'column')}.",
        *_monotone(given, tree),
        *_on_rates(given, tree),
    )


def _tests(result: Any, given: Mapping[str, Any]) -> str | None:
    if (tests := getattr(result, "tests", None)) is not None:
        return f"Only the {counted(tests, 'test')} on a shortlist, and not every possible test."
    if covers := getattr(result, "covers", None):
        return f"The tests that were tried are {covers}."
    if given.get("thresholds") or given.get("subsets"):
        return "Only tests from a list, and not every threshold or set of values."
    splits = _SPLITS.get(result.splits)
    return splits and f"Any threshold on a number, and {splits} for a category."


def positive_of(tree: Tree | None, given: Mapping[str, Any]) -> str:
    """Name the label that rules and rates are about."""
    named = [given.get("positive"), *([tree.purpose.positive] if tree else [])]
    named += [max(tree.classes)] if tree and tree.classes else []
    write = arm_text if tree and tree.purpose.treatment else plain
    return next((write(each) for each in named if each is not None), "the label of interest")


def _monotone(given: Mapping[str, Any], tree: Tree | None) -> Iterator[str]:
    labels, share_of = tree.classes if tree else [], given.get("share_of")
    # A loss that only counts labels binds the label, and leaves the chances in a leaf free.
    is_about_chances = share_of is not None or tree is None
    for name, way in (given.get("monotone") or {}).items():
        if isinstance(way, Mapping):
            ways = {plain(label): each for label, each in way.items()}
        elif share_of is not None:
            ways = {plain(share_of): way}
        elif len(labels) == 2:
            last = (given.get("order") or [None])[-1]
            ways = {positive_of(tree, {"positive": last, **given}): way}
        else:
            order = ", ".join(map(plain, given.get("order") or sorted(labels)))
            output = f"The label, in the order {order}," if labels else "The prediction"
            yield f"{output} never {_MOVES[way]} as {plain(name)} grows."
            continue
        for label, direction in ways.items():
            yield f"{one_way(label, direction, is_about_chances)} as {plain(name)} grows."


def one_way(label: str, direction: str, is_about_chances: bool) -> str:
    """Say what a monotone rule about one label forbids."""
    if is_about_chances:
        return f"The chance of {label} never {_MOVES[direction]}"
    return f"The label never changes {'from' if direction == 'increasing' else 'to'} {label}"


def _on_rates(given: Mapping[str, Any], tree: Tree | None) -> Iterator[str]:
    label = positive_of(tree, given)
    if rule := given.get("fairness"):
        yield (
            f"The groups of {plain(rule['column'])} get {label} at rates within "
            f"{number(100 * rule['gap'])} points{_AMONG[rule.get('measure', 'parity')]}. "
            "That column is never tested."
        )
    for end in ("least", "most"):
        for rate, limit in (given.get(f"at_{end}") or {}).items():
            words = f"For {label}, the {_RATES.get(rate, rate)} is at {end} {number(100 * limit)}%"
            yield f"{words} on the training rows."
    yield from tightened_limits(tree) if tree else ()


def tightened_limits(tree: Tree) -> list[str]:
    """Say what was asked for, where the automatic fit made a limit on a rate stricter."""
    return [
        f"The {_RATES.get(rate, rate)} that was asked for is {option.replace('_', ' ')} "
        f"{number(100 * limit)}%, on new rows. The fit set itself a stricter limit on the training "
        "rows, which promises nothing more about new ones."
        for option, rates in (tree.purpose.asked or {}).items()
        for rate, limit in rates.items()
    ]
