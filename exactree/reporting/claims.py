"""What a certificate proves about a tree, in sentences."""

from typing import Any

from exactree.formats.tree_file import from_dict
from exactree.model.errors import InputError
from exactree.model.tree import Tree
from exactree.solver.certificates.verify import read_certificate, readable, verify

_SPLITS = {
    "value": "one value against the rest",
    "subset": "any subset of the values",
    "multiway": "one branch for each value",
}
_MEASURES = {"size": "size (internal nodes)", "leaves": "number of leaves", "depth": "depth"}
_LIMITS = {
    "max_depth": "a depth of at most {}",
    "max_leaves": "at most {} leaves",
    "min_rows": "at least {} rows in each leaf",
}


def claim_of(certificate: Any, tree: Tree) -> list[str]:
    """The certificate is checked first, so that a report never repeats an unproven claim."""
    certificate = read_certificate(certificate)
    result = verify(certificate)
    if result.answer != "yes":
        raise InputError(f"not verified: {result.reason or 'it takes too long'}", "certificate")
    if certificate["tree"] is None or from_dict(certificate["tree"]) != tree:
        raise InputError("is about another tree", "certificate")
    problem = certificate["problem"]
    value, bound = (readable(n or "0") for n in (result.value, result.lower_bound))
    if problem["question"] == "fit":
        measure = f"errors / n + {problem['penalty']} × leaves"
        first = f"On the certificate's {len(problem['rows'])} rows, {measure} is {value}."
        first += " Errors and n are weighted as the certificate says." * _is_weighted(problem)
        rivals = "No tree"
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
    return [
        first,
        f"{verdict}. {rivals} is below {bound}.",
        f"That is among trees that test a number against a threshold, and a category by "
        f"{_SPLITS[problem['splits']]}.",
    ]


def _is_set(problem: dict[str, Any], limit: str) -> bool:
    return problem.get(limit) not in (None, 0 if limit == "min_rows" else None)


def _is_weighted(problem: dict[str, Any]) -> bool:
    costs = problem["cost_matrix"]
    is_plain = all(c == (i != j) for i, row in enumerate(costs) for j, c in enumerate(row))
    return bool(problem["weights"]) or set(problem["class_weight"]) != {"1"} or not is_plain
