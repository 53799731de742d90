"""The large vectors are right, they catch what only goes wrong at size, and slow code gets by."""

import time

import numpy as np
import pytest

from selfsim.conformance import Twin, check, vectors
from selfsim.conformance.cases.large import images
from selfsim.conformance.operations import OPERATIONS, PAPERS
from selfsim.conformance.sizes import effort
from selfsim.conformance.twins import in_grey_levels
from selfsim_reference.similarity.protocol import error_map, match_ranges
from selfsim_spec.similarity import VARIANTS
from tests.conformance_mutants import MUTANTS, Mutant
from tests.conformance_slips import outsider
from tests.toolkit.test_conformance_command import child
from tests.toolkit.test_conformance_vectors import skip_if_other_random_numbers

REMEDY = "If the change is meant, run `python -m selfsim.conformance.vectors OPERATION`."


def large(operation):
    return list(map(vectors.named, vectors.large_names(OPERATIONS[operation])))


@pytest.mark.parametrize("part", PAPERS)
def test_the_fast_twin_passes_at_every_size(part):
    names = [name for name, operation in OPERATIONS.items() if operation.part == part]
    report = check(Twin("optimized"), operations=names, fresh=0, timeout=3600)
    assert report.passed, f"{report}\n{REMEDY}"
    for step in report.steps:
        assert not step.skipped
        assert any(case.large for case in step.passes)
    if part == "similarity":
        assert min(report.sizes[name] for name in VARIANTS) >= 64
        assert min(report.sizes["pfa"], report.sizes["uint16"]) >= 128
        assert "Searches passed up to: pfa 256 px, pfams 64 px" in report.summary()


def test_the_reference_gives_the_stored_winners_of_sampled_ranges():
    for winners, errors in zip(large("winners"), large("range_errors"), strict=True):
        request = winners.request
        image, options, unit = in_grey_levels(request.image.values, vars(request))
        places = len(image.pixels) - (len(image.pixels) >> request.j) + 1
        ks = [0, 4**request.i // 2, 4**request.i - 1]
        for k, found in zip(
            ks, match_ranges(image, options, (request.i, request.j), ks), strict=True
        ):
            assert max(found.row * places + found.column, -1) == winners.expected.values[k]
            assert found.E / unit == pytest.approx(errors.expected.values[k], rel=1e-9)


def test_the_large_requests_are_not_stale():
    skip_if_other_random_numbers()
    made = vectors.large_requests()
    stored = [name for each in OPERATIONS.values() for name in vectors.large_names(each)]
    assert [name for name, _, _ in made] == stored, REMEDY
    assert [name for name, _, request in made if request != vectors.named(name).request] == []


def test_the_vectors_are_small():
    assert len(vectors.STORED.read_bytes()) + len(vectors.STORED_LARGE.read_bytes()) < 2**20


def test_the_planted_winners_are_last_or_far_from_the_best_by_squares():
    assert vectors.named("winners/planted-64-3-3").expected.values[0] == 57**2 - 1
    assert vectors.named("winners/planted-128-4-4").expected.values[0] == 121**2 - 1
    image, options, _ = in_grey_levels(images()["outliers-64"].values, {"error": "rms"})
    winner = vectors.named("winners/outliers-64-2-2").expected.values[0]
    by_squares = error_map(image, options, (2, 2), 0).ravel()
    assert np.count_nonzero(by_squares < by_squares[winner]) > 1800


@pytest.mark.parametrize("name", MUTANTS)
def test_a_mutant_is_caught(name, monkeypatch):
    monkeypatch.setattr("selfsim.conformance.runner.diagnose", lambda *_: None)
    monkeypatch.setattr("selfsim.conformance.runner.is_rounding", lambda *_: False)
    [finding] = check(MUTANTS[name].build(), case=MUTANTS[name].vector).findings
    assert finding.failure.kind == ("failed" if "division" in name else "wrong")


def test_the_outsider_passes_the_vectors_that_catch_its_mutants():
    honest = outsider()
    for name in {each.vector for each in MUTANTS.values() if isinstance(each, Mutant)}:
        if effort(vectors.named(name).request) < 0.3:
            assert check(honest, case=name).passed, name


def test_a_default_run_finds_an_overflow_and_names_it(monkeypatch):
    mutant = MUTANTS["box sums in uint16"].build()
    mutant.options, names = {}, vectors.large_names(OPERATIONS["feature"])
    quickest = [name for name in names if name.endswith("-0") and "-64-" in name]
    monkeypatch.setattr(vectors, "large_names", lambda _: quickest)
    [finding] = check(mutant, operations="feature", fresh=0).findings
    assert finding.failure.case.large  # so every small case passed
    assert "held in 16 bits" in finding.misreading
    assert f"case={finding.failure.case.name!r}" in finding.repeat


def test_an_unknown_fault_at_size_gets_a_hint():
    report = check(MUTANTS["twelve points"].build(), operations="hausdorff", fresh=0)
    assert "Every smaller case passed" in str(report)
    assert str(report.steps[0].largest) == "12 points"


def test_slow_code_passes_and_is_told_what_was_left_out():
    class Slow:
        def hausdorff(self, first, second):
            time.sleep(0.02 * (len(first) > 12))
            return outsider().hausdorff(first, second)

    report = check(Slow(), operations="hausdorff", fresh=0, timeout=0.004)
    assert report.passed
    assert "2 of the largest were not checked" in report.summary()
    assert str(report.steps[0].largest) == "300 points"


def test_a_hang_on_a_large_case_fails_code_that_was_quick_until_then():
    hangs = "answer['seconds'] = {}; time.sleep(600 * (len(data) > 64))"
    report = check(child(hangs.format(0), "True"), operations="norm", fresh=0, timeout=1)
    assert [failure.kind for failure in report.steps[0].failures] == ["hung"]
    assert check(child(hangs.format(0.1), "True"), operations="norm", fresh=0, timeout=1).passed
