"""Exported formulas, solved from their text alone."""

import pytest
from hypothesis import assume, given, settings
from ortools.sat.python import cp_model
from pysat.examples.rc2 import RC2
from pysat.formula import CNF, WCNF
from pysat.solvers import Solver

from exactree import InputError
from exactree.formats.solver_answer import true_variables
from exactree.solver.formulas import decode, encode
from tests.minimize_brute_force import optimum, points_of
from tests.random_models import forests, trees

TREE = "p(q(3,r(1,2)),r(q(0,1),2))"
XOR = {"columns": ["a b", "c\n", "y"], "rows": [[a, c, a ^ c] for a in (0, 1) for c in (0, 1)]}


def formula_of(language, options, **inputs):
    return "\n".join(encode({"language": language, "options": options, **inputs}))


def answer_to(text):
    if text.startswith("#"):
        model, solver = cp_model.CpModel(), cp_model.CpSolver()
        assert model.proto.parse_text_format(text)
        solver.parameters.num_workers = 1
        solver.solve(model)
        return str(solver.response_proto)
    if "\np wcnf " in text:
        with RC2(WCNF(from_string=text)) as solver:
            model = solver.compute()
    else:
        with Solver(bootstrap_with=CNF(from_string=text)) as solver:
            model = solver.get_model() if solver.solve() else None
    return f"s SATISFIABLE\nv {' '.join(map(str, model))} 0" if model else "s UNSATISFIABLE"


@pytest.mark.parametrize("language", ["cnf", "cpsat"])
@settings(max_examples=40)
@given(trees(most_size=5) | trees(constrained=True) | forests(most_size=2))
def test_the_formula_has_a_solution_exactly_from_the_optimum_on(language, document):
    assume(points := points_of(document))
    best = optimum(document, points)
    assume(0 < best <= 4)
    for size in (best - 1, best):
        text = formula_of(language, {"max_size": size, "splits": "value"}, model=document)
        decoded = decode(text, answer_to(text))
        assert (decoded and decoded.tree.size) == (best if size == best else None)


@pytest.mark.parametrize("language", ["cnf", "cpsat"])
@pytest.mark.parametrize(("penalty", "leaves", "objective"), [(0.1, 4, 0.4), (0.3, 1, 0.8)])
def test_a_fit_is_decoded_with_its_objective(language, penalty, leaves, objective):
    text = formula_of(language, {"penalty": penalty}, data=XOR, target="y")
    tree, facts = decode(text, answer_to(text))
    assert (tree.leaves, facts["objective"]) == (leaves, pytest.approx(objective))


def test_a_small_tree_over_sixty_features_has_a_small_formula():
    features = [{"name": f"x{at}", "type": "boolean"} for at in range(60)]
    nodes = []
    for at in range(10):
        nodes += [{"feature": f"x{6 * at}", "if_true": 2 * at + 1, "if_false": 2 * at + 2}]
        nodes += [{"label": at % 2}]
    model = {"format": "exactree/1", "features": features, "nodes": [*nodes, {"label": 0}]}
    text = formula_of("cnf", {"max_size": 10}, model=model)
    assert text.count("\n") < 20_000
    assert decode(text, answer_to(text)).tree.size == 10


def test_a_solution_for_another_function_is_refused():
    ours, other = (
        formula_of("cnf", {"max_size": 2}, model=tree) for tree in ("p(q(0,1),1)", "p(q(0,1),0)")
    )
    with pytest.raises(InputError, match="does not solve this formula"):
        decode(ours, answer_to(other))


@pytest.mark.parametrize("answer", ["v 1 0", "v 99999 0", "s UNKNOWN", "v 101", "v x"])
def test_an_answer_that_is_no_solution_is_refused(answer):
    with pytest.raises(InputError, match=r"^answer"):
        decode(formula_of("cnf", {"max_size": 4}, model=TREE), answer)


def test_a_formula_past_the_limit_is_refused_before_it_is_built():
    with pytest.raises(InputError, match="20,000,000 clauses"):
        formula_of("cnf", {"max_size": 10**6}, model=TREE)


@pytest.mark.parametrize(
    "text",
    [
        "c hello\ns SATISFIABLE\nv 1 -2\nv 3 0\n",
        "SAT\r\n1 -2 3 0\r\n",
        "o 7\nv 011\no 4\ns OPTIMUM FOUND\nv 101\n",
        "status: OPTIMAL\nsolution: 1\nsolution: 0\nsolution: 1\n",
        "status: FEASIBLE\nsolution: [1, 0, 1]\n",
    ],
)
def test_the_usual_answer_formats_are_read(text):
    assert true_variables(text, 3) == {1, 3}
