import io
import json
import re
import signal
import subprocess
import sys

import pytest

import exactree
from benchmarks.cases import README_TREE, endless, noise_csv
from exactree.cli.main import main
from exactree.solver.kernels import warm
from exactree.verbs import VERBS
from tests.solver.test_formulas import answer_to


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command in a folder of small files. Gives its exit code, stdout and stderr."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tree.txt").write_text(README_TREE)
    (tmp_path / "buyers.csv").write_text("age,buys\n23,no\n30,no\n41,yes\n")
    (tmp_path / "hard.txt").write_text(endless()["model"])
    (tmp_path / "noise.csv").write_text(noise_csv(0, 400, 30))

    def run(line, stdin=""):
        monkeypatch.setattr(sys, "argv", ["exactree", *line.split()])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        with pytest.raises(SystemExit) as exit:
            main()
        return exit.value.code or 0, *capsys.readouterr()

    return run


@pytest.fixture(params=["here", "on a server"])
def where(request):
    return "" if request.param == "here" else f"--server {request.getfixturevalue('server').url}"


def test_minimize_prints_the_result_and_writes_the_tree(run, where):
    code, out, _ = run(f"minimize tree.txt -o small.json {where}")
    assert code == 0
    assert out.startswith("optimal: size 5 → 4")
    assert exactree.load("small.json").size == 4
    assert run(f"equivalent small.json - {where}", README_TREE)[0] == 0


def test_the_penalty_is_explored_and_chosen(run, where):
    code, out, _ = run(f"fit-path buyers.csv --target buys --min-penalty .1 --json {where}")
    assert (code, [step["leaves"] for step in json.loads(out)["steps"]]) == (0, [1, 2])
    code, out, _ = run(f"fit-cv buyers.csv --target buys --folds 3 --penalties [0.1] {where}")
    assert (code, "proven in 3 of 3 folds" in out) == (0, True)


def test_fit_then_predict(run, where):
    code, out, _ = run(f"fit buyers.csv --target buys --penalty .1 --json -o fit.json {where}")
    assert (code, json.loads(out)["leaves"]) == (0, 2)
    assert run(f"predict fit.json - {where}", "age\n50\n25\n") == (0, "yes\nno\n", "")
    shares = run(f"predict fit.json - --returns probability {where}", "age\n50\n")
    assert shares == (0, "no\tyes\n0.0\t1.0\n", "")
    code, out, err = run(f"predict fit.json - --returns leaf {where}", "age,n\n25,1\n,2\n")
    assert (code, out, '"age": 1 row has a gap' in err) == (0, "1\n2\n", True)
    code, out, _ = run(f"evaluate fit.json - --target buys --json {where}", "age,buys\n9,no\n9,yes")
    assert (code, json.loads(out)["confusion"]) == (0, [[1, 0], [1, 0]])


def test_the_decimal_mark_settles_an_ambiguous_file(run, where):
    line, table = f"fit - --target y --penalty .1 -q {where}", "x;y\n1,200;a\n1,400;b\n"
    code, _, err = run(line, table)
    assert (code, "option decimal" in err) == (2, True)
    assert "x ≤ 1.3?" in run(f"{line} --decimal ,", table)[1]
    assert "x ≤ 1300?" in run(f"{line} --decimal .", table)[1]


def test_quiet_keeps_warnings(run):
    table = "id,y\n" + "".join(f"{at},{at % 2}\n" for at in range(20))
    _, _, err = run("fit - --target y --penalty .2 -q", table)
    assert re.fullmatch(r'warning: column "id" looks like a row id.*\n', err)


def test_encode_reads_a_declared_category_named_na_as_fit_does(run):
    options = '--target y --penalty .1 --max-depth 1 --types {"r":"categorical"}'
    code, out, _ = run(f"encode - {options}", "r,y\nNA,1\nEU,0\n,0\n")
    assert (code, '["NA", 1]' in out.replace('",1', '", 1')) == (0, True)


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("decide tree.txt --max-size 4", 0),
        ("decide tree.txt --max-size 3", 1),
        ("equivalent tree.txt -", 1),
        ("minimize tree.txt --max-depth 1", 1),
        ("decide tree.txt --max-size 4 --time-limit 0", 3),
    ],
)
def test_exit_codes(run, line, code):
    assert run(line, stdin="p(1,0)")[0] == code


def test_a_flag_takes_json_a_file_of_json_or_a_word(run, tmp_path):
    (tmp_path / "weights.json").write_text('{"yes": 9}')
    for value, errors in [('{"yes":9}', 2), ("@weights.json", 2), ("balanced", 1.5)]:
        line = f"fit buyers.csv --target buys --penalty 1 --json --class-weight {value}"
        assert json.loads(run(line)[1])["errors"] == errors


@pytest.mark.parametrize(
    ("line", "saying"),
    [
        ("minimize absent.json", "absent.json: No such file"),
        ("minimize p(1,0)", "pipe it"),
        ("minimize -", "standard input"),
        ("minimize tree.txt --time-limit -1", "--time-limit"),
        ("minimize tree.txt --time-limit nan", "--time-limit"),
        ("minimize tree.txt --engine magic", "--engine"),
        ("minimize tree.txt --constraints [{", "--constraints"),
        ("minimize tree.txt -o absent/tree.json", "cannot be written"),
        ("minimize tree.txt --server localhost", "http://"),
        ("minimize tree.txt --workers 2", "--server"),
        ("decide tree.txt", "--max-size"),
        ("equivalent - -", "only one"),
        ("fit buyers.csv --target price --penalty 1", '"price"'),
        ("minimise tree.txt", "minimise"),
        ("serve --port 70000", "--port"),
    ],
)
def test_bad_input_gets_one_line_and_code_2(run, line, saying):
    code, out, err = run(line, stdin="p(1,")
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert saying in err


def test_a_server_beyond_loopback_needs_keys(run):
    # An address for documentation only, which no machine can listen on.
    code, _, err = run("serve --host 192.0.2.1")
    assert code == 2
    assert "EXACTREE_API_KEYS" in err


def test_an_internal_fault_gets_code_70(run, monkeypatch):
    monkeypatch.setattr(exactree, "minimize", lambda **_: 1 / 0)
    code, _, err = run("minimize tree.txt")
    assert (code, err.count("\n")) == (70, 1)


def test_every_verb_is_a_command_with_a_flag_for_each_option(run):
    listed = run("--help")[1]
    for verb in VERBS.values():
        assert f"\n  {verb.name} " in listed
        help = run(f"{verb.name} --help")[1]
        for option in verb.options.model_fields:
            assert f"--{option.replace('_', '-')}" in help


@pytest.mark.usefixtures("run")
def test_progress_goes_to_stderr_and_ctrl_c_gives_the_best_tree(where):
    line = "minimize hard.txt --scope data --data noise.csv"
    line += f" --time-limit 600 --threads 1 --json {where}"
    with subprocess.Popen(
        [sys.executable, "-m", "exactree", *line.split()],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A shell that starts the tests in the background has them ignore Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        shown = process.stderr.readline()
        process.send_signal(signal.SIGINT)
        result = json.loads(process.communicate(timeout=120)[0])
    assert re.fullmatch(r" *[\d.]+ s  incumbent [\d.]+  bound [\d.]+  gap [\d.]+%\n", shown)
    assert (process.returncode, result["stopped_by"]) == (0, "cancel")


def test_the_command_line_starts_without_the_heavy_libraries():
    code = "import sys, exactree.cli.main, exactree.cli.serve; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"numba", "polars", "ortools", "fastapi", "dbos", "sqlalchemy", "httpx"}


def test_minimize_imports_neither_the_other_verbs_nor_what_the_compiler_needs(tmp_path):
    (tmp_path / "tree.txt").write_text("p(q(3,r(1,2)),r(q(0,1),2))")
    warm("trees")
    code = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules)); import exactree.cli.main"
    )
    command = [sys.executable, "-c", f"{code} as cli; cli.main()", "minimize", "tree.txt"]
    loaded = set(subprocess.check_output(command, cwd=tmp_path, text=True).split())
    assert "exactree.solver.kernels.minimize.search" in loaded
    assert not loaded & {
        "scipy.linalg",
        "jinja2",
        "exactree.problem.fit.options",
        "exactree.theory",
    }


def test_a_certificate_is_written_and_verified(run, where, tmp_path):
    assert run(f"minimize tree.txt --certificate proof.json {where}")[0] == 0
    code, out, _ = run(f"verify proof.json {where}")
    assert (code, out.startswith("yes: optimal")) == (0, True)
    forged = json.loads((tmp_path / "proof.json").read_text()) | {"lower_bound": "5"}
    assert run(f"verify - {where}", json.dumps(forged))[0] == 1


def test_a_certificate_without_rows_is_verified_beside_its_table(run, where):
    fit = "fit buyers.csv --target buys --penalty 0.1 --certificate proof.json"
    assert run(f"{fit} --no-certificate-rows {where}")[0] == 0
    assert run(f"verify proof.json --data buyers.csv {where}")[1].startswith("yes: optimal")
    assert run(f"verify proof.json --data noise.csv {where}")[0] == 1
    assert "leaves its rows out" in run(f"verify proof.json {where}")[2]


def test_the_certificate_of_a_table_of_advice_is_written_beside_it(run, where):
    assert run("fit buyers.csv --target buys --penalty 0.1 -o buyers.json")[0] == 0
    label = json.loads(run("predict buyers.json buyers.csv --json")[1])["predictions"][0]
    code, out, _ = run(
        f"recourse buyers.json buyers.csv --label {label} --certificate p.json {where}"
    )
    assert (code, out.startswith("row,label")) == (0, True)
    assert run(f"verify p.json {where}")[1].startswith("yes: it shows the nearest advice")


def test_a_formula_is_encoded_and_its_answer_decoded(run, tmp_path):
    assert run("encode tree.txt --max-size 4 -o tree.cnf")[0] == 0
    assert (
        run("decode tree.cnf - -o small.json", answer_to((tmp_path / "tree.cnf").read_text()))[0]
        == 0
    )
    assert exactree.load("small.json").size == 4
    assert run("decode tree.cnf -", "s UNSATISFIABLE")[0] == 3
    formula = run("encode buyers.csv --target buys --penalty 0.1")[1]
    assert "\np wcnf " in formula


def test_a_claim_is_encoded_and_its_counterexample_decoded(run, tmp_path):
    assert run('encode tree.txt --claim {"ignores":["r"]} -o claim.cnf')[0] == 0
    code, out, _ = run("decode claim.cnf - --json", answer_to((tmp_path / "claim.cnf").read_text()))
    points = [json.loads(out)[key] for key in ("counterexample", "versus")]
    assert (code, len(set(exactree.load("tree.txt").predict(points)))) == (1, 2)


def test_a_shape_stands_on_the_command_line(run, where):
    assert json.loads(run(f"vc (.(..)) --features 4 --json {where}")[1])["vc_dimension"] == 5


def test_the_server_is_told_how_many_workers_may_share_the_job(run, server):
    line = f"minimize tree.txt --server {server.url} --workers"
    assert run(f"{line} 2")[1].startswith("optimal: size 5 → 4")
    code, _, err = run(f"{line} 0")
    assert (code, "workers" in err) == (2, True)


def test_jobs_are_listed_and_cancelled(run, api, server):
    id, where = api.start_endless(title="Two\nlines")["id"], f"--server {server.url}"
    code, out, _ = run(f"jobs --state running {where}")
    assert out.endswith('minimize  "Two\\nlines"\n')
    assert (code, out.split()[:2]) == (0, [id, "running"])
    code, out, _ = run(f"cancel {id} --json {where}")
    assert (code, json.loads(out)["state"]) == (0, "cancelled")
    assert run(f"jobs --state running {where}")[1] == ""
    assert "no such job" in run(f"cancel {'0' * 32} {where}")[2]
