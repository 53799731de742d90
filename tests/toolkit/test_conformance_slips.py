"""Right implementations pass in both profiles, and each slip is caught at its own step."""

import json
from copy import copy
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings

from selfsim import conformance
from selfsim.conformance import Twin
from selfsim.conformance.implementations import checked_declaration
from selfsim.conformance.misreadings import MISREADINGS
from selfsim.conformance.operations import OPERATIONS
from selfsim.conformance.serving import answer_of, declaration_of
from selfsim.conformance.vectors import stored
from selfsim.testing import assert_answer, assert_conforms, cases
from tests.conformance_slips import SLIPS, outsider

check = partial(conformance.check, quick=True)

PRECISIONS = ["float64", "float32"]
WITHIN_ROUNDING = {"AErr is strict", "mapping first"}
"""Slips that only move an exact tie, as float32 rounding might."""


@pytest.fixture
def no_shrinking(monkeypatch):
    monkeypatch.setattr("selfsim.conformance.runner._SHRINK_BUDGET", 0)


def steps_up_to(step):
    names = [name for name, each in OPERATIONS.items() if each.part == OPERATIONS[step].part]
    return names[: names.index(step) + 1]


@pytest.mark.parametrize("precision", PRECISIONS)
def test_an_honest_outsider_passes(precision):
    report = assert_conforms(outsider(precision=precision), quick=True, fresh=4)
    assert sum(step.result == "passed" for step in report.steps) == 17


def test_float32_arithmetic_needs_its_profile():
    claims_too_much = outsider(precision="float32")
    claims_too_much.precision = "float64"
    [finding] = check(claims_too_much, operations=["err"], fresh=0).findings
    assert '"precision": "float32"' in finding.hint
    assert finding.misreading is None


@pytest.mark.parametrize("step", ["winners", "range_errors", "encode"])
def test_slacks_of_the_whole_image_fail_once_no_data_pixels_are_declared(step):
    name = "encode/no-data-pixel" if step == "encode" else f"{step}/far-no-data-pixel"
    assert conformance.check(outsider(no_data=True), case=name).findings
    assert conformance.check(outsider(), case=name).steps[0].skipped == {"no_data": 1}


def test_float64_takes_either_winner_where_a_wider_tie_would_change_it():
    """For range 0, domain 2 comes first, but misses AErr by a gap. Domain 5 is acceptable."""
    image = np.array([[0, 1, 9000, 65535], [0, 1, 0, 777], [0, 60000, 5, 99], [0, 60000, 900, 4]])
    request = {"image": {"type": "uint16", "shape": [4, 4], "data": image.ravel().tolist()}}
    request |= {"op": "winners", "i": 1, "j": 1}
    first = Twin("reference").err(image[:2, :2], image[:2, 2:], "mae")

    def passes(winner, gap):
        class Winners:
            pixel_types, options = ["uint16"], {"acceptable_error": "any"}

            def winners(self, **request):
                return [winner, *Twin("reference").winners(**request).ravel()[1:]]

        case = json.dumps(request | {"acceptable_error": first - gap})
        return conformance.check(Winners(), case=case).passed

    assert [passes(2, gap) for gap in (0, 1e-6, 1e-4)] == [True, True, False]
    assert [passes(5, gap) for gap in (0, 1e-6, 1e-4)] == [False, True, True]


@pytest.mark.parametrize("name", SLIPS)
def test_a_slip_is_caught_at_its_step(name, no_shrinking):
    slip = SLIPS[name]
    [finding] = check(outsider(slip), operations=steps_up_to(slip.step), fresh=0).findings
    assert (finding.operation.name, finding.failure.kind) == (slip.step, "wrong")
    if slip.misreading:
        assert slip.misreading in finding.misreading
    else:
        assert finding.misreading is None


@pytest.mark.parametrize("name", [name for name in SLIPS if name not in WITHIN_ROUNDING])
def test_a_slip_is_caught_in_the_float32_profile_too(name):
    wrong, operation = outsider(SLIPS[name], "float32"), OPERATIONS[SLIPS[name].step]
    declared = checked_declaration(declaration_of(wrong))
    assert any(
        operation.difference(case.request, case.expected, got, "float32")
        for case in stored()
        if case.operation is operation and not declared.lacks(case.request)
        for got in [answer_of(wrong, operation, case.request)]
    )


@pytest.mark.parametrize(
    "name", ["decimation", "second division", "sign of b", "overlap kept", "only itself dropped"]
)
def test_c_ij_alone_with_defaults_is_enough_to_name_a_misreading(name, no_shrinking):
    plain = {"operations": ["feature"], "options": {}, "pixel_types": ["uint8"]}
    [finding] = check(outsider(SLIPS[name], "float32", **plain), fresh=0).findings
    assert SLIPS[name].misreading in finding.misreading


STEPS = {
    name: step
    for step, names in {
        "fit": "box_means flat_gives_one",
        "pool": "pools tightened variant_pool shift without_overlap range_corner",
        "winners": "choose column_order",
        "range_errors": "errors_of",
        "feature": "C_ij",
        "hausdorff": "rho",
        "encode": "shrink turn domain_corners first_least search unclamped clamped_to_one trials",
        "graph": "overlapped",
        "remove_specks": "parts",
    }.items()
    for name in names.split()
}
"""Where a misreading, or any of one function, first shows, unless a step has that name."""
TESTED_ELSEWHERE = "sums_in_16_bits", "list_cut_short", "tile_by_tile", "flat_left_out"


@pytest.mark.parametrize("name", [name for name in MISREADINGS if name not in TESTED_ELSEWHERE])
def test_the_vectors_tell_each_known_misreading_from_the_others(name, no_shrinking):
    misreading = copy(MISREADINGS[name])
    misreading.options = misreading.options | {"error": ["mae", "rms"]}
    swapped = next(iter(misreading.swaps))
    step = STEPS.get(name) or STEPS.get(swapped.__name__) or swapped.__name__
    [finding] = check(misreading, operations=step, fresh=0).findings
    assert finding.misreading == misreading.message


def test_a_misreading_leaves_the_reference_as_it_is():
    pair = {"range": np.array([[0, 2], [4, 10]]), "domain": np.eye(2), "error": "mae"}
    right = Twin("reference").err(**pair)
    assert MISREADINGS["second_division"].err(**pair) == right / 4
    assert Twin("reference").err(**pair) == right > 0


def test_fresh_cases_find_what_the_vectors_miss_and_shrink_it():
    class WrongForOnePattern:
        def norm(self, block):
            return np.abs(block).mean() + (block[0, 0] > 20 and block[0, 1] > 0)

    assert check(WrongForOnePattern(), fresh=0).passed
    [finding] = check(WrongForOnePattern(), fresh=400, seed=1).findings
    assert np.count_nonzero(finding.failure.case.request.block.data) == 2


def test_a_failure_is_shrunk_to_a_few_pixels():
    report = check(outsider(SLIPS["sum"]), operations=["feature"], seed=0)
    image = report.findings[0].failure.case.request.image
    assert image.shape == (4, 4)
    assert np.count_nonzero(image.data) <= 2


def test_each_part_gets_its_own_lowest_step():
    wrong = outsider(SLIPS["second division"], graph=outsider(SLIPS["transposed edges"]).graph)
    report = check(wrong, operations=["err", "range_errors", "graph"], fresh=0)
    assert [step.result for step in report.steps] == ["failed"] * 3
    assert [finding.operation.name for finding in report.findings] == ["err", "graph"]


def test_float32_takes_another_winner_only_if_it_is_as_good():
    image = [[0, 1, 0, 9], [2, 3, 5, 1], [0, 2, 7, 7], [4, 6, 0, 7]]
    pixels = {"type": "uint8", "shape": [4, 4], "data": np.ravel(image).tolist()}
    case = str({"op": "winners", "image": pixels, "i": 1, "j": 1}).replace("'", '"')

    def passes(first, precision):
        class Winners:
            def winners(self, **request):
                return [first, *Twin("reference").winners(**request).ravel()[1:]]

        Winners.precision = precision
        return conformance.check(Winners(), case=case).passed

    assert passes(6, "float64")
    assert not passes(8, "float32")
    assert not passes(0, "float32")  # the range itself: no error, but not in its pool
    image[0][2:], image[1][2:] = [3, 2], [1, 0]  # an earlier domain that is just as exact
    case = case.replace(str(pixels["data"]), str(np.ravel(image).tolist()))
    assert passes(2, "float64")
    assert not passes(6, "float64")
    assert passes(6, "float32")


@pytest.mark.parametrize("precision", PRECISIONS)
def test_every_judge_passes_the_right_answer_and_fails_a_distant_one(precision):
    defaults = {case.operation: case for case in stored() if "/default-" in case.name}
    assert len(defaults) == len(OPERATIONS)
    for operation, case in defaults.items():
        assert operation.difference(case.request, case.expected, case.expected, precision) is None
        for name, value in vars(case.expected).items():
            distant = replace(case.expected, **{name: np.add(value, 1000)})
            assert operation.difference(case.request, case.expected, distant, precision), case.name


def test_assert_conforms_shows_the_report():
    with pytest.raises(AssertionError, match=r"(?s)err, eq\. 6.*second time.*case='"):
        assert_conforms(outsider(SLIPS["second division"]), operations=["err"])


@settings(max_examples=10)
@given(cases("err", options={"error": ["rms"]}, pixel_types=["uint16"]))
def test_the_exported_strategy_and_assertion(case):
    assert (case.inputs["error"], case.inputs["range"].dtype) == ("rms", np.uint16)
    assert_answer(case, outsider().err(**case.inputs))
    with pytest.raises(AssertionError, match=r"eq\. 6"):
        assert_answer(case, case.expected.value + 1)
