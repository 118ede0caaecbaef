"""Formulas for a solver of the user's choice, and that solver's answers as checked trees or points.

A file's comments hold its problem, so that decoding needs only the file and the answer.
"""

import json
import re
from collections.abc import Callable, Iterable
from importlib.metadata import version
from typing import Any, Literal, NamedTuple

from exactree.check.answers.minimized import require_shape, same_function
from exactree.encodings.fit.trees import FitStatement, encode_fit
from exactree.encodings.formula import Assignment, Formula, assignment_of
from exactree.encodings.minimize.trees import MinimizeEncoding, family_of
from exactree.encodings.template import MOST_CLAUSES, Template, most_examples
from exactree.formats import expect, strict_json
from exactree.formats.solver_answer import true_variables
from exactree.model.errors import InputError, InternalError, placed
from exactree.model.table import as_table
from exactree.model.tree import Tree
from exactree.problem.fit.options import FitOptions
from exactree.problem.fit.problem import FitProblem
from exactree.problem.fit.training import Training
from exactree.problem.minimize.options import DecideOptions
from exactree.problem.minimize.problem import CEILING
from exactree.problem.minimize.targets import Boxes
from exactree.problem.plan import Plan
from exactree.solver.fit import answers
from exactree.solver.fit.solving import solve
from exactree.solver.forests import formulas as about_points
from exactree.solver.minimize.minimizing import minimize_problem
from exactree.solver.minimize.shared import SharedTarget
from exactree.solver.runtime.board import Board
from exactree.solver.runtime.race import within_limits
from exactree.solver.runtime.run import Run

Language = Literal["cnf", "cpsat"]

_INCUMBENT_SECONDS = 2.0
_HEADER_LINE = re.compile(r"^[c#] problem (.*?)\r?$", re.MULTILINE)
_LINE_LENGTH = 200


class Decoded(NamedTuple):
    tree: Tree | None  # None if the question is about points
    facts: dict[str, Any]  # what the checker confirmed


class _Built(NamedTuple):
    formula: Formula
    checked: Callable[[Assignment], Decoded]

    @classmethod
    def of(cls, template: Template, checked: Callable[[Plan], Decoded]) -> "_Built":
        return cls(template.formula, lambda holds: checked(template.decode(holds)))


def encode(header: dict[str, Any]) -> Iterable[str]:
    """The lines of the formula.

    `header` has `language` and `options`, and either `model` (perhaps with `data`, or with a
    second model as `versus`) or `data` and `target`, all as JSON.
    """
    header = {"version": version("exactree"), **header}
    formula = _build(header).formula
    text = json.dumps(header, separators=(",", ":")).replace(" ", "\\u0020")
    chunks = (text[at : at + _LINE_LENGTH] for at in range(0, len(text), _LINE_LENGTH))
    return formula.lines(f"problem {chunk}" for chunk in chunks)


def decode(formula_text: str, answer_text: str) -> Decoded | None:
    """None if the solver says that there is no solution, which we have no means to check."""
    with placed("formula"):
        header = strict_json.loads("".join(_HEADER_LINE.findall(formula_text)) or "null")
        if not isinstance(header, dict):
            raise InputError("was not written by `exactree encode`, or has lost its comments")
        keys = ("model", "data", "target", "nodes", "versus", "distance")
        expect.entries(header, "", ("version", "language", "options"), keys)
        if header["version"] != version("exactree"):
            raise InputError("was written by another release, which numbers variables its own way")
        formula, checked = _build(header)
    try:
        true = true_variables(answer_text, formula.variables)
        return None if true is None else checked(assignment_of(true))
    except InputError as error:
        raise error.within("answer") from None
    except InternalError as error:
        raise InputError(f"does not solve this formula: {error}", "answer") from None


def _build(header: dict[str, Any]) -> _Built:
    if not isinstance(header["options"], dict):
        raise InputError("expected an object", "options")
    formula: Formula
    if header["language"] == "cpsat":
        from exactree.encodings.cpsat import CpSat

        formula = CpSat()
    else:
        from exactree.encodings.cnf import Cnf

        formula = Cnf()
    is_about_points = "versus" in header or not header["options"].keys().isdisjoint(
        ("claim", "row")
    )
    if "model" in header and is_about_points:
        facts_of = about_points.build(formula, header)
        return _Built(formula, lambda holds: Decoded(None, facts_of(holds)))
    return (_build_decide if "model" in header else _build_fit)(formula, header)


def _build_decide(formula: Formula, header: dict[str, Any]) -> _Built:
    options = DecideOptions.of(**header["options"])
    with Run(options) as run:
        problem = minimize_problem(header["model"], header.get("data"), options, "size", run)
        shared = SharedTarget(problem, None)

        def cover() -> Boxes | None:
            target = shared.target(Board(problem.cost, CEILING), run)
            return target.cover(most_examples(family_of(problem), options.max_size), run.poll)

        boxes = within_limits(cover, run)
    if boxes is None:
        cause = f"the {run.stopped_by} limit" if run.stopped_by else f"{MOST_CLAUSES:,} clauses"
        raise InputError(f"the formula would pass {cause}; the engines add examples lazily instead")
    family = family_of(problem)
    encoding = MinimizeEncoding(formula, family, family.most_nodes(options.max_size))
    encoding.each_example_reaches_only_its_label(boxes)
    formula.clause(encoding.costs_at_most(options.max_size, "size"))

    def checked(plan: Plan) -> Decoded:
        tree = problem.tree(plan)
        require_shape(tree, problem.splits, problem.max_depth)
        if tree.size > options.max_size or not same_function(
            problem.model, tree, problem.whole_output
        ):
            raise InputError("does not solve this formula: its tree is too large or not equivalent")
        return Decoded(tree, {"answer": "yes", "size": tree.size})

    return _Built.of(encoding.template, checked)


def _build_fit(formula: Formula, header: dict[str, Any]) -> _Built:
    """Adds `nodes` to the header: the size that suffices, which a short search finds."""
    options = FitOptions.of(**header["options"])
    if options.penalty is None:
        raise InputError("a formula needs one", "penalty")
    X, y = as_table(header.get("data")).split_off(str(header.get("target")))
    problem = FitProblem.of(Training.of(X, y, None, options), options, options.penalty)
    statement = FitStatement.of(problem)
    if "nodes" not in header:
        with Run(options) as run, run.stage(_INCUMBENT_SECONDS) as stage:
            plan = solve(problem, stage, options.engine).plan
        cost = None if plan is None else problem.cost(plan)
        header["nodes"] = statement.nodes_that_suffice(
            (problem.ceiling if cost is None else cost) + 1
        )
    nodes = header["nodes"]
    if type(nodes) is not int or len(problem.atoms) > most_examples(statement.family, nodes):
        cause = f"the formula would pass {MOST_CLAUSES:,} clauses"
        raise InputError(f"{cause}; set max_depth, or raise the penalty")

    def checked(plan: Plan) -> Decoded:
        tree, score, objective = answers.checked(problem, plan, options)
        facts = {"objective": objective, "errors": score.errors, "leaves": tree.leaves}
        return Decoded(tree, {"status": "feasible", **facts})

    return _Built.of(encode_fit(formula, statement, nodes), checked)
