"""What the benchmark asks, checks and records. No test depends on a time."""

import json
import sys

import numpy as np
import pytest
from PIL import Image

from selfsim.conformance import ImplementationError, Timing, benchmark, workloads
from selfsim.conformance.twins import optimized
from selfsim_spec.errors import SelfsimError
from tests.conformance_slips import outsider

CHILD = """
import json, math, os, sys
for line in sys.stdin:
    request = json.loads(line)
    if request["op"] == "hello":
        answer = dict(name="on " + os.environ.get("OMP_NUM_THREADS", ""), operations=["hutchinson"])
    else:
        w, p = request["maps"]["data"], request["points"]["data"]
        values = [
            w[m + 2 * row] * x + w[m + 2 * row + 1] * y + w[m + 4 + row] + (len(p) > {right_up_to})
            for m in range(0, len(w), 6) for x, y in zip(p[::2], p[1::2]) for row in (0, 1)
        ]
        answer = dict(values=values, seconds=0.25)
    print(json.dumps(dict(id=request["id"]) | answer), flush=True)
"""


def child(right_up_to=10**9):
    return [sys.executable, "-S", "-c", CHILD.format(right_up_to=right_up_to)]


def test_every_choice_gets_a_row_in_the_table_the_report_and_the_plot(cli, tmp_path):
    paths = [tmp_path / name for name in ("b.json", "b.csv", "b.png")]
    choices = "--only features --size 8,16 --variant pfa --variant pfamsc --threads 1,2 --repeats 3"
    run = cli(
        "benchmark", *choices.split(), "--report", paths[0], "-o", paths[1], "--plot", paths[2]
    )
    assert run.status == 0, run.err
    report = json.loads(paths[0].read_text())
    keys = "size", "variant", "threads", "implementation"
    assert len({tuple(map(each.get, keys)) for each in report["timings"]}) == 16
    for each in report["timings"]:
        assert (each["checked"], len(each["seconds"])) == ("reference", 3)
        assert each["median"] == sorted(each["seconds"])[1]
    assert report["conditions"]["processor"] in run.out
    assert report["conditions"]["versions"]["numpy"] == np.__version__
    assert len(paths[1].read_text().splitlines()) == 17
    assert Image.open(paths[2]).format == "PNG"


def test_median_and_spread():
    timing = Timing("features", "photo", 64, "mine", (5, 1, 2, 100, 3))
    assert (timing.median, timing.spread) == (3, 3)


def test_one_operation_may_be_named_bare():
    result = benchmark(
        outsider(), operations="hausdorff", sizes=20, backends="reference", repeats=1
    )
    assert [(t.operation, t.implementation) for t in result.timings] == [
        ("hausdorff", "outsider"),
        ("hausdorff", "reference"),
    ]


def test_a_program_is_told_its_threads_and_may_time_itself():
    result = benchmark(child(), sizes=10, threads=[1, 3], backends=[], repeats=2)
    found = [(each.implementation, each.threads, each.seconds) for each in result.timings]
    assert found == [("on 1", 1, (0.25, 0.25)), ("on 3", 3, (0.25, 0.25))]


@pytest.mark.parametrize("name", workloads.WORKLOADS)
def test_each_workload_is_answered_alike_by_both_twins(name):
    sizes = 128 if name in ("orientations", "shape_distance") else 16
    [timing] = benchmark(operations=name, sizes=sizes, backends="optimized", repeats=1).timings
    assert (timing.checked, len(timing.seconds)) == ("reference", 1)


def test_the_users_images_are_cropped_to_each_size(tmp_path):
    pixels, seen = np.random.default_rng(0).integers(0, 999, (20, 40), np.uint16), []
    Image.fromarray(pixels).save(tmp_path / "mine.png")

    class Mine:
        pixel_types = ("uint16",)

        def feature(self, **request):
            seen.append(request["image"])
            return outsider().feature(**request)

    [timing] = benchmark(Mine(), images=tmp_path / "mine.png", backends=[], repeats=1).timings
    assert (timing.input, timing.size, timing.checked) == ("mine.png", 16, "reference")
    assert np.array_equal(seen[0], pixels[2:18, 12:28])


def test_every_run_is_checked():
    class WrongTheThirdTime:
        count = 0

        def hausdorff(self, first, second):
            self.count += 1
            return outsider().hausdorff(first, second) + (self.count == 3)

    with pytest.raises(ImplementationError, match="hausdorff is wrong on the benchmark"):
        benchmark(WrongTheThirdTime(), sizes=10, backends=[], repeats=5)


def test_a_wrong_answer_gets_no_time_and_fails_the_command(cli, tmp_path):
    path = tmp_path / "b.json"
    options = "--size", "10,20", "--backend", "reference", "--repeats", 1, "--report", path
    assert cli("benchmark", *options, "--", *child(right_up_to=30)).status == 1
    report = json.loads(path.read_text())
    assert not report["passed"]
    assert [each["median"] for each in report["timings"]][::2] == [0.25, None]


def test_a_program_that_is_never_timed_fails_the_command(cli):
    options = "--only", "hausdorff", "--size", 10, "--backend", "reference", "--repeats", 1
    run = cli("benchmark", *options, "--", *child())
    assert run.status == 1
    assert "does not declare: hausdorff" in run.out


def test_a_wrong_answer_in_the_benchmark_fails_the_conformance_report(cli, tmp_path, monkeypatch):
    smaller = workloads.Workload(workloads.WORKLOADS["hutchinson"].request, (40, 50), "fern")
    monkeypatch.setitem(workloads.WORKLOADS, "hutchinson", smaller)
    path = tmp_path / "report.json"
    run = cli("conformance", "--quick", "--benchmark", "--report", path, "--", *child(90))
    report = json.loads(path.read_text())
    assert (run.status, report["passed"], report["findings"]) == (1, False, [])
    assert [each["checked"] for each in report["benchmark"]][::3] == ["reference", "wrong"]


@pytest.mark.parametrize(
    ("name", "size"), [("features", 32), ("encode", 32), ("hausdorff", 99), ("chaos_game", 10_000)]
)
def test_beyond_the_references_reach_answers_are_checked_on_a_sample(name, size, monkeypatch):
    monkeypatch.setattr("selfsim.conformance.benchmarking.AFFORDABLE", 0)
    result = benchmark(operations=name, sizes=size, variants="pfaic", repeats=1)
    assert [each.checked for each in result.timings] == ["sampled", "too slow"]


def test_the_sample_finds_a_fast_twin_that_is_wrong(monkeypatch):
    monkeypatch.setattr("selfsim.conformance.benchmarking.AFFORDABLE", 0)
    right = optimized.encode
    monkeypatch.setattr(optimized, "encode", lambda **each: right(**each | {"domain_step": 2}))
    with pytest.raises(ImplementationError, match="the twins differ"):
        benchmark(operations="encode", sizes=32, backends="optimized", repeats=1)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"operations": "norm"}, "A timed operation must be one of"),
        ({"sizes": 48}, "power of two"),
        ({"sizes": 8192}, "from 4 to 4096"),
        ({"stage": 2}, "does not use stage"),
        ({"stge": 2}, "not 'stge'"),
        ({"threads": 0}, "threads must be"),
        ({"images": {"tiny": np.eye(9)}, "sizes": 16}, "tiny has no square of 16 px"),
        ({"images": np.eye(9), "operations": "hausdorff"}, "takes no image"),
    ],
)
def test_bad_settings_are_refused_before_any_work(settings, words):
    with pytest.raises(SelfsimError, match=words):
        benchmark(**settings)
