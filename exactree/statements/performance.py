"""How well a fitted tree does its job, and what its rules cost, in the job's own measure."""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

from exactree.model.nodes import Leaf
from exactree.model.outline import arm_text
from exactree.model.tree import Tree
from exactree.statements.limits import positive_of
from exactree.statements.measures import is_about_rates, measures_of, written
from exactree.statements.statement import Statement, said
from exactree.statements.words import counted, leaves, number, percent

WEIGHTS = (
    "The labels were weighted, so a leaf may give one that few of its rows have, and its scores "
    "are no probabilities. Each leaf shows what its rows really had."
)
_NO_BETTER = 0.002  # of accuracy
_PRICED_BY = (("value",), ("accuracy", "auc"), ("concordance",), ("deviance",), ("r2",))


def of_performance(result: Any, options: Mapping[str, Any] | None) -> Statement:
    tree, estimate = result.tree, result.estimate
    notes = said(tree.purpose.is_weighted_by_class and WEIGHTS)
    size, price = leaves(tree.leaves), said(_price(result, options))
    expected = estimate and _achievement(tree, estimate.tree, options, False)
    if not expected:
        why = "It was not tested on new rows" if result.chosen else "No rows were held out"
        notes.append(f"{why}, so expect less of it on new ones.")
        headline = f"This tree of {size} {on_its_own_rows(tree, options)}."
        return Statement("measured", "On its own rows", headline, price, notes=notes)
    rows = counted(estimate.rows, "row")
    source = f"That is from {rows}, which were set aside and had no say in this tree."
    if estimate.folds > 1:
        source = (
            f"That is from {rows}, held out in {estimate.folds} parts. Each part was predicted by "
            "a tree that was made in the same way from the others, with "
            f"{number(estimate.tree.leaves, 2)} leaves on average."
        )
    if not is_about_rates(tree, options) and (totals := _label_totals(tree)):
        label, most = max(zip(tree.classes, totals, strict=True), key=lambda pair: pair[1])
        if (estimate.tree.accuracy or 1) <= most / sum(totals) + _NO_BETTER:
            always = positive_of(tree, {"positive": label})
            notes.append(f"Its accuracy is no better than that of always saying {always}.")
    headline = f"On new rows, expect this tree of {size} to {expected}."
    details = said(source, _at_random(tree, estimate), *price)
    return Statement("measured", "Estimated", headline, details, notes=notes)


def _at_random(tree: Tree, estimate: Any) -> str | None:
    """Say what a policy of two arms must beat to show that it picks the right rows.

    An arm that helps everybody raises the mean outcome whoever gets it.
    """
    always = {arm_text(arm): value for arm, value in (estimate.always or {}).items()}
    arm, share = positive_of(tree, {}), estimate.tree.share
    if not tree.purpose.treatment or len(always) != 2 or arm not in always or share in (None, 0, 1):
        return None
    treated, [other] = always.pop(arm), always.values()
    value = number(share * treated + (1 - share) * other)
    return f"Giving {arm} to as many rows at random would have a mean outcome of {value}."


def on_its_own_rows(tree: Tree, options: Mapping[str, Any] | None) -> str:
    """Say what the tree's leaves record of its training rows, as the end of a sentence."""
    nodes: list[Any] = [node for node in tree.nodes if isinstance(node, Leaf)]
    count = round(sum(node.rows or sum(node.counts or ()) for node in nodes))
    if not count:
        return "does not record its rows, since an early release fitted it"
    rows = f"the {counted(count, 'row')} that it was fitted to"
    if totals := _label_totals(tree):
        right = sum(node.counts[tree.classes.index(node.label)] for node in nodes)
        if is_about_rates(tree, options) and (rates := _rates(tree, nodes, totals)):
            return f"{_achievement(tree, rates, options, True)}, among {rows}"
        wrong = counted(round(count - right), "error")
        return f"is right for {percent(right / count)} of {rows}, with {wrong}"
    if any(node.spread is not None for node in nodes) and not tree.purpose.loss:
        return f"explains {percent(max(_explained(nodes), 0))} of the variance in {rows}"
    return f"was fitted to {counted(count, 'row')}"


def _label_totals(tree: Tree) -> list[float]:
    """A policy's leaves count the arms that were received, which say nothing of its quality."""
    if not tree.classes or tree.purpose.loss:
        return []
    counts = [node.counts or () for node in tree.nodes if isinstance(node, Leaf)]
    return [sum(column) for column in zip(*counts, strict=True)] if all(counts) else []


def _rates(tree: Tree, nodes: list[Any], totals: list[float]) -> Any:
    positive = tree.purpose.positive if tree.purpose.positive in tree.classes else max(tree.classes)
    at, picked = tree.classes.index(positive), [node for node in nodes if node.label == positive]
    if not 0 < totals[at] < sum(totals):
        return None
    found = sum(node.counts[at] for node in picked)
    alarms = sum(sum(node.counts) for node in picked) - found
    specificity = 1 - alarms / (sum(totals) - totals[at])
    return SimpleNamespace(value=None, sensitivity=found / totals[at], specificity=specificity)


def _explained(nodes: list[Any]) -> float:
    """A taught leaf predicts its teacher's mean, and its spread is about its rows' own."""
    parts = [
        (
            node.rows if node.weight is None else node.weight,
            node.observed.mean if node.observed else node.label,
            node,
        )
        for node in nodes
        if node.spread is not None
    ]
    mean = sum(weight * own for weight, own, _ in parts) / sum(weight for weight, _, _ in parts)
    within = sum(weight * (n.spread**2 + (own - n.label) ** 2) for weight, own, n in parts)
    total = sum(weight * (n.spread**2 + (own - mean) ** 2) for weight, own, n in parts)
    return 1 - within / total if total else 1.0


def _achievement(
    tree: Tree, scores: Any, options: Mapping[str, Any] | None, is_present_tense: bool
) -> str | None:
    label = positive_of(tree, {})
    if scores.value is not None:
        kind = "outcome" if tree.purpose.treatment else "cost"
        return (
            f"give {label} to {percent(scores.share)}, for a mean {kind} of {number(scores.value)}"
        )
    if is_about_rates(tree, options) and None not in (scores.sensitivity, scores.specificity):
        find, clear = ("finds", "clears") if is_present_tense else ("find", "clear")
        found = f"{find} {percent(scores.sensitivity)} of the rows that have {label}"
        return f"{found}, and {clear} {percent(scores.specificity)} of the others"
    if scores.accuracy is not None:
        ranking = (
            "" if scores.auc is None else f", and to rank them with an AUC of {scores.auc:.3f}"
        )
        return f"be right {percent(scores.accuracy)} of the time{ranking}"
    if scores.concordance is not None:
        return f"put {percent(scores.concordance)} of the pairs of durations in the right order"
    if scores.deviance is not None:
        return f"have a mean deviance of {number(scores.deviance)}"
    return None if scores.r2 is None else f"explain {percent(max(scores.r2, 0))} of the variance"


def _price(result: Any, options: Mapping[str, Any] | None) -> str | None:
    if (price := result.price) is None:
        return None
    ours, theirs = price.with_rules, price.without_rules
    if theirs is None:
        return "What the rules cost was not measured, since a limit came first."
    titles = {each.name: each.title for each in measures_of(result.tree, options, None)}
    choices = [("sensitivity", "specificity")] if is_about_rates(result.tree, options) else []
    for names in (*choices, *_PRICED_BY):
        if pairs := [(n, ours[n], theirs[n]) for n in names if None not in (ours[n], theirs[n])]:
            parts = [
                f"{_in_a_sentence(titles[n])} {written(n, kept)} against {written(n, free)}"
                for n, kept, free in pairs
            ]
            where = "new rows" if price.is_held_out else "the training rows"
            return f"Under the rules, on {where}, beside a fit with none: {'; '.join(parts)}."
    return None


def _in_a_sentence(title: str) -> str:
    return title if title[1:] != title[1:].lower() or len(title) < 3 else title.lower()
