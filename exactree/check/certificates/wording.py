"""What a certificate is about, in words, so that its reader can tell whether it is their question.

A yes is worth only as much as the problem that it answers, and the certificate states that itself.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any

from exactree.check.answers.claims import read_claim
from exactree.claims import Change, Then
from exactree.formats.domain_file import read_domain
from exactree.formats.tree_file import from_dict
from exactree.model.domain import Condition, Constraint, Domain, Never
from exactree.model.feature import Feature
from exactree.model.outline import condition, plain

_MOST_LISTED = 40
_LONGEST_OPTION = 400
# The keys of a problem that are not options. Any other is shown, so that none can go unsaid.
_INPUTS = (
    "question",
    "model",
    "a",
    "b",
    "claim",
    "domain",
    "categories",
    "features",
    "rows",
    "teacher",
    "estimated",
    "row",
    "changes",
    "people",
)
_COLUMNS = ("target", "weights", "sample_weight", "cost_columns", "exposure", "event", "arms")
_WAYS = {1: "is monotone increasing in", -1: "is monotone decreasing in", 0: "ignores"}


def statement_of(certificate: Mapping[str, Any]) -> str:
    """Give the question, options, claim and domain of a certificate that has passed its check."""
    problem = certificate["problem"]
    question, claim, domain = _PARTS[problem["question"]](certificate)
    options = [
        f"{name} = {_option(value)}"
        for name, value in problem.items()
        if name not in (*_INPUTS, *_COLUMNS) and value is not None
    ]
    return "\n".join(
        [
            f"Question: {problem['question']}, {question}.",
            f"Options: {'; '.join(options)}.",
            f"Claim: {claim}.",
            f"Domain: {domain}.",
        ]
    )


def _of_a_fit(certificate: Mapping[str, Any]) -> tuple[str, str, str]:
    problem = certificate["problem"]
    given = [name for name in _COLUMNS if problem.get(name) is not None]
    rows = f"the {_rows(problem['rows'])} of a table, with their {' and '.join(given)}"
    columns = _listed([plain(feature["name"]) for feature in problem["features"]])
    claim = _bounded(certificate, "objective", "a tree")
    question = "for the tree of least loss and penalty"
    if problem.get("teacher") is not None:
        question += (
            ", with the loss measured against a teacher's predictions in place of the target. "
            "Those are estimates, which the certificate lists and proves nothing about"
        )
    if "cost_columns" in problem.get("estimated", ()):
        question += (
            ". Its cost_columns are a policy's estimated scores, which the certificate lists and "
            "proves nothing about"
        )
    is_walked = certificate["evidence"]["kind"] == "walk"
    if is_walked:
        claim += "; the rules are among those options"
    if is_walked and problem["loss"] not in ("errors", "f1", "cost_columns"):
        claim += ", and each leaf outputs what its own rows give"
    return question, claim, f"{rows}, in the columns {columns}"


def _of_a_minimal_tree(certificate: Mapping[str, Any]) -> tuple[str, str, str]:
    problem = certificate["problem"]
    model = problem["model"]
    claim = _bounded(certificate, problem["objective"], "an equivalent tree")
    domain = _domain(read_domain(model), {}, problem.get("rows") or model.get("rows"))
    return f"for the smallest tree that is equivalent to {_model(model)}", claim, domain


def _of_a_proof(certificate: Mapping[str, Any]) -> tuple[str, str, str]:
    problem = certificate["problem"]
    model, domain = from_dict(problem["model"]), read_domain(problem["domain"])
    said = []
    for part in read_claim(problem["claim"], model, problem["keep"] == "output"):
        if isinstance(part, Change):
            output = "score" if part.of_score else "prediction"
            if part.label is not None:
                output = f"{'probability' if part.of_score else 'choice'} of {plain(part.label)}"
            names = ", ".join(map(plain, part.features))
            said.append(f"the {output} {_WAYS[part.direction]} {names}")
            continue
        premise = _all_of(part.conditions, model.domain)
        where = f"if {premise}, then" if premise else "at every point"
        if isinstance(part, Then):
            said.append(f"{where} the label is {plain(part.label)}")
        else:
            said.append(
                f"{where} the score is at {'most' if part.sign > 0 else 'least'} {part.limit}"
            )
    categories = problem["categories"]
    where = _domain(domain, categories, problem["domain"].get("rows"))
    is_whole = domain == model.domain and not categories
    extent = "all of the model's" if is_whole else "narrowed from the model's to"
    claim = f"it is {_truth(certificate)} that {', and that '.join(said)}"
    return f"about {_model(problem['model'])}", claim, f"{extent}: {where}"


def _of_a_comparison(certificate: Mapping[str, Any]) -> tuple[str, str, str]:
    problem = certificate["problem"]
    a, b, tolerance = problem["a"], problem["b"], problem["tolerance"]
    is_regression = a.get("task") == "regression"
    if tolerance:
        same = f"{'values' if is_regression else 'probabilities'} at most {tolerance} apart"
    elif is_regression:
        same = "the same value"
    elif problem["keep"] == "output":
        same = "the same label, and the same score and probability for each label"
    else:
        same = "the same label"
    claim = f"it is {_truth(certificate)} that at every point the two give {same}"
    return f"of {_model(a)} and {_model(b)}", claim, _domain(read_domain(a), {}, a.get("rows"))


def _of_a_counterfactual(certificate: Mapping[str, Any]) -> tuple[str, str, str]:
    problem = certificate["problem"]
    label = "another label" if problem["label"] is None else f"the label {plain(problem['label'])}"
    claim = f"no change gives it {label}"
    if problem["changes"] is not None:
        changes = _values(problem["changes"]) or "no change"
        claim = f"{changes} gives it {label} at the distance {_number(certificate['value'])}, "
        claim += f"and nothing nearer than {_number(certificate['lower_bound'])} does"
    question = f"about {_model(problem['model'])}, and the row {_values(problem['row'])}"
    return question, claim, _domain(read_domain(problem["domain"]), problem["categories"], None)


def _of_advice(certificate: Mapping[str, Any]) -> tuple[str, str, str]:
    problem = certificate["problem"]
    people = problem["people"]
    advised = [plain(each["number"]) for each in people if each["changes"]]
    labelled = [plain(each["number"]) for each in people if each["changes"] == {}]
    others = [plain(each["number"]) for each in people if each["changes"] is None]
    said = []
    if advised:
        said.append(
            f"for the rows {_listed(advised)}, the changes that it lists are allowed and give "
            "the label, and no allowed changes that are nearer do"
        )
    if labelled:
        said.append(f"the rows {_listed(labelled)} have the label already")
    if others:
        said.append(f"for the rows {_listed(others)}, no allowed change gives the label")
    question = f"about {_model(problem['model'])}, and {_rows(people)} that it lists"
    return question, "; ".join(said), _domain(read_domain(problem["domain"]), {}, None)


def _values(row: Mapping[str, Any]) -> str:
    said = (f"{plain(name)} = {'missing' if v is None else plain(v)}" for name, v in row.items())
    return _listed(list(said))


_PARTS = {
    "explain": _of_a_counterfactual,
    "recourse": _of_advice,
    "fit": _of_a_fit,
    "minimize": _of_a_minimal_tree,
    "prove": _of_a_proof,
    "equivalent": _of_a_comparison,
}


def _truth(certificate: Mapping[str, Any]) -> str:
    return "true" if certificate["value"] == "yes" else "false"


def _bounded(certificate: Mapping[str, Any], measure: str, kind: str) -> str:
    value, bound = certificate["value"], certificate["lower_bound"]
    if bound == "infinity":
        return "no tree meets the options"
    below = f"no tree that meets the options has its {measure} below {_number(bound)}"
    return below if value is None else f"it holds {kind} of {measure} {_number(value)}, and {below}"


def _number(fraction: str) -> str:
    return fraction if len(fraction) <= 12 else f"about {float(Fraction(fraction)):.10g}"


def _model(document: Mapping[str, Any]) -> str:
    trees = document.get("trees", [document])
    size = sum("feature" in node for tree in trees for node in tree["nodes"])
    kind = f"a forest of {_counted(len(trees), 'tree')}" if "trees" in document else "a tree"
    said = f"{kind} with {_counted(size, 'test')}"
    constants = sum(len(tree["nodes"]) == 1 for tree in document.get("trees", ()))
    if constants:  # Without this, a booster seems to have more trees than it was given.
        said += f" (counting {_counted(constants, 'tree')} of one leaf, such as a base score)"
    return said


def _option(value: Any) -> str:
    if isinstance(value, dict) and "nodes" in value and "format" in value:
        return _model(value)
    text = plain(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
    return text if len(text) <= _LONGEST_OPTION else f"{text[:_LONGEST_OPTION]}…"


def _rows(rows: Any) -> str:
    """Describe the rows in words.

    A certificate that leaves its rows out has their count and their hash.
    """
    return _counted(rows["count"] if isinstance(rows, dict) else len(rows), "row")


def _domain(domain: Domain, categories: Mapping[str, Any], rows: Any) -> str:
    alike = defaultdict(list)
    for feature in domain.features:
        alike[_range(feature, categories.get(feature.name))].append(plain(feature.name))
    parts = [f"{_listed(names)} ({values})" for values, names in alike.items()]
    rules = list(_rules(domain.constraints, domain))
    if rules:
        parts.append(f"only where {_listed(rules, '; ')}")
    if rows is not None:
        parts.insert(0, f"only {_rows(rows)} that it lists")
    return "; ".join(parts) or "one point, as there are no features"


def _range(feature: Feature, only: Sequence[Any] | None) -> str:
    if feature.type == "boolean":
        text = "true or false"
    elif feature.type != "categorical":
        text = {"real": "any number", "integer": "any integer", "date": "any date"}[feature.type]
        text += "" if feature.min is None else f" from {feature.written(feature.min)}"
        text += "" if feature.max is None else f" up to {feature.written(feature.max)}"
    elif only is None and feature.unseen_as is not None:
        text = "any category"
    else:
        text = f"one of {_listed(list(map(plain, feature.values if only is None else only)))}"
    return f"{text}, or missing" if feature.missing else text


def _rules(constraints: Sequence[Constraint], domain: Domain) -> Iterator[str]:
    for rule in constraints:
        if isinstance(rule, Never):
            yield f"never {_all_of(rule.conditions, domain)}"
        else:
            names = _listed(list(map(plain, rule.features)))
            yield f"{rule.kind.replace('_', ' ')} of {names} is true"


def _all_of(conditions: Sequence[Condition], domain: Domain) -> str:
    return " and ".join(condition(t, way, domain.by_name[t.feature]) for t, way in conditions)


def _listed(words: Sequence[str], between: str = ", ") -> str:
    rest = len(words) - _MOST_LISTED
    return between.join(words[:_MOST_LISTED]) + (f" and {rest} more" if rest > 0 else "")


def _counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count} {noun}s"
