"""`selfsim conformance` with child processes, well and badly behaved."""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from selfsim.conformance import benchmark, check
from tests.conformance_slips import outsider

ROOT = Path(__file__).parents[2]

CHILD = """
import json, os, sys, time
for line in sys.stdin:
    request = json.loads(line)
    if request["op"] == "hello":
        answer = {hello}
    elif request["op"] == "graph_distance":
        pairs = zip(request["first"]["data"], request["second"]["data"])
        answer = dict(value=sum(a != b for a, b in pairs) ** 0.5)
    else:
        data = request["block"]["data"]
        answer = dict(value=sum(map(abs, data)) / len(data))
        if {when}:
            {fault}
    print(json.dumps(dict(id=request["id"]) | answer), flush=True)
"""


def child(
    fault="pass", when="data == [1, -2, 3, -6]", hello='dict(operations=["norm", "graph_distance"])'
):
    return [sys.executable, "-S", "-c", CHILD.format(fault=fault, when=when, hello=hello)]


def test_a_right_child_passes_and_leaves_only_its_report(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = cli("conformance", "--report", "report.json", "--seed", 3, "--", *child())
    assert run.status == 0
    assert "Passed: " in run.out
    assert [path.name for path in tmp_path.iterdir()] == ["report.json"]
    report = json.loads(Path("report.json").read_text())
    results = {step["operation"]: step["result"] for step in report["steps"]}
    assert (report["passed"], report["seed"]) == (True, 3)
    assert (results["norm"], results["err"]) == ("passed", "skipped")


@pytest.mark.parametrize(
    ("fault", "kind", "words"),
    [
        (
            "sys.exit('no luck')",
            "crashed",
            "status 1 without answering. Its last messages:\nno luck",
        ),
        ("os.kill(os.getpid(), 9)", "crashed", "signal 9"),
        ("print('debug')", "garbled", "it wrote 'debug', but it is not JSON"),
        ("os.write(1, bytes([255, 10]))", "garbled", "not JSON"),
        ("print('[' * 10**5)", "garbled", "not JSON"),
        ("print('[1]')", "garbled", "not a JSON object"),
        ("answer['id'] = -1", "garbled", 'it lacks "id"'),
        ("answer['value'] = 'three'", "garbled", "value: Input should be a valid number"),
        ("answer = dict(norm=1)", "garbled", "value: Field required"),
        ("answer = dict(failure='out of memory')", "failed", "out of memory"),
        ("answer['value'] += 1", "wrong", "value: expected"),
    ],
)
def test_a_fault_fails_its_case_and_the_run_goes_on(fault, kind, words):
    report = check(child(fault), fresh=0)
    norm, distance = (step for step in report.steps if step.result != "skipped")
    assert {failure.kind for failure in norm.failures} == {kind}
    assert words in norm.failures[0].message
    assert norm.passed > 0
    assert distance.result == "passed"
    assert not report.passed


def test_a_child_that_always_hangs_is_given_up_for_that_operation():
    report = check(child("time.sleep(600)", "True"), fresh=0, timeout=1)
    norm, distance = (step for step in report.steps if step.result != "skipped")
    assert [failure.kind for failure in norm.failures] == ["hung"] * 2
    assert "flush" in norm.failures[0].message
    assert norm.skipped == {"after hangs": 3, "an earlier failure": 1}
    assert distance.result == "passed"


def test_chatter_and_blank_lines_do_no_harm():
    assert check(child("print('x' * 10**6, file=sys.stderr); print()"), fresh=0).passed


def test_the_printed_command_repeats_the_failure(cli, tmp_path):
    wrong, path = child("answer['value'] *= 2", "True"), tmp_path / "report.json"
    run = cli("conformance", "--report", path, "--", *wrong)
    [finding] = json.loads(path.read_text())["findings"]
    assert run.status == 1
    assert "Lowest step that differs: norm, eq. 4" in run.out
    assert finding["got"]["value"] == 2 * finding["expected"]["value"]
    again = cli(*shlex.split(finding["repeat"])[1:])
    assert again.status == 1
    assert finding["message"] in again.out
    assert "FAILED: 1 of 1 cases" in again.out


def test_a_run_that_checks_nothing_fails(cli):
    run = cli("conformance", "--only", "feature", "--", *child())
    assert run.status == 1
    assert "nothing was checked" in run.out


def test_only_what_is_declared_is_asked():
    asked = set()

    class Narrow:
        options, pixel_types = {"variant": ["pfams"]}, ["int16"]

        def pool(self, **request):
            asked.add((request["variant"], request["invariant"], request["image"].dtype.name))
            return outsider().pool(**request)

    report = check(Narrow(), seed=0, fresh=10)
    assert report.passed
    assert asked == {("pfams", False, "int16")}
    assert "uint8 pixels" in report.summary()


def test_a_list_of_one_may_be_bare_as_matlab_writes_it():
    assert check(child(hello='dict(operations="norm", pixel_types="uint8")'), fresh=0).passed


@pytest.mark.parametrize(
    ("hello", "words"),
    [
        ("dict(operations=['nrom'])", "not 'nrom'"),
        ("dict(operations=['norm'], pixeltypes=[])", "pixeltypes: Unknown key"),
        ("dict(operations=['norm'], options=dict(varient='any'))", "not 'varient'"),
        ("dict(operations=['norm'], options=dict(variant=['PFA']))", "options.variant"),
        ("dict(operations=['norm'], options=dict(variant=[]))", "is empty"),
        ("sys.exit(3)", "status 3"),
    ],
)
def test_a_bad_declaration_ends_the_run_with_its_cause(cli, hello, words):
    run = cli("conformance", "--", *child(hello=hello))
    assert run.status == 1
    assert run.err.startswith("Error: No usable answer to hello")
    assert words in run.err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "Give one of"),
        (["--module", "x", "--", "y"], "Give one of"),
        (["--export", "x", "--fresh", 0], "no other option"),
        (["--", "./no-such-program"], "Cannot start"),
        (["--module", "no_such_module"], "Cannot import no_such_module"),
        (["--only", "nrom", "--", "x"], "not 'nrom'"),
        (["--case", "nothing", "--", "x"], "no vector 'nothing'"),
        (["--case", '{"op": "norm"}', "--", "x"], "block: Field required"),
        (["--case", "err/by-hand", "--seed", 1, "--", "x"], "single case"),
        (["--timeout", 0, "--", "x"], "timeout must be"),
        (["--report", __file__, "--", "x"], "is not a conformance report"),
    ],
)
def test_bad_arguments_are_refused_by_name(cli, arguments, words):
    run = cli("conformance", *arguments)
    assert run.status == 1
    assert words in run.err


def test_a_module_runs_apart_and_may_print(cli, tmp_path, monkeypatch):
    more = "print('loaded')\ndef graph_distance(): print('asked'); raise KeyError('mine')\n"
    (tmp_path / "mine.py").write_text((ROOT / "examples/as_printed.py").read_text() + more)
    monkeypatch.chdir(tmp_path)
    run = cli("conformance", "--module", "mine", "--fresh", 0)
    assert run.status == 1
    assert "a second time" in run.out
    assert "KeyError: 'mine'" in run.out
    assert "--module mine" in run.out


@pytest.mark.skipif(shutil.which("cc") is None, reason="There is no C compiler.")
def test_the_c_fixture_passes_through_its_adapter(cli, tmp_path):
    sources = ROOT / "examples/adapter.c", ROOT / "tests/benchmarks/exhaustive.c"
    subprocess.run(["cc", "-O2", *sources, "-lm", "-o", tmp_path / "adapter"], check=True)
    path = tmp_path / "report.json"
    run = cli("conformance", "--seed", 0, "--report", path, "--", tmp_path / "adapter")
    assert run.status == 0, run.out + run.err
    report = json.loads(path.read_text())
    [feature] = [step for step in report["steps"] if step["result"] != "skipped"]
    assert feature["operation"] == "feature"
    assert feature["passed"] >= 50
    assert report["sizes"] == {"pfa": 256, "uint8": 256}
    [timing] = benchmark([tmp_path / "adapter"], sizes=16, backends=[], repeats=1).timings
    assert (timing.operation, timing.checked) == ("features", "reference")
    assert timing.note.startswith("It was asked for each C_ij in turn")


@pytest.mark.skipif(shutil.which("octave") is None, reason="Octave is not installed.")
def test_the_octave_adapter_passes():
    command = ["octave", "--no-init-file", ROOT / "examples/adapter.m"]
    report = check(command, quick=True, fresh=5, seed=0)
    assert report.passed, report
    assert report.sizes.keys() == {"pfa", "uint8", "uint16"}
    assert check(command, case="feature/planted-64-2-2").passed


def test_a_banner_and_a_prompt_before_the_first_answer_do_no_harm():
    command = child("sys.exit()")
    command[-1] = "print('MATLAB {R2024a}\\n\\nType doc.\\n>> ', end='')" + command[-1]
    norm, distance = (step for step in check(command, fresh=0).steps if step.result != "skipped")
    assert [failure.kind for failure in norm.failures] == ["crashed"]
    assert distance.result == "passed"


def test_a_program_that_prints_only_a_banner_has_it_shown(cli):
    run = cli("conformance", "--", sys.executable, "-c", "print('No licence found')")
    assert "Its last messages:\nNo licence found" in run.err


@pytest.mark.parametrize("token", ["NaN", "nan", "-nan", "-nan(ind)", "inf", "-Infinity", "null"])
def test_nan_as_any_language_prints_it_is_a_wrong_answer(token):
    fault = f"print('{{\"id\":%d,\"value\":{token}}}' % request['id'], flush=True); continue"
    [finding] = check(child(fault), operations="norm", fresh=0).findings
    assert (finding.failure.kind, finding.failure.message[:12]) == ("wrong", "value is NaN")
    assert "flat domain" in finding.misreading


def test_a_case_may_be_a_file_with_a_request_a_vector_or_a_report(cli, tmp_path):
    wrong, report = child("answer['value'] *= 2", "True"), tmp_path / "report.json"
    cli("conformance", "--report", report, "--fresh", 0, "--", *wrong)
    [finding] = json.loads(report.read_text())["findings"]
    (tmp_path / "request.json").write_text(json.dumps(finding["request"], indent=2), "utf-8-sig")
    (tmp_path / "vector.json").write_text(json.dumps({"name": "x", "request": finding["request"]}))
    for path in tmp_path.iterdir():
        assert finding["message"] in cli("conformance", "--case", path, "--", *wrong).out
        assert cli("conformance", "--case", path, "--", *child()).status == 0
