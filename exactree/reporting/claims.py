"""What a certificate proves about a tree, in sentences."""

from typing import Any, NamedTuple

from exactree.formats.tree_file import from_dict
from exactree.model.errors import InputError
from exactree.model.tree import Tree
from exactree.problem.fit.results import LOSS_WORDS
from exactree.solver.certificates.verify import needs_data, read_certificate, readable, verify

_SPLITS = {
    "value": "one value against the rest",
    "subset": "any subset of the values",
    "multiway": "one branch for each value",
}
_MEASURES = {"size": "size (internal nodes)", "leaves": "number of leaves", "depth": "depth"}
_LIMITS = {
    "max_depth": "a depth of at most {}",
    "max_leaves": "at most {} leaves",
    "min_rows": "at least {} rows in each leaf",  # as version 1 names it
    "min_samples_leaf": "at least {} rows in each leaf",
    "top": "the given first tests",
}
_TESTS = {
    "bins": "Each numeric column is cut into at most {} bins of about equally many rows.",
    "thresholds": "Some columns are tested only at the thresholds that the certificate lists.",
    "subsets": "Some columns are tested only by the sets of values that the certificate lists.",
}


class Certified(NamedTuple):
    """`statement` is the verifier's own account of what it checked."""

    sentences: list[str]
    statement: str
    is_of_a_fit: bool


def claim_of(certificate: Any, tree: Tree, data: Any) -> Certified:
    """Say in sentences what the certificate proves about the tree.

    The certificate is checked first, so that a report never repeats an unproven claim.
    """
    certificate = read_certificate(certificate)
    result = verify(certificate, data=data if needs_data(certificate) else None)
    if result.answer != "yes":
        raise InputError(f"not verified: {result.reason or 'it takes too long'}", "certificate")
    if certificate["tree"] is None or from_dict(certificate["tree"]) != tree:
        raise InputError("is about another tree", "certificate")
    problem = certificate["problem"]
    value, bound = (readable(n or "0") for n in (result.value, result.lower_bound))
    if problem["question"] == "fit":
        loss, rows = problem.get("loss", "errors"), problem["rows"]
        measure = f"{'errors / n' if loss == 'errors' else LOSS_WORDS[loss]} + {problem['penalty']}"
        count = rows["count"] if needs_data(certificate) else len(rows)
        first = f"On the certificate's {count} rows, {measure} × leaves is {value}."
        if _is_weighted(problem):
            first += " The rows are weighted as the certificate says."
        if problem.get("teacher") is not None:
            first += (
                " That loss is against a teacher's predictions, and not against the targets. The "
                "certificate holds those predictions, and does not vouch for them."
            )
        if "cost_columns" in problem.get("estimated", ()):
            first += (
                " Those costs are estimated scores, and the certificate does not vouch for them."
            )
        rivals = "No tree"
        if certificate["evidence"]["kind"] == "walk":
            rivals = "No tree under the same rules"
    else:
        kept = "label" if problem["keep"] == "label" else "label and scores"
        first = (
            f"This tree gives the same {kept} as the certificate's model at every point of the "
            f"domain below. Its {_MEASURES[problem['objective']]} is {value}."
        )
        rivals = "No equivalent tree"
    limits = [text.format(problem[key]) for key, text in _LIMITS.items() if _is_set(problem, key)]
    rivals += f" with {' and '.join(limits)}" if limits else ""
    verdict = "It is optimal" if result.optimal else "It is not proven optimal"
    if result.optimal and result.value != result.lower_bound:
        verdict += f", to within {result.tolerance:g}"
    sentences = [
        first,
        f"{verdict}. {rivals} is below {bound}.",
        f"That is among trees that test a number against a threshold, and a category by "
        f"{_SPLITS[problem['splits']]}.",
        *(text.format(problem[key]) for key, text in _TESTS.items() if problem.get(key)),
    ]
    if result.relaxed:
        obeyed = " and ".join(result.relaxed)
        sentences.append(f"It obeys {obeyed}. The bound holds even for trees that do not.")
    return Certified(sentences, result.statement or "", problem["question"] == "fit")


def _is_set(problem: dict[str, Any], limit: str) -> bool:
    return problem.get(limit) not in (None, 0 if limit == "min_rows" else None)


def _is_weighted(problem: dict[str, Any]) -> bool:
    costs = problem["cost_matrix"] or ()
    is_plain = all(c == (i != j) for i, row in enumerate(costs) for j, c in enumerate(row))
    weights = problem.get("weights") or problem.get("sample_weight")
    return bool(weights or set(problem["class_weight"] or ()) - {"1"}) or not is_plain
