"""The rules that a tree was fitted under, checked again on the tree and the rows alone."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from exactree.check.answers.monotone import is_monotone
from exactree.check.answers.rules import ROUNDING, has_shape, is_allowed_cut
from exactree.evaluation.results import TITLES, Evaluation
from exactree.model.columns.codes import label_position
from exactree.model.errors import InputError, placed
from exactree.model.nodes import Leaf, Split
from exactree.model.outline import plain
from exactree.model.tree import Tree
from exactree.problem.fit.options import LearnOptions
from exactree.reporting.samples import Sample, has_recorded_weights, rows_of
from exactree.statements.limits import one_way
from exactree.statements.words import counted, number, percent

_MOST_COMPARED_LEAVES = 2000  # each leaf is compared with every other
_READ_AS_OPTIONS = (
    "monotone",
    "max_columns",
    "fairness",
    "thresholds",
    "positive",
    "at_least",
    "at_most",
    "shape",
    "min_rows_per_arm",
)
_COMPARED = {
    "parity": ["share"],
    "opportunity": ["sensitivity"],
    "odds": ["sensitivity", "specificity"],
}
_SHAPES = {
    "list": "It is a list, with a leaf under every test",
    "checklist": "It is a checklist, which gives {} if any of its conditions holds",
}
_AMONG = {
    "parity": "",
    "opportunity": ", among the rows that truly have it",
    "odds": ", both among the rows that truly have it and among the others",
}


class Recheck(NamedTuple):
    """One rule, checked again on the tree. `holds` is None if the rule could not be checked."""

    rule: str
    holds: bool | None
    evidence: str


def rechecks_of(tree: Tree, options: Any, samples: Sequence[Sample]) -> list[Recheck]:
    """Check again each rule under which the tree was fitted.

    The rules are those that its file records, and the limits in the `options` of its fit.
    """
    recorded = dict(tree.rules or {})
    try:
        with placed("rules"):
            rules: Any = LearnOptions.of(
                **{k: recorded[k] for k in _READ_AS_OPTIONS if k in recorded},
                treatment=tree.purpose.treatment,
            )
            found = [*_monotone(tree, rules.monotone or {}, recorded)]
            found += [_fairness(tree, rules, samples)] if rules.fairness else []
            found += _thresholds(tree, rules.thresholds or {})
            found += [*_rates(tree, rules, samples), *_shape(tree, rules), *_arms(tree, rules)]
    except InputError as error:
        return [Recheck(plain(recorded), None, f"They are not understood: {error}.")]
    if rules.max_columns is not None:
        rule, tested = f"At most {counted(rules.max_columns, 'column')}", len(tree.tested)
        found.append(Recheck(rule, tested <= rules.max_columns, f"It tests {tested}."))
    for name in sorted(recorded.keys() - {*_READ_AS_OPTIONS, "share_of", "order"}):
        rule = "It begins with given tests" if name == "top" else f"{name}: {plain(recorded[name])}"
        found.append(Recheck(rule, None, "The tree file does not hold what a check would need."))
    return [*found, *_sizes(tree, options)]


def _monotone(
    tree: Tree, directions: dict[str, Any], recorded: dict[str, Any]
) -> Iterator[Recheck]:
    share_of, order = recorded.get("share_of"), recorded.get("order")
    for name, way in directions.items():
        if isinstance(way, dict):
            label, direction = next(iter(way.items()))
            rule = one_way(plain(label), direction, is_about_chances=share_of is not None)
        else:
            output = "The label, in sorted order," if tree.classes else "The prediction"
            if share_of is not None:
                output = f"The probability of {plain(share_of)}"
            elif order is not None:
                output = f"The label, in the order {', '.join(map(plain, order))},"
            rule = f"{output} never {'falls' if way == 'increasing' else 'rises'}"
        rule += f" as {name} grows"
        if name not in tree.tested:
            yield Recheck(rule, True, "The tree does not test it.")
        elif tree.leaves > _MOST_COMPARED_LEAVES:
            yield Recheck(rule, None, "The tree has too many leaves; `prove` can check it.")
        else:
            holds = is_monotone(tree, {name: way}, share_of, order)
            yield Recheck(rule, holds, "Its leaves were compared over the whole domain.")


def _fairness(tree: Tree, rules: Any, samples: Sequence[Sample]) -> Recheck:
    """Check a fairness rule on the report's rows.

    The rule is about the training rows. Other rows only show how well it carries over.
    """
    column, measure, most = rules.fairness.column, rules.fairness.measure, rules.fairness.gap
    label = _positive(tree, rules)
    rule = f"The groups of {column} get the label {plain(label)} at rates within "
    rule += f"{number(100 * most)} points{_AMONG[measure]}"
    if column in tree.tested:
        return Recheck(rule, False, "The tree tests that column.")
    found = []
    for sample in samples:
        if isinstance(sample.evaluation, Evaluation) and column in sample.table.headers:
            gap = _widest_gap(sample, column, measure, label)
            said = f"the widest gap is {number(100 * gap, 3)} points"
            found.append((sample, gap <= most + ROUNDING, said))
    return _on_rows(tree, rule, found, "with that column and the target")


def _on_rows(tree: Tree, rule: str, found: list[tuple[Sample, bool, str]], needs: str) -> Recheck:
    """Judge a rule by the training rows, and tell how it does on each table in `found`."""
    evidence = [f"On the {sample.role} {said}." for sample, _, said in found]
    for sample, holds, _ in found:
        if not sample.is_training:
            continue
        if sample.weight_column is None and has_recorded_weights(tree):
            evidence.append("The fit weighted its rows, so a check needs their weight_column.")
        elif sample.weight_column is None and tree.purpose.treatment and not holds:
            evidence.append("A policy does not record whether its rows had weights.")
        else:
            return Recheck(rule, holds, " ".join(evidence))
        return Recheck(rule, None, " ".join(evidence))
    evidence.append(f"A check needs the training rows, {needs}.")
    return Recheck(rule, None, " ".join(evidence))


def _widest_gap(sample: Sample, column: str, measure: str, label: Any) -> float:
    found, gaps = sample.evaluated(column, label), [0.0]
    groups = [group for group in found.groups if group.group is not None]
    for name in _COMPARED[measure]:
        if rates := [rate for group in groups if (rate := getattr(group, name)) is not None]:
            gaps.append(max(rates) - min(rates))
    return float(max(gaps))


def _positive(tree: Tree, rules: Any) -> Any:
    if not (labels := sorted(tree.classes)):
        raise InputError("a regression has no labels")
    return labels[label_position(labels, rules.positive)]


def _rates(tree: Tree, rules: Any, samples: Sequence[Sample]) -> Iterator[Recheck]:
    """Check each floor and ceiling. A rate that has no rows keeps every limit."""
    limits = [(name, "least", 1, limit) for name, limit in (rules.at_least or {}).items()]
    limits += [(name, "most", -1, limit) for name, limit in (rules.at_most or {}).items()]
    if not limits:
        return
    label = _positive(tree, rules)
    measured = [
        (sample, own if own.positive == label else sample.evaluated(None, label))
        for sample in samples
        if isinstance(own := sample.evaluation, Evaluation)
    ]
    for name, end, sign, limit in limits:
        found = []
        for sample, evaluation in measured:
            if (rate := getattr(evaluation, name)) is None:
                found.append((sample, True, "it has no rows"))
            else:
                found.append((sample, sign * (rate - limit) >= -ROUNDING, f"it is {percent(rate)}"))
        rule = f"For {plain(label)}, the {TITLES[name]} is at {end} {number(100 * limit)}%"
        yield _on_rows(tree, rule, found, "with the target")


def _shape(tree: Tree, rules: Any) -> Iterator[Recheck]:
    if rules.shape in _SHAPES:
        label = _positive(tree, rules) if rules.shape == "checklist" else None
        rule = _SHAPES[rules.shape].format(plain(label))
        yield Recheck(rule, has_shape(tree, rules.shape, label), "Its nodes were walked.")


def _arms(tree: Tree, rules: Any) -> Iterator[Recheck]:
    """A policy's leaves count the rows that got each arm."""
    if least := rules.min_rows_per_arm:
        fewest = min(min(n.counts or [0]) for n in tree.nodes if isinstance(n, Leaf))
        rule = f"At least {counted(least, 'training row')} of each arm in each leaf"
        yield Recheck(rule, fewest >= least, f"The fewest that a leaf records is {fewest:g}.")


def _thresholds(tree: Tree, allowed: dict[str, Any]) -> Iterator[Recheck]:
    for name, cuts in allowed.items():
        tests = [n.test for n in tree.nodes if isinstance(n, Split) and n.feature == name]
        used = sorted({test.le for test in tests if test.le is not None})
        if not used:
            continue
        feature = tree.domain.by_name[name]
        where = (
            ", ".join(map(str, cuts)) if isinstance(cuts, list) else f"multiples of {cuts.step:g}"
        )
        evidence = f"It is cut at {', '.join(feature.shown(cut) for cut in used)}."
        given = cuts if isinstance(cuts, list) else cuts.model_dump()
        holds = all(is_allowed_cut(cut, given, feature) for cut in used)
        yield Recheck(f"{name} is cut only at {where}", holds, evidence)


def _sizes(tree: Tree, options: Any) -> Iterator[Recheck]:
    if not isinstance(options, LearnOptions):
        return
    limits: Any = options
    if (most := limits.max_depth) is not None:
        yield Recheck(f"A depth of at most {most}", tree.depth <= most, f"It is {tree.depth}.")
    if (most := limits.max_leaves) is not None:
        rule = f"At most {counted(most, 'leaf', 'leaves')}"
        yield Recheck(rule, tree.leaves <= most, f"It has {tree.leaves}.")
    if least := limits.min_samples_leaf:
        fewest = min(rows_of(node) or 0 for node in tree.nodes if isinstance(node, Leaf))
        rule = f"At least {counted(least, 'training row')} in each leaf"
        yield Recheck(rule, fewest >= least, f"The smallest records {fewest:g}.")
