"""The second checker stands alone, accepts no false statement, and agrees with `verify`."""

import ast
import base64
import copy
import json
import subprocess
import sys
import zlib
from collections import Counter
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given

from exactree import InputError, explain, fit, minimize, report, verify
from exactree.check.certificates import second_checker
from exactree.check.certificates.packing import packed, unpacked
from exactree.cli.main import exactree as command
from exactree.solver.fit.certifying import certified
from tests.check.certificates.test_fits import stored
from tests.effort import settings_for
from tests.fit_tables import fit_case, noisy
from tests.random_models import randoms
from tests.solver.fit.rules_brute_force import Table, ruled_cases

COVERED = ("errors", "cost_columns", "brier", "log", "squared_error")
RULES = ("monotone", "max_columns", "fairness", "at_least", "at_most", "shape")
OPPOSITE = {"increasing": "decreasing", "decreasing": "increasing"}


def verdict(certificate):
    return second_checker.verdict(json.dumps(certificate))


def with_option(certificate, case, name, value):
    """Change an option both in the certificate and in the case that brute force solves."""
    certificate["problem"][name] = json.loads(json.dumps(value))
    options = {key: own for key, own in case.options.items() if key != name}
    if value is None and name in ("at_least", "at_most", "shape"):
        del certificate["problem"][name]
    if value is None and name in certificate["evidence"]["relaxed"]:
        certificate["evidence"]["relaxed"].remove(name)
    return case._replace(options=options if value is None else options | {name: value})


def alter_a_rule(certificate, case, random):
    names = [name for name in (*RULES, "max_leaves", "min_samples_leaf") if name in case.options]
    if not names:
        return with_option(certificate, case, "penalty", case.options["penalty"] / 2)
    own = case.options[name := random.choice(names)]
    if name == "fairness":
        value = own | {"gap": random.choice([0, 0.3, 1])}
    elif random.random() < 0.5 or name == "shape":
        value = None
    elif name == "monotone":
        value = {n: OPPOSITE[way] if isinstance(way, str) else way for n, way in own.items()}
    elif name in ("at_least", "at_most"):
        value = dict.fromkeys(own, random.choice([0, 0.4, 1]))
    else:
        value = max(own + random.choice([-1, 1]), 1)
    return with_option(certificate, case, name, value)


def alter_a_row(certificate, case, random):
    """Two rows swap a cell, so that the columns keep their values."""
    problem, (a, b) = certificate["problem"], random.sample(range(len(case.X["c0"])), 2)
    name, X = random.choice(["c0", "c1"]), copy.deepcopy(case.X)
    at = [feature["name"] for feature in problem["features"]].index(name)
    X[name][a], X[name][b] = X[name][b], X[name][a]
    problem["rows"][a][at], problem["rows"][b][at] = problem["rows"][b][at], problem["rows"][a][at]
    return case._replace(X=X)


def alter_the_domain(certificate, case, _):
    """The trees may now make the tests that were not listed, or else be deeper."""
    if "thresholds" in case.options:
        return with_option(certificate, case, "thresholds", None)
    return with_option(certificate, case, "max_depth", max(case.options["max_depth"], 2))


def alter_the_bound(certificate, case, random):
    if certificate["lower_bound"] != "infinity":
        more = Fraction(1, random.choice([20, 10**5]))
        certificate["lower_bound"] = str(Fraction(certificate["lower_bound"]) + more)
    return case


def alter_the_evidence(certificate, random):
    for proof in certificate["evidence"]["proofs"]:
        if "steps" in proof:
            steps = {field: unpacked(text, "") for field, text in proof["steps"].items()}
            steps["bound"] += steps["bound"] // random.choice([5, 1000])
            if random.random() < 0.5:  # The steps that the first one uses are dropped.
                proof["used"] = packed(unpacked(proof["used"], "")[steps["uses"][0] :])
                steps["uses"][0] = 0
            proof["steps"] = {field: packed(numbers) for field, numbers in steps.items()}
        else:
            proof["bound"] = min(proof["bound"] + proof["bound"] // random.choice([5, 1000]), 2**52)
            proof["multipliers"] = [m * random.choice([0, 1, 9, -1]) for m in proof["multipliers"]]
            proof["leaves"] = random.choice([proof["leaves"], proof["leaves"], 1])


@pytest.mark.parametrize(
    "rules",
    [("thresholds",), ("monotone",), ("max_columns",), ("fairness",), ("rates",), ("shape",)],
)
def test_neither_checker_accepts_a_false_statement_and_the_two_agree(rules, monkeypatch):
    monkeypatch.setattr(certified, "_has_a_binding_rule", lambda statement, _: statement.rules)
    seen = Counter()

    @settings_for(15)
    @given(ruled_cases(rules, COVERED), randoms)
    def check(case, random):
        case.options.pop("splits", None)
        honest = stored(fit_case(case, certificate=True))
        for alter in (alter_a_rule, alter_a_row, alter_the_domain, alter_the_bound):
            certificate = copy.deepcopy(honest)
            altered = alter(certificate, case, random)
            best = min((tree.objective for tree in Table(altered).trees()), default=np.inf)
            bound = float(Fraction(certificate["lower_bound"].replace("infinity", "1000")))
            is_false = bound > best + 1e-7
            # Without its tree, only the evidence stands between a certificate and a false bound.
            bare = copy.deepcopy(certificate) | {"tree": None, "value": None}
            forged = copy.deepcopy(bare)
            alter_the_evidence(forged, random)
            for each in (certificate, bare, forged):
                answer, (status, said) = verify(each).answer, verdict(each)
                assert status == {"yes": 0, "no": 1}[answer], (verify(each).reason, said)
                assert not (is_false and answer == "yes")
                seen[answer, is_false] += 1

    check()
    assert min(seen["yes", False], seen["no", True]) > 5


def test_it_checks_an_automatic_fit_where_exactree_cannot_be_imported(tmp_path):
    X, y = noisy(4, 300, 4, values=6)
    table = {f"x{at}": column for at, column in enumerate(X.T)}
    table["day"] = [f"2024-01-{1 + 9 * own + at % 15:02}" for at, own in enumerate(y)]
    table["kind"] = [None if at % 9 == 0 else "abcd"[(at + own) % 4] for at, own in enumerate(y)]
    result = fit(table, y, certificate=True, teacher="ensemble", max_leaves=6)
    (tmp_path / "proof.json").write_text(json.dumps(result.certificate))
    written = tmp_path / "check_certificate.py"
    CliRunner().invoke(command, ["checker", "-o", str(written)])
    imports = [n for n in ast.walk(ast.parse(written.read_text())) if "Import" in type(n).__name__]
    packages = {(getattr(n, "module", None) or n.names[0].name).partition(".")[0] for n in imports}
    assert packages - sys.stdlib_module_names == {"numpy"}
    script = "import runpy, sys; sys.modules['exactree'] = None; del sys.argv[0]\n"
    script += "runpy.run_path(sys.argv[0], run_name='__main__')"
    arguments = [sys.executable, "-c", script, written, tmp_path / "proof.json"]
    ended = subprocess.run(arguments, capture_output=True, text=True)
    assert (ended.returncode, ended.stdout.split(":")[:2]) == (0, ["yes", " optimal"])
    assert "nothing is proven: ['teacher']" in ended.stdout


def test_a_report_says_how_to_run_it_and_that_the_bound_is_under_the_rules():
    result = fitted(max_columns=1)
    text = report(result.tree, certificate=result.certificate).html
    assert "exactree checker -o check_certificate.py" in text
    assert "No tree under the same rules with a depth of at most 3 is below" in text


def fitted(**options):
    return fit(*noisy(1, 60, 3), penalty=0.01, max_depth=3, certificate=True, **options)


@pytest.mark.parametrize(
    ("answer", "what"),
    [
        (lambda: minimize("p(q(1,0),0)", certificate=True), "the question minimize"),
        (lambda: explain("p(1,0)", {"p": True}, certificate=True), "the question explain"),
        (lambda: fitted(loss="f1"), "the loss f1"),
        (lambda: fitted(loss="poisson"), "the loss poisson"),
        (lambda: fitted(splits="multiway"), "the splits multiway"),
        (lambda: fitted(top="x0(1,0)"), "top"),
        (lambda: fitted(certificate_rows=False), "a certificate without its rows"),
    ],
)
def test_it_names_what_it_does_not_cover(answer, what):
    status, said = verdict(answer().certificate)
    assert (status, said.partition(". ")[0]) == (2, f"not covered: {what}")


def test_it_never_calls_a_stored_certificate_false():
    paths = (Path(__file__).parents[2] / "released/certificates").rglob("*.json")
    assert {second_checker.verdict(path.read_bytes())[0] for path in paths} == {0, 2}


@pytest.mark.parametrize("field", ["bound", "used"])
def test_a_swollen_certificate_is_refused_before_it_is_unpacked(field):
    certificate = stored(fitted())
    [proof] = certificate["evidence"]["proofs"]
    (proof if field == "used" else proof["steps"])[field] = base64.b64encode(
        zlib.compress(bytes(2**26))
    ).decode()
    assert "swollen" in verify(certificate).reason
    assert "swollen" in verdict(certificate)[1]
    with pytest.raises(InputError, match="swollen"):
        report(certificate["tree"], certificate=certificate)
